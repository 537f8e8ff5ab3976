"""The evaluation of one score for one yes-or-no question."""
