"""Making a policy of a rule and the rows that it was chosen or evaluated on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from cutline.api.loading import Loaded
from cutline.choosing.policy_record import KEEP_FIGURES, PolicyRecord, ReadWith
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.request.goal import Requirement
from cutline.request.period import column_name
from cutline.request.specs import ColumnSpec, InputSpec
from cutline.rules.per_label import PerLabel
from cutline.rules.rule import Cost, PolicyRule
from cutline.sources.memory import total_of
from cutline.sources.source import Source
from cutline.uncertainty.estimate import Estimate

if TYPE_CHECKING:
    from cutline.api.policy import Policy


def policy_record(
    loaded: Loaded,
    spec: InputSpec,
    rule: PolicyRule,
    goal: str,
    requirements: tuple[Requirement, ...],
    expected: dict[str, Any],
) -> PolicyRecord:
    """A policy that reads new rows as these were read. It has no reference yet."""
    inputs = replace(loaded.inputs, costs=_cost_names(spec.columns))
    return PolicyRecord(inputs, rule, goal, requirements, expected, _read_with(spec, loaded), loaded.origin.layout)


def with_reference(policy: PolicyRecord, evaluation: EvaluationRecord, source: Source | None) -> PolicyRecord:
    """The policy with how its rows' scores lie. A threshold on one score needs only the evaluation's tally."""
    from cutline.formats.reference_json import reference_document

    rule = policy.rule
    if source is None or _is_one_threshold(rule):
        from cutline.drifting.references import reference_of_tally

        assert evaluation.tally is not None
        reference = reference_of_tally(evaluation.tally, rule)
    else:
        from cutline.drifting.references import reference_of

        reference = reference_of(partial(total_of, source), rule, len(rule.outcomes(policy.inputs)))
    reference = reference._replace(profile=replace(reference.profile, rows=evaluation.rows or reference.profile.rows))
    return replace(policy, reference=reference_document(reference, rule, policy.inputs))


def policy_in_use(loaded: Loaded, spec: InputSpec, evaluation: EvaluationRecord) -> "Callable[[], Policy] | None":
    """Makes the policy of an evaluation's thresholds when it is asked for; None where there are none."""
    rule = evaluation.settings.rule
    if not isinstance(rule, PolicyRule):
        return None
    # A policy keeps each label's threshold apart, even where they were given as one.
    rule = replace(rule, common=None) if isinstance(rule, PerLabel) else rule
    # A binary source may be the caller's own arrays, which a result must not hold on to.
    source = None if _is_one_threshold(rule) else loaded.source
    return partial(_as_measured, policy_record(loaded, spec, rule, KEEP_FIGURES, (), {}), evaluation, source)


def _as_measured(policy: PolicyRecord, evaluation: EvaluationRecord, source: Source | None) -> "Policy":
    from cutline.api.policy import Policy
    from cutline.checking.saved_forecast import measured_to_store

    parts: dict[str, dict[str, Estimate]] = {}
    if isinstance(evaluation, ClassEvaluation) and source is not None:
        if evaluation.multiclass:
            titles = {key: part.title for key, part in policy.rule.parts(source.head).items()}
            parts = {
                key: evaluation.splits[title].metrics for key, title in titles.items() if title in evaluation.splits
            }
        else:
            table = evaluation.classes
            parts = {
                name: {metric.name: table.estimates[metric.name][place] for metric, _ in policy.aims}
                for place, name in enumerate(table.names)
            }
    policy = replace(policy, expected=measured_to_store(policy, evaluation.metrics, parts))
    return Policy(with_reference(policy, evaluation, source))


def _is_one_threshold(rule: PolicyRule) -> bool:
    return rule.task == "binary" and rule.counted_directly and len(rule.score_thresholds) == 1


def _cost_names(columns: ColumnSpec) -> tuple[Cost, Cost] | None:
    """Each cost as a policy keeps it: a number, or the name of the column that new data must have."""

    def named(role: str, cost: Any) -> Cost:
        name = cost if isinstance(cost, str | float) else getattr(cost, "name", None)
        return name if isinstance(name, str | float) and name != "" else role

    return None if columns.cost_fp is None else (named("cost_fp", columns.cost_fp), named("cost_fn", columns.cost_fn))


def _read_with(spec: InputSpec, loaded: Loaded) -> ReadWith:
    columns, sample, settings = spec.columns, loaded.source.head.sample, loaded.settings
    weight, count, cluster = (
        name if isinstance(name, str) else None for name in (columns.weight, columns.count, columns.cluster)
    )
    weighted, clustered = (sample.weighted and not weight) or None, (sample.clustered and not cluster) or None
    labels = loaded.origin.labels or None
    return ReadWith(
        labels,
        weight,
        count,
        cluster,
        weighted,
        clustered,
        spec.reading.tags,
        settings.prevalence,
        settings.confidence,
        value=None if columns.value is None else column_name(columns.value, "value"),
        period=columns.period.text if columns.period else None,
    )
