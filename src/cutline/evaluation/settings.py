"""What an evaluation is asked to do, once the data has shown what the options mean."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.counts.arrays import Array
from cutline.counts.rows import Label
from cutline.counts.sample import Sample
from cutline.counts.scale import Scale
from cutline.messages import message
from cutline.metrics.catalogue import at_probability, needing
from cutline.metrics.probabilities import PER_ROW
from cutline.metrics.record import Metric
from cutline.rules.rule import Rule
from cutline.rules.threshold import Threshold
from cutline.rules.tree import Node


@dataclass(frozen=True)
class Settings:
    """The request once it has met the data: the rule in force, the costs and the confidence."""

    rule: Rule | None = None
    """How the rows are decided; None where the scores have no threshold."""
    probabilities: bool = False
    confidence: float = 0.95
    max_fpr: float | None = None
    costs: tuple[float, float] | None = None
    """Of a false positive and a false negative, where they are the same for all rows."""
    cost_matrix: Array | None = None
    prevalence: float | None = None
    tree: Node | None = None
    extra: tuple[Metric, ...] = ()
    """Metrics that are given only when asked for, such as f2."""
    class_order: tuple[Label, ...] | None = None
    """The classes as the user listed them."""
    shown: tuple[str, ...] = ()
    """Metrics that the user asked for by name."""
    seed: int = 0
    searches: int = 1
    """How many groups are each searched for a threshold, and so share the time for resampling."""
    references: tuple[str, ...] = ()
    """The slices that the others of their columns are set against."""

    @property
    def decides(self) -> bool:
        return self.rule is not None

    @property
    def score_thresholds(self) -> tuple[float | None, ...]:
        """A threshold for each score column, where the rule is no more than that."""
        return () if self.rule is None else self.rule.score_thresholds

    @property
    def can_stack_slices(self) -> bool:
        """Whether all that is asked of a slice can be had of many at once. A search or a fit is made slice by slice."""
        fitted = {"ks", *(metric.name for metric in needing("probabilities") if metric not in PER_ROW)}
        return not (
            fitted.intersection(self.shown) or any(metric.tuned or metric.needs_class_order for metric in self.extra)
        )

    def cut(self, scale: Scale) -> float:
        """The least flagged score of a binary tally on this scale. Where the rule has no such score, none is."""
        return scale.cut(1 if scale.hard else next(iter(self.score_thresholds), None))

    @property
    def cuts_probabilities(self) -> bool:
        """Whether the rule is one threshold, on scores that stand for probabilities."""
        return self.probabilities and isinstance(self.rule, Threshold)

    def at_threshold(self, metric: Metric, scale: Scale) -> Metric:
        """The metric, with the rule's threshold put into its formula where that holds one."""
        if not (metric.needs_threshold and self.cuts_probabilities):
            return metric
        return at_probability(metric, scale.probabilities(np.array(self.score_thresholds, np.float64)).item())

    def with_rule(self, rule: Rule | None) -> "Settings":
        return replace(self, rule=rule)

    def is_priced(self, sample: Sample) -> bool:
        """Whether errors have costs, for all rows alike or row by row."""
        return self.costs is not None or self.cost_matrix is not None or sample.error_costs is not None

    def lacking_for(self, metric: Metric, *, scored: bool, priced: bool, valued: bool = False) -> str | None:
        """What a task with these settings would need before it had a metric; None where it lacks nothing."""
        needs = [
            (metric.needs in ("ranking", "probabilities") and not scored, message("scores")),
            (metric.needs == "probabilities" and not self.probabilities, message("probabilities")),
            (metric.needs_max_fpr and self.max_fpr is None, message("{--max-fpr}")),
            (metric.needs_costs and not priced, message("{--cost-fp} and {--cost-fn}")),
            (metric.needs_threshold and not self.cuts_probabilities, message("probabilities and a threshold on them")),
            (metric.needs == "decisions" and not self.decides, message("{--threshold}")),
            (metric.needs_values and not valued, message("{--value}")),
        ]
        return next((what for lacks, what in needs if lacks), None)
