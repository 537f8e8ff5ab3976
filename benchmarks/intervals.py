"""Coverage and width of every interval, in settings drawn at random."""

from collections import defaultdict
from functools import partial
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
from harness import MISSES
from pages import table
from random_worlds import BinaryWorld, ClassWorld

import cutline as cl
from cutline.metrics.catalogue import find, lookup

COVERAGE, WIDTH, WIDTH_OF_AVERAGES, ENOUGH_ERRORS = 0.92, 1.5, 1.8, 10
WORST_SHOWN = 8


class Outcome(NamedTuple):
    """One metric in one setting."""

    world: object
    metric: str
    samples: int
    coverage: float
    width: float
    """The median width over 3.92 true standard deviations. NaN where too few errors are expected."""

    @property
    def target(self):
        return 0.89 if self.metric == "cost" and self.world.cost_sigma == 2 else COVERAGE

    @property
    def undercovers(self):
        return self.coverage < self.target - 2 * np.sqrt(self.target * (1 - self.target) / self.samples)

    @property
    def too_wide(self):
        return self.width > (WIDTH_OF_AVERAGES if isinstance(self.world, ClassWorld) else WIDTH)


def _evaluated(label, score, options):
    result = cl.evaluate(label, score, **options)
    weight = result.confusion.total if result.confusion else 1
    return {
        name: np.array([own.value, own.low, own.high]) / (weight if find(name).total else 1)
        for name, own in result.metrics.items()
    }


BOOTSTRAPPED = ("roc_auc", "average_precision", "recall", "mcc", "brier", "ks")


def _bootstrapped(label, score, options):
    options |= {"cost_fn": 1, "resamples": 100}
    found = {name: cl.bootstrap(label, score, name, **options) for name in BOOTSTRAPPED}
    functions = {"recall": lambda tally: tally.at(options["threshold"]).recall}
    # Each of its resamples takes the calibration fits.
    found["ece"] = cl.bootstrap(label, score, "ece", **options | {"resamples": 25})
    found |= {f"{name} as a function": cl.bootstrap(label, score, own, **options) for name, own in functions.items()}
    return {name: (own.value, own.low, own.high) for name, own in found.items()}


def _outcomes(estimate, repeats, seed, world):
    random, truth, figures = np.random.default_rng(seed), world.truth(), defaultdict(list)
    for _ in range(repeats):
        label, score, options = world.draw(random)
        if label.min() < label.max():
            for name, ends in estimate(label, score, options).items():
                figures[name].append(ends)
    outcomes = []
    for name, ends in figures.items():
        (value, low, high), record = np.array(ends).T, lookup(name) or find(name.split()[0])
        given, true = ~np.isnan(low), truth.get(name, truth.get(record.name))
        if 4 * given.sum() >= repeats and true is not None:
            slack = 1e-9 * abs(true)
            coverage = np.mean((low[given] <= true + slack) & (true - slack <= high[given]))
            judged = world.expected_errors(record, truth) >= ENOUGH_ERRORS
            width = np.median((high - low)[given]) / (3.92 * np.nanstd(value)) if judged else np.nan
            outcomes.append(Outcome(world, name, int(given.sum()), float(coverage), float(width)))
    return outcomes


def _confirmed(estimate, repeats, numbered):
    """Among thousands of figures some miss by luck alone, so a setting with a miss is run again at greater length."""
    seed, world = numbered
    outcomes = _outcomes(estimate, repeats, [seed, 0], world)
    if any(own.undercovers for own in outcomes):
        outcomes = _outcomes(estimate, 3 * repeats, [seed, 1], world)
    vars(world).pop("_population", None), vars(world).pop("_sampled_shares", None)
    return outcomes


def study(worlds, estimate, repeats, family):
    with Pool() as pool:
        parts = pool.map(partial(_confirmed, estimate, repeats), list(enumerate(worlds)), chunksize=1)
    return summarised(parts, repeats, family)


def summarised(parts, repeats, family):
    """The tables of each setting's outcomes, by the `family` of each metric. Any miss is noted."""
    outcomes, groups = [own for part in parts for own in part], defaultdict(list)
    for own in outcomes:
        groups[family(own.metric)].append(own)
    MISSES.extend(f"{own.metric} covers {own.coverage:.3f}: {own.world}" for own in outcomes if own.undercovers)
    MISSES.extend(f"{own.metric} has width {own.width:.2f}: {own.world}" for own in outcomes if own.too_wide)
    headers = [
        "Metric",
        "Figures",
        "Median coverage",
        "Lowest",
        "Short",
        "Widths",
        "Median width",
        "Widest",
        "Too wide",
    ]
    summary = table(headers, [_summary(name, group) for name, group in groups.items()])
    short = _worst(sorted(outcomes, key=lambda own: own.coverage))
    wide = _worst(sorted((own for own in outcomes if own.too_wide), key=lambda own: -own.width))
    paragraphs = [
        f"{len(parts)} settings, {repeats} samples each.",
        summary,
        table(
            ["Lowest coverage", "Metric", "Coverage"], [[o.world, f"`{o.metric}`", f"{o.coverage:.3f}"] for o in short]
        ),
        table(["Widest", "Metric", "Width"], [[own.world, f"`{own.metric}`", f"{own.width:.1f}"] for own in wide]),
    ]
    return "\n\n".join(paragraphs[: 4 if wide else 3])


def _summary(name, group):
    coverages, widths = [own.coverage for own in group], [own.width for own in group if not np.isnan(own.width)]
    return [
        name,
        f"{len(group):,}",
        f"{np.median(coverages):.3f}",
        f"{min(coverages):.3f}",
        sum(own.undercovers for own in group),
        f"{len(widths):,}",
        f"{np.median(widths):.2f}" if widths else "",
        f"{max(widths):.2f}" if widths else "",
        sum(own.too_wide for own in group),
    ]


def _worst(ordered):
    """The first outcome of each of the first few settings."""
    firsts = {}
    for own in ordered:
        firsts.setdefault(str(own.world), own)
    return list(firsts.values())[:WORST_SHOWN]


def drawn_worlds(kind, count, seed, wanted=lambda world: True):
    random, worlds = np.random.default_rng(seed), []
    while len(worlds) < count:
        if wanted(world := kind.at_random(random)):
            worlds.append(kind(**{name: getattr(world, name) for name in world.__dataclass_fields__}))
    return worlds


def _binary_family(name):
    if find(name).needs == "decisions" and name not in ("precision", "recall", "f1", "cost"):
        return "Other decision metrics"
    return (
        "Partial AUC"
        if name.startswith("partial")
        else "`roc_auc`, `gini`"
        if name in ("roc_auc", "gini")
        else f"`{name}`"
    )


def _class_family(name):
    record = find(name)
    if name in ("f1_macro", "precision_macro", "recall_macro", "roc_auc_macro", "average_precision_macro"):
        return f"`{name}`"
    return f"Other {record.average} averages" if record.average else "The rest"


def random_binary(repeats):
    return study(drawn_worlds(BinaryWorld, 250, 2024), _evaluated, repeats // 5, _binary_family)


def random_classes(repeats):
    return study(drawn_worlds(ClassWorld, 70, 2025), _evaluated, repeats // 10, _class_family)


def random_bootstrap(repeats):
    worlds = drawn_worlds(BinaryWorld, 16, 2026, lambda world: world.rows < 2000)
    return study(worlds, _bootstrapped, repeats // 10, "`{}`".format)
