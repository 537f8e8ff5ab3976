"""Whatever our own parsers are given, only our own errors come out, also from using what they accepted."""

import copy
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cutline as cl
from cutline.metrics.catalogue import needing

quick = settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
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
    """Fails on any other exception, and where a result cannot be printed or is not strict JSON."""
    for call in calls:
        with suppress(cl.InputError, cl.Infeasible):
            result = call()
            assert repr(result)
            if hasattr(result, "to_json"):
                assert json.loads(result.to_json())["format"] == 1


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
BOUNDS = st.tuples(METRIC_NAMES, st.sampled_from(["<=", ">=", "<", ">", " ≥ ", "="]), NUMERALS).map("".join)
SOUND_BOUNDS = st.tuples(METRIC_NAMES, st.sampled_from(["<=", ">=", "<", ">"]), st.sampled_from(["0", ".5", "1"])).map(
    "".join
)


@quick
@given(st.lists(SOUND_BOUNDS | BOUNDS | st.text(max_size=8), min_size=1, max_size=2), st.booleans(), st.booleans())
def test_requirements(bounds, in_sample, weighted):
    more = {"weight": "amount", "cost_fp": 1, "cost_fn": 2} if weighted else {}
    only_our_errors(lambda: cl.choose(**BINARY, require=bounds, in_sample=in_sample, **more))


@quick
@given(
    st.lists(st.sampled_from(["0", "1", "0.5", "1e300", "1e-320", "9" * 19]) | NUMERALS, min_size=3, max_size=4),
    st.text(max_size=12),
)
def test_counts(counts, text):
    cells = ",".join(map("=".join, zip(("tp", "fp", "fn", "tn"), counts, strict=False)))
    only_our_errors(lambda: cl.evaluate(confusion=cells), lambda: cl.evaluate(confusion=text))


@quick
@given(
    NUMERALS | VALUES | st.lists(st.tuples(NAMES, NUMERALS).map("=".join), max_size=2),
    st.sampled_from([BINARY, MULTILABEL, MULTICLASS | {"hierarchy": TREE}, "float16", "float32", "int64"]),
)
def test_thresholds(threshold, task):
    task = {"label": [0, 1], "score": np.array([0, 1], task)} if isinstance(task, str) else task
    only_our_errors(lambda: cl.evaluate(**task, threshold=threshold))


@quick
@given(
    st.sampled_from(["confidence", "prevalence", "max_fpr", "seed", "cost_fp", "positive", "metric", "by"]),
    NUMERALS | LEAVES,
)
def test_other_options(name, value):
    only_our_errors(lambda: cl.evaluate(**BINARY, **{"cost_fp": 1, "cost_fn": 1, name: value}))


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


@quick
@given(data=st.data())
def test_policies(policy, path, data):
    path.write_text(json.dumps(mutated(data.draw, policy)))
    if own := loaded(cl.Policy.load, path):
        only_our_errors(
            lambda: own, own.sql, lambda: own.decide(DATA), lambda: own.save(path), lambda: cl.check(own, data=DATA)
        )


@quick
@given(data=st.data())
def test_hierarchies(path, data):
    tree = mutated(data.draw, data.draw(st.sampled_from([TREE, {"top": {"AB": {"a": [], "b": []}, "X": ["c"]}}])))
    content = json.dumps(tree).encode()
    path.write_bytes(damaged(data.draw, content) if data.draw(st.integers(0, 3)) == 3 else content)
    if own := loaded(cl.Hierarchy, path):
        only_our_errors(
            lambda: own.probabilities({"AB": [0.5], "a": [0.5]}),
            lambda: cl.evaluate(**MULTICLASS, hierarchy=own),
            lambda: cl.choose(**MULTICLASS, hierarchy=own),
        )


@quick
@given(data=st.data())
def test_cost_matrices(path, data):
    cells = [["", *CLASSES], *([name, "0", "1", "2"] for name in CLASSES)]
    cells[data.draw(st.integers(0, 3))][data.draw(st.integers(0, 3))] = data.draw(NUMERALS | st.sampled_from('abX"*'))
    content = "\n".join(map(",".join, cells)).encode()
    path.write_bytes(damaged(data.draw, content) if data.draw(st.booleans()) else content)
    nested = mutated(data.draw, {name: dict.fromkeys(CLASSES, 1) for name in CLASSES})
    only_our_errors(lambda: cl.choose(**MULTICLASS, costs=path), lambda: cl.evaluate(**MULTICLASS, costs=nested))


TALLIES = {
    "binary": BINARY | {"weight": "amount"},
    "multiclass": MULTICLASS,
    "multilabel": MULTILABEL,
    "hard": {"label": CLASSES, "predicted": CLASSES[::-1], "count": [1, 2, 3]},
}


@pytest.fixture(scope="module", params=TALLIES)
def tally(request):
    return cl.Tally.from_scores(**TALLIES[request.param])


@quick
@given(data=st.data())
def test_tallies(tally, path, data):
    tally.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    part = data.draw(st.sampled_from(["header", "header", "array", "file"]))
    if part == "file":
        path.write_bytes(damaged(data.draw, path.read_bytes()))
    else:
        header, *arrays = members
        name = header if part == "header" else data.draw(st.sampled_from(arrays))
        own = members[name]
        members[name] = json.dumps(mutated(data.draw, json.loads(own))) if name == header else damaged(data.draw, own)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    if own := loaded(cl.Tally.load, path):
        only_our_errors(lambda: cl.evaluate(own), lambda: cl.evaluate(own + tally), lambda: cl.choose(own).policy)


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
