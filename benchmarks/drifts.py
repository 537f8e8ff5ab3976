"""How often `drift` raises a false alarm, misses a shift, or passes one for stable."""

from functools import partial

import numpy as np
from harness import judged, repeated
from pages import table
from scipy.special import ndtr, ndtri

import cutline as cl

SIZES = (10, 100, 1000, 10_000, 1_000_000)
REFERENCE_ROWS = 20_000
THRESHOLD = float(ndtri(0.99))
# The reference is standard normal. These moves of its mean and its spread give a PSI of 0.1 on its deciles.
MEAN_AT_MARGIN, SPREAD_AT_MARGIN = 0.3235, 1.3275


def _healthy(random, rows):
    return random.normal(size=REFERENCE_ROWS), random.normal(size=rows), {"threshold": THRESHOLD}


def _small_reference(random, rows):
    return random.normal(size=100), random.normal(size=rows), {"threshold": THRESHOLD}


def _tied(random, rows):
    reference, new = (random.poisson(0.1, size).astype(float) for size in (REFERENCE_ROWS, rows))
    return reference, new, {"threshold": 2}


def _weighted(random, rows):
    """High scores are sampled more often, and weighted down for it."""
    new = random.normal(1, 1, rows)
    return random.normal(size=REFERENCE_ROWS), new, {"threshold": THRESHOLD, "weight": np.exp(-new)}


def _clustered(random, rows):
    cluster = np.arange(rows) % min(20, rows // 2)
    new = (random.normal(size=20)[cluster] + random.normal(size=rows)) / np.sqrt(2)
    return random.normal(size=REFERENCE_ROWS), new, {"threshold": THRESHOLD, "cluster": cluster}


def _by_period(random, rows):
    reference, new, options = _healthy(random, rows)
    return reference, new, options | {"by": np.arange(rows) % 50}


def _moved(mean, spread, random, rows):
    return random.normal(size=REFERENCE_ROWS), random.normal(mean, spread, rows), {}


def _tail(factor, random, rows):
    """Rows from just under the threshold cross it, within the top decile, until the flag rate is `factor` times 1%."""
    reference, new, options = _healthy(random, rows)
    crossing = (new < THRESHOLD) & (ndtr(new) > 1 - factor / 100)
    return reference, new + 1.0 * crossing, options


def usual_rule(reference, new):
    """Whether the plain PSI on the reference's deciles is over 0.1."""
    edges = np.unique(np.quantile(reference, np.arange(1, 10) / 10))
    then, now = (
        np.maximum(np.bincount(edges.searchsorted(scores, "right"), minlength=len(edges) + 1) / len(scores), 1e-4)
        for scores in (reference, new)
    )
    return (now - then) @ np.log(now / then) > 0.1


def _trial(world, rows, random):
    reference, new, options = world(random, rows)
    result = cl.drift(reference, new, **options)
    covered = result.psi.low <= 0.1 <= result.psi.high
    return result.status == "shifted", result.status == "stable", covered, usual_rule(reference, new)


def drift(repeats):
    shifted, stable, covered, usual = range(4)
    at_margin = {"mean": partial(_moved, MEAN_AT_MARGIN, 1), "spread": partial(_moved, 0, SPREAD_AT_MARGIN)}
    alarms = ("shifted", shifted, 0, 0.05)
    studies = [
        ("Healthy", _healthy, [alarms, ("stable", stable, 0, 1), ("PSI over 0.1", usual, 0, 1)]),
        ("Healthy, a reference of 100 rows", _small_reference, [alarms]),
        ("Healthy, 90% of scores tied", _tied, [alarms]),
        ("Healthy, weighted", _weighted, [alarms]),
        ("Healthy, 20 clusters", _clustered, [alarms]),
        ("Healthy, by 50 periods", _by_period, [alarms]),
        *(
            (
                f"The {name} moves PSI to 0.1",
                world,
                [alarms, ("stable", stable, 0, 0.05), ("covered", covered, 0.93, 1)],
            )
            for name, world in at_margin.items()
        ),
        ("The flag rate rises by a quarter", partial(_tail, 1.25), [alarms, ("stable", stable, 0, 0.05)]),
        ("The flag rate triples", partial(_tail, 3), [("shifted", shifted, 0, 1), ("PSI over 0.1", usual, 0, 1)]),
        ("The mean moves PSI to 0.24", partial(_moved, 0.5, 1), [("shifted", shifted, 0, 1)]),
    ]
    lines = []
    for title, world, figures in studies:
        runs = [repeated(partial(_trial, world, rows), repeats // (10 if rows > 10_000 else 1)) for rows in SIZES]
        for name, column, least, most in figures:
            lines.append([title, name, *(judged(f"{title}: {name}", run[:, column], least, most) for run in runs)])
    return table(["New rows", "Share that is", *(f"{rows:,} rows" for rows in SIZES)], lines)
