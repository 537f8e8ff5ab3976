"""Checks the statistics by simulation, and fills the tables of docs/methods.md.

    python benchmarks/simulate.py [--repeats 1000] [--write] [STUDY...]

It exits with 1 if a figure misses its target by more than two standard errors of the simulation.
"""

import argparse
import sys
from functools import partial

import numpy as np
from drifts import drift
from estimators import estimators
from groups import at_bounds, bound_comparisons, ordered_classes, slice_differences
from harness import MISSES, judged, repeated
from intervals import random_binary, random_bootstrap, random_classes
from pages import fill, table
from scipy.stats import norm
from tables import band_findings, random_tables
from teams import teams
from values import values
from verdicts import checks, findings, gates
from worlds import Binormal, multiclass, multilabel

import cutline as cl


def covered(result, truth, names):
    """For each metric: whether its interval holds the truth, its value, and the interval's width."""
    estimates = [result[name] for name in names]
    return [
        (np.nan if np.isnan(own.low) else own.low <= truth[name] <= own.high, own.value, own.high - own.low)
        for name, own in zip(names, estimates, strict=True)
    ]


def with_width(name, outcomes, most=1.0):
    """A metric's coverage and, in brackets, its median width over 3.92 true standard deviations."""
    inside, values, widths = outcomes.T
    return f"{judged(name, inside, 0.92, most)} ({np.nanmedian(widths) / (3.92 * np.nanstd(values)):.1f})"


LEADING = ["roc_auc", "average_precision", "recall", "precision", "f1"]
OTHERS = [
    *("accuracy", "balanced_accuracy", "specificity", "npv", "mcc", "kappa", "lift", "lr_positive", "lr_negative"),
    *(
        "flag_rate",
        "partial_auc_raw",
        "prediction_bias",
        "brier",
        "log_loss",
        "calibration_slope",
        "calibration_intercept",
    ),
]


def plain(world, rows, random):
    return *world.draw(random, rows), {}


def clustered(world, clusters, random):
    label, score, cluster = world.draw_clustered(random, clusters, 8)
    return label, score, {"cluster": cluster}


def weighted(world, rows, random):
    return *world.draw(random, rows), {"weight": random.lognormal(0, 1, rows)}


def down_sampled(world, rows, random):
    label, score = world.draw(random, rows)
    kept = label | (random.random(rows) < 0.1)
    return label[kept], score[kept], {"prevalence": world.prevalence}


def down_sampled_by_weight(world, rows, random):
    label, score, _ = down_sampled(world, rows, random)
    return label, score, {"weight": np.where(label, 1.0, 10.0)}


def _coverage_trial(sample, threshold, truth, random):
    label, score, options = sample(random)
    return covered(cl.evaluate(label, score, threshold=threshold, max_fpr=0.2, **options), truth, LEADING + OTHERS)


def coverage(repeats):
    settings = [
        ("15 positives in 300 rows, AUC 0.85", plain, Binormal(0.85, 0.05), 300),
        ("15 positives in 300 rows, AUC 0.98", plain, Binormal(0.98, 0.05), 300),
        ("15 positives in 3,000 rows, AUC 0.9", plain, Binormal(0.9, 0.005), 3000),
        ("50 positives in 500 rows, AUC 0.98", plain, Binormal(0.98, 0.1), 500),
        ("The same, positives twice as spread", plain, Binormal(0.98, 0.1, 2), 500),
        ("50 positives in 100 rows, AUC 0.7", plain, Binormal(0.7, 0.5), 100),
        ("Large: 10,000 rows, 20% positive, AUC 0.85", plain, Binormal(0.85, 0.2), 10_000),
        ("Large: 10,000 rows, 50% positive, AUC 0.98", plain, Binormal(0.98, 0.5), 10_000),
        ("200 clusters of 8 rows, about 110 with positives", clustered, Binormal(0.85, 0.2), 200),
        ("Log-normal weights, 1,500 rows", weighted, Binormal(0.85, 0.2), 1500),
        ("Negatives sampled 1 in 10, `prevalence`", down_sampled, Binormal(0.9, 0.02), 10_000),
        ("Negatives sampled 1 in 10, `weight`", down_sampled_by_weight, Binormal(0.9, 0.02), 10_000),
    ]
    rows = []
    for title, sampler, world, size in settings:
        threshold = float(world.probability(world.gap / 2 + 0.3))
        trial = partial(_coverage_trial, partial(sampler, world, size), threshold, world.truth(threshold, max_fpr=0.2))
        outcomes, most = repeated(trial, repeats).swapaxes(0, 1), 0.97 if title.startswith("Large") else 1
        leading = [with_width(f"{title}, {name}", own, most) for name, own in zip(LEADING, outcomes, strict=False)]
        worst = len(LEADING) + np.nanmean(outcomes[len(LEADING) :, :, 0], axis=1).argmin()
        name = (LEADING + OTHERS)[worst]
        rows.append([title, *leading, f"{judged(f'{title}, {name}', outcomes[worst, :, 0], 0.92)} `{name}`"])
    return table(["Sample", *(f"`{name}`" for name in LEADING), f"Lowest of {len(OTHERS)} others"], rows)


AVERAGES = ["f1_macro", "roc_auc_macro", "f1_micro", "recall_macro", "average_precision_macro"]


def _class_trial(draw, truth, random):
    return covered(cl.evaluate(*draw(random)), truth, AVERAGES)


def classes(repeats):
    def skewed(count, ratio):
        return ratio ** np.arange(count) / (ratio ** np.arange(count)).sum()

    zipf = 1 / np.arange(1, 151)
    settings = [
        ("5 classes, 400 rows, the rarest 3%", multiclass, skewed(5, 0.5), 400),
        ("12 classes, 2,000 rows, the rarest 0.6%", multiclass, skewed(12, 0.7), 2000),
        ("5 classes, 10,000 rows", multiclass, skewed(5, 0.5), 10_000),
        ("100 equal classes, 500 rows", multiclass, skewed(100, 1.0), 500),
        ("150 classes by Zipf's law, 3,000 rows", multiclass, zipf / zipf.sum(), 3000),
        ("6 labels, 600 rows, from 40% to 3%", multilabel, np.geomspace(0.4, 0.03, 6), 600),
    ]
    rows = []
    for title, world, shares, size in settings:
        truth = cl.evaluate(
            *world(np.random.default_rng(1), min(1_000_000, 30_000_000 // len(shares)), shares)
        ).to_flat_dict()
        trial = partial(_class_trial, partial(world, rows=size, shares=shares), truth)
        outcomes = repeated(trial, repeats // (2 if len(shares) < 50 else 5)).swapaxes(0, 1)
        rows.append(
            [title, *(with_width(f"{title}, {name}", own) for name, own in zip(AVERAGES, outcomes, strict=True))]
        )
    return table(["Sample", *(f"`{name}`" for name in AVERAGES)], rows)


COMPARED = ["roc_auc", "average_precision", "accuracy", "f1", "recall", "brier"]


def _equal_models(world, rows, kind, random):
    cluster = np.arange(rows) // (8 if kind == "cluster" else 1)

    def noise():
        return (random.normal(size=rows)[cluster] + random.normal(size=rows)) / np.sqrt(2)

    label, common = noise() < norm.ppf(world.prevalence), noise()
    models = {name: world.scores(label, 0.8 * common + 0.6 * noise()) for name in ("old", "new")}
    options = {"cluster": {"cluster": cluster}, "weight": {"weight": random.lognormal(0, 1, rows)}}.get(kind, {})
    options |= {"match": "fpr=0.05"} if kind == "match" else {"threshold": world.prevalence}
    differences = cl.compare(label, models, **options).differences["new"]
    return [differences[name].p_value < 0.05 for name in COMPARED]


def _slices(world, kind, random):
    label, score, cluster = (
        world.draw_clustered(random, 1000, 8) if kind == "cluster" else (*world.draw(random, 6000), None)
    )
    shares = np.geomspace(1, 0.05, 20)
    country = random.choice(20, len(label), p=shares / shares.sum())
    if cluster is not None:
        country = country[cluster]
    if kind == "planted":
        score = np.where(
            country == 3, Binormal(0.65, world.prevalence).scores(label, random.normal(size=len(label))), score
        )
    result = cl.evaluate(label, score, by=country, cluster=cluster)
    found = [finding.message for finding in result.findings if finding.code == "weak-slice"]
    return any('"3"' in message for message in found) if kind == "planted" else bool(found)


def comparison(repeats):
    settings = [
        ("1,000 rows, 20% positive", Binormal(0.85, 0.2), 1000, "plain"),
        ("1,000 rows, 3% positive", Binormal(0.85, 0.03), 1000, "plain"),
        ("200 clusters of 8 rows", Binormal(0.85, 0.2), 1600, "cluster"),
        ("Log-normal weights, 1,500 rows", Binormal(0.85, 0.2), 1500, "weight"),
        ("Matched at FPR 0.05, 1,000 rows", Binormal(0.85, 0.2), 1000, "match"),
    ]
    rows = []
    for title, *setting in settings:
        outcomes = repeated(partial(_equal_models, *setting), repeats // (2 if setting[-1] == "match" else 1)).T
        rows.append(
            [
                title,
                *(judged(f"{title}, {name}", own, most=0.065) for name, own in zip(COMPARED, outcomes, strict=True)),
            ]
        )
    slices = [
        [title, judged(title, repeated(partial(_slices, Binormal(0.85, 0.2), kind), repeats // 2), *target)]
        for title, kind, target in (
            ("20 healthy slices of 6,000 rows", "plain", (0, 0.065)),
            ("20 healthy slices of 1,000 clusters of 8 rows", "cluster", (0, 0.065)),
            ("One slice of about 570 rows has AUC 0.65 among 0.85", "planted", (0.9, 1)),
        )
    ]
    called = table(["Equal models called different", *(f"`{name}`" for name in COMPARED)], rows)
    return f"{called}\n\n{table(['Data', 'Data sets with `weak-slice`'], slices)}"


TWO_APART = Binormal(float(norm.cdf(np.sqrt(2))), 0.2)
# Tied scores are the latent ones rounded down to this step.
STEP = 0.25


def _true_counts(threshold, kind):
    if threshold is None:
        return TWO_APART.counts(np.inf)
    return TWO_APART.counts(np.ceil(threshold / STEP) * STEP if kind == "tied" else threshold)


def _guarantee_trial(bounds, kind, random):
    options = {}
    if kind == "cluster":
        label, score, options["cluster"] = TWO_APART.draw_clustered(random, 625, 8)
    else:
        label, score = TWO_APART.draw(random, 5000)
    if kind == "weight":
        options["weight"] = random.lognormal(0, 1, len(label))
    latent = TWO_APART.latent(score)
    try:
        choice = cl.choose(
            label, np.floor(latent / STEP) * STEP if kind == "tied" else latent, require=bounds, **options
        )
    except cl.Infeasible:
        return [False, np.nan, np.nan, True]

    def breaks(threshold):
        counts = _true_counts(threshold, kind)
        return not all(bound.met_by(counts) for bound in choice.record.goal.requirements)

    in_sample = choice.to_dict()["alternatives"]["in_sample"]["threshold"]
    return [breaks(choice.threshold), breaks(in_sample), _true_counts(choice.threshold, kind).recall, False]


def guarantees(repeats):
    goals = [
        ["fpr<=0.01"],
        ["recall>=0.95"],
        ["precision>=0.8"],
        ["precision>=0.7", "recall>=0.6"],
        ["fpr<=0.1", "precision>=0.7"],
    ]
    settings = [(bounds, kind) for kind in ("continuous", "tied") for bounds in goals]
    settings += [(bounds, kind) for kind in ("cluster", "weight") for bounds in (goals[0], goals[2])]
    rows = []
    for bounds, kind in settings:
        title = " and ".join(f"`{bound}`" for bound in bounds)
        broken, naive, recall, refused = repeated(partial(_guarantee_trial, bounds, kind), repeats // 2).T
        kept = ""
        if bounds == ["precision>=0.8"] and kind == "continuous":
            counts = TWO_APART.counts(np.linspace(0, 4, 40_001))
            kept = judged("recall kept", np.nan_to_num(recall) / counts.recall[counts.precision >= 0.8].max(), 0.85)
        data = {"cluster": "clusters (approximate)", "weight": "weights (approximate)"}.get(kind, kind)
        rows.append(
            [
                title,
                data,
                judged(f"{title}, {kind}", broken, most=0.05),
                f"{np.nanmean(naive):.3f}",
                f"{refused.mean():.3f}",
                kept,
            ]
        )
    return table(["Requirement", "Data", "Broken", "Broken in-sample", "Infeasible", "Ideal recall kept"], rows)


def _forecast_trial(world, random):
    choice = cl.choose(*world.draw(random, 800))
    true, expected = world.counts(world.latent(choice.threshold)).f1, choice.expected["f1"]
    return [choice["f1"].value - true, expected.value - true, expected.low <= true <= expected.high]


def _label_forecast_trial(shares, random):
    choice = cl.choose(*multilabel(random, 800, shares))
    worlds = [Binormal(TWO_APART.auc, share) for share in shares]
    each = [
        world.counts(world.latent(threshold))
        for world, threshold in zip(worlds, choice.threshold.values(), strict=True)
    ]
    true, expected = cl.average("f1", each), choice.expected["f1_macro"]
    return [choice["f1_macro"].value - true, expected.value - true, expected.low <= true <= expected.high]


def forecast(repeats):
    settings = [
        (f"Best F1: 800 rows, 60 positives, AUC {auc}", partial(_forecast_trial, Binormal(auc, 0.075)), 2)
        for auc in (0.8, 0.92)
    ]
    settings.append(
        (
            "Macro F1, a threshold for each of 6 labels: 800 rows",
            partial(_label_forecast_trial, np.geomspace(0.3, 0.03, 6)),
            8,
        )
    )
    rows = []
    for title, trial, fewer in settings:
        naive, honest, inside = repeated(trial, repeats // fewer).T
        rows.append([title, f"{naive.mean():.3f}", judged(title, honest, -0.015, 0.015), f"{inside.mean():.3f}"])
    return table(["Goal", "Bias in-sample", "Bias of the forecast", "Range holds the truth"], rows)


def main():
    intervals = (coverage, classes, random_binary, random_classes, random_bootstrap, random_tables)
    decisions = (
        comparison,
        gates,
        findings,
        band_findings,
        guarantees,
        teams,
        values,
        checks,
        drift,
        estimators,
        forecast,
    )
    of_groups = (at_bounds, bound_comparisons, slice_differences, ordered_classes)
    studies = {study.__name__: study for study in (*intervals, *of_groups, *decisions)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(studies), help=", ".join(studies))
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--write", action="store_true", help="fill docs/methods.md")
    arguments = parser.parse_args()
    for name in arguments.studies:
        text = studies[name](arguments.repeats)
        print(f"\n## {name}\n\n{text}", flush=True)
        if arguments.write:
            fill("methods.md", name, text)
    print("", *MISSES, sep="\n")
    return bool(MISSES)


if __name__ == "__main__":
    sys.exit(main())
