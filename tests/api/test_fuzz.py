"""Whatever our own parsers are given, only our own errors come out, also from using what they accepted.

Refusing everything is no way to pass: a fair share must be accepted, and be right wherever the answer is known.
"""

import copy
import json
import operator
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cutline as cl
from cutline.metrics.catalogue import needing

quick = settings(
    max_examples=50, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

RANDOM = np.random.default_rng(5)
CLASSES, TREE = ["a", "b", "c"], {"AB": ["a", "b"], "c": []}
SHARES = RANDOM.dirichlet([1, 1, 1], 24)
DATA = (
    {"y": (SHARES[:, 0] > RANDOM.random(24)).astype(int), "topic": CLASSES * 8, "amount": RANDOM.random(24)}
    | {f"p_{name}": SHARES[:, place] for place, name in enumerate(CLASSES)}
    | {f"is_{name}": SHARES[:, place] > RANDOM.random(24) for place, name in enumerate(CLASSES)}
)
BINARY = {"label": "y", "score": "p_a", "data": DATA}
MULTICLASS = {"label": "topic", "score": "p_*", "data": DATA}
MULTILABEL = {"label": "is_*", "score": "p_*", "data": DATA}

NUMERALS = st.sampled_from(
    [
        *(
            "0",
            "1",
            "0.5",
            "-1",
            "7",
            "-0",
            "95%",
            "1,000",
            "0,5",
            "1e300",
            "1e308",
            "1e999",
            "1e-320",
            "nan",
            "inf",
            "",
            "９",
        ),
        "9" * 19,
        "9" * 400,
    ]
)
EDGES = [None, True, 0, 1, -1, 0.5, 2**63, 10**400, 1e308, 1e-320, float("nan"), float("inf")]
WORDS = [
    "",
    "a",
    "AB",
    "p_a",
    "p_*",
    "y",
    "\0",
    "\ud800",
    "<=",
    "binary",
    "multiclass",
    "float32",
    "int64",
    "O",
    "bool",
]
LEAVES = st.sampled_from([*EDGES, *WORDS, "per-label", "expected-loss", "cost<=1", "recall>=0.5"])
NAMES = st.sampled_from([*CLASSES, "AB", "X", "", "A", "\ud800"])
VALUES = LEAVES | st.recursive(
    LEAVES, lambda own: st.lists(own, max_size=3) | st.dictionaries(NAMES, own, max_size=3), max_leaves=4
)


def only_our_errors(*calls):
    """Returns each call's result, or None where it was refused.

    Fails on any other exception, and where a result cannot be printed or is not strict JSON.
    """
    results = [None] * len(calls)
    for place, call in enumerate(calls):
        with suppress(cl.InputError, cl.Infeasible):
            results[place] = result = call()
            assert repr(result)
            if hasattr(result, "to_json"):
                assert json.loads(result.to_json())["format"] == 1
    return results


def fuzz(attempt):
    """Calls `attempt(draw)`, which says whether its input was accepted, many times. A tenth must be accepted."""
    accepted = []

    @quick
    @given(st.data())
    def run(data):
        accepted.append(bool(attempt(data.draw)))

    run()
    assert np.mean(accepted) >= 0.1, f"only {sum(accepted)} of {len(accepted)} inputs were accepted"


def plain_number(text):
    """The number that a text spells in the ordinary way, or else None."""
    with suppress(ValueError):
        return float(text) if isinstance(text, str) else None


def respaced(draw, document):
    """The same JSON, laid out another way."""
    return json.dumps(document, indent=draw(st.integers(0, 200)))


def loaded(load, path):
    with suppress(cl.InputError):
        return load(path)


def places(document, path=()):
    keys = document if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else ()
    for key in keys:
        yield (*path, key)
        if key != "expected":
            yield from places(document[key], (*path, key))


def mutated(draw, document):
    document = owner = copy.deepcopy(document)
    *above, key = draw(st.sampled_from(list(places(document))))
    for step in above:
        owner = owner[step]
    owner[key] = draw(VALUES)
    if draw(st.integers(0, 7)) == 7:
        del owner[key]
    return document


def damaged(draw, content):
    start = draw(st.integers(0, len(content) - 1))
    patch = draw(st.binary(min_size=1, max_size=4))
    return content[:start] + patch + content[start + draw(st.sampled_from([len(patch), 0, len(content)])) :]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


METRIC_NAMES = st.sampled_from([*(own.name for own in needing("decisions")), "f2", "f.001", "auc", "f1_macro", ""])
SIGNS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
SHARE_TEXTS = st.integers(1, 99).map(lambda percent: str(percent / 100))
BOUNDS = st.tuples(METRIC_NAMES, st.sampled_from([*SIGNS, " ≥ ", "="]), NUMERALS)
SOUND_BOUNDS = st.tuples(METRIC_NAMES, st.sampled_from(list(SIGNS)), st.sampled_from(["0", ".5", "1"]))
EASY_BOUNDS = st.tuples(st.sampled_from(["recall", "specificity"]), st.sampled_from([">=", ">"]), SHARE_TEXTS)


def test_requirements():
    def attempt(draw):
        wild = st.lists(SOUND_BOUNDS | BOUNDS | st.tuples(st.text(max_size=8)), min_size=1, max_size=2)
        bounds = draw(st.tuples(EASY_BOUNDS) | wild)
        options = {"require": list(map("".join, bounds)), "in_sample": draw(st.booleans())}
        if draw(st.booleans()):
            options |= {"weight": "amount", "cost_fp": 1, "cost_fn": 2}
        [choice] = only_our_errors(lambda: cl.choose(**BINARY, **options))
        if choice is None:
            return False
        for name, sign, text in (bound for bound in bounds if len(bound) == 3):
            if sign in SIGNS and (limit := plain_number(text)) is not None:
                assert SIGNS[sign](choice[name].value, limit)
        return True

    fuzz(attempt)


def test_counts():
    def attempt(draw):
        wild = st.sampled_from(["0", "1", "0.5", "1e300", "1e-320", "9" * 19]) | NUMERALS
        cell = draw(st.sampled_from([st.integers(0, 10**6).map(str), wild]))
        counts = dict(zip(("tp", "fp", "fn", "tn"), draw(st.lists(cell, min_size=3, max_size=4)), strict=False))
        cells, text = ",".join(map("=".join, counts.items())), draw(st.text(max_size=12))
        result, _ = only_our_errors(lambda: cl.evaluate(confusion=cells), lambda: cl.evaluate(confusion=text))
        if result is None:
            return False
        for name, count in counts.items():
            if (number := plain_number(count)) is not None:
                assert getattr(result.confusion, name) == pytest.approx(number, rel=1e-12, nan_ok=True)
        return True

    fuzz(attempt)


def test_thresholds():
    def attempt(draw):
        by_name = st.lists(st.tuples(NAMES, NUMERALS).map("=".join), max_size=2)
        threshold = draw(SHARE_TEXTS if draw(st.booleans()) else NUMERALS | VALUES | by_name)
        tasks = [BINARY, MULTILABEL, MULTICLASS | {"hierarchy": TREE}, "float16", "float32", "int64"]
        task = draw(st.sampled_from(tasks))
        task = {"label": [0, 1], "score": np.array([0, 1], task)} if isinstance(task, str) else task
        [result] = only_our_errors(lambda: cl.evaluate(**task, threshold=threshold))
        if result is None:
            return False
        if (task is BINARY or task is MULTILABEL) and (number := plain_number(threshold)) is not None:
            counts = result.confusion if task is BINARY else result.confusions["a"]
            assert counts.tp + counts.fp == np.sum(DATA["p_a"] >= number)
        return True

    fuzz(attempt)


def test_other_options():
    positives, negatives = DATA["p_a"][DATA["y"] == 1], DATA["p_a"][DATA["y"] == 0]
    auc = np.mean(positives[:, None] > negatives)

    def attempt(draw):
        names = ["confidence", "prevalence", "max_fpr", "seed", "cost_fp", "positive", "metric", "by"]
        name, value = draw(st.sampled_from(names)), draw(SHARE_TEXTS if draw(st.booleans()) else NUMERALS | LEAVES)
        [result] = only_our_errors(lambda: cl.evaluate(**BINARY, **{"cost_fp": 1, "cost_fn": 1, name: value}))
        if result is None:
            return False
        assert result["roc_auc"].value == pytest.approx(auc if str(result.positive) == "1" else 1 - auc)
        if name in ("confidence", "prevalence", "max_fpr") and (number := plain_number(value)) is not None:
            assert result.to_dict()[name] == pytest.approx(number)
        return True

    fuzz(attempt)


GOALS = {
    "threshold": BINARY | {"require": "recall>=0.5", "in_sample": True, "weight": "amount", "prevalence": 0.2},
    "expected-loss": BINARY | {"cost_fp": 0.5, "cost_fn": "amount", "rule": "expected-loss"},
    "one class": MULTICLASS | {"positive": "a"},
    "per-label": MULTILABEL,
    "least-cost": MULTICLASS | {"costs": 1 - np.eye(3)},
    "top-down": MULTICLASS | {"hierarchy": TREE},
}


@pytest.fixture(scope="module", params=GOALS)
def policy(request):
    return cl.choose(**GOALS[request.param]).policy.to_dict()


def test_policies(policy, path):
    decisions = cl.Policy.from_dict(policy).decide(DATA)

    def attempt(draw):
        intact = draw(st.booleans())
        path.write_text(respaced(draw, policy) if intact else json.dumps(mutated(draw, policy)))
        if (own := loaded(cl.Policy.load, path)) is None:
            assert not intact
            return False
        decided, *_ = only_our_errors(
            lambda: own.decide(DATA), lambda: own, own.sql, lambda: own.save(path), lambda: cl.check(own, data=DATA)
        )
        document = own.to_dict()
        if intact:
            assert document == policy
            assert np.array_equal(decided, decisions)
        if decided is not None and document["rule"] == "threshold" and "column" in document:
            passes = SIGNS[document["operator"]]
            flags = [own.threshold is not None and passes(score, own.threshold) for score in DATA[document["column"]]]
            assert decided.tolist() == flags
        return decided is not None

    fuzz(attempt)


def test_hierarchies(path):
    accuracy = np.mean(np.array(CLASSES)[SHARES.argmax(axis=1)] == DATA["topic"])

    def attempt(draw):
        tree = draw(st.sampled_from([TREE, {"top": {"AB": {"a": [], "b": []}, "X": ["c"]}}]))
        intact = draw(st.booleans())
        content = (respaced(draw, tree) if intact else json.dumps(mutated(draw, tree))).encode()
        path.write_bytes(damaged(draw, content) if not intact and draw(st.integers(0, 3)) == 3 else content)
        if (own := loaded(cl.Hierarchy, path)) is None:
            assert not intact
            return False
        shares, result, _ = only_our_errors(
            lambda: own.probabilities({"AB": [0.5], "a": [0.5]}),
            lambda: cl.evaluate(**MULTICLASS, hierarchy=own),
            lambda: cl.choose(**MULTICLASS, hierarchy=own),
        )
        if shares is not None:
            assert sum(shares.row(0)) == pytest.approx(1)
        if result is not None:
            assert sorted(own.leaves) == CLASSES
            assert result["accuracy"].value == pytest.approx(accuracy)
        return result is not None

    fuzz(attempt)


def test_cost_matrix_files(path):
    def attempt(draw):
        cells = [["", *CLASSES], *([name, "0", "1", "2"] for name in CLASSES)]
        sound = draw(st.booleans())
        place = st.integers(1 if sound else 0, 3)
        cells[draw(place)][draw(place)] = draw(SHARE_TEXTS if sound else NUMERALS | st.sampled_from('abX"*'))
        content = "\n".join(map(",".join, cells)).encode()
        path.write_bytes(damaged(draw, content) if not sound and draw(st.booleans()) else content)
        [choice] = only_our_errors(lambda: cl.choose(**MULTICLASS, costs=path))
        if sound:
            assert choice.policy.to_dict()["cost_matrix"] == [list(map(float, row[1:])) for row in cells[1:]]
        return choice is not None

    fuzz(attempt)


def test_nested_cost_matrices():
    decided = np.array(CLASSES)[SHARES.argmax(axis=1)]

    def attempt(draw):
        costs = {name: dict.fromkeys(CLASSES, 1) for name in CLASSES}
        costs[draw(st.sampled_from(CLASSES))][draw(st.sampled_from(CLASSES))] = draw(st.integers(0, 99))
        sound = draw(st.booleans())
        costs = costs if sound else mutated(draw, costs)
        [result] = only_our_errors(lambda: cl.evaluate(**MULTICLASS, costs=costs))
        if sound:
            total = sum(costs[true][decision] for true, decision in zip(DATA["topic"], decided, strict=True))
            assert result["cost"].value == pytest.approx(total)
        return result is not None

    fuzz(attempt)


TALLIES = {
    "binary": BINARY | {"weight": "amount"},
    "multiclass": MULTICLASS,
    "multilabel": MULTILABEL,
    "hard": {"label": CLASSES, "predicted": CLASSES[::-1], "count": [1, 2, 3]},
}


@pytest.fixture(scope="module", params=TALLIES)
def tally(request):
    return cl.Tally.from_scores(**TALLIES[request.param])


def test_tallies(tally, path):
    figures = cl.evaluate(tally).to_flat_dict()

    def attempt(draw):
        tally.save(path)
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        header, *arrays = members
        part = "spacing" if draw(st.booleans()) else draw(st.sampled_from(["header", "header", "array", "file"]))
        if part == "file":
            path.write_bytes(damaged(draw, path.read_bytes()))
        else:
            if part == "array":
                name = draw(st.sampled_from(arrays))
                members[name] = damaged(draw, members[name])
            else:
                document = json.loads(members[header])
                members[header] = respaced(draw, document) if part == "spacing" else json.dumps(mutated(draw, document))
            with zipfile.ZipFile(path, "w") as archive:
                for name, content in members.items():
                    archive.writestr(name, content)
        if (own := loaded(cl.Tally.load, path)) is None:
            assert part != "spacing"
            return False
        result, *_ = only_our_errors(
            lambda: cl.evaluate(own), lambda: cl.evaluate(own + tally), lambda: cl.choose(own).policy
        )
        # The zip's checksums cover the members, so damage to the file that is accepted has touched none of them.
        if part in ("spacing", "file"):
            assert result.to_flat_dict() == pytest.approx(figures)
        return result is not None

    fuzz(attempt)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cl.evaluate(confusion=f"tp={'9' * 19},fp={'9' * 19},fn=0,tn=0"),
        lambda: cl.evaluate(**BINARY, prevalence=1e-320),
        lambda: cl.evaluate(**BINARY, cost_fp=1e308, cost_fn="amount"),
        lambda: cl.evaluate([0, 1], ["0.5", "\ud800"]),
    ],
    ids=["huge counts", "tiny prevalence", "huge cost", "lone surrogate"],
)
def test_past_finds(call):
    only_our_errors(call)


@pytest.mark.parametrize("number", ["NaN", "1e999"])
def test_past_finds_in_a_policy(path, number):
    document = cl.choose(**BINARY).policy.to_dict() | {"expected": {"f1": {"value": "here"}}}
    path.write_text(json.dumps(document).replace('"here"', number))
    with pytest.raises(cl.InputError, match="damaged"):
        cl.Policy.load(path)
