"""The tables of an evaluation's slices: each one's figures, and its differences from a reference."""

from math import isnan

from cutline.evaluation.basis import counts_rows
from cutline.evaluation.records import Contrast, EvaluationRecord, GroupTable
from cutline.messages import message, percent
from cutline.metrics.titles import metric_name
from cutline.present.figures import p_text, range_text, value_text
from cutline.present.outline import About, Grid, Section
from cutline.present.views.changes import disagreements
from cutline.present.views.tables import MOST_ROWS, group_grid, interval_header, not_shown, slices_title
from cutline.uncertainty.estimate import Estimate

_RATIO, _RATIO_NAME = "flag_rate_ratio", message("flag_rate_ratio")
# The two error rates are what a review of fairness asks for, and the bias what one of a new cohort does.
_USUALLY_CONTRASTED = ("recall", "fpr", "prediction_bias", "accuracy", "f1_macro")


def slices_section(column: str, usual: list[str], evaluation: EvaluationRecord, about: About) -> Section:
    """A row for each slice. Metrics that were asked for take the place of the `usual` ones, and have intervals."""
    table = evaluation.slices[column]
    asked = [name for name in evaluation.settings.shown if name in table.metrics and name != table.lead]
    headers: list[str] = [message("slice"), message("rows")]
    grid, lines = group_grid(
        table, headers, asked or usual, evaluation, about, _positives(table, evaluation), with_intervals=bool(asked)
    )
    return Section(f"slices:{column}", slices_title(column), grid, lines)


def _positives(table: GroupTable, evaluation: EvaluationRecord) -> dict[str, list[str]]:
    if table.positives is None or table.base_rate is None:
        return {}
    rates = [f"{rate:.1%}" if 0.01 <= rate <= 0.99 else percent(rate) for rate in table.base_rate.value.tolist()]
    if not counts_rows(evaluation.cells):
        return {message("base rate"): rates}
    return {
        message("positives"): [
            message("{count:amount} ({share})", count=count, share=rate)
            for count, rate in zip(table.positives, rates, strict=True)
        ]
    }


def contrast_section(column: str, contrast: Contrast, evaluation: EvaluationRecord, about: About) -> Section:
    """A row for each slice and metric. Where those are too many, the clearest differences."""
    table = evaluation.slices[column]
    names = evaluation.settings.shown or (table.lead, *_USUALLY_CONTRASTED)
    names = (*names, *contrast.differences) if about.everything else names
    columns = {name: contrast.differences[name] for name in names if name in contrast.differences}
    columns |= {} if contrast.flag_rate_ratios is None else {_RATIO: contrast.flag_rate_ratios}
    listing = [(place, name) for place in table.order.tolist() if place != contrast.reference for name in columns]
    shown = listing
    if len(listing) > 3 * MOST_ROWS and not about.everything:
        clearest = set(sorted(listing, key=lambda pair: _doubt(columns[pair[1]][pair[0]]))[: 2 * MOST_ROWS])
        shown = [pair for pair in listing if pair in clearest]
    rows = []
    for place, name in shown:
        gap = columns[name][place]
        figures = (text(gap, signed=name != _RATIO) for text in (value_text, range_text))
        rows.append(
            [table.names[place], _RATIO_NAME if name == _RATIO else metric_name(name), *figures, p_text(gap.p_value)]
        )
    headers = [message("slice"), message("metric"), message("difference"), interval_header(evaluation), "p"]
    title = message('By {column}, against "{reference}"', column=column, reference=table.names[contrast.reference])
    if not rows:
        return Section(f"reference:{column}", title, None, [message("There is nothing to set against it.")])
    lines: list[str] = [message("P-values are Holm-adjusted across the slices.")] if len(table.names) > 2 else []
    gaps = [columns[name][place] for place, name in shown if name != _RATIO]
    lines += disagreements(gaps, evaluation.settings.confidence, len(table.names) - 1)
    lines += not_shown((len(table.names) - 1) * (len(contrast.differences) + (_RATIO in columns)) - len(shown))
    return Section(f"reference:{column}", title, Grid(headers, rows, "llrrr"), lines)


def _doubt(gap: Estimate) -> float:
    return 2 if gap.p_value is None or isnan(gap.p_value) else gap.p_value
