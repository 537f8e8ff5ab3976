"""What is shown of a comparison."""

from dataclasses import replace
from math import inf, isnan

from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.basis import counts_rows, opening_basis
from cutline.evaluation.records import Finding
from cutline.messages import amount, joined, listed, message, percent
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.charts.subject import Subject
from cutline.present.figures import p_text, range_text, shown_threshold, value_text, with_range
from cutline.present.first_screen import MOST_TILES, FirstScreen, metric_tile, tiles_caption
from cutline.present.outline import About, Grid, Outline, Section, full_stop
from cutline.present.terminal import is_long
from cutline.present.views.changes import DIRECTION_MARKS, direction, disagreements
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.evaluation import evaluation_view
from cutline.present.views.gate import BADGES, gate_headline, gate_sentences
from cutline.present.views.part_changes import class_changes, regressions, slice_changes
from cutline.present.views.tables import MOST_ROWS, interval_header, metrics_not_shown, not_shown

_NOT_ON_SCREEN = {"ks", "ece", "npv", "specificity", "flag_rate", "calibration_intercept"}


class ComparisonView(EvaluatedView[ComparisonRecord]):
    """Models on the same rows: the verdicts, any gate, and each candidate's changes."""

    kind = message("Comparison")

    def outline(self) -> Outline:
        comparison, gate = self.record, self.record.gate
        baseline = evaluation_view(comparison.baseline_model, self.about)
        names = _best_first(comparison)
        headline, *others = (_verdict(comparison, name) for name in names)
        context = [*_caveats(comparison, names[0], self.about), *map(full_stop, others), *_winner(comparison, names)]
        if gate is not None:
            context = [*gate_sentences(comparison, gate), full_stop(headline), *context]
            headline = gate_headline(comparison, gate)
        context += [_detectable(comparison, name) for name in names]
        context.append(joined([full_stop(baseline.headline()), self.rule_text(), baseline.sampling()]))
        sections = [_differences_section(comparison, name, self.about) for name in names]
        sections += class_changes(comparison, self.about)
        sections += [_swaps_section(comparison, self.about)] if comparison.swaps else []
        sections += [slice_changes(comparison, column, self.about) for column in comparison.slices]
        notes = list(comparison.baseline_model.notes)
        if others:
            notes.append(message("P-values are Holm-adjusted across the candidates."))
        return Outline(headline, context, _findings(comparison) or None, sections, notes)

    def first_screen(self, outline: Outline) -> FirstScreen:
        comparison, (first, *others) = self.record, _best_first(self.record)
        pairs = [(name, (comparison.gate or comparison).metric.name) for name in (first, *others)]
        if not others:
            pairs += [(first, metric) for metric in shown_metrics(comparison, first, self.about)[1:MOST_TILES]]
        tiles = []
        for name, metric in pairs[: 2 * MOST_TILES]:
            difference = comparison.differences[name][metric]
            tile = metric_tile(metric, difference, signed=True)
            title = joined([name, tile.title], ": ") if others else tile.title
            # A plus is a gain in some metrics and a loss in others.
            mark = DIRECTION_MARKS[direction(find(metric), difference, comparison.baseline_model.settings.confidence)]
            gloss = joined([joined(_before_and_after(comparison, name, metric), " → "), mark], ": ")
            tiles.append(tile._replace(title=title, gloss=gloss))
        change = message("Change from {baseline}", baseline=comparison.baseline)
        caption = tiles_caption(change, comparison.baseline_model.settings.confidence)
        badge = None if comparison.gate is None else BADGES[comparison.gate.outcome]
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
    asked = [(comparison.gate or comparison).metric.name, comparison.metric.name]
    usual = [metric for metric in leading if metric not in _NOT_ON_SCREEN]
    usual = usual[: max(3, MOST_ROWS + 2 - 4 * (len(comparison.verdicts) - 1))]
    return [
        metric for metric in dict.fromkeys([*asked, *(changes if about.everything else usual)]) if metric in changes
    ]


def _best_first(comparison: ComparisonRecord) -> list[str]:
    """The candidates by their verdicts, and then by their figures."""

    def rank(name: str) -> tuple[int, float]:
        badness = comparison.metric.badness(comparison.models[name].metrics[comparison.metric.name].value)
        return ("better", "not-shown", "worse").index(comparison.verdicts[name]), inf if isnan(badness) else badness

    return sorted(comparison.verdicts, key=rank)


def _winner(comparison: ComparisonRecord, names: list[str]) -> list[str]:
    """What it means that one of several better candidates leads."""
    if len(names) < 2 or comparison.verdicts[names[1]] != "better":
        return []
    return [
        message(
            "{name} leads in {metric} on these rows. To test it against the other candidates, make it the baseline.",
            name=names[0],
            metric=metric_name(comparison.metric.name),
        )
    ]


def _caveats(comparison: ComparisonRecord, name: str, about: About) -> list[str]:
    """Where a candidate is shown to be worse, although its verdict is not that."""
    if comparison.verdicts[name] == "worse":
        return []
    changes, confidence = comparison.differences[name], comparison.baseline_model.settings.confidence
    metrics = shown_metrics(comparison, name, replace(about, everything=False))
    # Any of the metrics could raise this alarm, so they share the risk.
    each = 1 - (1 - confidence) / len(metrics)
    worse = [metric for metric in metrics if direction(find(metric), changes[metric], each) == "worse"]
    sentences: list[str] = []
    if worse:
        sentences.append(
            message(
                "But {name} is worse in {metrics}.",
                name=name,
                metrics=listed(list(map(metric_name, worse)), quoted=False),
            )
        )
    return [*sentences, *regressions(comparison, name)]


def _verdict(comparison: ComparisonRecord, name: str) -> str:
    metric, baseline = comparison.metric, comparison.baseline
    change = comparison.differences[name][metric.name]
    figure = joined([metric_name(metric.name), with_range(change, total=metric.total, signed=True)])
    if comparison.verdicts[name] == "better":
        return message("{name} is better than {baseline}: {change}", name=name, baseline=baseline, change=figure)
    if comparison.verdicts[name] == "worse":
        return message("{name} is worse than {baseline}: {change}", name=name, baseline=baseline, change=figure)
    significant = change.p_value is not None and change.p_value < 1 - comparison.baseline_model.settings.confidence
    if significant and change.low <= 0 <= change.high:
        figure = message("{change}; too few rows differ to trust the p-value", change=figure)
    elif not significant and (change.low > 0 or change.high < 0) and len(comparison.verdicts) > 1:
        figure = message("{change}; among several candidates, that may be chance", change=figure)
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
            metric=metric_name(metric),
            name=name,
            size=size,
        )
    return message(
        "The smallest difference in {metric} that this data could detect is about {size:g} (80% power).",
        metric=metric_name(metric),
        size=size,
    )


def _before_and_after(comparison: ComparisonRecord, name: str, metric: str) -> list[str]:
    models = comparison.baseline_model, comparison.models[name]
    return [value_text(model.metrics[metric], total=find(metric).total) for model in models]


def _differences_section(comparison: ComparisonRecord, name: str, about: About) -> Section:
    changes, metrics, rows = comparison.differences[name], shown_metrics(comparison, name, about), []
    for metric in metrics:
        change = changes[metric]
        figures = (text(change, total=find(metric).total, signed=True) for text in (value_text, range_text))
        rows.append(
            [metric_name(metric), *_before_and_after(comparison, name, metric), *figures, p_text(change.p_value)]
        )
    models, title = [comparison.baseline, name], ""
    if any(map(is_long, models)):
        models = [message("baseline"), message("candidate")]
        title = message("{name} against the baseline, {baseline}", name=name, baseline=comparison.baseline)
    baseline = comparison.baseline_model
    grid = Grid([message("metric"), *models, message("change"), interval_header(baseline), "p"], rows, "lrrrrr")
    lines = disagreements(map(changes.__getitem__, metrics), baseline.settings.confidence, len(comparison.verdicts))
    lines += metrics_not_shown(len(changes) - len(metrics))
    page_title = message("{name} against the baseline", name=name)
    return Section(f"differences:{name}", title, grid, lines, page_title)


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
    lines += not_shown(sum(map(len, comparison.swaps.values())) - len(rows))
    return Section("swaps", message("The swap set"), Grid(headers, rows, "l" * several + "lrrr"), lines)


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
