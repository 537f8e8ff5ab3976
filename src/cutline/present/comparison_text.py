"""The outline of a comparison."""

from math import isnan

from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.records import Finding
from cutline.messages import joined, listed, threshold_text
from cutline.metrics.catalogue import find
from cutline.present import evaluation_text
from cutline.present.evaluation_text import MOST_ROWS, level
from cutline.present.figures import p_text, range_text, value_text, with_range
from cutline.present.outline import About, Grid, Outline, Section

_NOT_ON_SCREEN = {"ks", "ece", "npv", "specificity", "flag_rate", "calibration_intercept"}


def verdict_text(comparison: ComparisonRecord, name: str) -> str:
    metric, baseline = comparison.metric, comparison.baseline
    change = comparison.differences[name][metric.name]
    figure = with_range(change, total=metric.total, signed=True)
    if comparison.verdicts[name] != "not-shown":
        return f"{name} is {comparison.verdicts[name]} than {baseline}: {metric.name} {figure}"
    if change.p_value is not None and change.low <= 0 <= change.high:
        few = change.p_value < 1 - comparison.models[baseline].settings.confidence
        figure += "; too few rows differ to trust the p-value" if few else ""
    return f"{name} is not shown to differ from {baseline}: {metric.name} {figure}"


def by_concern(comparison: ComparisonRecord) -> list[str]:
    """The candidates, with any that holds the gate shut first."""
    gate = comparison.gate
    return sorted(comparison.verdicts, key=lambda name: gate is not None and gate.outcomes[name] != gate.outcome)


def detectable_text(comparison: ComparisonRecord, name: str) -> str:
    change, smallest = comparison.differences[name][comparison.metric.name], comparison.detectable[name]
    who = f" for {name}" if len(comparison.verdicts) > 1 else ""
    if not smallest > 0:
        return f"No smallest detectable difference can be given{who}: {change.reason}."
    return (
        f"The smallest difference in {comparison.metric.name} that this data could "
        f"detect{who} is about {float(f'{smallest:.2g}'):g} (80% power)."
    )


def gate_text(comparison: ComparisonRecord) -> list[str]:
    gate = comparison.gate
    if gate is None:
        return []
    names = listed([name for name, outcome in gate.outcomes.items() if outcome == gate.outcome], quoted=False)
    bound = f"{gate.margin:g} worse in {gate.metric.name}"
    worst = max(gate.worsening.values(), key=lambda own: (isnan(own.high), own.high))
    why = f"these rows cannot rule out {worst.high:.2g} worse" if worst.high > gate.margin else worst.reason
    return [
        {
            "pass": f"Gate: pass. {names}: shown to be no more than {bound}.",
            "fail": f"Gate: fail. {names}: shown to be more than {bound}.",
            "inconclusive": f"Gate: inconclusive. {names}: may or may not be more than {bound}: {why}.",
        }[gate.outcome]
    ]


def thresholds_text(comparison: ComparisonRecord) -> list[str]:
    rules = {
        name: f"{model.scale.operator} {threshold_text(model.settings.score_thresholds[0])}"
        for name, model in comparison.models.items()
        if model.confusion is not None and model.settings.score_thresholds
    }
    if not rules:
        return []
    if len(set(rules.values())) == 1 and len(rules) == len(comparison.models) and comparison.match is None:
        return [f"Each model flags when its score {next(iter(rules.values()))}."]
    matched = f"Matched at {comparison.match.text}: flag" if comparison.match else "Flag"
    return [f"{matched} when {listed([f'{name} {rule}' for name, rule in rules.items()], 10, quoted=False)}."]


def shown_metrics(comparison: ComparisonRecord, name: str, about: About) -> list[str]:
    baseline, changes = comparison.models[comparison.baseline], comparison.differences[name]
    asked = [comparison.metric.name] + ([comparison.gate.metric.name] if comparison.gate else [])
    usual = [metric for metric in evaluation_text.leading_metrics(baseline) if metric not in _NOT_ON_SCREEN]
    usual = usual[: max(3, MOST_ROWS + 2 - 4 * (len(comparison.verdicts) - 1))]
    return [
        metric for metric in dict.fromkeys([*asked, *(changes if about.everything else usual)]) if metric in changes
    ]


def comparison_outline(comparison: ComparisonRecord, about: About) -> Outline:
    baseline = comparison.models[comparison.baseline]
    sections = []
    for name, changes in comparison.differences.items():
        rows = []
        for metric in shown_metrics(comparison, name, about):
            total, change = find(metric).total, changes[metric]
            before, after = (
                value_text(comparison.models[own].metrics[metric], total=total) for own in (comparison.baseline, name)
            )
            ends = range_text(change, total=total, signed=True)
            rows.append(
                [metric, before, after, value_text(change, total=total, signed=True), ends, p_text(change.p_value)]
            )
        headers = ["metric", comparison.baseline, name, "change", f"{level(baseline)} interval", "p"]
        sections.append(Section(f"differences:{name}", "", Grid(headers, rows, "lrrrrr")))
    for column, slices in comparison.slices.items():
        listing = [(part, name, change) for part, changes in slices.items() for name, change in changes.items()]
        if len(listing) > 3 * MOST_ROWS and not about.everything:
            listing = sorted(
                listing, key=lambda item: 2 if item[2].p_value is None or isnan(item[2].p_value) else item[2].p_value
            )[:MOST_ROWS]
        rows = [
            [part, name, with_range(change, total=comparison.metric.total, signed=True), p_text(change.p_value)]
            for part, name, change in listing
        ]
        grid = Grid(["slice", "model", f"change in {comparison.metric.name}", "p"], rows, "llrr")
        sections.append(Section(f"slices:{column}", f"By {column}", grid))

    first, *others = (verdict_text(comparison, name) for name in by_concern(comparison))
    context = [
        *(f"{text}." for text in others),
        *gate_text(comparison),
        *(detectable_text(comparison, name) for name in comparison.verdicts),
    ]
    context.append(
        " ".join(
            [
                f"{evaluation_text.headline(baseline)}.",
                *thresholds_text(comparison),
                *evaluation_text.sampling(baseline),
            ]
        )
    )
    findings: dict[tuple[str, str], list[str]] = {}
    for name, model in comparison.models.items():
        for finding in model.findings:
            if finding.code != "accuracy-trap" or comparison.metric.name == "accuracy":
                findings.setdefault(finding, []).append(name)
    named = tuple(
        Finding(
            code, text if len(names) == len(comparison.models) else joined([listed(names, quoted=False), text], ": ")
        )
        for (code, text), names in findings.items()
    )
    notes = list(baseline.notes) + ["P-values are Holm-adjusted across the candidates."] * (
        len(comparison.verdicts) > 1
    )
    return Outline(first, context, named or None, sections, notes)
