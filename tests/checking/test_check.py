"""`check`: the goal against its forecast, the prevalence, and what the policy was chosen with."""

import json

import numpy as np
import polars as pl
import pytest
from check_cases import binary, multiclass, multilabel
from scipy.stats import norm

import cutline as cl
from cutline.cli import run
from cutline.metrics.catalogue import find, needing

CLASSES = ["a", "b", "c"]


TREE = {"ab": ["a", "b"], "c": []}
RULES = {
    "f1": (binary, "y", "p", {}),
    "mcc by weight": (binary, "y", "p", {"maximize": "mcc", "weight": "w", "cluster": "user"}),
    "cost": (binary, "y", "p", {"cost_fp": 1, "cost_fn": 5}),
    "cost by row": (binary, "y", "p", {"cost_fp": 5, "cost_fn": "amount"}),
    "expected loss": (binary, "y", "p", {"cost_fp": 5, "cost_fn": "amount", "rule": "expected-loss"}),
    "per label": (multilabel, "y_*", "p_*", {"maximize": "f2"}),
    "cost per label": (multilabel, "y_*", "p_*", {"cost_fp": 1, "cost_fn": 5}),
    "least cost": (multiclass, "y", "p_*", {"costs": [[0, 1, 2], [5, 0, 1], [9, 1, 0]]}),
    "top down": (multiclass, "y", "p_*", {"hierarchy": TREE}),
    "cost top down": (multiclass, "y", "p_*", {"hierarchy": TREE, "cost_fp": 1, "cost_fn": 3}),
}


def chosen(name):
    draw, label, score, options = RULES[name]
    return cl.choose(label, score, data=draw(2000), **options).policy


@pytest.mark.parametrize("name", RULES)
def test_the_goal_is_held_to_its_forecast_on_files_of_any_size(name):
    draw, policy = RULES[name][0], cl.Policy.from_dict(json.loads(json.dumps(chosen(name).to_dict())))
    assert cl.check(policy, data=draw(20_000, seed=1, gap=3)).status == "holds"
    assert cl.check(policy, data=draw(20_000, seed=1)).status != "broken"
    assert cl.check(policy, data=draw(600, seed=1, gap=0.5)).status == "broken"
    assert cl.check(policy, data=draw(4, seed=1, gap=5)).status == "inconclusive"


def test_a_cost_is_stored_and_compared_per_row():
    policy, new = chosen("cost"), binary(500, seed=1)
    expected, flagged = policy.to_dict()["expected"], policy.decide(new)
    assert expected["cost_per_row"]["high"] == pytest.approx(expected["cost"]["high"] / 2000, rel=1e-5)
    (test,) = cl.check(policy, data=new).to_dict()["goal"]["tests"]
    labels = new["y"].to_numpy() == 1
    assert test["value"] == pytest.approx(np.mean((flagged & ~labels) + 5 * (labels & ~flagged)))
    assert test["limit"] == expected["cost_per_row"]["high"]


def without(policy, *keys):
    document = policy.to_dict()
    return document | {"expected": {name: own for name, own in document["expected"].items() if name not in keys}}


@pytest.mark.parametrize("name", ["cost", "cost by row", "expected loss"])
def test_a_forecast_with_no_row_count_has_it_worked_out(name):
    policy = chosen(name)
    bare = without(policy, "cost_per_row")
    assert cl.check(bare, data=binary(300, seed=1).with_columns(p=0.999)).status == "broken"
    (test,) = cl.check(bare, data=binary(5000, seed=1, gap=3)).to_dict()["goal"]["tests"]
    assert test["status"] == "holds"
    assert 0.9 < test["limit"] / policy.to_dict()["expected"]["cost_per_row"]["high"] <= 1


def test_labels_with_no_forecasts_of_their_own_are_held_to_their_average():
    bare = without(chosen("per label"), "labels")
    result = cl.check(bare, data=multilabel(600, seed=1, gap=0.5))
    assert (result.status, result.to_dict()["goal"]["tests"][0]["text"][:10]) == ("broken", "f2_macro>=")


@pytest.mark.parametrize(("name", "key"), [("least cost", "cost_per_row"), ("top down", "branches"), ("f1", "f1")])
def test_with_nothing_to_test_a_policy_is_inconclusive(name, key):
    result = cl.check(without(chosen(name), key), data=RULES[name][0](5000, seed=1, gap=4))
    assert result.status == "inconclusive"
    assert "Choose it again" in result.to_dict()["goal"]["reason"]


def test_a_forecast_is_not_compared_at_other_costs_or_none():
    better = binary(5000, seed=1, gap=4)
    assert "other costs" in cl.check(chosen("cost"), data=better, cost_fp=0.1, cost_fn=0.1).to_dict()["goal"]["reason"]
    assert cl.check(chosen("cost by row"), data=better.drop("amount")).status == "inconclusive"


def test_a_missed_goal_breaks_a_policy_unless_the_bounds_imply_it():
    blind = binary(3000, seed=1).with_columns(p=0.0)
    stated = cl.choose("y", "p", data=binary(2000), require="fpr<=0.1", maximize="f1").policy
    assert cl.check(stated, data=blind).status == "broken"
    assert cl.check(stated, data=binary(200, seed=1).filter(y=0).with_columns(p=0.0)).status == "holds"
    implied = cl.check(cl.choose("y", "p", data=binary(2000), require="fpr<=0.1").policy, data=blind)
    assert (implied.status, implied.findings[0].code) == ("holds", "goal-missed")


@pytest.mark.parametrize("name", ["f1", "mcc", "cost"])
def test_a_policy_just_past_its_limit_seldom_holds(name):
    recall, fpr, random = norm.sf(-0.75), norm.sf(0.75), np.random.default_rng(0)
    counts = cl.Confusion(tp=0.3 * recall, fn=0.3 * (1 - recall), fp=0.7 * fpr, tn=0.7 * (1 - fpr))
    document = chosen("cost").to_dict() | {"threshold": 0.75, "probabilities": False}
    if name == "cost":
        document["expected"] = {"cost_per_row": {"value": 0.1, "high": 0.999 * (counts.fp + 5 * counts.fn)}}
    else:
        document |= {
            "goal": f"maximize {name}",
            "expected": {name: {"value": 0.9, "low": getattr(counts, name) + 1e-3}},
        }
    policy, held = cl.Policy.from_dict(document), 0
    for rows in [4, 12, 40, 200] * 50:
        labels = random.random(rows) < 0.3
        held += cl.check(policy, labels, random.normal(size=rows) + 1.5 * labels).status == "holds"
    assert held <= 10


def test_what_depends_on_prevalence_is_read_from_the_formulas():
    free = {record.name for record in needing("decisions") if not record.moves_with_prevalence}
    assert free - {"value_recall"} == {
        "recall",
        "fnr",
        "fpr",
        "specificity",
        "balanced_accuracy",
        "youden",
        "lr_positive",
        "lr_negative",
    }
    assert "value_recall" in free
    assert find("f2").moves_with_prevalence
    assert [find(name).cells_used for name in ("precision", "npv", "f1")] == [{0, 1}, {2, 3}, {0, 1, 2}]


@pytest.mark.parametrize(
    "goal", [{"require": "precision>=0.5"}, {}, {"require": "fpr<=0.1", "maximize": "mcc"}], ids=str
)
def test_a_status_that_moves_with_prevalence_needs_to_be_told_it(goal):
    policy = cl.choose("y", "p", data=binary(4000), prevalence=0.1, **goal).policy
    new = binary(30_000, seed=1).filter((pl.col("y") == 0) | (pl.col("user") % 30 == 0))
    with pytest.raises(cl.InputError, match=r"(?s)prevalence=0\.1.*prevalence='none'"):
        cl.check(policy, data=new)
    as_it_is = cl.check(policy, data=new, prevalence="none")
    assert as_it_is.status == "broken"
    assert as_it_is["precision"].value == pytest.approx(new["y"].to_numpy()[policy.decide(new)].mean())
    assert cl.check(policy, data=new, prevalence=0.1).status != "broken"


def test_a_status_within_one_class_needs_no_prevalence():
    choice = cl.choose("y", "p", data=binary(4000), prevalence=0.01, require="fpr<=0.05")
    result = cl.check(choice.policy, data=binary(4000))
    assert (result.status, result["precision"].value) == ("holds", pytest.approx(choice["precision"].value))


def test_the_exit_status_follows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    binary(3000).write_csv("old.csv")
    binary(3000).with_columns(p=0.999).write_csv("new.csv")
    assert run(["choose", "old.csv", "--label", "y", "--score", "p", "--prevalence", "0.1", "--save", "p.json"]) == 0
    assert run(["check", "p.json", "new.csv"]) == 2
    assert run(["check", "p.json", "new.csv", "--prevalence", "none", "--report", "check.md"]) == 1
    assert "worse than forecast" in (tmp_path / "check.md").read_text()


@pytest.mark.parametrize(("name", "column"), [("cluster", "user"), ("weight", "w")])
@pytest.mark.parametrize("as_values", [False, True])
def test_a_policy_does_not_hold_without_its_weights_or_clusters(name, column, as_values):
    old, new = binary(3000), binary(3000, seed=1, gap=3)
    given = old[column].to_numpy() if as_values else column
    policy = cl.choose("y", "p", data=old, require="fpr<=0.1", **{name: given}).policy
    unsure = cl.check(policy, data=new.drop(column))
    assert unsure.status == "inconclusive"
    assert f"--{name} none" in unsure.to_dict()["requirements"][0]["reason"]
    assert cl.check(policy, data=new.drop(column), **{name: "none"}).status == "holds"
    assert cl.check(policy, data=new.rename({column: "other"}), **{name: "other"}).status == "holds"
    assert cl.check(policy, data=new.drop(column).with_columns(p=0.999)).status == "broken"


@pytest.mark.parametrize(
    ("bound", "extra", "status"),
    [
        ("flagged<=12", [], "holds"),
        ("flagged<=12", [(None, 0.0)] * 5, "holds"),
        ("flagged<=12", [(None, 1.0)] * 5, "broken"),
        ("flagged<=12", [(1, None)] * 5, "inconclusive"),
        ("flagged<=12", [(1, None)] * 2, "holds"),
        ("cost<=12", [], "holds"),
        ("cost<=12", [(None, 0.0)], "inconclusive"),
        ("cost<=4", [(None, 0.0)], "broken"),
    ],
)
def test_a_total_allows_for_the_rows_left_out(bound, extra, status):
    policy = chosen("cost").to_dict() | {"requirements": [bound]}
    labels, scores = zip(*[(1, 1.0)] * 5, *[(0, 1.0)] * 5, *[(0, 0.0)] * 20, *extra, strict=True)
    assert cl.check(policy, labels, scores, drop_missing=True).to_dict()["requirements"][0]["status"] == status


def test_one_cluster_or_a_long_tail_of_costs_shows_no_cost_to_be_low():
    labels, scores = np.tile([1, 0, 0, 0], 50), np.tile([1.0, 0, 0, 0], 50)
    assert cl.check(chosen("cost"), labels, scores).status == "holds"
    assert cl.check(chosen("cost"), labels, scores, cluster=np.zeros(200)).status == "inconclusive"
    amounts = np.full(200, 10.0)
    assert cl.check(chosen("cost by row"), labels, scores, cost_fp=5, cost_fn=amounts).status == "holds"
    amounts[1] = 10_000
    assert cl.check(chosen("cost by row"), labels, scores, cost_fp=5, cost_fn=amounts).status == "inconclusive"
