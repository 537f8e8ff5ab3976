"""Real predictions, against the values that pROC, yardstick, R's stats and scikit-learn give for them."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from reference import cells_of, close, count_cells, values_of

import cutline as cl

SCORES = {
    "asah.csv": ["s100b", "ndka", "wfns"],
    "hanley_mcneil.csv": ["rating"],
    "two_class.csv": ["Class1"],
    "credit.csv": ["prob_logistic", "prob_tree"],
}
MODELS = [(file, score) for file, scores in SCORES.items() for score in scores]
CELLS = ("tp", "fp", "fn", "tn")


@pytest.fixture(scope="module")
def expected(reference_data):
    return json.loads((reference_data / "expected.json").read_text())


@pytest.fixture
def run(reference_data, expected):
    def call(function, file, score, **options):
        own = expected[file]
        positive = own["input.positive_label"]
        return function(own["input.label_column"], score, data=reference_data / file, positive=positive, **options)

    return call


def under(values, prefix):
    return {key.removeprefix(prefix + "."): value for key, value in values.items() if key.startswith(prefix + ".")}


def assert_matches(result, wanted, names):
    assert values_of(result, names) == close({name: wanted[name] for name in names})


@pytest.mark.parametrize(("file", "score"), MODELS)
def test_ranking(run, expected, file, score):
    result, wanted = run(cl.evaluate, file, score, max_fpr=0.1), under(expected[file], score)
    assert result.rows == expected[file]["n_rows"]
    assert_matches(result, wanted, ["auc", "average_precision"])
    assert result["roc_auc"].std_error ** 2 == pytest.approx(wanted["auc_delong_variance"], rel=1e-9)
    assert result["partial_auc_raw"].value == close(wanted["partial_auc_fpr_le_0_1_raw"])
    assert result["partial_auc_mcclish"].value == close(wanted["partial_auc_fpr_le_0_1_mcclish"])
    assert run(cl.roc_auc, file, score) == close(wanted["auc"])
    assert run(cl.average_precision, file, score) == close(wanted["average_precision"])


@pytest.mark.parametrize(("file", "score"), MODELS[-3:])
def test_decisions_and_calibration(run, expected, file, score):
    result, wanted = run(cl.evaluate, file, score), under(expected[file], score)
    parts = ["brier_miscalibration", "brier_discrimination", "brier_uncertainty"]
    fits = ["calibration_slope", "calibration_intercept"]
    assert_matches(result, wanted, ["brier", "log_loss", "prediction_bias", *parts, *fits])
    wanted = under(wanted, "at_0_5")
    assert cells_of(result.confusion) == tuple(wanted[cell] for cell in CELLS)
    assert_matches(result, wanted, ["accuracy", "precision", "recall", "specificity", "f1", "mcc", "kappa"])
    for name in ("precision", "recall"):
        ends = [wanted[f"{name}_wilson95_{end}"] for end in ("low", "high")]
        assert [result[name].low, result[name].high] == close(ends)


@pytest.mark.parametrize(("file", "score"), MODELS)
@pytest.mark.parametrize(
    ("point", "goal"),
    [
        ("youden", {"maximize": "youden"}),
        ("best_sensitivity_at_specificity_ge_0_9", {"require": "specificity>=0.9"}),
        ("best_specificity_at_sensitivity_ge_0_9", {"require": "sensitivity>=0.9"}),
    ],
)
def test_operating_points(run, reference_data, expected, file, score, point, goal):
    choice, wanted = run(cl.choose, file, score, in_sample=True, **goal), under(expected[file], f"{score}.{point}")
    table = pl.read_csv(reference_data / file)
    labels = (table[expected[file]["input.label_column"]] == expected[file]["input.positive_label"]).to_numpy()
    flags = table[score].to_numpy() >= choice.threshold
    assert cells_of(choice.confusion) == count_cells(labels, flags) == tuple(wanted[cell] for cell in CELLS)
    assert table[score].to_numpy()[flags].min() == wanted["lowest_flagged_score"]
    assert_matches(choice, wanted, ["sensitivity", "specificity"])


@pytest.mark.parametrize(
    ("file", "first", "second"), [(file, *pair) for file, scores in SCORES.items() for pair in combinations(scores, 2)]
)
def test_paired_delong(run, expected, file, first, second):
    change = run(cl.compare, file, [second, first]).differences[first]["roc_auc"]
    wanted = under(expected[file], f"{first}_vs_{second}.delong_paired")
    found = [change.value, change.low, change.high, change.value / change.std_error]
    assert found == close([wanted[key] for key in ("auc_difference", "ci95_low", "ci95_high", "z")])
    assert change.p_value == pytest.approx(wanted["p_value"], rel=1e-9, abs=0)


def test_mcnemar(run, expected):
    change = run(cl.compare, "credit.csv", ["prob_tree", "prob_logistic"]).differences["prob_logistic"]["accuracy"]
    wanted = under(expected["credit.csv"], "prob_logistic_vs_prob_tree.mcnemar_at_0_5")
    assert change.p_value == pytest.approx(wanted["exact_p_value"], rel=1e-9, abs=0)
    assert change.value == close((wanted["only_first_correct"] - wanted["only_second_correct"]) / 4454)


@pytest.mark.parametrize(("file", "score"), MODELS[:3] + MODELS[-2:])
def test_slices(run, expected, file, score):
    columns = expected[file]["input.slice_columns"]
    slices = run(cl.evaluate, file, score, by=columns).to_dict()["slices"]
    for column in columns:
        wanted = under(expected[file], f"{score}.by_{column}")
        names = {key.removesuffix(".n_rows") for key in wanted if key.endswith(".n_rows")}
        assert slices[column].keys() - {"(empty)"} == names
        assert sum(own["rows"] for own in slices[column].values()) == expected[file]["n_rows"]
        for name in names:
            auc = slices[column][name]["metrics"]["roc_auc"]
            assert slices[column][name]["rows"] == wanted[f"{name}.n_rows"]
            assert auc["value"] == close(wanted[f"{name}.auc"])
            assert auc["std_error"] ** 2 == pytest.approx(wanted[f"{name}.auc_delong_variance"], rel=1e-9)


def test_two_probability_columns_are_one_binary_model(run, expected):
    result = run(cl.evaluate, "two_class.csv", ["Class2", "Class1"])
    assert result.task == "binary"
    assert_matches(result, under(expected["two_class.csv"], "Class1"), ["auc", "brier"])


@pytest.mark.parametrize(
    "given", [{"score": ["VF", "F", "M", "L"]}, {"score": ["L", "M", "F", "VF"]}, {"predicted": "pred"}]
)
def test_multiclass(reference_data, expected, given):
    result, wanted = (
        cl.evaluate("obs", data=reference_data / "hpc_cv.csv", by="Resample", **given),
        expected["hpc_cv.csv"],
    )
    document, scored = result.to_dict(), "score" in given
    averages = [f"{name}_{how}" for name in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")]
    assert_matches(result, wanted, ["accuracy", "kappa", "mcc", *averages] + ["log_loss", "auc_hand_till"] * scored)
    matrix = {f"true_{a}.predicted_{b}": n for a, row in document["matrix"].items() for b, n in row.items()}
    assert matrix == under(wanted, "confusion")
    for name in wanted["input.classes"]:
        own = document["classes"][name]
        assert own["support"] == wanted[f"class_{name}.support"]
        for metric in ["precision", "recall", "f1"] + ["roc_auc"] * scored:
            assert own["metrics"][metric]["value"] == close(
                wanted[f"class_{name}.{metric.replace('roc_auc', 'auc_ovr')}"]
            )
    assert len(document["slices"]["Resample"]) == 10
    for name, own in document["slices"]["Resample"].items():
        assert own["rows"] == wanted[f"by_Resample.{name}.n_rows"]
        for metric in ["accuracy"] + ["roc_auc_hand_till"] * scored:
            assert own["metrics"][metric]["value"] == close(wanted[f"by_Resample.{name}.{metric.removeprefix('roc_')}"])
    for how in ["macro", "weighted"] * scored:
        assert result[f"roc_auc_{how}"].value == close(wanted[f"auc_ovr_{how}"])


def test_multilabel(reference_data, expected):
    result, wanted = cl.evaluate("true_*", "score_*", data=reference_data / "emotions.csv"), expected["emotions.csv"]
    assert_matches(
        result, wanted, ["auc_macro", "auc_micro", "coverage_error", "label_ranking_average_precision", "ranking_loss"]
    )
    assert_matches(
        result, under(wanted, "at_0_5"), ["f1_macro", "f1_micro", "f1_samples", "hamming_loss", "subset_accuracy"]
    )
    for name in wanted["input.labels"]:
        own = result.to_dict()["classes"][name]
        found = [own["support"], own["metrics"]["roc_auc"]["value"], own["metrics"]["average_precision"]["value"]]
        assert np.array(found) == close(
            [wanted[f"label_{name}.{key}"] for key in ("support", "auc", "average_precision")]
        )
