"""The swap set: which rows a candidate flags in place of the baseline's."""

from typing import NamedTuple

from cutline.counts.confusion import FN, FP, TN, TP, cell_codes
from cutline.counts.rows import Rows
from cutline.rules.rule import Rule

# The baseline's flags stand as the labels.
_CELL_OF_PART = {"both": TP, "baseline_only": FN, "candidate_only": FP, "neither": TN}


class Swapped(NamedTuple):
    """One part of the swap set. Where rows have weights, these are sums of them, as a confusion matrix's are."""

    rows: float
    positives: float


def swap_sets(models: dict[str, tuple[Rows, Rule | None]]) -> dict[str, dict[str, Swapped]]:
    """For each candidate of a binary task that decides, as the baseline must: the rows by who flags them."""
    (_, (rows, rule)), *candidates = models.items()
    if rows.task != "binary" or rule is None:
        return {}
    old, by_candidate = rule.decide(rows), {}
    for name, (their_rows, their_rule) in candidates:
        if their_rule is not None:
            codes = 2 * cell_codes(old, their_rule.decide(their_rows)) + rows.truth
            sums = rows.sample.totals(codes, 8)[0].reshape(4, 2).tolist()
            by_candidate[name] = {part: Swapped(sum(sums[cell]), sums[cell][1]) for part, cell in _CELL_OF_PART.items()}
    return by_candidate
