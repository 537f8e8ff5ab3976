"""Timing, and the inputs that are timed."""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.special import expit, logit, softmax


def timed(work, budget=1.0, most=200):
    """The best of as many runs as fit the budget, and the result. Work that takes longer runs once."""
    best, spent = np.inf, 0.0
    for _ in range(most):
        started = time.perf_counter()
        result = work()
        took = time.perf_counter() - started
        best, spent = min(best, took), spent + took
        if spent > budget:
            break
    return best, result


def peak_of(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(*command):
    """Seconds, peak bytes and standard output of a whole process."""
    # A child's peak starts from its parent's, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; started = time.perf_counter(); "
        "subprocess.run(sys.argv[2:], check=True); "
        "print(time.perf_counter() - started, "
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], 'w'))"
    )
    with tempfile.NamedTemporaryFile("r") as figures:
        arguments = [sys.executable, "-c", measure, figures.name, *map(str, command)]
        output = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
        seconds, kibibytes = map(float, figures.read().split())
    return seconds, kibibytes * 1024, output


def cutline(*arguments):
    return run(sys.executable, "-m", "cutline", *arguments)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def machine(*packages):
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "polars", *packages))
    return (
        f"{model[1] if model else platform.processor()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}."
    )


def binary(rows, share=0.5, shape="continuous", dtype="float64", seed=0):
    """Integer labels and calibrated scores with an AUC of 0.86. Tied ones have two decimals; signed ones are logits."""
    random = np.random.default_rng(seed)
    label = (random.random(rows) < share).astype(np.int64)
    logits = 1.5 * (random.normal(size=rows) + 1.5 * label - 0.75) + logit(share)
    score = logits if shape == "signed" else expit(logits).round(2) if shape == "tied" else expit(logits)
    return label, score.astype(dtype)


def multiclass(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    label = random.permutation(rows) % classes
    latent = random.normal(size=(rows, classes))
    latent[np.arange(rows), label] += 2.5
    return label, softmax(2.5 * latent, axis=1)


def multilabel(rows, labels, seed=0):
    random = np.random.default_rng(seed)
    shares = np.geomspace(0.2, 0.005, labels)
    truth = (random.random((rows, labels)) < shares).astype(np.int64)
    return truth, expit(2 * (random.normal(size=truth.shape) + 2 * truth - 1) + logit(shares))


def guesses(label, classes, seed=0):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(label)) < 0.8, label, random.integers(classes, size=len(label)))
