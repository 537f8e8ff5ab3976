"""Screens at every width: nothing that a reader needs is cut, folded or lost."""

import re
import unicodedata
from collections import Counter
from functools import cache

import numpy as np
import pytest
import reference

import cutline as cl
from cutline.present.outline import Grid, Outline, Section
from cutline.present.terminal import as_text

WIDTHS = [*range(20, 102), 120, 160, 200]
NAMES = {
    "short": ["a", "b", "c", "d"],
    "spaced": [f"United Kingdom of Great Britain, {side} part" for side in ("north", "south", "east", "west")],
    "unbroken": [f"{'Llanfairpwllgwyngyll' * 2}{letter}" for letter in "WXYZ"],
    "numbered": [f"gradient_boosting(rate=0.0{place}25,rounds=1200)" for place in range(4)],
    "chinese": [f"中华人民共和国新疆维吾尔自治区{side}部" for side in "东南西北"],
}
SCREENS = ["slices", "matrix", "compare", "choose", "labels", "check"]
MARKS = {"weak", "too few rows", "holds", "broken", "inconclusive", "misses a bound", "not guaranteed", "shared"}
NUMBER = re.compile(r"[<+-]?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?%?")


@cache
def outline_of(screen, kind):
    names, random = np.array(NAMES[kind]), np.random.default_rng(0)
    labels, scores = reference.binary_sample(4000)
    places = np.append(np.arange(3994) % 3, [3] * 6)
    worse = np.where(places == 1, reference.noisier(scores, 4), scores)
    if screen == "slices":
        return cl.evaluate(labels, worse, by=names[places]).outline()
    if screen == "matrix":
        guesses = np.where(random.random(4000) < 0.8, places, random.integers(0, 4, 4000))
        return cl.evaluate(names[places], predicted=names[guesses]).outline()
    if screen == "compare":
        return cl.compare(labels, {NAMES[kind][0]: scores, NAMES[kind][1]: worse}, by=names[places]).outline()
    if screen == "labels":
        truth = places[:, None] == np.arange(4)
        return cl.choose(truth, (truth + 3 * random.random(truth.shape)) / 4, classes=NAMES[kind]).outline()
    choice = cl.choose(labels, scores, require=["fpr<=0.1", "recall>=0.4"], by=names[places])
    if screen == "choose":
        return choice.outline()
    return cl.check(choice.policy, labels, scores**3, by=names[places]).outline()


def grids_of(outline):
    return [section.grid for section in outline.sections if section.grid]


def texts_of(outline):
    texts = [outline.headline, *outline.context, *outline.notes, *(message for _, message in outline.findings or ())]
    for section in outline.sections:
        texts += [section.title, *section.lines]
    for grid in grids_of(outline):
        texts += [*grid.headers[1:], *(cell for row in grid.rows for cell in row)]
    return texts


def cells_wide(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def table_text(headers, rows, align, width):
    return as_text(Outline("Title", [], None, [Section("key", "", Grid(headers, rows, align))]), width).split("\n")[2:]


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("screen", SCREENS)
def test_every_number_mark_and_letter_appears_at_every_width(screen, kind):
    outline = outline_of(screen, kind)
    texts = texts_of(outline)
    numbers, letters = Counter(NUMBER.findall(" ".join(texts))), Counter("".join("".join(texts).split()))
    marks = Counter(text for text in texts if text in MARKS)
    for width in WIDTHS:
        shown = as_text(outline, width)
        found = Counter(NUMBER.findall(shown))
        assert not numbers - found, width
        assert found.keys() <= numbers.keys(), width
        assert not marks - Counter(re.split(r"\n|  +", shown)), width
        assert not letters - Counter(shown), width
        assert max(map(cells_wide, shown.split("\n"))) <= width


def test_the_screens_show_the_marks():
    shown = {text for screen in SCREENS for text in texts_of(outline_of(screen, "short"))}
    assert shown >= MARKS - {"inconclusive"}


HEADERS = ["slice", "rows", "roc_auc (95%)", "bias", ""]
ROWS = [
    ["Saint Vincent and Nevis", "1,032", "0.712 (0.650 to 0.770)", "+0.007", "weak"],
    ["中国", "87", "0.950 (0.901 to 0.980)", "-0.012", ""],
]


def test_a_table_that_fits_is_aligned_by_terminal_cells():
    assert table_text(HEADERS, ROWS, "lrrrn", 70) == [
        "  slice                     rows           roc_auc (95%)    bias",
        "  Saint Vincent and Nevis  1,032  0.712 (0.650 to 0.770)  +0.007  weak",
        "  中国                        87  0.950 (0.901 to 0.980)  -0.012",
    ]


def test_names_wrap_before_a_table_is_split():
    assert table_text(HEADERS, ROWS, "lrrrn", 60) == [
        "  slice           rows           roc_auc (95%)    bias",
        "  Saint Vincent  1,032  0.712 (0.650 to 0.770)  +0.007  weak",
        "  and Nevis",
        "  中国              87  0.950 (0.901 to 0.980)  -0.012",
    ]


def test_columns_that_do_not_fit_continue_under_the_same_names():
    assert table_text(HEADERS, ROWS, "lrrrn", 52) == [
        "  slice           rows           roc_auc (95%)",
        "  Saint Vincent  1,032  0.712 (0.650 to 0.770)  weak",
        "  and Nevis",
        "  中国              87  0.950 (0.901 to 0.980)",
        "",
        "  slice                      bias",
        "  Saint Vincent and Nevis  +0.007",
        "  中国                     -0.012",
    ]


def test_cells_stack_where_two_columns_do_not_fit():
    assert table_text(HEADERS, ROWS[:1], "lrrrn", 30) == [
        "  Saint Vincent and Nevis",
        "    rows: 1,032",
        "    roc_auc (95%):",
        "    0.712 (0.650 to 0.770)",
        "    bias: +0.007",
        "    weak",
    ]


def test_a_number_wider_than_the_terminal_runs_over():
    outline = Outline("Flag when score>=-1.2345678901234567e-05 holds", [], None, [])
    assert as_text(outline, 20).split("\n") == ["Flag when", "score>=", "-1.2345678901234567e-05", "holds"]


@pytest.mark.parametrize("width", [20, 60, 100])
def test_colour_changes_no_text(width):
    outline = outline_of("slices", "chinese")
    coloured = as_text(outline, width, colour=True)
    assert "\x1b[33mweak-slice:\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == as_text(outline, width)


@pytest.mark.parametrize("width", range(20, 61))
def test_chinese_fills_its_lines_and_keeps_words_and_punctuation_whole(width):
    sentence = "按切片比较时，模型“gradient”的召回率更差（0.436）。请查看这些行的特征和标签，再重新选择阈值。" * 2
    lines = as_text(Outline(sentence, [], None, []), width).split("\n")
    assert "".join(lines) == sentence
    assert all(width - 12 < cells_wide(line) <= width for line in lines[:-1])
    assert not any(line[0] in "，。”）" or line[-1] in "“（" for line in lines)
    assert sum(line.count("gradient") + line.count("0.436") for line in lines) == 4
