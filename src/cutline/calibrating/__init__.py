"""Fitting a map from scores to probabilities, and judging it on rows that it has not seen."""
