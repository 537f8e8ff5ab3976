"""Intervals, influence values and resampling."""
