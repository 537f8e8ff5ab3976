"""The outline of a policy's check."""

from cutline.checking.check_record import CheckRecord, Tested
from cutline.checking.judging import WORST_FIRST
from cutline.checking.saved_forecast import stored_figure
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.messages import listed, message
from cutline.metrics.catalogue import find
from cutline.present import evaluation_text
from cutline.present.evaluation_text import MOST_ROWS, confusion_section, level, metric_row, not_shown
from cutline.present.figures import figure_text, range_text, value_text, with_range
from cutline.present.outline import About, Grid, Outline, Section


def _headline(check: CheckRecord) -> str:
    sure = f", with {level(check.evaluation)} confidence"
    goal = check.policy.objective[0].name if check.policy.objective else "the goal"
    if check.status == "inconclusive":
        return _inconclusive(check, goal)
    settling = [test for test in check.tests if test.status == check.status]
    if not settling:
        how = "as good as" if check.status == "holds" else "worse than"
        return f"{check.status.capitalize()}: this data shows {goal} to be {how} forecast{sure}"
    if counts_rows(check.evaluation.cells) and all(test.requirement.metric.total for test in settling):
        sure = ""
    if check.status == "holds":
        return f"Holds: this data shows every requirement to be met{sure}"
    return f"Broken: this data shows a requirement to be missed{sure}"


def _inconclusive(check: CheckRecord, goal: str) -> str:
    unsettled = [test for test in check.tests or check.goal.tests if test.status == "inconclusive"]
    if not unsettled or any(test.reason for test in unsettled):
        return f"Inconclusive: {'a requirement' if check.tests else goal} cannot be judged, for the reason below"
    if check.tests:
        return "Inconclusive: this data shows a requirement neither met nor missed. More labelled rows may tell"
    return f"Inconclusive: this data shows {goal} neither as good as forecast nor worse. More labelled rows may tell"


def _name(test: Tested) -> str:
    return " ".join(filter(None, (test.subject, test.requirement.text)))


def _table(
    check: CheckRecord, tests: tuple[Tested, ...], about: About, *, of_goal: bool
) -> tuple[Grid | None, list[str]]:
    """The tests, worst first, and below them their reasons."""
    ordered = sorted(tests, key=lambda test: WORST_FIRST.index(test.status))
    rows = []
    for test in ordered if about.everything else ordered[: 2 * MOST_ROWS]:
        total = test.requirement.metric.total and not of_goal
        figures = value_text(test.estimate, total=total), range_text(test.estimate, total=total)
        rows.append(
            [
                _name(test),
                *figures,
                "missed" if of_goal and test.status == "broken" and not check.goal.decides else test.status,
            ]
        )
    by_reason: dict[str, list[str]] = {}
    for test in ordered:
        if test.reason:
            by_reason.setdefault(test.reason, []).append(_name(test))
    lines = [f"{listed(names, 3, quoted=False)}: {reason}." for reason, names in by_reason.items()]
    headers = ["forecast" if of_goal else "requirement", "now", f"{level(check.evaluation)} interval", ""]
    return Grid(headers, rows, "lrrl") if rows else None, lines + not_shown(len(ordered) - len(rows))


def _goal_section(check: CheckRecord, about: About) -> Section:
    goal = check.goal
    grid, lines = _table(check, goal.tests, about, of_goal=True)
    if any(test.reason for test in check.tests):
        # The requirements' table has just given the reason in full.
        shared = tuple(f": {test.reason}." for test in check.tests if test.reason)
        lines = list(
            dict.fromkeys("The same reason applies here." if line.endswith(shared) else line for line in lines)
        )
    if goal.reason:
        lines.append(message("Not tested: {reason}.", reason=goal.reason))
    if goal.tests:
        role = " It bears on the status only if it is broken." if goal.decides else " It does not bear on the status."
        lines.append(f"The limit is the bad end of the range that was forecast.{role if check.tests else ''}")
    return Section("goal", f"The goal: {check.policy.goal}", grid, lines)


def _forecast_sections(check: CheckRecord) -> list[Section]:
    evaluation, expected = check.evaluation, check.policy.expected
    rows = [
        [name, figure_text(name, then), *metric_row(name, evaluation.metrics[name])[1:]]
        for name in expected
        if name in evaluation.metrics and not find(name).total and (then := stored_figure(expected, name)) is not None
    ]
    grid = Grid(["metric", "expected", "now", f"{level(evaluation)} interval"], rows, "lrrr")
    return [Section("expected", "Against the forecast", grid)] if rows else []


def check_outline(check: CheckRecord, about: About) -> Outline:
    evaluation, cells = check.evaluation, check.evaluation.cells
    context = [
        f"{check.policy.description}.",
        " ".join([f"{evaluation_text.headline(evaluation)}.", *evaluation_text.sampling(evaluation)]),
    ]
    if counts_rows(cells) and any(test.requirement.metric.total for test in check.tests):
        context.append("A bound on a total is compared with this file's own total, whatever its size.")
    if (cost := evaluation.metrics.get("cost")) is not None:
        context.append(f"The errors cost {with_range(cost, total=True)} {basis(cells, 'on this data')}.")

    sections = [Section("requirements", "", *_table(check, check.tests, about, of_goal=False))] if check.tests else []
    sections.append(_goal_section(check, about))
    if evaluation.confusion is not None:
        sections.append(confusion_section(evaluation.confusion, opening_basis(cells, "on this data")))
    sections += [*_forecast_sections(check), *evaluation_text.slice_sections(evaluation, about)]
    return Outline(_headline(check), context, evaluation.findings or None, sections, list(evaluation.notes))
