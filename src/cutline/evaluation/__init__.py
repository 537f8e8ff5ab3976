"""A model's metrics with their intervals, by slice and by class, and what stands out."""
