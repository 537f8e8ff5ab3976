"""Rows, tallies and confusion counts: NumPy only, the hot path."""
