"""The outline of a choice."""

from math import inf, isnan

from cutline.choosing.choice_record import Alternative, ChoiceRecord, Selection
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import amount, counted, listed, message, percent, threshold_text
from cutline.metrics.catalogue import find
from cutline.present import evaluation_text
from cutline.present.evaluation_text import MOST_ROWS, confusion_section, level, metric_row, not_shown
from cutline.present.figures import decimals, figure_text, fixed, value_text, with_range
from cutline.present.outline import About, Grid, Outline, Section
from cutline.request.goal import Goal
from cutline.uncertainty.estimate import Estimate

_OPTION_NAMES = {
    "in_sample": "in-sample",
    "stricter": "stricter",
    "looser": "looser",
    "default": "default",
    "nothing": "flag nothing",
}


def goal_text(goal: Goal) -> str:
    aim = f"{'most' if goal.maximize else 'least'} {goal.objective.name}"
    if goal.requirements:
        return f"Goal: the {aim} with {listed([bound.text for bound in goal.requirements], 20, quoted=False)}."
    return f"Goal: the {aim}." if goal.stated else f"No goal was given, so this maximises {goal.objective.name}."


def promises(choice: ChoiceRecord, selection: Selection) -> list[str]:
    """A sentence for each kind of promise that the requirements carry."""
    goal = choice.goal
    by_kind: dict[str, list[str]] = {}
    for bound, strength in zip(goal.requirements, selection.strengths, strict=True):
        kind = "total" if bound.metric.total else "biased" if bound.metric.name in goal.biased else strength
        by_kind.setdefault(kind, []).append(bound.text)
    sentences = {
        "exact": f"Guaranteed on new data from the same source, with {percent(goal.confidence)} confidence: {{}}.",
        "approximate": f"Approximately guaranteed on new data, with {percent(goal.confidence)} confidence: {{}}.",
        "in-sample": "Met in-sample only; new data will often miss: {}.",
        "biased": "Met in-sample only, on the labelled rows: {}. The unlabelled rows differ, so there is no promise.",
        "total": _total_sentence(choice),
    }
    return [sentences[kind].format(listed(texts, 20, quoted=False)) for kind, texts in by_kind.items()]


def _total_sentence(choice: ChoiceRecord) -> str:
    """What is known of a bound on a total, with a place for the bound."""
    cells = choice.evaluation.cells
    if not counts_rows(cells):
        return f"{opening_basis(cells)}, {{}} is met as an estimate. `apply` on this file will give another total."
    if choice.dropped:
        return f"On the rows that were kept, {{}} is met. The {counted(choice.dropped, 'row')} left out can add to it."
    return "On this file, {} holds exactly. The table gives the range on as many new rows."


def telling_metrics(goal: Goal, available: dict[str, Estimate]) -> list[str]:
    names = [
        goal.objective.name,
        *(bound.metric.name for bound in goal.requirements),
        "precision",
        "recall",
        "fpr",
        "flagged",
        "cost",
    ]
    if any(bound.metric.name in ("recall", "fnr", "npv") for bound in goal.requirements):
        names += ["specificity", "npv"]
    return [name for name in dict.fromkeys(names) if name in available]


def _expected_section(choice: ChoiceRecord, names: list[str], lines: list[str]) -> Section:
    rows = []
    for name in names:
        expected, total = choice.expected[name], find(name).total
        forecast = ["-", ""] if isnan(expected.value) else metric_row(name, expected)[1:]
        rows.append([name, value_text(choice.evaluation.metrics[name], total=total), *forecast])
    if lacking := [name for name in names if isnan(choice.expected[name].value)]:
        reason = choice.expected[lacking[0]].reason
        alike = [name for name in lacking if choice.expected[name].reason == reason]
        which = "" if lacking == names else f" of {listed(alike, 8, quoted=False)}"
        lines = [f"There is no forecast{which}: {reason}.", *lines]
    cells = choice.evaluation.cells
    plain = counts_rows(cells)
    headers = ["metric", "this sample" if plain else "re-weighted", "on new data", f"{level(choice.evaluation)} range"]
    title = "What to expect" if plain else f"What to expect, {basis(cells)}"
    return Section("expected", title, Grid(headers, rows, "lrrr"), lines)


def _outlook(choice: ChoiceRecord, selection: Selection) -> list[str]:
    name, lines = choice.goal.objective.name, []
    if selection.stability:
        looser, stricter = map(threshold_text, selection.stability)
        lines.append(f"Stability: resamples put the threshold between {looser} and {stricter}.")
    if (in_sample := selection.options.get("in_sample")) and in_sample.threshold != selection.threshold:
        here, there = (
            figure_text(name, choice.evaluation.metrics[name].value),
            figure_text(name, in_sample.values[name]),
        )
        lines.append(
            message(
                "The guarantee's price: {name} {here}, against {there} with {--in-sample:on}.",
                name=name,
                here=here,
                there=there,
            )
        )
    gains = []
    for other, gain in selection.gains.items():
        # Beating a rule that breaks the bounds, or finding more than no flags do, tells nothing.
        if not isnan(gain) and selection.options[other].qualifies and (other != "nothing" or name != "recall"):
            against = (
                "flagging nothing"
                if other == "nothing"
                else f"the threshold {threshold_text(selection.options[other].threshold)}"
            )
            gains.append(
                f"{figure_text(name, abs(gain))} "
                f"{'higher' if (gain >= 0) == choice.goal.maximize else 'lower'} than with {against}"
            )
    if gains:
        lines.append(f"Expect {name} to be {' and '.join(gains)}.")
    if selection.cost_ratios:
        low, high = selection.cost_ratios
        ends = f"of {low:.3g} or more" if high == inf else f"from {low:.3g} to {high:.3g}"
        by_row = choice.evaluation.settings.costs is None
        lines.append(
            f"In-sample, it stays best if the cost of a miss is multiplied by a factor {ends}."
            if by_row
            else f"In-sample, it stays best for cost_fn / cost_fp {ends}."
        )
    return lines


def savings(choice: ChoiceRecord) -> list[str]:
    costs = choice.rule_costs
    if len(costs) < 2 or any(finding.code == "expected-loss-saves" for finding in choice.evaluation.findings):
        return []
    (usual, before), (other, after) = (
        (("the top score", costs["argmax"]), ("least expected cost", costs["least-cost"]))
        if "argmax" in costs
        else (("the best score threshold", costs["threshold"]), ("flagging by expected loss", costs["expected-loss"]))
    )
    share = f" ({percent(abs(before - after) / before)})" if before else ""
    change = (
        f"a saving of {amount(before - after)}{share}" if after <= before else f"{amount(after - before)}{share} more"
    )
    where = opening_basis(choice.evaluation.cells)
    return [f"{where}, {other} comes to {amount(after)}, against {amount(before)} for {usual}: {change}."]


def _options_section(choice: ChoiceRecord, selection: Selection, names: list[str]) -> Section:
    evaluation = choice.evaluation
    own = Alternative(
        selection.threshold, evaluation.cells.counts, {name: evaluation.metrics[name].value for name in names}, True
    )
    options = {"chosen": own} | {
        title: selection.options[key] for key, title in _OPTION_NAMES.items() if key in selection.options
    }

    def remark(option: Alternative) -> str:
        meets = all(bound.met_by(option.counts) for bound in choice.goal.requirements)
        return "" if option.qualifies else "not guaranteed" if meets else "misses a bound"

    def column(name: str, value: float) -> str:
        small = 0 < own.values[name] < 0.02 and not find(name).total and not isnan(value)
        return fixed(value, decimals(evaluation.metrics[name], 4)) if small else figure_text(name, value, 3)

    rows = [
        [
            title,
            threshold_text(option.threshold),
            *(column(name, option.values[name]) for name in names),
            remark(option),
        ]
        for title, option in sorted(options.items(), key=lambda item: item[1].counts.tp + item[1].counts.fp)
        if title == "chosen" or option.threshold != own.threshold
    ]
    return Section(
        "options",
        f"Other thresholds, {basis(evaluation.cells)}",
        Grid(["", "threshold", *names, ""], rows, "l" + "r" * (len(names) + 1) + "n"),
    )


def _each_section(choice: ChoiceRecord, about: About) -> Section:
    kind, _ = choice.policy.rule.part_nouns or ("", "")
    lead, *others = telling_metrics(choice.goal, next(iter(choice.selections.values())).expected)[:3]
    sign = 1 if choice.goal.maximize else -1
    ordered = sorted(
        choice.selections.items(), key=lambda item: (isnan(own := item[1].expected[lead].value), sign * own)
    )
    rows = [
        [
            name,
            threshold_text(own.threshold),
            with_range(own.expected[lead], total=find(lead).total),
            *(figure_text(other, own.expected[other].value) for other in others),
            "shared" * own.shared,
        ]
        for name, own in (ordered if about.everything else ordered[: 2 * MOST_ROWS])
    ]
    grid = Grid(
        [kind, "threshold", f"{lead} ({level(choice.evaluation)})", *others, ""],
        rows,
        "l" + "r" * (len(others) + 2) + "n",
    )
    return Section("thresholds", f"Each {kind}, as expected on new data", grid, not_shown(len(ordered) - len(rows)))


def choice_outline(choice: ChoiceRecord, about: About) -> Outline:
    evaluation, goal, selection = choice.evaluation, choice.goal, choice.selection
    context = [goal_text(goal)]
    if first := selection or next(iter(choice.selections.values()), None):
        context += promises(choice, first)
        context += ["Each threshold has its own guarantee; they are not promised together."] * bool(
            len(choice.selections) > 1 and goal.promised
        )
    context += [f"{evaluation_text.headline(evaluation)}. {' '.join(evaluation_text.context(evaluation))}".strip()]
    sections = []
    if selection is not None:
        names = telling_metrics(goal, choice.expected)
        sections += [
            _expected_section(
                choice,
                list(choice.expected) if about.everything else names,
                _outlook(choice, selection) + savings(choice),
            ),
            confusion_section(evaluation.cells.counts, opening_basis(evaluation.cells)),
            _options_section(choice, selection, names[:4]),
        ]
    else:
        stems = dict.fromkeys([goal.objective.name, *(bound.metric.name for bound in goal.requirements), "f1"])
        averages = [f"{stem}_{how}" for stem in stems for how in ("macro", "micro")]
        names = [name for name in dict.fromkeys(["cost", "accuracy", *averages]) if name in choice.expected]
        sections += [_expected_section(choice, names, savings(choice))] if names else []
        sections += (
            [_each_section(choice, about)] if choice.selections else evaluation_text.class_sections(evaluation, about)
        )
        sections += evaluation_text.split_sections(evaluation, about)
    sections += evaluation_text.slice_sections(evaluation, about)
    return Outline(choice.policy.description, context, evaluation.findings or None, sections, list(evaluation.notes))
