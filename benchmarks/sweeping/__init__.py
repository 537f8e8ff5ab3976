"""The parts of sweep.py: drawing a case, making its rows, running it, and what it is timed against."""
