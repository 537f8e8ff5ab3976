"""The Chinese catalogue is complete, and each translation can stand in for its template."""

import re
import runpy
from pathlib import Path
from string import Formatter

import pytest
from babel.messages import Catalog

from cutline.messages.languages import CONTEXT_END, Catalogue, catalogue

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "update_catalogue.py"))
PATH = TOOL["CATALOGUES"] / "zh.po"


@pytest.fixture(scope="module")
def pairs():
    """Each template in the catalogue, as Babel reads it, with its key and its translation."""
    entries = [entry for entry in TOOL["read"](PATH) if entry.id]
    return [
        (entry.context + CONTEXT_END + one if entry.context else one, many, translation)
        for entry in entries
        for one, many, translation in [
            (*entry.id, entry.string[0]) if entry.pluralizable else (entry.id, entry.id, entry.string)
        ]
        if translation
    ]


def fields(template):
    return {(name, form, conversion) for _, name, form, conversion in Formatter().parse(template) if name is not None}


def prose(template):
    """A text without its fields and without what a user would type."""
    text = "…".join(text for text, *_ in Formatter().parse(template))
    return re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'|\w+\(.*\)|pip install""", "…", text, flags=re.ASCII)


def test_every_message_has_its_translation():
    lacking = [entry.id for entry in TOOL["untranslated"](TOOL["updated"](PATH))]
    assert lacking == [], "run `python tools/update_catalogue.py`, and fill in each empty msgstr"


def test_a_translation_has_the_placeholders_of_its_template(pairs):
    assert [english for _, english, chinese in pairs if fields(english) != fields(chinese)] == []


def test_a_translation_keeps_the_commands_and_the_lines_of_its_template(pairs):
    def kept(text):
        return set(re.findall(r"`(cutline(?: [a-z-]+)*)", text)), text.count("\n")

    assert [english for _, english, chinese in pairs if kept(english) != kept(chinese)] == []


def test_no_translation_holds_an_english_sentence_or_half_width_punctuation(pairs):
    faulty = r"[a-z]{2,} [a-z]{2,} [a-z]{2,}|[\u4e00-\u9fff][,.;?!](?!\w)"
    assert [chinese for _, _, chinese in pairs if re.search(faulty, prose(chinese).replace("recall at fpr", ""))] == []


def test_the_catalogue_is_read_as_babel_reads_it(pairs):
    assert len(pairs) > 2000
    assert catalogue("zh").translations == {key: chinese for key, _, chinese in pairs}


def test_an_empty_or_fuzzy_translation_leaves_the_english(tmp_path):
    written = Catalog(locale="zh_Hans")
    written.add("empty", "")
    written.add("unsure", "不确定", flags=["fuzzy"])
    written.add('a "long"\\ line\n' * 20, "很长\n" * 70)
    TOOL["write"](tmp_path / "zh.po", written)
    read = Catalogue((tmp_path / "zh.po").read_text("utf-8"))
    assert read.translations == {'a "long"\\ line\n' * 20: "很长\n" * 70}
    assert (read.gettext("unsure"), read.ngettext("row", "rows", 2)) == ("unsure", "rows")
