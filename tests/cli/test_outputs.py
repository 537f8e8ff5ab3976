"""What a command writes never harms its inputs, and lands whole or not at all."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cutline.cli import run

ROWS = "id,y,p\n" + "".join(f"{row},{row % 2},{(row % 2 + row / 40) / 2}\n" for row in range(40))
COLUMNS = ["--label", "y", "--score", "p"]
CHOOSE = ["choose", "t.csv", *COLUMNS, "--save", "q.json"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dir/_reports").mkdir(parents=True)
    for name in ("t.csv", "dir/part-1.csv", "linked.csv"):
        Path(name).write_text(ROWS)
    Path("dir/part-0.json").write_text('{"id": 50, "y": 1, "p": 0.7}\n')
    Path("dir/part-2.csv").symlink_to(tmp_path / "linked.csv")
    Path("scores.csv").write_text("p\n" + "0.2\n0.7\n" * 20)
    Path("q.json").write_text("the policy in use")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def cutline(*arguments, **streams):
    command = [sys.executable, "-m", "cutline", *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("evaluate dir --report dir/part-0.json", "is an input"),
        ("evaluate dir --report dir/new.json", "inside the input folder"),
        ("evaluate . --report dir/../new.json", "inside the input folder"),
        ("choose dir --save dir/policy.json", "inside the input folder"),
        ("choose dir --save linked.csv", "is an input"),
        ("tally dir --save dir/all.tally", "inside the input folder"),
        ("choose scores.csv --labels-from t.csv --same-order --save t.csv", "is an input"),
        ("tally t.csv --labels-from dir --id id --save dir/t.tally", "inside the input folder"),
        ("choose t.csv --save r.json --report ./r.json", "the same file"),
        ("choose t.csv --save q.json --report nodir/r.md", "cannot write nodir/r.md"),
        ("choose t.csv --save nodir/q.json --report r.md", "cannot write nodir/q.json"),
    ],
)
def test_a_refused_output_changes_nothing(command, reason, capsys):
    before = contents()
    assert run([*command.split(), *COLUMNS]) == 2
    assert reason in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("report", ["dir/report.md", "dir/_reports/r.json", "dir/.r.json", "dir.json"])
def test_a_report_that_a_folder_would_not_read_may_lie_in_it(report, capsys):
    for _ in range(2):
        assert run(["evaluate", "dir", *COLUMNS, "--report", report, "--json"]) == 0
        assert '"rows": 81' in capsys.readouterr().out


def test_a_file_on_standard_input_is_an_input():
    with open("t.csv") as rows:
        ran = cutline("choose", "-", *COLUMNS, "--save", "t.csv", stdin=rows)
    assert (ran.returncode, Path("t.csv").read_text()) == (2, ROWS)
    assert "is an input" in ran.stderr


def test_standard_output_may_not_lead_into_an_input_folder():
    with open("dir/result.json", "w") as result:
        ran = cutline("evaluate", "dir", *COLUMNS, "--json", stdout=result)
    assert (ran.returncode, Path("dir/result.json").read_text()) == (2, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_no_file_changes_when_the_result_cannot_be_printed():
    before = contents()
    with open("/dev/full", "w") as full:
        assert cutline(*CHOOSE, "--report", "r.md", stdout=full).returncode == 2
    assert contents() == before


@posix
def test_a_closed_pipe_still_gets_its_files():
    reading, writing = os.pipe()
    os.close(reading)
    assert cutline(*CHOOSE, stdout=writing).returncode == 141
    os.close(writing)
    assert "threshold" in Path("q.json").read_text()


SIGNALLED = """
import os, signal, sys
from cutline.cli import main, output

number = getattr(signal, sys.argv.pop(1))
signal.signal(number, getattr(signal, sys.argv.pop(1)))
output.show = lambda outline: signal.raise_signal(number)
main()
"""


@posix
@pytest.mark.parametrize(("name", "inherited"), [("SIGHUP", "SIG_DFL"), ("SIGTERM", "SIG_DFL"), ("SIGHUP", "SIG_IGN")])
def test_a_signal_leaves_no_temporary_file(name, inherited):
    before = contents()
    ran = subprocess.run([sys.executable, "-c", SIGNALLED, name, inherited, *CHOOSE, "--report", "r.md"])
    if inherited == "SIG_IGN":
        assert (ran.returncode, contents().keys() - before.keys()) == (0, {Path("r.md")})
    else:
        assert (ran.returncode, contents()) == (128 + getattr(signal, name), before)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_limit_on_address_space_gives_a_report_or_a_remedy_that_works():
    def limited(report):
        command = [sys.executable, "-m", "cutline", "evaluate", "t.csv", *COLUMNS, "--report", report]
        limit = 'ulimit -c 0; ulimit -v 8000000; exec "$@"'
        # Each thread reserves address space too, and a large machine would start many.
        few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2"}
        return subprocess.run(["sh", "-c", limit, "sh", *command], capture_output=True, text=True, env=few_threads)

    ran = limited("r.html")
    if ran.returncode == 0:
        assert "<svg" in Path("r.html").read_text("utf-8")
    else:
        assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
        assert "ulimit -v" in ran.stderr
        assert limited("r.md").returncode == 0


def test_a_report_is_drawn_where_python_prints_as_it_starts(tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text("import os; os.write(1, b'{Welcome}\\n\\xff and no line end')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run(["evaluate", "t.csv", *COLUMNS, "--report", "r.html"]) == 0
    assert "<svg" in Path("r.html").read_text("utf-8")


def test_a_painter_that_cannot_start_is_named(tmp_path, monkeypatch, capsys):
    Path("vl_convert.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    assert run(["evaluate", "t.csv", *COLUMNS, "--report", "r.html"]) == 2
    assert "cannot draw the charts: a library is missing" in capsys.readouterr().err
