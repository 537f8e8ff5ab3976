"""Results are values: they stand apart from the caller's arrays, and behave as Python's own do."""

import math

import numpy as np
import pytest

import cutline as cl

CELLS = ("tp", "fp", "fn", "tn")


def arrays(task):
    generator = np.random.default_rng(3)
    if task == "binary":
        scores = generator.random(120)
        return generator.random(120) < scores, scores
    if task == "multilabel":
        scores = generator.random((120, 3))
        return generator.random((120, 3)) < scores, scores
    scores = generator.dirichlet([1, 1, 1], 120)
    return (generator.random((120, 1)) > scores.cumsum(axis=1)).sum(axis=1), scores


def asked_later(result):
    """What a result may work out only when it is asked."""
    metric = "f3" if result.task == "binary" else "f3_macro"
    curves = {kind: str(result.curve(kind).rows()) for kind in ("roc", "pr", "reliability")}
    return repr(result[metric]), curves, result.to_json(), result.to_markdown(everything=True)


def evaluation(labels, scores, **design):
    return asked_later, cl.evaluate(labels, scores, **design)


def choice(labels, scores, **design):
    goal = {"costs": 1 - np.eye(3)} if labels.ndim < scores.ndim else {"maximize": "f1"}
    return (
        lambda result: (result.to_json(), str(result.curve("roc").rows())),
        cl.choose(labels, scores, **goal, **design),
    )


def comparison(labels, scores, **design):
    def ask(result):
        return result.to_json(), str(result.models["new"].curve("roc").rows())

    return ask, cl.compare(labels, {"old": scores[::-1], "new": scores}, **design)


def tally(labels, scores, **design):
    return lambda result: cl.evaluate(result).to_json(), cl.Tally.from_scores(labels, scores, **design)


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize("make", [evaluation, choice, comparison, tally])
def test_a_result_never_changes_with_the_callers_arrays(make, task, weighted):
    def inputs():
        labels, scores = arrays(task)
        return {"labels": labels, "scores": scores} | ({"weight": np.linspace(1, 3, 120)} if weighted else {})

    given = inputs()
    (ask, result), (_, untouched) = make(**given), make(**inputs())
    generator = np.random.default_rng(0)
    for array in given.values():
        generator.shuffle(array)
    assert ask(result) == ask(untouched)


def test_nor_with_its_clusters_slices_or_costs():
    def design():
        return {"cluster": np.arange(120) // 3, "by": np.arange(120) % 2, "cost_fn": np.linspace(1, 9, 120)}

    given = design()
    result, untouched = (cl.evaluate(*arrays("binary"), cost_fp=1, **options) for options in (given, design()))
    for array in given.values():
        np.random.default_rng(0).shuffle(array)
    assert asked_later(result) == asked_later(untouched)


def test_nor_does_a_policy_change_with_the_callers_cost_matrix():
    (labels, scores), costs = arrays("multiclass"), np.array([[0.0, 1, 1], [1, 0, 1], [9, 9, 0]])
    policy = cl.choose(labels, scores, costs=costs).policy
    before = policy.decide(scores).tolist()
    costs[:] = costs.T.copy()
    assert policy.decide(scores).tolist() == before


@pytest.fixture(scope="module")
def priced():
    return cl.evaluate(*arrays("binary"), cost_fp=2, cost_fn=5).confusion


@pytest.mark.parametrize(
    "add", [lambda counts: counts + counts, lambda counts: sum([counts, counts])], ids=["+", "sum"]
)
def test_confusions_add_and_keep_their_costs(priced, add):
    total = add(priced)
    assert [getattr(total, cell) for cell in CELLS] == [2 * getattr(priced, cell) for cell in CELLS]
    assert total.cost == 2 * priced.cost == 2 * (2 * priced.fp + 5 * priced.fn)


def test_a_sum_never_takes_one_sides_prices_for_both(priced):
    other = cl.evaluate(*arrays("binary"), cost_fp=7, cost_fn=1).confusion
    try:
        cost = (priced + other).cost
    except cl.InputError:
        cost = math.nan
    assert math.isnan(cost) or cost == pytest.approx(priced.cost + other.cost)


def test_only_a_confusion_adds_to_a_confusion(priced):
    with pytest.raises(TypeError):
        priced + 1
    with pytest.raises(TypeError):
        1 + priced


@pytest.fixture(scope="module")
def result():
    return cl.evaluate(*arrays("binary"))


@pytest.mark.parametrize("name", ["roc_auc", "auc", "sensitivity", "tpr", "f2"])
def test_a_metric_is_in_an_evaluation_by_any_name_that_gets_it(result, name):
    assert 0 < result[name].value < 1
    assert name in result


@pytest.mark.parametrize("name", ["acu", "f1_macro", "hamming_loss", "", 3, None])
def test_nothing_else_is_in_it(result, name):
    assert name not in result


def test_an_estimate_compares_as_its_value(result):
    f1 = result["f1"]
    below, above = f1.value - 0.01, f1.value + 0.01
    assert [f1 > below, f1 >= below, f1 < above, f1 <= above, below < f1, f1 >= f1.value] == [True] * 6
    assert [f1 < below, f1 <= below, f1 > above, f1 >= above, above < f1, f1 > f1.value] == [False] * 6


def test_estimates_sort_by_value(result):
    estimates = [result[name] for name in ("roc_auc", "fpr", "f1", "mcc")]
    assert [estimate.value for estimate in sorted(estimates)] == sorted(estimate.value for estimate in estimates)


def test_an_estimate_rounds(result):
    assert round(result["f1"], 3) == round(result["f1"].value, 3)
    assert round(result["f1"]) == round(result["f1"].value)


@pytest.mark.parametrize("summary", [np.mean, np.median, np.std, sum])
def test_estimates_are_summarised_as_their_values(result, summary):
    estimates = [result[name] for name in ("precision", "recall", "f1")]
    assert summary(estimates) == pytest.approx(summary([estimate.value for estimate in estimates]))


def test_an_undefined_estimate_is_neither_above_nor_below():
    undefined = cl.evaluate([1, 1, 1], [0.2, 0.5, 0.9])["roc_auc"]
    assert not undefined > 0.5
    assert not undefined <= 0.5
