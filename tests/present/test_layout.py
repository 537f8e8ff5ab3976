"""Every kind of page in real browsers: on a phone and a desktop, by touch, in the dark and on paper."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from awkward_results import NAMES, RESULTS
from firefox import launched

from cutline.messages import speaking

FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
PHONE, DESKTOP = {"width": 390, "height": 664}, {"width": 1280, "height": 800}
# A4 within margins of an inch.
PAPER = {"width": 602, "height": 930}
IN_CHINESE = ["binary", "multiclass", "compare", "choose-period", "drift"]
PAGES = [*((kind, "en") for kind in RESULTS), *((kind, "zh") for kind in IN_CHINESE)]


@pytest.fixture(scope="module")
def address(tmp_path_factory, without_fonts):
    """Gives the address of a kind of page, which is written once, as on a machine with no Chinese font."""
    folder = tmp_path_factory.mktemp("pages")

    @cache
    def written(kind, language):
        with pytest.MonkeyPatch.context() as patch, speaking(language):
            patch.setenv("FONTCONFIG_FILE", without_fonts["FONTCONFIG_FILE"])
            RESULTS[kind]().save(path := folder / f"{kind}-{language}.html")
        return path.as_uri()

    return lambda kind, language="en": written(kind, language)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr")) is None:
        pytest.skip("there is no firefox-esr on PATH")
    with launched(program, tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture
def phone(chromium):
    page = chromium.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    yield page
    page.close()


def shown(page, name):
    return page.inner_text(f"[data-show={name}]")


@pytest.mark.parametrize(("kind", "language"), PAGES)
def test_nothing_is_clipped_or_hidden(phone, address, kind, language):
    phone.goto(address(kind, language))
    assert phone.evaluate("document.documentElement.lang").startswith(language)
    assert phone.locator("svg [aria-label]").count() == 0
    for size, media in [(PHONE, "screen"), (DESKTOP, "screen"), (PAPER, "print")]:
        phone.set_viewport_size(size)
        phone.emulate_media(media=media)
        assert phone.evaluate(FAULTS) == [], size


@pytest.mark.parametrize(("kind", "language"), PAGES)
def test_nothing_is_clipped_or_hidden_in_firefox(firefox, address, kind, language):
    for size in (PHONE, DESKTOP):
        firefox.open(address(kind, language), **size)
        assert firefox.evaluate("() => innerWidth") == size["width"]
        assert firefox.evaluate(FAULTS) == [], size


def test_a_table_that_cannot_stack_is_found_out(phone, address):
    phone.goto(address("multiclass"))
    phone.add_style_tag(content=".cl-table, .cl-figures { container: none !important; }")
    assert any(fault.startswith("sticks out") for fault in phone.evaluate(FAULTS))


def test_charts_give_long_names_whole(phone, address):
    phone.goto(address("multiclass"))
    for title in ("Weakest first", "Confusion matrix", "ROC curve"):
        text = phone.text_content(f"figure[aria-label='{title}']")
        assert [name for name in NAMES if name not in text] == []


def test_a_remark_stands_by_its_row_on_a_phone(phone, address):
    phone.goto(address("choose"))
    for name, remark in [("looser", "misses a bound"), ("in-sample", "not guaranteed")]:
        row = phone.locator("tr", has_text=name)
        box, of_row = row.get_by_text(remark).bounding_box(), row.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= PHONE["width"]
        assert of_row["y"] <= box["y"] < of_row["y"] + of_row["height"]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def swipe(page, x, y, down):
    """Moves a finger straight down the screen, or up where `down` is negative."""
    session = page.context.new_cdp_session(page)
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    for step in range(1, 11):
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x, "y": y + down * step / 10}]}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def roc_in_view(page):
    roc = page.locator("figure[aria-label='ROC curve']")
    roc.evaluate("figure => figure.scrollIntoView({ block: 'end' })")
    return roc


def test_the_dot_follows_a_finger_down_a_steep_curve_with_the_counts_in_view(phone, address):
    phone.goto(address("choose"))
    roc = roc_in_view(phone)
    (x, y), scrolled, found = middle(roc.locator(".handle")), phone.evaluate("scrollY"), int(shown(phone, "tp"))
    swipe(phone, x, y, 70)
    assert phone.evaluate("scrollY") == scrolled
    assert middle(roc.locator(".handle"))[1] == pytest.approx(y + 70, abs=6)
    assert int(shown(phone, "tp")) < found
    for name in ("threshold", "tp", "fp", "fn", "tn", "recall"):
        assert 0 < middle(phone.locator(f"[data-show={name}]"))[1] < roc.bounding_box()["y"]


def test_only_a_tap_between_the_axes_moves_the_dot_and_a_swipe_there_scrolls(phone, address):
    phone.goto(address("choose"))
    roc, chosen = roc_in_view(phone), shown(phone, "threshold")
    for part in (".role-title-text", ".role-legend-label", ".role-axis-title"):
        phone.touchscreen.tap(*middle(roc.locator(f"{part} text").first))
        assert shown(phone, "threshold") == chosen
    phone.touchscreen.tap(*middle(roc))
    assert (tapped := shown(phone, "threshold")) != chosen
    assert shown(phone, "verdict").startswith("Warning")
    scrolled = phone.evaluate("scrollY")
    swipe(phone, *middle(roc), -80)
    phone.wait_for_function("before => scrollY > before", arg=scrolled)
    assert shown(phone, "threshold") == tapped


def test_a_mouse_drags_the_dot_in_firefox(firefox, address):
    dot = """() => {
        const roc = document.querySelector("figure[aria-label='ROC curve']");
        roc.scrollIntoView({ block: "end" });
        const box = roc.querySelector(".handle").getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2];
    }"""
    firefox.open(address("choose"), **DESKTOP)
    x, y = firefox.evaluate(dot)
    firefox.drag(x, y, 60)
    assert firefox.evaluate(dot)[1] == pytest.approx(y + 60, abs=6)


def printed_sheets(page):
    """The words on each sheet, with margins of an inch."""
    if shutil.which("pdftotext") is None:
        pytest.skip("there is no pdftotext on PATH")
    document = page.pdf(format="A4", margin=dict.fromkeys(["top", "right", "bottom", "left"], "1in"))
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=document, capture_output=True, check=True).stdout
    return ["".join(sheet.split()) for sheet in text.decode().split("\f")]


def test_paper_gets_the_threshold_in_force_wherever_the_slider_is(phone, address):
    phone.goto(address("choose"))
    untouched = printed_sheets(phone)
    assert f"{shown(phone, 'tp')}truepositives" in "".join(untouched)
    phone.press("#stop", "Home")
    assert printed_sheets(phone) == untouched
    assert phone.input_value("#stop") == "0"


@pytest.mark.parametrize("kind", ["slices", "multiclass", "compare", "choose-period", "check", "drift"])
def test_a_short_table_stays_on_one_sheet(phone, address, kind):
    phone.goto(address(kind))
    # Each table gets a mark at both ends, which takes no room.
    tables = phone.evaluate(
        """() => [...document.querySelectorAll(".cl-short:not(details *) tbody")].map((body, place) => {
            for (const [row, end] of [[body.firstElementChild, "a"], [body.lastElementChild, "z"]]) {
                row.firstElementChild.insertAdjacentHTML("afterbegin", `<i style="font-size: 1px">@${place}${end}</i>`);
            }
        }).length"""
    )
    sheets = printed_sheets(phone)
    assert tables > 1
    for place in range(tables):
        assert any(f"@{place}a" in sheet and f"@{place}z" in sheet for sheet in sheets), place
    if kind == "slices":
        assert re.search(r"\d+morearenotshown", "".join(sheets))


def test_the_dark_scheme_reaches_the_charts_but_not_paper(phone, address):
    def lightness(selector, name):
        colour = phone.locator(selector).first.evaluate("(node, name) => getComputedStyle(node)[name]", name)
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765

    phone.goto(address("choose"))
    for media, dark in [("screen", True), ("print", False)]:
        phone.emulate_media(media=media, color_scheme="dark")
        assert (lightness("body", "backgroundColor") < 0.2) == dark
        for selector, name in [("h1", "color"), (".role-title-text text", "fill"), (".role-axis-label text", "fill")]:
            assert (lightness(selector, name) > 0.6) == dark


@pytest.mark.parametrize("kind", ["choose", "choose-millions", "choose-review"])
def test_the_charts_stay_put_as_the_slider_moves(phone, address, kind):
    phone.goto(address(kind))
    heights = phone.evaluate(
        """() => {
        const slider = document.getElementById("stop");
        return Array.from({ length: Number(slider.max) + 1 }, (_, stop) => {
            slider.value = stop;
            slider.dispatchEvent(new Event("input"));
            return document.querySelector(".panel").offsetHeight;
        });
    }"""
    )
    assert len(set(heights)) == 1
