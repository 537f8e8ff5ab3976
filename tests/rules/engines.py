"""Real SQL engines behind one interface: load a frame as the table `scored`, and select expressions from it."""

import math
import os
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager
from importlib.util import find_spec

import polars as pl
import pytest

NUMERIC = pl.Decimal(18, 6)


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CUTLINE_TEST_EVERY_ENGINE") else pytest.skip)(reason)


class Database:
    """An engine with a DB-API driver."""

    def __init__(self, dialect, connection, error, *, quote='"', marker="%s", real="REAL", finite=False):
        self.dialect, self.cursor, self.error = dialect, connection.cursor(), error
        self.quote, self.marker, self.real, self.finite = quote, marker, real, finite

    def held(self, frame):
        """The frame with the values and types that the engine can hold."""
        if self.real is None:
            frame = frame.cast({pl.Float32: pl.Float64})
        floats = pl.selectors.float()
        return frame.with_columns(pl.when(floats.is_finite()).then(floats)) if self.finite else frame

    def load(self, frame):
        types = {pl.Float64: "DOUBLE PRECISION", pl.Float32: self.real, NUMERIC: "NUMERIC(18, 6)", pl.Int64: "BIGINT"}
        types |= {pl.String: "VARCHAR(20)", pl.Boolean: "BOOLEAN"}
        frame = frame.with_columns(place=pl.int_range(pl.len(), dtype=pl.Int64))
        columns = [
            f"{self.quote}{name.replace(self.quote, self.quote * 2)}{self.quote} {types[dtype]}"
            for name, dtype in frame.schema.items()
        ]
        self.cursor.execute("DROP TABLE IF EXISTS scored")
        self.cursor.execute(f"CREATE TEMPORARY TABLE scored ({', '.join(columns)})")
        self.insert(frame)

    def insert(self, frame):
        self.cursor.executemany(f"INSERT INTO scored VALUES ({', '.join([self.marker] * frame.width)})", frame.rows())

    def select(self, expressions):
        self.cursor.execute(f"SELECT {', '.join(expressions)} FROM scored ORDER BY place")
        return [list(column) for column in zip(*self.cursor.fetchall(), strict=True)]


class Sqlite(Database):
    def insert(self, frame):
        super().insert(frame.with_columns(pl.col(NUMERIC).cast(pl.String).cast(pl.Float64)))


class DuckDb(Database):
    def insert(self, frame):
        self.cursor.register("given", frame.to_arrow())
        self.cursor.execute("INSERT INTO scored SELECT * FROM given")


class Spark:
    dialect = "spark"

    def __init__(self, session, folder, error):
        self.session, self.folder, self.error = session, folder, error

    def held(self, frame):
        return frame

    def load(self, frame):
        frame = frame.with_row_index("place").cast({"place": pl.Int64})
        path = self.folder / f"{len(list(self.folder.iterdir()))}.parquet"
        frame.rename({name: f"c{place}" for place, name in enumerate(frame.columns)}).write_parquet(path)
        self.session.read.parquet(str(path)).toDF(*frame.columns).createOrReplaceTempView("scored")

    def select(self, expressions):
        rows = sorted(map(tuple, self.session.sql(f"SELECT place, {', '.join(expressions)} FROM scored").collect()))
        return [list(column) for column in zip(*rows, strict=True)][1:]


@contextmanager
def sqlite(folder):
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("SELECT EXP(0)")
        except sqlite3.OperationalError:
            connection.create_function("EXP", 1, math.exp)
            connection.create_function("LN", 1, math.log)
        yield Sqlite("sqlite", connection, sqlite3.Error, marker="?", real=None)


@contextmanager
def duckdb(folder):
    require(find_spec("duckdb"), "needs duckdb")
    import duckdb

    with duckdb.connect() as connection:
        yield DuckDb("duckdb", connection, duckdb.Error)


def server(variable, driver):
    require(find_spec(driver), f"needs {driver}")
    require(variable in os.environ, "needs a database server: run the tests under .ci/with-databases")
    password = os.environ["CUTLINE_TEST_PASSWORD"]
    return {"host": "127.0.0.1", "port": int(os.environ[variable]), "user": "cutline", "password": password}


@contextmanager
def postgres(folder):
    address = server("CUTLINE_TEST_POSTGRES_PORT", "psycopg")
    import psycopg

    with psycopg.connect(**address, dbname="postgres", autocommit=True) as connection:
        yield Database("postgres", connection, psycopg.Error)


@contextmanager
def mariadb(folder):
    address = server("CUTLINE_TEST_MYSQL_PORT", "pymysql")
    import pymysql

    with pymysql.connect(**address, database="cutline", autocommit=True) as connection:
        yield Database("mysql", connection, pymysql.Error, quote="`", real="FLOAT", finite=True)


@contextmanager
def spark(folder, *, ansi):
    require(find_spec("pyspark"), "needs the spark extra")
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Spark needs Java")
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        # Compiling each expression takes far longer than running it on these few rows.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.ansi.enabled": str(ansi).lower(),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield Spark(session, folder, PySparkException)


ENGINES = {
    "sqlite": sqlite,
    "duckdb": duckdb,
    "postgres": postgres,
    "mariadb": mariadb,
    "spark ansi": lambda folder: spark(folder, ansi=True),
    "spark legacy": lambda folder: spark(folder, ansi=False),
}
