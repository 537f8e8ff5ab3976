"""What is shown of totals per period."""

import numpy as np

from cutline.choosing.period_record import Overrun, Periods
from cutline.counts.calendar import Calendar
from cutline.evaluation.basis import basis
from cutline.messages import joined, message, percent, plural
from cutline.present.outline import About, Grid, Section
from cutline.present.period_words import UNIT_NAMES, period_name, periods_counted, total_text
from cutline.present.views.tables import MOST_ROWS, not_shown
from cutline.uncertainty.cells import Cells

_WELL_COVERED = 0.95


def periods_sentence(periods: Periods) -> str:
    """What the totals are a mean over."""
    calendar = periods.calendar
    first, last = calendar.ends
    span = message(
        "Totals are per mean {unit}, over {periods} from {first} to {last}.",
        unit=UNIT_NAMES[calendar.unit],
        periods=periods_counted(calendar.unit, calendar.count),
        first=first,
        last=last,
    )
    empty = plural("{count:amount} of them has no rows.", "{count:amount} of them have no rows.", count=calendar.empty)
    return joined([span, empty if calendar.empty else ""])


def flags_per_period(periods: Periods | None) -> str:
    """The workload in a phrase, for a headline; nothing where there is no one figure."""
    if periods is None or None not in periods.flagged or not periods.flagged[None].any():
        return ""
    mean, unit = total_text(periods.flagged[None].mean()), UNIT_NAMES[periods.calendar.unit]
    return message("{mean} flagged per {unit} on average", mean=mean, unit=unit)


def period_sections(periods: Periods | None, cells: Cells, about: About) -> list[Section]:
    """How often and how far single periods go over each ceiling, or with none how the flags vary."""
    if periods is None:
        return []
    calendar, grid = periods.calendar, None
    lines: list[str] = []
    if any(each.subject is not None for each in periods.overruns):
        grid, lines = _overrun_grid(periods, about)
    elif periods.overruns:
        lines = [_overrun_sentence(each, calendar) for each in periods.overruns]
    elif periods.flagged:
        lines = [_range_sentence(periods)]
    if calendar.covered < _WELL_COVERED:
        lines.append(
            message(
                "The dates cover only {share:percent} of these periods, so a whole {unit} may come to {factor:.2f} "
                "times the mean. Use whole periods, or a shorter unit.",
                share=round(calendar.covered, 2),
                unit=UNIT_NAMES[calendar.unit],
                factor=1 / calendar.covered,
            )
        )
    these_rows = message("on these rows")
    title = message("Each {unit}, {basis}", unit=UNIT_NAMES[calendar.unit], basis=basis(cells, these_rows))
    return [Section("periods", title, grid, lines)] if grid or lines else []


def _overrun_sentence(overrun: Overrun, calendar: Calendar) -> str:
    worst = int(overrun.totals.argmax())
    most = message(
        "The most is {most} ({period}).", most=total_text(overrun.totals[worst]), period=period_name(calendar, worst)
    )
    if not overrun.over.any():
        unit = UNIT_NAMES[calendar.unit]
        return joined([message("No {unit} goes over {bound}.", unit=unit, bound=overrun.bound.text), most])
    how_often = message(
        "{bound} is exceeded in {over:amount} of {periods} ({share:percent}), by {excess} on average.",
        bound=overrun.bound.text,
        over=int(overrun.over.sum()),
        periods=periods_counted(calendar.unit, calendar.count),
        share=float(overrun.over.mean()),
        excess=total_text(overrun.mean_excess),
    )
    return joined([how_often, most])


def _range_sentence(periods: Periods) -> str:
    flagged = periods.flagged[periods.busiest]
    least, most = total_text(flagged.min()), total_text(flagged.max())
    period = period_name(periods.calendar, int(np.argmax(flagged)))
    if periods.busiest is None:
        return message("The flags run from {least} to {most} ({period}).", period=period, least=least, most=most)
    return message(
        '"{part}" has the most flags: from {least} to {most} ({period}).',
        part=periods.busiest,
        period=period,
        least=least,
        most=most,
    )


def _overrun_grid(periods: Periods, about: About) -> tuple[Grid, list[str]]:
    ordered = sorted(periods.overruns, key=lambda each: -each.over.sum())
    rows = [
        [
            joined([each.subject or "", each.bound.text]),
            total_text(each.totals.mean()),
            total_text(each.totals.max()),
            percent(float(each.over.mean())),
            total_text(each.mean_excess),
        ]
        for each in (ordered if about.everything else ordered[:MOST_ROWS])
    ]
    headers: list[str] = [
        message("bound"),
        message("mean"),
        message("most"),
        message("periods over"),
        message("by, on average"),
    ]
    return Grid(headers, rows, "lrrrr"), not_shown(len(ordered) - len(rows))
