"""Tuning a rule's thresholds on tallies, apart from evaluating it, so that each group of rows can be tuned alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutline.choosing.forecast import Trials, best_of, expected_of, run_trials
from cutline.choosing.guarantees import Strength, strength
from cutline.choosing.search import BestThreshold, Search
from cutline.counts.arrays import distinct
from cutline.counts.tally import ScoreTally
from cutline.evaluation.settings import Settings
from cutline.metrics.record import Metric
from cutline.request.goal import Goal, natural_objective
from cutline.rules.cut_rule import CutRule
from cutline.rules.review_band import ReviewBand
from cutline.rules.threshold import Threshold
from cutline.sources.source import View, own_scores
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate
from cutline.uncertainty.halves import Halves


class Tuned(NamedTuple):
    """A rule, with the search and the trials of its main threshold."""

    rule: CutRule
    goal: Goal
    """As the main threshold's tally states it."""
    best: BestThreshold
    trials: Trials
    strengths: tuple[Strength, ...]
    """One for each of the whole goal's bounds."""
    others: tuple["Tuned", ...] = ()
    """The searches on which the other bounds rest."""

    def expected(self, metrics: Iterable[Metric], confidence: float) -> dict[str, Estimate]:
        """The forecast of some metrics of the main threshold's counts."""
        return expected_of(list(metrics), [self.best.search.cells(self.best.place)], [self.trials], confidence)[0]


class Tuner(NamedTuple):
    """One kind of rule."""

    views: list[View]
    """The binary tasks whose tallies it is tuned on. The first is the main threshold's."""
    tune: Callable[[Sequence[ScoreTally], Goal, Settings], Tuned]


def strengths_of(goal: Goal, seen: Cells) -> tuple[Strength, ...]:
    return tuple(strength(bound, goal, seen) for bound in goal.requirements)


def tuned_threshold(tallies: Sequence[ScoreTally], goal: Goal, settings: Settings) -> Tuned:
    """The best threshold on one score."""
    return tuned_among(Search.over(tallies[0], goal, settings.costs, settings.searches), goal, settings)


def tuned_among(search: Search, goal: Goal, settings: Settings) -> Tuned:
    best = best_of(search, goal)
    trials = run_trials(best, goal, Halves(search.tally.sample, settings.seed, settings.searches), settings.searches)
    return Tuned(Threshold(best.search.threshold(best.place)), goal, best, trials, strengths_of(goal, best.seen))


def tuned_band(tallies: Sequence[ScoreTally], goal: Goal, settings: Settings) -> Tuned:
    """Two thresholds. The bounds on both share the risk, so they hold together."""
    to_flag = goal.with_requirements(bound for bound in goal.requirements if not bound.review)
    to_review = goal.with_requirements(replace(bound, review=False) for bound in goal.requirements if bound.review)
    objective, maximize = natural_objective(to_review.requirements)
    flag = tuned_threshold(tallies, to_flag, settings)
    review = flag
    if to_review.requirements:
        review = tuned_threshold(tallies, replace(to_review, objective=objective, maximize=maximize), settings)
    if review.best.start > flag.best.start:
        # The thresholds cross, so one is to meet all the bounds, and nothing is left to review.
        flag = review = tuned_threshold(tallies, goal, settings)
    rule = ReviewBand(flag.rule.threshold, review.rule.threshold)
    return flag._replace(rule=rule, strengths=strengths_of(goal, flag.best.seen), others=(review,))


def held_at(tally: ScoreTally, threshold: float | None, costs: tuple[float, float] | None) -> BestThreshold:
    """A threshold that was not searched for on this tally."""
    start = tally.index(tally.scale.cut(threshold))
    search = Search(tally, distinct(np.append(tally.spaced_starts(4096, [start]), start)), costs)
    place = int(search.starts.searchsorted(start))
    return BestThreshold(search, place, place, np.ones(len(search.starts), bool), search.cells(place))


THRESHOLD, REVIEW_BAND = Tuner([own_scores], tuned_threshold), Tuner([own_scores], tuned_band)
