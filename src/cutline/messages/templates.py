"""A message as data: a gettext template and its values, put into words for whoever reads it."""

import gettext
import os
import re
import shlex
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import is_dataclass, replace
from string import Formatter
from typing import Any, NamedTuple, Self

from cutline.messages.languages import CONTEXT_END, ENGLISH, catalogue, language
from cutline.messages.numbers import amount, percent


class Voice(NamedTuple):
    """How messages are worded: in which language, and whether options are flags or keywords."""

    shell: bool
    translations: gettext.NullTranslations | None = None
    """None follows the language in force."""
    whole: bool = False
    """No list and no name is cut short."""

    def settled(self) -> "Voice":
        """The same voice, held to the language that is in force now."""
        return self if self.translations else self._replace(translations=catalogue(language()))


class ByReader(NamedTuple):
    """A value in a message that differs between the shell and Python by more than an option's spelling."""

    shell: str
    python: str


PYTHON, SHELL = Voice(shell=False), Voice(shell=True)
STORED = Voice(shell=True, translations=ENGLISH)
"""The voice of JSON and of stored files, which no language changes."""
_AS_STRING = Voice(shell=False, translations=ENGLISH)
SEPARATOR, SEPARATORS = "separator", (", ", "; ", ": ", ". ")
"""The context of the punctuation that `joined` translates, and that punctuation."""
command: ContextVar[str] = ContextVar("command", default="")
"""The Python call or the shell command that is running."""
_FORMS = {"amount": amount, "percent": percent}


class Message(str):
    """A template with its values. As a string it is the English for Python, so it can stand wherever text does.

    Joining or slicing it gives plain text that can no longer be reworded, so nest it in another message instead.
    """

    template: str
    plural: str | None
    values: dict[str, Any]

    def __new__(cls, template: str, plural: str | None, values: dict[str, Any]) -> Self:
        self = super().__new__(cls, cls.filled(template, plural, values, _AS_STRING))
        self.template, self.plural, self.values = template, plural, values
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.template, self.plural, self.values)

    @staticmethod
    def filled(template: str, plural: str | None, values: dict[str, Any], voice: Voice) -> str:
        translations = voice.translations or ENGLISH
        if plural is not None:
            template = translations.ngettext(template, plural, 1 if values["count"] == 1 else 2)
        elif template:
            template = translations.gettext(template)
        pieces = []
        for text, name, form, conversion in Formatter().parse(template.rpartition(CONTEXT_END)[2]):
            pieces.append((text, True))
            if name is not None:
                value = _field(name, form or "", conversion, values, voice)
                pieces.append((value, _is_wording(values.get(name))))
        return _run_together(pieces, voice)


def message(template: str, /, **values: Any) -> Message:
    """A message from a literal template, which is also its key in the catalogue.

    Beside `str.format`'s fields, a template takes `{rows:amount}` and `{share:percent}`, and options in the reader's
    own spelling: `{--cost-fp}` is `--cost-fp` or `cost_fp=`, `{--logits:on}` is `--logits` or `logits=True`, and
    `{label:--positive}` is `--positive spam` or `positive='spam'`.
    """
    return Message(template, None, values)


def message_in(context: str, template: str, /, **values: Any) -> Message:
    """A message whose English has another meaning elsewhere. The context tells them apart, and is never shown."""
    return Message(context + CONTEXT_END + template, None, values)


def plural(one: str, many: str, /, *, count: float, **values: Any) -> Message:
    """A message whose wording follows `count`."""
    return Message(one, many, {"count": count, **values})


class _Option(Message):
    """An option as the reader would type it, which no language changes."""


def option(name: str, value: object = None) -> Message:
    """An option whose name is known only at run time, with its value if one is given."""
    flag = _flag(name)
    return _Option(f"{{{flag}}}" if value is None else f"{{value:{flag}}}", None, {"value": value})


class Options(_Option):
    """Options with their values, as the reader would type them. `values` is by keyword, so a program can follow it."""

    @staticmethod
    def filled(template: str, plural: str | None, values: dict[str, Any], voice: Voice) -> str:
        spelt = (_spelt(_flag(name), value, voice) for name, value in values.items() if value is not None)
        return (" " if voice.shell else ", ").join(spelt)


def options(**values: Any) -> Options:
    """Some options as one message. One whose value is None is to be left out, and is not shown."""
    return Options("", None, values)


class _Joined(Message):
    """Several messages as one. Its template is what stands between them."""

    @staticmethod
    def filled(template: str, plural: str | None, values: dict[str, Any], voice: Voice) -> str:
        translated = template in SEPARATORS and voice.translations is not ENGLISH
        separator = worded(message_in(SEPARATOR, template), voice) if translated else template
        pieces = []
        for part in values.values():
            pieces += [(separator, True), (format(worded(part, voice)), _is_wording(part))]
        return _run_together(pieces[1:], voice)


class _Abridged(Message):
    """A message that is cut short, with what makes the whole of it."""

    @staticmethod
    def filled(template: str, plural: str | None, values: dict[str, Any], voice: Voice) -> str:
        return worded(values["whole"]() if voice.whole else values["short"], voice)


def abridged(short: str, whole: Callable[[], str]) -> Message:
    """A message that is `short`, but to a reader who has asked for everything."""
    return _Abridged("", None, {"short": short, "whole": whole})


def joined(parts: Iterable[str], separator: str = " ") -> Message:
    """Several messages as one, without the empty ones. A separator among `SEPARATORS` follows the language."""
    return _Joined(separator, None, {f"part{place}": part for place, part in enumerate(parts) if part})


def worded(text: str, voice: Voice) -> str:
    """Plain text for a reader. Text that is no message stays as it is."""
    return text.filled(text.template, text.plural, text.values, voice.settled()) if isinstance(text, Message) else text


def in_force(text: str) -> str:
    """A message to hand to Python code: as a string it is in the language in force, and it can still be reworded."""
    if not isinstance(text, Message):
        return text
    copy = str.__new__(type(text), worded(text, PYTHON))
    vars(copy).update(vars(text))
    return copy


def reworded(content: Any, voice: Voice) -> Any:
    """A copy of nested lists, tuples, dicts and dataclasses, with each message in them put into words."""
    if isinstance(content, str):
        return worded(content, voice)
    if isinstance(content, dict):
        return {key: reworded(value, voice) for key, value in content.items()}
    if isinstance(content, list | tuple):
        parts = [reworded(part, voice) for part in content]
        return type(content)(*parts) if hasattr(content, "_fields") else type(content)(parts)
    if is_dataclass(content) and not isinstance(content, type):
        return replace(content, **reworded(vars(content), voice))
    return content


def _is_wording(value: object) -> bool:
    return isinstance(value, Message) and not isinstance(value, _Option)


def _run_together(pieces: list[tuple[str, bool]], voice: Voice) -> str:
    if voice.translations is ENGLISH:
        return "".join([text for text, _ in pieces])
    from cutline.messages.spacing import without_stray_spaces

    return without_stray_spaces(pieces)


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _field(name: str, form: str, conversion: str | None, values: dict[str, Any], voice: Voice) -> str:
    if name.startswith("--"):
        return _spelt(name, True if form == "on" else None, voice)
    value = values[name]
    if form.startswith("--"):
        return _spelt(form, value, voice)
    if form in _FORMS:
        return _FORMS[form](value)
    if isinstance(value, ByReader):
        value = value.shell if voice.shell else value.python
    value = worded(value, voice) if isinstance(value, str) else value
    return format(Formatter().convert_field(value, conversion), form)


def _spelt(flag: str, value: object, voice: Voice) -> str:
    if not voice.shell:
        keyword = flag.removeprefix("--").replace("-", "_")
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    if value is None or (value is True and flag != "--positive"):
        return flag
    if isinstance(value, dict):
        value = [f"{old}={new}" for old, new in value.items()]
    return " ".join(f"{flag} {shell_word(str(item))}" for item in (value if isinstance(value, list) else [value]))


def shell_word(text: str) -> str:
    """Text as one word for sh, cmd.exe and PowerShell alike, or else for the shells that can keep it from expansion."""
    if re.fullmatch(r"[\w./:=+-]+", text) and not text.startswith("="):
        return text
    expands = r'["$`%]' if os.name == "nt" else r'["$`!\\]'
    return shlex.quote(text) if re.search(expands, text) else f'"{text}"'
