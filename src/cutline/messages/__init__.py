"""Messages as data, and the errors that carry them."""

from cutline.messages.choosing_language import set_language, speaking
from cutline.messages.errors import Infeasible, InputError, message_of, remedy_of
from cutline.messages.languages import LANGUAGES, language
from cutline.messages.numbers import amount, as_typed, percent, threshold_text
from cutline.messages.templates import (
    PYTHON,
    SHELL,
    STORED,
    ByReader,
    Message,
    Options,
    Voice,
    command,
    joined,
    message,
    message_in,
    option,
    options,
    plural,
    reworded,
    shell_word,
    worded,
)
from cutline.messages.wording import counted, listed, suggestion

__all__ = [
    "LANGUAGES",
    "PYTHON",
    "SHELL",
    "STORED",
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
    "language",
    "listed",
    "message",
    "message_in",
    "message_of",
    "option",
    "options",
    "percent",
    "plural",
    "remedy_of",
    "reworded",
    "set_language",
    "shell_word",
    "speaking",
    "suggestion",
    "threshold_text",
    "worded",
]
