"""A metric at the best threshold within bounds, against brute force, closed forms and simulation."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn import metrics

import cutline as cl
from cutline.streaming import coarse

generator = np.random.default_rng(3)
LABELS = generator.random(400) < 0.3
SCORES = generator.normal(size=400) + 1.5 * LABELS
WEIGHTS = generator.uniform(0.2, 3, 400)
AT_FPR = "recall at fpr<=10%"


def at_each_threshold(labels, scores, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    flags = scores >= np.append(np.unique(scores), np.inf)[:, None]
    tp, fp = flags @ (weights * labels), flags @ (weights * ~labels)
    positives, negatives = weights @ labels, weights @ ~labels
    with np.errstate(invalid="ignore"):
        return {
            "recall": tp / positives,
            "fpr": fp / negatives,
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (tp + fp + positives),
            "flag_rate": (tp + fp) / weights.sum(),
            "cost": fp + 5 * (positives - tp),
        }


CASES = {
    AT_FPR: lambda at: at["recall"][at["fpr"] <= 0.1].max(),
    "Sensitivity AT specificity ≥ 90%": lambda at: at["recall"][at["fpr"] <= 0.1].max(),
    "fpr at recall>=0.83": lambda at: at["fpr"][at["recall"] >= 0.83].min(),
    "recall at precision>=0.77": lambda at: at["recall"][at["precision"] >= 0.77].max(),
    "f1 at fpr<=0.3 and recall>=0.5": lambda at: at["f1"][(at["fpr"] <= 0.3) & (at["recall"] >= 0.5)].max(),
    "flag_rate at recall>=0.83": lambda at: at["flag_rate"][at["recall"] >= 0.83].min(),
    "cost at fpr<=0.21": lambda at: at["cost"][at["fpr"] <= 0.21].min(),
}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("scores", [SCORES, SCORES.round(1)], ids=["distinct", "tied"])
def test_the_value_is_the_best_of_all_thresholds_and_its_threshold_gives_it(scores, weights):
    result = cl.evaluate(LABELS, scores, weight=weights, metric=list(CASES), cost_fp=1, cost_fn=5)
    document, at = result.to_dict(), at_each_threshold(LABELS, scores, weights)
    for name, best in CASES.items():
        estimate = document["metrics"][name]
        assert estimate["value"] == pytest.approx(best(at)), name
        assert estimate["low"] < estimate["value"] < estimate["high"]
    counts = cl.confusion(LABELS, scores, weight=weights, threshold=document["metric_thresholds"][AT_FPR])
    assert counts.recall == pytest.approx(result[AT_FPR].value)
    assert counts.fpr <= 0.1


def test_every_route_gives_scikit_learns_value(tmp_path):
    fpr, recall, _ = metrics.roc_curve(LABELS, SCORES, drop_intermediate=False)
    pl.DataFrame({"y": LABELS, "s": SCORES}).write_csv(tmp_path / "rows.csv")
    asked = cl.evaluate(LABELS, SCORES, metric=AT_FPR)
    estimates = [
        pickle.loads(pickle.dumps(asked))[AT_FPR],
        cl.evaluate(LABELS, SCORES)[AT_FPR],
        cl.evaluate(LABELS, -SCORES, lower_is_positive=True, metric=AT_FPR)[AT_FPR],
        cl.evaluate(LABELS, SCORES, logits=True, prevalence=0.01, metric=AT_FPR)[AT_FPR],
        cl.evaluate(cl.Tally.from_scores(LABELS, SCORES), metric=AT_FPR)[AT_FPR],
        cl.evaluate("y", "s", data=tmp_path / "rows.csv", stream=True, metric=AT_FPR)[AT_FPR],
        cl.bootstrap(LABELS, SCORES, AT_FPR, resamples=200),
    ]
    for estimate in estimates:
        assert estimate.value == pytest.approx(recall[fpr <= 0.1].max())
        assert (estimate.low, estimate.high) == pytest.approx((asked[AT_FPR].low, asked[AT_FPR].high), abs=0.05)
    assert f"{AT_FPR} " in repr(asked)
    assert "fpr&lt;=10%" in asked.to_html()


def test_a_stream_that_cannot_be_exact_gives_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr(coarse.Budget, "shared_by", lambda _: coarse.Budget(8, 8, 8))
    pl.DataFrame({"y": LABELS, "s": SCORES}).write_csv(tmp_path / "rows.csv")
    least, most = cl.evaluate("y", "s", data=tmp_path / "rows.csv", stream=True, metric=AT_FPR)[AT_FPR].bounds
    assert least <= cl.evaluate(LABELS, SCORES)[AT_FPR].value <= most


def test_the_interval_has_the_variance_of_both_rates():
    random, gap, positives, negatives = np.random.default_rng(0), 1.5, 40_000, 20_000
    labels = np.repeat([True, False], [positives, negatives])
    cut = norm.isf(0.1)
    recall, slope = norm.sf(cut - gap), norm.pdf(cut - gap) / norm.pdf(cut)
    error = np.sqrt(recall * (1 - recall) / positives + slope**2 * 0.09 / negatives)
    estimate = cl.evaluate(labels, random.normal(size=len(labels)) + gap * labels)[AT_FPR]
    assert estimate.std_error == pytest.approx(error, rel=0.12)
    assert estimate.high - estimate.low == pytest.approx(3.92 * error, rel=0.15)


def test_the_interval_covers_where_the_threshold_is_the_larger_doubt():
    random, labels = np.random.default_rng(1), np.repeat([True, False], [600, 80])
    true = norm.sf(norm.isf(0.1) - 1.5)
    estimates = [cl.evaluate(labels, random.normal(size=680) + 1.5 * labels)[AT_FPR] for _ in range(120)]
    assert np.mean([each.low <= true <= each.high for each in estimates]) >= 0.9


def test_repeated_rows_in_clusters_are_no_new_evidence():
    once = cl.evaluate(LABELS, SCORES)[AT_FPR]
    counted = cl.evaluate(LABELS, SCORES, count=np.full(400, 4))[AT_FPR]
    repeated = cl.evaluate(np.tile(LABELS, 4), np.tile(SCORES, 4), cluster=np.tile(np.arange(400), 4))[AT_FPR]
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, rel=0.1)
    assert counted.high - counted.low < 0.7 * (once.high - once.low)


def test_too_few_negatives_for_the_bound_leave_the_recall_open():
    labels = np.repeat([True, False], [500, 20])
    estimate = cl.evaluate(labels, -np.arange(520.0))["recall at fpr<=1%"]
    assert (estimate.value, estimate.low, estimate.high) == (1, 0, 1)


def test_each_slice_finds_its_own_threshold():
    group = np.arange(400) % 2
    slices = cl.evaluate(LABELS, SCORES + 5 * group, by=group, metric=AT_FPR).to_dict()["slices"]["by"]
    for name, part in slices.items():
        at = at_each_threshold(LABELS[group == int(name)], SCORES[group == int(name)])
        assert part["metrics"][AT_FPR]["value"] == pytest.approx(CASES[AT_FPR](at))


def test_what_is_undefined_says_why():
    name = "f1 at recall>=1 and fpr<=0"
    assert "no threshold meets" in cl.evaluate(LABELS, SCORES, metric=name)[name].reason
    assert "one class" in cl.evaluate([1, 1], [0.2, 0.3], metric=AT_FPR)[AT_FPR].reason


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"metric": "roc_auc at fpr<=0.1"}, "a metric of the decisions"),
        ({"metric": "net_benefit at fpr<=0.1"}, "net_benefit cannot be tuned"),
        ({"metric": "recall at net_benefit>=0.1"}, "net_benefit"),
        ({"metric": "recal at fpr<=0.1"}, 'Did you mean "recall"'),
        ({"metric": "recall at fpr=0.1"}, "<= or >="),
        ({"metric": "recall at fpr<=10"}, "Did you mean 10%"),
        ({"metric": "recall at cost<=10"}, "needs cost_fp="),
        ({"metric": AT_FPR, "score": None, "predicted": SCORES > 0}, "needs scores"),
        ({"metric": AT_FPR, "label": np.arange(400) % 3, "score": np.full((400, 3), 1 / 3)}, "positive="),
    ],
)
def test_a_metric_that_cannot_be_had_is_refused(options, complaint):
    with pytest.raises(cl.InputError, match=complaint):
        cl.evaluate(**{"label": LABELS, "score": SCORES} | options)
