"""An argument is used as it was given, or refused."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run
from cutline.sklearn import ThresholdClassifier, scorer

GENERATOR = np.random.default_rng(11)
SCORES = GENERATOR.dirichlet([1, 1, 1], 150)
TAGS = GENERATOR.random((150, 3)) < SCORES
CLASSES = np.array(list("abc"))[(GENERATOR.random((150, 1)) > SCORES.cumsum(axis=1)).sum(axis=1)]
Y, S = TAGS[:, 0], SCORES[:, 0]
TREE = {"ab": ["a", "b"], "c": []}
COUNTS = [
    {"tp": 40, "fp": 10, "fn": 20, "tn": 130},
    {"tp": 5, "fp": 15, "fn": 10, "tn": 170},
    {"tp": 100, "fp": 30, "fn": 25, "tn": 45},
]
TEXTS = [",".join(f"{cell}={count}" for cell, count in counts.items()) for counts in COUNTS]
CONFUSIONS = [cl.Confusion(**counts) for counts in COUNTS]


@pytest.fixture
def table(tmp_path):
    columns = {"y": Y, "topic": CLASSES, "shop": np.arange(150) // 3, "town": np.arange(150) // 5}
    pl.DataFrame(columns | {f"p_{name}": SCORES[:, place] for place, name in enumerate("abc")}).write_csv(
        tmp_path / "rows.csv"
    )
    return str(tmp_path / "rows.csv")


def test_two_cluster_columns_are_refused(table, capsys):
    command = ["evaluate", table, "--label", "y", "--score", "p_a", "--cluster", "shop"]
    assert run(command) == 0
    assert run([*command, "--cluster", "town"]) == 2
    assert "--cluster" in capsys.readouterr().err


def f1(tp, fp, fn, tn):
    return 2 * tp / (2 * tp + fp + fn)


def assert_one_class_each(document):
    pooled = {cell: sum(counts[cell] for counts in COUNTS) for cell in COUNTS[0]}
    assert document["task"] in ("multilabel", "multiclass")
    assert document["metrics"]["f1_macro"]["value"] == pytest.approx(np.mean([f1(**counts) for counts in COUNTS]))
    assert document["metrics"]["f1_micro"]["value"] == pytest.approx(f1(**pooled))
    confusions = [entry["confusion"] for entry in document["classes"].values()]
    assert sorted(confusions, key=lambda counts: counts["tp"]) == sorted(COUNTS, key=lambda counts: counts["tp"])


def test_several_confusion_flags_are_one_class_each(capsys):
    command = ["evaluate", *(word for text in TEXTS for word in ("--confusion", text))]
    assert run([*command, "--json"]) == 0
    assert_one_class_each(json.loads(capsys.readouterr().out))
    assert run(command) == 0
    screen = capsys.readouterr().out
    assert "f1_macro" in screen
    assert "f1_micro" in screen


@pytest.mark.parametrize(
    "call",
    [
        lambda: cl.evaluate(CONFUSIONS),
        lambda: cl.evaluate(confusion=CONFUSIONS),
        lambda: cl.evaluate(confusion=TEXTS),
    ],
    ids=["first argument", "keyword", "texts"],
)
def test_several_confusions_are_one_class_each(call):
    assert_one_class_each(call().to_dict())


def test_ready_counts_given_in_two_ways_are_refused():
    with pytest.raises(cl.InputError):
        cl.evaluate(CONFUSIONS[0], confusion=CONFUSIONS[1])


def test_the_text_false_is_not_true():
    with pytest.raises(cl.InputError, match="in_sample"):
        cl.choose(Y, S, require="recall>=0.5", in_sample="false")


def test_a_direction_for_each_model_is_not_one_for_all():
    with pytest.raises(cl.InputError, match="lower_is_positive"):
        cl.compare(Y, {"a": -S, "b": S}, lower_is_positive={"a": True, "b": False})


@pytest.mark.parametrize("switch", ["in_sample", "with_proba"])
def test_nor_does_the_estimator_take_text_for_a_switch(switch):
    model = pytest.importorskip("sklearn.linear_model").LogisticRegression()
    with pytest.raises(cl.InputError, match=switch):
        ThresholdClassifier(model, require="recall>=0.3", **{switch: "false"}).fit(SCORES, Y)


@pytest.mark.parametrize("as_tally", [False, True], ids=["rows", "tally"])
def test_multilabel_costs_give_a_total(as_tally):
    inputs = [cl.Tally.from_scores(TAGS, SCORES)] if as_tally else [TAGS, SCORES]
    result, given = cl.evaluate(*inputs, cost_fp=2, cost_fn=5), SCORES >= 0.5
    total = 2 * np.sum(given & ~TAGS) + 5 * np.sum(~given & TAGS)
    assert result.to_dict()["metrics"]["cost"]["value"] == result["cost"].value == pytest.approx(total)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "cost", "hamming_loss"])
def test_a_metric_that_ready_counts_cannot_give_is_refused(metric):
    with pytest.raises(cl.InputError, match=metric):
        cl.evaluate(CONFUSIONS[0], metric=metric)
    assert run(["evaluate", "--confusion", TEXTS[0], "--metric", metric]) == 2


@pytest.mark.parametrize("function", [cl.roc_auc, cl.average_precision, cl.confusion, cl.evaluate, cl.bootstrap])
def test_a_misspelt_keyword_is_refused_even_as_none(function):
    with pytest.raises(TypeError, match="wieght"):
        function(Y, np.ascontiguousarray(S), wieght=None)


def test_nor_does_a_scorer_take_one():
    with pytest.raises(TypeError, match="treshold"):
        scorer("f1", treshold=None)


@pytest.mark.skipif(not os.path.exists("/dev/stdin"), reason="there is no name for a pipe")
@pytest.mark.parametrize(
    ("command", "flag", "content"),
    [
        ("choose", "--hierarchy", json.dumps(TREE)),
        ("compare", "--hierarchy", json.dumps(TREE)),
        ("choose", "--costs", "true,a,b,c\na,0,1,2\nb,1,0,2\nc,9,6,0\n"),
    ],
    ids=["choose a hierarchy", "compare a hierarchy", "choose costs"],
)
def test_a_document_from_a_pipe_is_read_once(command, flag, content, table, tmp_path, capsys):
    pl.read_csv(table).with_columns(pl.col("^p_.*$").reverse().name.prefix("old_")).write_csv(table)
    arguments = [command, table, "--label", "topic", "--score", "p_*", "--json"]
    if command == "compare":
        arguments += ["--score", "old_p_*"]
    (tmp_path / "document").write_text(content)
    assert run([*arguments, flag, str(tmp_path / "document")]) == 0
    piped = subprocess.run(
        [sys.executable, "-m", "cutline", *arguments, flag, "/dev/stdin"], input=content, capture_output=True, text=True
    )
    assert piped.returncode == 0, piped.stderr
    assert json.loads(piped.stdout) == json.loads(capsys.readouterr().out)


GOALS = {
    "threshold": lambda: cl.choose(Y, S),
    "expected-loss": lambda: cl.choose(Y, S, cost_fp=1, cost_fn=np.arange(150.0), rule="expected-loss"),
    "per-label": lambda: cl.choose(TAGS, SCORES),
    "least-cost": lambda: cl.choose(CLASSES, SCORES, classes=list("abc"), costs=1 - np.eye(3)),
    "top-down": lambda: cl.choose(CLASSES, SCORES, classes=list("abc"), hierarchy=TREE),
}


@pytest.mark.parametrize("rule", GOALS)
def test_a_policy_with_an_unknown_key_is_refused(rule, tmp_path, capsys):
    document, path = GOALS[rule]().policy.to_dict(), tmp_path / "policy.json"
    assert cl.Policy.from_dict(document).to_dict() == document
    document["treshold"] = 0.9
    path.write_text(json.dumps(document))
    with pytest.raises(cl.InputError, match="treshold"):
        cl.Policy.from_dict(document)
    with pytest.raises(cl.InputError, match="treshold"):
        cl.Policy.load(path)
    assert run(["apply", str(path), "--sql"]) == 2
    assert "treshold" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rule", "key", "value"), [("threshold", "hierarchy", TREE), ("per-label", "threshold", 0.9)], ids=["tree", "one"]
)
def test_so_is_one_with_another_rules_key(rule, key, value):
    with pytest.raises(cl.InputError, match=key):
        cl.Policy.from_dict(GOALS[rule]().policy.to_dict() | {key: value})


def test_and_one_with_an_unknown_option_for_checking():
    document = GOALS["threshold"]().policy.to_dict()
    with pytest.raises(cl.InputError, match="wieght"):
        cl.Policy.from_dict(document | {"checking": {"wieght": "w"}})
