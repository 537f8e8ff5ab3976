"""`--help`, and the errors of a command line that cannot be read."""

import re
import shlex

import numpy as np
import polars as pl
import pytest

from cutline.cli import run
from cutline.cli.guides import GUIDES

PAGES = [[], *([name] for name in GUIDES)]
BINARY = "val.csv --label y --score p"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    random, rows = np.random.default_rng(0), 2000
    y, topic = random.random(rows) < 0.3, random.integers(3, size=rows)
    strong, weak = (1 / (1 + np.exp(-random.normal(gap * (y - 0.5) - 0.5))) for gap in (3, 1))
    shares = random.random((rows, 3)) + np.eye(3)[topic] / 2
    frame = pl.DataFrame(
        {
            "y": y.astype(int),
            **dict.fromkeys(("p", "new", "b"), strong),
            **dict.fromkeys(("old", "a"), weak),
            "topic": np.array(["a", "b", "c"])[topic],
            **{f"prob_{name}": shares[:, place] / shares.sum(axis=1) for place, name in enumerate("abc")},
            "date": np.datetime64("2024-01-01") + random.integers(60, size=rows),
            "text": "some words",
            "sign": np.where(y, "-x", "--"),
        }
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("val.csv", "new.csv", "-odd.csv"):
        frame.write_csv(name)


@pytest.fixture
def cutline(capfd):
    def ran(line):
        return run(shlex.split(line)), *capfd.readouterr()

    return ran


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_help_opens_with_examples_that_run(cutline, page):
    assert cutline(f"choose {BINARY} --require fpr<=0.2 --save policy.json")[0] == 0
    opening = cutline(shlex.join([*page, "--help"]))[1].split("\n\n")[1]
    examples = re.findall(r"(?m)^  cutline (.*)$", opening)
    assert 2 <= len(examples) <= 3
    # A wrapped example could not be pasted.
    assert all(line.startswith(("  #", "  cutline ")) for line in opening.splitlines()[1:])
    for line in examples:
        status, _, errors = cutline(line)
        assert status in (0, 3), (line, errors)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_help_fits_80_columns_and_names_no_python_type(cutline, page):
    status, text, errors = cutline(shlex.join([*page, "-h"]))
    assert (status, errors) == (0, "")
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<\w+|list\[|\b(str|bool)\b", text)
    flags = re.findall(r"(?m)^  (--[a-z-]+)", text)
    assert len(flags) == len(set(flags))


def test_the_common_options_come_first(cutline):
    flags = re.findall(r"(?m)^  (--[a-z-]+)", cutline("choose --help")[1])
    assert flags[:4] == ["--label", "--score", "--positive", "--require"]


def test_help_is_given_whatever_else_is_on_the_line(cutline):
    assert cutline("evaluate absent.csv --nonsense --label -h") == cutline("--help evaluate")


def test_no_command_shows_the_help_and_fails(cutline):
    assert cutline("") == (2, *cutline("--help")[1:])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("evalute", 'Did you mean "evaluate"?'),
        ("--verison", 'Did you mean "--version"?'),
        (f"evaluate {BINARY} --treshold=1", 'no option --treshold. Did you mean "--threshold"?'),
        (f"evaluate {BINARY} --thresh 1", "no option --thresh."),
        (f"evaluate {BINARY} -x", "no option -x."),
        (f"evaluate {BINARY} --report", "--report needs a value: --report FILE."),
        ("evaluate val.csv --label --score p", "--label needs a value"),
        (f"evaluate {BINARY} --json=no", "--json is a switch"),
        ("check", "`cutline check` needs a POLICY."),
    ],
)
def test_a_line_that_cannot_be_read_says_why(cutline, line, complaint):
    status, printed, errors = cutline(line)
    assert (status, printed) == (2, "")
    assert complaint in errors


@pytest.mark.parametrize(
    "line",
    [
        "evaluate --label y val.csv --score=p",
        "evaluate --label y --score p -- -odd.csv",
        "evaluate val.csv --label sign --score p --map -x=1 --map --=0",
    ],
)
def test_flags_and_files_come_in_any_order_and_may_start_with_a_dash(cutline, line):
    assert cutline(line) == cutline(f"evaluate {BINARY}")


@pytest.mark.parametrize("value", ["-x", "--"])
def test_a_value_is_taken_as_typed(cutline, value):
    assert f'class is "{value}"' in cutline(f"evaluate val.csv --label sign --score p --positive {value}")[1]


@pytest.mark.parametrize("line", ["--help", "choose --help", "evalute", "check --nonsense", f"evaluate {BINARY}"])
def test_the_language_is_a_flag_anywhere_or_a_variable(cutline, monkeypatch, line):
    english, chinese = cutline(line), cutline(f"--lang zh {line}")
    assert cutline(f"{line} --lang=zh") == chinese
    assert cutline(line) == english
    monkeypatch.setenv("CUTLINE_LANG", "zh")
    assert (cutline(line), cutline(f"{line} --lang en")) == (chinese, english)


def test_an_error_is_in_the_chosen_language(cutline):
    assert re.search(r"[\u4e00-\u9fff]", cutline("evaluate --lang zh absent.csv")[2])


@pytest.mark.parametrize("line", ["--lang", "--lang klingon explain", "--lang zh explain --lang en"])
def test_a_language_that_is_missing_unknown_or_given_twice_is_refused(cutline, line):
    assert cutline(line)[:2] == (2, "")
