"""The integer sort keys against plain sorting, and inputs longer than one block against scikit-learn."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reference import close
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import cutline as cl
from cutline.counts import keys, ties
from cutline.counts.arrays import BLOCK

LONG = 2 * BLOCK + 37_001


def extremes(dtype):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, 3 * info.smallest_subnormal, info.tiny, 1, 2, info.max], dtype)
    return np.append(sizes, -sizes)


SHAPES = {
    "unit": lambda random, n: random.random(n),
    "unit float32": lambda random, n: random.random(n, np.float32),
    "signed": lambda random, n: random.normal(0, 50, n),
    "signed float32": lambda random, n: random.normal(0, 50, n).astype(np.float32),
    "negative": lambda random, n: -random.lognormal(0, 20, n),
    "zeros of both signs": lambda random, n: random.choice([-0.0, 0.0, 0.5], n),
    "signed zeros among negatives": lambda random, n: random.choice([-0.0, 0.0, -1.5], n),
    "denormal": lambda random, n: random.integers(-9, 9, n) * 5e-324,
    "denormal among large": lambda random, n: np.append(random.integers(-9, 9, n - 1) * 5e-324, 8.0),
    "huge": lambda random, n: random.uniform(-1, 1, n) * 1.7e308,
    "extreme": lambda random, n: random.choice(extremes(np.float64), n),
    "extreme float32": lambda random, n: random.choice(extremes(np.float32), n),
    "near equal": lambda random, n: np.append(0.5 + random.integers(0, n, n - 2) * 2.0**-53, [0, 1]),
    "near equal signed": lambda random, n: random.choice([-3, 1e-5, 3], n) * (1 + random.integers(0, n, n) * 2.0**-52),
    "heavily tied": lambda random, n: random.integers(0, 20, n) / 20,
    "small integers": lambda random, n: random.integers(-5, 5, n),
    "wide integers": lambda random, n: random.choice([-(2**62), 2**62 - 9], n) + random.integers(0, 9, n),
    "extreme integers": lambda random, n: random.choice([1 - 2**63, 2 - 2**63, 0, 2**63 - 2, 2**63 - 1], n),
}


def drawn(shape, rows):
    random = np.random.default_rng(rows)
    return random.random(rows) < 0.4, SHAPES[shape](random, rows)


def assert_sorts(labels, scores):
    order, ends = np.lexsort((labels, scores)), (scores.min().item(), scores.max().item())
    codec, packed = keys.with_codec(scores, *ends, lambda codec: keys.sorted_keys(codec, scores, labels))
    assert np.array_equal(codec.scores(packed), scores[order])
    assert np.array_equal(keys.labels_of(packed), labels[order])
    assert len(np.unique(packed >> 1)) == len(np.unique(scores))
    _, (ordered, rows) = keys.with_codec(scores, *ends, lambda codec: keys.ordered_keys(codec, scores, labels))
    assert np.array_equal(ordered, packed)
    assert np.array_equal(np.sort(rows), np.arange(len(scores)))
    assert np.array_equal(scores[rows], scores[order])
    assert np.array_equal(labels[rows], labels[order])

    codec, (distinct, repeats) = keys.with_codec(scores, *ends, lambda own: ties.counted_keys(own, scores, labels))
    assert np.array_equal(distinct.repeat(repeats.astype(int)), packed)

    # Hashing must be right whether the probe saw all of the distinct scores or only a few.
    few_scores, few_labels, repeats = ties.hashed_rows(scores, labels, np.unique(scores[:200]))
    assert np.array_equal(np.sort(codec.pack(few_scores, few_labels).repeat(repeats.astype(int))), packed)
    assert (repeats > 0).all()


@pytest.mark.parametrize("rows", [50, 5000, BLOCK + 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_keys_sort_as_scores_do(shape, rows):
    assert_sorts(*drawn(shape, rows))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("levels", [2, 500, 2000])
def test_tied_neighbours_among_rare_scores_are_counted_exactly(dtype, levels):
    random, whole = np.random.default_rng(levels), f"i{np.dtype(dtype).itemsize}"
    steps = np.where(random.random(LONG) < 0.001, random.integers(10**6, size=LONG), random.integers(levels, size=LONG))
    labels, scores = random.random(LONG) < 0.3, (np.ones(1, dtype).view(whole) + steps.astype(whole)).view(dtype)
    sweep = cl.Tally.from_scores(labels, scores).sweep()
    for cell, side in (("tp", labels), ("fp", ~labels)):
        assert np.array_equal(sweep[cell], np.bincount(steps, side)[np.unique(steps)[::-1]].cumsum())


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@given(data=st.data())
def test_any_finite_scores_sort(dtype, data):
    scores = data.draw(arrays(dtype, st.integers(1, 12), elements={"allow_nan": False, "allow_infinity": False}))
    assert_sorts(data.draw(arrays(bool, len(scores))), scores)


@pytest.mark.parametrize("shape", SHAPES)
def test_ranks_among_a_table(shape):
    scores = drawn(shape, 9000)[1]
    table = np.sort(scores[:300])
    assert np.array_equal(keys.ranks_among(table, scores), table.searchsorted(scores, "right"))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_order_of_scores_matters(shape, weighted):
    labels, scores = drawn(shape, 5000)
    weights = np.random.default_rng(1).lognormal(size=5000) if weighted else None
    ranks, result = np.unique(scores, return_inverse=True)[1], cl.evaluate(labels, scores, weight=weights)
    wanted = metrics.roc_auc_score(labels, ranks, sample_weight=weights)
    assert cl.roc_auc(labels, scores, weight=weights) == close(wanted, 1e-12)
    assert cl.roc_auc(labels, scores, weight=weights, lower_is_positive=True) == close(1 - wanted, 1e-12)
    assert result["roc_auc"].value == close(wanted, 1e-12)
    assert result["average_precision"].value == close(
        metrics.average_precision_score(labels, ranks, sample_weight=weights)
    )


@pytest.mark.parametrize(
    ("share", "decimals", "dtype", "design"),
    [
        (0.5, None, "float32", ()),
        (0.3, 2, "float64", ()),
        (0.9, 5, "float64", ("weight",)),
        (0.3, 1, "float32", ("cluster",)),
        (0.02, None, "float64", ("weight", "cluster")),
    ],
)
def test_inputs_longer_than_a_block(share, decimals, dtype, design):
    labels, scores = reference.binary_sample(LONG, share=share, decimals=decimals)
    random, scores = np.random.default_rng(1), scores.astype(dtype)
    weights = random.lognormal(size=LONG) if "weight" in design else None
    clusters = random.integers(20_000, size=LONG) if "cluster" in design else None
    result, wide = cl.evaluate(labels, scores, weight=weights, cluster=clusters, max_fpr=0.2), scores.astype(float)
    recalibrated = IsotonicRegression().fit_transform(wide, labels, sample_weight=weights)
    brier, best = (np.average((own - labels) ** 2, weights=weights) for own in (wide, recalibrated))
    fpr, recall, _ = metrics.roc_curve(labels, wide, sample_weight=weights)
    mass = reference.weights_of(labels, weights)
    features = np.column_stack([np.ones(LONG), np.log(wide / (1 - wide))])
    wanted = reference.decision_metrics(*reference.count_cells(labels, wide >= 0.5, weights)) | {
        "roc_auc": metrics.auc(fpr, recall),
        "ks": np.abs(recall - fpr).max(),
        "partial_auc_mcclish": metrics.roc_auc_score(labels, wide, sample_weight=weights, max_fpr=0.2),
        "average_precision": metrics.average_precision_score(labels, wide, sample_weight=weights),
        "log_loss": np.average(-np.log(np.where(labels, wide, 1 - wide)), weights=mass),
        "brier": brier,
        "brier_miscalibration": brier - best,
        "ece": reference.calibration_error(labels, scores, mass),
        "calibration_slope": reference.logistic_fit(labels, features, 0, mass)[1],
    }
    assert reference.values_of(result, wanted) == close(wanted)
    assert cl.roc_auc(labels, scores, weight=weights) == close(wanted["roc_auc"])
    assert cl.average_precision(labels, scores, weight=weights) == close(wanted["average_precision"])
    influences = {
        "roc_auc": reference.delong_influence(labels, wide, weights),
        "brier": mass * ((wide - labels) ** 2 - brier) / mass.sum(),
    }
    for name, influence in influences.items():
        assert result[name].std_error == pytest.approx(reference.standard_error(influence, clusters), rel=1e-7)


@pytest.mark.parametrize("clustered", [False, True])
def test_paired_delong_over_several_blocks(clustered):
    labels, old = reference.binary_sample(LONG)
    new, clusters = reference.noisier(old, 1).round(3), np.arange(LONG) % 50_000 if clustered else None
    change = cl.compare(labels, {"old": old, "new": new}, cluster=clusters).differences["new"]["roc_auc"]
    influence = reference.delong_influence(labels, new) - reference.delong_influence(labels, old)
    assert change.std_error == pytest.approx(
        reference.standard_error(influence, clusters), rel=1e-4 if clustered else 1e-9
    )


@pytest.mark.parametrize("decimals", [None, 2, 5])
def test_repeating_every_row_shrinks_errors_alike_in_one_block_or_many(decimals):
    labels, scores = reference.binary_sample(BLOCK // 2, decimals=decimals)
    counted = cl.evaluate(labels, scores, count=np.full(len(labels), 5), max_fpr=0.2)
    repeated = cl.evaluate(np.tile(labels, 5), np.tile(scores, 5), max_fpr=0.2)
    errors = [{name: own.std_error for name, own in result.metrics.items()} for result in (counted, repeated)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-4, nan_ok=True)
