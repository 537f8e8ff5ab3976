"""What is shown of a policy's check."""

from functools import partial
from math import isnan

from cutline.checking.check_record import BoundTest, CheckRecord
from cutline.checking.judging import WORST_FIRST
from cutline.checking.saved_forecast import stored_figure
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import ByReader, counted, joined, listed, message
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.charts import Draw
from cutline.present.charts.subject import Subject
from cutline.present.figures import figure_text, range_text, value_text, with_range
from cutline.present.first_screen import Badge, FirstScreen, tiles_caption
from cutline.present.outline import About, Grid, Outline, Section, full_stop
from cutline.present.view import View
from cutline.present.views.check_verdict import check_headline, name_of, next_step
from cutline.present.views.confusion import confusion_section, confusion_title
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.evaluation import evaluation_view
from cutline.present.views.periods import period_sections, periods_sentence
from cutline.present.views.promises import goal_in_brief
from cutline.present.views.tables import MOST_ROWS, estimate_cells, interval_header, not_shown, shown_notes
from cutline.present.views.values import value_sections

_STATUSES = {"holds": message("holds"), "broken": message("broken"), "inconclusive": message("inconclusive")}
_BADGES = {
    "holds": Badge(message("Holds"), "good"),
    "broken": Badge(message("Broken"), "bad"),
    "inconclusive": Badge(message("Inconclusive"), "unsure"),
}


class CheckView(EvaluatedView[CheckRecord]):
    """A policy on new data: the verdict, each test, and the figures against the forecast."""

    kind = message("Policy check")

    def outline(self) -> Outline:
        check, evaluation, cells = self.record, self.record.evaluation, self.record.evaluation.cells
        evaluated = evaluation_view(evaluation, self.about)
        context = [
            *next_step(check),
            full_stop(self.rule_text()),
            joined([full_stop(evaluated.headline()), evaluated.sampling()]),
        ]
        if check.periods:
            context.append(periods_sentence(check.periods))
        elif counts_rows(cells) and any(test.requirement.metric.total for test in check.tests):
            context.append(message("A bound on a total is compared with this file's own total, whatever its size."))
        if (cost := evaluation.metrics.get("cost")) is not None:
            where = message("per mean period") if check.periods else basis(cells, message("on this data"))
            context.append(message("The errors cost {cost} {basis}.", cost=with_range(cost, total=True), basis=where))

        sections = []
        if check.tests:
            grid, lines = _table(check, self.about, of_goal=False)
            sections.append(Section("requirements", "", grid, lines, page_title=message("Requirements")))
        sections.append(_goal_section(check, self.about))
        sections += [*period_sections(check.periods, cells, self.about), *value_sections(evaluation)]
        if evaluation.confusion is not None:
            sections.append(
                confusion_section(evaluation.confusion, confusion_title(basis(cells, message("on this data"))))
            )
        sections += [*_forecast_sections(check), *evaluated.slice_sections()]
        return Outline(
            check_headline(check), context, evaluation.findings or None, sections, shown_notes(evaluation, sections)
        )

    def first_screen(self, outline: Outline) -> FirstScreen:
        evaluation = self.record.evaluation
        tiles = evaluation_view(evaluation, self.about).tiles(self._deciding_metrics())
        caption = tiles_caption(self._basis(), evaluation.settings.confidence)
        return FirstScreen(outline.headline, outline.context, tiles, caption, _BADGES[self.record.status])

    def subject(self, of: str | None = None) -> Subject:
        check = self.record
        return Subject(
            check.evaluation, self.about, of, self._deciding_metrics(), periods=check.periods, policy=check.policy
        )

    def rule_text(self) -> str:
        return self.record.policy.description

    def sections_before_explorer(self) -> int:
        return 2 if self.record.tests else 1

    def _basis(self) -> str:
        return opening_basis(self.record.evaluation.cells, message("On this data"))

    def _deciding_metrics(self) -> list[str]:
        names = (metric.name for metric in self.record.policy.deciding_metrics)
        return [name for name in names if name in self.record.evaluation.metrics]


class UnlabelledCheckView(View[CheckRecord]):
    """A policy on rows with no labels: the bounds that need none, and where to go from here."""

    kind = CheckView.kind

    def outline(self) -> Outline:
        check, evaluation = self.record, self.record.evaluation
        size = message("{rows} with no labels.", rows=counted(evaluation.rows or 0, "row"))
        context = [full_stop(check.policy.description), size]
        if (rate := evaluation.metrics.get("flag_rate")) is not None:
            context[1] = joined([size, message("The flag rate is {rate}.", rate=with_range(rate))])
        context += [periods_sentence(check.periods)] if check.periods else []
        sections = [*period_sections(check.periods, evaluation.cells, self.about), _goal_section(check, self.about)]
        if check.tests:
            grid, lines = _table(check, self.about, of_goal=False)
            sections.insert(0, Section("requirements", "", grid, lines, page_title=message("Requirements")))
        advice = message(
            "Until labels arrive, {how} tells whether the scores or the flag rate have moved.",
            how=ByReader(shell="`cutline drift POLICY FILE`", python="cl.drift(policy, new)"),
        )
        return Outline(check_headline(check), context, None, sections, [*evaluation.notes, advice])

    def first_screen(self, outline: Outline) -> FirstScreen:
        return FirstScreen(outline.headline, outline.context, badge=_BADGES[self.record.status])

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        if self.record.periods is None:
            return {}
        from cutline.present.charts.capacity import by_period

        return {"periods": partial(by_period, self.record.periods, of)}


def _table(check: CheckRecord, about: About, *, of_goal: bool) -> tuple[Grid | None, list[str]]:
    """The tests of the goal or of the requirements, worst first, and below them their reasons."""
    ordered = sorted(check.goal.tests if of_goal else check.tests, key=lambda test: WORST_FIRST.index(test.status))
    statuses = _STATUSES | ({"broken": message("missed")} if of_goal and not check.goal.decides else {})
    rows = []
    for test in ordered if about.everything else ordered[: 2 * MOST_ROWS]:
        total = test.requirement.metric.total and not of_goal
        figures = value_text(test.estimate, total=total), range_text(test.estimate, total=total)
        rows.append([name_of(test), *figures, statuses[test.status]])
    by_reason: dict[str, list[str]] = {}
    for test in ordered:
        if test.reason:
            by_reason.setdefault(test.reason, []).append(name_of(test))
    given_above = {test.reason for test in check.tests} if of_goal else set()
    lines = dict.fromkeys(
        message("The same reason applies here.")
        if reason in given_above
        else message("{tests}: {reason}.", tests=listed(names, 3, quoted=False), reason=reason)
        for reason, names in by_reason.items()
    )
    first = message("forecast") if of_goal else message("requirement")
    grid = Grid([first, message("now"), interval_header(check.evaluation), ""], rows, "lrrl")
    disagreements = [] if of_goal else _disagreements(ordered[: len(rows)])
    return grid if rows else None, [*lines, *disagreements, *not_shown(len(ordered) - len(rows))]


def _disagreements(tests: list[BoundTest]) -> list[str]:
    """A sentence for each way in which a status is not what the interval beside it suggests."""
    sentences: dict[str, None] = {}
    for test in tests:
        if test.reason or test.requirement.metric.total or isnan(test.estimate.low):
            continue
        ends_within = sum(bool(test.requirement.allows(end)) for end in (test.estimate.low, test.estimate.high))
        if ends_within == 1 and test.status != "inconclusive":
            sentences[
                message("A bound is tested on one side alone, so a test can settle it while the interval spans it.")
            ] = None
        elif ends_within != 1 and test.status == "inconclusive":
            sentences[
                message(
                    "A test is stricter than an interval, so it can stay inconclusive beside one that just clears the "
                    "bound."
                )
            ] = None
    return list(sentences)


def _goal_section(check: CheckRecord, about: About) -> Section:
    goal = check.goal
    grid, lines = _table(check, about, of_goal=True)
    if goal.reason:
        lines.append(message("Not tested: {reason}.", reason=goal.reason))
    if goal.tests:
        limit = message("The limit is the bad end of the range that was forecast.")
        role = message("It does not bear on the status.")
        if goal.decides:
            role = message("It bears on the status only if it is broken.")
        lines.append(joined([limit, role]) if check.tests else limit)
    return Section("goal", message("The goal: {goal}", goal=goal_in_brief(check.policy)), grid, lines)


def _forecast_sections(check: CheckRecord) -> list[Section]:
    evaluation, expected = check.evaluation, check.policy.expected
    rows = [
        [metric_name(name), figure_text(name, then), *estimate_cells(name, evaluation.metrics[name])]
        for name in expected
        if name in evaluation.metrics and not find(name).total and (then := stored_figure(expected, name)) is not None
    ]
    grid = Grid([message("metric"), message("expected"), message("now"), interval_header(evaluation)], rows, "lrrr")
    return [Section("expected", message("Against the forecast"), grid)] if rows else []
