"""Every command of the snapshots again in Chinese: no English is left, and no figure, key or file changes."""

import html
import re
import unicodedata
from pathlib import Path

import pytest
from test_snapshots import (  # noqa: F401
    BINARY,
    ERRORS,
    PAGES,
    PYTHON_ERRORS,
    RECIPES,
    RESULTS,
    SCREENS,
    _at_a_plain_terminal,
    cutline,
    folder,
)

import cutline as cl
from cutline.cli.guides import GUIDES
from cutline.messages import speaking
from cutline.messages.languages import catalogue
from cutline.metrics.catalogue import lookup
from cutline.metrics.record import METRICS
from cutline.present.terms import TERMS

WORD = r"[A-Za-z][A-Za-z0-9_]*"
# What is typed, and so stays as it is: code, quoted names, flags, files, and the code that leads a finding.
TYPED = (
    r"`[^`]*`|“[^”]*”|'[^'\n]*'|--[a-z-]+|[\w.-]+\.[a-z]{2,6}\b|[a-z]+(-[a-z]+)+|(?m:^\W*[a-z]+\W{0,3}[:：])|cutline .*"
)
KEPT_BY_TRANSLATIONS = {
    word for text in catalogue("zh").translations.values() for word in re.findall(WORD, re.sub(r"\{[^{}]*\}", "", text))
} - {"at", "in", "for", "to", "a", "the", "label", "score", "threshold", "new"}
NOTATION = {"Wilson", "Clopper", "Pearson", "vs", "inf", "lr", "cost_per_row"}
MORE_PAGES = ["choose-review", "choose-abstain", "choose-per", "calibrate-classes", "drift-policy", "evaluate-bands"]
MORE_FILES = [
    f"calibrate {BINARY} --save calibration.json",
    f"evaluate {BINARY} --threshold 0.3 --save evaluated.json",
    f"evaluate {BINARY} --by amount:q2 --table slices --report slices.csv",
    f"choose {BINARY} --require 'fpr<=0.1' --per region --save groups.json",
    f"choose {BINARY} --require 'flagged<=30' --period date:month --value amount --save capacity.json",
    f"mistakes {BINARY} --output mistakes.csv",
    "tally binary.csv --label y --score score --logits --save doubted.tally",
]


def english_in(text, command=""):
    """The English words in a text, apart from those that come from the data or the command, and metrics' keys."""
    data = "".join(path.read_text() for path in (*Path().glob("*_few.csv"), Path("tree.json")))
    known = KEPT_BY_TRANSLATIONS | NOTATION | set(re.findall(WORD, data + command))
    words = set(re.findall(WORD, re.sub(TYPED, " ", text))) - known
    return {word for word in words if len(word) > 1 and lookup(word) is None}


def in_chinese(command):
    with speaking("zh"):
        return cutline(command)


def cells(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def assert_well_wrapped(screen, width):
    assert [line for line in screen.split("\n") if cells(line) > width] == []
    assert re.findall(r"(?m)^ *[，。、；：？）”].*|.*[（“]$", screen) == []


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_in_chinese_and_its_json_is_the_same(name):
    status, document, _ = cutline(f"{RESULTS[name]} --json")
    chinese_status, screen, err = in_chinese(f"{RESULTS[name].replace(' --all', '')} --all --report result.json")
    assert (chinese_status, Path("result.json").read_text("utf-8").strip()) == (status, document.strip())
    assert english_in(screen + err, RESULTS[name]) == set()
    assert_well_wrapped(screen, 100)


@pytest.mark.parametrize("name", PAGES + MORE_PAGES)
def test_a_page_and_its_charts_are_in_chinese(name):
    in_chinese(f"{RESULTS[name]} --report page.html")
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", Path("page.html").read_text("utf-8"))
    read_aloud = re.findall(r'<(?!path|g\b|line|rect|text|svg)[^>]*\b(?:aria-label|title|alt)="([^"]*)"', page)
    text = html.unescape("\n".join([re.sub(r"<[^>]*>", "\n", page), *read_aloud]))
    assert '<html lang="zh' in page
    assert english_in(text, RESULTS[name]) == set()


@pytest.mark.parametrize("name", PAGES + MORE_PAGES)
def test_markdown_and_a_narrow_screen_are_in_chinese_and_a_table_is_the_same(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    _, screen, _ = in_chinese(f"{RESULTS[name]} --report page.md")
    assert english_in(Path("page.md").read_text("utf-8").replace("\\", ""), RESULTS[name]) == set()
    assert_well_wrapped(screen, 50)
    cutline(f"{RESULTS[name]} --report english.csv")
    in_chinese(f"{RESULTS[name]} --report chinese.csv")
    assert Path("chinese.csv").read_bytes() == Path("english.csv").read_bytes()


@pytest.mark.parametrize("command", [*RECIPES.values(), *MORE_FILES])
def test_a_stored_file_is_the_same(command):
    written = Path(command.split()[-1])
    assert cutline(command)[0] == 0
    english = written.read_bytes()
    written.unlink()
    _, out, err = in_chinese(command)
    assert written.read_bytes() == english
    assert english_in(out + err, command) == set()


@pytest.mark.parametrize("command", [command for command in SCREENS.values() if command.startswith("apply")])
def test_decisions_and_sql_are_the_same(command):
    (_, english, _), (status, chinese, err) = cutline(command), in_chinese(command)
    assert (status, chinese) == (0, english)
    assert english_in(err, command) == set()


@pytest.mark.parametrize("command", [*ERRORS.values(), *(SCREENS[name] for name in SCREENS if "infeasible" in name)])
def test_an_error_is_in_chinese(command):
    status, _, err = in_chinese(command)
    assert status in (1, 2)
    assert english_in(err.replace("threshold 或", ""), command) == set()


@pytest.mark.parametrize(
    ("content", "command"),
    [
        (b"", "evaluate bad.csv --label y --score p"),
        (b"y,p\n", "evaluate bad.csv --label y --score p"),
        (b"y,p\n1,0.2\n0,inf\n", "evaluate bad.csv --label y --score p"),
        (b"y,p\n1,0.2\n0,\n1,\n", "evaluate bad.csv --label y --score p"),
        (b'y,p\n1,0.2\n0,"0.3\n', "evaluate bad.csv --label y --score p"),
        (b"y,p\n1,0.2\n0,0.3,4\n", "evaluate bad.csv --label y --score p"),
        (b"y,p\n1,0.2\n0,0.3\n2,0.1\n", "evaluate bad.csv --label y --score p"),
        ("y,p\n是,0.8\n否,0.3\n".encode("gbk"), "evaluate bad.csv --label y --score p"),
        ("y,p\n是,0.8\n否,0.3\n".encode(), "evaluate bad.csv"),
        (b"id,y\n1,0\n1,1\n", "evaluate binary.csv --labels-from bad.csv --id id --label y --score score"),
        (b"true,cat,dog\ncat,0,1\ndog,1,0\n", "choose classes.csv --label animal --score 'p_*' --costs bad.csv"),
        (b"y,p\n", "apply bad.csv binary.csv"),
        (b'{"format": 1, "rule": "threshold"}', "apply bad.csv binary.csv"),
        (b'{"format": 1, "format": 1}', "apply bad.csv binary.csv"),
        (b"", "evaluate binary.csv --label y --score score --report absent/page.md"),
        (b"", "evaluate binary.csv --label y --score score --bands 5000"),
        (b"", "evaluate classes.csv --label animal --score 'p_*' --max-fpr 0.1"),
        (b"", "evaluate binary.csv --lable y"),
        (b"", "evaluate binary.csv --label"),
        (b"", "evalute"),
        (b"", "check"),
    ],
)
def test_bad_input_is_refused_in_chinese(content, command):
    Path("bad.csv").write_bytes(content)
    status, _, err = in_chinese(command)
    assert status == 2
    assert english_in(err, f"{command} FILE POLICY COLUMN utf gb18030 gbk cp1252") == set()


@pytest.mark.parametrize("name", PYTHON_ERRORS)
def test_a_python_error_is_in_chinese(name):
    with speaking("zh"):
        with pytest.raises((cl.InputError, cl.Infeasible)) as raised:
            PYTHON_ERRORS[name]()
        assert english_in(re.sub(r"\w+=\S*", "", str(raised.value)), "label score weight") == set()


@pytest.mark.parametrize("command", ["", *GUIDES])
def test_help_is_in_chinese(command):
    status, out, _ = in_chinese(f"{command} --help")
    assert status == 0
    assert english_in(re.sub(r"\b[A-Z]+\b", "", out), " ".join([*GUIDES, "threshold"])) == set()


def test_explanations_are_in_chinese():
    for name in ["", *TERMS, *METRICS]:
        status, out, _ = in_chinese(f"explain {name}")
        assert (status, english_in(out, name)) == (0, set())
