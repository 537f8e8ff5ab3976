"""Looks for slow cases: draws commands, options and shapes at random, and names the worst.

    python benchmarks/sweep.py [--seconds 300] [--seed 0] [--only PATTERN] [--largest 1000000] [--cpu]
    python benchmarks/sweep.py --case SEED [--profile]
    python benchmarks/sweep.py --growth [--write] [--largest 1000000]

Each case is timed to its whole answer, against the fastest peer that does the job or, with none, against a plain
`evaluate` of the same rows. sweeping/cases.py states the ranges. A peer's time includes getting its arrays out of the
same container and, beside the command line, starting a script. It exits with 1 if a case crashed or ran out of time.

--growth times each command at four sizes instead, and exits with 1 if time or memory grows too fast.
"""

import argparse
import cProfile
import os
import pstats
import re
import sys
import tempfile
import time
import traceback
import warnings
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from capped import in_child
from sweeping import peers
from sweeping.calls import Calls
from sweeping.cases import Case, drawn
from sweeping.growth import SIZES, growth
from timing import duration

import cutline as cl

WORST = 10
SECONDS_FOR_A_CASE = 30
# Nobody waits for less, so a rival's time counts as at least this. Otherwise the smallest cases would fill the list.
UNNOTICED = 0.02
PLAIN = "a plain evaluate"


class Timing(NamedTuple):
    case: Case
    ours: float
    rival: str
    theirs: float

    @property
    def ratio(self):
        return self.ours / max(self.theirs, UNNOTICED)

    def __str__(self):
        times = f"{duration(self.ours)} against {duration(self.theirs)} for {self.rival}"
        return f"{self.ratio:6.1f}x  {times}\n{_described(self.case)}"


def _described(case):
    return f"         {case}\n         python benchmarks/sweep.py --case {case.seed}"


def _processor_time():
    return time.process_time() + sum(os.times()[2:4])


def _seconds(work, clock):
    """A first run also loads code, so quick work runs again."""
    times = []
    while len(times) < 2 and sum(times) < 0.7:
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def _measure(case, clock, tell):
    """Tells cutline's seconds as soon as they are known, and then each rival's: None until it has ended."""
    warnings.simplefilter("ignore")
    try:
        calls = Calls(case, Path(tempfile.gettempdir()))
        tell(("cutline", _seconds(calls.ours(), clock)))
        rivals = peers.peers_of(calls)
        fetch = _seconds(peers.fetching(calls), clock) if rivals and "Polars" not in rivals else 0
        for name, work in (rivals or {PLAIN: calls.plain_evaluate()}).items():
            tell((name, None))
            tell((name, fetch + _seconds(work, clock)))
    except (cl.InputError, cl.Infeasible) as refusal:
        tell(("refused", str(refusal).strip().partition("\n")[0]))
    except Exception:
        tell(("crashed", traceback.format_exc(-2).strip()))


@cache
def _start_up(peer, clock):
    return _seconds(partial(peers.start_script, peer), clock)


def outcome(case, clock):
    """A Timing, or else why there is none: "refused", "crashed" or "failed", and the reason."""
    run = in_child(partial(_measure, case, clock), SECONDS_FOR_A_CASE)
    told = dict(run.told)
    for kind in told.keys() & {"refused", "crashed"}:
        return kind, told[kind]
    if len(told) < 2:
        return "failed", run.failure
    ours = told.pop("cutline")
    # A rival that had to be stopped took at least the rest of the time.
    told = {name: own for name, own in told.items() if own is not None} or dict.fromkeys(told, run.seconds - ours)
    told = {name: own + (_start_up(name, clock) if case.shell and name != PLAIN else 0) for name, own in told.items()}
    fastest = min(told, key=told.get)
    return Timing(case, ours, fastest, told[fastest])


def sweep(first_seed, seconds, only, largest, clock):
    """Prints the worst cases, and returns those that crashed or ran out of time."""
    deadline, timings, refused, faults = time.monotonic() + seconds, [], 0, []
    for case in map(drawn, count(first_seed)):
        if time.monotonic() > deadline:
            break
        if not re.search(only, str(case)) or case.cells > largest:
            continue
        found = outcome(case, clock)
        if isinstance(found, Timing):
            timings.append(found)
            print(f"{case.seed}: {found.ratio:.1f}x {found.rival}, {duration(found.ours)}: {case}", file=sys.stderr)
        elif found[0] == "refused":
            refused += 1
            print(f"{case.seed}: refused: {found[1]} {case}", file=sys.stderr)
        else:
            faults.append(f"{found[0]}: {found[1]}\n{_described(case)}")
    print(f"\n{len(timings)} cases timed from seed {first_seed}; {refused} more were refused as bad or infeasible.")
    for title, own in (
        ("the fastest peer", [timing for timing in timings if timing.rival != PLAIN]),
        (PLAIN, [timing for timing in timings if timing.rival == PLAIN]),
    ):
        slower = sum(timing.ratio > 1 for timing in own)
        print(f"\nAgainst {title}, {slower} of {len(own)} take longer. The worst, as times the cost:")
        print(*sorted(own, key=lambda timing: -timing.ratio)[:WORST], sep="\n")
    return faults


def profile(case):
    with tempfile.TemporaryDirectory() as folder:
        work = Calls(replace(case, shell=False), Path(folder)).ours()
        with cProfile.Profile() as profiler:
            work()
    pstats.Stats(profiler).sort_stats("cumulative").print_stats("cutline", 45)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=300, help="how long to keep drawing")
    parser.add_argument("--seed", type=int, default=0, help="the first case; the others count up from it")
    parser.add_argument("--only", default="", help="run the cases whose description matches this pattern")
    parser.add_argument("--case", type=int, help="run this one case")
    parser.add_argument("--profile", action="store_true", help="with --case: show where the time goes, in Python")
    parser.add_argument("--growth", action="store_true", help="time each command at four sizes")
    parser.add_argument("--largest", type=int, default=SIZES[-1], help="the most scores in a case")
    parser.add_argument("--cpu", action="store_true", help="go by processor time, as suits a busy machine")
    parser.add_argument("--write", action="store_true", help="with --growth: fill docs/performance.md")
    arguments = parser.parse_args()
    clock = _processor_time if arguments.cpu else time.perf_counter
    if arguments.case is not None:
        case = drawn(arguments.case)
        if arguments.profile:
            print(case)
            return profile(case)
        found = outcome(case, clock)
        return print(found if isinstance(found, Timing) else f"{found[0]}: {found[1]}\n{_described(case)}")
    if arguments.growth:
        faults = growth(arguments.largest, write=arguments.write)
    else:
        faults = sweep(arguments.seed, arguments.seconds, arguments.only, arguments.largest, clock)
    return "\n".join(["", *faults]) if faults else None


if __name__ == "__main__":
    sys.exit(main())
