"""Spark frames, on a real local session with two cores."""

import os
import shutil
import socket
import sys

import numpy as np
import polars as pl
import pytest
from engine_cases import assert_same, mixed_rows

import cutline as cl
from cutline.files import open_table, write_with_columns
from cutline.streaming.dask_and_spark import engine_for

sql = pytest.importorskip("pyspark.sql", reason="needs the spark extra")
pytestmark = pytest.mark.skipif(not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Spark needs Java")


@pytest.fixture(scope="module")
def rows():
    return mixed_rows()


EVALUATIONS = {
    "weighted slices": {"label": "status", "score": "p", "positive": "bad", "weight": "w", "by": "job"},
    "float32": {"label": "y", "score": "model.v2", "threshold": 0.7},
    "hard": {"label": "topic", "predicted": "guess"},
    "multiclass": {"label": "topic", "score": "prob_*"},
}


@pytest.fixture(scope="module")
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def spark(tmp_path_factory, port):
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def frame(spark, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    rows[:500].to_parquet(folder / "first.parquet", index=False)
    rows[500:].to_parquet(folder / "second.parquet", index=False)
    return spark.read.parquet(str(folder))


@pytest.mark.parametrize("name", EVALUATIONS)
def test_equals_memory(frame, rows, name):
    assert_same(cl.evaluate(data=frame, **EVALUATIONS[name]), cl.evaluate(data=rows, **EVALUATIONS[name]))


def test_many_partitions_of_which_most_are_empty(frame, rows):
    given = EVALUATIONS["hard"]
    assert_same(cl.evaluate(data=frame.repartition(10, "topic"), **given), cl.evaluate(data=rows, **given))


def test_choose(frame, rows):
    got, wanted = (cl.choose("y", "p", data=own, require="fpr<=0.1") for own in (frame.coalesce(1), rows))
    assert (got.threshold, got.confusion) == (wanted.threshold, wanted.confusion)


def test_a_bad_value_in_one_partition(spark):
    spoilt = spark.range(100, numPartitions=2).selectExpr("id % 2 as y", "if(id = 55, null, id / 100) as p")
    with pytest.raises(cl.InputError, match="1 missing value, at row 5 of partition 1"):
        cl.evaluate("y", "p", data=spoilt)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda frame: cl.evaluate("y", "p", data=frame, cluster="job"), "needs all the rows"),
        (lambda frame: cl.evaluate("y", "prob", data=frame), "prob"),
        (lambda frame: cl.evaluate("y", "p", data=frame.where("p > 2")), "no rows"),
        (lambda frame: cl.evaluate("y", "p", data=frame.limit(0)), "no rows"),
        (lambda frame: cl.compare("y", ["p", "model.v2"], data=frame), "Spark"),
        (lambda frame: cl.roc_auc("y", "p", data=frame), "Spark"),
        (lambda frame: cl.evaluate(frame.y, frame.p), "Spark"),
    ],
)
def test_refusals(frame, call, words):
    with pytest.raises(cl.InputError, match=words):
        call(frame)


@pytest.fixture(scope="module")
def vectors(spark):
    from pyspark.ml.linalg import Vectors

    return spark.createDataFrame([(0, Vectors.dense(0.75, 0.25)), (1, Vectors.sparse(2, {1: 1.0}))], ["y", "p"])


VECTORS = [
    {"type": 1, "size": None, "indices": None, "values": [0.75, 0.25]},
    {"type": 0, "size": 2, "indices": [1], "values": [1.0]},
]


def count_vectors(frame):
    """How often each of the VECTORS reaches the work. Workers cannot import this module, so all is local."""

    class Cells:
        names = ("p",)

        def from_frame(self, table, locate):
            return pl.Series(table["p"]).to_list()

    def work(cells):
        return np.array([cells.count(vector) for vector in expected])

    expected = VECTORS
    return engine_for(frame).total(Cells(), work, "").tolist()


def test_a_vector_reaches_the_work_as_its_record(vectors):
    assert count_vectors(vectors) == [1, 1]


def test_a_copy_of_parquet_keeps_its_vectors(spark, vectors, tmp_path):
    vectors.coalesce(1).write.parquet(str(tmp_path / "in"))
    table = open_table([tmp_path / "in"], ["p"])
    assert table.read(["p"], []).numbers["p"].to_list() == VECTORS
    write_with_columns(
        table, ["y"], [], lambda batch: {"decision": batch.numbers["y"].cast(pl.Int8)}, tmp_path / "o.parquet"
    )
    copy = spark.read.parquet(str(tmp_path / "o.parquet"))
    assert [tuple(row) for row in copy.collect()] == [(row.y, row.p, row.y) for row in vectors.collect()]


def test_csv_as_spark_writes_it(spark, tmp_path):
    texts = ['say "a, b"', "c:\\", "d,\\", "e\\\\f", 'g\\"h', 'i,\\\\"', '"', 'j"\nk', '{"a":"b","c":""}']
    frame = spark.createDataFrame(list(enumerate(texts)), ["p", "y"]).coalesce(1)
    frame.write.csv(str(tmp_path / "in"), header=True)
    assert open_table([tmp_path / "in"], ["y"]).read(["p"], ["y"]).others["y"].to_list() == texts


def test_a_connect_frame(spark, frame, rows, port):
    pytest.importorskip("grpc_status", reason="needs pyspark[connect]")
    from pyspark.ml.linalg import Vectors
    from pyspark.sql.connect.session import SparkSession

    client = SparkSession(f"sc://127.0.0.1:{port}")
    try:
        remote, given = client.read.parquet(*frame.inputFiles()), EVALUATIONS["float32"]
        assert_same(cl.evaluate(data=remote, **given), cl.evaluate(data=rows, **given))
        assert count_vectors(client.createDataFrame([(Vectors.dense(0.75, 0.25),)], ["p"])) == [1, 0]
    finally:
        client.stop()
