"""How many rows to hold out, so that a bound can be promised of the model that is fitted to the rest."""

import math

import numpy as np

from cutline.counts.arrays import Array, dense_codes
from cutline.messages import message
from cutline.metrics.record import RowSet
from cutline.request.goal import Goal, Requirement

_LEAST_SHARE, _USUAL_SHARE, _MOST_SHARE = 0.25, 0.5, 0.8
# These rest on the few rows at one end of the ranking, and half of those often fall short of a promise.
_SHARES_FOR_ONE_END: dict[RowSet | None, float] = {"flagged": 0.7, "unflagged": 0.7}
# As multiples of the fewest rows that could show a bound: enough to allow for an uneven split, and so many that
# further rows do more for the model than for the threshold.
_ENOUGH, _PLENTY = 1.25, 100
# The classes whose rows a rate is counted on. A precise model flags mostly positives, and leaves mostly negatives.
_COUNTED_ON: dict[RowSet | None, tuple[bool, ...]] = {
    "positives": (True,),
    "flagged": (True,),
    "negatives": (False,),
    "unflagged": (False,),
    "all": (True, False),
}


def held_out_share(goal: Goal, truth: Array, weights: Array | None, groups: Array | None) -> float:
    """Half of the rows; more where a bound could not be shown on so few, and less where rows are plentiful.

    The share never depends on the scores. Trying shares until one is feasible would spend the risk more than once.
    """
    shares = []
    for bound in goal.promised:
        if bound.metric.binomial_among not in _COUNTED_ON:
            shares.append(_USUAL_SHARE)
            continue
        available = _effective_rows(np.isin(truth, _COUNTED_ON[bound.metric.binomial_among]), weights, groups)
        fewest = _fewest_rows(bound, goal.risk) / available
        usual = _SHARES_FOR_ONE_END.get(bound.metric.binomial_among, _USUAL_SHARE)
        shares += [_ENOUGH * fewest, min(_PLENTY * fewest, usual)]
    return round(min(max(_LEAST_SHARE, *shares), _MOST_SHARE), 2)


def _fewest_rows(bound: Requirement, risk: float) -> float:
    """How many rows without one error it takes to show a bound on a rate."""
    error_rate = bound.bound if bound.is_ceiling else 1 - bound.bound
    if error_rate <= 0:
        return math.inf
    return math.ceil(math.log(risk) / math.log1p(-error_rate)) if error_rate < 1 else 1


def _effective_rows(counted: Array, weights: Array | None, groups: Array | None) -> float:
    """Kish's effective sample size of the counted rows, with each group as one row. It is at least 1."""
    mass = np.ones(counted.sum()) if weights is None else weights[counted].astype(np.float64)
    if groups is not None:
        mass = np.bincount(dense_codes(groups[counted])[1], mass)
    if not mass.max() > 0:
        return 1
    mass = mass / mass.max()
    return float(mass.sum() ** 2 / (mass**2).sum())


def held_out_note(held_out: int, rows: int) -> str:
    return message(
        "{held_out:,} of the {rows:,} rows ({share:percent}) were held out to choose the "
        "threshold, and the model was fitted to the others.",
        held_out=held_out,
        rows=rows,
        share=held_out / rows,
    )


def held_out_remedy(held_out: int, rows: int) -> str:
    """What to do where the held-out rows could promise nothing."""
    prefit = message("fit the estimator to other rows and pass {cv:--cv}", cv="prefit")
    share = held_out / rows
    if share >= _MOST_SHARE - 0.05:
        return message(
            "{--cv} sets that share, but few rows are left to fit to. To use them all, {prefit}.", prefit=prefit
        )
    return message(
        "To hold out more, set a share such as {share:--cv}, or {prefit}.",
        share=round((1 + share) / 2, 2),
        prefit=prefit,
    )
