"""A rule as SQL that decides as Python does.

These modules import SQLGlot, which is slow to load, so import them inside the function that needs them.
"""
