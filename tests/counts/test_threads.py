"""Threads keep to the CPUs that the process may use, change no answer, and survive a fork."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cutline as cl
from cutline.counts.arrays import in_parallel

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity and fork")


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(6)
    y = random.random(600_000) < 0.1
    return y, 0.2 * y + 0.8 * random.random(len(y))


@pytest.fixture
def most_threads(monkeypatch):
    """How many threads ran beside the caller's, as each one started."""
    start, before, counts = threading.Thread.start, threading.active_count(), [0]

    def counted(thread):
        counts.append(threading.active_count() - before + 1)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", counted)
    return lambda: max(counts)


def test_one_allowed_cpu_starts_no_thread(rows, most_threads):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        cl.evaluate(*rows)
    finally:
        os.sched_setaffinity(0, allowed)
    assert most_threads() == 0


def test_the_number_of_cpus_bounds_the_threads_and_changes_no_answer(rows, most_threads, monkeypatch):
    results = []
    for cpus in (1, 3):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cpus=cpus: set(range(cpus)))
        results.append((cl.evaluate(*rows).to_dict(), cl.bootstrap(rows[0][:20_000], rows[1][:20_000], resamples=200)))
    assert results[0] == results[1]
    assert most_threads() == 2


def test_a_failure_in_a_thread_reaches_the_caller_and_leaves_none_behind(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda number: 1 / number, range(-20, 20))
    assert threading.active_count() == before


def test_calls_from_several_threads_agree(rows):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: cl.roc_auc(*rows), range(3))) == {cl.roc_auc(*rows)}


FORKING = """
import os, signal, sys
import numpy as np
import cutline as cl

scores = np.random.default_rng(0).random(600_000)
labels = np.where(scores * np.arange(len(scores)) % 1 < 0.3, "1", "0").astype(sys.argv[1])
wanted = cl.evaluate(labels, scores).to_dict()
if not os.fork():
    signal.alarm(20)
    os._exit(cl.evaluate(labels, scores).to_dict() != wanted)
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.parametrize("labels", ["int64", "str"])
def test_a_forked_child_gives_the_same_answer(labels):
    assert subprocess.run([sys.executable, "-c", FORKING, labels], timeout=100).returncode == 0
