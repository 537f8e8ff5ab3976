"""Policies drawn at random, and rows that are hard on their SQL: ties, extremes and invalid values."""

import math
import os
import sys
from dataclasses import replace

import numpy as np
import polars as pl
from engines import NUMERIC

import cutline as cl

SEED = int(os.environ.get("CUTLINE_TEST_SEED", "0"))
TYPES = {"double": pl.Float64, "real": pl.Float32, "numeric": NUMERIC, "integer": pl.Int64}
COLUMNS = ["p_a", "p_b", "p_c", "p_d", "p_e"]
CLASSES = list("abcde")
NOT_FINITE = [None, math.nan, math.inf, -math.inf]


def policy_of(rule, score_range=None, *, logits=False, **keys):
    about = {"goal": "", "requirements": [], "expected": {}, "checking": {}}
    record = cl.Policy.from_dict({"format": 1, "rule": rule, "logits": logits, **about, **keys}).record
    return cl.Policy(replace(record, inputs=replace(record.inputs, score_range=score_range)))


def threshold_policy(threshold, operator=">=", column="p_a", **keys):
    return policy_of("threshold", column=column, positive=1, operator=operator, threshold=threshold, **keys)


def least_cost_policy(matrix, columns=None, classes=None, **keys):
    columns = columns or [f"p_{place}" for place in range(len(matrix))]
    classes = classes or list(range(len(matrix)))
    return policy_of("least-cost", columns=columns, classes=classes, cost_matrix=np.asarray(matrix).tolist(), **keys)


def tree_policy(hierarchy, thresholds, columns=COLUMNS, classes=CLASSES, **keys):
    keys |= {"columns": columns, "classes": classes, "operator": ">="}
    return policy_of("top-down", hierarchy=hierarchy, thresholds=thresholds, **keys)


def label_policy(thresholds, columns, operator=">=", **keys):
    return policy_of(
        "per-label", columns=columns, classes=list(thresholds), operator=operator, thresholds=thresholds, **keys
    )


def probability_policies(random, *, logits):
    """One or more of each rule, over `COLUMNS` and `amount`."""

    def tenth():
        return int(random.integers(1, 10)) / 10

    def matrix(size):
        # From logits, an engine's last digit may differ from NumPy's, so no two sums of costs may be equal.
        costs = random.random((size, size)) * 3 if logits else random.choice([0.1, 0.3, 1, 2, 3], (size, size))
        return costs * (1 - np.eye(size))

    one, several = {"column": "p_a", "positive": 1}, {"columns": COLUMNS, "classes": CLASSES, "positive": "b"}
    common = {"logits": logits, "score_range": None if logits else (0, 1)}
    loss = {"operator": ">=", **common}
    share = (lambda: round(random.uniform(0.1, 0.9), 5)) if logits else tenth
    return {
        "threshold": threshold_policy(tenth(), **common),
        "never": threshold_policy(None, **common),
        "one class": policy_of("threshold", **several, operator=">=", threshold=0.5 if logits else 0.7, **common),
        "labels": label_policy(dict(zip(CLASSES, [0.7, 0.1, None, 0, tenth()], strict=True)), COLUMNS, **common),
        "loss": policy_of("expected-loss", **one, cost_fp=0.3, cost_fn="amount", threshold=0, **loss),
        "one class's loss": policy_of(
            "expected-loss", **several, cost_fp="amount", cost_fn=7, threshold=share(), **loss
        ),
        "three costs": least_cost_policy(matrix(3), COLUMNS[:3], logits=logits),
        "four costs": least_cost_policy(matrix(4), COLUMNS[:4], CLASSES[:4], logits=logits),
        "true or false": least_cost_policy(matrix(2), COLUMNS[:2], [False, True], logits=logits),
        "tree": tree_policy(
            {"ab": ["a", "b"], "cde": {"c": [], "de": ["d", "e"]}},
            {"ab": share(), "b": 0.5, "de": share()},
            logits=logits,
        ),
        "wide tree": tree_policy({"a": [], "bc": ["b", "c"], "d": [], "only": ["e"]}, {"b": None}, logits=logits),
    }


def probability_rows(random, dtype):
    tenths = random.multinomial(10, [0.2] * 5, 150) / 10
    sparse = random.multinomial(10, random.dirichlet([0.3] * 5, 100)) / 10

    rows = np.vstack([tenths, sparse, random.dirichlet([1] * 5, 50), np.float32(sparse[:50]), np.zeros((1, 5))])
    return _with_invalid(random, rows, dtype, [-1, 2])


def logit_rows(random, dtype):
    usual = random.normal(0, 2, (100, 5)).round(1)
    far = random.choice([-800, 0, 800], (100, 5))
    rows = np.vstack([usual, usual[:40] - 800, usual[:40] + 800, far, far * 10**7, np.zeros((1, 5))])
    return _with_invalid(random, rows, dtype, [])


def _with_invalid(random, rows, dtype, out_of_scale):
    columns = dict(zip(COLUMNS, rows.T.tolist(), strict=True))
    columns["amount"] = random.choice([0, 0.3, 0.7, 1, 3, 7], len(rows)).tolist()
    for name, values in columns.items():
        invalid = NOT_FINITE + ([-1] if name == "amount" else out_of_scale)
        for place, value in zip(random.choice(250, len(invalid), replace=False), invalid, strict=True):
            values[place] = value
    return typed(columns, dtype)


def typed(columns, dtype):
    """A frame of one type. What the type cannot hold is missing."""
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64), strict=False)
    return (frame.select(pl.all().round()) if dtype == pl.Int64 else frame).cast(dtype, strict=False)


THRESHOLDS = [0.7, 0.1, -0.7, 0.45, 0.500000006, 0.1234567, 3e-6, 1e-50, 0, 5, 5.0000001, 510.3, 2**24 + 1, 1e39]


def rows_around_thresholds(dtype):
    with np.errstate(over="ignore"):
        doubles, singles = np.float64(THRESHOLDS), np.float32(THRESHOLDS)
    near = [np.nextafter(values, end) for values in (doubles, singles) for end in (-np.inf, np.inf)]
    extremes = [sys.float_info.max, -sys.float_info.max, -0.0]
    return typed({"p_a": [*np.concatenate([doubles, singles, *near]).tolist(), *extremes, *NOT_FINITE]}, dtype)


def decisions(policy, frame):
    """What `decide` gives, as a list for each output. None stands where a column that it needs is invalid."""
    rule, inputs = policy.record.rule, policy.record.inputs
    low, high = inputs.score_range or (
        (0, 1) if rule.needs_probabilities and not inputs.scale.logits else (-math.inf, math.inf)
    )
    values = {name: frame[name].cast(pl.Float64).to_numpy() for name in frame.columns}
    valid = {name: np.isfinite(column) & (column >= low) & (column <= high) for name, column in values.items()}
    if rule.needs_row_costs:
        valid["amount"] = np.isfinite(values["amount"]) & (values["amount"] >= 0)
    mended = frame.select(
        pl.when(pl.Series(valid[name])).then(pl.col(name)).fill_null(strategy="zero").alias(name) for name in valid
    )
    decided = policy.decide(mended if frame.width > 1 else mended.to_series()).reshape(len(frame), -1).T.tolist()
    if rule.task == "multilabel":
        needs = [[name] for name in inputs.columns]
    else:
        alone = rule.task == "binary" and len(inputs.columns) > 1 and not inputs.scale.logits
        scored = [inputs.columns[inputs.classes.index(inputs.positive)]] if alone else list(inputs.columns)
        needs = [scored + ["amount"] * rule.needs_row_costs]
    return [
        [decision if all(valid[name][row] for name in names) else None for row, decision in enumerate(column)]
        for column, names in zip(decided, needs, strict=True)
    ]
