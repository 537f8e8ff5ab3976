"""Files without a header, nested columns, and values that must survive the joining of files."""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from cutline.files import byte_source, open_table, write_with_columns
from cutline.messages import InputError


@pytest.fixture(autouse=True, params=[8, 2**23], ids=["many blocks", "one block"])
def _in_a_folder_and_in_blocks(request, monkeypatch, tmp_path):
    monkeypatch.setattr(byte_source, "BLOCK_BYTES", request.param)
    monkeypatch.chdir(tmp_path)


def saved(content, name="t"):
    if isinstance(content, str):
        Path(name).write_text(content)
    else:
        pl.DataFrame({"x": content}).write_parquet(name)
    return name


def sheet(rows):
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        page = book.add_worksheet()
        for place, row in enumerate(rows):
            page.write_row(place, 0, row)
    return "t.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        "1,0.5\n2,0.25\n",
        "1;0,5\n2;0,25\n",
        "1\t0,5\n2\t0,25",
        "1 0.5\n2 0.25\n",
        "1\x010.5\n2\x010.25\n",
        "1.0e+00 5.0e-01\n2.0e+00 2.5e-01\n",
        None,
    ],
)
def test_without_a_header_every_line_is_data(content):
    path = saved(content) if content else sheet([[1, 0.5], [2, 0.25]])
    assert open_table([path], ["1", "2"], header=False).sample().to_dict(as_series=False) == {
        "1": [1, 2],
        "2": [0.5, 0.25],
    }
    with pytest.raises(InputError, match="no_header=True"):
        open_table([path], ["1", "2"])


def test_a_later_row_of_numbers_is_no_header():
    with pytest.raises(InputError, match="no_header=True"):
        open_table([saved("0,0\n1,2\n2,2\n")], ["1", "2"])


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [("y\n1\n0\n", "y", {"y": [1, 0]}), ("1\n0\n", "y", {"1": [1, 0]}), ("1\n0\n", "1", {"1": [1, 0]})],
)
def test_a_header_only_if_named(content, name, expected):
    assert open_table([saved(content)], [name], header="if-named").sample().to_dict(as_series=False) == expected


def test_formats_with_names_refuse_no_header():
    for path in (saved([1], "a"), saved('{"x": 1}', "b")):
        assert open_table([path], ["y"], header="if-named").columns == ["x"]
        with pytest.raises(InputError, match="does not apply"):
            open_table([path], ["1"], header=False)


def test_a_copy_has_no_header_either():
    table = open_table([saved("a,0.5\nb,2\n")], ["2"], header=False)
    write_with_columns(table, ["2"], [], lambda batch: {"decision": batch.numbers["2"] > 1}, "o.csv")
    assert Path("o.csv").read_text() == "a,0.5,false\nb,2,true\n"


@pytest.mark.parametrize(
    "cells",
    [
        [[1, 0], [0.5, 0.5], None],
        [[[0.5, 1]], [], [[2, 3], [4, 5]]],
        [{"label": "a", "score": 1}, None, {"label": "b", "score": 0.5}],
        [[{"label": "a", "score": 1}], [{"label": "b", "score": 0.5}, {"label": "a", "score": 0.5}]],
        [{"type": 1, "size": None, "values": [0.5]}, {"type": 0, "size": 1, "values": []}],
    ],
)
@pytest.mark.parametrize("head", [1, 2**18])
def test_nested_json_stays_typed(cells, head, monkeypatch):
    monkeypatch.setattr(byte_source, "HEAD_BYTES", head)
    batch = open_table([saved("\n".join(json.dumps({"x": cell}) for cell in cells))], ["x.label"]).read(["x"], ["x"])
    assert batch.numbers["x"].to_list() == batch.others["x"].to_list() == cells


def test_a_late_key_of_a_record_is_kept(monkeypatch):
    monkeypatch.setattr(byte_source, "HEAD_BYTES", 1)
    batch = open_table([saved('{"x": {"a": 1}}\n{"x": {"b": 2, "a": 3}}')], []).read(["x"], [])
    assert batch.numbers["x"].to_list() == [{"a": 1, "b": None}, {"a": 3, "b": 2}]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("[0.8, 0.1]", [0.8, 0.1]),
        ("[0.8,1.0E-4]", [0.8, 0.0001]),
        ("[ 1.  -2.e-01\n nan nan inf]", [1, -0.2, None, None, np.inf]),
        ("[np.float32(0.5), None]", [0.5, None]),
        ("[[1 2]\n [3 4]]", [[1, 2], [3, 4]]),
        ("[[0.5], []]", [[0.5], []]),
    ],
)
def test_bracketed_lists(cell, expected):
    batch = open_table([saved(f'y,x\na,NA\nb,"{cell}"\n')], ["x"]).read(["x"], [])
    assert batch.numbers["x"].to_list() == [None, expected]


@pytest.mark.parametrize("cell", ["[0.1 ... 0.2]", "[0,8 0,2]", "0.5", "[0.5", "[1],[2]", "[a]"])
def test_broken_lists(cell):
    with pytest.raises(InputError, match=r"list of numbers: .* on line 3"):
        open_table([saved(f'y,x\na,[1]\nb,"{cell}"\n')], ["x"]).read(["x"], [])


def test_lists_and_float32_across_files():
    narrow = saved(pl.Series([[0.7, 0.3]], dtype=pl.Array(pl.Float32, 2)), "a")
    batch = open_table([narrow, saved("x\n[0.7 0.3]\n", "b")], ["x"]).read(["x"], [])
    assert batch.numbers["x"].list.first().to_list() == [float(np.float32(0.7)), 0.7]
    assert batch.narrow_rows["x"].tolist() == [True, False]
    assert not open_table([narrow, narrow], ["x"]).read(["x"], []).narrow_rows
    with pytest.raises(InputError, match="single numbers in c"):
        open_table([narrow, saved([0.5], "c")], ["x"]).read(["x"], [])


LONG = 1234567890123456789
NANOSECONDS = pl.Series([1, 2]).cast(pl.Datetime("ns"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([Decimal(LONG), Decimal(LONG + 1)], [LONG + 2]),
        ([Decimal(LONG), Decimal(LONG + 1)], [0.5]),
        ([LONG, LONG + 1], [0.5]),
        ([LONG, LONG + 1], pl.Series([2**64 - 1], dtype=pl.UInt64)),
        (pl.Series([2**100, 2**100 + 1], dtype=pl.Int128), [1]),
        (NANOSECONDS, [datetime(2024, 3, 1)]),
        (NANOSECONDS, [date(2024, 3, 1)]),
        ([Decimal(LONG), Decimal(LONG + 1)], f"x\n{LONG + 2}\n"),
        ([1], f'{{"x": {2**64}}}\n{{"x": {2**64 + 1}}}'),
    ],
)
def test_distinct_values_stay_distinct(first, second):
    assert open_table([saved(first, "a"), saved(second, "b")], ["x"]).read([], ["x"]).others["x"].n_unique() == 3


def test_a_sheet_keeps_its_times():
    times = [datetime(2024, 3, 1), datetime(2024, 3, 1, 9, 30, 1), datetime(2024, 3, 1, 9, 30, 1, 500_000)]
    assert open_table([sheet([["x"], *zip(times)])], ["x"]).read([], ["x"]).others["x"].to_list() == times


def test_a_sample_needs_no_names():
    sample = open_table([saved("Scores of March\n\nid;y;p;p\n" + "a;1;0,5;\n" * 9)], []).sample(3)
    assert sample.to_dict(as_series=False) == {"id": ["a"] * 3, "y": [1] * 3, "p": [0.5] * 3}
    assert open_table([saved("y,p")], []).sample().shape == (0, 2)


def test_look_alikes_of_a_file_without_a_header():
    assert open_table([saved("1,2\ny,p\n1,0.5\n")], ["y", "p"]).columns == ["y", "p"]
    assert open_table([saved("0,1\n0.5,0.5\n")], ["0", "1"]).columns == ["0", "1"]
    assert open_table([saved("1 234.5\n2 000\n")], ["1"], header=False).sample()["1"].to_list() == [1234.5, 2000]


def test_records_survive_a_copy_to_csv():
    cells = [[{"label": "a", "score": 0.5}], None]
    table = open_table([saved(cells)], ["x"])
    write_with_columns(table, ["x"], [], lambda batch: {"count": batch.numbers["x"].list.len().fill_null(0)}, "o.csv")
    assert open_table(["o.csv"], ["x"]).read(["x"], []).numbers["x"].to_list() == cells


def test_a_late_long_id_among_floats(monkeypatch):
    monkeypatch.setattr(byte_source, "HEAD_BYTES", 1)
    batch = open_table([saved(f'{{"x": 0.5}}\n{{"x": {LONG}}}')], ["x"]).read([], ["x"])
    assert batch.others["x"].to_list() == ["0.5", str(LONG)]
