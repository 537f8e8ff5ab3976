"""Each format gives the same rows, whole, in parts and copied; any other is named."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pytest
import xlsxwriter

from cutline.files import byte_source, open_table, write_with_columns
from cutline.limits import NPZ_BYTES
from cutline.messages import InputError

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
ROWS = pl.DataFrame({"y": list('ab}]"好,ghi'), "p": np.arange(10) / 4})
CSV = ROWS.write_csv().encode()
ARRAYS = {"y": np.array(ROWS["y"].to_list()), "p": ROWS["p"].to_numpy()}


@pytest.fixture(autouse=True, params=[8, 2**23], ids=["many blocks", "one block"])
def _in_a_folder_and_in_blocks(request, monkeypatch, tmp_path):
    monkeypatch.setattr(byte_source, "BLOCK_BYTES", request.param)
    monkeypatch.chdir(tmp_path)


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def table_of(content, names=("y", "p"), name="t", **options):
    Path(name).write_bytes(content)
    return open_table([name], names, **options)


def rows_of(batch):
    return list(zip(batch.others["y"], batch.numbers["p"], strict=True))


def arrow_batches(buffer):
    with pa.ipc.new_stream(buffer, ROWS.to_arrow().schema) as stream:
        stream.write_table(ROWS.to_arrow(), max_chunksize=3)


def zipped(**members):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


FORMATS = {
    "JSON array": ROWS.write_json().encode(),
    "indented JSON array": b"\xef\xbb\xbf" + json.dumps(ROWS.to_dicts(), indent=99).replace("\n", "\r\n").encode(),
    "packed JSON array": gzip.compress(ROWS.write_json().encode()),
    "Feather": written(ROWS.write_ipc),
    "Feather from pandas": written(ROWS.to_pandas().astype({"y": "category"}).to_feather),
    "Arrow stream": written(arrow_batches),
    "npz": written(lambda buffer: np.savez(buffer, **ARRAYS, classes=["a", "b"], seed=1)),
    "packed npz": written(lambda buffer: np.savez_compressed(buffer, **ARRAYS)),
    "npy": written(lambda buffer: np.save(buffer, np.array(ROWS.rows(), [("y", "U1"), ("p", ">f8")]))),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": zstd.compress(CSV),
    "Spark CSV": CSV.replace(b'""""', rb'"\""'),
}


@pytest.mark.parametrize("name", FORMATS)
def test_one_table_in_every_format(name):
    table = table_of(FORMATS[name])
    assert table.columns == table.sample().columns == ["y", "p"]
    assert table.estimated_rows() == pytest.approx(10, abs=2)
    assert rows_of(table.read(["p"], ["y"])) == ROWS.rows()
    parts = list(table.parts(["p"], ["y"], rows=4))
    assert [row for part in parts for row in rows_of(part)] == ROWS.rows()
    assert parts[-1].locate(len(parts[-1].others["y"]) - 1) in ("line 11 of t", "row 10 of t", "object 10 of t")
    for suffix, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)):
        write_with_columns(table, ["p"], [], lambda batch: {"twice": batch.numbers["p"] * 2}, f"o.{suffix}")
        assert read(f"o.{suffix}").select("y", "twice").rows() == [(y, 2 * p) for y, p in ROWS.rows()]


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "Spark CSV"])
def test_a_file_cut_short(name):
    with pytest.raises(InputError):
        table_of(FORMATS[name][:-21]).read(["p"], ["y"])


def test_an_arrow_stream_needs_no_pyarrow(monkeypatch):
    monkeypatch.setattr("cutline.files.columnar.find_spec", lambda name: None)
    assert rows_of(table_of(FORMATS["Arrow stream"]).read(["p"], ["y"])) == ROWS.rows()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'[{"y": 1}, 2]', "see object 2"),
        (b'[{"y": 1}, 2, {"y": 1}, {"y": 1}]', "see object 2"),
        (b'[{"y": 1}, {"y": "a\nb"}, {"y": 1}]', "see object 2"),
        (b'[{"y": 1}, {"y": 1},, {"y": 1}]', "see object 3"),
        (b'[{"y": 1} {"y": 1}]', "see object 1"),
        (b'[{"y": 1}]\n[{"y": 1}]', "not one whole JSON array"),
        (b"[[0.5, 0.5]]", "array of objects"),
        (b"[]", "no object"),
        (b'{"y": {"0": 1, "1": 0}, "p": {"0": 0.5, "1": 0.5}}', 'orient="records"'),
    ],
)
def test_other_json(content, words):
    with pytest.raises(InputError, match=words):
        table_of(content, name="t.json").read([], ["y"])


@pytest.mark.parametrize("order", "CF")
def test_arrays_with_more_axes(order):
    cube = np.arange(24, dtype=np.float32).reshape(4, 3, 2).copy(order)
    table = table_of(written(lambda buffer: np.savez(buffer, p=cube)))
    column = pl.concat([part.numbers["p"] for part in table.parts(["p"], [], rows=3)])
    assert (column.dtype, column.to_list()) == (pl.Array(pl.Float32, (3, 2)), cube.tolist())
    for array, columns in ((cube[:, 0, 0], ["1"]), (cube[:, 0], ["1", "2"]), (cube, ["1"])):
        sample = table_of(written(lambda buffer, array=array: np.save(buffer, array)), [], f"{array.ndim}").sample()
        assert (sample.columns, sample["1"].to_list()) == (
            columns,
            (array[:, 0] if array.ndim == 2 else array).tolist(),
        )


def test_arrays_of_bytes_and_seconds():
    arrays = {"y": np.array([b"a"]), "at": np.array(["2024-03-01T09:30:01"], "datetime64[s]")}
    assert table_of(written(lambda buffer: np.savez(buffer, **arrays))).sample().row(0) == ("a", arrays["at"].item())


def test_arrays_that_are_refused(monkeypatch):
    objects = np.array([{}], object)
    for content, words in (
        (written(lambda buffer: np.save(buffer, objects)), "pickled"),
        (written(lambda buffer: np.savez(buffer, y=objects, p=[1])), '"y" of t holds pickled'),
        (written(lambda buffer: np.savez(buffer, y=[1, 0], p=[1])), '"p" has 1 row but "y" has 2'),
        (written(lambda buffer: np.savez(buffer, y=[1], p=[1j])), "complex128"),
    ):
        with pytest.raises(InputError, match=words):
            table_of(content).read(["p"], ["y"])
    monkeypatch.setattr("cutline.files.numpy_arrays.NPZ_BYTES", NPZ_BYTES._replace(most=99))
    with pytest.raises(InputError, match="unpacked bytes in an npz file"):
        table_of(FORMATS["packed npz"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([r'"say \"a, b\""', r'"c,\\"', r"\\d", '"e\\"\nf"'], ['say "a, b"', "c,\\", r"\\d", 'e"\nf']),
        ([r'"c:\"', r'"d:\"', r'"\\e,"'], ["c:\\", "d:\\", r"\\e,"]),
        ([r'"a\""b"', '"c\\""\nd"'], [r"a\"b", 'c\\"\nd']),
        ([r'"c:\"', '5" pipe'], ["c:\\", '5" pipe']),
    ],
)
def test_backslashes_before_quotes(cells, expected, monkeypatch):
    monkeypatch.setattr(byte_source, "HEAD_BYTES", 1)
    content = "y,p\nfirst,1\n" + "".join(f"{cell},1\n" for cell in cells)
    assert table_of(content.encode()).read(["p"], ["y"]).others["y"].to_list() == ["first", *expected]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#DIV/0!", "#NAME?", "#GETTING_DATA"])
def test_error_cells_are_missing(error):
    with xlsxwriter.Workbook("book") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", "a", "b"])
        sheet.write_column(0, 1, ["p", 0.5])
        sheet.write_formula(2, 1, "=1/0", None, "#REF!")
    with zipfile.ZipFile("book") as book:
        parts = {name: book.read(name).replace(b"#REF!", error.encode()) for name in book.namelist()}
    for content in (zipped(**parts), f"y,p\na,0.5\nb,{error}\n".encode()):
        assert rows_of(table_of(content).read(["p"], ["y"])) == [("a", 0.5), ("b", None)]


def tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (y)")
        return connection.serialize()


FOREIGN = {
    "pickle": pickle.dumps([1, 2], 2),
    "PyTorch": zipped(**{"model/data.pkl": b""}),
    "zip": zipped(**{"t.csv": CSV}),
    "tar": written(tar),
    "SQLite": database(),
    "ORC": written(lambda buffer: pyarrow.orc.write_table(pa.table({"y": [1]}), buffer)),
    "Stata": written(pd.DataFrame({"y": [1]}).to_stata),
    "HDF5": b"\x89HDF\r\n\x1a\n\0\0",
    "Avro": written(ROWS.write_avro),
    "RDS": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "SAS": bytes(12) + b"\xc2\xea\x81\x60",
    "PDF": b"%PDF-1.7\n",
    "PNG": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "binary file of a kind": bytes(range(256)),
    "packed with gzip": gzip.compress(written(ROWS.write_parquet)),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_other_files_are_named(kind):
    with pytest.raises(InputError, match=kind) as raised:
        table_of(FOREIGN[kind])
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize("first", ["ORCID", "BZh1", "FEA1", "MATLAB 7", "ARROW1"])
def test_text_that_starts_like_a_signature(first):
    assert table_of(f"{first},y,p\n".encode()).columns == [first, "y", "p"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_wide_text_is_not_binary(encoding):
    content = CSV.decode().encode(encoding)
    with pytest.raises(InputError, match="encoding="):
        table_of(content)
    assert rows_of(table_of(content, encoding=encoding).read(["p"], ["y"])) == ROWS.rows()


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("block", [1100, 5000, 2**23])
@pytest.mark.parametrize("odd", ["plain", '}, {"y": "', [{"y": 1}, {"y": 2}], float("nan")], ids=str)
def test_a_json_array_is_cut_only_between_its_objects(indent, block, odd, monkeypatch):
    monkeypatch.setattr(byte_source, "BLOCK_BYTES", block)
    objects = [{"y": f"好{row}", "p": row / 8, "other": odd if row % 7 == 3 else None} for row in range(400)]
    table = table_of(json.dumps(objects, indent=indent, ensure_ascii=False).encode())
    batch = table.read(["p"], ["y"])
    assert rows_of(batch) == [(each["y"], each["p"]) for each in objects]
    assert batch.locate(333).startswith("object 334 ")


def test_a_cell_of_a_very_wide_file_is_placed_on_its_line(monkeypatch):
    monkeypatch.setattr("cutline.files.delimited._COLUMNS_IN_A_BLOCK", 1)
    rows = "".join(f"a,{row if row < 300 else row / 8},,,,\n" for row in range(400))
    batch = table_of(f"y,p,c,d,e,f\n{rows}".encode()).read(["p"], ["y"])
    assert batch.numbers["p"].to_list() == [row if row < 300 else row / 8 for row in range(400)]
    assert [batch.locate(row) for row in range(380, 400)] == [f"line {row + 2} of t" for row in range(380, 400)]
