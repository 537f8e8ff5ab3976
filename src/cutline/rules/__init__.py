"""The rules that turn scores into decisions, one to a file."""
