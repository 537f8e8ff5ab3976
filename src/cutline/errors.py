"""The errors that users see, and how they spell an option."""

import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """The data or the arguments are wrong. The message names the cause and the remedy."""


class Infeasible(Exception):
    """No threshold meets the requirements. The message says how near one can get."""


def option(name: str, value: object = None) -> str:
    """An option as this user would type it: `--cost-fp 5` in a shell, `cost_fp=5` in Python."""
    if on_command_line.get():
        flag = "--" + name.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"
    return f"{name}=" if value is None else f"{name}={value!r}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing where none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
