"""A command that names no columns lists them, and prints the command that most likely fits."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run

RANDOM = np.random.default_rng(3)
P = RANDOM.random(300).round(3)
Y = (RANDOM.random(300) < P).astype(int)
SHARES = RANDOM.dirichlet([0.4] * 3, 300)
K, NAMES = (RANDOM.random((300, 1)) > SHARES.cumsum(axis=1)).sum(axis=1), np.array(["cat", "dog", "elk"])
GUESS, OTHERS = SHARES.argmax(axis=1), {"age": RANDOM.integers(18, 90, 300), "male": RANDOM.integers(2, size=300)}

TABLES = {
    "--label churned --score risk": OTHERS | {"churned": Y, "risk": P},
    '--label "Has Disease" --score "Model Score" --positive Yes': {
        "Has Disease": np.where(Y, "Yes", "No"),
        "Model Score": P,
    },
    "--label y --score prob_pct --scale percent": {"y": Y, "prob_pct": 100 * P},
    "--label y --score logit --logits": {"y": Y, "logit": 8 * P - 4},
    "--label y_true --predicted y_pred": {"y_pred": NAMES[GUESS], "y_true": NAMES[K]},
    "--label Purchase --predicted prediction_label --top-score prediction_score": OTHERS
    | {"Purchase": Y, "prediction_label": (P > 0.5) * 1, "prediction_score": np.maximum(P, 1 - P)},
    "--label y --score p0 --score p1 --score p2 --classes 0 --classes 1 --classes 2": {"predict": GUESS, "y": K}
    | {f"p{place}": SHARES[:, place] for place in range(3)},
    "--label obs --score cat --score dog --score elk": {"pred": NAMES[GUESS], "obs": NAMES[K]}
    | dict(zip(NAMES, SHARES.T, strict=True)),
    '--label "true_*" --score "s_*"': {"true_a": Y, "true_b": Y[::-1], "s_a": P, "s_b": P[::-1]},
    "--label y --score probs": {"y": K, "probs": SHARES.tolist()},
    "--label y --predicted pred.label --top-score pred.score": {
        "y": NAMES[K],
        "pred": [{"label": str(NAMES[row.argmax()]), "score": row.max()} for row in SHARES],
    },
    "--label labels --predicted predictions --flatten": {
        "labels": NAMES[K].reshape(-1, 6).tolist(),
        "predictions": NAMES[GUESS].reshape(-1, 6).tolist(),
    },
}
TABLES['--label species --score ".pred_*"'] = {"species": NAMES[K]} | {
    f".pred_{name}": SHARES[:, place] for place, name in enumerate(NAMES)
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def offered(capsys, line):
    assert run(shlex.split(line)) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "The columns are" in printed.err
    return printed.err.splitlines()[-1].strip()


@pytest.mark.parametrize("flags", TABLES)
def test_the_offered_command_fits_and_runs(flags, capsys):
    frame = pl.DataFrame(TABLES[flags])
    path = "rows.jsonl" if any(kind.is_nested() for kind in frame.dtypes) else "rows.csv"
    (frame.write_csv if path == "rows.csv" else frame.write_ndjson)(path)
    assert offered(capsys, f"evaluate {path}") == f"cutline evaluate {path} {flags}"
    assert run(shlex.split(f"evaluate {path} {flags}")) == 0


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("evaluate examples/fraud.csv", "--label fraud --score score"),
        ("evaluate examples/fraud.csv --by country --score old_score", "--label fraud"),
        ("evaluate examples/screening.csv", "--label diagnosis --score risk --positive disease"),
        ("evaluate examples/topics.csv", '--label topic --score "prob_*"'),
        ("evaluate examples/tags.csv", '--label tags --score "score_*" --tags ";"'),
        ('choose examples/fraud.csv --require "fpr<=0.01"', "--label fraud --score score"),
        ("compare examples/fraud.csv", "--label fraud --score old_score --score score"),
    ],
)
def test_on_the_examples_and_beside_other_options(line, flags, capsys):
    assert offered(capsys, line) == f"cutline {line} {flags}"


def test_a_file_with_no_header_or_no_labels(capsys):
    pl.DataFrame({"y": Y, "p": P}).write_csv("bare.csv", include_header=False)
    assert offered(capsys, "evaluate bare.csv") == "cutline evaluate bare.csv --label 1 --score 2 --no-header"
    pl.DataFrame({"id": range(300), "p": P}).write_csv("submission.csv")
    assert "--labels-from" in offered(capsys, "evaluate submission.csv")


def test_python_is_offered_keywords():
    with pytest.raises(cl.InputError, match=r"label='fraud', score='score'$"):
        cl.evaluate(data=pl.read_csv("examples/fraud.csv"))


def test_single_quotes_that_reach_us_as_text(capsys):
    pl.DataFrame(
        {"true class": NAMES[K]} | {f"p_{name}": SHARES[:, place] for place, name in enumerate(NAMES)}
    ).write_csv("my rows.csv")
    assert (
        run(
            [
                "evaluate",
                "'my",
                "rows.csv'",
                "--label",
                "'true",
                "class'",
                "--score='p_*'",
                "--positive",
                "'dog'",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["positive"] == "dog"
