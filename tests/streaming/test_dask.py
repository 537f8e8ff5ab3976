"""Dask frames, on a real cluster of two worker processes."""

import os

import numpy as np
import pytest
from engine_cases import assert_same, mixed_rows

import cutline as cl

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")


@pytest.fixture(scope="module")
def rows():
    return mixed_rows()


EVALUATIONS = {
    "weighted slices": {"label": "status", "score": "p", "positive": "bad", "weight": "w", "by": "job"},
    "float32": {"label": "y", "score": "model.v2", "threshold": 0.7},
    "hard": {"label": "topic", "predicted": "guess"},
    "multiclass": {"label": "topic", "score": "prob_*"},
}


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, distributed.Client(cluster) as own:
        yield own


@pytest.mark.parametrize("name", EVALUATIONS)
def test_equals_memory(rows, name):
    given = EVALUATIONS[name]
    assert_same(cl.evaluate(data=dd.from_pandas(rows, 3), **given), cl.evaluate(data=rows, **given))


@pytest.mark.parametrize("partitions", [1, 20])
def test_any_partitioning_with_empty_partitions(rows, partitions):
    frame = dd.from_pandas(rows.assign(kept=rows.index // 200 % 2 == 1), partitions)
    assert_same(cl.evaluate("y", "p", data=frame[frame.kept]), cl.evaluate("y", "p", data=frame[frame.kept].compute()))


def test_categories_that_differ_by_partition(rows):
    frame = dd.from_pandas(rows, 4).astype({"status": "category", "job": "category"})
    given = EVALUATIONS["weighted slices"]
    assert_same(cl.evaluate(data=frame, **given), cl.evaluate(data=rows, **given))


def test_choose(rows):
    got, wanted = (cl.choose("y", "p", data=own, require="fpr<=0.1") for own in (dd.from_pandas(rows, 3), rows))
    assert (got.threshold, got.confusion) == (wanted.threshold, wanted.confusion)


@pytest.mark.parametrize(
    ("column", "value", "words"), [("p", np.nan, "missing value"), ("p", np.inf, "infinite"), ("y", 2, 'label "2"')]
)
def test_a_bad_value_in_one_partition(rows, column, value, words):
    spoilt = rows.copy()
    spoilt.loc[905, column] = value
    with pytest.raises(cl.InputError, match=f"{words}.*row 5 of partition 3"):
        cl.evaluate("y", "p", data=dd.from_pandas(spoilt, 4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda frame: cl.evaluate("y", "p", data=frame, cluster="job"), "needs all the rows"),
        (lambda frame: cl.choose("y", "p", data=frame, cost_fp=1, cost_fn="w"), "needs all the rows"),
        (lambda frame: cl.evaluate("y", "prob", data=frame), "prob"),
        (lambda frame: cl.evaluate("y", "p", data=frame[frame.p > 2]), "no rows"),
        (lambda frame: cl.bootstrap("y", "p", data=frame), "in memory"),
        (lambda frame: cl.compare("y", ["p", "model.v2"], data=frame), "Dask"),
        (lambda frame: cl.roc_auc("y", "p", data=frame), "Dask"),
        (lambda frame: cl.Tally.from_scores("y", "p", data=frame), "Dask"),
        (lambda frame: cl.evaluate(frame.y, frame.p), "Dask"),
    ],
)
def test_refusals(rows, call, words):
    with pytest.raises(cl.InputError, match=words):
        call(dd.from_pandas(rows, 2))


def test_a_worker_lost_in_the_middle(rows, tmp_path):
    visits, owner = tmp_path / "visits", os.getpid()

    def fragile(part):
        with visits.open("ab") as file:
            file.write(b".")
            file.flush()
            if file.tell() == 10 and os.getpid() != owner:
                os._exit(1)
        return part

    frame = dd.from_pandas(rows[["y", "p"]], 4)
    assert_same(
        cl.evaluate("y", "p", data=frame.map_partitions(fragile, meta=frame._meta)), cl.evaluate("y", "p", data=rows)
    )
    assert visits.stat().st_size > 10
