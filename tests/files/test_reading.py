import csv
import gzip
import io
import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cutline.files import byte_source, open_table
from cutline.files.csv_check import regular_length
from cutline.messages import InputError


@pytest.fixture(autouse=True, params=[8, 2**23], ids=["many blocks", "one block"])
def _in_a_folder_and_in_blocks(request, monkeypatch, tmp_path):
    monkeypatch.setattr(byte_source, "BLOCK_BYTES", request.param)
    monkeypatch.chdir(tmp_path)


def saved(content, name="t.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def read(*paths, **options):
    table = open_table(paths, ["y", "p"], **options)
    names = {column.lower(): column for column in table.columns}
    return table.read([names["p"]], [names["y"]])


def cells(batch):
    return list(zip(*batch.others.values(), *batch.numbers.values(), strict=True))


def workbook(**sheets):
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return "t.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        "y,p\nNA,0.25\n07,1.5\n",
        "y,p\nNA,0.25\n07,1.5",
        "\ufeffy,p\r\nNA,0.25\r\n07,1.5\r\n\r\n",
        "y,p\rNA,0.25\r07,1.5\r",
        "y\tp\nNA\t0.25\n07\t1.5\n",
        "y|p\nNA|0.25\n07|1.5\n",
        "y;p\nNA;0,25\n07;1,5\n",
        'y,p\nNA,"0,25"\n07,"1,5"\n',
        "sep=;\ny;p\nNA;0.25\n07;1.5\n",
        "Scores, March,\n\ny,p\n\nNA,0.25\n,\n  \n07,1.5\n",
        " Y , P \n NA , 0.25 \n\u300007 , 1.5\n",
        '"y", "p"\n"NA" , "0.25"\n"07", 1.5\n',
        'y,p,note\nNA,0.25,5" pipe\n07,1.5,7" pipe\n',
        'y,p,note\nNA,0.25,"Hi" he said\n07,1.5,\n',
        'y,p,note\nNA,0.25,"two\nlines, ""quoted"""\n07,1.5,\n',
        ",y,x,x,p\n0,NA,,,25%\n1,07,,,150%\n",
        gzip.compress(b"y,p\nNA,0.25\n07,1.5\n", mtime=0),
        '{"y": "NA", "p": 0.25}\n\n{"p": "1.5", "y": " 07"}',
    ],
)
def test_spellings_of_one_table(content):
    assert cells(read(saved(content))) == [("NA", 0.25), ("07", 1.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("y,p\n\n", "no rows"),
        ("y,p,x\na,1,x\nb,2\n", "line 3 of t.csv has 2 cells, where the table has 3"),
        ("y,p,x\na,1,x\nb,2,x,x\nc,3\n", "line 3 of t.csv has 4 cells"),
        ("y,p,x\na,1,x\nb,2,x,", "line 3 of t.csv has 4 cells"),
        ('y,p,x\na,1,"\n"\nb,2\n', "line 4 of t.csv has 2 cells"),
        ('y,p,x\na,1,x\nb,2,"cut\nc,3,x\n', "line 3 of t.csv opens a quote"),
        ('Title\ny,p\n"a\nb",1\n\nc,high\nd,2\ne,low\n', '"p" has 2 cells .* "high" on line 6 of t.csv'),
        ("y;p\na;1.234\nb;12\n", "decimals or thousands"),
        ("y;x;p\na;0,5;1.234\n", "decimals or thousands"),
        ("y;p\n" + "a;1.234\n" * 300 + "b;0.5\nc;0,5\n", 'decimal comma.*"0,5" on line 303'),
        ("y,p,p\na,1,2\n", '2 columns are named "p"'),
        ("y,p\n好,1\n".encode("gbk"), "encoding='gbk'"),
        (b"y,p\n" + b"a,1\n" * 70_000 + b"\xff,1\n", "not utf-8"),
        ("y,p\na,1\n".encode("utf-16"), "encoding='utf-16'"),
        (gzip.compress(b"y,p\na,1\n", mtime=0)[:-9], "cannot read t.csv"),
        (b"PAR1\x15 cut short", "cannot read t.csv"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        ('{"y": 1, "p": 1}\n\n{"y": 1, "p"', "line 3 of t.csv is not a whole JSON object"),
        ('{"y": 1, "p": 1}\n\n{"y": 1, "p": true}', '"true" on line 3'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(content, message, monkeypatch):
    if len(content) > 10_000:
        monkeypatch.setattr(byte_source, "BLOCK_BYTES", 2**16)
    with pytest.raises(InputError, match=message):
        read(saved(content))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=60)
@given(
    rows=st.lists(st.tuples(*[st.text('a好 ,"\n', max_size=4)] * 2, st.floats(allow_nan=False)), min_size=1),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_agrees_with_the_csv_module(rows, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("y", "x", "p"), *rows])
    assert cells(read(saved(text.getvalue()))) == [(y.strip() or None, p) for y, _, p in rows]


@pytest.mark.parametrize("padding", range(0, 70, 7))
def test_regular_blocks_are_told_from_others(padding, monkeypatch):
    monkeypatch.setattr("cutline.files.csv_check._CACHED_BYTES", 333)
    start = (b"x" * padding + b',"a,""\n"\r\n"",b\n') * 9
    assert regular_length(start, ",", 2) == len(start)
    assert regular_length(start + b'a,"open\n', ",", 2) in (0, len(start))
    for ending in (b"a\n", b"a,b,c\nd\n", b'a,5"\nb,7"\n', b'a,"b"c\n'):
        assert regular_length(start + ending, ",", 2) == 0


def test_integers_stay_exact_until_a_fraction_appears():
    assert cells(read(saved(f"y,p\na,{2**53 + 1}\nb,NA\n"))) == [("a", 2**53 + 1), ("b", None)]
    assert cells(read(saved("y,p\n" + "a,1\n" * 250 + "b,0.5\n")))[-2:] == [("a", 1.0), ("b", 0.5)]


def test_a_row_is_empty_only_if_its_other_cells_are():
    assert cells(read(saved("y,p,x\n,,x\n,,\na,1,\n"))) == [(None, None), ("a", 1)]


def test_one_column():
    batch = open_table([saved('p\n0,5\n""\n\n0,25\n')], ["p"]).read(["p"], ["p"])
    assert cells(batch) == [("0,5", 0.5), (None, None), ("0,25", 0.25)]
    assert batch.decimal_comma


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_encodings(encoding):
    table = open_table([saved("标签,分数\n好,0.5\n".encode(encoding))], ["标签"], encoding=encoding)
    assert cells(table.read(["分数"], ["标签"])) == [("好", 0.5)]


@pytest.mark.parametrize("names", [[], ["lable"], ["label", "scroe"], ["*"]])
def test_the_header_is_found_without_exact_names(names):
    assert open_table([saved("March;;\nid;label;score\n1;a;0,5\n")], names).columns == ["id", "label", "score"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_path_is_never_a_pattern(suffix):
    for name, value in (("a[1]", 1), ("a1", 2)):
        with open(f"{name}.{suffix}", "wb") as file:
            getattr(pl.DataFrame({"y": ["a"], "p": [value]}), f"write_{suffix}")(file)
    assert cells(read(f"a[1].{suffix}")) == [("a", 1)]
    with pytest.raises(InputError, match="No such file"):
        read(f"*.{suffix}")


def test_several_files_meet_by_name():
    pl.DataFrame({"p": [0.5], "y": [1]}).write_parquet("c.parquet")
    batch = read(saved("y,p\na,1\n"), saved("P;x;Y\n0,25;;b\n", "b.csv"), "c.parquet")
    assert cells(batch) == [("a", 1), ("b", 0.25), ("1", 0.5)]
    assert [batch.locate(row) for row in range(3)] == ["line 2 of t.csv", "line 2 of b.csv", "row 1 of c.parquet"]
    with pytest.raises(InputError, match=r'in b\.csv, there is no column named "p"'):
        read("t.csv", saved("y,q\na,1\n", "b.csv"))


def test_folders(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        read(tmp_path)
    for label in ("a%2Fb", "c"):
        (tmp_path / f"y={label}").mkdir()
        pl.DataFrame({"p": [0.5]}).write_parquet(f"y={label}/part-0.parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc", "README.md"):
        saved("no data", name)
    assert cells(read(tmp_path)) == [("a/b", 0.5), ("c", 0.5)]


@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson"])
def test_parts_are_the_whole_in_order(form):
    getattr(pl.DataFrame({"y": list("abcdefghij"), "p": range(10)}), f"write_{form}")("t")
    table = open_table(["t", "t"], ["y", "p"])
    assert table.estimated_rows() == pytest.approx(20, abs=2)
    for _ in range(2):
        parts = list(table.parts(["p"], ["y"], rows=4))
        assert max(len(cells(part)) for part in parts) == 4
        assert [row for part in parts for row in cells(part)] == cells(table.read(["p"], ["y"]))
    row = len(cells(parts[0])) + 2
    assert parts[1].locate(1) == {"csv": f"line {row + 1}", "parquet": f"row {row}"}.get(form, f"line {row}") + " of t"
    assert len(list(table.parts(["p"], ["y"]))) == 1


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y,p\na,1\n")))
    table = open_table(["-"], ["y"])
    assert cells(table.read(["p"], ["y"])) == cells(table.read(["p"], ["y"])) == [("a", 1)]


def test_parquet_keeps_its_types():
    columns = {"single": pl.Series([0.7], dtype=pl.Float32), "exact": [Decimal("0.7")], "text": [" 0.7"]}
    pl.DataFrame(columns | {"flag": [True], "tags": [[" a"]], "blank": [" "]}).write_parquet("t.parquet")
    batch = open_table(["t.parquet"], []).read(list(columns), ["flag", "tags", "blank"])
    assert [column.dtype for column in batch.numbers.values()] == [pl.Float32, pl.Float64, pl.Float64]
    assert [column.to_list() for column in batch.others.values()] == [[True], [["a"]], [None]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([True, None, False], [True, None, False]),
        ([1, "a", True], ["1", "a", "true"]),
        ([[], ["a"], None], [[], ["a"], None]),
        ([["a"], [1]], [["a"], ["1"]]),
        ([None] * 250 + [1], [None] * 250 + [1]),
        ([[]] * 250 + [["a"]], [[]] * 250 + [["a"]]),
        ([{"a": 1}, 2], ['{"a": 1}', "2"]),
    ],
)
def test_json_cells_keep_their_type_or_become_text(labels, expected):
    lines = "\n".join(json.dumps({"y": label, "p": 0.5}) for label in labels)
    assert read(saved(lines)).others["y"].to_list() == expected


def test_workbook_cells():
    header = ["y", "p", "flag", "day", "code"]
    rows = [[], ["Title"], header, [1, 1e-12, True, date(2024, 3, 1), "007"], [], [0, "NA", False, None, "NA"]]
    batch = open_table([workbook(notes=[["Read me"]], data=rows)], ["y"]).read(["p"], ["y", *header[2:]])
    assert cells(batch) == [(1, True, date(2024, 3, 1), "007", 1e-12), (0, False, None, "NA", None)]
    assert batch.others["y"].dtype == pl.Int64
    assert batch.locate(1) == 'row 6 of sheet "data" in t.xlsx'


def test_workbook_text_with_decimal_commas_makes_a_point_doubtful():
    with pytest.raises(InputError, match="decimals or thousands"):
        read(workbook(data=[["y", "p"], ["0,5", "1.234"]]))


def test_a_sheet_is_never_guessed():
    path = workbook(train=[["y", "p"], ["a", 1]], test=[["y", "p"], ["b", 2]], blank=[])
    assert cells(read(path, sheet="Test")) == [("b", 2)]
    for sheet, message in ((None, "sheet='train'"), ("tset", 'Did you mean "test"'), ("blank", "has nothing")):
        with pytest.raises(InputError, match=message):
            read(path, sheet=sheet)


def test_importing_loads_no_reader():
    code = "import sys; from cutline.files import *; assert not {'polars', 'fastexcel'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
