"""The worked examples that people learn this subject from."""

from math import isnan

import numpy as np
import pytest
from reference import binary_sample, cells_of, close, codes_of, message_of, values_of

import cutline as cl


@pytest.mark.parametrize(("threshold", "flagged"), [(0.5, 2), (0.95, 1)])
def test_a_higher_threshold_flags_fewer(threshold, flagged):
    assert cl.confusion([0, 1], [0.51, 0.99], threshold=threshold).flagged == flagged


def test_metrics_of_a_ready_matrix():
    wanted = {"accuracy": 0.97, "precision": 0.8, "recall": 2 / 3, "fpr": 1 / 94, "f1": 8 / 11}
    counts = cl.Confusion(tp=40, fp=10, tn=930, fn=20)
    assert {name: getattr(counts, name) for name in wanted} == close(wanted)
    assert values_of(cl.evaluate(counts), wanted) == close(wanted)
    assert values_of(cl.evaluate(confusion="tp=40,fp=10,tn=930,fn=20"), wanted) == close(wanted)


def test_precision_and_recall():
    counts = cl.Confusion(tp=25, fn=5, fp=10, tn=60)
    assert (counts.precision, counts.recall) == close((5 / 7, 5 / 6))


def test_catching_no_fraud_is_99_percent_accurate():
    result = cl.evaluate(np.arange(1000) < 10, predicted=np.zeros(1000, bool))
    assert values_of(result, ["accuracy", "recall", "precision"]) == close(
        {"accuracy": 0.99, "recall": 0, "precision": np.nan}
    )
    assert result["precision"].reason == "no row is flagged"
    assert codes_of(result) >= {"accuracy-trap", "nothing-flagged"}


def test_high_accuracy_with_a_weak_ranking():
    scores = np.append(np.linspace(0.003, 0.041, 100), np.linspace(0.001, 0.039, 4900))
    result = cl.evaluate(np.arange(5000) < 100, scores)
    assert result["accuracy"].value == close(0.98)
    assert result["roc_auc"].value == close(0.55, 0.01)
    assert codes_of(result) >= {"accuracy-trap", "weak-ranking"}


def test_perfect_and_reversed_rankings():
    labels, scores = [0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]
    right, backwards = cl.evaluate(labels, scores), cl.evaluate(labels, scores[::-1])
    assert (right["roc_auc"].value, backwards["roc_auc"].value) == (1, 0)
    assert "reversed-scores" in codes_of(backwards) - codes_of(right)


def test_prediction_bias_lists_its_usual_causes():
    result = cl.evaluate(np.arange(1000) % 20 == 0, np.linspace(0.2, 0.8, 1000))
    assert result["prediction_bias"].value == close(0.45)
    for cause in ("training data", "drift", "regularisation", "missing features", "pipeline"):
        assert cause in message_of(result, "prediction-bias")


def test_no_bias_does_not_mean_a_useful_model():
    result = cl.evaluate(np.arange(1000) < 50, np.full(1000, 0.05))
    assert (result["prediction_bias"].value, result["roc_auc"].value) == close((0, 0.5))
    assert "weak-ranking" in codes_of(result)
    assert "prediction-bias" not in codes_of(result)


def test_macro_averages():
    classes = [cl.Confusion(tp=tp, fp=fp, fn=fn) for tp, fp, fn in [(56, 14, 24), (18, 12, 2), (7, 3, 7)]]
    assert [own.precision for own in classes] == close([0.8, 0.6, 0.7])
    assert [own.recall for own in classes] == close([0.7, 0.9, 0.5])
    assert [cl.average(name, classes, how="macro") for name in ("precision", "recall")] == close([0.7, 0.7])
    assert cl.average("precision", classes, how="weighted") == close((0.8 * 80 + 0.6 * 20 + 0.7 * 14) / 114)


def test_micro_averages_need_no_true_negatives():
    classes = [cl.Confusion(tp=tp, fp=fp, fn=fn) for tp, fp, fn in [(80, 20, 30), (45, 30, 5), (140, 60, 100)]]
    assert [cl.average(name, classes, how="micro") for name in ("precision", "recall")] == close([265 / 375, 265 / 400])
    assert isnan(classes[0].accuracy)


def test_large_classes_hide_small_ones():
    labels = np.repeat(list("abcdefghijkl"), [1000] * 4 + [20] * 8)
    result = cl.evaluate(labels, predicted=np.where(labels < "e", labels, "a"))
    assert result["f1_micro"].value > 0.95
    assert result["f1_macro"].value < 0.35
    assert [name for name in "abcdefghijkl" if f'"{name}"' in message_of(result, "weak-classes")] == list("efghijkl")
    assert result["precision_micro"].value == result["recall_micro"].value == close(result["accuracy"].value)


def test_split_probabilities_multiply():
    frame = cl.Hierarchy({"AB": ["A", "B"], "C": []}).probabilities({"AB": [0.8], "A": [0.25]})
    assert frame.row(0, named=True) == close({"A": 0.2, "B": 0.6, "C": 0.2})


def test_tallies_of_batches_add_up_to_the_whole():
    labels, scores = binary_sample(300, decimals=2)
    total = cl.Tally.from_scores(labels[:100], scores[:100]) + cl.Tally.from_scores(labels[100:], scores[100:])
    assert values_of(cl.evaluate(total)) == close(values_of(cl.evaluate(labels, scores)))
    assert cells_of(total.at(0.3)) == cells_of(cl.confusion(labels, scores, threshold=0.3))
