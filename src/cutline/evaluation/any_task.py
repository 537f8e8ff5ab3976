"""An evaluation of any task."""

from dataclasses import replace
from functools import partial
from math import inf, nan

import numpy as np

from cutline.counts.rows import Rows
from cutline.evaluation.binary.evaluating import evaluate_binary
from cutline.evaluation.records import BinaryEvaluation, EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.messages import counted, message
from cutline.metrics.catalogue import COVERAGE
from cutline.progress import stage
from cutline.rules.rule import Rule
from cutline.rules.threshold import Threshold
from cutline.rules.untuned import AsGiven, TopScore
from cutline.sources.memory import InMemory, total_of
from cutline.sources.source import Source
from cutline.uncertainty.cells import Cells
from cutline.uncertainty.estimate import Estimate


def decided_by(source: Source, settings: Settings) -> Source:
    """The source with the rule's decisions, where those cannot be counted from the scores."""
    rule = settings.rule
    if rule is None or rule.counted_directly or (source.head.predicted is not None and not rule.abstains):
        return source
    return source.deciding(rule)


@stage(message("Working out the metrics"))
def evaluate_source(source: Source, settings: Settings) -> EvaluationRecord:
    """Every metric of the rows with its interval, by slice and by class, and the findings."""
    if settings.rule is not None and settings.rule.abstains:
        return _of_decided_rows(source, settings.rule, settings)
    source = decided_by(source, settings)
    if source.head.task == "binary":
        return completed(evaluate_binary(source, settings), source.head)
    from cutline.evaluation.classes.estimating import evaluate_classes

    return completed(evaluate_classes(source, settings), source.head)


def _coverage_cells(rule: Rule, rows: Rows) -> tuple[Cells, int]:
    is_decided = np.zeros(len(rows), bool)
    is_decided[rule.judged(replace(rows, positions=None)).positions] = True
    return Cells.of_decisions(is_decided, is_decided, replace(rows.sample, stratified=False)), rows.count


def _of_decided_rows(source: Source, rule: Rule, settings: Settings) -> EvaluationRecord:
    """The evaluation of a rule that abstains: its coverage, and every other metric on the rows that it decides."""
    from cutline.evaluation.missing_labels import label_gap, led_by
    from cutline.rules.abstain import abstaining_rule

    cells, rows = total_of(source, partial(_coverage_cells, rule))
    any_decided = bool(cells.counts.tp)
    # With no row decided, the likeliest classes give the evaluation its form, and none of its figures.
    decided_source = source.deciding(rule if any_decided else replace(abstaining_rule(source.head), value=-inf))
    evaluation = evaluate_source(decided_source, replace(settings, rule=AsGiven(), probabilities=False, extra=()))
    metrics, note = (
        evaluation.metrics,
        message("Every metric but coverage is of the {rows} decided.", rows=counted(evaluation.rows or 0, "row")),
    )
    if not any_decided:
        metrics, note = (
            dict.fromkeys(metrics, Estimate(nan, reason=message("no row is decided"))),
            message("No row is decided."),
        )
    coverage = cells.estimates(replace(COVERAGE, needs="decisions"), settings.confidence).only()
    findings = evaluation.findings if any_decided else ()
    evaluation = replace(
        evaluation,
        rows=rows,
        metrics={COVERAGE.name: coverage} | metrics,
        findings=findings,
        notes=(*evaluation.notes, note),
    )
    return led_by(evaluation, label_gap(source.head))


def completed(evaluation: EvaluationRecord, rows: Rows) -> EvaluationRecord:
    """Adds what needs more than sums over the rows: any gap in the labels, and a hierarchy's splits."""
    settings = evaluation.settings
    if rows.labelling is not None or rows.label_gaps:
        from cutline.evaluation.missing_labels import label_gap, led_by

        evaluation = led_by(evaluation, label_gap(rows, settings.rule))
    if settings.tree is None or isinstance(evaluation, BinaryEvaluation):
        return evaluation
    from cutline.evaluation.classes.class_counts import decided
    from cutline.evaluation.findings.of_splits import errors_by_split

    splits = {}
    thresholds = settings.rule.threshold if settings.rule and settings.rule.threshold else {}
    for node in settings.tree.splits():
        positive = next((child for child in node.children if child.name in thresholds), node.children[0])
        if len(under := node.rows_under(rows, positive)):
            rule: Rule = Threshold(thresholds.get(positive.name, 0.5)) if under.task == "binary" else TopScore()
            scored = under.scores is not None
            plain = Settings(rule if scored else AsGiven(), probabilities=scored, confidence=settings.confidence)
            splits[node.title] = evaluate_source(InMemory(under), plain)
    errors, findings = errors_by_split(decided(rows, settings.rule).rows, settings.tree, settings.confidence)
    return replace(evaluation, splits=splits, split_errors=errors, findings=evaluation.findings + findings)
