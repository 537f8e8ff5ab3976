"""Slices and classes that are worked on together, as arrays, must get what each would get alone."""

import numpy as np
import pytest

import cutline as cl
from cutline.counts import lookup, rare
from cutline.counts.rows import Rows
from cutline.evaluation.classes import class_views
from cutline.sources import stacks

ROWS = 400
SAMPLES = {
    "plain": lambda random: {},
    "weights": lambda random: {"weight": random.lognormal(0, 1, ROWS)},
    "counts": lambda random: {"count": random.integers(1, 5, ROWS)},
    "clusters": lambda random: {"cluster": random.integers(70, size=ROWS)},
    "both": lambda random: {"cluster": random.integers(70, size=ROWS), "weight": random.lognormal(0, 1, ROWS)},
}


def leaves(document, path=()):
    if not isinstance(document, dict):
        return {path: document}
    return {key: leaf for name, part in document.items() for key, leaf in leaves(part, (*path, name)).items()}


def assert_alike(found, expected):
    found, expected = leaves(found), leaves(expected)
    assert found.keys() == expected.keys()
    for path, leaf in expected.items():
        assert found[path] == (pytest.approx(leaf, rel=1e-7, abs=1e-9) if isinstance(leaf, float) else leaf), path


def task(name, random, digits):
    """Labels, and two models' scores."""
    if name == "binary":
        label = random.random(ROWS) < 0.3
        return label, [(1 / (1 + np.exp(1 - random.normal(size=ROWS) - 2 * label))).round(digits) for _ in "ab"]
    if name == "multilabel":
        label = random.random((ROWS, 4)) < [0.4, 0.2, 0.1, 0.02]
        return label, [(1 / (1 + np.exp(1 - random.normal(size=(ROWS, 4)) - 2 * label))).round(digits) for _ in "ab"]
    label = random.choice(4, ROWS, p=[0.5, 0.3, 0.17, 0.03])
    powers = [np.exp(random.normal(size=(ROWS, 4)) + 2 * np.eye(4)[label]).round(digits) + 1 for _ in "ab"]
    return label, [each / each.sum(axis=1, keepdims=True) for each in powers]


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("name", ["binary", "multiclass", "multilabel"])
def test_stacks_change_nothing(name, sample, digits, monkeypatch):
    random = np.random.default_rng(digits)
    label, (old, new) = task(name, random, digits)
    # From one row, or one class alone, to a third of all the rows.
    options = SAMPLES[sample](random) | {"by": np.minimum(random.zipf(1.5, ROWS), 25)}
    if name == "binary":
        options |= {"max_fpr": 0.2, "cost_fp": 1, "cost_fn": random.lognormal(1, 1, ROWS) if digits else 3}
    metric = {0: "accuracy" if name != "multilabel" else "f1_micro", 1: None, 9: None}[digits]

    def document():
        return cl.compare(label, {"old": old, "new": new}, metric=metric, **options).to_dict()

    stacked = document()
    monkeypatch.setattr(stacks, "_LONGEST_STACKED", 0)
    monkeypatch.setattr(class_views, "_LONGEST_STACKED", 0)
    assert_alike(stacked, document())


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "f1"])
def test_a_slice_is_compared_as_its_rows_alone_would_be(metric):
    random = np.random.default_rng(3)
    (label, (old, new)), by = task("binary", random, 2), random.integers(5, size=ROWS)
    sliced = cl.compare(label, {"old": old, "new": new}, by=by, metric=metric).to_dict()["slices"]["by"]
    for part in range(5):
        rows = by == part
        alone = cl.compare(label[rows], {"old": old[rows], "new": new[rows]}).to_dict()["differences"]["new"][metric]
        for key in ("value", "low", "high", "std_error"):
            assert sliced[str(part)]["new"][key] == pytest.approx(alone[key], rel=1e-9)


@pytest.mark.parametrize("enough_steps", [32, 8192])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", ["probabilities", "logits", "with ties", "vast"])
def test_rare_positives_rank_as_by_a_sort(shape, dtype, enough_steps, monkeypatch):
    monkeypatch.setattr(lookup, "_ENOUGH_STEPS", enough_steps)
    random = np.random.default_rng(5)
    label = random.permutation(40_000) % 250
    latent = random.normal(size=(len(label), 3)) + 2 * (label[:, None] == np.arange(3))
    scores = {
        "probabilities": 1 / (1 + np.exp(4 - 2 * latent)),
        "logits": latent,
        "with ties": latent.round(4),
        "vast": np.sinh(10 * latent.clip(-7, 7)),
    }[shape].astype(dtype)
    truth = label[:, None] == np.arange(3)

    def figures():
        document = cl.evaluate(truth, scores, threshold=0.5).to_dict()
        return document | {"alone": cl.average_precision(truth[:, 0], scores[:, 0].copy())}

    monkeypatch.setattr(class_views, "_LONGEST_STACKED", 0)
    assert rare.gap_tally(Rows("binary", scores[:, 0], None, (1,), truth=truth[:, 0])) is not None
    by_gaps = figures()
    monkeypatch.setattr(rare, "_FEWEST_ROWS", np.inf)
    assert_alike(by_gaps, figures())


@pytest.mark.parametrize(("enough_steps", "longest_stacked"), [(32, 0), (8192, 0), (8192, 20_000)])
def test_many_classes_rank_as_by_a_sort(enough_steps, longest_stacked, monkeypatch):
    monkeypatch.setattr(lookup, "_ENOUGH_STEPS", enough_steps)
    monkeypatch.setattr(class_views, "_LONGEST_STACKED", longest_stacked)
    random = np.random.default_rng(6)
    # The first class has no rows.
    label = random.integers(1, 70, size=17_000)
    logits = random.normal(size=(len(label), 70)) + 2 * np.eye(70)[label]
    options = {"logits": True, "classes": range(70), "by": np.arange(len(label)) % 20}
    by_gaps = cl.evaluate(label, logits, **options).to_dict()
    monkeypatch.setattr(rare, "_FEWEST_ROWS", np.inf)
    assert_alike(by_gaps, cl.evaluate(label, logits, **options).to_dict())
