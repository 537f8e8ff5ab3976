"""What must hold for every metric in the catalogue."""

import json
import pickle
from math import isnan

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, values_of

import cutline as cl
from cutline.metrics.catalogue import find
from cutline.metrics.record import METRICS

TREE = {"AB": ["a", "b"], "CD": {"c": [], "D": ["d"]}}
PATHS = [{"AB", "a"}, {"AB", "b"}, {"CD", "c"}, {"CD", "D", "d"}]
NAMES = np.array(list("abcd"))
TASKS = ["binary", "multiclass", "multilabel", "hierarchy"]
TOTALS = {name for name, record in METRICS.items() if record.total}
each_task = pytest.mark.parametrize("task", TASKS)
seeds, sizes = st.integers(0, 10**6), st.integers(1, 30)
briefly = settings(max_examples=5)


def sample(task, seed, rows):
    """Small and full of ties, often with a class absent."""
    random = np.random.default_rng([seed, rows])
    levels = random.choice([3, 20, 1000])
    if task in ("binary", "multilabel"):
        shape = rows if task == "binary" else (rows, 4)
        return random.random(shape) < random.random(), random.integers(1, levels + 1, shape) / (levels + 1)
    scores = (
        random.multinomial(levels, [0.25] * 4, rows) / levels
        if task == "multiclass"
        else random.dirichlet([1] * 4, rows)
    )
    return random.choice(4, rows, p=random.dirichlet([1] * 4)), scores


def evaluate(task, labels, scores, **options):
    if task == "binary":
        return cl.evaluate(labels, scores, cost_fp=1, cost_fn=4, max_fpr=0.37, **options)
    if task == "multilabel":
        return cl.evaluate(labels, scores, **options)
    return cl.evaluate(NAMES[labels], scores, classes=NAMES, hierarchy=TREE if task == "hierarchy" else None, **options)


def brute_force(task, labels, scores, weights=None):
    if task == "hierarchy":
        top_label = reference.calibration_error(
            scores.argmax(axis=1) == labels, scores.max(axis=1), reference.weights_of(labels, weights)
        )
        return reference.hierarchical_metrics(PATHS, labels, scores.argmax(axis=1), weights) | {"ece": top_label}
    if task == "multilabel":
        return reference.multilabel_metrics(labels, scores)(weights)
    return (reference.binary_metrics if task == "binary" else reference.multiclass_metrics)(labels, scores, weights)


def figures(result, leaving_out=()):
    kept = (name for name in result.metrics if name not in leaving_out)
    return {f"{name} {end}": getattr(result[name], end) for name in kept for end in ("value", "low", "high")}


def test_the_brute_force_covers_the_catalogue():
    covered = {name for task in TASKS for name in brute_force(task, *sample(task, 0, 20))}
    assert METRICS.keys() - covered == {"top_k_accuracy", "quadratic_kappa", "linear_kappa", "net_benefit"}
    assert "top_2_accuracy" in covered


@each_task
@given(seed=seeds, rows=sizes, weighted=st.booleans())
def test_values_equal_brute_force(task, seed, rows, weighted):
    labels, scores = sample(task, seed, rows)
    weights = np.random.default_rng(seed).lognormal(size=rows) if weighted else None
    wanted = brute_force(task, labels, scores, weights)
    assert values_of(evaluate(task, labels, scores, weight=weights), wanted) == close(wanted, 1e-8)


@each_task
@briefly
@given(seed=seeds, rows=sizes)
def test_row_order_changes_nothing(task, seed, rows):
    labels, scores = sample(task, seed, rows)
    random = np.random.default_rng(seed)
    order, weights, clusters = random.permutation(rows), random.lognormal(size=rows), random.integers(12, size=rows)
    shuffled = evaluate(task, labels[order], scores[order], weight=weights[order], cluster=clusters[order])
    assert figures(shuffled) == close(figures(evaluate(task, labels, scores, weight=weights, cluster=clusters)), 1e-6)


@briefly
@given(seed=seeds, rows=sizes)
def test_renaming_binary_labels_changes_nothing(seed, rows):
    labels, scores = sample("binary", seed, rows)
    labels[0] = True
    renamed = evaluate("binary", np.where(labels, "a", "z"), scores, positive="a")
    assert figures(renamed) == close(figures(evaluate("binary", labels, scores)))


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
@briefly
@given(seed=seeds, rows=sizes, order=st.permutations(range(4)))
def test_renaming_classes_and_reordering_columns_change_nothing(task, seed, rows, order):
    labels, scores = sample(task, seed, rows)
    names = np.array(["zebra", "猫", "10", "Ant"])
    moved = cl.evaluate(
        names[labels] if task == "multiclass" else labels[:, order], scores[:, order], classes=names[order]
    )
    assert figures(moved) == close(figures(evaluate(task, labels, scores)), 1e-6)


@each_task
@briefly
@given(seed=seeds, rows=sizes)
def test_a_count_equals_repeated_rows(task, seed, rows):
    labels, scores = sample(task, seed, rows)
    counts = np.random.default_rng(seed).integers(1, 5, rows)
    counted, repeated = (
        evaluate(task, labels, scores, count=counts),
        evaluate(task, labels.repeat(counts, 0), scores.repeat(counts, 0)),
    )
    assert counted.rows == repeated.rows
    assert figures(counted) == close(figures(repeated), 1e-6)


@each_task
@briefly
@given(seed=seeds, rows=sizes)
def test_zero_weight_equals_deletion(task, seed, rows):
    labels, scores = sample(task, seed, rows)
    weights = np.append(1, np.random.default_rng(seed).choice([0, 0.3, 2.5], rows - 1))
    kept = weights > 0
    deleted = evaluate(task, labels[kept], scores[kept], weight=weights[kept])
    assert figures(evaluate(task, labels, scores, weight=weights)) == close(figures(deleted))


@each_task
@pytest.mark.parametrize("factor", [1e-200, 1e-9, 1e200])
@pytest.mark.parametrize("clustered", [False, True])
def test_rescaled_weights_change_no_ratio(task, factor, clustered):
    labels, scores = sample(task, 3, 60)
    weights, clusters = np.random.default_rng(0).lognormal(size=60), np.arange(60) // 2 if clustered else None
    plain, scaled = (
        evaluate(task, labels, scores, weight=own, cluster=clusters) for own in (weights, weights * factor)
    )
    assert figures(scaled, TOTALS) == close(figures(plain, TOTALS), 1e-7)
    for name in TOTALS & plain.metrics.keys():
        assert (scaled[name].value / factor, scaled[name].high / factor) == close(
            (plain[name].value, plain[name].high), 1e-7
        )
    assert reference.codes_of(scaled) == reference.codes_of(plain)


@each_task
@settings(max_examples=10)
@given(seed=seeds, rows=sizes, design=st.sets(st.sampled_from(["weight", "count", "cluster", "by"]), max_size=2))
def test_every_figure_is_in_range_or_has_a_reason(task, seed, rows, design):
    labels, scores = sample(task, seed, rows)
    options = {name: np.random.default_rng([seed, len(name)]).integers(1, 4, rows) for name in design}
    result = evaluate(task, labels, scores, **options)
    for name, own in result.metrics.items():
        least, most = (0, 2) if name == "brier" and task in ("multiclass", "hierarchy") else find(name).range
        if isnan(own.low):
            assert own.reason, name
            assert isnan(own.value) or least <= own.value <= most, name
        else:
            assert least <= own.low <= own.value <= own.high <= most, name
            assert own.method, name
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert "nan" not in str(result).lower().split()


def estimates_in(document):
    if isinstance(document, dict):
        yield from [document] if "std_error" in document else []
        for part in document.values():
            yield from estimates_in(part)


def assert_is_whole(result):
    for own in estimates_in(json.loads(result.to_json())):
        assert (
            own.get("reason")
            if None in (own["low"], own["high"])
            else own["low"] <= own["value"] + 1e-12 <= own["high"] + 2e-12
        ), own
    assert not {"nan", "inf"} & set(str(result).split())


@pytest.mark.parametrize("rows", [2, 12])
@pytest.mark.parametrize("design", ["plain", "weight", "cluster", "weight cluster"])
def test_comparisons_and_choices_of_awkward_samples_are_whole(rows, design):
    random, labels = np.random.default_rng(rows), np.arange(rows) % 3 == 0
    columns = {"weight": random.lognormal(0, 4, rows), "cluster": np.where(labels, random.integers(2, size=rows), 2)}
    options = {name: column for name, column in columns.items() if name in design}
    perfect, timid, noisy = np.where(labels, 0.9, 0.1), np.where(labels, 0.9, 0.8), random.random(rows)
    assert_is_whole(cl.compare(labels, {"old": perfect, "same": perfect**2, "new": noisy}, **options))
    assert_is_whole(cl.choose(labels, noisy, **options))
    assert_is_whole(cl.choose(labels, timid, cost_fp=1, cost_fn=np.arange(rows), rule="expected-loss", **options))
    for task in ("multiclass", "multilabel"):
        truth, scores = sample(task, 1, rows)
        assert_is_whole(cl.compare(truth, {"old": scores, "new": scores[::-1]}, classes=range(4), **options))


def test_a_clustered_label_with_no_positives_is_infeasible():
    truth, scores = reference.label_sample(60)
    with pytest.raises(cl.Infeasible):
        cl.choose(truth & [True, True, False], scores, cluster=np.arange(60) // 2, require="lift>=1.1")


@each_task
def test_results_survive_pickling(task):
    result = evaluate(task, *sample(task, 1, 30), by=np.arange(30) % 2)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    assert copy.curve().equals(result.curve())


def test_choices_comparisons_and_checks_survive_pickling():
    labels, scores = reference.binary_sample(300)
    choice = cl.choose(labels, scores, maximize="f2", require="fpr<=0.3")
    comparison = cl.compare(labels, {"old": scores, "new": reference.noisier(scores, 1)})
    for result in (choice, choice.policy, comparison, cl.check(choice.policy, labels, scores)):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert pickle.loads(pickle.dumps(choice.confusion)).f2 == choice.confusion.f2


@pytest.mark.parametrize("record", METRICS.values(), ids=METRICS)
def test_every_name_and_alias_finds_its_own_metric(record):
    assert {find(name).name for name in (record.name, record.name.upper(), *record.aliases)} == {record.name}


@briefly
@given(seed=seeds, rows=sizes)
def test_logits_and_reversed_scores_agree_with_probabilities(seed, rows):
    labels, scores = sample("binary", seed, rows)
    plain = values_of(evaluate("binary", labels, scores))
    del plain["ece"]
    assert values_of(evaluate("binary", labels, np.log(scores / (1 - scores)), logits=True), plain) == close(
        plain, 1e-7
    )
    backwards = values_of(evaluate("binary", labels, -scores, lower_is_positive=True, threshold=-0.5))
    assert backwards == close({name: value for name, value in plain.items() if find(name).needs != "probabilities"})
