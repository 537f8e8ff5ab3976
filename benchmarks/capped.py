"""Runs work in a child process, under a cap on its time and its memory. Linux only."""

import multiprocessing
import os
import pkgutil
import re
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cutline

MOST_BYTES = 6 * 2**30
# Each child is a copy of a process that has only imported, so it starts at once and inherits no threads.
_CONTEXT = multiprocessing.get_context("forkserver")
_OURS = [module.name for module in pkgutil.walk_packages(cutline.__path__, "cutline.") if "__" not in module.name]
_CONTEXT.set_forkserver_preload(["__main__", "polars", "scipy.optimize", "scipy.stats", *_OURS])


class Run(NamedTuple):
    told: list
    """What the work passed to its `tell`, also if it was then stopped."""
    seconds: float
    peak: int
    failure: str | None


def _start(work, sender, folder):
    os.setpgid(0, 0)
    tempfile.tempdir = os.environ["TMPDIR"] = folder
    work(sender.send)
    sender.send(_peak(os.getpid()))


def _peak(process):
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def in_child(work, seconds, most_bytes=MOST_BYTES):
    """Calls `work(tell)`, with a temporary folder of its own. The cap is on resident memory, looked at often."""
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    told, failure, peak = [], None, 0
    with tempfile.TemporaryDirectory() as folder:
        child = _CONTEXT.Process(target=_start, args=(work, sender, folder))
        child.start()
        sender.close()
        started = time.monotonic()
        try:
            while failure is None:
                if receiver.poll(0.05):
                    told.append(receiver.recv())
                elif (peak := max(peak, _peak(child.pid))) > most_bytes:
                    failure = f"over {most_bytes / 2**30:g} GiB"
                elif time.monotonic() - started > seconds:
                    failure = f"over {seconds:g} s"
        except EOFError:
            child.join()
            peak, failure = (peak, f"exit status {child.exitcode}") if child.exitcode else (told.pop(), None)
        finally:
            # The group holds the child and any command that it started.
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.join()
    return Run(told, time.monotonic() - started, peak, failure)
