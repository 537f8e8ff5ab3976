"""Where the data shows that the plain reading is wrong: the error, that its remedy works, and the sound look-alikes."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cutline as cl
from cutline.messages import remedy_of

RANDOM = np.random.default_rng(5)
P = RANDOM.uniform(0.001, 0.999, 400).round(4)
Y = (RANDOM.random(400) < P).astype(int)
SHARES = RANDOM.dirichlet([0.3] * 3, 400)
K = (RANDOM.random((400, 1)) > SHARES.cumsum(axis=1)).sum(axis=1)
GUESS, ABC = SHARES.argmax(axis=1), np.array(["a", "b", "c"])
AUC, ACCURACY = metrics.roc_auc_score(Y, P), np.mean(K == GUESS)
TOKENS = [["O", "B", "I", "O"], ["B", "O", "O", "B", "I"]], [["B", "I", "O", "O"], ["B", "O", "B", "O", "I"]]
PYCARET = {"y": Y, "prediction_label": (P > 0.5).astype(int), "prediction_score": np.maximum(P, 1 - P)}
PARTLY = {"true_a": [1, -1, 0, 1], "true_b": [0, 1, -1, 1], "s_a": [0.9, 0.9, 0.1, 0.8], "s_b": [0.1, 0.8, 0.9, 0.7]}
ANSWERS = [{"label": str(ABC[row.argmax()]), "score": row.max()} for row in SHARES]


def hard(labels, decisions):
    return {"data": {"y": labels, "d": decisions}, "label": "y", "predicted": "d"}


def scored(labels, scores, **options):
    return {"data": {"y": labels, "s": scores}, "label": "y", "score": "s", **options}


# The call, a word of its error, and the figure that following the remedy must give.
REMEDIES = {
    "token tags": (hard(*TOKENS), "flatten", "accuracy", 4 / 9),
    "token tags as text": (
        hard(*([" ".join(row) for row in side] for side in TOKENS)) | {"tags": " "},
        "flatten",
        "accuracy",
        4 / 9,
    ),
    "padded tokens": (hard(K.reshape(-1, 8), GUESS.reshape(-1, 8)), "flatten", "accuracy", ACCURACY),
    "masks": (scored(Y.reshape(4, 10, 10), P.reshape(4, 10, 10)), "flatten", "roc_auc", AUC),
    "token logits": (
        scored(K.reshape(-1, 8), np.log(SHARES).reshape(-1, 8, 3), logits=True),
        "flatten",
        "accuracy",
        ACCURACY,
    ),
    "one-hot with logits": (scored(np.eye(3)[K], np.log(SHARES), logits=True), "task", "accuracy", ACCURACY),
    "unknown cells": ({"data": PARTLY, "label": "true_*", "score": "s_*"}, "ignore_label", "f1_macro", 1),
    "unknown cells in a matrix": (
        scored(np.c_[PARTLY["true_a"], PARTLY["true_b"]], np.c_[PARTLY["s_a"], PARTLY["s_b"]]),
        "ignore_label",
        "f1_macro",
        1,
    ),
    "-100": (hard([*K, -100], [*GUESS, 0]), "ignore_label", "accuracy", ACCURACY),
    "-100 on both sides": (hard([*K, -100], [*GUESS, -100]), "ignore_label", "accuracy", ACCURACY),
    "-100 with scores": (scored([*K, -100], np.r_[SHARES, SHARES[:1]]), "ignore_label", "accuracy", ACCURACY),
    "255": (hard([*K, 255], [*GUESS, 1]), "ignore_label", "accuracy", ACCURACY),
    "-1 beside 0 and 1": (scored([*Y, *[-1] * 500], [*P, *[0.5] * 500]), "ignore_label", "roc_auc", AUC),
    "counted from 1": (hard([1, 1, 2, 2], [0, 0, 1, 1]), "map", "accuracy", 1),
    "three counted from 1": (hard(K + 1, GUESS), "map", "accuracy", ACCURACY),
    "LABEL_0": (hard(K, [f"LABEL_{place}" for place in GUESS]), "map", "accuracy", ACCURACY),
    "safe or no": (hard(["safe", "safe", "unsafe", "unsafe"], ["no", "no", "yes", "yes"]), "map", "accuracy", 1),
    "short names": (
        hard(np.array(["neg", "neu", "pos"])[K], np.array(["negative", "neutral", "pos"])[GUESS]),
        "map",
        "accuracy",
        ACCURACY,
    ),
    "top score": (hard([1, 1, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0]) | {"score": "s"}, "top_score", "roc_auc", 1),
    "PyCaret": ({"data": PYCARET, "label": "y", "score": "prediction_score"}, "top_score", "roc_auc", AUC),
    "one score of three classes": (
        {"data": {"y": K, "d": GUESS, "s": SHARES.max(axis=1)}, "label": "y", "predicted": "d", "score": "s"},
        "top_score",
        "accuracy",
        ACCURACY,
    ),
    "H2O": (
        {
            "data": {"y": K + 3, "predict": GUESS + 3, "p3": SHARES[:, 0], "p4": SHARES[:, 1], "p5": SHARES[:, 2]},
            "label": "y",
            "score": "p*",
        },
        '"predict"',
        "accuracy",
        ACCURACY,
    ),
    "a stray among names": (
        {
            "data": {"y": ABC[K], "p_max": SHARES.max(axis=1)}
            | {f"p_{name}": SHARES[:, place] for place, name in enumerate(ABC)},
            "label": "y",
            "score": "p_*",
        },
        '"p_max"',
        "accuracy",
        ACCURACY,
    ),
    "records as decisions": (hard(ABC[K], ANSWERS), "d.label", "accuracy", ACCURACY),
    "records as scores": (scored(ABC[K], ANSWERS), "s.score", "accuracy", ACCURACY),
    "the best two records": (
        scored(
            ABC[K],
            [[{"label": str(ABC[place]), "score": row[place]} for place in (-row).argsort()[:2]] for row in SHARES],
        ),
        "top_k=None",
        "accuracy",
        ACCURACY,
    ),
    "H2O with named classes": (
        {
            "data": {"y": ABC[K], "predict": ABC[GUESS]}
            | {f"p{name}": SHARES[:, place] for place, name in enumerate(ABC)},
            "label": "y",
            "score": "p*",
        },
        '"predict"',
        "accuracy",
        ACCURACY,
    ),
    "a record's score alone": (
        {
            "data": {"y": [0, 1], "o": [{"label": 0, "score": 0.9}, {"label": 1, "score": 0.8}]},
            "label": "y",
            "score": "o.score",
        },
        "o.label",
        "roc_auc",
        1,
    ),
    "an outlier detector": (hard(Y, np.where(P > 0.5, -1, 1)), "map", "accuracy", np.mean((P > 0.5) == Y)),
    "no top score": (
        {"data": {"y": Y, "d": (P > 0.5) * 1, "s": P}, "label": "y", "predicted": "d", "top_score": "s"},
        "score=",
        "roc_auc",
        AUC,
    ),
    "two logits": (scored(Y, np.c_[0 * P, 6 * P - 3]), "logits", "roc_auc", AUC),
    "two percentages": (scored(Y, 100 * np.c_[1 - P, P]), "percent", "roc_auc", AUC),
    "Yes is commoner": (scored(np.where(P < 0.2, "No", "Yes"), P), "positive='Yes'", "roc_auc", 1),
    "Yes is rarer": (scored(np.where(P < 0.8, "No", "Yes"), P), "positive='Yes'", "roc_auc", 1),
    "NA among 0 and 1": (hard([*map(str, Y), "NA"], [*map(str, Y), "1"]), "drop_missing", "accuracy", 1),
}
REMEDIES["top score"][0]["data"]["s"] = [0.9, 0.7, 0.6, 0.95, 0.8, 0.65]


@pytest.mark.parametrize("form", ["memory", "stream", "tally"])
@pytest.mark.parametrize("name", REMEDIES)
def test_following_the_remedy_gives_the_right_figure(name, form, tmp_path):
    call, word, metric, right = REMEDIES[name]
    if form == "stream":
        pl.DataFrame(call["data"]).write_parquet(tmp_path / "rows.parquet")
        call = call | {"data": tmp_path / "rows.parquet", "stream": True}
    evaluate = (lambda **given: cl.evaluate(cl.Tally.from_scores(**given))) if form == "tally" else cl.evaluate
    with pytest.raises(cl.InputError, match=word) as refusal:
        evaluate(**call)
    assert evaluate(**call | remedy_of(refusal.value))[metric].value == pytest.approx(right)


# Each error also names a second way, for data that only looks like a mix-up.
@pytest.mark.parametrize(
    ("call", "named", "option", "task"),
    [
        (hard([["a", "a"], ["b"]], [["a", "b"], ["b"]]), "task='multilabel'", {"task": "multilabel"}, "multilabel"),
        (scored(np.eye(3)[K], np.log(SHARES), logits=True), "task='multilabel'", {"task": "multilabel"}, "multilabel"),
        (hard([[0, 2], [1, 2]], [[0, 1], [1, 2]]), "task='multilabel'", {"task": "multilabel"}, "multilabel"),
        (hard([-1, 0, 1, 1], [0, 0, 1, 1]), "classes=", {"classes": [-1, 0, 1]}, "multiclass"),
        (hard([1, 1, 2, 2], [0, 0, 1, 1]), "classes=", {"classes": [0, 1, 2]}, "multiclass"),
        (REMEDIES["top score"][0], "task='binary'", {"task": "binary"}, "binary"),
        (REMEDIES["PyCaret"][0], "task='binary'", {"task": "binary"}, "binary"),
        (REMEDIES["unknown cells"][0], "map={-1: 0}", {"map": {-1: 0}}, "multilabel"),
        (REMEDIES["unknown cells"][0], "ignore_label=0", {"ignore_label": 0}, "multilabel"),
    ],
)
def test_a_look_alike_needs_one_option_that_the_message_names(call, named, option, task):
    with pytest.raises(cl.InputError) as refusal:
        cl.evaluate(**call)
    assert named in str(refusal.value)
    assert cl.evaluate(**call, **option).task == task


@pytest.mark.parametrize(
    ("call", "task", "classes"),
    [
        (hard(K - 1, GUESS - 1), "multiclass", 3),
        (hard([[0], [1, 2], []], [[0, 3], [1, 2], [0, 1]]), "multilabel", 4),
        (hard(np.eye(3)[K], GUESS), "multiclass", 3),
        (scored(K, SHARES[:, None, :]), "multiclass", 3),
        (hard([-1, 1, 1], [1, 1, 1]), "binary", 0),
        (scored(2 * Y - 1, P), "binary", 0),
        (scored(2 * np.c_[Y, Y[::-1]] - 1, np.c_[P, P]), "multilabel", 2),
        (scored(np.eye(3)[K[:6]], RANDOM.random((6, 3))), "multilabel", 3),
        (hard(K, GUESS.clip(0, 1)), "multiclass", 3),
        (hard(["a", "b", "c", "a"], ["a", "b", "d", "b"]), "multiclass", 4),
        (hard([*ABC[K], "x"], [*ABC[GUESS], "y"]), "multiclass", 5),
        (hard(np.arange(40) * 7, np.arange(40) * 11 + 300), "multiclass", 80),
        (hard([["a", "b"], ["c"]], [["b", "c"], ["a"]]), "multilabel", 3),
        (hard(["[MASK]", "(0, 5]", "[1, 2]"], ["[MASK]", "[MASK]", "[1, 2]"]), "multiclass", 3),
        (hard(["NA", "EU", "AS"], ["EU", "EU", "AS"]) | {"drop_missing": True}, "multiclass", 3),
        (hard(["None", "Mild", "Severe"], ["None", "Mild", "Mild"]) | {"drop_missing": True}, "multiclass", 3),
        ({"label": Y, "score": 0.5 + P / 2, "predicted": P > 0.5}, "binary", 0),
        (
            {"data": {"y": Y, "s": 0.5 + P / 2, "male": RANDOM.integers(2, size=400)}, "label": "y", "score": "s"},
            "binary",
            0,
        ),
        ({"data": {"y": Y, "p0": 1 - P, "p1": P, "p2": 0 * P}, "label": "y", "score": "p*"}, "multiclass", 3),
    ],
)
def test_sound_data_that_looks_like_a_mix_up_is_read_as_it_is(call, task, classes):
    result = cl.evaluate(**call)
    assert (result.task, len(result.to_dict().get("classes", ()))) == (task, classes)


def test_small_batches_of_a_training_loop_raise_no_alarm():
    labels, decisions = RANDOM.integers(10, size=(2, 600))
    for size in (1, 2, 3):
        total = sum(
            cl.Tally.from_scores(labels[at : at + size] + 2, predicted=decisions[at : at + size] + 2)
            for at in range(0, 600, size)
        )
        assert cl.evaluate(total)["accuracy"].value == pytest.approx(np.mean(labels == decisions))


def test_one_hot_labels_with_softmax_rows_are_classes_and_it_says_so():
    result = cl.evaluate(np.eye(3)[K], SHARES)
    assert (result.task, result["accuracy"].value) == ("multiclass", pytest.approx(ACCURACY))
    assert "one-hot" in result.notes[0]


@pytest.mark.parametrize(
    "spell",
    [str, lambda tags: str(np.array(tags)), lambda tags: str(tags).replace("'", '"'), lambda tags: str(set(tags))],
)
def test_a_list_in_a_csv_cell_is_a_list(spell, tmp_path):
    labels, decisions = [["oak", "red elm"], ["oak"], []], [["oak"], ["oak"], ["red elm"]]
    pl.DataFrame({"y": list(map(spell, labels)), "d": list(map(spell, decisions))}).write_csv(tmp_path / "rows.csv")
    for tags in (None, ","):
        assert (
            cl.evaluate("y", predicted="d", data=tmp_path / "rows.csv", tags=tags).confusions
            == cl.evaluate(labels, predicted=decisions).confusions
        )


@pytest.mark.parametrize(
    ("label", "score", "remedy", "right"),
    [
        (
            np.c_[Y, 1 - Y, Y],
            [np.c_[1 - P, P], np.c_[P, 1 - P], np.c_[1 - P, P]],
            "np.column_stack([matrix[:, 1] for matrix in score])",
            AUC,
        ),
        (Y, (np.c_[1 - P, P], np.c_[P, P]), "score[0]", AUC),
        (Y, np.r_[1 - P, P], "score.reshape(2, -1).T", AUC),
        (Y, np.array([1 - P, P]), "np.transpose(score)", AUC),
        (Y, np.split(np.c_[1 - P, P], [128, 256, 384]), "np.concatenate(score)", AUC),
    ],
)
def test_scores_along_another_axis_get_the_line_that_mends_them(label, score, remedy, right):
    with pytest.raises(cl.InputError) as refusal:
        cl.roc_auc(label, score)
    assert str(refusal.value).endswith(remedy)
    assert cl.roc_auc(label, eval(remedy, {"np": np, "score": score})) == pytest.approx(right)


@pytest.mark.parametrize(
    ("labels", "score", "remedy"),
    [
        (0.9 * Y + 0.05, P, "labels >= 0.5"),
        (Y * (0.5 + P / 2), P, "labels >= 0.5"),
        (0.9 * np.eye(3)[K] + 0.1 / 3, SHARES, "labels.argmax(axis=1)"),
    ],
)
def test_soft_labels(labels, score, remedy):
    with pytest.raises(cl.InputError) as refusal:
        cl.roc_auc(labels, score)
    assert remedy in str(refusal.value)
    assert cl.roc_auc(eval(remedy, {"labels": labels}), score) == cl.roc_auc(Y if score is P else K, score)


@pytest.mark.parametrize(
    ("call", "code", "mended"),
    [
        ({"label": Y, "score": P, "logits": True}, "probabilities-as-logits", {"logits": False}),
        ({"label": K, "score": SHARES, "logits": True}, "probabilities-as-logits", {"logits": False}),
        (
            {"label": Y, "score": 100 * P, "logits": True},
            "probabilities-as-logits",
            {"logits": False, "scale": "percent"},
        ),
        ({"label": ABC[K], "score": SHARES, "classes": ["c", "a", "b"]}, "classes-mixed-up", None),
        ({"label": ABC[K], "score": SHARES, "classes": ["a", "c", "b"]}, "classes-mixed-up", None),
        ({"label": ABC[K], "predicted": ABC[::-1][GUESS]}, "classes-mixed-up", None),
        ({"label": Y, "score": 1 / (1 + np.exp(-P))}, "squashed-twice", {"score": P}),
        (
            {"label": K, "score": np.exp(SHARES) / np.exp(SHARES).sum(axis=1, keepdims=True)},
            "squashed-twice",
            {"score": SHARES},
        ),
        (
            {"label": K, "score": -np.sort(-SHARES)},
            "scores-sorted",
            {"score": None, "predicted": GUESS, "top_score": SHARES.max(axis=1)},
        ),
        ({"label": Y, "score": np.where(P.max() == P, 1.00001, P)}, "not-probabilities", {"score": P}),
        ({"label": Y, "score": 100 * P}, "not-probabilities", None),
        ({"label": Y, "score": np.log(P)}, "not-probabilities", None),
        ({"label": K, "score": np.log(SHARES)}, "not-probabilities", None),
        (
            {"label": Y, "score": np.maximum(P, 1 - P)},
            "top-score-suspected",
            {"score": None, "top_score": np.maximum(P, 1 - P), "predicted": P > 0.5},
        ),
    ],
)
def test_a_likely_mix_up_leads_the_findings_and_its_remedy_clears_it(call, code, mended):
    findings = cl.evaluate(**call).findings
    assert findings[0].code == code
    assert "better features" not in " ".join(finding.message for finding in findings)
    result = cl.evaluate(**call | (mended or remedy_of(ValueError(findings[0].message))))
    assert code not in [finding.code for finding in result.findings]
    assert result["accuracy"].value == pytest.approx(np.mean((P > 0.5) == Y) if call["label"] is Y else ACCURACY)


def test_weak_models_are_not_taken_for_mixed_up_classes():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        classes, rows = random.integers(3, 15), int(10 ** random.uniform(1.2, 3))
        labels, guesses = (random.choice(classes, rows, p=random.dirichlet([2] * classes)) for _ in range(2))
        decisions = np.where(random.random(rows) < random.uniform(-0.3, 0.4), labels, guesses)
        findings = cl.evaluate(labels, predicted=decisions, classes=range(classes)).findings
        alarms += "classes-mixed-up" in [finding.code for finding in findings]
    assert alarms <= 2


LONG = 1_234_567_890_123_456_789
NOON = datetime.datetime(2024, 3, 1, 12)
DISTINCT = {
    "decimal": pl.Series([Decimal(LONG + step) for step in range(4)], dtype=pl.Decimal(19, 0)),
    "decimal past 64 bits": pl.Series([Decimal(10 * LONG + step) for step in range(4)], dtype=pl.Decimal(22, 2)),
    "Int128": pl.Series([LONG**2 + step for step in range(4)], dtype=pl.Int128),
    "timestamps": pl.Series([NOON + datetime.timedelta(microseconds=step) for step in range(4)]),
    "nanoseconds": pl.Series([LONG + step for step in range(4)]).cast(pl.Datetime("ns", "UTC")),
    "timestamps as text": pl.Series([f"2024-03-01 12:00:0{step}" for step in range(4)]),
}


@pytest.mark.parametrize("name", DISTINCT)
def test_distinct_values_stay_distinct(name, tmp_path):
    keys, rows, labels = DISTINCT[name], tmp_path / "rows.parquet", tmp_path / "labels.parquet"
    frame = pl.DataFrame({"y": Y, "p": P, "key": keys.gather(np.arange(400) % 4)})
    frame.write_parquet(rows)
    plain = cl.evaluate(Y, P, cluster=np.arange(400) % 4)["recall"]
    for data in (rows, frame, *([] if name == "Int128" else [frame.to_pandas()])):
        assert len(cl.evaluate("y", "p", data=data, by="key").to_dict()["slices"]["key"]) == 4
        assert cl.evaluate("y", "p", data=data, cluster="key")["recall"].low == pytest.approx(plain.low)
    assert len(cl.evaluate("y", "p", data=rows, by="key", stream=True).to_dict()["slices"]["key"]) == 4
    pl.DataFrame({"key": keys.reverse(), "y": [1, 1, 0, 0]}).write_parquet(labels)
    assert cl.roc_auc("y", "p", data=pl.DataFrame({"key": keys, "p": [1, 2, 3, 4]}), labels_from=labels, id="key") == 1


@pytest.mark.parametrize("stream", [False, True])
def test_files_that_spell_and_store_numbers_differently(stream, tmp_path):
    first, second, third = (tmp_path / name for name in ("a.csv", "b.csv", "c.parquet"))
    first.write_text("y,d,p,g\n0,0,0.7,1\n1,1,0.7,2\n2,2,0.1,1\n")
    second.write_text("y,d,p,g\n0.0,0,0.7,1.0\n1.0,1,0.7,2.0\n2.0,2,0.1,1.0\n")
    result = cl.evaluate("y", predicted="d", data=[first, second], by="g", stream=stream).to_dict()
    assert (list(result["classes"]), sorted(result["slices"]["g"]), result["metrics"]["accuracy"]["value"]) == (
        [*"012"],
        [*"12"],
        1,
    )
    first.write_text("y,p\n1,0.7\n0,0.6\n")
    pl.DataFrame({"y": [1, 0], "p": np.float32([0.7, 0.6])}).write_parquet(third)
    assert cl.evaluate("y", "p", data=[first, third], threshold=0.7, stream=stream)["accuracy"].value == 1
    assert sum(cl.Tally.from_scores("y", "p", data=path) for path in (first, third)).at(0.7).accuracy == 1


def test_na_is_no_cluster_unless_it_is_a_code():
    with pytest.raises(cl.InputError, match="2 missing values"):
        cl.evaluate([0, 1, 0, 1], P[:4], cluster=["c1", "c2", "NA", "NA"])
    assert cl.evaluate([0, 1, 0, 1], P[:4], cluster=["EU", "US", "NA", "NA"]).rows == 4


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ("id,y\n1,0\n2,1\n", {"id": "id"}, "1 id missing from the other file, at line 4 of rows.csv"),
        ("id,y\n1,0\n2,1\n3,1\n4,0\n", {"id": "id"}, "at line 5 of labels.csv"),
        ("id,y\n1,0\n2,1\n3,1\n3.0,0\n", {"id": "id"}, "repeated id"),
        ("id,y\n1,0\n2,1\n", {"same_order": True}, "has 2 rows and the predictions have 3"),
        ("id,y\n1,0\n2,1\n3,1\n", {}, "same_order=True"),
        ("id,truth\n1,0\n2,1\n3,1\n", {"id": "id"}, 'has no column "y"'),
        ("id,y\n3,0\n2,\n1,1\n", {"id": "id"}, "line 3 of labels.csv"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_file_of_labels_must_hold_the_same_rows(labels, options, words, stream, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("id,p\n1,0.1\n2,0.8\n3,0.6\n")
    Path("labels.csv").write_text(labels)
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate("y", "p", data="rows.csv", labels_from="labels.csv", stream=stream, **options)


def test_a_submission_and_its_solution(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"id": range(400), "p": P}).write_csv("submission.csv")
    pl.DataFrame({"id": range(400), "y": Y, "usage": ABC[K]}).reverse().write_csv("solution.csv")
    for data in ("submission.csv", ["submission.csv", "solution.csv"], ["solution.csv", "submission.csv"]):
        with pytest.raises(cl.InputError, match="labels_from="):
            cl.evaluate("y", "p", data=data)
    result = cl.evaluate("y", "p", data="submission.csv", labels_from="solution.csv", id="id", by="usage")
    assert result.to_dict()["slices"]["usage"] == cl.evaluate(Y, P, by={"usage": ABC[K]}).to_dict()["slices"]["usage"]


@pytest.mark.parametrize("by", ["day:month", "time", "time:week", "run"])
def test_streamed_dates_are_sliced_as_in_memory(by, tmp_path, monkeypatch):
    monkeypatch.setattr("cutline.streaming.file_engine._CELLS_IN_A_BATCH", 1)
    rows = np.arange(9000)
    times = [str(NOON + datetime.timedelta(minutes=7 * int(row))) for row in rows.clip(4080)]
    days = np.where(rows < 5000, "01/02/2024", "13/03/2024")
    runs = np.array(["2024-03-01 09:00", "2024-03-01 17:00", "2024-03-02 09:00"])[rows // 4000]
    pl.DataFrame({"y": Y[rows % 400], "p": P[rows % 400], "day": days, "time": times, "run": runs}).write_csv(
        tmp_path / "rows.csv"
    )
    held, streamed = (
        cl.evaluate("y", "p", data=tmp_path / "rows.csv", by=by, stream=stream) for stream in (False, True)
    )
    first, second = (
        [(name, each["confusion"]) for name, each in result.to_dict()["slices"][by].items()]
        for result in (held, streamed)
    )
    assert len(first) > 1
    assert first == second


def test_a_header_that_is_repeated_is_no_row(tmp_path):
    (tmp_path / "rows.csv").write_text("y,d\nart,art\nlaw,tax\ny,d\ntax,tax\n")
    with pytest.raises(cl.InputError, match="repeats the header, at line 4"):
        cl.evaluate("y", predicted="d", data=tmp_path / "rows.csv")


def test_a_row_or_so_to_a_class_shows_no_mix_up():
    true = np.arange(12)
    result = cl.evaluate(true, predicted=true + 100, classes=range(300))
    assert "classes-mixed-up" not in [finding.code for finding in result.findings]
