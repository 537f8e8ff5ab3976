"""A folder gives all its rows, and only those that count."""

import bz2
import gzip
import json
import struct
import sys
import zlib
from pathlib import Path

import polars as pl
import pytest

from cutline.files import open_table, write_with_columns
from cutline.messages import InputError


@pytest.fixture(autouse=True)
def _in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def put(name, content=b"p\n1\n"):
    path = Path("d", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def scores(path="d"):
    table = open_table([path], ["p"])
    whole = table.read(["p"], []).numbers["p"].to_list()
    assert [score for part in table.parts(["p"], [], rows=2) for score in part.numbers["p"]] == whole
    return sorted(whole)


def test_no_data_file_is_skipped():
    put("jan.csv")
    put("feb.csv.bz2", bz2.compress(b"p\n2\n"))
    put("march.json", b'[{"p": 3}]')
    put("000000_0", b"p\n4\n")
    put("_k=1/notes.csv", b"p\n5\n")
    put("empty.csv.gz", gzip.compress(b""))
    for name in ("README", "LICENSE.txt", "roc.png", "_SUCCESS", ".jan.csv.crc", "_temporary/part-0.csv"):
        put(name)
    assert scores() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("z.pkl", b"\x80\x04\0", "pickle"),
        ("z.txt", b"q\n1\n", r"z\.txt, there is no column"),
        ("_feb.csv", b"p\n1\n", "starts with _"),
        ("metadata/v1.metadata.json", b"{}", "Iceberg"),
        ("db/t/metadata/00001-a.metadata.json", b"{}", "Iceberg"),
        ("t/.hoodie/hoodie.properties", b"", "Hudi"),
        ("snapshot/snapshot-1", b"{}", "Paimon"),
        ("_spark_metadata/0", b"v1", "Structured Streaming"),
        ("t/_delta_log/0.json", b"{}", "Delta Lake"),
    ],
)
def test_what_cannot_be_read_is_an_error(name, content, words):
    put("jan.csv")
    put(name, content)
    with pytest.raises(InputError, match=words):
        scores()


def test_a_part_of_a_table_is_refused():
    put("metadata/v1.metadata.json")
    put("data/k=1/a.csv")
    with pytest.raises(InputError, match="Iceberg"):
        scores("d/data/k=1")


@pytest.mark.parametrize("output", ["d/o.csv", "d/sub/o.csv", "link/o.csv"])
def test_no_output_inside_an_input_folder(output):
    put("sub/a.csv")
    Path("link").symlink_to("d")
    with pytest.raises(InputError, match="inside the input folder"):
        write_with_columns(open_table(["d"], ["p"]), ["p"], [], lambda batch: {}, output)


def test_delta_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    put("_delta_log/0.json")
    with pytest.raises(InputError, match=r"cutline\[delta\]"):
        scores()


@pytest.fixture
def deltalake():
    return pytest.importorskip("deltalake", reason="needs the delta extra")


def commit(*actions):
    put(f"_delta_log/{1:020}.json", "\n".join(map(json.dumps, actions)).encode())


def first_action(kind):
    lines = Path(f"d/_delta_log/{0:020}.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


@pytest.mark.parametrize("folder", ["d", "d 1 好"])
def test_delta_gives_its_current_version(deltalake, folder):
    deltalake.write_deltalake(folder, pl.DataFrame({"k": ["old"], "p": [9]}), partition_by="k")
    rows = pl.DataFrame({"k": ["a/b", "c d", None, "c d"], "p": [1, 2, 3, 4]})
    deltalake.write_deltalake(folder, rows, partition_by="k", mode="overwrite")
    deltalake.DeltaTable(folder).delete("p = 4")
    table = open_table([folder], ["p"])
    assert scores(folder) == [1, 2, 3]
    deltalake.write_deltalake(folder, rows, partition_by="k", mode="append")
    write_with_columns(table, ["p"], [], lambda batch: {"twice": 2 * batch.numbers["p"]}, "o.parquet")
    assert pl.read_parquet("o.parquet").sort("p").rows() == [("a/b", 1, 2), ("c d", 2, 4), (None, 3, 6)]


def test_delta_with_a_deletion_vector(deltalake):
    deltalake.write_deltalake("d", pl.DataFrame({"p": range(6)}))
    # Rows 1 and 4: Delta's magic number, then a 64-bit Roaring bitmap with one array container.
    bitmap = struct.pack("<IQI IIHHI HH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 4)
    put("v.bin", b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    place = Path("d/v.bin").resolve().as_uri()
    vector = {"storageType": "p", "pathOrInlineDv": place, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 2}
    features, added = ["deletionVectors"], first_action("add")
    commit(
        {
            "protocol": {
                "minReaderVersion": 3,
                "minWriterVersion": 7,
                "readerFeatures": features,
                "writerFeatures": features,
            }
        },
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector}},
    )
    assert scores() == [0, 2, 3, 5]


def test_delta_with_column_mapping_is_refused(deltalake):
    deltalake.write_deltalake("d", pl.DataFrame({"p": [1]}))
    description = first_action("metaData")
    schema = json.loads(description["schemaString"])
    schema["fields"][0] |= {
        "name": "q",
        "metadata": {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "p"},
    }
    description |= {"schemaString": json.dumps(schema), "configuration": {"delta.columnMapping.mode": "name"}}
    commit({"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}, {"metaData": description})
    with pytest.raises(InputError, match="column mapping"):
        scores()


@pytest.mark.parametrize("lost", ["*.parquet", "_delta_log/*.json"])
def test_a_damaged_delta_table(deltalake, lost):
    deltalake.write_deltalake("d", pl.DataFrame({"p": [1]}))
    next(Path("d").glob(lost)).unlink()
    with pytest.raises(InputError, match="cannot read"):
        scores()
