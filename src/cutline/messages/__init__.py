"""Messages as data, and the errors that carry them."""

from cutline.messages.errors import Infeasible, InputError, message_of
from cutline.messages.numbers import amount, as_typed, percent, threshold_text
from cutline.messages.templates import (
    PYTHON,
    SHELL,
    ByReader,
    Message,
    Voice,
    joined,
    message,
    option,
    plural,
    reworded,
    worded,
)
from cutline.messages.wording import counted, listed, suggestion

__all__ = [
    "PYTHON",
    "SHELL",
    "ByReader",
    "Infeasible",
    "InputError",
    "Message",
    "Voice",
    "amount",
    "as_typed",
    "counted",
    "joined",
    "listed",
    "message",
    "message_of",
    "option",
    "percent",
    "plural",
    "reworded",
    "suggestion",
    "threshold_text",
    "worded",
]
