"""The only place that reads, coerces and validates."""
