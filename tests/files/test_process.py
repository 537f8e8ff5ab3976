"""What reading depends on in the process: its memory limit, and whether it was forked."""

import os
import subprocess
import sys

import psutil
import pytest

from cutline.files.memory_limit import cgroup_limits, memory_limit


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/a/b/c", {"a/memory.max": 700, "a/b/memory.max": 500, "a/b/c/memory.max": "max", "z/memory.max": 1}),
        ("5:cpu:/z\n4:blkio,memory:/a:1/b\n0::/", {"memory/a:1/memory.limit_in_bytes": 500}),
        ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": 500}),
        ("", {"memory.max": 500}),
    ],
)
def test_the_limit_of_a_nested_cgroup(membership, limits, tmp_path):
    (tmp_path / "cgroup").write_text(membership)
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    assert min(cgroup_limits(tmp_path / "cgroup", tmp_path)) == 500


def test_a_limit_without_the_resource_module(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setitem(sys.modules, "resource", None)
    assert memory_limit() <= psutil.virtual_memory().total


FORKING = """
import os, signal, sys
import cutline as cl
import polars as pl

def file():
    cl.roc_auc("y", "p", data="t.csv")

def dates():
    cl.evaluate([0, 1], [0.2, 0.7], by={"day:month": ["2024-03-01", "2024-04-01"]})

def arrays():
    cl.evaluate([0, 1], [0.2, 0.7])

def frame():
    cl.evaluate([0, 1], [0.2, 0.7]).curve("roc")

def text_column():
    cl.evaluate("y", "p", by="g", data=pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7], "g": ["a", "b"]}))

def records():
    cl.evaluate([0, 1], [{"0": 0.8, "1": 0.2}, {"0": 0.3, "1": 0.7}])

def chart():
    cl.evaluate([0, 1], [0.2, 0.7]).plot("roc", "roc.png")

def polars():
    pl.read_csv("t.csv")

globals()[sys.argv[1]]()
if not os.fork():
    signal.alarm(30)
    try:
        globals()[sys.argv[2]]()
        print("works", flush=True)
    except cl.InputError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")
@pytest.mark.parametrize(
    ("parent", "child", "outcome"),
    [
        ("file", "file", '"spawn"'),
        ("dates", "dates", '"spawn"'),
        ("polars", "file", '"spawn"'),
        ("file", "frame", '"spawn"'),
        ("file", "text_column", '"spawn"'),
        ("records", "records", '"spawn"'),
        ("chart", "chart", "works"),
        ("file", "arrays", "works"),
        ("arrays", "file", "works"),
    ],
)
def test_a_forked_child_never_hangs(parent, child, outcome, tmp_path):
    (tmp_path / "t.csv").write_text("y,p\n0,0.2\n1,0.7\n")
    ran = subprocess.run([sys.executable, "-c", FORKING, parent, child], cwd=tmp_path, capture_output=True, text=True)
    assert outcome in ran.stdout, ran.stderr
