"""Requirements, the threshold search, guarantees and decision rules."""
