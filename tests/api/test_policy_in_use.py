"""A policy for a threshold that is already in use, and what `apply` says of its decisions."""

import sqlite3

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run

TREE = {"low": [0, 1], 2: []}


def rows_of(task, rows, seed, noise=0.0):
    """Labels and scores. With noise, that share of the labels no longer follows the scores."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet([0.5] * 3, rows)
    chances = (1 - noise) * shares + noise / 3
    if task == "top-down":
        return (random.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), shares
    tags = random.random((rows, 3)) < chances
    return (tags[:, 0], shares[:, 0]) if task == "binary" else (tags, shares)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"threshold": 0.3}),
        ("per-label", {"threshold": 0.3}),
        ("per-label", {"threshold": [0.2, 0.4, 0.6]}),
        ("top-down", {"threshold": {2: 0.3, 0: 0.6}, "hierarchy": TREE}),
    ],
)
def test_the_policy_decides_as_evaluated_and_is_held_to_those_figures(task, options):
    label, score = rows_of(task, 1500, 0)
    evaluation = cl.evaluate(label, score, **options)
    policy = evaluation.policy
    assert cl.Policy.from_dict(policy.to_dict()) == policy
    again = cl.evaluate(label, predicted=policy.decide(score))
    assert (again.confusion, again.confusions) == (evaluation.confusion, evaluation.confusions)
    assert cl.check(policy, *rows_of(task, 30_000, 1)).status != "broken"
    assert cl.check(policy, *rows_of(task, 5000, 1, noise=0.5)).status == "broken"
    assert cl.check(policy, np.concatenate([label] * 4), np.concatenate([score] * 4)).status == "holds"
    assert cl.drift(policy, score).status == "stable"


def test_the_policy_is_of_the_rows_as_they_were():
    label, score = rows_of("binary", 500, 0)
    evaluation, before = cl.evaluate(label, score, threshold=0.3), score.copy()
    score[:] = 0
    assert cl.drift(evaluation.policy, before).psi.value == pytest.approx(0, abs=1e-9)


def test_streamed_labels_give_the_policy_that_memory_gives(tmp_path):
    tags, shares = rows_of("per-label", 500, 0)
    columns = {
        f"{kind}_{place}": values[:, place] for kind, values in (("t", tags), ("p", shares)) for place in range(3)
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "rows.parquet")
    held, streamed = (cl.evaluate("t_*", "p_*", data=path, stream=stream).policy for stream in (False, True))
    assert held == streamed


def test_without_a_threshold_there_is_no_policy():
    label, score = rows_of("binary", 50, 0)
    for evaluation in (
        cl.evaluate(label, 10 * score),
        cl.evaluate(label, predicted=score > 0.5),
        cl.evaluate(*rows_of("top-down", 50, 0)),
        cl.evaluate(confusion="tp=1,fp=2,fn=3,tn=4"),
    ):
        with pytest.raises(cl.InputError, match="a policy needs scores and a threshold"):
            evaluation.policy.to_dict()


def test_save_then_sql_and_apply_with_the_expected_share(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.25, 0.9]}).write_csv("old.csv")
    pl.DataFrame({"p": [0.29, 0.3]}).write_csv("new.csv")
    line = ["evaluate", "old.csv", "--label", "y", "--score", "p", "--threshold", "0.3", "--save"]
    assert (run([*line, "old.csv"]), run([*line, "policy.json"])) == (2, 0)
    sql = cl.Policy.load("policy.json").sql("sqlite")
    query = f"SELECT {sql} FROM (SELECT 0.29 AS p UNION ALL SELECT 0.3)"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [(0,), (1,)]
    capsys.readouterr()
    assert run(["apply", "policy.json", "new.csv"]) == 0
    assert tuple(capsys.readouterr()) == ("p,decision\n0.29,0\n0.3,1\n", "Share flagged: 50% (expected 25%).\n")
