"""Spark frames, on a real local session with two cores."""

import os
import shutil
import sys

import pytest
from engine_cases import assert_same, mixed_rows

import cutline as cl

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
def spark(tmp_path_factory):
    settings = {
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
