"""The outlines of a choice and of a policy's check."""

from dataclasses import replace
from math import inf, isnan

from cutline.analysis.records import Check, Choice, Option, Selection
from cutline.decisions.goal import Goal
from cutline.decisions.policy import ExpectedLoss, LeastCost, PerLabel, Policy, Threshold
from cutline.metrics.catalogue import find
from cutline.present import evaluation_text
from cutline.present.evaluation_text import MOST_ROWS, confusion_section, level, metric_row
from cutline.present.figures import decimals, fixed, threshold_text, value_text, with_range
from cutline.present.outline import About, Grid, Outline, Section
from cutline.uncertainty.estimate import Estimate
from cutline.wording import amount, listed, percent

_OPTION_NAMES = {
    "in_sample": "in-sample",
    "stricter": "stricter",
    "looser": "looser",
    "default": "default",
    "nothing": "flag nothing",
}


def policy_text(policy: Policy, about: About) -> str:
    rule = policy.rule
    if isinstance(rule, Threshold | ExpectedLoss) and rule.threshold is None:
        return "Flag nothing: the best threshold is never"
    if isinstance(rule, Threshold):
        return f"Flag when {about.score} {policy.scale.operator} {threshold_text(rule.threshold)}"
    if isinstance(rule, ExpectedLoss):
        assert policy.costs is not None
        cost_fp, cost_fn = (cost if isinstance(cost, str) else amount(cost) for cost in policy.costs)
        p = f"sigmoid({about.score})" if policy.scale.logits and len(policy.columns) == 1 else about.score
        return f"Flag when {p} * {cost_fn} - (1 - {p}) * {cost_fp} >= {threshold_text(rule.threshold)}"
    if isinstance(rule, PerLabel):
        return f"Give each label when its score {policy.scale.operator} its own threshold"
    if isinstance(rule, LeastCost):
        return "Decide the class of least expected cost"
    return "Decide from the top down: take a split's first branch when its probability >= the threshold"


def goal_text(goal: Goal) -> str:
    aim = f"{'most' if goal.maximize else 'least'} {goal.objective.name}"
    if goal.requirements:
        return f"Goal: the {aim} with {listed([bound.text for bound in goal.requirements], 20, quoted=False)}."
    return f"Goal: the {aim}." if goal.stated else f"No goal was given, so this maximises {goal.objective.name}."


def promises(goal: Goal, selection: Selection) -> list[str]:
    by_strength: dict[str, list[str]] = {}
    for bound, strength in zip(goal.requirements, selection.strengths, strict=True):
        by_strength.setdefault("total" if bound.metric.total else strength, []).append(bound.text)
    sentences = {
        "exact": f"Guaranteed on new data from the same source, with {percent(goal.confidence)} confidence: {{}}.",
        "approximate": f"Approximately guaranteed on new data, with {percent(goal.confidence)} confidence: {{}}.",
        "in-sample": "Met in-sample only; new data will often miss: {}.",
        "total": "On this file, {} holds exactly. The table gives the range on as many new rows.",
    }
    return [sentences[kind].format(listed(texts, 20, quoted=False)) for kind, texts in by_strength.items()]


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


def _expected_section(choice: Choice, names: list[str], lines: list[str]) -> Section:
    rows = []
    for name in names:
        expected, total = choice.expected[name], find(name).total
        rows.append([name, value_text(choice.evaluation.metrics[name], total=total), *metric_row(name, expected)[1:]])
    if reason := next((choice.expected[name].reason for name in names[:1] if isnan(choice.expected[name].value)), None):
        lines = [f"There is no forecast: {reason}.", *lines]
    headers = ["metric", "this sample", "on new data", f"{level(choice.evaluation)} range"]
    return Section("expected", "What to expect", Grid(headers, rows, "lrrr"), lines)


def _figure(name: str, value: float, places: int | None = None) -> str:
    if isnan(value):
        return "-"
    return (
        value_text(Estimate(value), total=True)
        if find(name).total
        else fixed(value, places or (3 if value >= 0.01 or not value else 5))
    )


def _outlook(choice: Choice, selection: Selection) -> list[str]:
    name, lines = choice.goal.objective.name, []
    if selection.stability:
        looser, stricter = map(threshold_text, selection.stability)
        lines.append(f"Stability: resamples put the threshold between {looser} and {stricter}.")
    if (in_sample := selection.options.get("in_sample")) and in_sample.threshold != selection.threshold:
        here, there = _figure(name, choice.evaluation.metrics[name].value), _figure(name, in_sample.values[name])
        lines.append(f"The guarantee's price: {name} {here}, against {there} with --in-sample.")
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
                f"{_figure(name, abs(gain))} "
                f"{'higher' if (gain >= 0) == choice.goal.maximize else 'lower'} than with {against}"
            )
    if gains:
        lines.append(f"Expect {name} to be {' and '.join(gains)}.")
    if selection.cost_ratios:
        low, high = selection.cost_ratios
        ends = f"of {low:.3g} or more" if high == inf else f"from {low:.3g} to {high:.3g}"
        by_row = choice.evaluation.settings.costs is None
        lines.append(
            f"It stays best if the cost of a miss is multiplied by a factor {ends}."
            if by_row
            else f"It stays best for cost_fn / cost_fp {ends}."
        )
    return lines


def savings(choice: Choice) -> list[str]:
    costs = choice.rule_costs
    if len(costs) < 2 or any(finding.code == "expected-loss-saves" for finding in choice.evaluation.findings):
        return []
    (usual, before), (other, after) = (
        (("the top score", costs["argmax"]), ("Least expected cost", costs["least-cost"]))
        if "argmax" in costs
        else (("the best score threshold", costs["threshold"]), ("Flagging by expected loss", costs["expected-loss"]))
    )
    share = f" ({percent(abs(before - after) / before)})" if before else ""
    change = (
        f"a saving of {amount(before - after)}{share}" if after <= before else f"{amount(after - before)}{share} more"
    )
    return [f"{other} comes to {amount(after)} here, against {amount(before)} for {usual}: {change}."]


def _options_section(choice: Choice, selection: Selection, names: list[str]) -> Section:
    evaluation = choice.evaluation
    own = Option(
        selection.threshold, evaluation.cells.counts, {name: evaluation.metrics[name].value for name in names}, True
    )
    options = {"chosen": own} | {
        title: selection.options[key] for key, title in _OPTION_NAMES.items() if key in selection.options
    }

    def remark(option: Option) -> str:
        meets = all(bound.met_by(option.counts) for bound in choice.goal.requirements)
        return "" if option.qualifies else "not guaranteed" if meets else "misses a bound"

    def column(name: str, value: float) -> str:
        small = 0 < own.values[name] < 0.02 and not find(name).total and not isnan(value)
        return fixed(value, decimals(evaluation.metrics[name], 4)) if small else _figure(name, value, 3)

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
        "Other thresholds, on this sample",
        Grid(["", "threshold", *names, ""], rows, "l" + "r" * (len(names) + 1) + "n"),
    )


def _each_section(choice: Choice, about: About) -> Section:
    kind = "label" if isinstance(choice.policy.rule, PerLabel) else "branch"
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
            *(_figure(other, own.expected[other].value) for other in others),
            "shared" * own.shared,
        ]
        for name, own in (ordered if about.everything else ordered[: 2 * MOST_ROWS])
    ]
    lines = [f"{len(ordered) - len(rows):,} more are not shown. --all or --json gives every one."] * (
        len(rows) < len(ordered)
    )
    grid = Grid(
        [kind, "threshold", f"{lead} ({level(choice.evaluation)})", *others, ""],
        rows,
        "l" + "r" * (len(others) + 2) + "n",
    )
    return Section("thresholds", f"Each {kind}, as expected on new data", grid, lines)


def choice_outline(choice: Choice, about: About) -> Outline:
    evaluation, goal, selection = choice.evaluation, choice.goal, choice.selection
    context = [goal_text(goal)]
    if first := selection or next(iter(choice.selections.values()), None):
        context += promises(goal, first)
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
            confusion_section(evaluation.cells.counts, "On this sample"),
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
    return Outline(
        policy_text(choice.policy, about), context, evaluation.findings or None, sections, list(evaluation.notes)
    )


def check_outline(check: Check, about: About) -> Outline:
    evaluation, totals = check.evaluation, [test.requirement.metric.total for test in check.tests]
    sure = "" if all(totals) else f", with {level(evaluation)} confidence"
    headline = {
        "holds": f"Holds: this data shows every requirement to be met{sure}",
        "broken": f"Broken: this data shows a requirement to be missed{sure}",
        "inconclusive": (
            "Inconclusive: this data shows a requirement neither met nor missed. More labelled rows would tell"
        ),
    }[check.status]
    order = ("broken", "inconclusive", "holds")
    tests = sorted(check.tests, key=lambda test: order.index(test.status))
    rows = [
        [
            " ".join(filter(None, (test.subject, test.requirement.text))),
            *metric_row(test.requirement.metric.name, test.estimate)[1:],
            test.status,
        ]
        for test in (tests if about.everything else tests[: 2 * MOST_ROWS])
    ]
    sections = [
        Section("requirements", "", Grid(["requirement", "now", f"{level(evaluation)} interval", ""], rows, "lrrl"))
    ] * bool(rows)
    if evaluation.confusion is not None:
        sections.append(confusion_section(evaluation.confusion, "On this data"))
    drift = [
        [name, _figure(name, then["value"]), *metric_row(name, evaluation.metrics[name])[1:]]
        for name, then in check.policy.expected.items()
        if name in evaluation.metrics
        and not find(name).total
        and isinstance(then, dict)
        and isinstance(then.get("value"), float)
    ]
    if drift:
        sections.append(
            Section(
                "expected",
                "Against the forecast",
                Grid(["metric", "expected", "now", f"{level(evaluation)} interval"], drift, "lrrr"),
            )
        )
    context = [f"{policy_text(check.policy, about)}.", f"{evaluation_text.headline(evaluation)}."]
    context += ["A bound on a total is compared with this file's own total, whatever its size."] * any(totals)
    if (cost := evaluation.metrics.get("cost")) is not None:
        context.append(f"The errors on this data cost {with_range(cost, total=True)}.")
    outline = Outline(
        headline,
        context,
        evaluation.findings or None,
        sections + evaluation_text.slice_sections(evaluation, about),
        list(evaluation.notes),
    )
    return (
        outline if tests else replace(outline, headline="The policy has no requirements, so there is nothing to break")
    )
