"""What SQL a policy prints, and when it refuses. No engine is needed."""

import os
import subprocess
import sys

import numpy as np
import pytest
import sql_cases as cases
import sqlglot
from sqlglot import exp

import cutline as cl
from cutline import limits
from cutline.cli import run

NOT_RUN = ["bigquery", "snowflake", "tsql"]


def two_classes(name):
    return cases.least_cost_policy(1 - np.eye(2), classes=[name, "other"])


@pytest.mark.parametrize(
    ("dialect", "wanted"),
    [
        ("bigquery", "CASE WHEN `p_a` BETWEEN 0 AND 1 THEN `p_a` >= 0.7e0 END"),
        ("snowflake", """CASE WHEN "p_a" BETWEEN 0 AND 1 THEN "p_a" >= CAST('0.7' AS DOUBLE) END"""),
        (
            "tsql",
            "CASE WHEN [p_a] BETWEEN 0 AND 1 THEN CASE WHEN [p_a] >= 0.7e0 OR ([p_a] = 0.699999988079071e0 AND "
            "SQL_VARIANT_PROPERTY([p_a], 'BaseType') = 'real') THEN 1 ELSE 0 END END",
        ),
    ],
)
def test_a_threshold_for_the_engines_that_are_not_run(dialect, wanted):
    assert cases.threshold_policy(0.7, score_range=(0, 1)).sql(dialect) == wanted


@pytest.mark.parametrize(
    ("dialect", "column", "text"),
    [
        ("bigquery", r"""`"\`]\\\n猫'`""", r"""'"`]\\\n猫\''"""),
        ("snowflake", '"""`]\\\n猫\'"', r"""'"`]\\\n猫\''"""),
        ("tsql", "[\"`]]\\ 猫']", "CONCAT(N'\"`]\\', N'\n猫''')"),
    ],
)
def test_names_are_escaped_as_those_engines_document(dialect, column, text):
    name = "\"`]\\\n猫'"
    assert f"THEN {text} ELSE" in two_classes(name).sql(dialect)
    name = name.replace("\n", " ") if dialect == "tsql" else name
    assert f"WHEN {column} BETWEEN" in cases.threshold_policy(0.5, column=name).sql(dialect)


@pytest.mark.parametrize("dialect", NOT_RUN)
def test_every_rule_parses_for_those_engines(dialect):
    for policy in cases.probability_policies(np.random.default_rng(0), logits=True).values():
        query = sqlglot.parse_one(f"SELECT {policy.sql(dialect)} FROM scored", dialect)
        assert {column.name for column in query.find_all(exp.Column)} - {"amount"} == set(policy.record.inputs.columns)
        assert dialect != "tsql" or query.find(exp.Boolean) is None


def test_a_dialect_has_aliases_and_a_misspelt_one_gets_the_nearest():
    policy = cases.threshold_policy(0.7)
    for alias, name in {
        "PostgreSQL": "postgres",
        "mariadb": "mysql",
        "databricks": "spark",
        "SQL Server": "tsql",
    }.items():
        assert policy.sql(alias) == policy.sql(name)
    with pytest.raises(cl.InputError, match='Did you mean "snowflake"'):
        policy.sql("snowflak")


@pytest.mark.parametrize(
    "policy",
    [
        *(
            cases.threshold_policy(0.5, column=name)
            for name in ["a b", "a.b", "1", "order", "User", "current_date", "rowid"]
        ),
        *map(two_classes, ["it's", "a\\b", "a\nb", "${a}"]),
        cases.label_policy({"a b": 0.5, "c": 0.5}, ["p_a", "p_c"]),
        cases.threshold_policy(0.500000006),
        cases.least_cost_policy(1 - np.eye(50)),
    ],
)
def test_the_dialect_is_asked_for_where_no_sql_serves_every_engine(policy):
    with pytest.raises(cl.InputError, match="Name the engine with dialect="):
        policy.sql()
    assert policy.sql("postgres").startswith("CASE")


def test_sql_server_must_refuse_portable_text_that_it_would_garble():
    assert " AND TRUE " in two_classes("猫").sql()
    assert "TRUE" not in two_classes("cat").sql()


@pytest.mark.parametrize(
    ("policy", "dialect", "words"),
    [
        (cases.threshold_policy(0.5, column="${a}"), "spark", "no column can be called"),
        (two_classes("a\0"), "postgres", "cannot carry"),
        (cases.least_cost_policy(1 - np.eye(2), ["p", "P"]), "duckdb", "differ only by case"),
        (cases.least_cost_policy(1 - np.eye(400)), "duckdb", "too many mentions"),
        (cases.least_cost_policy(1 - np.eye(30), logits=True), "duckdb", "too many mentions"),
    ],
)
def test_what_sql_cannot_say_is_refused(policy, dialect, words):
    with pytest.raises(cl.InputError, match=words):
        policy.sql(dialect)


@pytest.mark.parametrize("dialect", ["sqlite", "spark"])
def test_the_sql_grows_as_the_cost_matrix_does(dialect):
    small, large = (len(cases.least_cost_policy(1 - np.eye(size)).sql(dialect)) for size in (20, 40))
    assert large < 4.5 * small


def test_the_command_prints_utf8_whatever_the_streams_encoding(tmp_path):
    policy = cases.threshold_policy(0.5, column="分数")
    policy.save(tmp_path / "policy.json")
    command = [sys.executable, "-m", "cutline", "apply", tmp_path / "policy.json", "--sql", "--dialect", "mysql"]
    printed = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert printed.stdout.decode() == policy.sql("mysql") + "\n"


def test_a_dialect_without_sql_is_refused(tmp_path, capsys):
    cases.threshold_policy(0.5).save(tmp_path / "policy.json")
    assert run(["apply", str(tmp_path / "policy.json"), "--dialect", "mysql"]) == 2
    assert "only with --sql" in capsys.readouterr().err


def test_the_largest_cost_matrix_fits_in_a_policy_file(tmp_path):
    cases.least_cost_policy(np.full((50, 50), 1.2345678901234567e-100)).save(tmp_path / "policy.json")
    largest = (tmp_path / "policy.json").stat().st_size * (limits.COST_MATRIX_CLASSES.most / 50) ** 2
    assert largest < limits.JSON_BYTES.most


def test_a_policy_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "JSON_BYTES", limits.JSON_BYTES._replace(most=100))
    with pytest.raises(cl.InputError, match="not saved"):
        cases.threshold_policy(0.5).save(tmp_path / "policy.json")
    assert not any(tmp_path.iterdir())
