"""Users' column and class names, written so that they stay text."""

import re
from collections.abc import Iterable
from functools import cache

import sqlglot
from sqlglot import exp

from cutline.messages import InputError, message
from cutline.rules.sql.dialects import DIALECTS, PORTABLE, Dialect, needs_dialect

_BUILT_IN_VALUES = re.compile(
    r"(current|session|system|utc)_(catalog|database|date|datetime|path|role|schema|time|timestamp|timezone|user)"
    r"|localtime(stamp)?|sysdate|user|true|false|null|unknown|nan|inf|infinity|_?rowid_?|(table)?oid|ctid|[cx]m(in|ax)"
)
"""Unquoted, these can mean something other than a column, with no error."""
_BREAKS = {"spark": r"(?<=\$)(?=\{)", "tsql": r"(?<=\\)(?=[\r\n])"}
"""Even inside quotes, Spark substitutes `${name}`, and SQL Server drops a backslash together with a line break."""


def identifier(name: str, dialect: Dialect) -> str:
    """A column's name as SQL."""
    _check_characters(name)
    if dialect is PORTABLE:
        # No quotes serve every engine: double quotes make a string in MySQL and Spark, and at times in SQLite.
        if not _is_plain(name):
            raise needs_dialect(message("the name {name!r} needs quotes, which differ by engine.", name=name[:60]))
        return name
    if not name or (dialect.name in _BREAKS and re.search(_BREAKS[dialect.name], name)):
        raise InputError(
            message("no column can be called {name!r} in {dialect}. Rename it.", name=name[:60], dialect=dialect.name)
        )
    if dialect.name == "bigquery":
        # SQLGlot doubles a backtick, where BigQuery wants the escapes of a string.
        escapes = {"\\": "\\\\", "`": "\\`", "\n": "\\n", "\r": "\\r"}
        return "`" + "".join(escapes.get(character, character) for character in name) + "`"
    # SQLite takes an unknown name in double quotes for a string, but refuses one in MySQL's backticks.
    return exp.Identifier(this=name, quoted=True).sql("mysql" if dialect.name == "sqlite" else dialect.name)


def string(text: str, dialect: Dialect) -> str:
    """A class's name as SQL."""
    _check_characters(text)
    if dialect is PORTABLE and (re.search(r"['\\]|\$\{", text) or not text.isprintable()):
        raise needs_dialect(message("the class {name!r} needs escapes, which differ by engine.", name=text[:60]))
    pieces = re.split(_BREAKS[dialect.name], text) if dialect.name in _BREAKS else [text]
    # Without the N, SQL Server turns what its code page lacks into question marks.
    prefix = "N" if dialect.name == "tsql" else ""
    literals = [prefix + exp.Literal.string(piece).sql(dialect.name) for piece in pieces]
    return literals[0] if len(literals) == 1 else f"CONCAT({', '.join(literals)})"


def check_distinct(names: Iterable[str], dialect: Dialect) -> None:
    """Refuses two names that the engine would take for the same column."""
    seen: dict[str, str] = {}
    for name in () if dialect.tells_case else names:
        if (first := seen.setdefault(name.lower(), name)) != name:
            raise InputError(
                message(
                    'the columns "{first}" and "{second}" differ only by case, so most engines take them for one. '
                    "Rename one.",
                    first=first,
                    second=name,
                )
            )


def _is_plain(name: str) -> bool:
    folded = name.lower()
    return bool(re.fullmatch(r"[^\W\d]\w*", name)) and not (folded in _reserved() or _BUILT_IN_VALUES.fullmatch(folded))


@cache
def _reserved() -> set[str]:
    generators = (sqlglot.Dialect.get_or_raise(dialect.name).generator() for dialect in DIALECTS)
    return {word.lower() for generator in generators for word in generator.RESERVED_KEYWORDS}


def _check_characters(text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(message("the name {name!r} holds a character that SQL cannot carry.", name=text[:60]))
