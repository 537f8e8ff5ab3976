"""Messages as data, and the errors that carry them."""

from cutline.messages.errors import Infeasible, InputError, message_of, remedy_of
from cutline.messages.numbers import amount, as_typed, percent, threshold_text
from cutline.messages.templates import (
    PYTHON,
    SHELL,
    ByReader,
    Message,
    Options,
    Voice,
    command,
    joined,
    message,
    option,
    options,
    plural,
    reworded,
    shell_word,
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
    "Options",
    "Voice",
    "amount",
    "as_typed",
    "command",
    "counted",
    "joined",
    "listed",
    "message",
    "message_of",
    "option",
    "options",
    "percent",
    "plural",
    "remedy_of",
    "reworded",
    "shell_word",
    "suggestion",
    "threshold_text",
    "worded",
]
