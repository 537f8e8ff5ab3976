"""Markdown keeps a user's text plain on GitHub, and fits in a comment."""

import html
import re

import pytest
import reference
from markdown_it import MarkdownIt

import cutline as cl
from cutline.present.markdown import as_markdown, escaped
from cutline.present.outline import Grid, Outline, Section

LONGEST = 65_536
# What GitHub looks for in the text once it is rendered.
LINKED = re.compile(r"#\d|@\w|://|www\.\w|gh-\d|cve-\d|:\w+:|\b[0-9a-f]{7,40}\b", re.IGNORECASE)
NAMES = [
    *("#12", "org/repo#12", "GH-12", "CVE-2021-44228", "@name", "@org/team", "a@b.com", "https://a.b/c", "WWW.a.com"),
    *(":smile:", "9b100ed", "12. item", "- item", "> quote", ">=3", "# title", "**bold**", "_a_", "a|b", "`code`"),
    *("[a](b)", "![a](b)", "<b>", "&amp;", "$x$", "~~gone~~", "a\\", "中文#1"),
]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_plain_text(name):
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(escaped(name))
    text = html.unescape(re.fullmatch(r"<p>([^<]*)</p>\n", rendered)[1])
    assert text.replace("\u2060", "") == name
    assert not LINKED.search(text)


@pytest.mark.parametrize(
    "figure", ["1.2345678e-05", "0.12345678", "-0.003 (-0.012 to +0.006)", "fpr<=0.01", "f1_macro"]
)
def test_a_figure_can_be_copied(figure):
    assert escaped(figure) == figure


def test_a_thousand_slices_fit_and_say_what_is_left_out():
    labels, scores = reference.binary_sample(20_000)
    slices = [f"customer segment number {place % 1000}" for place in range(20_000)]
    text = cl.evaluate(labels, scores, by=slices).to_markdown(everything=True, title="Release 3")
    assert LONGEST - 300 < len(text) <= LONGEST
    left_out = int(re.search(r"(\d+) more rows are left out", text)[1])
    assert text.count("| customer segment number") + left_out == 1000
    assert "| calibration_slope |" in text


@pytest.mark.parametrize(
    "outline",
    [
        Outline("x" * 70_000, [], None, []),
        Outline("Title", ["A sentence of 12345 letters."] * 5000, None, []),
        Outline("Title", [], None, [Section("key", "", Grid(["name"], [["*" * 20_000]] * 9, "l"))]),
        Outline("Title", [], None, [Section("key", "Part", Grid(["name"], [["row"]] * 9, "l"))] * 3000),
    ],
)
def test_any_outline_fits(outline):
    text = as_markdown(outline)
    assert len(text) <= LONGEST
    assert text.endswith("The rest is left out, so that this fits in a comment.\n")
