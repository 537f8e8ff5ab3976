"""Whether a policy still holds on new labelled data."""
