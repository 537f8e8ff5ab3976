"""Each chart, defined once for the report, for notebooks and for files. Altair is imported with the first one."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cutline.messages import InputError, Voice, listed, message, message_of, suggestion

Draw = Callable[..., Any]
"""Makes an Altair chart. Its keywords are the choices that `plot` passes on."""


class NotApplicable(InputError):
    """This result has no such chart. The message is what the chart needs."""


def drawn(draw: Draw, voice: Voice, /, **choices: Any) -> Any:
    """A chart in the shared style, worded for one kind of reader."""
    from altair.utils.schemapi import debug_mode

    from cutline.present.charts.style import labels_in, styled

    # Checking each part against the schema takes longer than drawing it. The tests check the whole.
    with debug_mode(False), labels_in(voice):
        return styled(draw(**choices))


def _available(charts: dict[str, Draw], voice: Voice) -> str:
    names = []
    for name, draw in charts.items():
        with suppress(NotApplicable):
            drawn(draw, voice)
            names.append(name)
    return (
        message("This result has {names}.", names=listed(names, len(names)))
        if names
        else message("This result has no charts.")
    )


def named_chart(charts: dict[str, Draw], name: str, voice: Voice, choices: dict[str, Any]) -> Any:
    """The chart with this name, or an error that says which ones the result has."""
    if not isinstance(name, str) or name not in charts:
        hint, others = suggestion(str(name), charts), _available(charts, voice)
        raise InputError(
            message('there is no chart called "{name}".{hint} {others}', name=name, hint=hint, others=others)
        )
    taken = ["of", *inspect.signature(charts[name]).parameters]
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
        return drawn(charts[name], voice, **choices)
    except NotApplicable as lack:
        what, others = message_of(lack), _available(charts, voice)
        raise InputError(
            message('the chart "{name}" needs {what}. {others}', name=name, what=what, others=others)
        ) from None
