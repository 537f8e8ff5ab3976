"""A policy decides alike in memory, from its file, on files and in SQL, and `check` tests it on new data."""

import json
import sqlite3
from contextlib import closing
from math import exp

import numpy as np
import polars as pl
import pytest
from reference import binary_sample, cells_of, class_sample, count_cells, label_sample

import cutline as cl

ODD = 'the "p"; -- 分'
NAMES = ["it's", "b", "c", "d"]
TREE = {"first": ["it's", "b"], "second": ["c", "d"]}


def binary(transform=lambda scores: scores, **options):
    labels, scores = binary_sample(400, decimals=2)
    amounts = np.random.default_rng(0).integers(1, 60, 400)
    return pl.DataFrame({"y": labels.astype(int), ODD: transform(scores), "amount": amounts}), "y", ODD, options


def multiclass(transform=lambda scores: scores, **options):
    labels, scores = class_sample(400, 4)
    columns = dict(zip(NAMES, transform(scores).T, strict=True))
    return pl.DataFrame({"y": np.array(NAMES)[labels], "amount": np.arange(400) % 40, **columns}), "y", NAMES, options


def multilabel(transform=lambda scores: scores, **options):
    labels, scores = label_sample(400, 4, decimals=2)
    columns = {
        f"{kind}_{name}": column
        for kind, part in (("true", labels.astype(int)), ("p", transform(scores)))
        for name, column in zip(NAMES, part.T, strict=True)
    }
    return pl.DataFrame(columns), "true_*", "p_*", options


def logit(scores):
    return np.log(scores / (1 - scores))


def narrow(scores):
    return scores.astype(np.float32)


COSTS = {
    truth: {decided: abs(a - b) * (1 + 2 * (a > b)) for b, decided in enumerate(NAMES)} for a, truth in enumerate(NAMES)
}
EXPECTED_LOSS = {"cost_fp": 5, "cost_fn": "amount", "rule": "expected-loss"}
CASES = {
    "threshold": lambda: binary(require="fpr<=0.2"),
    "float32": lambda: binary(narrow),
    "flag all float32": lambda: binary(
        lambda scores: narrow(scores + 0.69), cost_fp=0, cost_fn=1, require="flagged>=400"
    ),
    "logits": lambda: binary(logit, logits=True),
    "lower": lambda: binary(np.negative, lower_is_positive=True),
    "huge integers": lambda: binary(lambda scores: (scores * 100).round().astype(np.int64) + 2**60),
    "never": lambda: binary(lambda scores: 1 - scores, cost_fp=1000, cost_fn=1),
    "expected loss": lambda: binary(**EXPECTED_LOSS),
    "expected loss float32": lambda: binary(narrow, **EXPECTED_LOSS),
    "expected loss with capacity": lambda: binary(require="flagged<=50", **EXPECTED_LOSS),
    "expected loss of logits": lambda: binary(logit, logits=True, **EXPECTED_LOSS),
    "one against the rest": lambda: multiclass(positive="it's"),
    "one against the rest of logits": lambda: multiclass(lambda scores: np.log(scores) + 3, positive="b", logits=True),
    "one against the rest by expected loss": lambda: multiclass(np.log, positive="b", logits=True, **EXPECTED_LOSS),
    "least cost": lambda: multiclass(costs=COSTS),
    "least cost with ties": lambda: multiclass(
        lambda scores: np.diff(scores.cumsum(axis=1).round(1), prepend=0).round(1), costs=COSTS
    ),
    "least cost float32": lambda: multiclass(narrow, costs=COSTS),
    "least cost of logits": lambda: multiclass(np.log, costs=COSTS, logits=True),
    "top down": lambda: multiclass(hierarchy=TREE),
    "top down with ties": lambda: multiclass(
        lambda scores: np.diff(scores.cumsum(axis=1).round(1), prepend=0).round(1), hierarchy=TREE
    ),
    "top down of logits": lambda: multiclass(
        np.log, hierarchy={"most": NAMES[:3], "d": []}, logits=True, require="recall>=0.9"
    ),
    "per label": lambda: multilabel(),
    "per label float32": lambda: multilabel(narrow, require="recall>=0.7"),
    "per label lower": lambda: multilabel(np.negative, lower_is_positive=True),
}


def run_sql(expression, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("EXP", 1, exp)
        names = ", ".join('"' + name.replace('"', '""') + '"' for name in frame.columns)
        database.execute(f"CREATE TABLE scored ({names})")
        database.executemany(f"INSERT INTO scored VALUES ({', '.join('?' * frame.width)})", frame.rows())
        return np.array(database.execute(f"SELECT {expression} FROM scored ORDER BY rowid").fetchall()).squeeze()


def assert_gives_the_reported_counts(choice, frame, decided):
    if choice.task == "binary":
        assert count_cells(frame["y"].cast(str) == str(choice.positive), decided) == cells_of(choice.confusion)
        return
    assert list(choice.confusions) == NAMES
    for place, (name, counts) in enumerate(choice.confusions.items()):
        own = (
            (frame[f"true_{name}"], decided[:, place])
            if choice.task == "multilabel"
            else (frame["y"] == name, decided == name)
        )
        assert count_cells(*own) == cells_of(counts)


@pytest.mark.parametrize("case", CASES)
def test_every_form_of_a_policy_gives_the_reported_counts(case, tmp_path):
    frame, label, score, options = CASES[case]()
    choice = cl.choose(label, score, data=frame, **options)
    choice.policy.save(tmp_path / "policy.json")
    policy, decided = cl.Policy.load(tmp_path / "policy.json"), choice.policy.decide(frame)
    assert_gives_the_reported_counts(choice, frame, decided)
    assert policy == choice.policy
    assert np.array_equal(policy.decide(frame), decided)
    assert np.array_equal(run_sql(policy.sql("sqlite"), frame), decided)

    frame.write_csv(tmp_path / "in.csv")
    assert policy.apply(tmp_path / "in.csv", tmp_path / "out.csv") == len(frame)
    written = pl.read_csv(tmp_path / "out.csv")
    assert np.array_equal(written.drop(pl.read_csv(tmp_path / "in.csv").columns).to_numpy().squeeze(), decided)

    checked = cl.check(tmp_path / "policy.json", data=frame)
    assert_gives_the_reported_counts(checked, frame, decided)
    # A forecast's bad end lies about where the same rows' own interval ends, so a goal alone may be inconclusive.
    assert checked.status == "holds" if "require" in options else checked.status != "broken"
    for result in (choice, checked):
        assert json.loads(result.to_json())["rows"] == len(frame)
        assert "nan" not in str(result).split()


def test_the_policy_file_is_readable():
    frame, label, score, _ = binary()
    choice = cl.choose(label, score, data=frame, require="fpr<=0.2")
    wanted = {"format": 1, "column": ODD, "operator": ">=", "threshold": choice.threshold, "goal": "maximize recall"}
    document = choice.policy.to_dict()
    assert {name: document[name] for name in wanted} == wanted
    assert (str(document["positive"]), document["requirements"]) == ("1", ["fpr<=0.2"])
    assert document["expected"]["recall"]["value"] == pytest.approx(choice.expected["recall"].value, rel=1e-5)


@pytest.fixture(scope="module")
def policy():
    return cl.choose(*binary_sample(2000), require=["fpr<=0.2", "recall>=0.5"]).policy


def test_applying_keeps_other_columns_and_leaves_no_half_file(policy, tmp_path):
    source, output, column = tmp_path / "in.csv", tmp_path / "out.csv", policy.to_dict()["column"]
    source.write_text(f"id,{column}\n007,0.990\nNA,1e-3\n")
    policy.apply(source, output)
    assert output.read_text() == f"id,{column},decision\n007,0.990,1\nNA,1e-3,0\n"
    with pytest.raises(cl.InputError):
        policy.apply(source, source)
    assert source.read_text() == f"id,{column}\n007,0.990\nNA,1e-3\n"
    source.write_text(f"id,{column}\n1,0.9\n2,oops\n")
    with pytest.raises(cl.InputError, match="oops"):
        policy.apply(source, tmp_path / "other.csv")
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_a_missing_score_gets_no_decision(policy):
    with pytest.raises(cl.InputError, match="missing"):
        policy.decide([0.2, np.nan])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 99}, "newer"),
        ({"format": "1"}, "not a cutline policy"),
        ({"threshold": "0.5"}, "damaged"),
        ({"threshold": True}, "damaged"),
        ({"threshold": float("nan")}, "damaged"),
        ({"operator": ">"}, "damaged"),
        ({"rule": "guess"}, "damaged"),
        ({"requirements": ["luck>=1"]}, "damaged"),
    ],
    ids=str,
)
def test_a_damaged_or_newer_policy_is_refused(policy, change, words):
    with pytest.raises(cl.InputError, match=words):
        cl.Policy.from_dict(policy.to_dict() | change)


def test_a_cut_off_policy_file_is_refused(policy, tmp_path):
    (tmp_path / "policy.json").write_text(json.dumps(policy.to_dict())[:-20])
    with pytest.raises(cl.InputError, match="damaged"):
        cl.Policy.load(tmp_path / "policy.json")


@pytest.mark.parametrize(
    ("cells", "statuses", "status"),
    [
        ((800, 100, 200, 900), ["holds", "holds"], "holds"),
        ((800, 195, 200, 805), ["inconclusive", "holds"], "inconclusive"),
        ((800, 205, 200, 795), ["inconclusive", "holds"], "inconclusive"),
        ((800, 300, 200, 700), ["broken", "holds"], "broken"),
        ((400, 200, 600, 800), ["inconclusive", "broken"], "broken"),
        ((2, 0, 0, 2), ["inconclusive", "inconclusive"], "inconclusive"),
        ((0, 10, 0, 990), ["holds", "inconclusive"], "inconclusive"),
    ],
)
def test_check_needs_evidence_either_way(policy, cells, statuses, status):
    checked = cl.check(policy, np.repeat([1, 0, 1, 0], cells), np.repeat([1.0, 1, 0, 0], cells))
    assert [own["status"] for own in checked.to_dict()["requirements"]] == statuses
    assert (checked.status, cells_of(checked.confusion)) == (status, cells)


def test_check_allows_for_clusters(policy):
    labels, scores = np.repeat([1, 0, 1, 0], [800, 150, 200, 850]), np.repeat([1.0, 1, 0, 0], [800, 150, 200, 850])
    assert cl.check(policy, labels, scores).status == "holds"
    assert cl.check(policy, labels, scores, cluster=np.arange(2000) // 50).status == "inconclusive"
