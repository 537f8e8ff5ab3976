"""What is shown of a comparison."""

from math import isnan

from cutline.comparing.comparison_record import ComparisonRecord, Gate
from cutline.evaluation.basis import counts_rows, opening_basis
from cutline.evaluation.records import Finding
from cutline.messages import amount, joined, listed, message, percent
from cutline.metrics.catalogue import find
from cutline.present.charts.subject import Subject
from cutline.present.figures import p_text, range_text, shown_threshold, value_text, with_range
from cutline.present.first_screen import MOST_TILES, Badge, FirstScreen, metric_tile, tiles_caption
from cutline.present.outline import About, Grid, Outline, Section, full_stop
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.evaluation import evaluation_view
from cutline.present.views.tables import MOST_ROWS, interval_header, slices_title

_NOT_ON_SCREEN = {"ks", "ece", "npv", "specificity", "flag_rate", "calibration_intercept"}
_BADGES = {
    "pass": Badge(message("Gate: pass"), "good"),
    "fail": Badge(message("Gate: fail"), "bad"),
    "inconclusive": Badge(message("Gate: inconclusive"), "unsure"),
}


class ComparisonView(EvaluatedView[ComparisonRecord]):
    """Models on the same rows: the verdicts, any gate, and each candidate's changes."""

    kind = message("Comparison")

    def outline(self) -> Outline:
        comparison, gate = self.record, self.record.gate
        baseline = evaluation_view(comparison.baseline_model, self.about)
        # A candidate that holds the gate shut comes first.
        names = sorted(comparison.verdicts, key=lambda name: gate is not None and gate.outcomes[name] != gate.outcome)
        first, *others = (_verdict(comparison, name) for name in names)
        context = [
            *map(full_stop, others),
            *([] if gate is None else [_gate_sentence(gate)]),
            *(_detectable(comparison, name) for name in comparison.verdicts),
            joined([full_stop(baseline.headline()), self.rule_text(), baseline.sampling()]),
        ]
        sections = [_differences_section(comparison, name, self.about) for name in comparison.differences]
        sections += [_swaps_section(comparison, self.about)] if comparison.swaps else []
        sections += [_slices_section(comparison, column, self.about) for column in comparison.slices]
        notes = list(comparison.baseline_model.notes)
        if others:
            notes.append(message("P-values are Holm-adjusted across the candidates."))
        return Outline(first, context, _findings(comparison) or None, sections, notes)

    def first_screen(self, outline: Outline) -> FirstScreen:
        comparison, (first, *others) = self.record, self.record.differences
        pairs = [(name, comparison.metric.name) for name in comparison.differences]
        if not others:
            pairs += [(first, metric) for metric in shown_metrics(comparison, first, self.about)[1:MOST_TILES]]
        tiles = []
        for name, metric in pairs[: 2 * MOST_TILES]:
            tile = metric_tile(metric, comparison.differences[name][metric], signed=True)
            title = f"{name}: {tile.title}" if others else tile.title
            tiles.append(tile._replace(title=title, gloss=joined(_before_and_after(comparison, name, metric), " → ")))
        change = message("Change from {baseline}", baseline=comparison.baseline)
        caption = tiles_caption(change, comparison.baseline_model.settings.confidence)
        badge = None if comparison.gate is None else _BADGES[comparison.gate.outcome]
        return FirstScreen(outline.headline, outline.context, tiles, caption, badge)

    def subject(self, of: str | None = None) -> Subject:
        return Subject(self.record.baseline_model, self.about, of, compared=self.record)

    def rule_text(self) -> str:
        models, match = self.record.models, self.record.match
        rules = {
            name: joined([model.scale.operator, shown_threshold(model.settings.score_thresholds[0])])
            for name, model in models.items()
            if model.confusion is not None and model.settings.score_thresholds
        }
        if not rules:
            return ""
        each = listed([joined(pair) for pair in rules.items()], 10, quoted=False)
        if match is not None:
            return message("Matched at {match}: flag when {rules}.", match=match.text, rules=each)
        if len(set(rules.values())) == 1 and len(rules) == len(models):
            return message("Each model flags when its score {passes}.", passes=next(iter(rules.values())))
        return message("Flag when {rules}.", rules=each)


def shown_metrics(comparison: ComparisonRecord, name: str, about: About) -> list[str]:
    """The metrics whose change is shown for one candidate, those that judge it first."""
    changes, leading = comparison.differences[name], evaluation_view(comparison.baseline_model, about).leading_metrics()
    asked = [comparison.metric.name] + ([comparison.gate.metric.name] if comparison.gate else [])
    usual = [metric for metric in leading if metric not in _NOT_ON_SCREEN]
    usual = usual[: max(3, MOST_ROWS + 2 - 4 * (len(comparison.verdicts) - 1))]
    return [
        metric for metric in dict.fromkeys([*asked, *(changes if about.everything else usual)]) if metric in changes
    ]


def _verdict(comparison: ComparisonRecord, name: str) -> str:
    metric, baseline = comparison.metric, comparison.baseline
    change = comparison.differences[name][metric.name]
    figure = joined([metric.name, with_range(change, total=metric.total, signed=True)])
    if comparison.verdicts[name] == "better":
        return message("{name} is better than {baseline}: {change}", name=name, baseline=baseline, change=figure)
    if comparison.verdicts[name] == "worse":
        return message("{name} is worse than {baseline}: {change}", name=name, baseline=baseline, change=figure)
    significant = change.p_value is not None and change.p_value < 1 - comparison.baseline_model.settings.confidence
    if significant and change.low <= 0 <= change.high:
        figure = message("{change}; too few rows differ to trust the p-value", change=figure)
    return message(
        "{name} is not shown to differ from {baseline}: {change}", name=name, baseline=baseline, change=figure
    )


def _detectable(comparison: ComparisonRecord, name: str) -> str:
    metric, smallest, several = comparison.metric.name, comparison.detectable[name], len(comparison.verdicts) > 1
    if not smallest > 0:
        reason = comparison.differences[name][metric].reason
        if several:
            return message(
                "No smallest detectable difference can be given for {name}: {reason}.", name=name, reason=reason
            )
        return message("No smallest detectable difference can be given: {reason}.", reason=reason)
    size = float(f"{smallest:.2g}")
    if several:
        return message(
            "The smallest difference in {metric} that this data could detect for {name} is about {size:g} (80% power).",
            metric=metric,
            name=name,
            size=size,
        )
    return message(
        "The smallest difference in {metric} that this data could detect is about {size:g} (80% power).",
        metric=metric,
        size=size,
    )


def _gate_sentence(gate: Gate) -> str:
    names = listed([name for name, outcome in gate.outcomes.items() if outcome == gate.outcome], quoted=False)
    margin = message("{margin:g} worse in {metric}", margin=gate.margin, metric=gate.metric.name)
    if gate.outcome == "pass":
        return message("Gate: pass. {names}: shown to be no more than {margin}.", names=names, margin=margin)
    if gate.outcome == "fail":
        return message("Gate: fail. {names}: shown to be more than {margin}.", names=names, margin=margin)
    worst = max(gate.worsening.values(), key=lambda change: (isnan(change.high), change.high))
    why = (
        message("these rows cannot rule out {gap:.2g} worse", gap=worst.high)
        if worst.high > gate.margin
        else worst.reason
    )
    return message(
        "Gate: inconclusive. {names}: may or may not be more than {margin}: {why}.", names=names, margin=margin, why=why
    )


def _before_and_after(comparison: ComparisonRecord, name: str, metric: str) -> list[str]:
    models = comparison.baseline_model, comparison.models[name]
    return [value_text(model.metrics[metric], total=find(metric).total) for model in models]


def _differences_section(comparison: ComparisonRecord, name: str, about: About) -> Section:
    rows = []
    for metric in shown_metrics(comparison, name, about):
        change = comparison.differences[name][metric]
        figures = (text(change, total=find(metric).total, signed=True) for text in (value_text, range_text))
        rows.append([metric, *_before_and_after(comparison, name, metric), *figures, p_text(change.p_value)])
    headers = [
        message("metric"),
        comparison.baseline,
        name,
        message("change"),
        interval_header(comparison.baseline_model),
        "p",
    ]
    title = message("{name} against the baseline", name=name)
    return Section(f"differences:{name}", "", Grid(headers, rows, "lrrrrr"), page_title=title)


def _swaps_section(comparison: ComparisonRecord, about: About) -> Section:
    rows, several = [], len(comparison.swaps) > 1
    for name, parts in comparison.swaps.items():
        titles = {
            "both": message("both"),
            "baseline_only": message("{model} only", model=comparison.baseline),
            "candidate_only": message("{model} only", model=name),
            "neither": message("neither"),
        }
        for part, swapped in parts.items():
            # With several candidates, one screen has room for just the rows that change hands.
            if about.everything or not several or part.endswith("_only"):
                rate = percent(swapped.positives / swapped.rows) if swapped.rows else "-"
                rows.append([*[name] * several, titles[part], amount(swapped.rows), amount(swapped.positives), rate])
    headers: list[str] = [
        *[message("candidate")] * several,
        message("flagged by"),
        message("rows"),
        message("positives"),
        message("rate"),
    ]
    cells = comparison.baseline_model.cells
    lines = [] if counts_rows(cells) else [full_stop(opening_basis(cells))]
    return Section("swaps", message("The swap set"), Grid(headers, rows, "l" * several + "lrrr"), lines)


def _slices_section(comparison: ComparisonRecord, column: str, about: About) -> Section:
    slices, metric = comparison.slices[column], comparison.metric
    listing = [(part, name, change) for part, changes in slices.items() for name, change in changes.items()]
    if len(listing) > 3 * MOST_ROWS and not about.everything:
        listing = sorted(listing, key=lambda item: 2 if (p := item[2].p_value) is None or isnan(p) else p)[:MOST_ROWS]
    rows = [
        [part, name, with_range(change, total=metric.total, signed=True), p_text(change.p_value)]
        for part, name, change in listing
    ]
    headers = [message("slice"), message("model"), message("change in {metric}", metric=metric.name), "p"]
    return Section(f"slices:{column}", slices_title(column), Grid(headers, rows, "llrr"))


def _findings(comparison: ComparisonRecord) -> tuple[Finding, ...]:
    """Each model's findings, once each, led by the models' names unless all have it."""
    models_with: dict[Finding, list[str]] = {}
    for name, model in comparison.models.items():
        for finding in model.findings:
            if finding.code != "accuracy-trap" or comparison.metric.name == "accuracy":
                models_with.setdefault(finding, []).append(name)
    return tuple(
        Finding(
            code, text if len(names) == len(comparison.models) else joined([listed(names, quoted=False), text], ": ")
        )
        for (code, text), names in models_with.items()
    )
