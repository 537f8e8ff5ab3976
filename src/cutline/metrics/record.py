"""What the catalogue knows of each metric."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.confusion import ConfusionCounts
from cutline.counts.lazy import lazy
from cutline.messages import Message, message

Needs = Literal["decisions", "ranking", "probabilities", "classes", "labels", "abstention"]
Better = Literal["higher", "lower", "ideal", "neither"]

BIASED_UPWARD = message("sampling noise inflates this statistic, and no interval method has been shown to cover it")


RowSet = Literal["positives", "negatives", "flagged", "unflagged", "all"]
_ROW_SETS: dict[tuple[float, ...], RowSet] = {
    (1, 0, 1, 0): "positives",
    (0, 1, 0, 1): "negatives",
    (1, 1, 0, 0): "flagged",
    (0, 0, 1, 1): "unflagged",
    (1, 1, 1, 1): "all",
}
# Counts and costs in no special proportion to each other, and a concave ROC curve from flagging few to nearly all.
_ANY_COUNTS = ConfusionCounts(
    tp=31.0, fp=17.0, fn=11.0, tn=101.0, cost_fp=2.0, cost_fn=7.0, value_tp=5.0, value_fp=3.0, value_fn=13.0
)
_FPR = np.array([1e-6, 0.001, 0.1, 0.5, 0.9, 0.999])
_RECALL = 1 - (1 - _FPR**0.5) ** 2
_ANY_CURVE = _ANY_COUNTS.recounted([_RECALL, 2 * _FPR, 1 - _RECALL, 2 * (1 - _FPR)])


class Share(NamedTuple):
    """`part / (part + rest)`, where both are sums of cells. That form is what gives a metric a binomial interval."""

    part: Any
    rest: Any

    @property
    def value(self) -> Any:
        return np.divide(self.part, self.part + self.rest)


@dataclass(frozen=True)
class Metric:
    """One metric: its formula, and all that the rest of cutline needs to know of it."""

    name: str
    needs: Needs
    function: Callable[..., Any]
    meaning: str
    formula: str
    undefined: str
    """Why the value can be undefined."""
    better: Better = "higher"
    range: tuple[float, float] = (0, 1)
    ideal: float = 0.0
    """The best value, where `better` is "ideal"."""
    aliases: tuple[str, ...] = ()
    total: bool = False
    """The value grows with the number of rows."""
    needs_costs: bool = False
    in_rows: "Metric | None" = None
    """Of a metric by value: the share that it is, once each row weighs what it is worth."""
    needs_max_fpr: bool = False
    needs_threshold: bool = False
    """Its formula holds the threshold as a probability, so the four counts alone do not give it."""
    on_request: bool = False
    """An evaluation holds it only when it is asked for by name."""
    can_rise_with_false_alarms: bool = False
    """More false alarms and no more hits can make it better, as they do a negative kappa."""
    whole_matrix: bool = False
    """Where each row has one class, the name means a figure of the whole matrix, and no average against the rest."""
    share_of_rows: bool = False
    """With several classes or labels, it is the share of the rows that are right."""
    symmetric: bool = False
    """It is the same whichever of two classes is called positive."""
    zero_if_never_flagged: bool = False
    """A class with true rows and no flags enters its averages as 0. Leaving it out would reward never predicting it."""
    ranks_classes: bool = False
    """It is of several classes or labels, and reads their scores and not the decisions."""
    shortlist: bool = False
    """It is a top-k accuracy, for some k."""
    needs_class_order: bool = False
    no_interval: str | None = None
    """Why it has no interval, if it has none."""
    base: str | None = None
    """The binary metric that this one averages over classes."""
    average: str | None = None
    tuned: "Metric | None" = None
    """The decision metric that this one takes at the best threshold within `bounds`."""
    bounds: tuple[str, ...] = ()

    def badness(self, value: Any) -> Any:
        """The value, turned so that lower is better."""
        if self.better == "ideal":
            return abs(value - self.ideal)
        return -value if self.better == "higher" else value

    @property
    def needs_values(self) -> bool:
        return self.in_rows is not None

    def can_be_had(self, *, priced: bool, valued: bool) -> bool:
        """Whether rows with or without costs and values have this decision metric."""
        return (priced or not self.needs_costs) and (valued or not self.needs_values)

    @property
    def needs_classes(self) -> bool:
        """Whether only a task with several classes or labels has it."""
        return self.average is not None or self.needs in ("classes", "labels")

    def of(self, counts: ConfusionCounts) -> Any:
        """A decision metric's value: NaN where it is undefined."""
        with np.errstate(all="ignore"):
            result = self.function(counts)
            if isinstance(result, Share):
                return result.value
            return np.where(np.isinf(result), np.nan, result)[()]

    # The traits below are read from a decision metric's formula, so a new metric has them without stating them.

    @lazy
    def share_weights(self) -> tuple[Array, Array] | None:
        """How much each cell adds to a share's part and to its rest; None for a metric that is no share."""
        with np.errstate(all="ignore"):
            result = self.function(ConfusionCounts.of(np.eye(4)))
        return (result.part, result.rest) if isinstance(result, Share) else None

    @lazy
    def cells_used(self) -> frozenset[int]:
        """The places among tp, fp, fn and tn of the counts that the metric depends on."""
        return frozenset(cell for cell in range(4) if self._moves_at(_ANY_COUNTS.cells * (1 + np.eye(4)[cell])))

    @lazy
    def moves_with_prevalence(self) -> bool:
        """Whether the metric moves with the share of positives, while recall and FPR stay."""
        cells = _ANY_COUNTS.cells * [3, 1, 3, 1]
        return self._moves_at(cells * _ANY_COUNTS.total / cells.sum())

    def _moves_at(self, cells: Array) -> bool:
        return not np.isclose(self.of(_ANY_COUNTS.recounted(cells)), self.of(_ANY_COUNTS), rtol=1e-9, atol=0)

    @lazy
    def trend(self) -> int:
        """How the metric moves as a useful model flags more rows: 1 up, -1 down, or 0 where it has a peak."""
        directions = set(np.sign(np.diff(self.of(_ANY_CURVE))).tolist())
        return int(directions.pop()) if len(directions) == 1 else 0

    @lazy
    def monotone(self) -> bool:
        """Whether flagging one more row moves the metric only ever one way, whatever the model."""
        if self.binomial_among is not None:
            return self.binomial_among in ("positives", "negatives", "all")
        return self.total and self.cells_used == {0, 1}

    @lazy
    def binomial_among(self) -> RowSet | None:
        """The rows of which the metric is a plain share. A bound on such a share has an exact test."""
        if self.share_weights is None:
            return None
        part, rest = self.share_weights
        among = _ROW_SETS.get(tuple((part + rest).tolist()))
        return None if among == "all" and tuple(part.tolist()) not in ((1, 1, 0, 0), (0, 0, 1, 1)) else among


METRICS: dict[str, Metric] = {}


def metric(needs: Needs, formula: str, **traits: Any) -> Callable[[Callable[..., Any]], Metric]:
    """Enters a function in the catalogue. Its name names the metric, and its docstring says what it answers."""

    def register(function: Callable[..., Any]) -> Metric:
        # These two templates are no literals, so a catalogue of translations takes them from METRICS.
        name, meaning = function.__name__, Message(" ".join((inspect.getdoc(function) or "").split()), None, {})
        record = METRICS[name] = Metric(name, needs, function, meaning, Message(formula, None, {}), **traits)
        return record

    return register
