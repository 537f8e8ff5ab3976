"""Curves as frames."""

import numpy as np
import pytest
import reference
from reference import binary_sample, class_sample, close, label_sample
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import cutline as cl

LABELS, SCORES = binary_sample(300, decimals=2)
each_weighting = pytest.mark.parametrize("weights", [None, np.arange(300) % 4 + 0.5], ids=["plain", "weighted"])


@each_weighting
@pytest.mark.parametrize("direction", [1, -1])
def test_each_row_holds_the_metrics_at_its_threshold(weights, direction):
    curve = cl.evaluate(
        LABELS, direction * SCORES, weight=weights, lower_is_positive=direction < 0, threshold=0, cost_fp=1, cost_fn=4
    ).curve()
    assert (direction * curve["threshold"]).to_list() == np.unique(SCORES)[::-1].tolist()
    for row in curve.iter_rows(named=True):
        cells = reference.count_cells(LABELS, direction * row.pop("threshold") <= SCORES, weights)
        assert row == close(
            dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True)) | reference.decision_metrics(*cells, (1, 4))
        )


@each_weighting
def test_roc_and_pr_curves_equal_scikit_learns(weights):
    result = cl.evaluate(LABELS, SCORES, weight=weights)
    roc = metrics.roc_curve(LABELS, SCORES, sample_weight=weights, drop_intermediate=False)
    assert result.curve("roc").select("fpr", "recall", "threshold").fill_null(np.inf).to_numpy() == close(
        np.column_stack(roc)
    )
    precision, recall, _ = metrics.precision_recall_curve(LABELS, SCORES, sample_weight=weights)
    assert result.curve("pr").select("precision", "recall").to_numpy() == close(
        np.column_stack([precision, recall])[-2::-1]
    )


def test_the_gain_curve_runs_from_nothing_to_everything():
    curve = cl.evaluate([1, 0, 1, 0], [0.9, 0.7, 0.7, 0.1]).curve("gain")
    assert curve.select("flag_rate", "recall", "lift").to_numpy() == close(
        np.array([[0, 0, np.nan], [0.25, 0.5, 2], [0.75, 1, 4 / 3], [1, 1, 1]])
    )


@each_weighting
def test_the_reliability_curve_is_the_isotonic_fit(weights):
    curve = cl.evaluate(LABELS, SCORES, weight=weights).curve("reliability")
    fit = reference.isotonic_fit(LABELS, SCORES, reference.weights_of(LABELS, weights))
    scores, rows = np.unique(SCORES, return_index=True)
    assert curve.select("probability", "observed").to_numpy() == close(np.column_stack([scores, fit[rows]]))
    assert curve["observed"].is_between(curve["band_low"], curve["band_high"]).mean() > 0.7


def test_a_thinned_reliability_curve_keeps_every_level_of_the_fit():
    labels, scores = binary_sample(5000)
    curve = cl.evaluate(labels, scores).curve("reliability")
    fit = IsotonicRegression().fit_transform(scores, labels)
    assert np.unique(curve["observed"].to_numpy().round(10)) == close(np.unique(fit.round(10)))


def test_a_tallys_sweep_is_the_same_curve():
    assert cl.Tally.from_scores(LABELS, SCORES).sweep().equals(cl.evaluate(LABELS, SCORES).curve())


@pytest.mark.parametrize("sample", [class_sample, label_sample])
def test_each_class_has_its_curve_against_the_rest(sample):
    labels, scores = sample(100)
    result = cl.evaluate(labels, scores, classes=range(3))
    wanted = cl.evaluate(labels == 1 if labels.ndim == 1 else labels[:, 1], scores[:, 1]).curve("pr")
    assert result.curve("pr", of=1).equals(wanted)
    assert result.curve("pr").filter(**{"class": "1"}).drop("class").equals(wanted)


@pytest.mark.parametrize(
    ("given", "kind", "words"),
    [
        ({"predicted": SCORES > 0.5}, "roc", "needs scores"),
        ({"score": 9 * SCORES}, "reliability", "probabilities"),
        ({"score": SCORES}, "det", "roc"),
    ],
)
def test_a_curve_that_cannot_be_drawn_says_why(given, kind, words):
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(LABELS, **given).curve(kind)
