"""The command line: each command and flag, its exit status, and how it fails."""

import csv
import inspect
import io
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run
from cutline.metrics.record import METRICS
from cutline.present.terms import TERMS

BINARY = ["rows.csv", "--label", "y", "--score", "p"]
MODELS = ["rows.csv", "--label", "y", "--score", "weak", "--score", "p"]
TREE = {"AB": ["a", "b"], "c": []}
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, limits and devices")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="module")
def frame():
    random, rows, names = np.random.default_rng(4), 400, np.array(["a", "b", "c"])
    y, topic, marks = random.random(rows) < 0.3, random.integers(3, size=rows), random.random((rows, 3)) < 0.4
    logit = random.normal(2.5 * y - 2).round(3)
    shares = random.random((rows, 3)) + np.eye(3)[topic] / 2
    shares /= shares.sum(axis=1, keepdims=True)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "y": y.astype(int),
            "status": np.where(y, "bad", "good"),
            "p": 1 / (1 + np.exp(-logit)),
            "weak": 0.1 * y + 0.9 * random.random(rows),
            "logit": logit,
            "flag": (logit > 0).astype(int),
            "amount": random.exponential(50, rows).round(2),
            "n": random.integers(1, 4, rows),
            "customer": random.integers(100, size=rows),
            "date": np.datetime64("2024-01-01") + random.integers(60, size=rows),
            "topic": names[topic],
            "guess": names[shares.argmax(axis=1)],
            "tags": [";".join(names[row]) for row in marks],
        }
        | {f"prob_{name}": shares[:, place] for place, name in enumerate(names)}
        | {f"true_{name}": marks[:, place].astype(int) for place, name in enumerate(names)}
        | {f"score_{name}": 0.3 * marks[:, place] + 0.7 * random.random(rows) for place, name in enumerate(names)}
    )


@pytest.fixture(autouse=True)
def folder(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    frame.write_csv("rows.csv")
    Path("tree.json").write_text(json.dumps(TREE))
    Path("costs.csv").write_text("true,a,b,c\na,0,1,5\nb,1,0,1\nc,9,1,0\n")
    policy = {"format": 1, "rule": "threshold", "column": "p", "operator": ">=", "threshold": 0.5, "positive": 1}
    policy |= {"logits": False, "goal": "", "requirements": [], "expected": {}, "checking": {"label": ["y"]}}
    Path("policy.json").write_text(json.dumps(policy))
    return tmp_path


@pytest.fixture
def cutline(capfd):
    def call(*arguments):
        return Ran(run(arguments), *capfd.readouterr())

    return call


def flags(given):
    for name, value in given.items():
        for own in value if isinstance(value, list) else [value]:
            yield f"--{name.replace('_', '-')}" + ("" if own is True else f"={own}")


ONE = {"label": "y", "score": "p"}
SEVERAL = {"label": "topic", "score": "prob_*"}
LABELS = {"label": "true_*", "score": "score_*"}
TWO = {"label": "y", "score": ["weak", "p"]}
CALLS = [
    ("evaluate", ONE),
    (
        "evaluate",
        {"label": "status", "score": "p", "positive": "bad", "threshold": 0.3, "max_fpr": 0.2, "metric": "f2"},
    ),
    ("evaluate", {"label": "y", "score": "logit", "logits": True, "confidence": 0.9, "seed": 3, "count": "n"}),
    ("evaluate", {"label": "y", "score": "logit", "lower_is_positive": True, "threshold": -1, "drop_missing": True}),
    ("evaluate", ONE | {"weight": "amount", "cluster": "customer", "prevalence": 0.05, "encoding": "cp1252"}),
    ("evaluate", ONE | {"by": ["topic", "date:month", "amount:q3"], "cost_fp": 5, "cost_fn": "amount"}),
    ("evaluate", ONE | {"stream": True}),
    ("evaluate", {"label": "y", "predicted": "flag"}),
    ("evaluate", {"label": "topic", "predicted": "guess", "classes": ["c", "b", "a"]}),
    ("evaluate", SEVERAL | {"costs": "costs.csv", "metric": "top_2_accuracy"}),
    ("evaluate", SEVERAL | {"hierarchy": "tree.json", "threshold": "AB=0.6"}),
    ("evaluate", LABELS | {"threshold": ["a=0.4", "0.6"]}),
    ("evaluate", {"label": "tags", "tags": ";", "score": "score_*"}),
    ("choose", ONE | {"require": ["fpr<=0.2", "recall>=50%"], "maximize": "f1"}),
    ("choose", ONE | {"require": "recall>=0.9", "minimize": "fpr", "in_sample": True, "stream": True}),
    ("choose", ONE | {"cost_fp": 5, "cost_fn": "amount", "rule": "expected-loss"}),
    ("choose", SEVERAL | {"costs": "costs.csv"}),
    ("choose", SEVERAL | {"hierarchy": "tree.json"}),
    ("choose", LABELS),
    ("compare", TWO | {"metric": "average_precision", "threshold": ["weak=0.6", "p=0.3"]}),
    ("compare", TWO | {"match": "fpr=0.1"}),
    ("compare", TWO | {"gate": "roc_auc", "margin": 0.01, "by": "topic"}),
]


@pytest.mark.parametrize(("command", "given"), CALLS, ids=[" ".join([name, *flags(own)]) for name, own in CALLS])
def test_a_command_gives_what_python_gives(cutline, command, given):
    result = getattr(cl, command)(data="rows.csv", **given)
    ran = cutline(command, "rows.csv", *flags(given), "--json")
    assert (ran.status, json.loads(ran.out)) == (0, result.to_dict())
    ran = cutline(command, "rows.csv", *flags(given), "--all")
    assert ran.status == 0
    assert "precision" in ran.out
    assert "nan" not in ran.out.lower().split()


def test_ready_counts(cutline):
    ran = cutline("evaluate", "--confusion", "tp=40,fp=10,tn=930,fn=20", "--json")
    assert json.loads(ran.out) == cl.evaluate(cl.Confusion(tp=40, fp=10, tn=930, fn=20)).to_dict()


def test_a_sheet_of_a_workbook(cutline, frame):
    with pytest.importorskip("xlsxwriter").Workbook("book.xlsx") as book:
        frame.head(10).write_excel(book, "first")
        frame.head(30).write_excel(book, "second")
    assert json.loads(cutline("evaluate", "book.xlsx", *BINARY[1:], "--sheet", "second", "--json").out)["rows"] == 30


def test_files_joined_by_id(cutline, frame):
    frame.select("id", "y", score="weak").write_csv("old.csv")
    frame.select("id", score="p").reverse().write_csv("new.csv")
    ran = cutline("compare", "old.csv", "new.csv", "--id", "id", "--label", "y", "--score", "score", "--json")
    wanted = cl.compare("y", ["weak", "p"], data=frame).to_dict()["differences"]["p"]
    assert json.loads(ran.out)["differences"] == {"new": wanted}


@pytest.mark.parametrize("extra", [[], ["--stream"]])
def test_standard_input(cutline, monkeypatch, extra):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("rows.csv").read_bytes())))
    assert cutline("evaluate", "-", *BINARY[1:], *extra) == cutline("evaluate", *BINARY)


@pytest.mark.parametrize(("suffix", "start"), [("json", "{"), ("md", "#"), ("html", "<!doctype html")])
def test_reports(cutline, suffix, start):
    ran = cutline("evaluate", *BINARY, "--json", "--report", f"report.{suffix}")
    assert (ran.status, json.loads(ran.out)["rows"]) == (0, 400)
    assert Path(f"report.{suffix}").read_text(encoding="utf-8").lower().startswith(start)


@pytest.mark.parametrize("command", [cl.evaluate, cl.choose, cl.compare, cl.check])
def test_help_lists_every_keyword_as_a_flag(cutline, command):
    ran = cutline(command.__name__, "--help")
    assert ran.status == 0
    flags = {f"--{name.replace('_', '-')}" for name in inspect.signature(command).parameters}
    assert len(flags) > 10
    assert {flag for flag in flags if flag not in ran.out} <= {"--data", "--policy", "--scores"}
    assert command.__name__ in cutline("-h").out


def test_version(cutline):
    assert cutline("--version") == (0, f"cutline {cl.__version__}\n", "")


@pytest.mark.parametrize(
    ("models", "margin", "status"), [(["weak", "p"], 0, 0), (["p", "weak"], 0, 1), (["p", "weak"], 0.35, 3)]
)
def test_a_gate_sets_the_exit_status(cutline, models, margin, status):
    given = {"label": "y", "score": models, "gate": "roc_auc", "margin": margin}
    assert cutline("compare", "rows.csv", *flags(given)).status == status


@pytest.mark.parametrize(("bound", "status"), [("fpr<=0.5", 0), ("recall>=0.99", 1), ("fpr<=0.025", 3)])
def test_a_check_sets_the_exit_status(cutline, bound, status):
    Path("policy.json").write_text(json.dumps(json.loads(Path("policy.json").read_text()) | {"requirements": [bound]}))
    ran = cutline("check", "policy.json", "rows.csv", "--json")
    assert (ran.status, json.loads(ran.out)) == (status, cl.check("policy.json", data="rows.csv").to_dict())


def test_an_infeasible_goal_saves_nothing(cutline):
    ran = cutline("choose", *BINARY, "--require", "fpr<=0.001", "--save", "never.json")
    assert (ran.status, ran.out, Path("never.json").exists()) == (1, "", False)
    assert "--in-sample" in ran.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evalute"], "evalute"),
        (["evaluate"], "name a file"),
        (["evaluate", "absent.csv", *BINARY[1:]], "absent.csv"),
        (["evaluate", "rows.csv", "--score", "p"], "--label"),
        (["evaluate", "rows.csv", "--label", "y"], "--score"),
        (["evaluate", "rows.csv", "--label", "staus", "--score", "p"], '"status"'),
        (["evaluate", "rows.csv", "--label", "status", "--score", "p"], "--positive"),
        (["evaluate", *MODELS], "compare"),
        (["evaluate", *BINARY, "--treshold", "1"], "treshold"),
        (["evaluate", *BINARY, "--threshold", "nan"], "--threshold"),
        (["evaluate", *BINARY, "--confidence", "95"], "0.95"),
        (["evaluate", *BINARY, "--seed", "-1"], "--seed"),
        (["evaluate", *BINARY, "--cost-fp", "1"], "--cost-fn"),
        (["evaluate", *BINARY, "--weight", "topic"], "line 2"),
        (["evaluate", *BINARY, "--by", "topic:month"], "line"),
        (["evaluate", *BINARY, "--encoding", "klingon"], "klingon"),
        (["evaluate", *BINARY, "--report", "report.pdf"], ".html"),
        (["evaluate", *BINARY, "--report", "absent/report.md"], "cannot write"),
        (["evaluate", *BINARY, "--confusion", "tp=1,fp=1,fn=1"], "does not apply"),
        (["evaluate", "--confusion", "tp=1"], "tp, fp, fn"),
        (["choose", *BINARY, "--maximize", "fpr"], "--minimize fpr"),
        (["choose", *BINARY, "--require", "recall"], "quote"),
        (["choose", *BINARY, "--save", "rows.csv"], "is an input"),
        (["choose", *BINARY, "--save", "same.json", "--report", "same.json"], "same file"),
        (["compare", *BINARY], "two"),
        (["compare", *MODELS, "--gate", "f1"], "--margin"),
        (["check", "rows.csv", "policy.json"], "policy"),
        (["apply", "policy.json"], "name a file"),
        (["apply", "policy.json", "costs.csv"], '"p"'),
        (["apply", "policy.json", "--sql", "--output", "out.sql"], "--sql"),
        (["tally", *BINARY], "--save"),
        (["explain", "recal"], '"recall"'),
    ],
)
def test_a_mistake_exits_with_2_and_a_remedy(cutline, arguments, words):
    ran = cutline(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_explain_knows_every_metric_and_term(cutline):
    listing = cutline("explain").out
    for name in [*METRICS, *TERMS]:
        assert name.split()[0] in listing
    aliases = [alias for record in METRICS.values() for alias in record.aliases]
    for name in [*METRICS, *TERMS, *aliases, "f2", "f1_macro", "top_3_accuracy", "TP", "ROC", "macro", "multilabel"]:
        ran = cutline("explain", *name.split())
        assert (ran.status, len(ran.out) > 50) == (0, True), name


@pytest.mark.parametrize(
    "given",
    [
        ONE,
        ONE | {"cost_fp": 5, "cost_fn": "amount", "rule": "expected-loss"},
        {"label": "y", "score": "logit", "logits": True},
        ONE | {"lower_is_positive": True, "positive": 0},
    ],
)
def test_choose_apply_sql_and_check_agree(cutline, frame, given):
    counts = json.loads(cutline("choose", "rows.csv", *flags(given), "--save", "chosen.json", "--json").out)[
        "confusion"
    ]
    assert cutline("apply", "chosen.json", "rows.csv", "--output", "out.parquet").status == 0
    decisions = pl.read_parquet("out.parquet")["decision"].to_list()
    assert sum(decisions) == counts["tp"] + counts["fp"]
    assert json.loads(cutline("check", "chosen.json", "rows.csv", "--json").out)["confusion"] == counts
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table scored (p, logit, amount)")
        database.executemany("insert into scored values (?, ?, ?)", frame.select("p", "logit", "amount").rows())
        selected = database.execute(f"select {cutline('apply', 'chosen.json', '--sql').out} from scored").fetchall()
    assert [own for (own,) in selected] == decisions


@pytest.mark.parametrize("given", [SEVERAL | {"costs": "costs.csv"}, SEVERAL | {"hierarchy": "tree.json"}, LABELS])
def test_apply_with_several_classes(cutline, frame, given):
    assert cutline("choose", "rows.csv", *flags(given), "--save", "chosen.json").status == 0
    added = pl.read_csv(cutline("apply", "chosen.json", "rows.csv").out.encode()).drop(frame.columns)
    assert np.array_equal(added.to_numpy().squeeze(), cl.Policy.load("chosen.json").decide(frame))


def test_apply_keeps_the_other_values_as_they_are(cutline):
    rows = [
        ["zip", "note", "big", "risk"],
        ["007", ' a, "b"\nc ', "12345678901234567890", "0.50"],
        ["", "NA", "1e3", "4e-1"],
    ]
    with open("new.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    ran = cutline("apply", "policy.json", "new.csv", "--score", "risk")
    wanted = [[*row, own] for row, own in zip(rows, ["decision", "1", "0"], strict=True)]
    assert list(csv.reader(io.StringIO(ran.out))) == wanted


@pytest.mark.parametrize("output", ["rows.csv", "./rows.csv", "link.csv", "policy.json"])
def test_apply_never_overwrites_its_input(cutline, output):
    Path("link.csv").symlink_to("rows.csv")
    before = Path(output).read_bytes()
    assert cutline("apply", "policy.json", "rows.csv", "--output", output).status == 2
    assert Path(output).read_bytes() == before


def test_apply_in_python_never_overwrites_its_input():
    with pytest.raises(cl.InputError, match="input"):
        cl.Policy.load("policy.json").apply("rows.csv", "rows.csv")


def test_a_failed_apply_leaves_the_old_output(cutline):
    Path("new.csv").write_text("p,q\n0.1,a\n,b\n")
    Path("out.csv").write_text("old")
    before = sorted(os.listdir())
    ran = cutline("apply", "policy.json", "new.csv", "--output", "out.csv")
    assert (ran.status, Path("out.csv").read_text(), sorted(os.listdir())) == (2, "old", before)
    assert "line 3" in ran.err


ODD = ["[bold]", "[/]", "a|b", "</script><b>", "垃圾邮件", ":smile:"]
CONTROL = "x\x1b[2J\x07\x9b\u202ey"


@pytest.fixture
def odd(frame):
    names = [*ODD, CONTROL]
    column = pl.Series([names[place % len(names)] for place in range(len(frame))])
    frame.with_columns(name=column, said=column.reverse(), **dict.fromkeys(names, "p")).write_csv("odd.csv")
    return "odd.csv"


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "--label", "name", "--predicted", "said"],
        ["evaluate", "--label", "y", "--score", CONTROL, "--by", "name"],
        ["compare", "--label", "y", *flags({"score": [*ODD, CONTROL]})],
    ],
    ids=["classes", "slices", "models"],
)
def test_odd_names_stay_plain_text(cutline, odd, arguments):
    ran = cutline(*arguments, odd, "--all", "--report", "report.md")
    assert [name for name in ODD if name not in ran.out] == []
    markdown = Path("report.md").read_text(encoding="utf-8")
    assert not set("\x1b\x07\x9b\u202e") & set(ran.out + ran.err + markdown)
    tokens = pytest.importorskip("markdown_it").MarkdownIt().enable("table").parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert not [token for token in [*tokens, *inline] if token.type.startswith(("html", "link"))]
    assert any("a|b" in token.content for token in inline)


@pytest.mark.parametrize(
    "extra", [["--label", "name"], ["--label", CONTROL + "!"], ["--label", "y", "--save", CONTROL]]
)
def test_odd_names_in_messages_stay_plain_text(cutline, odd, extra):
    ran = cutline("choose", odd, "--score", CONTROL, *extra)
    assert ran.err
    assert not set("\x1b\x07\x9b\u202e") & set(ran.out + ran.err)


def started(*arguments, before="", **streams):
    script = f"{before}\nfrom cutline.cli import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script, *arguments], stderr=subprocess.PIPE, text=True, **streams
    )


def ended(process):
    errors = process.communicate(timeout=120)[1]
    return process.returncode, errors


def test_a_terminal_that_only_knows_ascii(odd):
    command = [sys.executable, "-m", "cutline", "evaluate", odd, "--label", "name", "--predicted", "said", "--json"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "垃圾邮件" in json.loads(out)["classes"]


PRINTING = [["evaluate", *BINARY], ["apply", "policy.json", "rows.csv"], ["--help"]]


@posix
@pytest.mark.parametrize("arguments", PRINTING, ids=lambda own: own[0])
def test_a_closed_pipe_ends_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        status, errors = ended(started(*arguments, stdout=pipe))
    assert (status != 0, errors) == (True, "")


@posix
@pytest.mark.parametrize("arguments", PRINTING, ids=lambda own: own[0])
def test_a_full_standard_output_is_one_line_of_error(arguments):
    with open("/dev/full", "wb") as full:
        status, errors = ended(started(*arguments, stdout=full))
    assert (status, errors.count("\n")) == (2, 1), errors
    assert "No space left" in errors


@posix
@pytest.mark.parametrize(
    "arguments",
    [
        ["apply", "policy.json", "rows.csv", "--output", "out.csv"],
        ["apply", "policy.json", "rows.csv", "--output", "out.parquet"],
        ["tally", *BINARY, "--save", "out.tally"],
        ["choose", *BINARY, "--save", "out.json"],
    ],
    ids=lambda own: own[-1],
)
def test_a_full_disk_leaves_no_half_file(arguments):
    before, limit = sorted(os.listdir()), "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))"
    status, errors = ended(started(*arguments, before=limit, stdout=subprocess.DEVNULL))
    assert (status, errors.count("\n"), sorted(os.listdir())) == (2, 1, before), errors
    assert "cannot write" in errors


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_while_writing_leaves_no_half_file(name):
    interrupt = (
        "import signal, cutline.rules.threshold as rules\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"rules.Threshold.decide = lambda *_: signal.raise_signal(signal.{name})"
    )
    before = sorted(os.listdir())
    status, errors = ended(started("apply", "policy.json", "rows.csv", "--output", "out.csv", before=interrupt))
    assert (status, errors.strip(), sorted(os.listdir())) == (128 + getattr(signal, name), "", before)


@posix
def test_ctrl_c_while_waiting_for_input_leaves_no_copy(folder):
    os.mkfifo("pipe")
    before, handler = sorted(os.listdir()), "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = started("evaluate", "pipe", *BINARY[1:], before=handler, env=os.environ | {"TMPDIR": str(folder)})
    with open("pipe", "wb", buffering=0) as pipe:
        # More than a pipe holds, so the command is surely reading when this returns.
        pipe.write(b"y,p\n" + b"1,0.5\n" * 100_000)
        process.send_signal(signal.SIGINT)
    status, errors = ended(process)
    assert (status, errors.strip(), sorted(os.listdir())) == (130, "", before)


def test_a_cost_file_with_an_empty_last_column(cutline):
    Path("saved.csv").write_text(Path("costs.csv").read_text().replace("\n", ",\r\n"))
    saved, plain = (
        cutline("evaluate", "rows.csv", *flags(SEVERAL), "--costs", own) for own in ("saved.csv", "costs.csv")
    )
    assert saved == plain
