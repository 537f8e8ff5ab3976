"""The errors that users see. Each holds one message."""

from typing import Any

from cutline.messages.templates import PYTHON, ByReader, Message, Options, worded


class _Worded(Exception):
    """An error that prints its message in the language in force."""

    def __str__(self) -> str:
        return (
            worded(self.args[0], PYTHON)
            if len(self.args) == 1 and isinstance(self.args[0], Message)
            else super().__str__()
        )


class InputError(_Worded, ValueError):
    """The data or the arguments are wrong. The message names the cause and the remedy.

    Examples
    --------
    >>> cl.evaluate([0, 1], [0.2])
    Traceback (most recent call last):
    cutline.messages.errors.InputError: label has 2 rows but score has 1. They must be of one length.
    """


class Infeasible(_Worded):
    """No threshold meets the requirements. The message says how near one can get.

    Examples
    --------
    >>> cl.choose([0, 0, 1, 1], [0.1, 0.4, 0.6, 0.9], require="recall>=0.95")
    Traceback (most recent call last):
    cutline.messages.errors.Infeasible: No threshold can be promised to meet recall>=0.95 on new data...
    """


def message_of(error: BaseException) -> str:
    """The message that an error holds. `str(error)` gives only its words for Python."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else str(error)


def remedy_of(error: BaseException) -> dict[str, Any]:
    """The keywords that an error offers as its `remedy`, where it offers any that are ready to use."""
    waiting = [message_of(error)]
    while waiting:
        values = getattr(waiting.pop(0), "values", {})
        if isinstance(values.get("remedy"), Options):
            return dict(values["remedy"].values)
        nested = (value.shell if isinstance(value, ByReader) else value for value in values.values())
        waiting += [value for value in nested if isinstance(value, Message)]
    return {}
