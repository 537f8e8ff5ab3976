import gzip
import os
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.parquet
import pytest

from cutline.files import byte_source, open_table, replacing, write_with_columns
from cutline.messages import InputError


@pytest.fixture(autouse=True)
def _in_a_folder_and_in_many_blocks(monkeypatch, tmp_path):
    monkeypatch.setattr(byte_source, "BLOCK_BYTES", 8)
    monkeypatch.chdir(tmp_path)


def flag(batch):
    return {"decision": (batch.numbers["p"] >= 1).cast(pl.Int8)}


def apply(content, output, decide=flag, encoding=None):
    if content is not None:
        Path("in").write_bytes(content.encode(encoding or "utf-8"))
    return write_with_columns(open_table(["in"], ["p"], encoding=encoding), ["p"], [], decide, output)


@pytest.mark.parametrize(
    ("content", "output", "expected"),
    [
        (',p, x\n007,1.50, a \n=1,0,"b,\n"\n', "o.csv", ',p, x,decision\n007,1.50, a ,1\n=1,0,"b,\n",0\n'),
        ("\ufeffTitle\nx;x;p\n;;1,50\n", "o.csv", "\ufeffx;x;p;decision\n;;1,50;1\n"),
        ("x,p\na,1\n", "o.tsv", "x\tp\tdecision\na\t1\t1\n"),
        ("x,p\n", "o.csv", "x,p,decision\n"),
        ("x,p\n07,1\n", "o.jsonl", '{"x":"07","p":"1","decision":1}\n'),
        ('{"p": 1.50}\n\n{"p":0,"x":{}}', "o.jsonl", '{"p": 1.50,"decision":1}\n{"p":0,"x":{},"decision":0}\n'),
        ('{"p":1,"x":["a"]}', "o.csv", 'p,x,decision\n1,"[""a""]",1\n'),
    ],
)
def test_other_cells_stay_as_they_are(content, output, expected):
    apply(content, output)
    assert Path(output).read_bytes().decode() == expected


def test_encoding_and_compression():
    assert apply("名,p\n好,1\n坏,0\n", "o.csv.gz", encoding="gbk") == 2
    assert gzip.decompress(Path("o.csv.gz").read_bytes()).decode("gbk") == "名,p,decision\n好,1,1\n坏,0,0\n"


def test_standard_output(capfd):
    apply("p\n1\n", None)
    assert capfd.readouterr().out == "p,decision\n1,1\n"


def test_parquet_keeps_its_types():
    frame = pl.DataFrame({"p": pl.Series([1.5], dtype=pl.Float32), "day": [date(2024, 3, 1)], "tags": [[" a"]]})
    frame.write_parquet("in")
    apply(None, "o.parquet")
    written = pl.read_parquet("o.parquet").drop("decision")
    assert (written.schema, written.rows()) == (frame.schema, frame.rows())


def test_late_keys_and_types_reach_parquet(monkeypatch):
    monkeypatch.setattr(byte_source, "HEAD_BYTES", 1)
    apply('{"p": 1, "x": 1}\n{"p": 0.5, "x": "a", "late": true}\n', "o.parquet")
    assert pl.read_parquet("o.parquet").rows() == [(1.0, "1", None, 1), (0.5, "a", True, 0)]


def test_added_text_is_no_formula():
    classes = pl.Series(["=1+1", "-1", "@a", "-a"])
    apply("p\n0\n1\n2\n3\n", "o.csv", lambda batch: {"class": classes[batch.numbers["p"]]})
    assert Path("o.csv").read_text() == "p,class\n0,'=1+1\n1,-1\n2,'@a\n3,'-a\n"


@pytest.mark.parametrize(
    ("content", "output", "message"),
    [
        ("p,Decision\n1,1\n", "o.csv", "already has a column"),
        ("p\n" + "1\n" * 20 + "high\n", "o.parquet", "line 22"),
        ("p,x,x\n1,1,1\n", "o.jsonl", "several columns"),
        ("p\n1\n", "o.xlsx", "which format"),
        ("p\n1\n", "missing/o.csv", "cannot write missing/o.csv"),
    ],
)
def test_a_failure_leaves_nothing(content, output, message):
    with pytest.raises(InputError, match=message):
        apply(content, output)
    assert os.listdir() == ["in"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_the_output(link):
    Path("in").write_text("p\n1\n")
    link("in", "o.csv")
    with pytest.raises(InputError, match="would overwrite"):
        apply(None, "o.csv")


def test_replacing_follows_a_link_and_keeps_permissions():
    Path("target").touch(0o600)
    os.symlink("target", "link")
    with replacing("link") as temporary:
        temporary.write_text("new")
    assert Path("link").is_symlink()
    assert (Path("target").read_text(), Path("target").stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(("failure", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, InputError)])
def test_replacing_keeps_the_old_file_on_failure(failure, raised):
    Path("target").write_text("old")
    with pytest.raises(raised), replacing("target"):
        raise failure
    assert (os.listdir(), Path("target").read_text()) == (["target"], "old")


def test_a_pipe_is_written_in_place():
    os.mkfifo("pipe")
    with replacing("pipe") as path:
        assert path == Path("pipe")
    assert Path("pipe").is_fifo()


def test_parquet_keeps_its_metadata():
    frame = pd.DataFrame({"p": [0.5, 2]}, index=pd.Index(["a", "b"], name="id"))
    frame["grade"] = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    frame.attrs["model"] = "v2"
    frame.to_parquet("in")
    apply(None, "o.parquet")
    written = pd.read_parquet("o.parquet")
    assert written.pop("grade").tolist() == ["low", "high"]
    assert written.to_dict() == {"p": {"a": 0.5, "b": 2}, "decision": {"a": 0, "b": 1}}
    assert written.attrs == frame.attrs


@pytest.mark.parametrize("index", [pd.RangeIndex(100, 102), pd.Index([7, 3])])
def test_an_index_without_a_name_survives(index):
    pd.DataFrame({"p": [0.5, 2]}, index=index).to_parquet("in")
    apply(None, "o.parquet")
    assert pd.read_parquet("o.parquet").index.equals(index)


@pytest.mark.parametrize(
    "extra", [pl.Series([1], dtype=pl.Int128), pl.Series(["a"], dtype=pl.Enum(["b", "a"])), pl.Series([1])]
)
def test_metadata_changes_no_type(extra):
    frame = pl.DataFrame(
        {"p": [1.5], "day": [date(2024, 3, 1)], "tags": [["a"]], "record": [{"a": b"1"}], "none": [None]}
    )
    frame = frame.with_columns(
        extra.alias("extra"),
        kind=pl.lit("a", pl.Categorical),
        exact=pl.lit(1).cast(pl.Decimal(20, 0)),
        pair=pl.concat_arr("p", "p"),
        at=pl.col("day").cast(pl.Datetime("ns", "Asia/Tokyo")),
    )
    frame.write_parquet("in", metadata={"model": "v2"})
    apply(None, "o.parquet")
    written = pl.read_parquet("o.parquet").drop("decision")
    assert (written.schema, written.rows()) == (frame.schema, frame.rows())
    assert pl.read_parquet_metadata("o.parquet")["model"] == "v2"
    if extra.dtype != pl.Int128:
        assert pyarrow.parquet.read_table("o.parquet").schema.metadata[b"model"] == b"v2"
