"""What new labelled rows show of a policy's decisions: of all of them, or of each label's or split's."""

from dataclasses import dataclass, field, replace
from math import hypot, inf, isnan, log

import numpy as np

from cutline.choosing.guarantees import shown_to_meet
from cutline.counts.arrays import Array, weighted_sum
from cutline.counts.rows import Predictions, Rows
from cutline.evaluation.any_task import evaluate_source
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.metrics.record import Metric
from cutline.request.goal import Requirement
from cutline.rules.rule import PolicyRule, RulePart
from cutline.rules.threshold import Threshold
from cutline.sources.memory import InMemory
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate

# Costs that differ by row have no known limit, and fewer rows than this say little of their tail.
_FEWEST_ROWS_TO_BOUND_COSTS = 30


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rows show of one threshold's decisions, or of all decisions together."""

    cells: Cells
    title: str | None = None
    """The label or split, where the policy has several thresholds."""
    beyond_cells: dict[str, Estimate] = field(default_factory=dict)
    """The evaluation's estimates of what four counts cannot tell: averages, and costs by row or by class."""
    error_cost: float = 0.0
    """Where costs differ: what an error of the dearer kind typically costs."""
    dearest_error: float = 0.0
    """With costs by row: the most that one more error could have added. It tells of a long tail of costs."""
    dropped_flags: tuple[float, float] = (0, 0)
    """The fewest and the most rows that the policy flags among those that were left out."""
    part: RulePart | None = None

    @property
    def weight(self) -> float:
        return float(self.cells.counts.total)

    def estimate(self, metric: Metric, confidence: float) -> Estimate:
        return self.beyond_cells.get(metric.name) or self.cells.estimates(metric, confidence).only()

    def shows(self, bound: Requirement, risk: float) -> bool:
        """Whether the bound is shown to be met in the population that the rows came from."""
        if not self.weight > 0:
            return False
        estimate, is_cost_ceiling = (
            self.beyond_cells.get(bound.metric.name),
            bound.metric.needs_costs and bound.is_ceiling,
        )
        if estimate is None:
            return self._cells_show(bound, risk) and not (is_cost_ceiling and self._unseen_cost(risk) > bound.bound)
        if not is_cost_ceiling:
            return bool(bound.allows(estimate.high if bound.is_ceiling else estimate.low))
        spread = 0 if isnan(estimate.high) and estimate.value == 0 else estimate.high - estimate.value
        highest = estimate.value + hypot(spread, max(self._unseen_cost(risk), self.dearest_error))
        return bool(bound.allows(highest) and self.cells.units.sum() >= _FEWEST_ROWS_TO_BOUND_COSTS)

    def _cells_show(self, bound: Requirement, risk: float) -> bool:
        cells = self.cells
        # An approximate interval covers as a whole, but one of its ends can miss more often than the other.
        own_risk = risk if cells.is_binomial(bound.metric) and not cells.weighted else risk / 2
        return bool(shown_to_meet(bound, cells.counts.recounted(cells.counts.cells[:, None]), cells, own_risk)[0])

    def _unseen_cost(self, risk: float) -> float:
        """The cost of a kind of error that is too rare to have turned up: by the rule of three, 3 in all the rows."""
        prices = np.array([self.error_cost, self.cells.counts.cost_fp, self.cells.counts.cost_fn], np.float64)
        typical = self.error_cost or float(np.nanmax(prices))
        return typical * -log(risk) * self.weight / float(self.cells.units.sum())


def gather_evidence(
    rule: PolicyRule, rows: Rows, settings: Settings
) -> tuple[EvaluationRecord, dict[str | None, Evidence]]:
    """The evaluation of the rule's decisions, and the evidence for each part. That of the whole is under None."""
    evaluation = evaluate_source(InMemory(rows), settings)
    parts: dict[str | None, Evidence] = {key: of_part(part, settings) for key, part in rule.parts(rows).items()}
    if rows.task != "binary" or rule.abstains:
        dearest = 0.0 if rule.cost_matrix is None else float(rule.cost_matrix.max())
        return evaluation, parts | {None: Evidence(evaluation.cells, None, evaluation.metrics, dearest)}
    whole = Evidence(evaluation.cells, dropped_flags=_dropped_flags(rule, rows))
    if rows.costs is not None:
        decided = rule.judged(rows)
        at_stake = np.where(np.asarray(decided.predicted), *rows.costs)
        row_weights = 1 if rows.sample.row_weights is None else rows.sample.row_weights
        whole = replace(
            whole,
            beyond_cells={"cost": evaluation.metrics["cost"]},
            error_cost=_error_cost(decided),
            dearest_error=float((at_stake * row_weights).max()),
        )
    return evaluation, parts | {None: whole}


def of_part(part: RulePart, settings: Settings) -> Evidence:
    """What the rows show of one threshold within a rule."""
    rule, rows = Threshold(part.threshold), part.rows
    cells = Cells.of_decisions(rows.truth, rule.decide(rows), rows.sample)
    priced = replace(cells, counts=cells.counts.priced(settings.costs))
    return Evidence(priced, part.title or None, dropped_flags=_dropped_flags(rule, rows), part=part)


def most_rows(entries: int, rows: Predictions) -> float:
    """What some dropped entries can add to a count. Their weights and counts are not known."""
    return inf if entries and rows.sample.weights is not None else entries


def _dropped_flags(rule: PolicyRule, rows: Rows) -> tuple[float, float]:
    unlabelled = rows.unlabelled
    if (
        unlabelled is None
        or (rule.needs_row_costs and unlabelled.costs is None)
        or (rule.group_column and unlabelled.groups is None)
    ):
        return 0, most_rows(rows.dropped, rows)
    flagged = float(weighted_sum(rule.flags_in(rule.decide(unlabelled)), unlabelled.sample.weights))
    unscored = most_rows(rows.dropped - len(unlabelled), rows)
    if flagged and rows.sample.row_weights is not None:
        return 0, inf
    return flagged, flagged + unscored


def _error_cost(rows: Rows) -> float:
    """The root mean square cost of a false alarm among the flagged rows or, if more, of a miss among the rest."""
    assert rows.costs is not None
    flagged = np.asarray(rows.predicted)

    def typical(costs: Array, weights: Array) -> float:
        if not (largest := costs.max(initial=0)):
            return 0.0
        return float(largest * np.sqrt(np.average((costs / largest) ** 2, weights=weights)))

    # With no row on one side of the threshold, all rows stand in for it.
    sides = [side if side.any() else ~side for side in (flagged, ~flagged)]
    weights = rows.sample.mass(len(rows))
    return max(typical(costs[side], weights[side]) for costs, side in zip(rows.costs, sides, strict=True))
