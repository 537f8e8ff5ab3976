"""Cutting a reference's scores into bands at their deciles."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cutline.counts.arrays import Array, in_parallel
from cutline.counts.keys import Codec, sorted_scores
from cutline.counts.rows import Predictions

_DECILES = np.arange(1, 10) / 10
MOST_KEPT, _FEWEST_KEPT, _KEPT_IN_ALL = 1 << 17, 1 << 12, 1 << 23


def watched_scores(rows: Predictions) -> list[Array]:
    """The scores whose distribution is followed: a binary task's one, each label's, or a multiclass row's highest."""
    if rows.scores is None:
        assert rows.top_scores is not None
        return [rows.top_scores]
    if rows.scores.ndim == 1:
        return [rows.scores]
    return list(rows.scores.T) if rows.task == "multilabel" else [rows.scores.max(axis=1)]


@dataclass(frozen=True, eq=False)
class Sketch:
    """Rising scores with their weights: all of a column's or, past `most`, a sample that stands for them."""

    scores: Array
    weights: Array
    most: int

    @staticmethod
    def of(scores: Array, weights: Array | None, most: int, codec: Codec | None = None) -> "Sketch":
        """With a `codec`, the scores are its keys."""
        each = 1.0
        if len(scores) > most:
            running = None if weights is None else np.cumsum(weights)
            each = float(len(scores) if running is None else running[-1]) / most
            marks = _marks(most) * each
            places = marks.astype(np.intp) if running is None else running.searchsorted(marks)
            scores, weights = scores.take(places, mode="clip"), None
        scores = scores if codec is None else codec.scores(scores)
        if weights is None:
            return Sketch(sorted_scores(scores).astype(np.float64, copy=False), np.full(len(scores), each), most)
        order = scores.argsort()
        return Sketch(scores[order].astype(np.float64, copy=False), weights[order], most)

    def __add__(self, other: "Sketch") -> "Sketch":
        scores = np.concatenate([self.scores, other.scores])
        order = scores.argsort(kind="stable")
        return Sketch.of(scores[order], np.concatenate([self.weights, other.weights])[order], self.most)

    def edges(self) -> Array:
        """Where each band but the lowest begins. Ties are never split, so there may be fewer than ten bands."""
        scores, running = self.scores, np.cumsum(self.weights)
        if scores[0] == scores[-1]:
            # A single band could show no change, so the one score gets an empty band on each side.
            only = float(scores[0])
            reach = 1e-6 * (abs(only) if abs(only) > 1e-300 else 1)
            return np.nan_to_num([only - reach, only + reach])
        # Rounding must not decide a decile that ends just on a row, or rescaling the weights would move it.
        deciles = scores[running.searchsorted((_DECILES + 1e-10) * running[-1], "right")]
        starts, ends = scores.searchsorted(deciles), scores.searchsorted(deciles, "right")
        # A tie that swallows a whole band would also hide the scores above it.
        swallows = np.diff(starts, prepend=0) == 0
        firsts = sorted({*starts.tolist(), *ends[swallows].tolist()} - {0, len(scores)})
        return np.array([edge_between(float(scores[first - 1]), float(scores[first])) for first in firsts])


@lru_cache(4)
def _marks(count: int) -> Array:
    """One draw from each of so many stretches, as a fixed stride could fall in step with a pattern in the rows."""
    return np.arange(count) + np.random.default_rng(0).random(count)


def sketches(rows: Predictions) -> tuple[Sketch, ...]:
    """A sketch of each watched score."""
    columns = watched_scores(rows)
    most = min(MOST_KEPT, max(_FEWEST_KEPT, _KEPT_IN_ALL // len(columns)))
    return tuple(in_parallel(lambda scores: Sketch.of(scores, rows.sample.weights, most), columns))


def edge_between(below: float, above: float) -> float:
    """A short decimal near the middle of two scores, so that neither changes band when it is printed or widened."""
    half_gap = above / 2 - below / 2
    if not half_gap > 0:
        return above
    edge = round(below + half_gap, math.ceil(-math.log10(half_gap)))
    return edge if below < edge <= above else above
