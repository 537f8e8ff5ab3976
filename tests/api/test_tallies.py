"""Tallies add, save and load, and the total evaluates as the rows themselves do."""

import json
import struct
import zipfile
from itertools import pairwise

import numpy as np
import pytest

import cutline as cl
from cutline.cli import run
from cutline.data import tally_contents as summary

ROWS = 400
CUTS = [0, 0, 1, 2, 40, 40, 250, ROWS]


def batch(name):
    random = np.random.default_rng(3)
    y, topic, marks = (
        np.sort(random.random(ROWS) < 0.3),
        np.sort(random.integers(3, size=ROWS)),
        random.random((ROWS, 3)),
    )
    p, names = (0.3 * y + 0.7 * random.random(ROWS)).round(2), np.array(["a", "b", "c"])
    shares = random.random((ROWS, 3)) + np.eye(3)[topic] / 2
    shares /= shares.sum(axis=1, keepdims=True)
    weight, count = random.exponential(size=ROWS), random.integers(3, size=ROWS)
    noisy = (marks + random.normal(0, 0.3, marks.shape)).clip(0.01, 0.99)
    return {
        "binary": ({"label": y, "score": p}, {}),
        "text": ({"label": np.where(y, "bad", "good"), "score": p.astype(np.float32)}, {"positive": "bad"}),
        "weights": ({"label": y, "score": p, "weight": weight}, {}),
        "counts": ({"label": y, "score": p, "count": count}, {}),
        "logits": ({"label": y, "score": 4 * p - 2}, {"logits": True}),
        "lower": ({"label": y, "score": (-100 * p).astype(int)}, {"lower_is_positive": True}),
        "hard": ({"label": y, "predicted": p > 0.5}, {}),
        "two columns": ({"label": y.astype(int), "score": np.column_stack([1 - p, p])}, {"classes": [0, 1]}),
        "multiclass": ({"label": names[topic], "score": shares}, {"classes": names}),
        "multiclass weights": ({"label": topic, "score": shares, "weight": weight}, {}),
        "multiclass logits": ({"label": topic, "score": np.log(shares)}, {"logits": True}),
        "multiclass hard": ({"label": names[topic], "predicted": names[shares.argmax(axis=1)]}, {}),
        "multiclass hard numbers": ({"label": topic, "predicted": shares.argmax(axis=1)}, {"classes": [0, 1, 2]}),
        "multilabel": ({"label": marks > 0.6, "score": noisy}, {}),
        "multilabel hard": ({"label": marks > 0.6, "predicted": noisy > 0.6, "count": count}, {"classes": names}),
    }[name]


KINDS = [
    *("binary", "text", "weights", "counts", "logits", "lower", "hard", "two columns", "multilabel", "multilabel hard"),
    *("multiclass", "multiclass weights", "multiclass logits", "multiclass hard", "multiclass hard numbers"),
]


def figures(evaluation):
    def leaves(own, path):
        if not isinstance(own, dict):
            return {path: str(own) if isinstance(own, list) else own}
        return {name: leaf for key in own for name, leaf in leaves(own[key], f"{path}/{key}").items()}

    return leaves(evaluation.to_dict(), "")


def close_to(evaluation):
    own = figures(evaluation).items()
    return {path: pytest.approx(leaf, rel=1e-7, abs=1e-12) if isinstance(leaf, float) else leaf for path, leaf in own}


def parts(name):
    arrays, options = batch(name)
    return [
        cl.Tally.from_scores(**{key: own[start:stop] for key, own in arrays.items()}, **options)
        for start, stop in pairwise(CUTS)
    ]


@pytest.mark.parametrize("name", KINDS)
def test_the_sum_of_batches_equals_the_whole(name):
    arrays, options = batch(name)
    whole = close_to(cl.evaluate(**arrays, **options))
    assert figures(cl.evaluate(sum(parts(name)))) == whole
    assert figures(cl.evaluate(sum(reversed(parts(name))))) == whole


@pytest.mark.parametrize("name", KINDS)
def test_saved_batches_equal_the_whole(tmp_path, name):
    arrays, options = batch(name)
    paths = [tmp_path / f"{index}.tally" for index in range(len(CUTS) - 1)]
    for part, path in zip(parts(name), paths, strict=True):
        part.save(path)
    assert figures(cl.evaluate(data=paths)) == close_to(cl.evaluate(**arrays, **options))


@pytest.mark.parametrize("name", ["binary", "text", "weights", "lower", "two columns", "multilabel"])
def test_choosing_on_a_sum_equals_choosing_on_the_rows(name):
    arrays, options = batch(name)
    on_sum, on_rows = (
        cl.choose(**given, require="recall>=0.7") for given in ({"label": sum(parts(name))}, arrays | options)
    )
    assert on_sum.threshold == on_rows.threshold
    assert np.array_equal(on_sum.policy.decide(arrays["score"]), on_rows.policy.decide(arrays["score"]))


@pytest.mark.parametrize("name", KINDS)
def test_a_reused_buffer_does_not_change_a_tally(name):
    arrays, options = batch(name)
    wanted = figures(cl.evaluate(cl.Tally.from_scores(**batch(name)[0], **options)))
    tally = cl.Tally.from_scores(**arrays, **options)
    for own in arrays.values():
        own[:] = own[0]
    assert figures(cl.evaluate(tally)) == wanted


def test_adding_changes_neither_side():
    first, second = cl.Tally.from_scores([0, 1], [0.2, 0.6]), cl.Tally.from_scores([1], [0.1])
    total = first + second + first
    assert (first.rows, second.rows, total.rows) == (2, 1, 5)
    assert total.at(0.5) == cl.Confusion(tp=2, fp=0, tn=2, fn=1)
    assert (total.positives, total.negatives, cl.roc_auc(total)) == (3, 2, pytest.approx(2 / 3))


def test_many_small_batches_merge_each_row_few_times(monkeypatch):
    merged, sizes = summary.merged, []
    monkeypatch.setattr(summary, "merged", lambda own: sizes.extend(len(part.rows) for part in own) or merged(own))
    random = np.random.default_rng(0)
    total = sum(cl.Tally.from_scores([0, 1, 0, 1], random.random(4)) for _ in range(256))
    assert total.rows == 1024
    assert sum(sizes) < 20 * 1024


def test_an_empty_list_adds_to_any_score_type():
    single = cl.Tally.from_scores([0, 1], np.float32([0.1, 0.7]))
    assert (cl.Tally.from_scores([], []) + single).at(0.7).tp == 1
    with pytest.raises(cl.InputError, match="no rows"):
        cl.evaluate(cl.Tally.from_scores([], []))


def test_weighted_and_plain_batches_add():
    total = cl.Tally.from_scores([0, 1], [0.6, 0.7], weight=[3, 3]) + cl.Tally.from_scores([0, 1], [0.1, 0.2])
    whole = cl.evaluate([0, 1, 0, 1], [0.6, 0.7, 0.1, 0.2], weight=[3, 3, 1, 1])
    assert figures(cl.evaluate(total)) == close_to(whole)


def test_classes_in_another_order_meet_by_name():
    scores = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    first = cl.Tally.from_scores(["a", "b"], scores, classes=["a", "b", "c"])
    second = cl.Tally.from_scores(["a", "b"], scores[:, ::-1], classes=["c", "b", "a"])
    assert cl.evaluate(first + second).to_dict()["matrix"] == {"a": {"a": 2}, "b": {"c": 2}}


def test_large_integer_scores_stay_exact_through_a_file(tmp_path):
    cl.Tally.from_scores([0, 1], np.array([2**62, 2**62 + 1])).save(tmp_path / "t.tally")
    assert cl.roc_auc(cl.Tally.load(tmp_path / "t.tally") + cl.Tally.from_scores([0], [5])) == 1


THIRDS = [[0.5, 0.3, 0.2]]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"score": [0.5]}, {"score": [0.5], "logits": True}, "logits"),
        ({"score": [0.5]}, {"score": [0.5], "lower_is_positive": True}, "lower_is_positive"),
        ({"score": [0.5]}, {"predicted": [1]}, "content"),
        ({"score": [0.5]}, {"score": [0.5], "positive": 0}, "positive classes"),
        ({"score": [0.5]}, {"score": THIRDS}, "task"),
        ({"score": THIRDS}, {"score": THIRDS, "classes": [0, 1, 3]}, "classes"),
        ({"score": THIRDS}, {"score": [[0.25] * 4]}, "classes"),
    ],
)
def test_unlike_tallies_refuse_to_add(first, second, words):
    one, other = cl.Tally.from_scores([1], **first), cl.Tally.from_scores([1], **second)
    for pair in ((one, other), (other, one)):
        with pytest.raises(cl.InputError, match=f"cannot be added.*{words}"):
            sum(pair)


def test_a_third_label_across_batches_is_refused():
    first = cl.Tally.from_scores(["spam", "ham"], [0.9, 0.1], positive="spam")
    second = cl.Tally.from_scores(["Spam!", "Spam!"], [0.9, 0.8], positive="spam")
    with pytest.raises(cl.InputError, match="Spam!"):
        cl.evaluate(first + second)


@pytest.mark.parametrize("given", [{"weight": [1, 2]}, {"by": "job"}, {"logits": True}, {"score": [0.1, 0.2]}])
def test_options_about_columns_do_not_apply_to_a_tally(given):
    with pytest.raises(cl.InputError, match="does not apply"):
        cl.evaluate(cl.Tally.from_scores([0, 1], [0.2, 0.6]), **given)


def test_the_same_rows_give_the_same_bytes(tmp_path):
    arrays, _ = batch("binary")
    cl.Tally.from_scores(**arrays).save(tmp_path / "one")
    cl.Tally.from_scores(**{key: own[::-1] for key, own in arrays.items()}).save(tmp_path / "other")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_daily_tallies_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arrays, _ = batch("text")
    lines = [f"{label},{score:.2f}\n" for label, score in zip(arrays["label"], arrays["score"], strict=True)]
    columns = ["--label", "status", "--score", "risk", "--positive", "bad"]
    for name, own in {"mon": lines[:100], "tue": lines[100:]}.items():
        (tmp_path / f"{name}.csv").write_text("status,risk\n" + "".join(own))
        assert run(["tally", f"{name}.csv", *columns, "--save", f"{name}.tally"]) == 0

    def document(*arguments):
        assert run([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert (
        document("evaluate", "mon.tally", "tue.tally")["confusion"]
        == (document("evaluate", "mon.csv", "tue.csv", *columns)["confusion"])
    )
    chosen = document("choose", "mon.tally", "tue.tally", "--save", "policy.json")
    assert chosen["threshold"] == document("choose", "mon.csv", "tue.csv", *columns)["threshold"]
    assert document("check", "policy.json", "mon.csv", "tue.csv")["confusion"] == chosen["confusion"]
    assert run(["evaluate", "mon.tally", "tue.csv"]) == 2
    assert "cannot be read together" in capsys.readouterr().err


def test_a_day_without_rows_can_be_tallied(tmp_path):
    (tmp_path / "quiet.csv").write_text("y,p\n")
    assert cl.Tally.from_scores("y", "p", data=tmp_path / "quiet.csv").rows == 0


# Users keep these files, so every later version must open them as they stand.
FORMAT_1_TALLY = {
    "format": 1,
    "task": "binary",
    "classes": ["bad"],
    "entries": 4,
    "arrays": {"truth": "bool", "scores": "float64", "weights": "float64"},
    "scale": {"dtype": "float64", "logits": False, "lower_is_positive": False, "hard": False},
    "weighted": False,
    "unnormalised": None,
    "notes": [],
    "origin": {"classes": ["bad"], "columns": ["risk"], "labels": ["status"], "logits": False, "declared": True},
}
FORMAT_1_POLICY = """{"format": 1, "rule": "threshold", "column": "risk", "operator": ">=", "threshold": 0.3,
"positive": "bad", "logits": false, "goal": "maximize recall", "requirements": ["fpr<=0.5"],
"expected": {"recall": {"value": 0.9, "low": 0.8, "high": null}},
"checking": {"label": ["status"], "confidence": 0.95}}"""


def written(path, header, weights=(3, 1, 2, 2)):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("cutline-tally.json", json.dumps(header))
        archive.writestr("truth", bytes([0, 0, 1, 1]))
        archive.writestr("scores", struct.pack("<4d", 0.1, 0.4, 0.4, 0.8))
        archive.writestr("weights", struct.pack("<4d", *weights))
    return path


def test_a_format_1_tally_still_opens(tmp_path):
    tally = cl.Tally.load(written(tmp_path / "old.tally", FORMAT_1_TALLY))
    assert (tally.rows, tally.classes, cl.roc_auc(tally)) == (8, ("bad",), 15 / 16)
    assert tally.at(0.4) == cl.Confusion(tp=4, fp=1, tn=3, fn=0)


def test_a_format_1_policy_still_opens(tmp_path):
    (tmp_path / "policy.json").write_text(FORMAT_1_POLICY)
    policy = cl.Policy.load(tmp_path / "policy.json")
    assert policy.decide([0.29, 0.3]).tolist() == [False, True]
    assert cl.check(policy, data={"status": ["good", "bad"] * 50, "risk": [0.1, 0.9] * 50}).status == "holds"


def test_a_newer_tally_asks_for_an_upgrade(tmp_path):
    with pytest.raises(cl.InputError, match="Upgrade"):
        cl.Tally.load(written(tmp_path / "new.tally", FORMAT_1_TALLY | {"format": 99}))


def test_a_tally_of_impossibly_many_rows_is_refused(tmp_path):
    with pytest.raises(cl.InputError):
        cl.Tally.load(written(tmp_path / "huge.tally", FORMAT_1_TALLY, (1e178, 1, 2, 2)))
