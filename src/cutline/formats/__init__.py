"""Stored policies and tallies, and results as JSON."""
