"""What is shown of a choice."""

from math import inf, isnan

from cutline.choosing.choice_record import Alternative, ChoiceRecord, Selection
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import amount, joined, listed, message, percent, plural
from cutline.metrics.catalogue import find
from cutline.present.charts.subject import Subject
from cutline.present.figures import decimals, figure_text, fixed, shown_threshold, value_text, with_range
from cutline.present.first_screen import FirstScreen, tiles_caption
from cutline.present.outline import About, Grid, Outline, Section, full_stop
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.evaluation import evaluation_view
from cutline.present.views.periods import flags_per_period, period_sections, periods_sentence
from cutline.present.views.tables import MOST_ROWS, confusion_section, estimate_cells, header_with_level, not_shown
from cutline.present.views.values import value_found, value_sections
from cutline.request.goal import Goal, Requirement
from cutline.uncertainty.estimate import Estimate

ONE_PART = message(
    "A bound with a name stands in place of the common ones there. Without any bound or goal, f1 is maximised."
)
_ALTERNATIVES = {
    "chosen": message("chosen"),
    "in_sample": message("in-sample"),
    "stricter": message("stricter"),
    "looser": message("looser"),
    "default": message("default"),
    "nothing": message("flag nothing"),
}


class ChoiceView(EvaluatedView[ChoiceRecord]):
    """A chosen rule: what it promises, what to expect of it, and the alternatives."""

    kind = message("Decision")

    def outline(self) -> Outline:
        choice, evaluation, goal = self.record, self.record.evaluation, self.record.goal
        evaluated = evaluation_view(evaluation, self.about)
        context = [goal_sentence(goal), *promises(choice)]
        if any(bound.part is not None for bound in goal.requirements):
            context.append(ONE_PART)
        if len(choice.selections) > 1 and goal.promised:
            context.append(message("Each threshold has its own guarantee; they are not promised together."))
        context += [periods_sentence(choice.periods)] if choice.periods else []
        context.append(joined([full_stop(evaluated.headline()), evaluated.context()]))
        if (selection := choice.selection) is not None:
            names = telling_metrics(goal, choice.expected)
            lines = outlook(choice, selection) + _savings(choice)
            sections = [
                expected_section(choice, list(choice.expected) if self.about.everything else names, lines),
                confusion_section(evaluation.cells.counts, opening_basis(evaluation.cells)),
                _options_section(choice, selection, names[:4]),
            ]
        else:
            stems = dict.fromkeys([*self._goal_metrics(), "f1"])
            averages = [f"{stem}_{how}" for stem in stems for how in ("macro", "micro")]
            names = [name for name in dict.fromkeys(["cost", "accuracy", *averages]) if name in choice.expected]
            sections = [expected_section(choice, names, _savings(choice))] if names else []
            sections += [_each_section(choice, self.about)] if choice.selections else evaluated.class_sections()
            sections += evaluated.split_sections()
        sections[1:1] = [*period_sections(choice.periods, evaluation.cells, self.about), *value_sections(evaluation)]
        sections += evaluated.slice_sections()
        effects = joined([flags_per_period(choice.periods), value_found(evaluation)], "; ")
        return Outline(
            joined([self.rule_text(), effects], ": "),
            context,
            evaluation.findings or None,
            sections,
            list(evaluation.notes),
        )

    def first_screen(self, outline: Outline) -> FirstScreen:
        choice, evaluation, sentences = self.record, self.record.evaluation, list(outline.context)
        cells, level = evaluation.cells, evaluation.settings.confidence
        if (counts := evaluation.confusion) is not None and counts.tp + counts.fp:
            effect = message(
                "{basis}, it finds {hits:amount} of {positives} and raises {alarms}.",
                basis=opening_basis(cells),
                hits=counts.tp,
                positives=plural("{count:amount} positive", "{count:amount} positives", count=counts.positives),
                alarms=plural("{count:amount} false alarm", "{count:amount} false alarms", count=counts.fp),
            )
            sentences[0] = joined([sentences[0], effect])
        evaluated, names = evaluation_view(evaluation, self.about), telling_metrics(choice.goal, choice.expected)
        if tiles := evaluated.tiles(names, choice.expected):
            where = basis(cells, message("on new data") if choice.periods else message("on as many new rows"))
            caption = message("Expected {basis}, with {level:percent} ranges", basis=where, level=level)
            return FirstScreen(outline.headline, sentences, tiles, caption)
        return FirstScreen(
            outline.headline, sentences, evaluated.tiles(names), tiles_caption(opening_basis(cells), level)
        )

    def subject(self, of: str | None = None) -> Subject:
        choice = self.record
        selection = choice.selection if of is None else choice.selections.get(of)
        return Subject(
            choice.evaluation,
            self.about,
            of,
            goal_metrics=self._goal_metrics(),
            chosen=selection,
            periods=choice.periods,
            policy=choice.policy,
            savings=choice.trade_off,
        )

    def rule_text(self) -> str:
        return self.record.policy.description

    def goal_text(self) -> str:
        return ", ".join([self.record.goal.text, *(bound.text for bound in self.record.goal.requirements)])

    def sections_before_explorer(self) -> int:
        return 1

    def _goal_metrics(self) -> list[str]:
        return [self.record.goal.objective.name, *(bound.metric.name for bound in self.record.goal.requirements)]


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


def _bound_text(bound: Requirement) -> str:
    return message("{bound} of flagged and reviewed rows", bound=bound.text) if bound.review else bound.text


def goal_sentence(goal: Goal) -> str:
    name, bounds = goal.objective.name, listed([_bound_text(bound) for bound in goal.requirements], 20, quoted=False)
    aim = message("the most {name}", name=name) if goal.maximize else message("the least {name}", name=name)
    if goal.requirements:
        return message("Goal: {aim} with {bounds}.", aim=aim, bounds=bounds)
    return (
        message("Goal: {aim}.", aim=aim)
        if goal.stated
        else message("No goal was given, so this maximises {name}.", name=name)
    )


def promises(choice: ChoiceRecord) -> list[str]:
    """A sentence for each kind of promise that the requirements carry."""
    by_kind: dict[str, list[str]] = {}
    for bound, strength in zip(choice.goal.requirements, choice.strengths, strict=False):
        kind = "biased" if bound.metric.name in choice.goal.biased else strength
        by_kind.setdefault("total" if bound.metric.total else kind, []).append(_bound_text(bound))
    return [_promise(choice, kind, listed(texts, 20, quoted=False)) for kind, texts in by_kind.items()]


def _promise(choice: ChoiceRecord, kind: str, bounds: str) -> str:
    level = choice.goal.confidence
    return {
        "exact": message(
            "Guaranteed on new data from the same source, with {level:percent} confidence: {bounds}.",
            level=level,
            bounds=bounds,
        ),
        "approximate": message(
            "Approximately guaranteed on new data, with {level:percent} confidence: {bounds}.",
            level=level,
            bounds=bounds,
        ),
        "in-sample": message("Met in-sample only; new data will often miss: {bounds}.", bounds=bounds),
        "biased": message(
            "Met in-sample only, on the labelled rows: {bounds}. The unlabelled rows differ, so there is no promise.",
            bounds=bounds,
        ),
        "total": _promise_of_total(choice, bounds),
    }[kind]


def _promise_of_total(choice: ChoiceRecord, bounds: str) -> str:
    if not counts_rows(cells := choice.evaluation.cells):
        return message(
            "{basis}, {bounds} is met as an estimate. `apply` on this file will give another total.",
            basis=opening_basis(cells),
            bounds=bounds,
        )
    if choice.dropped:
        return plural(
            "On the rows that were kept, {bounds} is met. The {count:amount} row left out can add to it.",
            "On the rows that were kept, {bounds} is met. The {count:amount} rows left out can add to it.",
            count=choice.dropped,
            bounds=bounds,
        )
    if choice.periods:
        return message("On this file, {bounds} holds for the mean period. A single one can miss it.", bounds=bounds)
    return message(
        "On this file, {bounds} holds exactly. The table gives the range on as many new rows.", bounds=bounds
    )


def expected_section(choice: ChoiceRecord, names: list[str], lines: list[str]) -> Section:
    evaluation, rows = choice.evaluation, []
    for name in names:
        forecast = ["-", ""] if isnan(choice.expected[name].value) else estimate_cells(name, choice.expected[name])
        rows.append([name, value_text(evaluation.metrics[name], total=find(name).total), *forecast])
    if lacking := [name for name in names if isnan(choice.expected[name].value)]:
        reason = choice.expected[lacking[0]].reason
        alike = listed([name for name in lacking if choice.expected[name].reason == reason], 8, quoted=False)
        of_some = message("There is no forecast of {metrics}: {reason}.", metrics=alike, reason=reason)
        lines = [message("There is no forecast: {reason}.", reason=reason) if lacking == names else of_some, *lines]
    title, sample = message("What to expect"), message("this sample")
    if not counts_rows(evaluation.cells):
        title, sample = message("What to expect, {basis}", basis=basis(evaluation.cells)), message("re-weighted")
    ends = message("{level:percent} range", level=evaluation.settings.confidence)
    return Section(
        "expected", title, Grid([message("metric"), sample, message("on new data"), ends], rows, "lrrr"), lines
    )


def outlook(choice: ChoiceRecord, selection: Selection) -> list[str]:
    """Sentences on how firm the threshold is, and on what it gains and gives up."""
    name = choice.goal.objective.name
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
        here, there = (
            figure_text(name, value) for value in (choice.evaluation.metrics[name].value, in_sample.values[name])
        )
        lines.append(
            message(
                "The guarantee's price: {name} {here}, against {there} with {--in-sample:on}.",
                name=name,
                here=here,
                there=there,
            )
        )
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


def _savings(choice: ChoiceRecord) -> list[str]:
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
    gap = amount(abs(saving)) + (f" ({percent(abs(saving) / before)})" if before else "")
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


def _options_section(choice: ChoiceRecord, selection: Selection, names: list[str]) -> Section:
    evaluation = choice.evaluation
    values = {name: evaluation.metrics[name].value for name in names}
    options = {"chosen": Alternative(selection.threshold, evaluation.cells.counts, values, True)}
    options |= {key: selection.options[key] for key in _ALTERNATIVES if key in selection.options}

    def remark(option: Alternative) -> str:
        if option.qualifies:
            return ""
        meets = all(bound.met_by(option.counts) for bound in choice.goal.requirements if not bound.review)
        return message("not guaranteed") if meets else message("misses a bound")

    def cell(name: str, value: float) -> str:
        small = 0 < values[name] < 0.02 and not find(name).total and not isnan(value)
        return fixed(value, decimals(evaluation.metrics[name], 4)) if small else figure_text(name, value, 3)

    rows = [
        [
            _ALTERNATIVES[key],
            shown_threshold(option.threshold),
            *(cell(name, option.values[name]) for name in names),
            remark(option),
        ]
        for key, option in sorted(options.items(), key=lambda item: item[1].counts.tp + item[1].counts.fp)
        if key == "chosen" or option.threshold != selection.threshold
    ]
    grid = Grid(["", message("threshold"), *names, ""], rows, "l" + "r" * (len(names) + 1) + "n")
    return Section("options", message("Other thresholds, {basis}", basis=basis(evaluation.cells)), grid)


def _each_section(choice: ChoiceRecord, about: About) -> Section:
    """A row for each label's or branch's own threshold."""
    part, title = message("branch"), message("Each branch, as expected on new data")
    if choice.evaluation.task == "multilabel":
        part, title = message("label"), message("Each label, as expected on new data")
    lead, *others = telling_metrics(choice.goal, next(iter(choice.selections.values())).expected)[:3]
    sign = 1 if choice.goal.maximize else -1
    ordered = sorted(
        choice.selections.items(), key=lambda item: (isnan(value := item[1].expected[lead].value), sign * value)
    )
    rows = [
        [
            name,
            shown_threshold(selection.threshold),
            with_range(selection.expected[lead], total=find(lead).total),
            *(figure_text(other, selection.expected[other].value) for other in others),
            message("shared") if selection.shared else "",
        ]
        for name, selection in (ordered if about.everything else ordered[: 2 * MOST_ROWS])
    ]
    headers = [part, message("threshold"), header_with_level(lead, choice.evaluation), *others, ""]
    grid = Grid(headers, rows, "l" + "r" * (len(others) + 2) + "n")
    return Section("thresholds", title, grid, not_shown(len(ordered) - len(rows)))
