"""Making a reference from rows, wherever they are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cutline.counts.arrays import BLOCK, distinct
from cutline.counts.rows import Predictions
from cutline.counts.sample import Sample
from cutline.counts.tally import ScoreTally
from cutline.drifting.bands import MOST_KEPT, Sketch, edge_between, sketches
from cutline.drifting.counting import Counter
from cutline.drifting.profile import Profile, Reference
from cutline.rules.rule import Rule

Total = Callable[[Callable[[Predictions], Any]], Any]
"""Gives the sum of some work over all batches of the rows."""


def counter_for(total: Total, rule: Rule | None, outcomes: int) -> Counter:
    """A counter whose bands are the deciles of these rows."""
    return Counter(tuple(sketch.edges() for sketch in total(sketches)), rule, outcomes)


def reference_of(total: Total, rule: Rule, outcomes: int) -> Reference:
    """The reference of some rows, in two passes."""
    counter = counter_for(total, rule, outcomes)
    return Reference(counter.edges, Profile.of(total(counter.whole)))


def reference_of_tally(tally: ScoreTally, rule: Rule) -> Reference:
    """The reference of a binary task whose rule reads the score alone. It needs no further pass over the rows."""
    edges = Sketch.of(tally.keys, tally.sample.weights, MOST_KEPT, tally.codec).edges()
    if tally.floors is not None:
        # A streamed tally's counts are exact only between its gaps, so an edge within one moves to its foot.
        for place, start in enumerate(map(tally.index, edges.tolist())):
            if 0 < start < len(tally) and (floor := float(tally.floors[start : start + 2].min())) < edges[place]:
                edges[place] = edge_between(tally.score(start - 1), floor)
        edges = np.unique(edges)
    keys, sample = tally.keys, tally.sample
    if sample.bare and len(tally) > BLOCK:
        # One entry can stand for each stretch of scores that share a band and a decision.
        typed = edges.astype(tally.codec.dtype) if tally.codec.dtype.kind == "f" else edges
        cuts = [-np.inf, *typed.tolist(), *map(tally.scale.cut, rule.score_thresholds), np.inf]
        starts = distinct(np.array([tally.index(cut) for cut in cuts]))
        keys, sample = keys[starts[:-1]], Sample(np.diff(starts).astype(np.float64))
    rows = Predictions("binary", tally.codec.scores(keys), None, (), tally.scale, sample)
    return Reference((edges,), Profile.of(Counter((edges,), rule, 0).whole(rows)))
