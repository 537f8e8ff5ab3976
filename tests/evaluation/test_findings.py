"""A finding fires on evidence, and only then."""

import numpy as np
import pytest
from reference import binary_sample, class_sample, codes_of, label_sample, message_of

import cutline as cl

LABELS, SCORES = binary_sample(3000)


@pytest.mark.parametrize("seed", range(5))
def test_a_healthy_model_has_no_findings(seed):
    assert cl.evaluate(*binary_sample(1500, seed=seed, separation=2)).findings == []
    assert cl.evaluate(*class_sample(1500, seed=seed, separation=2), classes=range(3)).findings == []
    assert cl.evaluate(*label_sample(1500, seed=seed, separation=2)).findings == []


@pytest.mark.parametrize(
    ("code", "words", "labels", "scores", "options"),
    [
        ("nothing-flagged", "choose", LABELS, SCORES, {"threshold": 1}),
        ("everything-flagged", "choose", LABELS, SCORES, {"threshold": 0}),
        ("reversed-scores", "lower", LABELS, 1 - SCORES, {}),
        ("reversed-scores", "drop", LABELS, SCORES, {"lower_is_positive": True}),
        ("weak-ranking", "chance", LABELS, SCORES[::-1], {}),
        ("prediction-bias", "bias -", LABELS, SCORES / 2, {}),
        ("not-probabilities", "percent", LABELS, SCORES * 100, {}),
        ("few-positives", "12 positives", np.arange(500) < 12, SCORES[:500], {}),
        ("few-negatives", "12 negatives", np.arange(500) >= 12, SCORES[:500], {}),
        ("few-positives", "worth only", LABELS, SCORES, {"weight": np.where(np.arange(3000) < 20, 1e4, 1)}),
        ("few-clusters", "clusters", LABELS, SCORES, {"cluster": np.arange(3000) % 10}),
        ("rows-at-threshold", ">=", LABELS, SCORES.round(1), {}),
        ("accuracy-trap", "precision and recall", *binary_sample(5000, share=0.03), {}),
        ("accuracy-trap", "specificity", *binary_sample(5000, share=0.97), {}),
    ],
)
def test_each_fault_is_named_with_its_next_step(code, words, labels, scores, options):
    result = cl.evaluate(labels, scores, **options)
    assert words in message_of(result, code)
    assert code in [finding["code"] for finding in result.to_dict()["findings"]]
    assert " ".join(message_of(result, code).split()[:3]) in " ".join(str(result).split())


def test_noise_in_a_small_sample_is_seldom_called_bias():
    assert (
        sum("prediction-bias" in codes_of(cl.evaluate(*binary_sample(80, seed=seed, share=0.1))) for seed in range(60))
        <= 2
    )


def test_many_clusters_and_declared_logits_are_no_fault():
    assert cl.evaluate(LABELS, np.log(SCORES / (1 - SCORES)), logits=True, cluster=np.arange(3000) // 3).findings == []


def test_rare_positives_lead_with_precision_and_recall():
    names = [
        line.strip(" │|").split(" ")[0]
        for line in str(cl.evaluate(*binary_sample(9000, share=0.02, separation=4))).splitlines()
    ]
    assert max(map(names.index, ["precision", "recall", "average_precision"])) < names.index("roc_auc")
