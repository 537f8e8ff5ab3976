"""Small inputs of the kinds that break evaluation tools, each with its exact answer."""

import tracemalloc
from math import isnan, log

import numpy as np
import pandas as pd
import pytest
from reference import EPSILON, cells_of, close, codes_of, message_of, values_of

import cutline as cl

FLOATS = ["float16", "float32", "float64"]
FIVE_SCORES = [0.1, 0.8, 0.5, 0.4, 0.9]


def per_class(result, metric):
    return [own["metrics"][metric]["value"] for own in result.to_dict()["classes"].values()]


@pytest.mark.parametrize("option", ["weight", "count"])
def test_float32_weights_past_their_last_whole_number(option):
    scores, weights = np.float32([0.875, 0.625, 0.375, 0.125]), np.float32([2**24, 1, 1, 2**24])
    result = cl.evaluate([1, 0, 1, 0], scores, threshold=0.375, **{option: weights})
    assert cells_of(result.confusion) == (2**24 + 1, 1, 0, 2**24)
    assert result["roc_auc"].value == close(281475010265088 / 281475010265089, 3e-16)


def test_more_rows_than_float32_can_count():
    labels = np.repeat([True, False, True, False], [2**24, 1, 1, 2**24])
    scores = np.repeat(np.float32([0.875, 0.625, 0.375, 0.125]), [2**24, 1, 1, 2**24])
    assert cells_of(cl.confusion(labels, scores, threshold=0.375)) == (2**24 + 1, 1, 0, 2**24)
    assert cl.roc_auc(labels, scores) == close(281475010265088 / 281475010265089, 3e-16)


def test_more_rows_than_float16_can_count():
    result = cl.evaluate(np.repeat([1, 0], 3001), np.repeat(np.float16([0.75, 0.25]), 3001))
    assert (cells_of(result.confusion), result["roc_auc"].value) == ((3001, 0, 0, 3001), 1)


@pytest.mark.parametrize("option", ["weight", "count"])
def test_mcc_of_billions(option):
    result = cl.evaluate([1, 1, 0, 0], predicted=[1, 0, 1, 0], **{option: np.array([3, 1, 1, 3]) * 10**9})
    assert result["mcc"].value == close(0.5)


@pytest.mark.parametrize("dtype", [*FLOATS, "bfloat16"])
def test_narrow_scores_give_exact_answers(dtype):
    scores = [0.75, 0.25, 0.375, 0.125]
    if dtype == "bfloat16":
        torch = pytest.importorskip("torch")
    scores = torch.tensor(scores, dtype=torch.bfloat16) if dtype == "bfloat16" else np.array(scores, dtype)
    wanted = {"accuracy": 0.75, "roc_auc": 1, "brier": 17 / 128}
    assert values_of(cl.evaluate([1, 0, 1, 0], scores), wanted) == wanted


@pytest.mark.parametrize("dtype", FLOATS)
def test_log_loss_of_certainty(dtype):
    right, wrong = cl.evaluate([1, 0, 1], np.array([1, 0, 0.5], dtype)), cl.evaluate([1, 0], np.array([0, 0.5], dtype))
    assert right["log_loss"].value == close(log(2) / 3)
    assert wrong["log_loss"].value == close((log(2) - log(EPSILON)) / 2)
    assert "1 row" in message_of(wrong, "clipped-probabilities")
    assert "clipped-probabilities" not in codes_of(right)


@pytest.mark.parametrize("times", [1, 100_000])
def test_a_perfect_weighted_ranking_is_exactly_one(times):
    labels, scores = np.tile([1, 1, 1, 0, 0, 0], times), np.tile(np.float32([0.9, 0.8, 0.7, 0.3, 0.2, 0.1]), times)
    weights = np.tile(np.float32([0.1, 0.2, 0.3, 0.7, 0.1, 0.1]), times)
    assert cl.roc_auc(labels, scores, weight=weights) == cl.average_precision(labels, scores, weight=weights) == 1


def test_a_tie_is_never_cut_and_the_fewest_flags_win():
    choice = cl.choose([1, 1, 0, 0, 0], [0.85, 0.45, 0.45, 0.45, 0.15], maximize="f1")
    assert (choice["f1"].value, cells_of(choice.confusion)) == (close(2 / 3), (1, 0, 1, 3))
    assert 0.45 < choice.threshold < 0.85


def test_the_printed_threshold_keeps_the_digits_it_needs():
    choice = cl.choose([0, 0, 1, 1], [0.2, 0.41236, 0.41238, 0.9])
    assert (choice.threshold, cells_of(choice.confusion)) == (0.41237, (2, 0, 0, 2))
    assert "0.41237" in str(choice)


def test_csv_numbers_are_correctly_rounded(tmp_path):
    (tmp_path / "near.csv").write_text("y,score\n0,0.3\n1,0.30000000000000004\n")
    result = cl.evaluate("y", "score", data=tmp_path / "near.csv")
    assert (result["roc_auc"].value, len(result.curve())) == (1, 2)


def test_a_score_at_the_threshold_is_flagged_everywhere():
    labels, scores = [1, 1, 0, 1, 0], [0.9, 0.7, 0.6, 0.6, 0.2]
    result = cl.evaluate(labels, scores, threshold=0.6)
    found = [
        result.confusion,
        cl.confusion(labels, scores, threshold=0.6),
        cl.Tally.from_scores(labels, scores).at(0.6),
    ]
    assert {cells_of(own) for own in [*found, cl.choose(labels, scores).confusion]} == {(3, 1, 0, 1)}
    assert result.curve().filter(threshold=0.6).select("tp", "fp", "fn", "tn").rows() == [(3, 1, 0, 1)]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("typed", [0.7, 0.3, 0.9])
def test_a_typed_threshold_is_compared_in_the_scores_own_type(dtype, typed):
    scores = np.array([typed, 0.2], dtype)
    assert cells_of(cl.evaluate([1, 0], scores, threshold=typed).confusion) == (1, 0, 0, 1)
    assert cells_of(cl.confusion([1, 0], scores, threshold=typed)) == (1, 0, 0, 1)
    assert (scores.astype(float) >= cl.choose([1, 0], scores).threshold).tolist() == [True, False]


@pytest.mark.parametrize("in_sample", [True, False])
def test_an_unreachable_target_names_the_best_attainable(in_sample):
    with pytest.raises(cl.Infeasible, match=r"precision>=0.8 fails: the best precision is 0\.5"):
        cl.choose([0, 1, 0, 1], [0.9, 0.7, 0.5, 0.3], require="precision>=0.8", in_sample=in_sample)


def test_the_search_goes_past_a_dip_in_precision():
    scores = [0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1]
    choice = cl.choose([1, 0, 0, 1, 1, 1, 1, 1, 0, 0], scores, require="precision>=0.75", in_sample=True)
    assert (choice.threshold, choice["recall"].value, choice["precision"].value) == (0.25, 1, 0.75)


def test_tiny_scores_are_not_merged():
    result = cl.evaluate([0, 0, 1, 1], [2e-14, 4e-14, 3e-14, 5e-14])
    assert (result["roc_auc"].value, result["average_precision"].value) == close((3 / 4, 5 / 6))


def test_integers_past_float64_stay_apart():
    scores = np.array([2**53, 2**53 + 1])
    assert cl.roc_auc([0, 1], scores) == 1
    assert cl.choose([0, 1], scores).threshold == 2**53 + 1
    assert cells_of(cl.evaluate([0, 1], scores, threshold=2**53 + 1).confusion) == (1, 0, 0, 1)


def test_the_pr_curve_invents_no_end_point():
    result = cl.evaluate([1] + [0] * 7, [0.4] * 8)
    assert (result["average_precision"].value, result["roc_auc"].value) == (1 / 8, 1 / 2)
    assert result.curve("pr").select("recall", "precision").rows() == [(1, 1 / 8)]


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [3, 2, 1, 0]])
def test_tied_classes_share_top_k_credit(classes):
    assert cl.evaluate([3] * 4, np.full((4, 4), 0.25), classes=classes)["top_2_accuracy"].value == close(0.5)


def test_the_last_calibration_bin_holds_one():
    assert cl.evaluate([1, 0, 1, 0], [0.92, 1.0, 0.0, 0.04])["ece"].value == close(0.47)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("tenths", range(1, 10))
def test_calibration_bins_are_closed_on_the_left(dtype, tenths):
    scores = np.array([tenths / 10, tenths / 10 + 0.05], dtype)
    assert cl.evaluate([1, 0], scores)["ece"].value == close(abs(tenths / 10 + 0.025 - 0.5), 1e-6)


def test_logits_are_never_guessed_batch_by_batch():
    labels, scores = np.array([0, 1, 0, 1]), np.array([0.9, 2.0, -1.0, 0.95])
    result = cl.evaluate(sum(cl.Tally.from_scores(labels[rows], scores[rows]) for rows in ([0], [1, 2], [3])))
    assert result["roc_auc"].value == 1
    for name in ("brier", "ece"):
        assert isnan(result[name].value)
        assert "from -1 to 2" in result[name].reason


def test_rows_that_miss_one_have_a_ranking_but_no_log_loss():
    result = cl.evaluate([0, 1, 2], [[0.2, 0.1, 0.1], [0.1, 0.4, 0.1], [0.1, 0.1, 0.8]], classes=[0, 1, 2])
    assert result["roc_auc_macro"].value == 1
    assert isnan(result["log_loss"].value)
    assert "0.4" in result["log_loss"].reason
    assert " 0" in result["log_loss"].reason.replace("0.4", "")


def test_two_columns_that_miss_one_suggest_a_comparison():
    with pytest.raises(cl.InputError, match="compare"):
        cl.evaluate([0, 1], [[0.3, 0.1], [0.1, 0.4]], classes=[0, 1])


def test_rounded_rows_are_accepted_as_they_are():
    scores = [[0.333, 0.333, 0.333], [0.167, 0.667, 0.167], [0.1, 0.2, 0.7], [0.2, 0.5, 0.3]]
    result = cl.evaluate([0, 1, 2, 0], scores, classes=[0, 1, 2])
    assert per_class(result, "roc_auc") == [1, 1, 1]
    assert result["log_loss"].value == close(-np.log([0.333, 0.667, 0.7, 0.2]).mean())


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 0, 1, 1],
        [False, True, False, True, True],
        [-1, 1, -1, 1, 1],
        pd.Categorical([0, 1, 0, 1, 1], [0, 1]),
        pd.Categorical([0, 1, 0, 1, 1], [1, 0]),
    ],
)
def test_one_is_the_default_positive_class(labels):
    assert cl.roc_auc(labels, FIVE_SCORES) == close(5 / 6)
    assert cl.evaluate(labels, FIVE_SCORES).positive == 1


@pytest.mark.parametrize(("negative", "positive"), [("ok", "fraud"), (1, 2)])
def test_any_other_positive_class_must_be_named(negative, positive):
    labels = [negative, positive, negative, positive, positive]
    with pytest.raises(cl.InputError, match=f"(?s)(?=.*{negative})(?=.*{positive})"):
        cl.roc_auc(labels, FIVE_SCORES)
    assert cl.roc_auc(labels, FIVE_SCORES, positive=positive) == close(5 / 6)


def test_rows_that_are_all_positive_stay_positive():
    assert cl.evaluate([1, 1], [0.9, 0.8])["brier"].value == close(1 / 40)


def test_the_direction_is_never_flipped():
    assert cl.evaluate([1, 1, 1, 0, 0, 0], [0.1, 0.3, 0.6, 0.5, 0.7, 0.9])["roc_auc"].value == close(1 / 9)


@pytest.mark.parametrize("function", [cl.evaluate, cl.roc_auc, cl.confusion])
@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_score_is_named(function, missing):
    with pytest.raises(cl.InputError, match=r"score.* 1 missing value.* 1\b"):
        function([0, 1, 0, 1], [0.2, missing, 0.6, 0.7])


def test_infinite_scores_are_refused():
    with pytest.raises(cl.InputError, match=r"score.* 3 infinite"):
        cl.roc_auc([0, 1, 0, 1], [-np.inf, 0.3, np.inf, np.inf])


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "Float64", "object"])
def test_nullable_labels(dtype):
    result = cl.evaluate(pd.Series([1, 0, 1, 0], dtype=dtype), [0.8, 0.3, 0.4, 0.6])
    assert (result["roc_auc"].value, cells_of(result.confusion)) == (0.75, (1, 1, 1, 1))
    with pytest.raises(cl.InputError, match=r"label.* 1 missing value.* 1\b"):
        cl.evaluate(pd.Series([1, None, 1, 0], dtype=dtype), [0.8, 0.3, 0.4, 0.6])


def test_text_labels_keep_their_leading_zeros():
    result = cl.evaluate(["7", "07", "cat", "7"], predicted=["7", "7", "cat", "07"])
    assert result.to_dict()["matrix"] == {"07": {"7": 1}, "7": {"07": 1, "7": 1}, "cat": {"cat": 1}}
    assert result["accuracy"].value == 0.5


def test_numbers_against_text_are_refused():
    with pytest.raises(cl.InputError, match=r"(?=.*number)(?=.*text)"):
        cl.evaluate([0, 1, 1], predicted=["0", "1", "1"])


def test_differing_pandas_indexes_are_refused():
    labels, scores = pd.Series([1, 1, 0, 0], index=[3, 2, 1, 0]), pd.Series([0.1, 0.2, 0.8, 0.9])
    with pytest.raises(cl.InputError, match="index"):
        cl.roc_auc(labels, scores)
    assert cl.roc_auc(labels, scores.to_numpy()) == 0


def test_one_class_has_no_auc():
    result = cl.evaluate([1, 1, 1, 1], [0.9, 0.6, 0.4, 0.7])
    assert values_of(result, ["auc", "specificity", "recall"]) == close(
        {"auc": np.nan, "specificity": np.nan, "recall": 0.75}
    )
    assert "one class" in result["auc"].reason
    assert "no negative" in result["specificity"].reason


def test_absent_classes_are_left_out_of_averages_and_named():
    result = cl.evaluate([0, 0, 1, 1, 2], predicted=[0, 1, 1, 1, 2], classes=range(5))
    assert per_class(result, "f1") == [close(2 / 3), close(4 / 5), 1, None, None]
    assert result["f1_macro"].value == close(37 / 45)
    assert any('leave out "3" and "4"' in note for note in result.notes)


def test_a_label_with_no_positives_is_left_out_of_the_macro_auc():
    result = cl.evaluate([[1, 0], [0, 0], [1, 0], [0, 0]], [[0.9, 0.1], [0.5, 0.6], [0.4, 0.2], [0.1, 0.3]])
    assert per_class(result, "roc_auc") == [0.75, None]
    assert (result["roc_auc_macro"].value, result["roc_auc_micro"].value) == close((3 / 4, 5 / 6))


def test_one_positive_gives_an_auc_but_no_interval():
    auc = cl.evaluate([1, 0, 0, 0], [0.6, 0.7, 0.3, 0.2])["roc_auc"]
    assert (auc.value, auc.low, auc.high) == close((2 / 3, np.nan, np.nan))
    assert "at least 2 rows of each class" in auc.reason


SIX_LABELS, PERFECT, IMPERFECT = [1, 1, 1, 0, 0, 0], [0.9, 0.8, 0.7, 0.3, 0.2, 0.1], [0.9, 0.6, 0.3, 0.5, 0.4, 0.1]


def test_a_perfect_auc_is_no_certainty():
    auc = cl.evaluate(SIX_LABELS, PERFECT)["roc_auc"]
    assert (auc.value, auc.high, auc.std_error) == (1, 1, 0)
    assert 0.3 < auc.low < 0.8
    assert "score interval" in auc.method


@pytest.mark.parametrize(
    ("old", "new", "wanted", "reason"),
    [
        (IMPERFECT, IMPERFECT, (0, 0, 1), "identical"),
        ([0.5] * 6, PERFECT, (0.5, 0, np.nan), "variance is zero"),
        (IMPERFECT, PERFECT, (2 / 9, 5 / 81, 0.37109336952269767), ""),
    ],
)
def test_degenerate_paired_tests(old, new, wanted, reason):
    comparison = cl.compare(SIX_LABELS, {"old": old, "new": new})
    change = comparison.differences["new"]["roc_auc"]
    assert (change.value, change.std_error**2, change.p_value) == close(wanted)
    assert reason in (change.reason or "")
    assert comparison.verdicts == {"new": "not-shown"}


@pytest.mark.parametrize("weights", [[2, 1, -1, 1], [2, 1, np.nan, 1], [2, 1, np.inf, 1], [0, 0, 0, 0]])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(cl.InputError, match=r"weight.* 2\b" if any(weights) else "weight"):
        cl.roc_auc([1, 0, 1, 0], [0.9, 0.7, 0.5, 0.2], weight=weights)


def test_many_classes_need_no_dense_matrix():
    tracemalloc.start()
    try:
        result = cl.evaluate([0, 5, 199_999, 7], predicted=[0, 6, 199_999, 7], classes=range(200_000))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result["accuracy"].value, result["f1_macro"].value) == close((3 / 4, 3 / 5))
    assert peak < 2500 * 200_000
