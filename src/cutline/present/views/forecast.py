"""What to expect of a choice on new data, and what it gains and gives up."""

from dataclasses import replace
from math import inf, isnan

from cutline.choosing.choice_record import ChoiceRecord, Selection
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import amount, listed, message, percent
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.figures import figure_text, shown_threshold, value_text
from cutline.present.outline import About, Grid, Section
from cutline.present.views.tables import (
    estimate_cells,
    metrics_not_shown,
)
from cutline.request.goal import Goal
from cutline.uncertainty.estimate import Estimate


def telling_metrics(goal: Goal, available: dict[str, Estimate]) -> list[str]:
    """The metrics that show what a choice means, the goal's first."""
    names = [
        goal.objective.name,
        *(bound.metric.name for bound in goal.requirements),
        "value_recall",
        "precision",
        "recall",
        "fpr",
        "flagged",
        "cost",
        "value_precision",
    ]
    if any(bound.metric.name in ("recall", "fnr", "npv") for bound in goal.requirements):
        names += ["specificity", "npv"]
    return [name for name in dict.fromkeys(names) if name in available]


def on_this_sample(sections: list[Section], choice: ChoiceRecord) -> list[Section]:
    """An evaluation's sections, with titles that tell them from the forecast."""
    where = basis(choice.evaluation.cells)
    return [replace(part, title=message("{title}, {basis}", title=part.title, basis=where)) for part in sections]


def expected_section(choice: ChoiceRecord, names: list[str], lines: list[str], about: About) -> Section:
    """These metrics, or with everything all that have a forecast, on the sample and on new data."""
    evaluation, rows = choice.evaluation, []
    available = [name for name in choice.expected if name in evaluation.metrics]
    names = list(dict.fromkeys([*names, *available])) if about.everything else names
    lines = [*lines, *metrics_not_shown(len(available) - len(names))]
    for name in names:
        forecast = ["-", ""] if isnan(choice.expected[name].value) else estimate_cells(name, choice.expected[name])
        rows.append([metric_name(name), value_text(evaluation.metrics[name], total=find(name).total), *forecast])
    if lacking := [name for name in names if isnan(choice.expected[name].value)]:
        reason = choice.expected[lacking[0]].reason
        alike = listed(
            [metric_name(name) for name in lacking if choice.expected[name].reason == reason], 8, quoted=False
        )
        of_some = message("There is no forecast of {metrics}: {reason}.", metrics=alike, reason=reason)
        lines = [message("There is no forecast: {reason}.", reason=reason) if lacking == names else of_some, *lines]
    title, sample = message("What to expect"), message("this sample")
    if not counts_rows(evaluation.cells):
        title, sample = message("What to expect, {basis}", basis=basis(evaluation.cells)), message("re-weighted")
    ends = message("{level:percent} range", level=evaluation.settings.confidence)
    return Section(
        "expected", title, Grid([message("metric"), sample, message("on new data"), ends], rows, "lrrr"), lines
    )


def guarantee_price(choice: ChoiceRecord, without_guarantee: float | None) -> list[str]:
    """A sentence on what the objective loses to the guarantee, where it loses anything."""
    name = metric_name(choice.goal.objective.name)
    if without_guarantee is None:
        return []
    here, there = (figure_text(name, value) for value in (choice.evaluation.metrics[name].value, without_guarantee))
    text = message(
        "The guarantee's price: {name} {here}, against {there} with {--in-sample:on}.",
        name=name,
        here=here,
        there=there,
    )
    return [] if here == there else [text]


def outlook(choice: ChoiceRecord, selection: Selection) -> list[str]:
    """Sentences on how firm the threshold is, and on what it gains and gives up."""
    name = metric_name(choice.goal.objective.name)
    lines: list[str] = []
    if selection.stability:
        looser, stricter = map(shown_threshold, selection.stability)
        lines.append(
            message(
                "Stability: resamples put the threshold between {looser} and {stricter}.",
                looser=looser,
                stricter=stricter,
            )
        )
    if (in_sample := selection.options.get("in_sample")) and in_sample.threshold != selection.threshold:
        lines += guarantee_price(choice, in_sample.values[name])
    # Beating a rule that breaks the bounds, or finding more than no flags do, tells nothing.
    gains = [
        _gain(choice.goal, selection, other)
        for other, gain in selection.gains.items()
        if not isnan(gain)
        and selection.options[other].qualifies
        and (other != "nothing" or name not in ("recall", "value_recall"))
    ]
    if gains:
        lines.append(message("Expect {name} to be {gains}.", name=name, gains=listed(gains, quoted=False)))
    if selection.cost_ratios:
        low, high = selection.cost_ratios
        ends = (
            message("of {low:.3g} or more", low=low)
            if high == inf
            else message("from {low:.3g} to {high:.3g}", low=low, high=high)
        )
        lines.append(
            message("In-sample, it stays best if the cost of a miss is multiplied by a factor {ends}.", ends=ends)
            if choice.evaluation.settings.costs is None
            else message("In-sample, it stays best for cost_fn / cost_fp {ends}.", ends=ends)
        )
    return lines


def _gain(goal: Goal, selection: Selection, other: str) -> str:
    gap, rule = figure_text(goal.objective.name, abs(selection.gains[other])), message("flagging nothing")
    if other != "nothing":
        rule = message("the threshold {threshold}", threshold=shown_threshold(selection.options[other].threshold))
    if (selection.gains[other] >= 0) == goal.maximize:
        return message("{gap} higher than with {rule}", gap=gap, rule=rule)
    return message("{gap} lower than with {rule}", gap=gap, rule=rule)


def savings(choice: ChoiceRecord) -> list[str]:
    """A sentence that sets the rule by costs against the usual one, unless a finding does."""
    costs, saving = choice.rule_costs, choice.saving
    if saving is None or any(finding.code == "expected-loss-saves" for finding in choice.evaluation.findings):
        return []
    if "argmax" in costs:
        usual, rule = message("the top score"), message("least expected cost")
        before, after = costs["argmax"], costs["least-cost"]
    else:
        usual, rule = message("the best score threshold"), message("flagging by expected loss")
        before, after = costs["threshold"], costs["expected-loss"]
    gap = amount(abs(saving))
    if before:
        gap = message("{count:amount} ({share})", count=abs(saving), share=percent(abs(saving) / before))
    change = message("a saving of {gap}", gap=gap) if saving >= 0 else message("{gap} more", gap=gap)
    text = message(
        "{basis}, {rule} comes to {after:amount}, against {before:amount} for {usual}: {change}.",
        basis=opening_basis(choice.evaluation.cells),
        rule=rule,
        after=after,
        before=before,
        usual=usual,
        change=change,
    )
    return [text]
