"""The HTML report, as text and in a real browser."""

import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from test_charts import ODD_NAMES, binary, multiclass, rows_of

import cutline as cl
from cutline.cli import run

CELLS = ("tp", "fp", "fn", "tn")
TRUTH, SCORE = binary()
LABELS, PROBABILITIES = multiclass(list("abc"))
TAGS = np.array(LABELS)[:, None] == np.array(list("abc"))

KINDS = {
    "hard labels": lambda: cl.evaluate(TRUTH, predicted=SCORE > 0.5),
    "ready counts": lambda: cl.evaluate(cl.Confusion(tp=40, fp=10, fn=20)),
    "one class": lambda: cl.evaluate([0, 0, 0], [0.1, 0.2, 0.7]),
    "one score": lambda: cl.evaluate([0, 1, 0], [3.0, 3.0, 3.0]),
    "weights": lambda: cl.evaluate(TRUTH, SCORE, weight=SCORE + 0.5, by=np.arange(400) // 2),
    "never": lambda: cl.choose([0, 1, 0, 0], [0.9, 0.1, 0.8, 0.7], cost_fp=10, cost_fn=1),
    "expected loss": lambda: cl.choose(TRUTH, SCORE, cost_fp=5, cost_fn=np.arange(400.0), rule="expected-loss"),
    "check": lambda: cl.check(cl.choose(TRUTH, SCORE, require="fpr<=0.2").policy, *binary(seed=1)),
    "gate": lambda: cl.compare(TRUTH, {"a": SCORE, "b": SCORE, "c": 1 - SCORE}, gate="roc_auc", margin=0.01),
    "hard classes": lambda: cl.evaluate(LABELS, predicted=LABELS[::-1]),
    "compared classes": lambda: cl.compare(LABELS, {"a": PROBABILITIES, "b": PROBABILITIES[::-1]}, classes=list("abc")),
    "chosen labels": lambda: cl.choose(TAGS, PROBABILITIES, task="multilabel"),
}


@pytest.fixture
def opened(chromium, tmp_path):
    """Opens a result's report at a phone's width. The test fails if the page complains or asks for anything."""
    page, trouble, path = chromium.new_page(viewport={"width": 360, "height": 700}), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_report(result, **options):
        result.save(path, **options)
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield open_report
    page.close()
    assert trouble == []


def each_stop(page):
    return page.evaluate(
        """() => {
        const slider = document.getElementById("stop");
        return Array.from({ length: Number(slider.max) + 1 }, (_, stop) => {
            slider.value = stop;
            slider.dispatchEvent(new Event("input"));
            const shown = [...document.querySelectorAll("[data-show]")];
            return Object.fromEntries(shown.map((element) => [element.dataset.show, element.textContent]));
        });
    }"""
    )


def assert_exact(stops, truth, score, **options):
    assert stops[-1]["threshold"] == "never"
    for stop in stops[:-1]:
        counts = cl.confusion(truth, score, threshold=json.loads(stop["threshold"]), **options)
        assert [stop[cell] for cell in CELLS] == [f"{getattr(counts, cell):,.0f}" for cell in CELLS]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_result_has_a_page_and_a_fragment(opened, kind):
    result = KINDS[kind]()
    page = opened(result)
    assert page.inner_text("h1")
    assert f"cutline {cl.__version__}" in page.inner_text("footer")
    assert not re.search(r"\b(nan|NaN|None)\b", page.inner_text("body"))
    assert "<script" not in result._repr_html_()


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda score: score.astype(np.float32), {}),
        (lambda score: (1000 * (1 - score)).astype(int), {"lower_is_positive": True}),
        (lambda score: np.log(score / (1 - score)), {"logits": True}),
    ],
    ids=["float32", "lower is positive", "logits"],
)
def test_the_explorer_shows_the_counts_of_confusion(opened, change, options):
    truth, score = binary(5000, 0.02)
    stops = each_stop(opened(cl.evaluate(truth, change(score), **options)))
    assert len(stops) > 100
    assert_exact(stops, truth, change(score), **options)


def test_a_streamed_explorer_is_exact_too(opened, tmp_path):
    truth, score = binary(5000, 0.02)
    pl.DataFrame({"y": truth, "p": score}).write_parquet(tmp_path / "rows.parquet")
    assert_exact(each_stop(opened(cl.evaluate("y", "p", data=tmp_path / "rows.parquet", stream=True))), truth, score)


def test_the_explorer_starts_at_the_choice_and_follows_keys_and_pointer(opened):
    choice = cl.choose(TRUTH, SCORE, cost_fp=1, cost_fn=4, require="fpr<=0.3")
    page = opened(choice)

    def shown(name):
        return float(page.inner_text(f"[data-show={name}]"))

    assert (shown("threshold"), shown("cost")) == (choice.threshold, choice["cost"].value)
    page.press("#stop", "ArrowRight")
    assert shown("threshold") > choice.threshold

    roc = page.locator("figure[aria-label='ROC curve']")
    roc.evaluate("figure => figure.scrollIntoView({ block: 'end' })")
    roc.click(position={"x": 200, "y": 60})
    curve, handle = roc.locator(".track_marks path").bounding_box(), roc.locator(".handle").bounding_box()
    assert shown("fpr") > 0.4
    assert (handle["x"] + handle["width"] / 2 - curve["x"]) / curve["width"] == pytest.approx(shown("fpr"), abs=0.02)

    page.click("text=Reset")
    assert shown("threshold") == choice.threshold


def test_names_stay_text(opened):
    labels, probabilities = multiclass(ODD_NAMES)
    column = ODD_NAMES[0]
    frame = pl.DataFrame({"y": TRUTH, column: SCORE, "a.b[0]": [ODD_NAMES[row % 7] for row in range(400)]})
    for result in (
        cl.evaluate(labels, probabilities, classes=ODD_NAMES),
        cl.evaluate("y", column, data=frame, by="a.b[0]"),
    ):
        page = opened(result)
        assert set(ODD_NAMES) <= set(page.locator("td").all_text_contents())
        assert set(ODD_NAMES) <= set(page.locator("svg text").all_text_contents())
        assert column not in result.to_html() + result._repr_html_()
    assert f"{column} >= 0.5" in page.inner_text("#explorer label")


def test_rare_positives_never_open_with_accuracy_and_many_rows_stay_small():
    html = cl.evaluate(*binary(300_000, 0.002), by=np.arange(300_000) % 3000).to_html()
    tiles = re.findall(r'class="cl-name">([^<]+)', html)
    assert tiles == ["Precision", "Recall", "Average precision", "F1"]
    assert "the first 1,000 of 3,000" in html
    assert len(html.encode()) < 500_000


def test_a_notebook_fragment_imports_no_chart_library():
    code = (
        "import sys, cutline; cutline.evaluate([0, 1], [0.2, 0.7])._repr_html_();"
        "print({'altair', 'vl_convert'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_a_title_heads_a_report_as_text_or_is_refused(opened, tmp_path, capsys):
    title, result = "Q3 <b>review</b> #12", cl.evaluate(TRUTH, SCORE)
    page = opened(result, title=title)
    assert page.title().startswith(title)
    assert page.inner_text("header").startswith(title)
    command = ["evaluate", "--confusion", "tp=4,fp=1,fn=2,tn=9", "--title", "Weekly"]
    assert run([*command, "--report", str(tmp_path / "report.md")]) == 0
    assert (tmp_path / "report.md").read_text("utf-8").startswith("# Weekly\n")
    for rest in ([], ["--report", str(tmp_path / "report.json")]):
        assert run(command + rest) == 2
        assert "--title" in capsys.readouterr().err


def test_an_explorer_of_expected_loss_moves_the_chosen_rule(opened):
    amounts = np.arange(400.0)
    choice = cl.choose(TRUTH, SCORE, cost_fp=50, cost_fn=amounts, rule="expected-loss", require="flagged<=60")
    page = opened(choice)
    assert float(page.inner_text("[data-show=threshold]")) == choice.threshold
    saving = SCORE * amounts - (1 - SCORE) * 50
    stops = each_stop(page)
    assert_exact(stops, TRUTH, saving)
    for stop in stops[:-1]:
        flagged = saving >= float(stop["threshold"])
        assert stop["cost"] == f"{50 * (flagged & ~TRUTH).sum() + amounts[~flagged & TRUTH].sum():,.0f}"
        assert ("misses flagged<=60" in stop["verdict"]) == (flagged.sum() > 60)


def test_no_explorer_passes_for_a_rule_that_it_does_not_move():
    data = {"y": TRUTH, "p": SCORE, "group": np.arange(400) % 2, "amount": np.arange(400.0)}
    for options in (
        {"require": "fpr<=0.3", "per": "group"},
        {"cost_fp": 50, "cost_fn": "amount", "rule": "expected-loss"},
    ):
        policy = cl.choose("y", "p", data=data, **options).policy
        assert 'id="explorer"' not in cl.check(policy, data=data).to_html()


def test_under_a_period_the_explorer_and_the_cost_curve_are_per_period(opened):
    dates = np.datetime64("2025-01-01") + np.arange(400) % 8
    choice = cl.choose(TRUTH, SCORE, cost_fp=1, cost_fn=4, require="flagged<=10", period=(dates, "day"))
    page = opened(choice)
    assert "Flagged per day" in page.inner_text(".panel")
    for stop in each_stop(page):
        tp, fp, fn = (int(stop[cell]) for cell in CELLS[:3])
        assert float(stop["flagged"]) == pytest.approx((tp + fp) / 8, abs=0.01)
        assert float(stop["cost"]) == pytest.approx((fp + 4 * fn) / 8, abs=0.01)
        assert ("misses" in stop["verdict"]) == (tp + fp > 80)
    assert rows_of(choice.plot("thresholds", metric="cost"), "track")[0]["y"] == (~TRUTH).sum() / 8


def test_the_explorer_of_a_review_band_counts_the_reviewed_rows(opened):
    choice = cl.choose(TRUTH, SCORE, require="fpr<=0.05", review="recall>=0.9")
    for stop in each_stop(opened(choice))[:-1]:
        assert int(stop["reviewed"]) == ((choice.review_threshold <= SCORE) & (float(stop["threshold"]) > SCORE)).sum()


def test_the_track_and_the_warning_tell_allowed_stops_from_the_rest(opened):
    choice = cl.choose(TRUTH, SCORE, require="fpr<=0.1")
    page = opened(choice)
    stops = each_stop(page)
    for stop in stops:
        missed = int(stop["fp"]) > 0.1 * (~TRUTH).sum()
        assert (stop["verdict"] == "Warning: this threshold misses fpr<=0.1.") == missed
        guaranteed = binomtest(int(stop["fp"]), int((~TRUTH).sum()), 0.1, "less").pvalue <= 0.05
        assert stop["verdict"].startswith("Warning") != guaranteed
    first = next(place for place, stop in enumerate(stops) if not stop["verdict"].startswith("Warning"))
    track, allowed = (page.locator(part).bounding_box() for part in (".track", ".track .allowed"))
    assert (allowed["x"] - track["x"]) / track["width"] == pytest.approx(first / len(stops), abs=0.01)
