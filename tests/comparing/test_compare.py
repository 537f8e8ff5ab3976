"""Paired comparisons, verdicts and the gate."""

import numpy as np
import polars as pl
import pytest
import reference
from reference import binary_sample, cells_of, class_sample, close, count_cells, label_sample, noisier
from scipy import stats

import cutline as cl

LABELS, GOOD = binary_sample(2000)
POOR, SIMILAR = noisier(GOOD, 2), noisier(GOOD, 0.02)


def test_verdicts_and_the_detectable_difference():
    comparison = cl.compare(
        LABELS, {"old": noisier(GOOD, 1, seed=5), "good": GOOD, "poor": POOR, "twin": noisier(GOOD, 1, seed=6)}
    )
    assert (comparison.baseline, comparison.verdicts) == (
        "old",
        {"good": "better", "poor": "worse", "twin": "not-shown"},
    )
    pair = cl.compare(LABELS, {"old": GOOD, "new": SIMILAR})
    assert pair.detectable["new"] == close(
        stats.norm.ppf([0.975, 0.8]).sum() * pair.differences["new"]["roc_auc"].std_error
    )


def test_differences_are_candidate_minus_baseline():
    labels, old, new = LABELS[:300], GOOD[:300], POOR[:300]
    changes = cl.compare(labels, {"old": old, "new": new}, cost_fp=1, cost_fn=4, max_fpr=0.37).differences["new"]
    before, after = reference.binary_metrics(labels, old), reference.binary_metrics(labels, new)
    assert {name: own.value for name, own in changes.items()} == close(
        {name: after[name] - before[name] for name in before}
    )


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "brier"])
def test_p_values_are_holm_adjusted(metric):
    candidates = {f"m{seed}": noisier(GOOD, 0.1 * seed, seed) for seed in range(1, 5)}
    alone = [
        cl.compare(LABELS, {"old": GOOD, name: own}).differences[name][metric].p_value
        for name, own in candidates.items()
    ]
    together = cl.compare(LABELS, {"old": GOOD, **candidates}).differences
    assert [together[name][metric].p_value for name in candidates] == pytest.approx(
        reference.holm(alone), rel=1e-9, abs=0
    )


def mcnemar(old_right, new_right):
    return stats.binomtest(int((old_right & ~new_right).sum()), int((old_right != new_right).sum())).pvalue


def test_mcnemar_with_a_threshold_for_each_model():
    comparison = cl.compare(LABELS, {"old": GOOD, "new": 10 * SIMILAR}, threshold={"old": 0.5, "new": 4})
    assert cells_of(comparison.models["new"].confusion) == count_cells(LABELS, 10 * SIMILAR >= 4)
    assert comparison.differences["new"]["accuracy"].p_value == close(
        mcnemar((GOOD >= 0.5) == LABELS, (10 * SIMILAR >= 4) == LABELS)
    )


def test_hard_decisions_are_compared_by_accuracy():
    old, new = GOOD >= 0.5, POOR >= 0.5
    comparison = cl.compare(LABELS, predicted={"old": old, "new": new})
    assert (comparison.to_dict()["metric"], comparison.verdicts) == ("accuracy", {"new": "worse"})
    assert comparison.differences["new"]["accuracy"].p_value == pytest.approx(
        mcnemar(old == LABELS, new == LABELS), abs=0
    )


def test_identical_models_differ_in_nothing():
    comparison = cl.compare(LABELS, {"old": GOOD, "new": GOOD.copy()}, gate="f1", margin=0)
    assert {own.value for own in comparison.differences["new"].values()} == {0}
    assert {comparison.differences["new"][name].p_value for name in ("roc_auc", "f1", "accuracy", "brier")} == {1}
    assert (comparison.verdicts, comparison.gate) == ({"new": "not-shown"}, "pass")


def test_a_rescaled_model_ranks_identically():
    change = cl.compare(LABELS, {"old": GOOD, "new": GOOD**3}).differences["new"]["roc_auc"]
    assert (change.value, change.std_error, change.p_value) == (0, 0, 1)


@pytest.mark.parametrize(
    ("metric", "worse"),
    [
        ("roc_auc", POOR),
        ("average_precision", POOR),
        ("f1", POOR),
        ("log_loss", POOR),
        ("fpr", POOR),
        ("prediction_bias", GOOD / 2),
        ("prediction_bias", GOOD**0.5),
        ("calibration_slope", POOR),
        ("calibration_intercept", GOOD / 2),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_the_gate_respects_each_metrics_direction(metric, worse):
    def compare(old, new, margin):
        return cl.compare(LABELS, {"old": old, "new": new}, gate=metric, margin=margin, metric=metric)

    failed, passed = compare(GOOD, worse, 0), compare(worse, GOOD, 0)
    assert (failed.gate, failed.verdicts["new"], passed.gate, passed.verdicts["new"]) == (
        "fail",
        "worse",
        "pass",
        "better",
    )
    loss = failed.to_dict()["gate_details"]["worsening"]["new"]
    margins = (0.99 * loss["low"], loss["value"], 1.01 * loss["high"])
    assert [compare(GOOD, worse, margin).gate for margin in margins] == ["fail", "inconclusive", "pass"]


def test_equal_biases_of_opposite_sign_are_equally_bad():
    centred = 0.2 + GOOD / 2 - (0.2 + GOOD / 2 - LABELS).mean()
    comparison = cl.compare(
        LABELS, {"old": centred + 0.05, "new": centred - 0.05}, metric="bias", gate="bias", margin=0.001
    )
    assert (comparison.verdicts, comparison.gate) == ({"new": "not-shown"}, "inconclusive")


def test_the_worst_candidate_decides_the_gate():
    comparison = cl.compare(LABELS, {"old": GOOD, "fine": SIMILAR, "poor": POOR}, gate="auc", margin=0.01)
    assert comparison.to_dict()["gate_details"]["outcomes"] == {"fine": "pass", "poor": "fail"}
    assert comparison.gate == "fail"


@pytest.mark.parametrize(
    "options",
    [
        {"gate": "auc"},
        {"margin": 0.1},
        {"gate": "ece", "margin": 0},
        {"metric": "flagged"},
        {"match": "fpr=0.1", "threshold": 0.5},
        {"threshold": {"nwe": 0.5}},
    ],
    ids=str,
)
def test_a_senseless_question_is_refused(options):
    with pytest.raises(cl.InputError):
        cl.compare(LABELS, {"old": GOOD, "new": POOR}, **options)


@pytest.mark.parametrize("option", ["gate", "metric"])
def test_any_f_beta_can_judge(option):
    comparison = cl.compare(
        LABELS, {"old": GOOD, "new": noisier(GOOD, 5)}, **{option: "f0.5"}, margin=0 if option == "gate" else None
    )
    wanted = np.subtract(*(getattr(comparison.models[name].confusion, "f0.5") for name in ("new", "old")))
    assert comparison.differences["new"]["f0.5"].value == close(wanted)


@pytest.mark.parametrize(("name", "bound"), [("fpr", 0.05), ("flagged", 300)])
@pytest.mark.parametrize("design", [None, "weight", "count", "cluster"])
def test_matched_thresholds_are_the_loosest_within_the_bound(name, bound, design):
    models, column = (
        {"old": GOOD.round(2), "new": POOR.round(3) * 100},
        np.arange(2000) % (500 if design == "cluster" else 3) + 1,
    )
    comparison = cl.compare(
        LABELS, models, match=f"{name}={bound}", metric="recall", **({design: column} if design else {})
    )
    for model, scores in models.items():
        cuts = reference.every_cut(LABELS, scores, column if design in ("weight", "count") else None)
        within = [cells for _, cells in cuts if reference.decision_metrics(*cells)[name] <= bound]
        assert cells_of(comparison.models[model].confusion) == within[-1]
    assert comparison.verdicts == {"new": "worse"}


def test_the_error_of_a_matched_difference_includes_the_matching():
    def recall(labels, scores):
        return (scores[labels] > np.quantile(scores[~labels], 0.9)).mean()

    draws = np.random.default_rng(0).integers(2000, size=(300, 2000))
    spread = np.std([recall(LABELS[rows], POOR[rows]) - recall(LABELS[rows], GOOD[rows]) for rows in draws])
    change = cl.compare(LABELS, {"old": GOOD, "new": POOR}, match="fpr=0.1").differences["new"]["recall"]
    assert change.std_error == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("question", [{"match": "fpr=0.1", "metric": "recall"}, {"metric": "recall at fpr<=10%"}])
@pytest.mark.parametrize("most", [4, 400])
@pytest.mark.parametrize("weighted", [False, True])
def test_counted_rows_are_resampled_as_repeated_ones(question, most, weighted):
    random, entries = np.random.default_rng(0), len(LABELS)
    counts, weights = random.integers(most, size=entries), random.uniform(1, 3, entries)

    def change(rows, **options):
        models = {"old": GOOD[rows], "new": POOR[rows]}
        result = cl.compare(LABELS[rows], models, weight=weights[rows] if weighted else None, **question, **options)
        return result.differences["new"][question["metric"]]

    counted, repeated = change(np.arange(entries), count=counts), change(np.repeat(np.arange(entries), counts))
    assert counted.value == pytest.approx(repeated.value)
    assert counted.std_error == pytest.approx(repeated.std_error, rel=0.3)


def joined(folder, change=lambda frame: frame):
    old = pl.DataFrame({"id": [f"{row:04}" for row in range(300)], "y": LABELS[:300].astype(int), "p": GOOD[:300]})
    old.write_csv(folder / "old.csv")
    change(old.with_columns(p=POOR[:300]).sample(fraction=1, shuffle=True, seed=0)).write_csv(folder / "new.csv")
    return cl.compare("y", "p", data={"old": folder / "old.csv", "new": folder / "new.csv"}, id="id")


def test_two_files_are_joined_by_id(tmp_path):
    found, wanted = joined(tmp_path), cl.compare(LABELS[:300], {"old": GOOD[:300], "new": POOR[:300]})
    assert found.to_flat_dict(intervals=True) == close(wanted.to_flat_dict(intervals=True))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.filter(pl.col("id") != "0017"), "1 id missing"),
        (lambda frame: pl.concat([frame, frame.filter(id="0017")]), "repeated id"),
        (lambda frame: frame.with_columns(y=pl.when(id="0017").then(1 - pl.col("y")).otherwise("y")), "disagree"),
    ],
    ids=["missing", "repeated", "labels disagree"],
)
def test_a_join_that_is_not_one_to_one_names_the_line(tmp_path, change, words):
    with pytest.raises(cl.InputError, match=rf"{words}.* line \d+ of"):
        joined(tmp_path, change)


def test_multiclass_models():
    labels, old = class_sample(400)
    new = noisier(old, 2)
    new /= new.sum(axis=1, keepdims=True)
    comparison = cl.compare(labels, {"old": old, "new": new}, classes=range(3), gate="log_loss", margin=0.01)
    before, after = reference.multiclass_metrics(labels, old), reference.multiclass_metrics(labels, new)
    changes = comparison.differences["new"]
    assert {name: changes[name].value for name in before} == close(
        {name: after[name] - before[name] for name in before}
    )
    assert changes["accuracy"].p_value == pytest.approx(
        mcnemar(old.argmax(axis=1) == labels, new.argmax(axis=1) == labels), abs=0
    )
    assert (comparison.verdicts, comparison.gate) == ({"new": "worse"}, "fail")


def test_multilabel_models():
    labels, new = label_sample(300)
    old = noisier(new, 2)
    comparison = cl.compare(labels, {"old": old, "new": new}, threshold={"old": 0.5, "new": 0.4})
    before, after = reference.multilabel_metrics(labels, old)(), reference.multilabel_metrics(labels, new, 0.4)()
    assert {name: comparison.differences["new"][name].value for name in before} == close(
        {name: after[name] - before[name] for name in before}
    )
    assert comparison.verdicts == {"new": "better"}


def test_differences_within_slices():
    half = np.arange(2000) % 2
    comparison = cl.compare(LABELS, {"old": GOOD, "new": np.where(half, POOR, GOOD)}, by=half)
    (slices,) = comparison.to_dict()["slices"].values()
    wanted = reference.roc_auc(LABELS[1::2], POOR[1::2]) - reference.roc_auc(LABELS[1::2], GOOD[1::2])
    assert (slices["0"]["new"]["value"], slices["1"]["new"]["value"]) == close((0, wanted))
    assert slices["1"]["new"]["p_value"] < 0.001


@pytest.mark.parametrize("sample", [binary_sample, class_sample, label_sample])
def test_counts_equal_repetition_and_the_scale_of_weights_is_nothing(sample):
    (labels, old), counts = sample(90), np.arange(90) % 3 + 1
    new = np.concatenate([old[:30][::-1], old[30:]])

    def changes(times=1, **options):
        models = {"old": old.repeat(times, 0), "new": new.repeat(times, 0)}
        found = cl.compare(labels.repeat(times, 0), models, classes=range(3) if old.ndim > 1 else None, **options)
        return (
            found.to_frame().filter(pl.col("metric") != "flagged").select("value", "low", "high", "p_value").to_numpy()
        )

    assert changes(count=counts) == close(changes(counts), 1e-5)
    for factor in (1e-200, 1e200):
        assert changes(weight=counts * factor) == close(changes(weight=counts), 1e-5)


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.03}], ids=str)
def test_a_match_that_is_met_exactly_is_met(options):
    labels, scores = np.arange(200) % 2 == 1, np.arange(200)
    for rate in (0.07, 0.1, 0.29, 0.57, 0.7):
        assert cl.compare(labels, {"old": scores, "new": -scores}, match=f"fpr={rate}", **options).models["old"][
            "fpr"
        ].value == close(rate)
