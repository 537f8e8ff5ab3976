"""A slow command shows what it is doing on a terminal, and nowhere else."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import cutline as cl

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

ROWS = "y,p,q,g\n" + "".join(f"{row % 2},{(row % 2 + row / 40) / 2},{row / 40},{row % 3}\n" for row in range(40))
COLUMNS = "--label y --score p"
# The stage that is named waits until its description has been drawn, so no test depends on the machine's speed.
HELD_UP = """
import sys, threading
from cutline import progress
from cutline.cli import main, status_line

wanted, drawn = sys.argv.pop(1), threading.Event()
draw, during = status_line._StatusLine._draw, progress._during

def drawing(line, text):
    draw(line, text)
    if wanted in text:
        drawn.set()

@progress.contextmanager
def waiting(stage, stages):
    with during(stage, stages):
        if stage.description == wanted:
            drawn.wait(20)
        yield stage

status_line.PATIENCE = 0 if wanted else 1000
status_line._StatusLine._draw, progress._during = drawing, waiting
main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(ROWS)
    cl.choose("y", "p", data="t.csv").policy.save("policy.json")


def held_up(stage, command):
    return [sys.executable, "-c", HELD_UP, stage, *command.split()]


def on_terminal(stage, command, columns=80):
    """All that the command sends to a terminal that is both its standard output and its standard error."""
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with subprocess.Popen(held_up(stage, command), stdout=theirs, stderr=theirs, env=os.environ | {"NO_COLOR": "1"}):
        os.close(theirs)
        sent = b""
        with suppress(OSError):
            while part := os.read(ours, 4096):
                sent += part
    os.close(ours)
    return sent.decode()


def left_on_screen(sent):
    lines = []
    for line in sent.split("\r\n"):
        shown = ""
        for text in line.split("\r"):
            shown = text + shown[len(text) :]
        lines.append(shown.rstrip())
    return lines


@pytest.mark.parametrize(
    ("stage", "command"),
    [
        ("Reading", f"evaluate t.csv {COLUMNS}"),
        ("Sorting the scores", f"choose t.csv {COLUMNS}"),
        ("Working through the slices", f"evaluate t.csv {COLUMNS} --by g"),
        ("Writing the report", f"evaluate t.csv {COLUMNS} --report r.md"),
        ("Counting", f"evaluate t.csv {COLUMNS} --stream --table metrics"),
        ("Comparing the models", f"compare t.csv {COLUMNS} --score q"),
        ("Writing", "apply policy.json t.csv --output out.csv"),
        ("Checking", "evaluate t.csv --label g --score p"),
    ],
)
def test_a_slow_stage_is_shown_and_then_rubbed_out(stage, command):
    slow, quick = on_terminal(stage, command), on_terminal("", command)
    assert f"  {stage}" in slow
    assert "\r" not in quick.replace("\r\n", "")
    assert left_on_screen(slow) == left_on_screen(quick)


def test_the_line_fits_a_narrow_terminal():
    sent = on_terminal("Writing", "apply policy.json t.csv --output out.csv", columns=16)
    *drawn, _ = sent.partition("\r\n")[0].split("\r")
    assert 0 < max(map(len, drawn)) < 16


def test_a_pipe_gets_nothing():
    ran = subprocess.run(held_up("Reading", f"evaluate t.csv {COLUMNS}"), capture_output=True, check=True)
    assert ran.stderr == b""
    assert b"\r" not in ran.stdout
