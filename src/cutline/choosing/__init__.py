"""Choosing a rule for a goal: the search, its guarantees and its forecast."""
