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


def rows_by_slice(table):
    return [(name, own["rows"]) for name, own in table.items()]


def amounts_frame(seed):
    """Small amounts stand for many rows, some entries for none, and some amounts are tied or missing."""
    random = np.random.default_rng(seed)
    amounts = random.lognormal(size=600).round(2)
    counts = random.poisson(4 / (0.2 + amounts))
    amounts[::50] = np.nan
    return pl.DataFrame({"y": LABELS, "p": SCORES, "g": amounts, "n": counts, "w": random.uniform(0.1, 3, 600)})


@pytest.mark.parametrize("spec", ["g", "g:q2", "g:q4", "g:q7"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_quantiles_of_counted_entries_are_those_of_the_repeated_rows(spec, weight):
    entries = amounts_frame(0)
    rows = entries[np.arange(600).repeat(entries["n"])]
    found = slices_of(cl.evaluate("y", "p", data=entries, by=spec, count="n", weight=weight))
    wanted = slices_of(cl.evaluate("y", "p", data=rows, by=spec, weight=weight))
    assert list(found) == list(wanted)
    for name, own in found.items():
        assert own["rows"] == close(wanted[name]["rows"])
        assert own["metrics"]["roc_auc"]["low"] == close(wanted[name]["metrics"]["roc_auc"]["low"], 1e-7)


def test_quantiles_share_out_the_weight():
    frame = amounts_frame(1).drop_nans()
    names = slices_of(cl.evaluate("y", "p", data=frame, by="g:q4", weight="n"))
    wanted = np.quantile(frame["g"].to_numpy().repeat(frame["n"]), [0, 0.25, 0.5, 0.75], method="higher")
    assert [float(name.split()[0]) for name in names] == wanted.tolist()


@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3, 1e-30, 7e20])
@pytest.mark.parametrize("pattern", [[1], [1, 2, 3]])
def test_rescaled_weights_move_no_quantile(unit, pattern):
    frame = pl.DataFrame({"y": LABELS, "p": SCORES, "g": np.arange(600), "w": np.resize(pattern, 600) * float(unit)})
    table = slices_of(cl.evaluate("y", "p", data=frame, by="g:q4", weight="w"))
    assert list(table) == ["0 to 149", "150 to 299", "300 to 449", "450 to 599"]


def test_measurements_are_recognised_behind_a_long_run_of_one_value():
    counts = np.append(100_000, np.full(599, 200))
    entries = pl.DataFrame({"y": LABELS, "p": SCORES, "g": np.arange(600) / 8, "n": counts})
    found = slices_of(cl.evaluate("y", "p", data=entries[np.arange(600).repeat(counts)], by="g"))
    assert rows_by_slice(found) == rows_by_slice(slices_of(cl.evaluate("y", "p", data=entries, by="g", count="n")))
    assert len(found) == 3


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
