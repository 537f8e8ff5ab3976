"""Using a threshold from out-of-fold scores with a model that was refitted to all rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutline.api.evaluation_result import Choice
from cutline.counts.arrays import Array
from cutline.messages import message

RESCALED = message(
    "The refitted model's scores spread differently from the folds' models', so those were put on its scale."
)
UNPROMISED = message(
    "The bounds are not guaranteed: the threshold was chosen on the scores of models fitted to folds, and is used with "
    "one refitted to all rows. For a guarantee, leave cv unset, which holds rows out."
)
_PROBED_OF_EACH_CLASS = 100
# Below this difference in spread, rescaling moves a threshold by less than its own sampling error.
_NEGLIGIBLE_SPREAD = 0.05

ScoresOf = Callable[[Any, Array], Array]
"""A model's scores for the rows at some indexes."""


class Fold(NamedTuple):
    """A fitted model, with the indexes of the rows that it has and has not seen."""

    model: Any
    fitted_to: Array
    held_out: Array


def spreads_differently(refitted: Any, folds: list[Fold], labels: Array, scores_of: ScoresOf) -> bool:
    """Whether the refitted model's scores are wider or narrower than the folds' models'.

    They are where a fixed penalty, or a fixed number of neighbours, smooths more rows less. Each pair of models is
    compared on rows that both were fitted to, since a forest scores such rows unlike any others.
    """
    by_class = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    probed = np.concatenate([rows[:: -(-len(rows) // _PROBED_OF_EACH_CLASS)] for rows in by_class])
    refitted_scores = scores_of(refitted, probed)
    spreads = [
        (scores_of(fold.model, probed[shared]).std(), refitted_scores[shared].std())
        for fold in folds
        if (shared := np.isin(probed, fold.fitted_to)).any()
    ]
    before, after = np.sum(spreads, axis=0)
    return bool(abs(after - before) > _NEGLIGIBLE_SPREAD * before)


def rescaled(refitted: Any, folds: list[Fold], scores: list[Array], rows: int, scores_of: ScoresOf) -> list[Array]:
    """Each fold's held-out scores on the refitted model's scale, by matching quantiles on the rows that both saw."""
    refitted_scores = scores_of(refitted, np.arange(rows))
    moved = []
    for fold, held_out_scores in zip(folds, scores, strict=True):
        levels, places = np.unique(np.sort(scores_of(fold.model, fold.fitted_to)), return_inverse=True)
        targets = np.bincount(places, np.sort(refitted_scores[fold.fitted_to])) / np.bincount(places)
        # Interpolating the shift keeps apart the scores that lie beyond every level.
        moved.append(held_out_scores + np.interp(held_out_scores, levels, targets - levels))
    return [fold_scores.clip(0, 1) for fold_scores in moved] if hasattr(refitted, "predict_proba") else moved


def without_promise(choice: Choice) -> Choice:
    """The same choice, whose bounds are said to be met only on the sample."""
    metric, bounds = choice.record, choice.record.goal.requirements
    options = {
        name: other._replace(qualifies=all(bound.met_by(other.counts) for bound in bounds))
        for name, other in metric.selection.options.items()
        if name != "in_sample"
    }
    selection = replace(metric.selection, strengths=("in-sample",) * len(bounds), options=options)
    metric = replace(metric, goal=replace(metric.goal, in_sample=True), selection=selection)
    return Choice(metric, choice.about, choice.policy)
