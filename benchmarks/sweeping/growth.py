"""How each command's time and memory grow with the rows."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from pages import fill, table
from timing import cutline, duration, peak_of, timed

from sweeping.calls import Calls
from sweeping.cases import Case

SIZES = [10_000, 100_000, 1_000_000, 10_000_000]
# The most that ten times the rows may cost.
MOST_TIME, MOST_MEMORY = 15, 11
_BOUND = {"require": ["fpr<=0.01"]}
_SHELL = {"container": "csv", "shell": True}
CASES = {
    "`roc_auc`": Case("roc_auc"),
    "`evaluate`": Case("evaluate"),
    "`evaluate`, 100 slices": Case("evaluate", options={"by": "slice"}, sizes={"slices": 100}),
    "`evaluate`, 5 classes": Case("evaluate", "multiclass", width=5),
    "`evaluate`, 5 labels": Case("evaluate", "multilabel", width=5),
    "`choose`": Case("choose", options=_BOUND),
    "`compare`": Case("compare", sizes={"models": 2}),
    "`calibrate`": Case("calibrate"),
    "`check`": Case("check", policy=_BOUND),
    "`drift`": Case("drift", options={"threshold": 0.5}),
    "`mistakes`, the worst 20": Case("mistakes", options={"top": 20}),
    "`bootstrap`, 100 resamples": Case("bootstrap", options={"resamples": 100}),
    "`cutline evaluate`, CSV": Case("evaluate", **_SHELL),
    "`cutline evaluate --stream`, CSV": Case("evaluate", options={"stream": True}, **_SHELL),
    "`cutline evaluate --report`, CSV": Case("evaluate", output="html", **_SHELL),
    "`cutline apply`, CSV to CSV": Case("apply", policy=_BOUND, **_SHELL),
    "`cutline tally`, CSV": Case("tally", **_SHELL),
}


def _cost(case, *, with_memory):
    """Seconds and peak bytes: of the whole process for a command, and beyond the input for a Python call."""
    with tempfile.TemporaryDirectory() as folder:
        calls = Calls(case, Path(folder))
        work = calls.ours()
        if case.shell:
            return min(cutline(*work.args[0])[:2] for _ in range(2))
        return timed(work, budget=1)[0], peak_of(work) if with_memory else None


def growth(largest, *, write):
    """Prints the table, and returns the steps that cost too much."""
    sizes = [rows for rows in SIZES if rows <= largest]
    headers = ["Work", *(f"{rows:,} rows" for rows in sizes), "Time, last step", "Memory, last step"]
    lines, misses = [], []
    for title, case in CASES.items():
        costs = [_cost(replace(case, rows=rows), with_memory=rows in sizes[-2:]) for rows in sizes]
        time, memory = (last / before for before, last in zip(*costs[-2:], strict=True))
        lines.append([title, *(duration(seconds) for seconds, _ in costs), f"{time:.1f}x", f"{memory:.1f}x"])
        print(*lines[-1], sep=" | ", file=sys.stderr, flush=True)
        for what, step, most in (("time", time, MOST_TIME), ("memory", memory, MOST_MEMORY)):
            if step > most:
                misses.append(f"{title}: ten times the rows take {step:.1f} times the {what}, over {most}")
    print(table(headers, lines))
    if write:
        fill("performance.md", "growth", table(headers, lines))
    return misses
