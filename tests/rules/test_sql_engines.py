"""On real engines, a policy's SQL gives what `decide` gives."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import sql_cases as cases
from engines import ENGINES
from scipy import special

import cutline as cl
from cutline import limits

ODD_NAMES = [
    'the "p"; -- 分',
    "it's 100%s %",
    "a`b``c",
    "[x]].y",
    "back\\slash\\'\\n\\",
    "two\nlines\r\t/* :a ?",
    "select",
]
each_type = pytest.mark.parametrize("dtype", cases.TYPES.values(), ids=cases.TYPES)


@pytest.fixture(scope="module", params=ENGINES)
def engine(request, tmp_path_factory):
    with ENGINES[request.param](tmp_path_factory.mktemp("engine")) as running:
        yield running


def differences(engine, policies, frame, dialect):
    """By policy, the first rows on which the SQL and `decide` differ. The frame is already loaded."""
    selected = iter(engine.select([policy.sql(dialect) for policy in policies.values()]))
    differing = [
        (name, frame.row(row), f"SQL gives {got!r}, not {wanted!r}")
        for name, policy in policies.items()
        for column in cases.decisions(policy, frame)
        for row, (got, wanted) in enumerate(zip(next(selected), column, strict=True))
        if got != wanted
    ]
    return differing[:10]


def loaded(engine, frame):
    frame = engine.held(frame)
    engine.load(frame)
    return frame


@each_type
@pytest.mark.parametrize("logits", [False, True], ids=["probabilities", "logits"])
def test_every_rule_decides_as_python_does(engine, dtype, logits):
    random = np.random.default_rng([cases.SEED, list(cases.TYPES.values()).index(dtype)])
    frame = loaded(engine, (cases.logit_rows if logits else cases.probability_rows)(random, dtype))
    policies = cases.probability_policies(random, logits=logits)
    assert differences(engine, policies, frame, engine.dialect) == []


@each_type
def test_without_a_dialect_an_engine_decides_alike_or_refuses(engine, dtype):
    random = np.random.default_rng(cases.SEED)
    for logits, names in ((False, ["loss", "four costs", "tree"]), (True, ["one class", "loss", "true or false"])):
        frame = loaded(engine, (cases.logit_rows if logits else cases.probability_rows)(random, dtype))
        policies = cases.probability_policies(random, logits=logits)
        # These two lack the standard's name for a double.
        with suppress(*[engine.error] * (engine.dialect in ("mysql", "spark"))):
            assert differences(engine, {name: policies[name] for name in names}, frame, None) == []


@each_type
def test_a_threshold_is_compared_in_the_columns_own_type(engine, dtype):
    frame = loaded(engine, cases.rows_around_thresholds(dtype))
    policies = {
        (sign, value): cases.threshold_policy(value, sign) for value in cases.THRESHOLDS for sign in (">=", "<=")
    }
    assert differences(engine, policies, frame, engine.dialect) == []
    beyond_portable = (0.500000006, 1e-50, 5.0000001, 2**24 + 1)
    portable = {key: policy for key, policy in policies.items() if key[1] not in beyond_portable}
    assert differences(engine, portable, frame, None) == []


SCALES = {
    "plain": (lambda p: p, {}, [-0.5, 1.5]),
    "percent": (lambda p: (100 * p).round(1), {"scale": "percent"}, [-1, 101]),
    "log": (lambda p: np.log(p.clip(1e-30)), {"scale": "log"}, [0.5]),
    "logits": (lambda p: special.logit(p.clip(1e-30, 1 - 1e-9)), {"logits": True}, []),
    "points": (lambda p: (600 - 300 * p).round(), {"lower_is_positive": True}, []),
}
TASKS = {
    "binary": ("is_a", "p_a", {}),
    "one class": ("y", "p_*", {"positive": "b"}),
    "multiclass": ("y", "p_*", {}),
    "multilabel": ("is_*", "p_*", {"task": "multilabel"}),
}


def scored_rows(scale, votes=20):
    """Labelled rows of three classes on a scale, with ties and scores of 0 and 1."""
    random = np.random.default_rng(cases.SEED)
    shares = np.vstack(
        [random.multinomial(votes, random.dirichlet([0.4] * 3, 150)) / votes, random.dirichlet([1] * 3, 50)]
    )
    labels = np.array(list("abc"))[(np.log(shares + 0.1) + random.gumbel(size=shares.shape)).argmax(axis=1)]
    scores = pl.DataFrame(SCALES[scale][0](shares), schema=cases.COLUMNS[:3])
    return scores.with_columns(y=labels, **{f"is_{name}": labels == name for name in "abc"})


def rules_on(rows, task, **options):
    """A policy for each rule that suits the task."""
    label, score, more = TASKS[task]
    goals = [{}] if task == "multilabel" else [{}, {"rule": "expected-loss", "cost_fp": 1.1, "cost_fn": 2.3}]
    if task == "multiclass":
        goals = [{"costs": [[0, 1.1, 2.3], [1.7, 0, 0.7], [3.1, 1.3, 0]]}, {"hierarchy": {"ab": ["a", "b"], "c": []}}]
    return [cl.choose(label, score, data=rows, **more, **options, **goal).policy for goal in goals]


def rows_of_each(values, like):
    """A row of missing scores, and a row full of each value."""
    return pl.DataFrame({name: [None, *map(float, values)] for name in like.columns}, like.schema)


def assert_same_outputs(engine, policies, scores, invalid, digits=1e-9):
    """The SQL gives `decide` or `probabilities` on these scores, and NULL on the invalid rows."""
    scores = loaded(engine, pl.concat([scores, invalid])).head(len(scores))
    selected = iter(engine.select([policy.sql(engine.dialect) for policy in policies]))
    for policy in policies:
        outputs = (policy.decide if policy.record.rule.decides else policy.probabilities)(scores)
        for column in outputs.reshape(len(scores), -1).T.tolist():
            got = next(selected)
            assert got[len(scores) :] == [None] * len(invalid), policy
            assert got[: len(scores)] == (
                pytest.approx(column, digits, 1e-300) if outputs.dtype == float else column
            ), policy


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("task", TASKS)
def test_a_calibration_map_and_the_rules_on_it(engine, task, scale):
    # With few votes, two rows' shares of a branch are often equal but for the last digit, which an engine may move.
    rows, (label, score, more), (_, options, invalid) = scored_rows(scale, 1000), TASKS[task], SCALES[scale]
    fits = [cl.calibrate(label, score, data=rows, method=name, **more, **options) for name in ("platt", "isotonic")]
    policies = [*(fit.policy for fit in fits), *rules_on(rows, task, calibration=fits[0])]
    scores = rows.select("^p_.*$")
    if not invalid:
        scores = pl.concat([scores, rows_of_each([-800, 800], scores).tail(-1)])
    assert_same_outputs(engine, policies, scores, rows_of_each(invalid, scores))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32], ids=["double", "real"])
@pytest.mark.parametrize("scale", ["percent", "log"])
def test_percentages_and_log_probabilities(engine, scale, dtype):
    rows, (_, options, invalid) = scored_rows(scale), SCALES[scale]
    policies = [policy for task in TASKS for policy in rules_on(rows, task, **options)]
    scores = rows.select("^p_.*$").cast(dtype)
    assert_same_outputs(engine, policies, scores, rows_of_each(invalid, scores))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32], ids=["double", "real"])
@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), (False, True)], ids=["text", "integers", "booleans"])
@pytest.mark.parametrize("scale", ["plain", "percent", "log", "logits"])
def test_the_score_of_the_predicted_class(engine, scale, classes, dtype):
    random, (on_scale, options, invalid) = np.random.default_rng(cases.SEED), SCALES[scale]
    top, decided = random.integers(10, 21, 200) / 20, random.integers(2, size=200)
    truth = np.where(random.random(200) < top - 0.1, decided, 1 - decided)
    rows = pl.DataFrame({"y": np.array(classes)[truth], "guess": np.array(classes)[decided], "top": on_scale(top)})
    options = options | {"data": rows, "top_score": "top", "predicted": "guess", "positive": classes[1]}
    fit, tuned = cl.calibrate("y", **options, method="platt"), cl.choose("y", **options).policy
    policies = [fit.policy, tuned, cl.choose("y", **options, calibration=fit).policy]
    policies.append(cl.choose("y", **options, rule="expected-loss", cost_fp=1.1, cost_fn=2.3).policy)
    if scale in ("plain", "percent"):
        # Each of these is one class's score, or the complement of the other's.
        cuts = on_scale(np.array([0.1, 0.3, 0.35, 0.7, 0.9])).tolist()
        policies += [cl.Policy.from_dict(tuned.to_dict() | {"threshold": cut}) for cut in cuts]
    scores = rows.select("guess", pl.col("top").cast(dtype))
    unusable = pl.DataFrame(
        {
            "guess": [None, *classes[:1] * (1 + len(invalid))],
            "top": [float(on_scale(top)[0]), None, *map(float, invalid)],
        },
        scores.schema,
    )
    # Python rounds a 4-byte complement to its 7 digits.
    assert_same_outputs(engine, policies, scores, unusable, 1e-9 if dtype == pl.Float64 else 1e-5)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32], ids=["double", "real"])
@pytest.mark.parametrize("groups", [["DE", "FR", "it's", "de"], [1, 2, 30, 4]], ids=["text", "integers"])
@pytest.mark.parametrize("scale", ["plain", "percent", "log", "logits"])
def test_bands_abstention_and_groups(engine, scale, groups, dtype):
    rows, options = pl.concat([scored_rows(scale)] * 3), SCALES[scale][1] | {"in_sample": True}
    each = pl.concat_list("^p_.*$").list
    rows = rows.with_columns(
        country=pl.Series(np.random.default_rng(cases.SEED).choice(groups, len(rows))),
        top=each.max(),
        guess=each.arg_max().replace_strict(dict(enumerate("abc"))),
    )
    sure, seen = {"abstain": True, "require": "accuracy>=0.7"}, rows.filter(pl.col("country") != groups[-1])
    goals = [
        {"label": "is_a", "score": "p_a", "require": "precision>=0.7", "review": "recall>=0.95"},
        {"label": "is_a", "score": "p_a"} | sure | {"require": "accuracy>=0.85"},
        {"label": "y", "score": "p_*"} | sure,
    ]
    policies = [cl.choose(data=seen, per=per, **goal, **options).policy for goal in goals for per in (None, "country")]
    policies.append(cl.choose("is_a", "p_a", data=seen, per="country", **options).policy)
    scores = rows.select(pl.col("^p_.*$", "top").cast(dtype), "guess", "country")
    policies += [
        cl.choose("y", data=seen, top_score="top", predicted="guess", per=per, **sure, **options).policy
        for per in (None, "country")
    ]
    without_group = scores.head(20).with_columns(country=pl.lit(None, scores["country"].dtype))
    assert_same_outputs(engine, policies, pl.concat([scores, without_group]), scores.clear(1))


def test_huge_integers_stay_exact(engine):
    frame = loaded(engine, pl.DataFrame({"p_a": [2**60 + step for step in range(-2, 8)]}))
    policies = {sign: cases.threshold_policy(2**60 + 3, sign) for sign in (">=", "<=")}
    assert differences(engine, policies, frame, engine.dialect) == []


def test_the_least_probability_aborts_nothing(engine):
    rows = np.eye(5) + np.roll(np.eye(5), 1, axis=1) * 5e-324
    frame = loaded(engine, pl.DataFrame(rows, schema=cases.COLUMNS).with_columns(amount=0.3))
    policies = cases.probability_policies(np.random.default_rng(cases.SEED), logits=False)
    assert differences(engine, policies, frame, engine.dialect) == []


def test_a_score_outside_its_range_gets_null(engine):
    loaded(engine, pl.DataFrame({"p_a": [-1e300, -0.5, 0, 60, 100, 100.5]}))
    policies = [cases.threshold_policy(50, score_range=(0, 100)), cases.threshold_policy(-1, score_range=(-np.inf, 0))]
    assert engine.select([policy.sql(engine.dialect) for policy in policies]) == [
        [None, None, False, True, True, None],
        [False, True, True, None, None, None],
    ]


def test_odd_names_stay_text(engine):
    size = len(ODD_NAMES)
    frame = loaded(engine, pl.DataFrame(np.eye(size), schema=ODD_NAMES))
    policies = {
        "classes": cases.least_cost_policy(1 - np.eye(size), ODD_NAMES, [*ODD_NAMES[:-1], "${a} 😀\\\n"]),
        "labels": cases.label_policy(dict.fromkeys(ODD_NAMES, 0.7), ODD_NAMES),
    }
    assert differences(engine, policies, frame, engine.dialect) == []


def test_a_column_that_is_absent_is_an_error(engine):
    loaded(engine, pl.DataFrame({"other": [0.1, 0.9]}))
    for dialect in (None, engine.dialect):
        with pytest.raises(engine.error, match="p_a"):
            engine.select([cases.threshold_policy(0.5).sql(dialect)])


def test_many_classes_stay_within_the_engines_limits(engine):
    random, size = np.random.default_rng(cases.SEED), limits.SQL_SUM.most
    columns, names = [f"p_{place}" for place in range(size)], [f"c{place}" for place in range(size)]
    frame = loaded(engine, pl.DataFrame(random.dirichlet([0.02] * size, 20), schema=columns))
    chain = {names[29]: []}
    for name in reversed(names[:29]):
        chain = {f"from {name}": chain, name: []}
    costs = np.eye(size) + np.eye(size)[0] * random.random((size, 1)) / size
    policies = {
        "a long sum and many decisions": cases.least_cost_policy(costs, columns),
        "a deep tree": cases.tree_policy(chain, {}, columns[:30], names[:30]),
    }
    assert differences(engine, policies, frame, engine.dialect) == []
