"""Brings each catalogue of translations up to date with the templates in the source, and lists those it lacks.

Run it as `python tools/update_catalogue.py`, then fill in each empty `msgstr`.
"""

import ast
from pathlib import Path

from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment, nodes

import cutline
from cutline.messages import counted, message_in
from cutline.messages.languages import CONTEXT_END
from cutline.messages.templates import SEPARATOR, SEPARATORS
from cutline.metrics.record import METRICS
from cutline.metrics.titles import metric_title

SOURCE = Path(cutline.__file__).parent
CATALOGUES = SOURCE / "messages" / "catalogues"


def _template_of(function, literals):
    """The key and the plural that a call with these literal arguments looks up, or None where it is no message."""
    if not literals:
        return None
    if function == "message":
        return literals[0], None
    if function == "plural":
        return literals[0], literals[1]
    if function == "message_in":
        return CONTEXT_END.join(literals), None
    if function in ("counted", "noun"):
        phrase = counted(1, *literals)
        return phrase.template, phrase.plural
    return None


def _calls_in_python(text):
    calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        values = [argument.value for argument in call.args if isinstance(argument, ast.Constant)]
        yield getattr(call.func, "id", ""), [value for value in values if isinstance(value, str)]


def _calls_in_jinja(text):
    for call in Environment().parse(text).find_all(nodes.Call):
        values = [argument.value for argument in call.args if isinstance(argument, nodes.Const)]
        yield getattr(call.node, "name", ""), values


def _messages_made_at_run_time():
    """The messages whose templates are no literal arguments, each with where it comes from."""
    for separator in SEPARATORS:
        yield "messages/templates.py", message_in(SEPARATOR, separator)
    for metric in METRICS.values():
        yield "metrics", metric.meaning
        yield "metrics", metric.formula
        yield "metrics", metric_title(metric.name)
        yield "metrics", metric_title(metric.name)


def templates():
    """Every template in the source, as a catalogue without translations."""
    found = []
    for path in sorted(SOURCE.rglob("*")):
        if calls := {".py": _calls_in_python, ".html": _calls_in_jinja}.get(path.suffix):
            place = path.relative_to(SOURCE).as_posix()
            found += [(place, *keys) for call in calls(path.read_text("utf-8")) if (keys := _template_of(*call))]
    found += [(place, text.template, text.plural) for place, text in _messages_made_at_run_time()]
    catalogue = Catalog()
    for place, key, plural in found:
        context, _, template = key.rpartition(CONTEXT_END)
        if template:
            catalogue.add(
                (template, plural) if plural else template, locations=[(place, None)], context=context or None
            )
    return catalogue


def read(path):
    with path.open("rb") as file:
        return read_po(file)


def write(path, catalogue):
    for entry in catalogue:
        # The templates' own syntax is checked by the tests; Babel's guesses at it are wrong.
        entry.flags -= {"python-format", "python-brace-format"}
    with path.open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False)


def untranslated(catalogue):
    return [
        entry
        for entry in catalogue
        if entry.id and (entry.fuzzy or not (entry.string[0] if entry.pluralizable else entry.string))
    ]


def updated(path):
    """A language's catalogue with just the templates that the source has now."""
    catalogue = read(path)
    catalogue.update(templates(), no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


if __name__ == "__main__":
    for path in CATALOGUES.glob("*.po"):
        catalogue = updated(path)
        write(path, catalogue)
        for entry in untranslated(catalogue):
            print(f"{path.name} lacks {entry.id!r}")
