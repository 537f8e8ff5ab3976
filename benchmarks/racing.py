"""One timing beside a peer's, its target, and the table that sums up many."""

import re
from typing import NamedTuple

import numpy as np
from pages import DOCS, fill, table
from timing import duration, timed

HEADERS = ["Work", "Against", "Ratio", "cutline, at the worst ratio", "The other"]


class Race(NamedTuple):
    work: str
    """Races of one work, on several shapes of input, share a line of the table."""
    shape: str
    ours: float
    peer: str
    theirs: float
    target: float
    is_cost: bool = False
    """The other is a plainer call, and the target the most that ours may cost. Else it is the least speed-up."""

    @property
    def ratio(self):
        return self.ours / self.theirs if self.is_cost else self.theirs / self.ours

    @property
    def missed(self):
        return bool(self.ratio > self.target if self.is_cost else self.ratio < self.target)

    def __str__(self):
        target = f"at most {self.target:g}" if self.is_cost else f"at least {self.target:g}"
        times = f"{duration(self.ours)} against {duration(self.theirs)} ({self.peer})"
        return f"{self.work} [{self.shape}]: {times}: {self.ratio:.2f}, {target}" + " MISSED" * self.missed


def race(work, shape, ours, peers, target, tolerance=1e-6):
    """Against the fastest peer. One that gives another answer still counts, but some peer must agree."""
    seconds, answer = timed(ours)
    times, agreeing = {}, False
    for name, call in peers.items():
        times[name], theirs = timed(call, budget=0.6)
        agreeing |= np.allclose(answer, theirs, rtol=0, atol=tolerance)
    if not agreeing:
        raise SystemExit(f"{work} [{shape}]: no peer agrees with {answer}")
    fastest = min(times, key=times.get)
    return Race(work, shape, seconds, fastest, times[fastest], target)


def line(races):
    worst = max(races, key=lambda each: each.ratio if each.is_cost else -each.ratio)
    low, high = (f"{end(each.ratio for each in races):.2g}" for end in (min, max))
    low, high = (f"{float(text):g}" for text in (low, high))
    ratio = (low if low == high else f"{low} to {high}") + (" times the cost" if worst.is_cost else " times as fast")
    peers = ", ".join(dict.fromkeys(each.peer for each in races))
    return [worst.work, peers, ratio, duration(worst.ours), duration(worst.theirs)]


def write(races):
    """Puts these races' lines in the manual's table. The lines of other works stay."""
    page = (DOCS / "performance.md").read_text()
    old = re.search(r"<!-- peers -->(.*?)<!-- end of peers -->", page, re.DOTALL)[1].strip().splitlines()[2:]
    lines = {cells[0]: cells for cells in (row[2:-2].split(" | ") for row in old)}
    for work in dict.fromkeys(each.work for each in races):
        lines[work] = line([each for each in races if each.work == work])
    fill("performance.md", "peers", table(HEADERS, lines.values()))
