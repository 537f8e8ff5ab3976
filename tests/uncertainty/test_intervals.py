"""Standard errors against finite differences of the brute-force metrics, and the intervals made from them."""

from functools import cache
from math import isnan

import numpy as np
import pytest
import reference
from reference import close
from scipy import stats

import cutline as cl
from cutline.metrics.record import METRICS

ROWS = 120
DESIGNS = ["plain", "weight", "count", "cluster", "weight cluster", "count cluster", "weight count"]
TREE, PATHS = {"low": ["0", "1"], "2": []}, [{"low", 0}, {"low", 1}, {2}]
COLUMNS = {
    "weight": np.random.default_rng(5).lognormal(0, 0.5, ROWS),
    "count": np.random.default_rng(6).integers(1, 4, ROWS),
    "cluster": np.random.default_rng(7).integers(60, size=ROWS),
}


def options_of(design):
    return {name: column for name, column in COLUMNS.items() if name in design} | (
        {"prevalence": 0.05} if "prevalence" in design else {}
    )


def mass_of(design):
    return np.prod([np.ones(ROWS), *(COLUMNS[name] for name in ("weight", "count") if name in design)], axis=0)


def error_of(influence, design):
    if "cluster" in design:
        return reference.standard_error(influence, COLUMNS["cluster"])
    return reference.standard_error(influence / np.sqrt(COLUMNS["count"] if "count" in design else 1))


@cache
def model(task, noise):
    if task == "binary":
        labels, scores = reference.binary_sample(ROWS, share=0.4)
        return labels, reference.noisier(scores, noise).round(2).clip(0.01, 0.99)
    labels, scores = (reference.label_sample if task == "multilabel" else reference.class_sample)(ROWS, separation=1.2)
    scores = reference.noisier(scores, noise)
    return labels, scores if task == "multilabel" else scores / scores.sum(axis=1, keepdims=True)


def task_options(task):
    return {
        "binary": {"cost_fp": 1, "cost_fn": 4, "max_fpr": 0.37},
        "multiclass": {"classes": range(3), "hierarchy": TREE},
        "multilabel": {},
    }[task]


def influences(task, design, noise=0):
    return cached_influences(task, " ".join(word for word in design.split() if word not in ("cluster", "plain")), noise)


@cache
def cached_influences(task, design, noise):
    labels, scores = model(task, noise)
    mass = mass_of(design)

    def of_binary(weights):
        weights = reference.at_prevalence(labels, weights, 0.05) if "prevalence" in design else weights
        size = (reference.at_prevalence(labels, mass, 0.05) if "prevalence" in design else mass).sum()
        return reference.binary_metrics(labels, scores, weights / weights.sum() * size, reliability=False)

    def of_classes(weights):
        nested = reference.hierarchical_metrics(PATHS, labels, scores.argmax(axis=1), weights)
        return reference.multiclass_metrics(labels, scores, weights) | nested

    metrics_of = reference.multilabel_metrics(labels, scores) if task == "multilabel" else of_classes
    found = reference.influences(of_binary if task == "binary" else metrics_of, mass)
    return {name: own for name, own in found.items() if name != "ks"}


def with_delongs_divisor(name, influence, design):
    """The variances of a binary ranking divide by one less than each class's effective size."""
    if METRICS[name].needs != "ranking":
        return influence
    labels, mass = model("binary", 0)[0], mass_of(design)
    squares = mass**2 / (COLUMNS["count"] if "count" in design else 1)
    sizes = np.bincount(labels, mass) ** 2 / np.bincount(labels, squares)
    return influence * np.sqrt(sizes / (sizes - 1))[labels.astype(int)]


@pytest.mark.parametrize("design", [*DESIGNS, "prevalence", "weight cluster prevalence", "count prevalence"])
def test_binary_standard_errors(design):
    result = cl.evaluate(*model("binary", 0), **task_options("binary"), **options_of(design))
    wanted = {
        name: error_of(with_delongs_divisor(name, own, design), design)
        for name, own in influences("binary", design).items()
    }
    assert {name: result[name].std_error for name in wanted} == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
@pytest.mark.parametrize("design", DESIGNS[:5])
def test_standard_errors_over_classes(task, design):
    result = cl.evaluate(*model(task, 0), **task_options(task), **options_of(design))
    wanted = {name: error_of(own, design) for name, own in influences(task, design).items()}
    assert {name: result[name].std_error for name in wanted} == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize(
    ("task", "design"),
    [("binary", design) for design in [*DESIGNS, "prevalence", "weight cluster prevalence"]]
    + [(task, design) for task in ("multiclass", "multilabel") for design in ("plain", "cluster", "weight cluster")],
)
def test_standard_errors_of_paired_differences(task, design):
    (labels, old), (_, new) = model(task, 0), model(task, 2)
    changes = cl.compare(labels, {"old": old, "new": new}, **task_options(task), **options_of(design)).differences[
        "new"
    ]
    before, after = influences(task, design), influences(task, design, 2)
    excess = {name: changes[name].std_error / error_of(after[name] - before[name], design) for name in before}
    # Small samples add a little: a divisor less one, and half a row for each way to disagree.
    assert {name: own for name, own in excess.items() if not 0.999 < own < 1.12} == {}


def test_standard_errors_of_each_class():
    labels, scores = model("multiclass", 0)
    design = options_of("weight cluster")
    document = cl.evaluate(labels, scores, classes=range(3), **design).to_dict()["classes"]
    for place, own in enumerate(document.values()):
        alone = cl.evaluate(labels == place, scores[:, place], predicted=scores.argmax(axis=1) == place, **design)
        for name in ("precision", "recall", "f1", "roc_auc", "average_precision", "prediction_bias"):
            found = own["metrics"][name]
            assert (found["value"], found["std_error"]) == close((alone[name].value, alone[name].std_error))


def test_the_standard_error_of_costs_by_row():
    (labels, scores), amounts = model("binary", 0), 10 * COLUMNS["weight"]
    lost = np.where(labels, amounts, 2) * (labels != (scores >= 0.5))
    cost = cl.evaluate(labels, scores, cost_fp=2, cost_fn=amounts)["cost"]
    assert (cost.value, cost.std_error) == close((lost.sum(), lost.std() * ROWS**0.5))


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
@pytest.mark.parametrize(("found", "missed"), [(0, 5), (40, 0), (9, 300), (300, 9), (10, 10), (700, 120)])
def test_a_rate_has_wilsons_interval_or_with_few_rows_the_exact_one(found, missed, confidence):
    recall = cl.evaluate(cl.Confusion(tp=found, fn=missed, fp=3, tn=50), confidence=confidence)["recall"]
    wanted = stats.binomtest(found, found + missed).proportion_ci(
        confidence, "exact" if min(found, missed) < 10 else "wilson"
    )
    assert (recall.low, recall.high, recall.confidence) == close((*wanted, confidence))


def test_f1_takes_its_interval_from_the_jaccard_index():
    f1 = cl.evaluate(cl.Confusion(tp=40, fp=10, tn=930, fn=20))["f1"]
    assert [f1.low, f1.high] == close(
        [2 * end / (1 + end) for end in stats.binomtest(40, 70).proportion_ci(method="wilson")]
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_no_errors_is_no_certainty(design):
    labels = model("binary", 0)[0]
    result = cl.evaluate(labels, np.where(labels, 0.9, 0.1), **options_of(design))
    for name in ("recall", "precision", "f1", "accuracy", "mcc", "kappa", "youden", "roc_auc", "average_precision"):
        assert result[name].value == close(1)
        assert 0.7 < result[name].low < 0.995, name


def test_copies_within_a_cluster_add_no_evidence():
    labels, scores = reference.binary_sample(1000)
    plain = cl.evaluate(labels, scores)
    copied = cl.evaluate(labels.repeat(8), scores.repeat(8), cluster=np.arange(1000).repeat(8))
    widths = [
        {name: own.high - own.low for name, own in result.metrics.items() if name != "flagged"}
        for result in (copied, plain)
    ]
    assert widths[0] == pytest.approx(widths[1], rel=0.05, nan_ok=True)


def test_one_cluster_gives_no_interval():
    result = cl.evaluate(*model("binary", 0), cluster=np.zeros(ROWS, int))
    assert [name for name, own in result.metrics.items() if not isnan(own.low)] == []


def test_statistics_that_noise_inflates_have_no_interval():
    result = cl.evaluate(*model("binary", 0))
    bare = {name for name, own in result.metrics.items() if isnan(own.low)}
    assert bare == {"ks", "ece", "brier_miscalibration", "brier_discrimination", "brier_uncertainty"}


def test_a_prevalence_corrects_precision_volume_cost_and_calibration_together():
    labels, scores = model("binary", 0)
    result = cl.evaluate(labels, scores, prevalence=0.02, **task_options("binary"))
    wanted = reference.binary_metrics(labels, scores, reference.at_prevalence(labels, None, 0.02))
    assert reference.values_of(result, wanted) == close(wanted)
    plain = cl.evaluate(labels, scores)
    for name in ("recall", "fpr", "roc_auc"):
        assert (result[name].low, result[name].high) == close((plain[name].low, plain[name].high))


@pytest.mark.parametrize("risk", [1e-6, 0.002, 0.05, 0.6])
@pytest.mark.parametrize("whole", [True, False])
def test_the_short_cuts_of_a_binomial_test_give_its_exact_verdict(risk, whole):
    from scipy.special import betainc

    from cutline.uncertainty.proportions import shown_below

    random = np.random.default_rng(0)
    total, rate = 10 ** random.uniform(0, 9, 30_000), 1 / (1 + np.exp(random.normal(0, 3, 30_000)))
    hits = (total * rate + random.uniform(-6, 1, len(total)) * np.sqrt(total * rate * (1 - rate))).clip(0, total)
    hits, misses = (hits.round(), (total - hits).round()) if whole else (hits, total - hits)
    exact = (misses > 0) & (betainc(misses, hits + 1, 1 - rate) <= risk)
    assert 0 < exact.mean() < 1
    assert np.array_equal(shown_below(hits, misses, rate, risk), exact)
