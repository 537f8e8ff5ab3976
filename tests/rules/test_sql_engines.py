"""On real engines, a policy's SQL gives what `decide` gives."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import sql_cases as cases
from engines import ENGINES
from scipy import special

from cutline import limits
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import dialect_named
from cutline.rules.sql.spelling import spelt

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


def test_calibration_maps_can_be_built_from_the_terms(engine):
    scores = np.array([0, 1e-9, 0.3, 0.5, 1])
    loaded(engine, pl.DataFrame({"p": scores}))
    p = terms.clipped(terms.as_double(terms.column("p")), 1e-12, 1 - 1e-12)
    logit = terms.difference(terms.ln(p), terms.ln(terms.difference(terms.double(1), p)))
    mapped = terms.sigmoid(terms.total([terms.product(terms.double(-40), logit), terms.double(-0.2)]))
    wanted = special.expit(-40 * special.logit(scores.clip(1e-12, 1 - 1e-12)) - 0.2)
    assert engine.select([spelt(mapped, dialect_named(engine.dialect))])[0] == pytest.approx(wanted, 1e-9, 1e-300)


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
