"""Nested classes."""

import numpy as np
import pytest
import reference
from reference import class_sample, close, values_of

import cutline as cl

TREE = {"AB": ["A", "B"], "C": []}
NAMES = np.array(list("ABC"))
PLACES, SCORES = class_sample(500)
LABELS, FIRST, SECOND = NAMES[PLACES], SCORES[:, :2].sum(axis=1), SCORES[:, 0] / SCORES[:, :2].sum(axis=1)


@pytest.mark.parametrize("weights", [None, np.arange(500) % 3 + 0.5], ids=["plain", "weighted"])
def test_each_split_is_judged_on_the_rows_under_it(weights):
    splits = cl.evaluate(LABELS, SCORES[:, ::-1], classes=NAMES[::-1], hierarchy=TREE, weight=weights).splits
    under, names = LABELS != "C", ["roc_auc", "recall", "precision", "brier"]
    assert [(title, own.rows) for title, own in splits.items()] == [("AB vs C", 500), ("A vs B", under.sum())]
    assert values_of(splits["AB vs C"], names) == close(values_of(cl.evaluate(under, FIRST, weight=weights), names))
    inner = cl.evaluate(LABELS[under] == "A", SECOND[under], weight=None if weights is None else weights[under])
    assert values_of(splits["A vs B"], names) == close(values_of(inner, names))


def test_a_sibling_earns_partial_credit():
    result = cl.evaluate(["A", "A", "C"], predicted=["B", "C", "C"], hierarchy=TREE)
    wanted = {"hierarchical_precision": 2 / 4, "hierarchical_recall": 2 / 5, "hierarchical_f1": 4 / 9}
    assert values_of(result, wanted) == close(wanted)


@pytest.mark.parametrize("branches", [{"AB": FIRST, "A": SECOND}, {"C": 1 - FIRST, "A": SECOND, "B": 1 - SECOND}])
def test_split_probabilities_give_class_probabilities(branches):
    frame = cl.Hierarchy(TREE).probabilities(branches)
    assert frame.columns == ["A", "B", "C"]
    assert frame.to_numpy() == close(SCORES)


@pytest.mark.parametrize(
    ("threshold", "wanted"),
    [(None, "ABA"), (0.7, "CBA"), ({"AB": 0.61}, "CBA"), ({"C": 0.25, "B": 0.05}, "CCB"), ({"A": 0.3}, "AAA")],
)
def test_decisions_go_from_the_top_down(threshold, wanted):
    assert (
        "".join(cl.Hierarchy(TREE).decide({"AB": [0.6, 0.7, 0.9], "A": [0.55, 0.3, 0.9]}, threshold=threshold))
        == wanted
    )


def test_an_evaluation_with_split_thresholds_decides_from_the_top_down():
    result = cl.evaluate(LABELS, SCORES, classes=NAMES, hierarchy=TREE, threshold={"AB": 0.8, "A": 0.3})
    decided = np.where(FIRST >= 0.8, np.where(SECOND >= 0.3, 0, 1), 2)
    wanted = reference.hierarchical_metrics([{"AB", "A"}, {"AB", "B"}, {"C"}], PLACES, decided)
    assert values_of(result, wanted) == close(wanted)
    assert result["accuracy"].value == close((decided == PLACES).mean())
    assert result.splits["AB vs C"].confusion.flagged == (FIRST >= 0.8).sum()


def test_each_two_way_split_gets_its_own_threshold():
    under, goal = LABELS != "C", {"require": "recall>=0.8"}
    wanted = {
        "AB": cl.choose(under, FIRST, **goal).threshold,
        "A": cl.choose(LABELS[under] == "A", SECOND[under], **goal).threshold,
    }
    assert cl.choose(LABELS, SCORES, classes=NAMES, hierarchy=TREE, **goal).threshold == wanted


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ({}, "object"),
        (["A", "B", "C"], "object"),
        ({"AB": "A", "C": []}, '"AB"'),
        ({"AB": ["A", "B"], "C": ["A"]}, '"A" appears twice'),
        ({"AB": ["A", "B"]}, '"C"'),
        ({"AB": ["A", "B"], "CD": ["C", "D"]}, '"D"'),
    ],
)
def test_a_malformed_or_mismatched_tree_is_refused(tree, words):
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(LABELS, SCORES, classes=NAMES, hierarchy=tree)


@pytest.mark.parametrize(
    ("branches", "words"),
    [
        ({"AB": [0.5]}, "A vs B"),
        ({"AB": [1.5], "A": [0.5]}, "outside 0 to 1"),
        ({"AB": [0.5], "C": [0.2], "A": [0.5]}, "sum to 0.7"),
        ({"AB": [0.5], "Z": [0.5]}, '"Z"'),
    ],
)
def test_impossible_split_probabilities_are_refused(branches, words):
    with pytest.raises(cl.InputError, match=words):
        cl.Hierarchy(TREE).probabilities(branches)


def routed(errors):
    """Decisions for 600 rows of A, 600 of B and 20 each of C and D, with these numbers of each (true, taken) pair."""
    rows = [pair for pair, count in errors.items() for _ in range(count)]
    for name, size in {"A": 600, "B": 600, "C": 20, "D": 20}.items():
        rows += [name * 2] * (size - sum(pair[0] == name for pair in rows))
    labels, predicted = zip(*rows, strict=True)
    return cl.evaluate(labels, predicted=predicted, hierarchy={"AB": ["A", "B"], "CD": ["C", "D"]})


def test_the_weak_split_is_the_one_with_most_errors_and_not_the_worst_rate():
    result = routed({"AC": 40, "BD": 20, "AB": 15, "CD": 12})
    errors = {title: split["errors"] for title, split in result.to_dict()["splits"].items()}
    assert errors == {"AB vs CD": 60, "A vs B": 15, "C vs D": 12}
    assert '"AB vs CD" makes 60 of the 87 errors' in dict(result.findings)["weak-split"]


@pytest.mark.parametrize("errors", [{"AC": 30, "AB": 22}, {"AC": 4}, {}], ids=str)
def test_no_split_is_blamed_for_a_lead_that_chance_explains(errors):
    assert "weak-split" not in dict(routed(errors).findings)


def tenths_with_equal_sums(dtype, tenths):
    """Rows of A, B and C whose A + B is the same but for rounding, and which of them round highest."""
    rows = [[first / 10, (tenths - first) / 10, (10 - tenths) / 10] for first in range(tenths + 1)]
    scores = np.repeat(rows, 20, axis=0).astype(dtype)
    shares = scores[:, :2].sum(axis=1, dtype=float) / scores.sum(axis=1, dtype=float)
    return scores, shares == shares.max()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("tenths", [3, 7, 8])
def test_a_chosen_threshold_never_parts_sums_that_differ_by_rounding(dtype, tenths):
    scores, rounds_up = tenths_with_equal_sums(dtype, tenths)
    # The labels follow the rounding, which tempts the search to cut between equal sums.
    labels = np.where(rounds_up, np.resize(["A", "B"], len(scores)), "C")
    labels[:3] = NAMES
    policy = cl.choose(labels, scores, classes=NAMES, hierarchy=TREE, maximize="f1").policy
    assert (policy.decide(scores) != "C").all()
