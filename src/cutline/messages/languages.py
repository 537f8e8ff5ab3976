"""Which language is in force, and its catalogue of translations."""

import gettext
import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

ENGLISH = gettext.NullTranslations()
CONTEXT_END = "\x04"
"""What gettext puts between a context and a template, to make one key of them."""
_SPELLINGS = {
    "en": r"en([-_.].*)?|english|英文|英语",
    "zh": r"zh([-_.].*)?|chinese|中文|简体中文|汉语",
}
LANGUAGES = tuple(_SPELLINGS)

_of_process: str | None = None
_of_block: ContextVar[str | None] = ContextVar("language", default=None)


def language_called(name: object) -> str | None:
    """The code of a language that cutline speaks, from a name such as zh, zh_CN.UTF-8 or 中文."""
    spelt = name.strip().lower() if isinstance(name, str) else ""
    return next((code for code, spellings in _SPELLINGS.items() if re.fullmatch(spellings, spelt)), None)


def language() -> str:
    """The code of the language in force: a block's, or else the one that was set, or else that of CUTLINE_LANG."""
    return _of_block.get() or _of_process or _of_environment(os.environ.get("CUTLINE_LANG", ""))


def set_for_process(code: str | None) -> None:
    global _of_process
    _of_process = code


@contextmanager
def set_for_block(code: str | None) -> Iterator[None]:
    token = _of_block.set(code or _of_block.get())
    try:
        yield
    finally:
        _of_block.reset(token)


@cache
def _of_environment(name: str) -> str:
    code = language_called(name)
    if code is None and name.strip():
        # No language is known here, so this one text has no translation.
        warnings.warn(f"CUTLINE_LANG is {name!r}, not one of {', '.join(LANGUAGES)}. Using English.", stacklevel=1)
    return code or "en"


class Catalogue(gettext.NullTranslations):
    """The translations of a .po file, for a language with one plural form.

    It reads the file that translators edit, so there is no compiled copy to fall behind it.
    """

    def __init__(self, text: str) -> None:
        super().__init__()
        self.translations: dict[str, str] = {}
        for entry in text.replace('"\n"', "").split("\n\n"):
            fields = dict(re.findall(r'^(msgctxt|msgid|msgstr)(?:\[0\])? (".*")$', entry, flags=re.MULTILINE))
            if fields.get("msgid", '""') != '""' and fields["msgstr"] != '""' and "#, fuzzy" not in entry:
                context = json.loads(fields["msgctxt"]) + CONTEXT_END if "msgctxt" in fields else ""
                self.translations[context + json.loads(fields["msgid"])] = json.loads(fields["msgstr"])

    def gettext(self, message: str) -> str:
        return self.translations.get(message, message)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return self.translations.get(msgid1, msgid1 if n == 1 else msgid2)


@cache
def catalogue(code: str) -> gettext.NullTranslations:
    """A language's translations, read at their first use."""
    if code == "en":
        return ENGLISH
    from importlib.resources import files

    return Catalogue((files(__package__) / "catalogues" / f"{code}.po").read_text("utf-8"))
