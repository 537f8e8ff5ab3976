"""Multiclass and multilabel tasks."""

import numpy as np
import polars as pl
import pytest
import reference
from reference import cells_of, class_sample, close, codes_of, count_cells, label_sample, message_of, values_of
from scipy.sparse import csr_array
from sklearn import metrics

import cutline as cl

LABELS, SCORES = class_sample(600, 4)
NAMES = np.array(["pear", "apple", "quince", "fig"])
TRUTH, CHANCES = label_sample(400)


def test_multiclass_metrics_equal_scikit_learns():
    weights, decided = np.random.default_rng(0).lognormal(size=600), SCORES.argmax(axis=1)
    wanted = {
        "mcc": metrics.matthews_corrcoef(LABELS, decided, sample_weight=weights),
        "kappa": metrics.cohen_kappa_score(LABELS, decided, sample_weight=weights),
        "f2_macro": metrics.fbeta_score(LABELS, decided, beta=2, average="macro", sample_weight=weights),
        "recall_macro": metrics.balanced_accuracy_score(LABELS, decided, sample_weight=weights),
        "top_3_accuracy": metrics.top_k_accuracy_score(LABELS, SCORES, k=3, sample_weight=weights),
        "roc_auc_weighted": metrics.roc_auc_score(
            LABELS, SCORES, multi_class="ovr", average="weighted", sample_weight=weights
        ),
    }
    assert values_of(cl.evaluate(LABELS, SCORES, classes=range(4), weight=weights), wanted) == close(wanted)
    assert cl.roc_auc(LABELS, SCORES, classes=range(4)) == close(
        metrics.roc_auc_score(LABELS, SCORES, multi_class="ovr")
    )


def test_multiclass_rows_past_one_block():
    labels, scores = class_sample(140_000)
    wanted = {
        "roc_auc_hand_till": metrics.roc_auc_score(labels, scores, multi_class="ovo"),
        "roc_auc_micro": metrics.roc_auc_score(np.eye(3)[labels].ravel(), scores.ravel()),
        "f1_macro": metrics.f1_score(labels, scores.argmax(axis=1), average="macro"),
        "log_loss": metrics.log_loss(labels, scores),
    }
    result = cl.evaluate(labels, scores, classes=range(3))
    assert values_of(result, wanted) == close(wanted)
    influence = np.mean([reference.delong_influence(labels == place, scores[:, place]) for place in range(3)], axis=0)
    assert result["roc_auc_macro"].std_error == pytest.approx(reference.standard_error(influence), rel=1e-3)


def test_columns_meet_classes_by_name_not_by_sort_order():
    frame = pl.DataFrame({"y": NAMES[LABELS], **{f"prob_{name}": SCORES[:, place] for place, name in enumerate(NAMES)}})
    assert values_of(cl.evaluate("y", "prob_*", data=frame)) == close(
        values_of(cl.evaluate(LABELS, SCORES, classes=range(4)))
    )
    with pytest.raises(cl.InputError, match="quince"):
        cl.evaluate("y", "prob_*", data=frame.drop("prob_quince"))
    with pytest.raises(cl.InputError, match="classes"):
        cl.evaluate(NAMES[LABELS], SCORES)


def test_logits_go_through_softmax():
    logits = np.log(SCORES) + np.random.default_rng(0).normal(0, 400, (600, 1))
    found = cl.evaluate(LABELS, logits, classes=range(4), logits=True)
    assert values_of(found) == close(values_of(cl.evaluate(LABELS, SCORES, classes=range(4))))


def test_the_matrix_has_counts_and_row_shares():
    decided = SCORES.argmax(axis=1)
    counts, cells = metrics.confusion_matrix(LABELS, decided), cl.evaluate(LABELS, predicted=decided).matrix()
    assert cells["rows"].sum() == 600
    for true, predicted, rows, share in cells.rows():
        assert (rows, share) == close((counts[int(true), int(predicted)], rows / counts[int(true)].sum()))


def test_a_class_that_ranks_well_but_never_wins():
    scores = SCORES * [1, 1, 1, 1e-4]
    result = cl.evaluate(NAMES[LABELS], scores / scores.sum(axis=1, keepdims=True), classes=NAMES)
    assert '"fig"' in message_of(result, "never-predicted")
    assert '"fig"' in message_of(result, "prediction-bias")
    assert result["precision_macro"].value == close(sum(result.confusions[name].precision for name in NAMES[:3]) / 4)
    assert any('"fig"' in note and "precision 0" in note for note in result.notes)


def test_weak_is_told_from_too_few_rows():
    labels = np.repeat(["a", "b", "weak", "weak", "rare", "rare"], [900, 900, 20, 80, 1, 1])
    result = cl.evaluate(labels, predicted=np.repeat(["a", "b", "weak", "a", "rare", "b"], [900, 900, 20, 80, 1, 1]))
    statuses = {name: own["status"] for name, own in result.to_dict()["classes"].items()}
    assert statuses == {"a": None, "b": None, "weak": "weak", "rare": "too few rows"}
    assert result.to_frame("classes")["class"][0] == "weak"
    assert '80% of "weak" as "a"' in message_of(result, "confused-pairs").replace(".0%", "%")


def test_a_wide_gap_between_micro_and_macro():
    labels = np.repeat(np.arange(4), [3000, 100, 100, 100])
    assert "micro-macro-gap" in codes_of(cl.evaluate(labels, predicted=labels * (np.arange(3300) % 5 == 0)))


def test_a_thousand_classes_fit_on_a_screen():
    labels = np.arange(20_000) % 1000
    assert len(str(cl.evaluate(labels, predicted=np.where(np.arange(20_000) % 7, labels, 0))).splitlines()) < 70


def test_least_expected_cost_from_a_file_in_another_order(tmp_path):
    costs = np.array([[0, 1, 1, 1], [2, 0, 1, 3], [9, 4, 0, 2], [20, 9, 5, 0]])
    lines = [["true", *NAMES[::-1]], *([NAMES[row], *costs[row, ::-1]] for row in (2, 0, 3, 1))]
    (tmp_path / "costs.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    choice = cl.choose(NAMES[LABELS], SCORES, classes=NAMES, costs=tmp_path / "costs.csv")
    decided = (SCORES @ costs).argmin(axis=1)
    assert np.array_equal(choice.policy.decide(SCORES), NAMES[decided])
    assert choice["cost"].value == close(costs[LABELS, decided].sum())
    assert choice.to_dict()["saving"] == close(
        costs[LABELS, SCORES.argmax(axis=1)].sum() - costs[LABELS, decided].sum()
    )


def test_one_class_against_the_rest_is_binary():
    choice = cl.choose(NAMES[LABELS], SCORES, classes=NAMES, positive="quince", require="recall>=0.8")
    assert choice.threshold == cl.choose(LABELS == 2, SCORES[:, 2], require="recall>=0.8").threshold


def test_every_way_to_give_several_labels_agrees():
    names, wanted = list("abc"), values_of(cl.evaluate(TRUTH, CHANCES))
    tags = [[name for name, held in zip(names, row, strict=True) if held] for row in TRUTH]
    columns = {
        f"{kind}_{names[k]}": part[:, k]
        for kind, part, order in (("true", TRUTH, (0, 1, 2)), ("p", CHANCES, (2, 0, 1)))
        for k in order
    }
    frame = pl.DataFrame({**columns, "tags": [";".join(own) for own in tags]})
    for result in (
        cl.evaluate(csr_array(TRUTH), CHANCES),
        cl.evaluate("true_*", "p_*", data=frame),
        cl.evaluate("tags", "p_*", data=frame, tags=";"),
    ):
        assert values_of(result) == close(wanted)


@pytest.mark.parametrize("threshold", [[0.3, 0.5, 0.1], {"c": 0.1, "b": 0.5, "a": 0.3}])
def test_a_threshold_for_each_label(threshold):
    result = cl.evaluate(TRUTH, CHANCES, classes=list("abc"), threshold=threshold)
    wanted = reference.multilabel_metrics(TRUTH, CHANCES, np.array([0.3, 0.5, 0.1]))()
    assert values_of(result, wanted) == close(wanted)
    assert result.threshold == {"a": 0.3, "b": 0.5, "c": 0.1}


def test_hard_multilabel_decisions():
    hard = values_of(cl.evaluate(TRUTH, predicted=CHANCES >= 0.5))
    assert "f1_samples" in hard
    assert hard == close(values_of(cl.evaluate(TRUTH, CHANCES), hard))


@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"maximize": "f2"},
        {"require": "fpr<=0.1"},
        {"cost_fp": 1, "cost_fn": 5},
        {"require": "recall>=0.8", "cluster": np.arange(400) // 2},
    ],
    ids=lambda goal: " ".join(goal),
)
def test_each_label_gets_the_threshold_it_would_get_alone(goal):
    choice = cl.choose(TRUTH, CHANCES, classes=list("abc"), **goal)
    assert choice.threshold == {
        name: cl.choose(TRUTH[:, k], CHANCES[:, k], **goal).threshold for k, name in enumerate("abc")
    }
    assert {name: own["threshold"] for name, own in choice.to_dict()["classes"].items()} == choice.threshold


def test_a_rare_label_shares_the_threshold_of_all():
    truth = TRUTH & (np.arange(400)[:, None] < [400, 400, 25])
    choice, shared = cl.choose(truth, CHANCES, classes=list("abc")), cl.choose(truth.ravel(), CHANCES.ravel()).threshold
    assert [own["shared"] for own in choice.to_dict()["classes"].values()] == [False, False, True]
    assert choice.threshold["c"] == shared
    assert cells_of(choice.confusions["c"]) == count_cells(truth[:, 2], CHANCES[:, 2] >= shared)
    assert '"c"' in message_of(choice, "shared-threshold")


def test_the_forecast_of_per_label_tuning_is_below_the_sample():
    choice = cl.choose(*label_sample(200, 8))
    assert 0.01 < choice["f1_macro"].value - choice.expected["f1_macro"].value < 0.08


def test_a_label_that_cannot_meet_the_goal_is_named():
    with pytest.raises(cl.Infeasible, match='label "c"'):
        cl.choose(
            TRUTH & (np.arange(400)[:, None] < [400, 400, 25]), CHANCES, classes=list("abc"), require="recall>=0.9"
        )
