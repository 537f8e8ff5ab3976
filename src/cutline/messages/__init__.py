"""Messages as data, and the errors that carry them."""

from cutline.messages.causes import cause_of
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
    in_force,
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
from cutline.messages.typed import half_width, items_of, split_at_last
from cutline.messages.wording import Noun, counted, listed, noun, suggestion, task_name

__all__ = [
    "LANGUAGES",
    "PYTHON",
    "SHELL",
    "STORED",
    "ByReader",
    "Infeasible",
    "InputError",
    "Message",
    "Noun",
    "Options",
    "Voice",
    "amount",
    "as_typed",
    "cause_of",
    "command",
    "counted",
    "half_width",
    "in_force",
    "items_of",
    "joined",
    "language",
    "listed",
    "message",
    "message_in",
    "message_of",
    "noun",
    "option",
    "options",
    "percent",
    "plural",
    "remedy_of",
    "reworded",
    "set_language",
    "shell_word",
    "speaking",
    "split_at_last",
    "suggestion",
    "task_name",
    "threshold_text",
    "worded",
]
