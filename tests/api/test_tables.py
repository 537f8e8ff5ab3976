from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline as cl
from cutline.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
FRAUD = {"label": "fraud", "data": EXAMPLES / "fraud.csv"}
TOPICS = {"label": "topic", "score": "prob_*", "data": EXAMPLES / "topics.csv"}
LINE = ["evaluate", str(FRAUD["data"]), "--label", "fraud", "--score", "score", "--bands", "5"]
CURVES = ["thresholds", "roc", "pr", "gain", "reliability", "decision"]


def choice():
    return cl.choose(**FRAUD, score="score", require="fpr<=0.01")


RESULTS = {
    "binary": (
        lambda: cl.evaluate(**FRAUD, score="score", by="country", bands=5),
        ["slices", "bands", "confusion", *CURVES],
    ),
    "classes": (
        lambda: cl.evaluate(**TOPICS, hierarchy=EXAMPLES / "topic_tree.json"),
        ["classes", "splits", "confusion", "matrix", "decision"],
    ),
    "choice": (choice, ["expected", "alternatives"]),
    "check": (lambda: cl.check(choice().policy, data=EXAMPLES / "fraud_next.csv"), ["requirements"]),
    "comparison": (
        lambda: cl.compare(**FRAUD, score=["old_score", "score"], by="country"),
        ["slices", "metrics", "confusion", *CURVES],
    ),
    "calibration": (lambda: cl.calibrate(**FRAUD, score="score", method="platt"), []),
    "drift": (
        lambda: cl.drift(FRAUD["data"], EXAMPLES / "fraud_next.csv", score="score", by="country"),
        ["slices", "bands"],
    ),
    "mistakes": (lambda: cl.mistakes(**TOPICS), []),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_table_reads_back_from_its_csv(kind, tmp_path):
    make, names = RESULTS[kind]
    result = make()
    for name in [None, *names]:
        frame = result.to_frame(name).fill_nan(None)
        result.save(tmp_path / "table.csv", name)
        assert len(frame), name
        assert_frame_equal(pl.read_csv(tmp_path / "table.csv", schema=frame.schema), frame)


def test_a_name_that_is_a_formula_is_inert_and_a_negative_number_is_not(tmp_path):
    result = cl.evaluate([0, 1, 0, 1], [-4, -1, -3, -2], bands=["=a", "-5", "=a", "@b"])
    result.save(tmp_path / "bands.tsv", table="bands")
    written = pl.read_csv(tmp_path / "bands.tsv", separator="\t")
    assert written.select("name", "mean_score").rows() == [("-5", -1), ("'@b", -2), ("'=a", -3.5)]


def test_a_table_goes_to_the_report_or_else_to_standard_output(tmp_path, capsys):
    assert run([*LINE, "--table", "bands", "--report", str(tmp_path / "bands.csv")]) == 0
    assert "riskiest first" in capsys.readouterr().out
    assert run([*LINE, "--table", "bands"]) == 0
    assert capsys.readouterr().out == (tmp_path / "bands.csv").read_text()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--table", "band", "--report", "out.csv"], 'Did you mean "bands"?'),
        (["--table", "bands", "--report", "out.html"], "is neither"),
        (["--table", "bands", "--json"], "--json does not apply"),
        (["--table", "matrix"], "only a multiclass"),
    ],
)
def test_a_table_that_cannot_be_written_is_refused(words, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run([*LINE, *words]) == 2
    assert complaint in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
