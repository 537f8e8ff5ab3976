"""Comparisons that depend on each model's threshold: a metric at a bound, matching, and the swap set."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import cutline as cl

generator = np.random.default_rng(6)
LABELS = generator.random(3000) < 0.3
NOISE = generator.normal(size=3000)
MODELS = {"old": NOISE + LABELS, "new": 0.8 * NOISE + 0.6 * generator.normal(size=3000) + 1.5 * LABELS}
AT_FPR = "recall at fpr<=10%"


def recall_at_fpr(labels, scores):
    fpr, recall, _ = roc_curve(labels, scores, drop_intermediate=False)
    return recall[fpr <= 0.1].max()


def change_on(rows):
    return recall_at_fpr(LABELS[rows], MODELS["new"][rows]) - recall_at_fpr(LABELS[rows], MODELS["old"][rows])


def test_a_metric_at_a_bound_gives_the_verdict_with_a_paired_bootstraps_error():
    half = np.arange(3000) % 2
    result = cl.compare(LABELS, MODELS, metric=AT_FPR, by=half)
    change = result.differences["new"][AT_FPR]
    assert result.verdicts == {"new": "better"}
    assert change.value == pytest.approx(change_on(slice(None)))
    resampled = [change_on(rows) for rows in generator.integers(3000, size=(200, 3000))]
    assert change.std_error == pytest.approx(np.std(resampled), rel=0.25)
    assert result.to_frame("slices")["value"].to_list() == pytest.approx([change_on(half == part) for part in (0, 1)])


def test_the_gate_needs_evidence():
    def gate(labels, old, new, name=AT_FPR):
        return cl.compare(labels, {"old": old, "new": new}, gate=name, margin=0.02).gate

    assert gate(LABELS, *MODELS.values()) == "pass"
    assert gate(LABELS, MODELS["new"], MODELS["old"]) == "fail"
    assert gate(LABELS, MODELS["new"], MODELS["old"], "flag_rate at recall>=0.8") == "fail"
    perfect = np.repeat([True, False], 60)
    assert gate(perfect, -np.arange(120.0), -2 * np.arange(120.0)) == "inconclusive"
    assert gate(LABELS, *MODELS.values(), "f1 at recall>=1 and fpr<=0") == "inconclusive"


def test_a_grade_that_only_just_meets_the_bound_is_not_relied_on():
    labels = np.repeat([True, False], [1000, 1000])
    grades = np.repeat([2, 1, 0, 2, 1, 0], [400, 300, 300, 20, 72, 908])
    old = np.append(np.repeat([2.0, -1.0], [700, 300]), np.linspace(0, 1, 1000))
    result = cl.compare(labels, {"old": old, "new": grades}, gate=AT_FPR, margin=0.29)
    change = result.differences["new"][AT_FPR]
    assert change.value == 0
    assert change.low <= -0.3
    assert result.gate == "inconclusive"


@pytest.mark.parametrize("match", ["recall=0.8", "fnr=0.2", "specificity=0.9", "fpr=0.1"])
def test_a_match_takes_any_monotone_rate(match):
    result = cl.compare(LABELS, MODELS, match=match, metric="precision")
    for name, scores in MODELS.items():
        fpr, recall, _ = roc_curve(LABELS, scores, drop_intermediate=False)
        place = (recall >= 0.8).argmax() if match in ("recall=0.8", "fnr=0.2") else (fpr <= 0.1).sum() - 1
        counts = result.models[name].confusion
        assert (counts.fpr, counts.recall) == pytest.approx((fpr[place], recall[place]))
    assert result.verdicts == {"new": "better"}


@pytest.mark.parametrize("name", ["precision", "f1", "accuracy"])
def test_a_match_refuses_the_rest(name):
    with pytest.raises(cl.InputError, match=f"recall at {name}>=0.8"):
        cl.compare(LABELS, MODELS, match=f"{name}=0.8")


@pytest.mark.parametrize("options", [{}, {"count": 1 + np.arange(3000) % 3}, {"weight": NOISE**2}])
def test_the_swap_set_is_the_cross_of_the_flags(options):
    result = cl.compare(LABELS, MODELS, threshold={"old": 1, "new": 1.2}, **options)
    old, new, mass = MODELS["old"] >= 1, MODELS["new"] >= 1.2, next(iter(options.values()), np.ones(3000))
    parts = {"both": old & new, "baseline_only": old & ~new, "candidate_only": new & ~old, "neither": ~old & ~new}
    assert result.to_dict()["swaps"]["new"] == {
        part: pytest.approx({"rows": mass[rows].sum(), "positives": mass[rows & LABELS].sum()})
        for part, rows in parts.items()
    }
    assert result.to_frame("swaps")["rows"].to_list() == pytest.approx([mass[rows].sum() for rows in parts.values()])


def test_the_swap_set_follows_the_decisions_whatever_makes_them():
    def swaps(**options):
        return cl.compare(LABELS, **options).to_dict()["swaps"]

    expected = swaps(score=MODELS, threshold=1)
    assert swaps(predicted={name: scores >= 1 for name, scores in MODELS.items()}) == expected
    assert swaps(score=MODELS | {"new": -MODELS["new"]}, reverse="new", threshold={"old": 1, "new": -1}) == expected
    matched = swaps(score=MODELS, match="flagged=500")["new"]
    assert matched["baseline_only"]["rows"] == matched["candidate_only"]["rows"] == 500 - matched["both"]["rows"]
    assert swaps(score=MODELS) == {}
