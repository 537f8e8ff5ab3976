"""Slices by value, period and quantile."""

import datetime
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from reference import binary_sample, close, codes_of, message_of

import cutline as cl

LABELS, SCORES = binary_sample(600)
DAYS = [datetime.date(2020, 12, 20) + datetime.timedelta(row * 7 % 120) for row in range(600)]


def slices_of(result):
    (table,) = result.to_dict()["slices"].values()
    return table


def sliced(column, spec="g"):
    return slices_of(cl.evaluate("y", "p", data=pl.DataFrame({"y": LABELS, "p": SCORES, "g": column}), by=spec))


@pytest.mark.parametrize("sample", [binary_sample, reference.class_sample, reference.label_sample])
@pytest.mark.parametrize("design", [None, "weight", "count", "cluster"])
def test_a_slice_equals_its_rows_alone(sample, design):
    (labels, scores), groups = sample(300), np.array(list("abc"))[np.arange(300) % 3]
    column = np.random.default_rng(0).integers(1, 60 if design == "cluster" else 4, 300)

    def evaluate(rows, **options):
        options |= {design: column[rows]} if design else {}
        return cl.evaluate(
            labels[rows], scores[rows], classes=range(3) if sample is reference.class_sample else None, **options
        )

    table = slices_of(evaluate(slice(None), by=groups))
    assert table.keys() == set("abc")
    alone = evaluate(groups == "b").to_dict()
    assert (table["b"]["rows"], table["b"]["confusion"]) == (alone["rows"], alone["confusion"])
    for name, own in table["b"]["metrics"].items():
        found, wanted = (
            np.array([each[end] for end in ("value", "low", "high")], float) for each in (own, alone["metrics"][name])
        )
        assert found == close(wanted, 1e-7), name


def test_slices_share_one_prevalence_factor():
    groups, weights = SCORES > 0.3, reference.at_prevalence(LABELS, None, 0.05)
    table = slices_of(cl.evaluate(LABELS, SCORES, by=np.where(groups, "high", "low"), prevalence=0.05))
    wanted = reference.count_cells(LABELS[groups], SCORES[groups] >= 0.5, weights[groups])
    assert tuple(table["high"]["confusion"][cell] for cell in ("tp", "fp", "fn", "tn")) == close(wanted)


def test_the_worst_slice_comes_first():
    aucs = [own["metrics"]["roc_auc"]["value"] for own in sliced(np.arange(600) % 7).values()]
    assert len(aucs) == 7
    assert aucs == sorted(aucs)


def test_one_class_and_empty_cells_stay_visible():
    table = sliced([None if row < 40 else "clean" if row < 100 and not LABELS[row] else "rest" for row in range(600)])
    assert table["(empty)"]["rows"] == 40
    assert table["clean"]["metrics"]["roc_auc"]["reason"] == "the rows are all of one class"
    assert sum(own["rows"] for own in table.values()) == 600


@pytest.mark.parametrize(
    ("period", "form"), [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("year", "%Y")]
)
@pytest.mark.parametrize("kind", ["date", "text", "time"])
def test_dates_slice_by_period_in_time_order(period, form, kind):
    column = {
        "date": DAYS,
        "text": list(map(str, DAYS)),
        "time": [datetime.datetime.combine(day, datetime.time(23, 59)) for day in DAYS],
    }[kind]
    wanted = sorted(Counter(day.strftime(form) for day in DAYS).items())
    assert [(name, own["rows"]) for name, own in sliced(column, f"g:{period}").items()] == wanted


def test_pandas_times_slice_by_their_own_zones_day():
    times = pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30", None] * 200).tz_localize("Asia/Shanghai")
    table = slices_of(cl.evaluate("y", "p", data=pd.DataFrame({"y": LABELS, "p": SCORES, "t": times}), by="t:month"))
    assert {name: own["rows"] for name, own in table.items()} == {"2024-01": 200, "2024-02": 200, "(empty)": 200}


def test_numbers_slice_by_quantile_in_order():
    amounts = np.random.default_rng(3).lognormal(size=600)
    table = sliced(amounts, "g:q4")
    wanted = [reference.roc_auc(LABELS[rows], SCORES[rows]) for rows in np.split(amounts.argsort(), 4)]
    assert [own["metrics"]["roc_auc"]["value"] for own in table.values()] == close(wanted)
    assert [own["rows"] for own in sliced(amounts).values()] == [120] * 5


def test_quantiles_never_split_equal_values():
    table = sliced([0] * 400 + [1] * 100 + [2] * 90 + [None] * 10, "g:q4")
    assert {name: own["rows"] for name, own in table.items()} == {"0": 400, "1 to 2": 190, "(empty)": 10}


def test_a_planted_weak_slice_is_found_among_healthy_ones():
    (labels, scores), groups = binary_sample(8000), np.arange(8000) % 20
    assert "weak-slice" not in codes_of(cl.evaluate(labels, scores, by=groups))
    result = cl.evaluate(labels, np.where(groups == 13, reference.noisier(scores, 4), scores), by=groups)
    assert '"13"' in message_of(result, "weak-slice")
    assert [name for name, own in slices_of(result).items() if own["status"] == "weak"] == ["13"]


def test_copies_within_clusters_accuse_no_slice():
    labels, scores, groups = (own.repeat(20) for own in (LABELS, SCORES, np.arange(600) % 10))
    assert "weak-slice" in codes_of(cl.evaluate(labels, scores, by=groups))
    assert "weak-slice" not in codes_of(cl.evaluate(labels, scores, by=groups, cluster=np.arange(600).repeat(20)))
