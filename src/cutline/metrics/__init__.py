"""The catalogue of metrics, and their formulas."""
