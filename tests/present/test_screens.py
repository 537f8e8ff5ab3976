"""Tables put what matters first, say what they leave out, and explain a mark that seems to disagree."""

import re
from functools import cache
from math import sqrt

import numpy as np
import pytest
import reference

import cutline as cl
from cutline.cli import run
from cutline.metrics.record import METRICS
from cutline.present.figures import p_text
from cutline.present.views.changes import direction, disagreements
from cutline.uncertainty.estimate import Estimate

LABELS, SCORES = reference.binary_sample(15_000)
SLICES = np.array([f"s{place:02}" for place in np.arange(15_000) % 50])


def section(result, key, **options):
    (found,) = (each for each in result.outline(**options).sections if each.key == key)
    return found


@cache
def sliced_comparison():
    new = np.where(SLICES == "s37", reference.noisier(SCORES, 20), SCORES).clip(1e-6, 1 - 1e-6)
    return cl.compare(LABELS, {"old": reference.noisier(SCORES, 1.5), "new": new}, by={"site": SLICES})


def test_the_one_slice_that_got_worse_comes_first_with_its_rows():
    result = sliced_comparison()
    rows = section(result, "slices:site").grid.rows
    assert (rows[0][0], rows[0][1], rows[0][-1]) == ("s37", "300", "worse")
    assert [row[-1] for row in rows].count("worse") == 1
    assert result.outline().context[0] == 'By site, new is worse in "s37".'


@cache
def long_results():
    classes, chances = reference.class_sample(3000, 40, separation=2)
    truth, scores = reference.label_sample(400, 30)
    choice = cl.choose(truth, scores, require="recall>=0.5")
    labels, score, by = LABELS[:4000], SCORES[:4000], SLICES[:4000]
    three = {"a": score, "b": reference.noisier(score, 1), "c": reference.noisier(score, 2)}
    return {
        "slices": cl.evaluate(labels, score, by=by, reference="s00", bands=60),
        "classes": cl.evaluate(classes, chances),
        "compare": sliced_comparison(),
        "candidates": cl.compare(labels, three),
        "compare classes": cl.compare(classes, predicted={"a": chances.argmax(axis=1), "b": classes}),
        "choose": cl.choose(labels, score),
        "groups": cl.choose(labels, score, per=by),
        "labels": choice,
        "check": cl.check(choice.policy, truth, scores),
        "calibrate": cl.calibrate(truth, scores, method="platt"),
        "drift": cl.drift(scores, scores[::2], threshold=0.5, by=SLICES[:200]),
        "mistakes": cl.mistakes(LABELS, SCORES),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("slices", "classes", "compare", "candidates", "compare classes", "choose", "groups", "labels", "check"),
        *("calibrate", "drift", "mistakes"),
    ],
)
def test_a_shortened_table_says_how_many_rows_it_leaves_out(name):
    result, shortened = long_results()[name], 0
    for short in result.outline().sections:
        whole = section(result, short.key, everything=True)
        left_out = len(whole.grid.rows) - len(short.grid.rows) if short.grid else 0
        stated = re.findall(r"([\d,]+) more (?:metrics? )?(?:is|are) not shown", " ".join(short.lines))
        assert stated == ([f"{left_out:,}"] if left_out else []), short.key
        shortened += bool(left_out)
    assert shortened
    assert re.search("more .*not shown", result.to_markdown())
    assert not re.search(r"\d more (?!rows than)", " ".join(result.to_text(everything=True).split()))


def test_all_gives_every_name_of_a_list_and_a_whole_report(tmp_path, capsys):
    rows = [f"c{place:02},c00" for place in range(30) for _ in range(3)]
    (data := tmp_path / "rows.csv").write_text("\n".join(["y,guess", *rows]))
    command = ["evaluate", str(data), "--label", "y", "--predicted", "guess", "--report", str(tmp_path / "r.md")]
    for flags, ending in ([], '"c05" and 24 more'), (["--all"], '"c28" and "c29"'):
        assert run([*command, *flags]) == 0
        for text in (capsys.readouterr().out, (tmp_path / "r.md").read_text()):
            assert f"{ending}. That counts as precision 0" in " ".join(text.split())


def test_names_that_begin_alike_stay_distinct_in_a_sentence():
    names = np.array([f"{'x' * 70}{middle}{'y' * 30}" for middle in "abc"])
    (note,) = cl.evaluate(names, predicted=names[[0, 0, 0]]).notes
    assert all(name in note for name in names[1:])


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize("stem", ["customer_support_request_about_billing_", "中华人民共和国新疆维吾尔自治区客户"])
def test_a_matrix_of_long_names_stays_in_one_piece(stem, width):
    labels, scores = reference.class_sample(900, 4)
    names = np.array([stem + end for end in "WXYZ"])
    text = cl.evaluate(names[labels], predicted=names[scores.argmax(axis=1)]).to_text(width=width)
    matrix = text.partition("Confusion matrix")[2]
    counts = [re.findall(r"(\d+) \(", line) for line in matrix.splitlines() if "%)" in line]
    assert np.array(counts, int).tolist() == np.bincount(4 * labels + scores.argmax(axis=1)).reshape(4, 4).tolist()
    assert re.findall("[WXYZ]", matrix) == list("WXYZ")


@pytest.mark.parametrize(
    ("low", "p_value", "tests", "way", "reason"),
    [
        (0.01, 0.01, 5, "better", None),
        (-0.01, 0.2, 5, "not-shown", None),
        (0.01, 0.079, 5, "not-shown", "adjusted for all 5 tests"),
        (0.01, 0.079, 1, "not-shown", "stricter test"),
        (-0.01, 0.01, 5, "not-shown", "too rare"),
    ],
)
def test_a_mark_needs_the_interval_and_the_p_value(low, p_value, tests, way, reason):
    change = Estimate(0.05, low, 0.1, p_value=p_value)
    assert direction(METRICS["recall"], change, 0.95) == way
    assert [reason in sentence for sentence in disagreements([change], 0.95, tests)] == ([True] if reason else [])


def test_an_interval_beside_an_adjusted_p_value_is_explained():
    models = {"old": reference.noisier(SCORES, 1), "new": reference.noisier(SCORES, 1, seed=2)}
    result = cl.compare(LABELS, models, by={"site": SLICES})
    changes = [each["new"] for each in result.record.slices["site"].values()]
    assert any((change.low > 0 or change.high < 0) and change.p_value > 0.05 for change in changes)
    assert "adjusted for all 50 tests" in section(result, "slices:site", everything=True).lines[0]


def test_a_p_value_under_the_level_does_not_read_as_the_level():
    assert [p_text(p) for p in (0.0497, 0.04997, 0.0503, 0.123)] == ["0.0497", "0.04997", "0.05", "0.12"]


def test_each_weak_class_says_what_it_is_taken_for():
    # The large classes' few errors outnumber all those of the small, weak ones.
    truth = np.repeat(np.arange(12), [2000] * 8 + [40] * 4)
    taken = np.where(np.arange(len(truth)) % 20 == 0, (truth + 1) % 8, truth)
    taken = np.where((truth >= 8) & (np.arange(len(truth)) % 4 > 0), truth - 8, taken)
    rows = section(cl.evaluate(truth, predicted=taken), "matrix").grid.rows
    assert sorted(rows[:4], key=lambda row: int(row[0])) == [
        [str(weak), str(weak - 8), "30", "75%", "weak"] for weak in range(8, 12)
    ]


def test_micro_stands_beside_macro():
    names = [row[0] for row in section(cl.evaluate(*reference.class_sample(300)), "metrics").grid.rows]
    for base in ("f1", "precision", "recall"):
        assert names[names.index(f"{base}_macro") + 1] == f"{base}_micro"


def test_the_confusion_matrix_has_the_textbook_terms():
    text = " ".join(repr(cl.evaluate(LABELS, SCORES, threshold=0.3)).split())
    terms = ["true positive (TP)", "false positive (FP)", "false negative (FN)", "true negative (TN)"]
    assert [term for term in [*terms, "Confusion matrix at the threshold 0.3"] if term not in text] == []


@pytest.mark.parametrize(
    ("counts", "options", "fewest"),
    [
        ("tp=25,fp=10,fn=5,tn=60", {"cost_fp": 2, "cost_fn": 7.5, "metric": "f2"}, 17),
        ("tp=25000,fp=1000,fn=5,tn=9000000", {"prevalence": 0.02}, 14),
        ("tp=25,fp=10,fn=5", {}, 4),
        (["tp=25,fp=10,fn=5", "tp=3,fp=1,fn=9", "tp=1,fp=4,fn=2"], {}, 15),
    ],
)
def test_the_arithmetic_comes_to_the_figure_beside_it(counts, options, fewest):
    shown = section(cl.evaluate(confusion=counts, **options), "arithmetic", everything=True)
    equations = [row[0] for row in shown.grid.rows] if shown.grid else [line.split(", from")[0] for line in shown.lines]
    assert len(equations) >= fewest
    for equation in equations:
        _, working, figure = equation.replace(",", "").split(" = ")
        assert eval(working, {"sqrt": sqrt}) == pytest.approx(float(figure), rel=0.01, abs=0.001), equation


def test_the_arithmetic_is_on_the_screen_of_ready_counts_alone():
    assert "precision = 25 / (25 + 10) = 0.714" in repr(cl.evaluate(confusion="tp=25,fp=10,fn=5,tn=60"))
    assert "precision = 0 / (0 + 0) = undefined" in repr(cl.evaluate(confusion="tp=0,fp=0,fn=5,tn=60"))
    assert "arithmetic" not in repr(cl.evaluate(LABELS, SCORES))


def test_a_note_on_averages_needs_an_average_on_the_screen():
    labels, scores = reference.class_sample(900)
    scores = np.column_stack([scores * 0.999, np.full(900, 0.001)])
    labels[scores.max(axis=1).argsort()[-3:]] = 3
    choice = cl.choose(labels, scores, abstain=True, require="accuracy>=0.9")
    assert any("in the averages" in note for note in choice.notes)
    assert "averages" not in repr(choice) + repr(cl.check(choice.policy, labels, scores))
    assert "averages" in repr(cl.choose(labels, scores, abstain=True, require="accuracy>=0.9", by=np.arange(900) % 2))
