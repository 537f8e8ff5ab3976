"""The bootstrap against the analytic errors, which are themselves tested against brute force."""

from math import isnan

import numpy as np
import pytest
from reference import binary_sample, class_sample, close, label_sample
from scipy import stats

import cutline as cl
from cutline.metrics.record import METRICS

LABELS, SCORES = binary_sample(800, decimals=2)
NEEDED = {"cost": {"cost_fp": 1, "cost_fn": 4}, "partial": {"max_fpr": 0.3}}
BINARY_METRICS = [
    name
    for name, own in METRICS.items()
    if own.needs not in ("classes", "labels", "abstention") and not own.needs_values
]
WITHOUT_ANALYTIC_ERROR = ("ks", "ece", "brier_miscalibration", "brier_discrimination", "brier_uncertainty")


def assert_agrees(resampled, analytic):
    assert resampled.value == close(analytic.value)
    assert resampled.low < resampled.high
    assert resampled.std_error == pytest.approx(analytic.std_error, rel=0.3)


@pytest.mark.parametrize("name", [name for name in BINARY_METRICS if name not in WITHOUT_ANALYTIC_ERROR])
def test_every_binary_metric(name):
    options = NEEDED.get(name.split("_")[0], {})
    resampled = cl.bootstrap(LABELS, SCORES, name, resamples=100, **options)
    assert_agrees(resampled, cl.evaluate(LABELS, SCORES, **options)[name])


@pytest.mark.parametrize("name", WITHOUT_ANALYTIC_ERROR)
def test_the_bootstrap_gives_an_error_where_no_formula_does(name):
    resampled, analytic = cl.bootstrap(LABELS, SCORES, name, resamples=100), cl.evaluate(LABELS, SCORES)[name]
    assert isnan(analytic.std_error)
    assert analytic.reason
    assert resampled.value == close(analytic.value)
    assert resampled.low < resampled.high
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(LABELS), size=len(LABELS)) for _ in range(40))
    by_hand = np.std([cl.evaluate(LABELS[rows], SCORES[rows])[name].value for rows in draws], ddof=1)
    assert resampled.std_error == pytest.approx(by_hand, rel=0.4)


@pytest.mark.parametrize("name", ["roc_auc", "precision", "flagged", "brier"])
@pytest.mark.parametrize("design", ["weight", "count", "cluster", "prevalence"])
def test_the_resampling_follows_the_design(name, design):
    labels, scores = (own.repeat(4) for own in (LABELS, SCORES))
    column = {"weight": np.arange(3200) % 5 + 0.1, "count": np.arange(3200) % 9, "cluster": np.arange(3200) // 4}
    options = {design: column.get(design, 0.05)}
    assert_agrees(
        cl.bootstrap(labels, scores, name, resamples=100, **options), cl.evaluate(labels, scores, **options)[name]
    )


@pytest.mark.parametrize(
    ("sample", "name"),
    [(class_sample, name) for name in ("f1_macro", "mcc", "roc_auc_hand_till", "top_2_accuracy", "log_loss")]
    + [(label_sample, name) for name in ("f2_micro", "ranking_loss", "hamming_loss", "f1_samples")],
)
def test_metrics_of_several_classes(sample, name):
    labels, scores = sample(300)
    assert_agrees(
        cl.bootstrap(labels, scores, name, classes=range(3), resamples=60),
        cl.evaluate(labels, scores, classes=range(3))[name],
    )


def test_a_function_of_a_tally():
    wanted = cl.evaluate(LABELS, SCORES, threshold=0.3)["recall"]
    assert_agrees(cl.bootstrap(LABELS, SCORES, lambda tally: tally.at(0.3).recall, resamples=100), wanted)
    assert_agrees(cl.bootstrap(cl.Tally.from_scores(LABELS, SCORES), "recall", threshold=0.3), wanted)


def test_the_seed_alone_sets_the_result():
    first, again, other = (cl.bootstrap(LABELS, SCORES, seed=seed) for seed in (0, 0, 1))
    assert first == again != other


def test_the_confidence_sets_the_width():
    for confidence, errors in ((0.5, 1.349), (0.95, 3.92)):
        auc = cl.bootstrap(LABELS, SCORES, confidence=confidence, resamples=3000)
        assert auc.high - auc.low == pytest.approx(errors * auc.std_error, rel=0.08)


def test_no_errors_is_no_certainty_and_no_value_has_a_reason():
    perfect, undefined = cl.bootstrap(LABELS, LABELS * 1.0), cl.bootstrap([1, 1, 1], [0.2, 0.5, 0.9])
    assert (perfect.value, perfect.high, undefined.value) == close((1, 1, np.nan))
    assert 0.98 < perfect.low < 0.999
    assert "one class" in undefined.reason


@pytest.mark.parametrize("missed", [0, 1, 4])
@pytest.mark.parametrize("metric", ["recall", lambda tally: tally.at(0.5).recall], ids=["name", "function"])
def test_a_share_with_few_errors_gets_about_the_exact_interval(metric, missed):
    labels, scores = np.arange(200) < 20, np.where((np.arange(200) < 20 - missed), 0.9, 0.1)
    recall, exact = cl.bootstrap(labels, scores, metric), stats.binomtest(20 - missed, 20).proportion_ci()
    assert (recall.low, recall.high) == pytest.approx(exact, abs=0.06)  # resamples move in steps of 1 / 20
    assert recall.high <= 1


def test_a_statistic_that_noise_inflates_reaches_down_to_its_true_zero():
    lows = [cl.bootstrap(*binary_sample(400, seed=seed), "ece", resamples=60).low for seed in range(20)]
    assert np.count_nonzero(lows) <= 2


@pytest.mark.parametrize(
    "options", [{"resamples": 1}, {"resamples": 10**9}, {"metric": "acu"}, {"metric": "hamming_loss"}], ids=str
)
def test_a_senseless_request_is_refused(options):
    with pytest.raises(cl.InputError):
        cl.bootstrap(LABELS, SCORES, **options)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("how", ["macro", "weighted", "micro"])
def test_an_average_over_labels_is_that_of_scikit_learn(name, how):
    from sklearn import metrics

    random = np.random.default_rng(0)
    truth = random.random((200, 4)) < [0.1, 0.2, 0.4, 0.6]
    scores, weights = ((random.random((200, 4)) + truth / 3) / 2).round(2), random.uniform(0.5, 2, 200)
    wanted = getattr(metrics, f"{name}_score")(truth, scores, average=how, sample_weight=weights)
    assert cl.bootstrap(truth, scores, f"{name}_{how}", weight=weights, resamples=5).value == pytest.approx(wanted)
