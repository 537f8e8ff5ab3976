"""Policies and tallies that cutline 0.1.0 wrote must load, and mean what they meant, in every later version.

Version 0.1.0 wrote everything under `stored/`, the results included. These files stay for good and are NEVER
regenerated: users hold files like them. If a test here fails, mend the code. A new format gets new files beside these.
"""

import csv
import json
import math
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import cutline as cl
from cutline.cli import run

STORED = Path(__file__).with_name("stored")
ROWS = STORED / "rows.csv"
POLICIES = json.loads((STORED / "policy_results.json").read_text())
TALLIES = json.loads((STORED / "tally_results.json").read_text())
# Averages that were withdrawn, since people took them for the usual metric of that name.
WITHDRAWN = {
    "multiclass": "(accuracy|balanced_accuracy|mcc|kappa|flag_rate)_(macro|micro|weighted)",
    "multilabel": "kappa_weighted",
}


def policy_path(name):
    return STORED / "policies" / f"{name}.json"


def tally_path(name):
    return STORED / "tallies" / f"{name}.tally"


def columns():
    with ROWS.open(newline="") as file:
        names, *rows = csv.reader(file)
    return {
        name: list(cells if name in ("animal", "guess") else map(float, cells))
        for name, cells in zip(names, zip(*rows, strict=True), strict=True)
    }


def selected(expression):
    """Returns what a SQL expression gives for the stored rows."""
    table = columns()
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("EXP", 1, math.exp)
        database.create_function("GREATEST", -1, max)
        database.create_function("LEAST", -1, min)
        database.execute(f"CREATE TABLE scored ({', '.join(table)})")
        rows = zip(*table.values(), strict=True)
        database.executemany(f"INSERT INTO scored VALUES ({', '.join('?' * len(table))})", rows)
        return [row[0] if len(row) == 1 else list(row) for row in database.execute(f"SELECT {expression} FROM scored")]


def assert_same_figures(now, released):
    """Holds an evaluation's document to the released counts and values. Intervals are free to improve."""
    assert now.get("confusion") == (released["confusion"] and pytest.approx(released["confusion"]))
    withdrawn = WITHDRAWN.get(now.get("task"), "")
    kept = {name: value for name, value in released["metrics"].items() if not re.fullmatch(withdrawn, name)}
    assert {name: now["metrics"][name]["value"] for name in kept} == pytest.approx(kept, rel=1e-6, abs=1e-9)


def test_every_stored_file_has_its_results():
    assert {path.stem for path in (STORED / "policies").iterdir()} == POLICIES.keys()
    assert {path.stem for path in (STORED / "tallies").iterdir()} == TALLIES.keys()


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_decides_as_it_did(name):
    policy = cl.Policy.load(policy_path(name))
    assert policy.threshold == POLICIES[name]["threshold"]
    assert policy.decide(columns()).tolist() == POLICIES[name]["decisions"]


@pytest.mark.parametrize("name", POLICIES)
def test_apply_adds_the_columns_that_it_did(name, tmp_path):
    assert run(["apply", str(policy_path(name)), str(ROWS), "--output", str(tmp_path / "decided.csv")]) == 0
    with (tmp_path / "decided.csv").open(newline="") as file:
        added = [list(column) for column in zip(*csv.reader(file), strict=True)][len(columns()) :]
    assert added == POLICIES[name]["applied"]


@pytest.mark.parametrize("name", POLICIES)
def test_its_sql_decides_as_the_released_sql_does(name):
    released = POLICIES[name]
    assert selected(cl.Policy.load(policy_path(name)).sql()) == selected(released["sql"]) == released["decisions"]


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_is_written_back_unchanged(name, tmp_path):
    document, policy = json.loads(policy_path(name).read_text()), cl.Policy.load(policy_path(name))
    policy.save(tmp_path / "again.json")
    assert policy.to_dict() == document
    assert cl.Policy.from_dict(document) == policy == cl.Policy.load(tmp_path / "again.json")


@pytest.mark.parametrize("name", POLICIES)
def test_check_reads_the_rows_as_the_policy_remembers(name):
    # Version 0.1.0 used the remembered prevalence unasked. It must now be confirmed.
    prevalence = json.loads(policy_path(name).read_text())["checking"].get("prevalence")
    checked = cl.check(policy_path(name), data=ROWS, prevalence=prevalence)
    for metric, value in POLICIES[name]["checked"].items():
        assert checked[metric].value == pytest.approx(value), metric


@pytest.mark.parametrize("name", TALLIES)
@pytest.mark.parametrize("saved_again", [False, True], ids=["as stored", "saved again"])
def test_a_tally_gives_the_figures_that_it_did(name, saved_again, tmp_path):
    tally, released = cl.Tally.load(tally_path(name)), TALLIES[name]
    if saved_again:
        tally.save(tmp_path / "again.tally")
        tally = cl.Tally.load(tmp_path / "again.tally")
    now = cl.evaluate(tally).to_dict()
    assert (tally.task, tally.rows, list(tally.classes)) == (released["task"], released["rows"], released["names"])
    assert now.get("matrix") == released["matrix"]
    assert_same_figures(now, released)
    assert now.get("classes", {}).keys() == released["classes"].keys()
    for label, figures in released["classes"].items():
        assert_same_figures(now["classes"][label], figures)


@pytest.mark.parametrize("name", TALLIES)
def test_a_stored_tally_adds_to_a_new_one(name):
    stored, new = cl.Tally.load(tally_path(name)), cl.Tally.from_scores(data=ROWS, **TALLIES[name]["made_with"])
    assert (stored + new).rows == 2 * stored.rows
    together, doubled = (cl.evaluate(tally).to_flat_dict() for tally in (stored + new, new + new))
    assert together == pytest.approx(doubled)
