"""What must hold for every interval in the catalogue, on samples drawn at random and in the corners."""

from itertools import pairwise
from math import isnan

import numpy as np
import pytest
from reference import binary_sample, class_sample, label_sample, noisier

import cutline as cl
from cutline.metrics.catalogue import find

EVERYTHING = {"cost_fp": 1, "cost_fn": 4, "max_fpr": 0.2}
TASKS = ["binary", "multiclass", "multilabel"]
SEEDS = range(25)


def drawn(task, seed):
    """From 4 to 400 rows; from no signal to no errors; balanced or rare; with or without ties."""
    random = np.random.default_rng([seed, len(task)])
    rows, separation = round(4 * 100 ** random.random()), random.choice([0.1, 1.5, 4, 12])
    if task == "multiclass":
        return class_sample(rows, random.choice([3, 12]), seed=seed, separation=separation)
    labels, scores = label_sample(rows, seed=seed, separation=separation)
    if task == "binary":
        labels, scores = binary_sample(rows, seed=seed, share=random.choice([0.03, 0.5, 0.9]), separation=separation)
    return labels, scores.round(1) if seed % 3 == 0 else scores


def options_for(labels, scores):
    if scores.ndim == 1:
        return EVERYTHING
    return {"classes": range(scores.shape[1])} if labels.ndim == 1 else {}


def intervals(labels, scores, **options):
    result = cl.evaluate(labels, scores, **options_for(labels, scores), **options)
    return {name: own for name, own in result.metrics.items() if not isnan(own.low)}


def reachable(name, labels, scores):
    """The values that any labels could give, for as many rows with scores among these."""
    rows, miss = len(labels), max(scores.max(), 1 - scores.min())
    by_name = {"coverage_error": (0, scores.shape[-1]), "brier": (0, 2)}
    if scores.ndim == 1:
        by_name = {
            "flagged": (0, rows),
            "cost": (0, 4 * rows),
            "partial_auc_raw": (0, 0.2),
            "partial_auc_mcclish": (0.8 / 1.8, 1),
            "prediction_bias": (scores.min() - 1, scores.max()),
            "brier": ((1 - miss) ** 2, miss**2),
            "log_loss": (-np.log(miss), -np.log(max(1 - miss, np.finfo(float).eps))),
        }
    return by_name.get(name, find(name).range)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", SEEDS)
def test_an_interval_lies_within_what_the_metric_can_reach(task, seed):
    labels, scores = drawn(task, seed)
    found = intervals(labels, scores)
    assert found
    for name, own in found.items():
        least, most = reachable(name, labels, scores)
        assert least - 1e-9 <= own.low <= own.value <= own.high <= most + 1e-9, name


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", SEEDS)
def test_four_times_the_same_rows_never_widen_an_interval(task, seed):
    labels, scores = drawn(task, seed)
    once, four_times = intervals(labels, scores), intervals(labels, scores, count=np.full(len(labels), 4))
    for name, own in once.items():
        width = (four_times[name].high - four_times[name].low) / (4 if find(name).total else 1)
        assert width <= own.high - own.low + 1e-9, name


def mendings(labels, scores):
    """The scores after each of a series of swaps, each of a positive with the negative just above it."""
    scores, order = scores.copy(), np.argsort(scores)
    while len(pairs := (labels[order][:-1] & ~labels[order][1:]).nonzero()[0]):
        places = pairs[len(pairs) // 2] + np.arange(2)
        scores[order[places]], order[places] = scores[order[places[::-1]]], order[places[::-1]]
        yield scores.copy()


@pytest.mark.parametrize(("positives", "negatives"), [(3, 3), (5, 200), (100, 900), (40, 8), (30, 30)])
@pytest.mark.parametrize("seed", range(3))
def test_mending_a_misordered_pair_never_moves_an_end_far_the_wrong_way(positives, negatives, seed):
    labels = np.arange(positives + negatives) >= negatives
    scores, random = np.linspace(0.01, 0.99, len(labels)), np.random.default_rng(seed)
    mixed = np.arange(max(0, negatives - 4), negatives + min(positives, 4))
    scores[mixed] = np.roll(scores[mixed], random.integers(1, len(mixed)))
    series = [intervals(labels, own) for own in (scores, *mendings(labels, scores))]
    assert len(series) > 1
    for before, after in pairwise(series):
        for name in before.keys() & after.keys():
            if (better := find(name).better) in ("higher", "lower"):
                worse_by = np.subtract((before[name].low, before[name].high), (after[name].low, after[name].high))
                width = before[name].high - before[name].low
                assert (worse_by * (1 if better == "higher" else -1)).max() <= 0.15 * width, name


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", SEEDS[:12])
def test_no_interval_has_zero_width_without_a_proof(task, seed):
    labels, scores = drawn(task, seed)
    assert [name for name, own in intervals(labels, scores).items() if own.low == own.high] == []
    twin = noisier(scores.clip(1e-9, 1 - 1e-9), 1e-9)
    try:
        comparison = cl.compare(labels, {"old": scores, "new": twin}, **options_for(labels, scores))
    except cl.InputError as error:
        assert "ranks negatives first" in str(error)  # noqa: PT017
        return
    assert [name for name, own in comparison.differences["new"].items() if own.low == own.high] == []


def test_a_model_against_itself_is_such_a_proof():
    labels, scores = binary_sample(20)
    change = cl.compare(labels, {"old": scores, "new": scores}).differences["new"]["roc_auc"]
    assert (change.low, change.high, "identical" in change.reason) == (0, 0, True)
