"""Repeats a trial on all cores, and keeps the figures that miss their targets."""

from functools import partial
from multiprocessing import Pool

import numpy as np

MISSES = []


def repeated(trial, repeats):
    with Pool() as pool:
        return np.array(pool.map(partial(_seeded, trial), range(repeats), chunksize=25), float)


def _seeded(trial, seed):
    return trial(np.random.default_rng([2024, seed]))


def judged(name, outcomes, least=0.0, most=1.0):
    """The mean of the outcomes, marked where it misses its target."""
    outcomes = outcomes[~np.isnan(outcomes)]
    mean, error = outcomes.mean(), outcomes.std() / np.sqrt(len(outcomes))
    if not least - 2 * error <= mean <= most + 2 * error:
        MISSES.append(f"{name}: {mean:.3f} is outside {least} to {most}")
    return f"{mean:.3f}" + ("" if least <= mean <= most else " (!)")
