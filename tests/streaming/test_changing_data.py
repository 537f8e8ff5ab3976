"""Data that is read in several passes must give the same rows in each."""

from itertools import count

import numpy as np
import pytest
from check_cases import binary

import cutline as cl
from cutline.data.opening import gathered
from cutline.data.schema import ModelColumns
from cutline.request.specs import ColumnSpec, InputSpec
from cutline.streaming.fingerprint import fingerprint

ROWS = binary(900).to_pandas().assign(job=lambda rows: np.array(["a", "b", "c"])[rows.user % 3])
CHANGES = {
    "fewer rows": lambda rows: rows[1:],
    "no rows": lambda rows: rows[:0],
    "one score": lambda rows: rows.assign(p=rows.p.where(rows.index != 7, np.nextafter(rows.p[7], 1))),
    "one label": lambda rows: rows.assign(y=rows.y.where(rows.index != 7, 1 - rows.y)),
    "labels shuffled": lambda rows: rows.assign(y=rows.y.to_numpy()[::-1]),
    "scores out of range": lambda rows: rows.assign(p=rows.p * 1e6 - 5),
    "a new label": lambda rows: rows.assign(y=rows.y * 2),
    "a missing score": lambda rows: rows.assign(p=rows.p.where(rows.index != 7)),
    "a new slice": lambda rows: rows.assign(job=rows.job.replace("a", "z")),
    "weights shuffled": lambda rows: rows.assign(w=rows.w.to_numpy()[::-1]),
}


@pytest.fixture
def lazy_frame():
    """Makes a Dask frame of three partitions, whose rows on each pass come from a function of the pass's number."""
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")

    def make(rows_on_pass, cuts=lambda _: (0, 300, 600, None)):
        calls = count()

        def partition(place):
            number = next(calls) // 3
            return rows_on_pass(number)[cuts(number)[place] : cuts(number)[place + 1]]

        return dd.from_delayed([dask.delayed(partition)(place) for place in range(3)], meta=ROWS[:0], verify_meta=False)

    with dask.config.set(scheduler="synchronous"):
        yield make


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("first_changed", [1, 2])
def test_a_frame_that_changes_is_refused(lazy_frame, change, first_changed):
    frame = lazy_frame(lambda number: ROWS if number < first_changed else CHANGES[change](ROWS))
    options = {"by": "job", "weight": "w"} if change in ("a new slice", "weights shuffled") else {}
    with pytest.raises(cl.InputError, match="persist"):
        cl.evaluate("y", "p", data=frame, **options)


@pytest.mark.parametrize("options", [{}, {"by": "job", "weight": "w"}], ids=str)
def test_another_order_and_partitioning_is_the_same_frame(lazy_frame, options):
    orders = [ROWS, ROWS.sort_values("y"), ROWS.sort_values("job", ascending=False)]
    frame = lazy_frame(lambda number: orders[number % 3], lambda number: (0, 100 * number, 800, None))
    found, wanted = (cl.evaluate("y", "p", data=data, **options)["roc_auc"].value for data in (frame, ROWS))
    assert found == pytest.approx(wanted)


def test_a_file_that_is_rewritten_between_passes_is_refused(tmp_path, monkeypatch):
    def rewriting(items, description, *_):
        if description == "Counting":
            CHANGES["labels shuffled"](ROWS).to_csv(tmp_path / "rows.csv")
        return items

    ROWS.to_csv(tmp_path / "rows.csv")
    monkeypatch.setattr("cutline.files.table.tracked", rewriting)
    with pytest.raises(cl.InputError, match="changed between two passes"):
        cl.evaluate("y", "p", data=tmp_path / "rows.csv", stream=True)


def test_the_short_cut_for_two_labels_gives_the_general_sum():
    def of(rows):
        return fingerprint(ModelColumns.of(gathered(rows, InputSpec(columns=ColumnSpec(label="y", score="p")))))

    assert of(ROWS) == of(ROWS[ROWS.y == 1]) + of(ROWS[ROWS.y == 0])
