"""One set of predictions, written in every layout, gives one result in every command."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import cutline as cl
from cutline.cli import run

ROWS, STEPS = 240, 4
RANDOM = np.random.default_rng(13)
# Whole thousandths, so that every layout holds exactly the same numbers.
P = RANDOM.choice(np.delete(np.arange(1, 1000), 499), ROWS) / 1000
Q = np.round(1 - P, 3)
Y = (RANDOM.random(ROWS) < P).astype(int)
WORDS, IDS, ORDER = np.array(["ham", "spam"]), np.arange(ROWS) + 10**18, RANDOM.permutation(ROWS)
FLAG, TOP = (P > 0.5).astype(int), np.maximum(P, Q)

NAMES = np.array(["cat", "dog", "elk"])
SHARES = RANDOM.dirichlet([0.7] * 3, ROWS)
K = (RANDOM.random((ROWS, 1)) > SHARES.cumsum(axis=1)).sum(axis=1)
COSTS = "true,{0},{1},{2}\n{0},0,1,2\n{1},1,0,2\n{2},9,6,0\n"


class Layout(NamedTuple):
    suffix: str
    columns: dict
    flags: str
    labels: dict | None = None
    """The columns of labels.csv."""


def records(names, scores):
    """As a Hugging Face pipeline gives them: the likeliest first."""
    rows = [
        [{"label": str(name), "score": score} for name, score in zip(names, row, strict=True)]
        for row in scores.tolist()
    ]
    return [sorted(row, key=lambda record: -record["score"]) for row in rows]


def ragged(values):
    return [part.tolist() for part in np.split(values, np.cumsum([1, 5, 2, 4] * 20)[:-1])]


PAIR = np.column_stack([Q, P])
BINARY = {
    "plain": Layout("csv", {"y": Y, "p": P}, "--label y --score p"),
    "two columns": Layout("csv", {"y": Y, "p0": Q, "p1": P}, "--label y --score p*"),
    "a list": Layout("parquet", {"y": Y, "probs": PAIR.tolist()}, "--label y --score probs"),
    "a list in JSON Lines": Layout("jsonl", {"y": Y, "probs": PAIR.tolist()}, "--label y --score probs"),
    "a list in CSV": Layout("csv", {"y": Y, "probs": list(map(str, PAIR.tolist()))}, "--label y --score probs"),
    "an item of a list": Layout("parquet", {"y": Y, "probs": PAIR.tolist()}, "--label y --score probs.1"),
    "a JSON array": Layout("json", {"y": Y, "p": P}, "--label y --score p"),
    "Feather": Layout("feather", {"y": Y, "p": P}, "--label y --score p"),
    "npz": Layout("npz", {"y": Y, "p": PAIR}, "--label y --score p"),
    "Spark's vector": Layout(
        "parquet",
        {"y": Y.astype(float), "probability": [{"type": 1, "size": None, "values": row} for row in PAIR.tolist()]},
        "--label y --score probability",
    ),
    "records": Layout("jsonl", {"y": WORDS[Y], "out": records(WORDS, PAIR)}, "--label y --score out --positive spam"),
    "records in CSV": Layout(
        "csv", {"y": WORDS[Y], "out": list(map(str, records(WORDS, PAIR)))}, "--label y --score out --positive spam"
    ),
    "renamed records": Layout(
        "jsonl",
        {"y": Y, "out": records(["LABEL_0", "LABEL_1"], PAIR)},
        "--label y --score out --map LABEL_0=0 --map LABEL_1=1",
    ),
    "a field": Layout(
        "jsonl", {"y": Y, "model": [{"name": "m", "p": p} for p in P.tolist()]}, "--label y --score model.p"
    ),
    "top score": Layout("csv", {"y": Y, "guess": FLAG, "top": TOP}, "--label y --predicted guess --top-score top"),
    "top score in a record": Layout(
        "jsonl",
        {"y": Y, "pred": [row[0] for row in records(["NEG", "POS"], PAIR)]},
        "--label y --predicted pred.label --top-score pred.score --map-predicted NEG=0 --map-predicted POS=1",
    ),
    "percent": Layout("csv", {"y": Y, "p": np.round(100 * P, 1)}, "--label y --score p --scale percent"),
    "log": Layout("parquet", {"y": Y, "p": np.log(P)}, "--label y --score p --scale log"),
    "two logits": Layout("parquet", {"y": Y, "z": np.log(PAIR).tolist()}, "--label y --score z --logits"),
    "one-hot": Layout("parquet", {"y": np.eye(2)[Y].tolist(), "p": PAIR.tolist()}, "--label y --score p"),
    "renamed": Layout("csv", {"y": Y + 1, "p": P}, "--label y --score p --map 1=0 --map 2=1"),
    "ignored rows": Layout(
        "csv", {"y": [*Y, -100, -100], "p": [*P, 0.1, 0.9]}, "--label y --score p --ignore-label -100"
    ),
    "R's NA": Layout("csv", {"y": [*map(str, Y), "NA"], "p": [*P, 0.5]}, "--label y --score p --drop-missing"),
    "no header": Layout("headless", {"y": Y, "p": P}, "--label 1 --score 2 --no-header"),
    "two files": Layout(
        "csv",
        {"id": IDS, "y": P},
        "--label y --score y --labels-from labels.csv --id id",
        {"id": IDS[ORDER], "y": Y[ORDER]},
    ),
    "two files in one order": Layout(
        "headless", {"p": P}, "--label y --score 1 --no-header --labels-from labels.csv --same-order", {"y": Y}
    ),
    "sequences": Layout("parquet", {"y": ragged(Y), "p": ragged(P)}, "--label y --score p --flatten"),
    "masks": Layout("npz", {"y": Y.reshape(-1, 3, 4), "p": P.reshape(-1, 1, 3, 4)}, "--label y --score p --flatten"),
}
BY_NAME = {f"p_{name}": column for name, column in zip(NAMES, SHARES.T, strict=True)}
MULTICLASS = {
    "plain": Layout("csv", {"y": NAMES[K], **BY_NAME}, "--label y --score p_*"),
    "a list": Layout("parquet", {"y": K, "probs": SHARES.tolist()}, "--label y --score probs"),
    "a list with classes": Layout(
        "jsonl",
        {"y": NAMES[K], "probs": SHARES.tolist()},
        "--label y --score probs --classes cat --classes dog --classes elk",
    ),
    "records": Layout("parquet", {"y": NAMES[K], "out": records(NAMES, SHARES)}, "--label y --score out"),
    "a record of scores": Layout(
        "jsonl",
        {"y": NAMES[K], "p": [dict(zip(NAMES.tolist(), row, strict=True)) for row in SHARES.tolist()]},
        "--label y --score p",
    ),
    "zero-shot": Layout(
        "jsonl",
        {
            "y": NAMES[K],
            "out": [{f"{key}s": [each[key] for each in row] for key in row[0]} for row in records(NAMES, SHARES)],
        },
        "--label y --score out",
    ),
    "one-hot columns": Layout(
        "csv",
        {f"is_{name}": (place == K).astype(int) for place, name in enumerate(NAMES)} | BY_NAME,
        "--label is_* --score p_*",
    ),
    "one-hot with logits": Layout(
        "npz", {"y": np.eye(3)[K], "z": np.log(SHARES) + 3}, "--label y --score z --logits --task multiclass"
    ),
    "percent": Layout("parquet", {"y": K, "p": (100 * SHARES).tolist()}, "--label y --score p --scale percent"),
    "log": Layout("parquet", {"y": K, "p": np.log(SHARES).tolist()}, "--label y --score p --scale log"),
    "2.0 for 2": Layout(
        "csv",
        {"y": [f"{k}.0" if row % 2 else str(k) for row, k in enumerate(K)], "p": list(map(str, SHARES.tolist()))},
        "--label y --score p",
    ),
    "token logits": Layout(
        "npz",
        {
            "y": np.pad(K.reshape(-1, STEPS), ((0, 0), (0, 1)), constant_values=-100),
            "z": np.pad(np.log(SHARES).reshape(-1, STEPS, 3), ((0, 0), (0, 1), (0, 0))),
        },
        "--label y --score z --logits --flatten --ignore-label -100",
    ),
    "ragged tokens": Layout("jsonl", {"y": ragged(K), "p": ragged(SHARES)}, "--label y --score p --flatten"),
    "masks, classes first": Layout(
        "npz",
        {"y": K.reshape(-1, 4, 5), "p": np.moveaxis(SHARES.reshape(-1, 4, 5, 3), -1, 1)},
        "--label y --score p --flatten",
    ),
}
BINARY_FIGURES = {
    "roc_auc": metrics.roc_auc_score(Y, P),
    "f1": metrics.f1_score(Y, FLAG),
    "log_loss": metrics.log_loss(Y, P),
    "brier": metrics.brier_score_loss(Y, P),
}
MULTICLASS_FIGURES = {
    "roc_auc_macro": metrics.roc_auc_score(K, SHARES, multi_class="ovr"),
    "f1_macro": metrics.f1_score(K, SHARES.argmax(axis=1), average="macro"),
    "log_loss": metrics.log_loss(K, SHARES),
}
CASES = [
    *(pytest.param(layout, BINARY_FIGURES, id=f"binary, {name}") for name, layout in BINARY.items()),
    *(pytest.param(layout, MULTICLASS_FIGURES, id=f"multiclass, {name}") for name, layout in MULTICLASS.items()),
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(layout):
    if layout.labels:
        pl.DataFrame(layout.labels).write_csv("labels.csv")
    path = f"rows.{layout.suffix.replace('headless', 'csv')}"
    if layout.suffix == "npz":
        np.savez(path, **layout.columns)
        return path
    frame = pl.DataFrame(layout.columns)
    if layout.suffix in ("csv", "headless"):
        frame.write_csv(path, include_header=layout.suffix == "csv")
    else:
        getattr(frame, "write_" + {"jsonl": "ndjson", "feather": "ipc"}.get(layout.suffix, layout.suffix))(path)
    return path


def document(capsys, line):
    status, printed = run([*shlex.split(line), "--json"]), capsys.readouterr()
    assert status in (0, 3), printed.err
    return json.loads(printed.out)


def values(result, names):
    return {name: result["metrics"][name]["value"] for name in names}


@pytest.mark.parametrize(("layout", "figures"), CASES)
def test_evaluate_in_memory_streamed_and_from_a_tally(layout, figures, capsys):
    line = f"{written(layout)} {layout.flags}"
    assert run(shlex.split(f"tally {line} --save rows.tally")) == 0
    for words in (line, f"{line} --stream", "rows.tally"):
        result = document(capsys, f"evaluate {words}")
        assert (result["rows"], values(result, figures)) == (ROWS, pytest.approx(figures, rel=1e-9)), words


@pytest.mark.parametrize(("layout", "figures"), CASES)
def test_a_policy_remembers_the_layout_for_check_and_apply(layout, figures, capsys):
    path, goal, kept = written(layout), "--maximize f1", ["f1"]
    expected = cl.choose(Y, P, maximize="f1").policy.decide(P)
    if figures is MULTICLASS_FIGURES:
        names = list(document(capsys, f"evaluate {path} {layout.flags}")["classes"])
        Path("costs.csv").write_text(COSTS.format(*names))
        goal, kept = "--costs costs.csv", ["cost", "accuracy"]
        expected = np.array(names)[(SHARES @ [[0, 1, 2], [1, 0, 2], [9, 6, 0]]).argmin(axis=1)]
    chosen = document(capsys, f"choose {path} {layout.flags} {goal} --save policy.json")
    streamed = document(capsys, f"choose {path} {layout.flags} {goal} --stream")
    # Only where the labels are, and whether to drop rows, belong to one file and not to the policy.
    again = [word for word in ("--labels-from labels.csv", "--same-order", "--drop-missing") if word in layout.flags]
    checked = document(capsys, f"check policy.json {path} {' '.join(again)}")
    assert values(checked, kept) == pytest.approx(values(chosen, kept)) == values(streamed, kept)

    assert run(["apply", "policy.json", path, "--output", "decided.parquet"]) == 0, capsys.readouterr().err
    decided = pl.read_parquet("decided.parquet")["decision"]
    while decided.dtype.is_nested():
        decided = decided.explode()
    decided = (
        decided.to_numpy().reshape(-1, STEPS + 1)[:, :-1].ravel() if len(decided) == 300 else decided.to_numpy()[:ROWS]
    )
    assert decided.astype(expected.dtype).tolist() == expected.tolist()


@pytest.mark.parametrize(("layout", "figures"), CASES)
def test_compare(layout, figures, capsys):
    path = written(layout)
    if "--labels-from" in layout.flags and "--id" not in layout.flags:
        line = f"{path} {layout.flags} --score 1"
    else:
        # Each model has its own file, with the same columns.
        rows = len(next(iter(layout.columns.values())))
        key = "--id 3" if layout.suffix == "headless" else "" if "id" in layout.columns else "--id id"
        path = written(layout._replace(columns=layout.columns | {"id": layout.columns.get("id", np.arange(rows))}))
        Path(f"new_{path}").write_bytes(Path(path).read_bytes())
        line = f"{path} new_{path} {layout.flags} {key}"
    for model in document(capsys, f"compare {line}")["models"].values():
        assert values(model, figures) == pytest.approx(figures, rel=1e-9)


def torch_masks():
    torch = pytest.importorskip("torch")
    return {"label": torch.tensor(Y).view(-1, 1, 4, 6), "score": torch.tensor(P).view(-1, 4, 6), "flatten": True}


def bfloat16():
    ranks = np.unique(P, return_inverse=True)[1]
    return {"label": Y, "score": ranks.astype(pytest.importorskip("ml_dtypes").bfloat16)}


IN_PYTHON = {
    "predict_proba": lambda: {"label": Y, "score": PAIR},
    "predict_proba with booleans": lambda: {"label": Y.astype(bool), "score": PAIR.tolist()},
    "two logits": lambda: {"label": Y, "score": np.log(PAIR), "logits": True},
    "a column of arrays": lambda: {"label": "y", "score": "p", "data": pd.DataFrame({"y": Y, "p": list(PAIR)})},
    "a repeated name": lambda: {"label": "y", "score": "p", "data": pd.DataFrame(np.c_[Y, P, Q, Q], columns=[*"ypxx"])},
    "pipeline output": lambda: {"label": WORDS[Y], "score": records(WORDS, PAIR), "positive": "spam"},
    "ONNX's dicts": lambda: {"label": Y, "score": [dict(enumerate(row)) for row in PAIR]},
    "a field": lambda: {"label": "y", "score": "o.p", "data": pd.DataFrame({"y": Y, "o": [{"p": p} for p in P]})},
    "top score": lambda: {"label": Y, "predicted": FLAG, "top_score": TOP},
    "top score in percent": lambda: {
        "label": Y,
        "predicted": FLAG,
        "top_score": np.round(100 * TOP, 1),
        "scale": "percent",
    },
    "a dict of names": lambda: {"label": WORDS[Y], "score": P, "map": {"ham": 0, "spam": 1}},
    "lists of sequences": lambda: {"label": ragged(Y), "score": ragged(PAIR), "flatten": True},
    "masks of two sizes": lambda: {
        "label": [Y[:40].reshape(5, 8), Y[40:].reshape(10, 20)],
        "score": [PAIR[:40].T.reshape(2, 5, 8), PAIR[40:].T.reshape(2, 10, 20)],
        "flatten": True,
    },
    "a frame of labels": lambda: {
        "label": "y",
        "score": "p",
        "data": {"id": IDS % 1000, "p": P},
        "labels_from": pd.DataFrame({"id": (IDS % 1000).astype(float), "y": Y}).iloc[ORDER],
        "id": "id",
    },
    "torch": torch_masks,
    "bfloat16": bfloat16,
}


@pytest.mark.parametrize("name", IN_PYTHON)
def test_the_quick_functions_and_evaluate_in_python(name):
    given = IN_PYTHON[name]()
    assert cl.roc_auc(**given) == pytest.approx(BINARY_FIGURES["roc_auc"])
    assert cl.average_precision(**given) == pytest.approx(metrics.average_precision_score(Y, P))
    assert cl.evaluate(**given)["roc_auc"].value == pytest.approx(BINARY_FIGURES["roc_auc"])
    if name != "bfloat16":
        assert cl.confusion(**given) == cl.confusion(Y, predicted=FLAG)


def test_the_elements_of_a_row_are_a_cluster():
    flattened = cl.evaluate(Y.reshape(-1, STEPS), P.reshape(-1, STEPS), flatten=True)
    assert flattened.metrics["roc_auc"] == cl.evaluate(Y, P, cluster=np.arange(ROWS) // STEPS).metrics["roc_auc"]


def test_a_tally_of_sequences_is_no_surer_than_if_their_elements_were_copies():
    labels, scores = (np.repeat(values[:, None], 9, axis=1) for values in (Y, P))
    summed, once = cl.evaluate(cl.Tally.from_scores(labels, scores, flatten=True)), cl.evaluate(Y, P)
    for name in ("roc_auc", "recall", "log_loss"):
        assert summed[name].high - summed[name].low >= 0.97 * (once[name].high - once[name].low)


def test_decisions_come_back_in_the_shape_of_the_sequences():
    policy = cl.choose(ragged(Y), ragged(P), flatten=True).policy
    assert [row.tolist() for row in policy.decide(ragged(P))] == ragged(policy.threshold <= P)
    assert np.array_equal(policy.decide(P.reshape(5, 6, 8)), P.reshape(5, 6, 8) >= policy.threshold)


@pytest.mark.parametrize("form", ["memory", "stream", "tally"])
def test_top_scores_of_three_classes_give_accuracy_and_ece(form):
    pl.DataFrame({"y": K, "guess": SHARES.argmax(axis=1), "top": SHARES.max(axis=1)}).write_csv("rows.csv")
    given = {"data": "rows.csv", "predicted": "guess", "top_score": "top"}
    if form == "tally":
        (cl.Tally.from_scores("y", **given) + cl.Tally.from_scores("y", **given)).save("rows.tally")
    result = cl.evaluate(data="rows.tally") if form == "tally" else cl.evaluate("y", **given, stream=form == "stream")
    whole = cl.evaluate(K, SHARES)
    assert [result[name].value for name in ("accuracy", "ece")] == pytest.approx(
        [whole["accuracy"].value, whole["ece"].value]
    )
    assert len(result.curve("reliability")) > 1


def test_thresholds_stay_in_the_users_units():
    assert cl.evaluate(Y, np.round(100 * P, 1), scale="percent", threshold=30).confusion == cl.confusion(
        Y, P, threshold=0.3
    )
    assert cl.evaluate(Y, np.log(P), scale="log").threshold == np.log(0.5)
    other = cl.evaluate(Y, P, scale="other")
    assert (other.threshold, np.isnan(other["log_loss"].value), other.findings) == (None, True, [])


def test_a_layout_that_an_older_release_would_misread_takes_a_new_format():
    assert cl.choose(Y, P).policy.to_dict()["format"] == 1
    for given in (IN_PYTHON["top score"](), {"label": Y, "score": 100 * P, "scale": "percent"}):
        policy = cl.choose(**given).policy
        assert policy.to_dict()["format"] == 2
        assert cl.Policy.from_dict(json.loads(json.dumps(policy.to_dict()))) == policy


def test_a_policy_on_top_scores_never_takes_them_for_the_positive_class():
    policy = cl.choose(Y, predicted=FLAG, top_score=TOP).policy
    assert np.array_equal(policy.decide(TOP, predicted=FLAG), policy.threshold <= P)
    with pytest.raises(cl.InputError, match="predicted="):
        policy.decide(TOP)
    with pytest.raises(cl.InputError, match="map="):
        policy.decide(TOP, predicted=WORDS[FLAG])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["7", "-2", "30", "4"], pl.Series([7, -2, 30, 4])),
        (["7", "2", "30", "4"], pl.Series([7, 2, 30, 4], dtype=pl.UInt64)),
        (["7.0", "+2", "30", "4"], ["7", "2", "30", "4"]),
        (["7", "07", "007", "x"], ["7", "07", "007", "x"]),
        ([str(2**63 - 1 - place) for place in range(4)], pl.Series(2**63 - 1 - np.arange(4), dtype=pl.UInt64)),
    ],
)
def test_ids_meet_however_they_are_stored(ours, theirs, stream, tmp_path):
    pl.DataFrame({"id": ours, "p": [0.9, 0.2, 0.6, 0.7]}).write_csv(tmp_path / "scores.csv")
    pl.DataFrame({"id": theirs, "y": [1, 0, 1, 0]})[[2, 0, 3, 1]].write_parquet(tmp_path / "labels.parquet")
    files = {"data": tmp_path / "scores.csv", "labels_from": tmp_path / "labels.parquet"}
    assert cl.evaluate("y", "p", **files, id="id", stream=stream)["roc_auc"].value == 0.75
