"""Each chart, defined once for the report, for notebooks and for files. Altair is imported with the first one."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cutline.messages import InputError, listed, message, suggestion
from cutline.present.charts.subject import NotApplicable, Record, Subject
from cutline.present.outline import About


def _builders() -> dict[str, Callable[..., Any]]:
    from cutline.present.charts import dots, matrix, scores, tradeoffs

    return {
        "scores": scores.scores,
        "confusion": matrix.confusion,
        "roc": tradeoffs.roc,
        "pr": tradeoffs.pr,
        "thresholds": scores.thresholds,
        "gain": tradeoffs.gain,
        "reliability": scores.reliability,
        "slices": dots.slices,
        "classes": dots.classes,
        "differences": dots.differences,
        "hierarchy": dots.hierarchy,
    }


def drawn(build: Callable[..., Any], subject: Subject, **choices: Any) -> Any:
    from altair.utils.schemapi import debug_mode

    from cutline.present.charts.style import styled

    # Checking each part against the schema takes longer than drawing it. The tests check the whole.
    with debug_mode(False):
        return styled(build(subject, **choices))


def _available(subject: Subject) -> str:
    names = []
    for name, build in _builders().items():
        with suppress(NotApplicable):
            drawn(build, subject)
            names.append(name)
    return f"This result has {listed(names, len(names))}." if names else "This result has no charts."


def chart(record: Record, name: str, about: About, **choices: Any) -> Any:
    """The Altair chart with this name. `of` narrows any chart to one class or model."""
    of = choices.pop("of", None)
    subject, builders = Subject(record, about, None if of is None else str(of)), _builders()
    if not isinstance(name, str) or name not in builders:
        raise InputError(
            message(
                'there is no chart called "{name}".{hint} {available}',
                name=name,
                hint=suggestion(str(name), builders),
                available=_available(subject),
            )
        )
    taken = ["of", *list(inspect.signature(builders[name]).parameters)[1:]]
    if unknown := [choice for choice in choices if choice not in taken]:
        raise InputError(
            message(
                'the chart "{name}" takes {taken}, not {unknown}.',
                name=name,
                taken=listed(taken),
                unknown=listed(unknown),
            )
        )
    try:
        return drawn(builders[name], subject, **choices)
    except NotApplicable as lack:
        raise InputError(
            message('the chart "{name}" needs {lack}. {available}', name=name, lack=lack, available=_available(subject))
        ) from None


def without_joiners(svg: str) -> str:
    from cutline.present.charts.style import JOINER

    return svg.replace(f"&lt;{JOINER}", "&lt;")


def as_svg(chart: Any) -> str:
    import vl_convert

    return without_joiners(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))


def rendered(chart: Any, suffix: str) -> bytes:
    if suffix.lower() == ".svg":
        return as_svg(chart).encode()
    if suffix.lower() != ".png":
        raise InputError(
            message("a chart is saved as .svg or .png, not as {suffix}.", suffix=suffix or "a file with no suffix")
        )
    import vl_convert

    return vl_convert.svg_to_png(as_svg(chart), scale=2)
