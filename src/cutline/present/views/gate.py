"""What is said of a comparison's gate: its outcome, and what to do next."""

from math import isnan

from cutline.comparing.comparison_record import ComparisonRecord, Gate
from cutline.messages import as_typed, joined, listed, message
from cutline.metrics.titles import metric_name
from cutline.present.figures import rounded_up, with_range
from cutline.present.first_screen import Badge
from cutline.uncertainty.rows_to_settle import MOST_GROWTH, growth_to_settle

BADGES = {
    "pass": Badge(message("Gate: pass"), "good"),
    "fail": Badge(message("Gate: fail"), "bad"),
    "inconclusive": Badge(message("Gate: inconclusive"), "unsure"),
}


def _with_outcome(gate: Gate, outcome: str) -> list[str]:
    return [name for name, each in gate.outcomes.items() if each == outcome]


def gate_headline(comparison: ComparisonRecord, gate: Gate) -> str:
    """The outcome, with the metric, the margin and the candidates that settle it."""
    names, baseline = listed(_with_outcome(gate, gate.outcome), 3, quoted=False), comparison.baseline
    metric, margin = gate.metric.name, gate.margin
    if gate.outcome == "pass":
        return message(
            "Gate: pass. {metric} is no more than {margin:g} worse with {names} than with {baseline}",
            metric=metric_name(metric),
            margin=margin,
            names=names,
            baseline=baseline,
        )
    if gate.outcome == "fail":
        return message(
            "Gate: fail. {metric} is more than {margin:g} worse with {names} than with {baseline}",
            metric=metric_name(metric),
            margin=margin,
            names=names,
            baseline=baseline,
        )
    return message(
        "Gate: inconclusive. {metric} may or may not be more than {margin:g} worse with {names} than with {baseline}",
        metric=metric_name(metric),
        margin=margin,
        names=names,
        baseline=baseline,
    )


def gate_sentences(comparison: ComparisonRecord, gate: Gate) -> list[str]:
    """For each candidate that has not passed, its change and the next step; and which of several have passed."""
    sentences = [
        joined([_change(comparison, gate, name), _next_step(comparison, gate, name)])
        for name in (*_with_outcome(gate, "fail"), *_with_outcome(gate, "inconclusive"))
    ]
    if sentences and (passed := _with_outcome(gate, "pass")):
        sentences.append(message("The gate passes {names}.", names=listed(passed, quoted=False)))
    return list(sentences)


def _change(comparison: ComparisonRecord, gate: Gate, name: str) -> str:
    metric, worsening = gate.metric, gate.worsening[name]
    change = comparison.differences[name][metric.name]
    figure = with_range(change, total=metric.total, signed=True)
    sentence = message(
        "With {name}, {metric} changes by {change}.", name=name, metric=metric_name(metric.name), change=figure
    )
    usual_worst = -change.low if metric.better == "higher" else change.high
    looks_passed, far_beyond = usual_worst <= gate.margin, worsening.high - usual_worst > (change.high - change.low) / 4
    if metric.better == "ideal" or not (looks_passed or far_beyond):
        return sentence
    stricter = message(
        "The gate is stricter than that interval: it also allows for rare rows on which a model fails outright."
    )
    return joined([sentence, stricter])


def _next_step(comparison: ComparisonRecord, gate: Gate, name: str) -> str:
    worsening, baseline = gate.worsening[name], comparison.baseline_model
    if isnan(worsening.high):
        return message(
            "No margin would settle it: {reason}. Next: mend that, or gate on another metric.", reason=worsening.reason
        )
    margin = message("On these rows it would pass with {margin:--margin}.", margin=as_typed(rounded_up(worsening.high)))
    if gate.outcomes[name] == "fail":
        keep = message(
            "Next: keep {baseline}, since more rows are unlikely to change this.", baseline=comparison.baseline
        )
        return joined([keep, margin, _remedy(comparison, gate, name)])
    if gate.metric.total:
        return joined([message("Next: reconsider the margin. It is on a total, which grows with the rows."), margin])
    growth = growth_to_settle(worsening, gate.margin, baseline.settings.confidence)
    if growth > MOST_GROWTH or not baseline.rows:
        return joined(
            [message("Next: reconsider the margin. The change is too near it for more rows to settle it."), margin]
        )
    rows = rounded_up(growth * baseline.rows)
    if worsening.value < gate.margin:
        more = message(
            "Next: compare on about {rows:amount} rows in all, which should pass if the change stays as it is.",
            rows=rows,
        )
    else:
        more = message(
            "Next: compare on about {rows:amount} rows in all, which should fail if the change stays as it is.",
            rows=rows,
        )
    return joined([more, margin])


def _remedy(comparison: ComparisonRecord, gate: Gate, name: str) -> str:
    """What may mend a candidate that fails although it is shown to rank the rows better."""
    changes = comparison.differences[name]
    ranking = changes.get("roc_auc") or changes.get("roc_auc_macro")
    if ranking is None or not ranking.low > 0:
        return ""
    if gate.metric.needs == "probabilities":
        return message("It ranks the rows better, so `cutline calibrate` may mend its probabilities.")
    if gate.metric.needs == "decisions":
        return message("It ranks the rows better, so `cutline choose` may find it a better threshold.")
    return ""
