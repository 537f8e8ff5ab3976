"""The HTML report, as text and in a real browser."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from test_charts import ODD_NAMES, binary, multiclass

import cutline as cl

CELLS = ("tp", "fp", "fn", "tn")
TRUTH, SCORE = binary()
LABELS, PROBABILITIES = multiclass(list("abc"))
TAGS = np.array(LABELS)[:, None] == np.array(list("abc"))
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]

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


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report at a phone's width. The test fails if the page complains or asks for anything."""
    page, trouble, path = browser.new_page(viewport={"width": 360, "height": 700}), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_report(result):
        result.save(path)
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
