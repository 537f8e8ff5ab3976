import csv
import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logit

import cutline as cl
from cutline.api import mistakes as mistakes_module
from cutline.cli import run
from cutline.data import shown_columns
from cutline.streaming import file_engine

ROWS, NAMES = 10_000, ["ash", "elm", "oak"]
RANDOM = np.random.default_rng(0)
SCORE = RANDOM.random(ROWS).round(3).clip(0.001, 0.999)
LABEL = (RANDOM.random(ROWS) < SCORE).astype(int)
SHARES = RANDOM.dirichlet([1, 1, 1], ROWS)
CLASS = (RANDOM.random((ROWS, 1)) > SHARES.cumsum(axis=1)).sum(axis=1)
TAGS = RANDOM.random((ROWS, 3)) < SHARES
AMOUNT = RANDOM.integers(1, 50, ROWS)
TABLE = pl.DataFrame(
    {"id": np.arange(ROWS), "y": LABEL, "p": SCORE, "amount": AMOUNT, "tree": np.array(NAMES)[CLASS]}
    | {
        "text": [f"text {row}" for row in range(ROWS)],
        "flag": (SCORE > 0.3) * 1,
        "guess": np.array(NAMES)[SHARES.argmax(axis=1)],
    }
    | {f"p_{name}": SHARES[:, place] for place, name in enumerate(NAMES)}
    | {f"is_{name}": TAGS[:, place] * 1 for place, name in enumerate(NAMES)}
)
CREDIT = np.where(LABEL, SCORE, 1 - SCORE)


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(file_engine, "_CELLS_IN_A_BATCH", 1)
    monkeypatch.setattr(shown_columns, "_ROWS_IN_A_BATCH", 700)
    monkeypatch.chdir(tmp_path)


def in_order(wrong, *keys):
    return sorted(wrong.nonzero()[0].tolist(), key=lambda row: [key[row] for key in keys])


@pytest.mark.parametrize("top", [None, 1, 25, 10**6])
def test_binary_mistakes_agree_with_brute_force(top):
    wrong = (SCORE >= 0.3) != LABEL
    result = cl.mistakes(LABEL, SCORE, threshold=0.3, top=top)
    expected = [(row, LABEL[row], 1 - LABEL[row], SCORE[row]) for row in in_order(wrong, CREDIT)]
    assert result.to_frame().rows() == expected[:top]
    assert result.count == wrong.sum()


def test_costs_come_before_scores():
    wrong, cost = (SCORE >= 0.5) != LABEL, np.where(LABEL, AMOUNT, 20)
    result = cl.mistakes(LABEL, SCORE, cost_fp=20, cost_fn=AMOUNT, top=300)
    assert result.to_frame()["row"].to_list() == in_order(wrong, -cost, CREDIT)[:300]
    assert result.to_dict()["cost"] == cost[wrong].sum()
    matrix = np.array([[0, 1, 2], [5, 0, 1], [1, 9, 0]])
    decided, by_class = SHARES.argmax(axis=1), cl.mistakes(CLASS, SHARES, classes=range(3), costs=matrix).to_frame()
    assert by_class["row"].to_list() == in_order(
        decided != CLASS, -matrix[CLASS, decided], SHARES[np.arange(ROWS), CLASS]
    )


def test_totals_agree_with_evaluate_under_weights_and_counts():
    options = {"weight": 1 + np.arange(ROWS) % 3, "count": np.arange(ROWS) % 4, "cost_fp": 2, "cost_fn": 7}
    result = cl.mistakes(LABEL, SCORE, **options)
    frame = result.to_frame()
    assert result.to_dict()["cost"] == pytest.approx(cl.evaluate(LABEL, SCORE, **options)["cost"].value)
    assert result.count == options["count"] @ ((SCORE >= 0.5) != LABEL)
    for name in ("weight", "count"):
        assert frame[name].to_list() == options[name][frame["row"]].tolist()


def test_scores_stay_in_their_own_units():
    wrong = (SCORE >= 0.5) != LABEL
    for scores, options in (
        (logit(SCORE), {"logits": True}),
        (700 - 100 * SCORE, {"lower_is_positive": True, "threshold": 650}),
    ):
        frame = cl.mistakes(LABEL, scores, **options).to_frame()
        assert frame["score"].to_list() == scores[frame["row"]].tolist()
        assert CREDIT[frame["row"]] == pytest.approx(np.sort(CREDIT[wrong]))


def test_several_classes_are_ordered_by_the_true_class():
    decided, true_score = SHARES.argmax(axis=1), SHARES[np.arange(ROWS), CLASS]
    expected = [
        (row, NAMES[CLASS[row]], NAMES[decided[row]], true_score[row], SHARES[row].max())
        for row in in_order(decided != CLASS, true_score)
    ]
    assert cl.mistakes("tree", "p_*", data=TABLE).to_frame().rows() == expected
    assert cl.mistakes("tree", predicted="guess", data=TABLE).to_frame().rows() == sorted(row[:3] for row in expected)
    by_top = cl.mistakes(CLASS, predicted=decided, top_score=SHARES.max(axis=1)).to_frame()
    assert by_top["row"].to_list() == in_order(decided != CLASS, -SHARES.max(axis=1))


def test_a_tie_for_the_top_score_is_noted():
    result = cl.mistakes(["b", "a", "c"], [[0.4, 0.4, 0.2], [0.4, 0.4, 0.2], [0, 0, 1]], classes=list("abc"))
    assert result.to_frame()["row"].to_list() == [0]
    assert "In 1 mistake the true class ties" in result.notes[-1]


def test_several_labels_give_a_line_for_each_known_wrong_cell():
    labels = np.where(np.arange(3 * ROWS).reshape(-1, 3) % 7 == 0, -100, TAGS)
    frame = cl.mistakes(labels, SHARES, classes=NAMES, ignore_label=-100).to_frame()
    rows, places = (((SHARES >= 0.5) != TAGS) & (labels >= 0)).nonzero()
    cells = sorted(zip(rows, places, strict=True), key=lambda cell: abs(SHARES[cell] - (not TAGS[cell])))
    assert frame.rows() == [(row, NAMES[at], TAGS[row, at], not TAGS[row, at], SHARES[row, at]) for row, at in cells]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("labels", ["beside", "by id", "in order"])
@pytest.mark.parametrize(
    "options",
    [
        {"label": "y", "score": "p", "cost_fp": 9, "cost_fn": "amount"},
        {"label": "y", "score": "p", "predicted": "flag"},
        {"label": "tree", "score": "p_*", "top": 50},
        {"label": "tree", "predicted": "guess"},
        {"label": "is_*", "score": "p_*", "top": 50},
    ],
    ids=["costs", "both", "classes", "decisions", "labels"],
)
def test_rows_keep_their_numbers_however_they_are_read(options, labels, stream):
    names = ["y", "tree", *(f"is_{name}" for name in NAMES)]
    # A whole batch is ignored, and other rows here and there lack a label.
    ignored, missing = pl.col("id").is_between(4000, 8500), pl.col("id") % 11 == 0
    table = TABLE.with_columns(
        pl.when(ignored).then(pl.lit("9")).when(~missing).then(pl.col(name).cast(pl.String)).alias(name)
        for name in names
    )
    reading = {"ignore_label": "9", "drop_missing": True, "stream": stream, "show": ["id", "text"]}
    if labels != "beside":
        apart = table.select("id", "text", *names)
        (apart.reverse() if labels == "by id" else apart).write_csv("labels.csv")
        table = table.drop("text", *names)
        reading |= {"labels_from": "labels.csv"} | ({"id": "id"} if labels == "by id" else {"same_order": True})
    table[:3333].write_csv("first.csv")
    table[3333:].write_csv("second.csv")
    frame = cl.mistakes(data=["first.csv", "second.csv"], **options, **reading).to_frame()
    expected = cl.mistakes(data=TABLE.filter(~ignored & ~missing), show=["id", "text"], **options).to_frame()
    assert frame.equals(expected.with_columns(row="id"))


@pytest.mark.parametrize("stream", [False, True])
def test_a_flattened_mistake_names_its_row_and_its_element(stream):
    columns = {
        "y": [[-100, 1, 0], [0], [1, -100, 1]],
        "p": [[0.5, 0.9, 0.8], [0.1], [0.7, 0.1, 0.05]],
        "text": list("abc"),
    }
    pl.DataFrame(columns).write_parquet("rows.parquet")
    result = cl.mistakes("y", "p", data="rows.parquet", flatten=True, ignore_label=-100, show="text", stream=stream)
    assert result.to_frame().select("row", "element", "text").rows() == [(2, 2, "c"), (0, 2, "a")]


def test_a_stream_keeps_a_bounded_number_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(mistakes_module, "_MOST_STREAMED", 30)
    TABLE.write_parquet("rows.parquet")
    result = cl.mistakes("y", "p", data="rows.parquet", stream=True)
    assert result.to_frame().equals(cl.mistakes(LABEL, SCORE, top=30).to_frame())
    assert "only the worst 30" in result.notes[-1]
    assert run(["mistakes", "rows.parquet", "--label", "y", "--score", "p", "--stream", "--output", "-"]) == 0
    assert "only the worst 30" in capsys.readouterr().err


def test_a_calibration_map_decides():
    fit = cl.calibrate(LABEL, SCORE**3, method="platt")
    counts = cl.evaluate(LABEL, SCORE**3, calibration=fit).confusion
    assert cl.mistakes(LABEL, SCORE**3, calibration=fit).count == counts.fp + counts.fn


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_shown_columns_keep_their_values(container):
    columns = {"label": ["spam", "ham", "ham"], "score": [0.1, 0.2, 0.7], "code": ["007", "1", None]}
    columns |= {"day": [datetime.date(2025, 1, day) for day in (1, 2, 3)], "meta": [{"from": name} for name in "abc"]}
    result = cl.mistakes(
        "label", "score", data=container(columns), positive="spam", show=["score", "code", "day", "meta.from"]
    )
    assert json.loads(result.to_json())["mistakes"] == [
        {
            "row": 0,
            "label": "spam",
            "predicted": "ham",
            "score": 0.1,
            "shown_score": 0.1,
            "code": "007",
            "day": "2025-01-01",
            "meta.from": "a",
        },
        {
            "row": 2,
            "label": "ham",
            "predicted": "spam",
            "score": 0.7,
            "shown_score": 0.7,
            "code": None,
            "day": "2025-01-03",
            "meta.from": "c",
        },
    ]


def test_with_no_mistakes_every_form_is_whole():
    pl.DataFrame({"y": [0, 1], "p": [0.1, 0.9], "text": ["a", "b"]}).write_csv("rows.csv")
    result = cl.mistakes("y", "p", data="rows.csv", show="text", output="out.csv")
    assert all("No mistakes in 2 rows" in text for text in (repr(result), result.to_markdown(), result.to_html()))
    assert pl.read_csv("out.csv").columns == ["row", "label", "predicted", "score", "text"]


def test_text_stays_text_everywhere(capsys):
    texts = ["=1+1", "<script>alert(1)</script>", "\x1b[2Jtwo\nlines", "[a](http://example.com) | b", "007"]
    pl.DataFrame({"y": ["=yes"] * 5 + ["no"], "p": [0.1] * 6, "@text": [*texts, ""]}).write_csv("rows.csv")
    line = ["mistakes", "rows.csv", "--label", "y", "--score", "p", "--positive", "=yes", "--show", "@text"]
    assert run([*line, "--output", "out.csv", "--report", "page.html"]) == 0
    assert "\\x1b[2Jtwo\\nlines" in capsys.readouterr().out
    with open("out.csv", newline="") as file, open("page.html", encoding="utf-8") as page:
        header, *rows = csv.reader(file)
        assert "&lt;script&gt;alert(1)" in page.read()
    assert (header[-1], rows[0][1]) == ("'@text", "'=yes")
    assert [row[-1] for row in rows] == ["'=1+1", *texts[1:]]
    result = cl.mistakes("y", "p", data="rows.csv", positive="=yes", show="@text", output="out.parquet")
    assert pl.read_parquet("out.parquet")["@text"].to_list() == texts
    assert not any(markup in result.to_markdown() for markup in ("<script", "[a]("))


def test_the_screen_shows_twenty_and_the_output_holds_all(capsys):
    TABLE.write_csv("rows.csv")
    line = ["mistakes", "rows.csv", "--label", "y", "--score", "p", "--show", "text"]
    assert run([*line, "--output", "out.csv"]) == 0
    assert capsys.readouterr().out.count("text ") == 20
    assert len(pl.read_csv("out.csv")) == ((SCORE >= 0.5) != LABEL).sum()
    assert run([*line, "--output", "-", "--top", "3"]) == 0
    assert pl.read_csv(capsys.readouterr().out.encode()).equals(pl.read_csv("out.csv").head(3))
    assert run([*line, "--output", "rows.csv"]) == 2


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: cl.mistakes(cl.Tally.from_scores(LABEL, SCORE)), "a tally holds no rows"),
        (lambda: cl.mistakes(LABEL, 9 * SCORE), "no default threshold"),
        (lambda: cl.mistakes(LABEL, SCORE, top=0), "1 or more"),
        (lambda: cl.mistakes(LABEL, SCORE, show="text"), "no data="),
        (lambda: cl.mistakes(LABEL, SCORE, show=SCORE), "names of columns"),
        (lambda: cl.mistakes("y", "p", data=TABLE, show="txet"), "text"),
        (lambda: cl.mistakes(LABEL, SCORE, output="out.xlsx"), "which format"),
    ],
)
def test_what_cannot_be_listed_is_refused(call, complaint):
    with pytest.raises(cl.InputError, match=complaint):
        call()
