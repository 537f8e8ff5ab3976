"""Intervals, gates and findings in the corners: no errors, one error, few rows, many classes, uneven weights."""

import numpy as np
import pytest
from reference import binary_sample, class_sample, close, codes_of, label_sample, message_of, noisier
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import cutline as cl
from cutline.cli import run
from cutline.sklearn import scorer


@pytest.mark.parametrize("swapped", [False, True])
def test_a_ranking_with_one_error_or_none_has_a_short_interval(swapped):
    labels = np.arange(1000) >= 900
    labels[[899, 900]] = swapped, not swapped
    result = cl.evaluate(labels, np.linspace(0, 1, 1000))
    assert result["roc_auc"].low == pytest.approx(0.989, abs=0.002)
    assert 0.975 < result["average_precision"].low < 0.99


def test_many_nearly_perfect_classes_have_a_short_average():
    auc = cl.evaluate(*class_sample(8000, 80, separation=5.3), classes=range(80))["roc_auc_macro"]
    assert 0.999 < auc.low < auc.value < 1


def test_logistic_regression_on_digits_is_shown_to_be_nearly_perfect():
    features, labels = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(features[::2] / 16, labels[::2])
    assert cl.evaluate(labels[1::2], model.predict_proba(features[1::2] / 16))["roc_auc_macro"].low > 0.99


def test_macro_f1_of_many_small_classes_is_covered():
    def draw(rows, seed):
        random = np.random.default_rng(seed)
        labels = random.integers(100, size=rows)
        return labels, np.where(random.random(rows) < 0.7, labels, random.integers(100, size=rows))

    estimates = [cl.evaluate(labels, predicted=own)["f1_macro"] for labels, own in (draw(500, s) for s in range(40))]
    assert np.mean([own.value for own in estimates]) < 0.703 - 0.015
    assert sum(own.low <= 0.703 <= own.high for own in estimates) >= 36


@pytest.mark.parametrize("given", ["score", "predicted"])
def test_a_sample_stratified_by_score_keeps_its_precision_and_doubts_its_recall(given):
    labels, scores, weight = np.arange(600) < 294, np.repeat([0.9, 0.1], 300), np.repeat([1, 200], 300)
    result = cl.evaluate(labels, **{given: scores if given == "score" else scores > 0.5}, weight=weight)
    assert (result["precision"].low, result["precision"].high) == close(stats.binomtest(294, 300).proportion_ci())
    # One positive among the unflagged rows would have stood for 200.
    assert result["recall"].low < 294 / 494
    assert cl.choose(labels, scores, weight=weight, require="precision>=0.8").threshold == 0.5


def test_down_sampled_negatives_leave_precision_in_doubt():
    labels = np.arange(600) < 300
    result = cl.evaluate(labels, np.where(labels, 0.9, 0.1), weight=np.where(labels, 1, 200))
    assert result["precision"].low < 300 / 500
    assert result["recall"].low > 0.98


@pytest.mark.parametrize(
    ("positives", "rows", "score", "found"), [(0, 2000, 0.0003, False), (1, 1000, 0.005, False), (7, 1000, 0.002, True)]
)
def test_bias_with_few_events_follows_the_binomial_interval(positives, rows, score, found):
    result = cl.evaluate(np.arange(rows) < positives, np.full(rows, score))
    low, high = stats.binomtest(positives, rows).proportion_ci()
    bias = result["prediction_bias"]
    assert (bias.low, bias.high) == pytest.approx((score - high, score - low), abs=0.06 * (high - low))
    assert ("prediction-bias" in codes_of(result), bias.high < 0) == (found, found)


def test_the_cost_of_a_miss_is_judged_by_the_amounts_that_were_caught_too():
    labels = np.arange(400) < 100
    scores = np.where(np.arange(400) < 97, 0.9, 0.1)
    highs = [
        cl.evaluate(labels, scores, cost_fp=1, cost_fn=amounts)["cost"].high
        for amounts in (np.ones(400), np.where(np.arange(400) < 10, 100.0, 1.0))
    ]
    assert highs[0] < 12 < 100 < highs[1]


def test_four_rows_pass_no_gate():
    models = {"a": [0.9, 0.8, 0.1, 0.2], "b": [0.7, 0.6, 0.3, 0.4]}
    for metric in ("roc_auc", "average_precision", "accuracy", "recall", "f1", "brier", "log_loss"):
        assert cl.compare([1, 1, 0, 0], models, gate=metric, margin=0.01).gate != "pass", metric


def test_equal_decisions_on_few_rows_pass_no_gate():
    labels, decided = np.arange(20) % 3, np.arange(20) % 3
    comparison = cl.compare(labels, predicted={"a": decided, "b": decided.copy()}, gate="accuracy", margin=0.05)
    assert comparison.gate == "inconclusive"
    assert "may or may not be more than 0.05 worse" in " ".join(str(comparison).split())


@pytest.mark.parametrize(("rows", "outcome"), [(300, "inconclusive"), (3000, "pass")])
def test_a_gate_needs_the_positives_to_have_seen_a_failure_of_the_margins_size(rows, outcome):
    labels, scores = binary_sample(rows)
    assert cl.compare(labels, {"a": scores, "b": noisier(scores, 0.01)}, gate="auc", margin=0.01).gate == outcome


LABELS, SCORES = binary_sample(1000)
POINTS, GUESS = 700 - 50 * logit(SCORES), np.random.default_rng(1).random(1000)


def test_a_reversed_baseline_is_refused_until_it_is_declared():
    models, gate = {"points": POINTS, "guess": GUESS}, {"gate": "roc_auc", "margin": 0.01}
    with pytest.raises(cl.InputError, match="reverse='points'"):
        cl.compare(LABELS, models, **gate)
    mended = cl.compare(LABELS, models, reverse=["points"], **gate)
    assert (mended.gate, mended.verdicts) == ("fail", {"guess": "worse"})
    assert mended.models["points"]["roc_auc"].value == close(cl.roc_auc(LABELS, SCORES))
    assert cl.compare(LABELS, {"old": SCORES, "points": POINTS}, **gate).gate == "fail"


def test_a_useless_baseline_is_no_reversed_one():
    for seed in range(30):
        guess = np.random.default_rng([1, seed]).random(1000)
        assert cl.compare(LABELS, {"guess": guess, "model": SCORES}).verdicts == {"model": "better"}


@pytest.mark.parametrize("options", [{"reverse": "point"}, {"reverse": "points", "lower_is_positive": True}], ids=str)
def test_a_senseless_reversal_is_refused(options):
    with pytest.raises(cl.InputError, match="reverse"):
        cl.compare(LABELS, {"points": POINTS, "guess": GUESS}, **options)


def test_reverse_on_the_command_line(tmp_path, capsys):
    np.savetxt(
        path := tmp_path / "f.csv", np.c_[LABELS, POINTS, GUESS], delimiter=",", header="y,a,b", comments="", fmt="%g"
    )
    command = f"compare {path} --label y --score a --score b --gate roc_auc --margin 0.01".split()
    assert run(command) == 2
    assert "--reverse a" in capsys.readouterr().err
    assert run([*command, "--reverse", "a"]) == 1


def test_no_gate_passes_on_the_rows_that_the_old_model_flagged():
    labels = np.where(SCORES > 0.4, LABELS, np.nan)
    models = {"old": SCORES, "new": noisier(SCORES, 0.01)}
    comparison = cl.compare(labels, models, drop_missing=True, gate="recall", margin=0.5)
    assert comparison.gate == "inconclusive"
    assert comparison.models["old"].findings[0].code == "missing-labels-differ"


def scaled(task, factor, seed=0):
    if task == "multiclass":
        labels, scores = class_sample(2000, 5, seed=seed)
        return labels, softmax(factor * np.log(scores), axis=1)
    labels, scores = (binary_sample if task == "binary" else label_sample)(2000, seed=seed)
    return labels, expit(factor * logit(scores))


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize(
    ("factor", "code"), [(4, "over-confident"), (1.4, "over-confident"), (1 / 3, "under-confident")]
)
def test_scaled_logits_are_named_first_with_the_factor_that_mends_them(task, factor, code):
    result = cl.evaluate(*scaled(task, factor))
    assert result.findings[0].code == code
    assert float(message_of(result, code).split("multiplied by ")[1].split(". ")[0]) == pytest.approx(1 / factor, 0.12)


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_rounded_calibrated_probabilities_are_not_over_confident(task):
    for seed in range(5):
        if task == "multiclass":
            labels, scores = class_sample(5000, 10, seed=seed, separation=3)
        else:
            labels, scores = (
                binary_sample(5000, seed=seed, share=0.01)
                if task == "binary"
                else label_sample(5000, seed=seed, separation=4)
            )
        assert not {"over-confident", "under-confident"} & set(codes_of(cl.evaluate(labels, scores.round(2))))


def test_something_stands_out_in_guesses_and_in_a_handful_of_rows():
    random = np.random.default_rng(0)
    assert "weak-decisions" in codes_of(
        cl.evaluate(random.integers(5, size=900), predicted=random.integers(5, size=900))
    )
    assert "weak-decisions" in codes_of(cl.evaluate(LABELS, predicted=GUESS > 0.5))
    assert "few-rows" in codes_of(cl.evaluate([0, 1, 2] * 3, predicted=[0, 1, 2] * 3))


def test_a_multiclass_result_has_no_average_to_mistake_for_the_usual_metric():
    labels, scores = class_sample(500, 10, separation=0.01)
    result = cl.evaluate(labels, scores)
    assert [name for name in result if name.startswith(("accuracy_", "balanced_accuracy_", "kappa_", "mcc_"))] == []
    assert result["balanced_accuracy"].value == close(metrics.balanced_accuracy_score(labels, scores.argmax(axis=1)))
    for ask in (lambda: result["accuracy_micro"], lambda: cl.bootstrap(labels, scores, "accuracy_micro")):
        with pytest.raises(cl.InputError, match="accuracy_micro"):
            ask()


GRADES = np.array(["poor", "fair", "good", "best"])
TRUE_GRADES = np.random.default_rng(2).integers(4, size=200)
DECIDED_GRADES = (TRUE_GRADES + np.random.default_rng(3).normal(0.3, 1, 200)).round().clip(0, 3).astype(int)


@pytest.mark.parametrize("kind", ["quadratic", "linear"])
def test_the_ordered_kappas_equal_scikit_learns_and_so_do_their_errors(kind):
    def kappa(weights):
        return metrics.cohen_kappa_score(TRUE_GRADES, DECIDED_GRADES, weights=kind, sample_weight=weights)

    named = cl.evaluate(GRADES[TRUE_GRADES], predicted=GRADES[DECIDED_GRADES], classes=GRADES)[f"{kind}_kappa"]
    numbered = cl.evaluate(10 * TRUE_GRADES - 20, predicted=10 * DECIDED_GRADES - 20)[f"{kind}_kappa"]
    influence = [(kappa(1 + 1e-6 * (np.arange(200) == row)) - kappa(None)) / 1e-6 for row in range(200)]
    assert (named.value, numbered.value) == close((kappa(None), kappa(None)))
    assert named.std_error == pytest.approx(np.linalg.norm(influence), rel=1e-4)
    assert named.low < named.value - 1.9 * named.std_error


def test_the_listed_order_holds_whatever_the_order_of_the_columns():
    scores = {name: place == DECIDED_GRADES for place, name in sorted(enumerate(GRADES), key=lambda pair: pair[1])}
    result = cl.evaluate(GRADES[TRUE_GRADES], {name: own * 1.0 for name, own in scores.items()}, classes=GRADES)
    assert result["qwk"].value == close(metrics.cohen_kappa_score(TRUE_GRADES, DECIDED_GRADES, weights="quadratic"))


def test_an_order_is_never_taken_from_the_alphabet():
    with pytest.raises(cl.InputError, match="classes="):
        cl.evaluate(GRADES[TRUE_GRADES], predicted=GRADES[DECIDED_GRADES], metric="qwk")
    model = LogisticRegression().fit(DECIDED_GRADES[:, None], GRADES[TRUE_GRADES])
    with pytest.raises(cl.InputError, match="order"):
        scorer("qwk")(model, DECIDED_GRADES[:, None], GRADES[TRUE_GRADES])


@pytest.mark.parametrize("name", ["weighted_kappa", "kappa_weighted", "Weighted Kappa"])
def test_weighted_kappa_offers_the_two_that_it_could_mean(name):
    with pytest.raises(cl.InputError, match="quadratic_kappa or linear_kappa"):
        cl.evaluate(TRUE_GRADES, predicted=DECIDED_GRADES, metric=name)
