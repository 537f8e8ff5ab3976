"""Which label is which class, and which task the arguments describe. Nothing is guessed."""

import enum

import numpy as np
import pytest

import cutline as cl

P = [0.1, 0.9, 0.6, 0.7]
COUNTS = cl.Confusion(tp=2, fp=1, tn=1, fn=0)
PAIR = np.column_stack([1 - np.array(P), P])
SHARES = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6], [0.5, 0.4, 0.1]]


@pytest.fixture
def table(tmp_path):
    def write(labels, scores=P):
        path = tmp_path / "rows.csv"
        path.write_text("y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(labels, scores, strict=True)), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (False, True), (0.0, 1.0), ("0", "1"), ("-1", "+1"), ("FALSE", "TRUE"), ("0.0", "1.00")]
)
def test_labels_with_a_default_positive(table, pair):
    assert cl.evaluate([*pair, *pair], P).confusion == COUNTS
    assert cl.evaluate("y", "p", data=table([*pair, *pair])).confusion == COUNTS


@pytest.mark.parametrize(
    "pair", [("no", "yes"), (1, 2), (0, 2), (-1, 0), ("正常", "垃圾邮件"), ("EU", "NA"), ("a", "None")]
)
def test_other_labels_need_the_positive_named(table, pair):
    for given in ({"label": [*pair, *pair], "score": P}, {"label": "y", "score": "p", "data": table([*pair, *pair])}):
        with pytest.raises(cl.InputError, match="positive="):
            cl.evaluate(**given)
        assert cl.evaluate(**given, positive=pair[1]).confusion == COUNTS
        assert cl.evaluate(**given, positive=str(pair[0])).confusion == cl.Confusion(tp=1, fp=2, tn=0, fn=1)


def test_members_of_an_enum_are_labels():
    kind = enum.Enum("kind", ["HAM", "SPAM"])
    assert cl.evaluate([*kind, *kind], P, positive=kind.SPAM).confusion == COUNTS


@pytest.mark.parametrize(
    ("labels", "positive"), [(["0", "1", "0", "1.0"], None), (["ham", "spam", "ham", "Spam"], "spam")]
)
def test_two_spellings_are_one_label_and_the_result_says_so(table, labels, positive):
    result = cl.evaluate("y", "p", data=table(labels), positive=positive)
    assert result.confusion == COUNTS
    assert any("read as one" in note for note in result.notes)


@pytest.mark.parametrize("twin", ["Cat", "cat "])
def test_two_spellings_never_become_two_classes_in_silence(twin):
    labels, guesses = ["cat", "dog", twin], ["cat", "dog", "cat"]
    with pytest.raises(cl.InputError, match="differ only in spelling"):
        cl.evaluate(labels, predicted=guesses)
    assert cl.evaluate(labels, predicted=guesses, classes=labels)["accuracy"].value == pytest.approx(2 / 3)


def test_a_positive_that_matches_neither_label():
    with pytest.raises(cl.InputError, match='Did you mean "spam"'):
        cl.evaluate(["ham", "spam"] * 2, P, positive="spma")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("labels", "positive", "stray"),
    [(["0", "1", "0", "2", "1"], None, "2"), (["ham", "spam", "ham", "eggs", "spam"], "spam", "eggs")],
)
def test_a_stray_label_names_its_line(table, labels, positive, stray, stream):
    with pytest.raises(cl.InputError, match=f'"{stray}" at line 5'):
        cl.evaluate("y", "p", data=table(labels, [*P, 0.5]), positive=positive, stream=stream)


def test_the_line_is_still_right_after_rows_are_dropped(table):
    with pytest.raises(cl.InputError, match='"2" at line 7'):
        cl.evaluate("y", "p", data=table([0, 1, 1, 0, 1, 2], ["", *P, 0.5]), drop_missing=True)


def test_a_stray_label_in_a_long_column_is_not_overlooked():
    labels = np.arange(300_001) % 2
    labels[200_003] = 2
    with pytest.raises(cl.InputError, match=r"row 200,?003"):
        cl.roc_auc(labels, np.linspace(0, 1, len(labels)))


def test_a_rare_text_label_in_a_long_list_is_not_overlooked():
    labels = ["good"] * 30_000 + ["bad"]
    assert cl.roc_auc(labels, np.arange(len(labels)), positive="bad") == 1


@pytest.mark.parametrize(
    ("labels", "scores"),
    [([0, "", 0, 1], P), ([0, " ", 0, 1], P), *(([0, 1, 0, 1], [0.1, gap, 0.6, 0.7]) for gap in ("", "NaN", "NA"))],
)
def test_a_missing_value_names_its_line_and_the_remedy(table, labels, scores):
    path = table(labels, scores)
    with pytest.raises(cl.InputError, match=r"missing value, at line 3.*drop_missing"):
        cl.evaluate("y", "p", data=path)
    result = cl.evaluate("y", "p", data=path, drop_missing=True)
    assert (result.rows, result.notes) == (3, ["1 row with a missing value was left out."])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"score": [0.1, np.inf, 0.2, 0.3]}, "infinite value, at row 1"),
        ({"weight": [1, -1, 1, 1]}, "negative value, at row 1"),
        ({"count": [1, 1.5, 1, 1]}, "fractional count, at row 1"),
        ({"weight": [0, 0, 0, 0]}, "0 in every row"),
        ({"label": P, "score": [0, 1, 0, 1]}, "Is it the score"),
        ({"label": [], "score": []}, "no rows"),
        ({"label": [0, 1, 2, 1], "score": None, "predicted": ["0", "1", "2", "1"]}, "two types"),
        ({"score": None, "predicted": P}, "score="),
        ({"logits": True, "lower_is_positive": True}, "not both"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(**{"label": [0, 1, 0, 1], "score": P} | given)


def test_two_score_columns_meet_their_classes():
    labels = ["ham", "spam"] * 2
    assert cl.evaluate([0, 1, 0, 1], PAIR, classes=[0, 1]).confusion == COUNTS
    assert cl.evaluate([0, 1, 0, 1], PAIR[:, ::-1], classes=[1, 0]).confusion == COUNTS
    assert cl.evaluate(labels, {"spam": PAIR[:, 1], "ham": PAIR[:, 0]}, positive="spam").confusion == COUNTS
    data = {"y": labels, "p_spam": PAIR[:, 1], "p_ham": PAIR[:, 0]}
    assert cl.evaluate("y", "p_*", data=data, positive="spam").confusion == COUNTS


@pytest.mark.parametrize(
    "given",
    [
        {"score": np.column_stack([P, P])},
        {"score": {"old": P, "new": P}},
        {"score": np.column_stack([P, P]), "classes": [0, 1]},
    ],
    ids=["unnamed", "models", "not a distribution"],
)
def test_any_other_two_columns_suggest_compare(given):
    with pytest.raises(cl.InputError, match="compare"):
        cl.evaluate([0, 1, 0, 1], **given)


@pytest.mark.parametrize(
    ("given", "task"),
    [
        ({"label": [0, 1, 0, 1], "score": P}, "binary"),
        ({"label": [0, 1, 0, 1], "predicted": [1, 1, 0, 1]}, "binary"),
        ({"label": list("abab"), "predicted": list("abba"), "positive": "a"}, "binary"),
        ({"label": list("abab"), "predicted": list("abba")}, "multiclass"),
        ({"label": [0, 1, 0, 1], "predicted": [0, 1, 2, 1]}, "multiclass"),
        ({"label": [0, 1, 2, 1], "score": SHARES}, "multiclass"),
        ({"label": [0, 1, 0, 1], "score": SHARES}, "multiclass"),
        ({"label": [0, 1, 2, 1], "score": SHARES, "positive": 2}, "binary"),
        ({"label": np.eye(4, 3), "score": SHARES}, "multilabel"),
        ({"label": np.eye(4, 2), "score": PAIR}, "multilabel"),
        ({"label": np.eye(4, 3), "predicted": np.eye(4, 3)}, "multilabel"),
        ({"label": ["a|b", "", "b", "a"], "predicted": ["a", "b", "", "a"], "tags": "|"}, "multilabel"),
    ],
)
def test_the_task_follows_from_the_arguments(given, task):
    assert cl.evaluate(**given).task == task


def test_columns_meet_classes_by_name_or_in_the_order_given():
    labels, wanted = list("cabc"), {"c": {"c": 2}, "a": {"a": 1}, "b": {"b": 1}}
    assert cl.evaluate(labels, SHARES, classes=list("cab")).to_dict()["matrix"] == wanted
    named = dict(zip("cab", np.transpose(SHARES), strict=True))
    assert cl.evaluate(labels, named, classes=list("abc")).to_dict()["matrix"] == wanted
    with pytest.raises(cl.InputError, match="classes="):
        cl.evaluate(labels, SHARES)
    with pytest.raises(cl.InputError, match="classes="):
        cl.evaluate([1, 2, 3, 1], SHARES)
    with pytest.raises(cl.InputError, match='"d" at row 3'):
        cl.evaluate(list("cabd"), named)
    with pytest.raises(cl.InputError, match="named twice"):
        cl.evaluate(labels, SHARES, classes=list("cac"))


def test_label_columns_meet_score_columns_by_name():
    data = {"true_a": [1, 0], "true_b": [0, 1], "score_b": [0.2, 0.9], "score_a": [0.9, 0.3]}
    for names in (("true_*", "score_*"), (["true_a", "true_b"], ["score_b", "score_a"])):
        assert cl.evaluate(*names, data=data)["subset_accuracy"].value == 1
    with pytest.raises(cl.InputError, match='"c" has no score column'):
        cl.evaluate("true_*", "score_*", data={name.replace("true_b", "true_c"): own for name, own in data.items()})


@pytest.mark.parametrize(
    ("labels", "words"), [([[1, 0], [2, 1]], "row 1"), (["a", "a;z"], '"z" at row 1'), ([[1, 0], [None, 1]], "row 1")]
)
def test_a_stray_value_among_several_labels(labels, words):
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(labels, PAIR[:2], classes=["a", "b"], tags=";" if isinstance(labels[0], str) else None)
