"""A new kind of result needs only a view, and all that a view says can be translated."""

import gettext
import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import cutline as cl
from cutline.api.results import Result
from cutline.messages import Voice, message
from cutline.metrics.catalogue import lookup
from cutline.present.charts.style import marks, titled
from cutline.present.glossary import explanation
from cutline.present.outline import About, Grid, Outline, Section
from cutline.present.terminal import as_text
from cutline.present.terms import TERMS
from cutline.present.view import View
from cutline.present.views import VIEWS


@dataclass
class Drift:
    shifts: dict


def shift_chart(record, *, title="Shifts"):
    return titled([marks(x=list(record.shifts.values())).mark_tick().encode(x="x:Q")], title)


class DriftView(View[Drift]):
    kind = message("Drift")

    def outline(self):
        grid = Grid(["month", "shift"], [[month, str(shift)] for month, shift in self.record.shifts.items()], "lr")
        return Outline(message("The scores moved"), [], None, [Section("shifts", message("By month"), grid)])

    def charts(self, of=None):
        return {"shifts": partial(shift_chart, self.record)}


class DriftResult(Result):
    record, about = Drift({"May": 0.1, "June": 0.4}), About()

    def _tables(self):
        return {}

    def to_dict(self):
        return self.record.shifts


def test_a_registered_view_gives_the_screen_markdown_page_and_charts(monkeypatch):
    monkeypatch.setitem(VIEWS, "Drift", f"{__name__}:DriftView")
    result = DriftResult()
    for text in (repr(result), result.to_markdown(), result._repr_html_(), page := result.to_html()):
        assert "The scores moved" in text
        assert "June" in text
    assert page.count('aria-label="Shifts"><svg') == 1
    assert result.plot("shifts", title="Moves").title.text == "Moves"
    with pytest.raises(cl.InputError, match='This result has "shifts"'):
        result.plot("roc")


class Wordless(gettext.NullTranslations):
    """Translates a template to its fields alone, so that any English that is left was never a message."""

    def gettext(self, template):
        return " ".join(re.findall(r"\{(?!--)[^}]*\}", template)) or "-"

    def ngettext(self, one, many, count):
        return self.gettext(one)


def results():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, (400, 3))
    scores = 1 / (1 + np.exp(-3 * logits))
    truth = random.random((400, 3)) < 1 / (1 + np.exp(-logits))
    chances = np.exp(3 * logits) / np.exp(3 * logits).sum(axis=1, keepdims=True)
    classes = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    label, score, weight = truth[:, 0], scores[:, 0], random.choice([1.0, 3.0], 400)
    choice = cl.choose(label, score, require="recall>=0.6")
    return {
        "binary": cl.evaluate(label, score, weight=weight, cluster=np.arange(400) % 9, by={"G": classes}),
        "bands": cl.evaluate(label, score, weight=weight, bands=4, metric="net_benefit"),
        "mistakes": cl.mistakes(label * 1, score, cost_fp=1, cost_fn=3),
        "few rows": cl.evaluate(label[:8], 1 - score[:8]),
        "multiclass": cl.evaluate(classes, chances),
        "multilabel": cl.evaluate(truth, scores),
        "choice": choice,
        "calibration": cl.calibrate(label, score),
        "calibration of classes": cl.calibrate(classes, chances, method="platt"),
        "choice by label": cl.choose(truth, scores),
        "check": cl.check(choice.policy, label, score),
        "check without labels": cl.check(choice.policy, score=score),
        "drift": cl.drift(choice.policy, score**3, by={"G": classes}),
        "drift by label": cl.drift(scores, scores[::2], threshold=0.5),
        "comparison": cl.compare(label, {"A": score, "B": scores[:, 1]}, gate="roc_auc", margin=0.01),
    }


def english_in(outline):
    """The words that outlast translation, apart from the names of metrics and the codes of findings."""
    text = as_text(outline.in_voice(Voice(shell=False, translations=Wordless())), 1000)
    words = re.findall(r"[A-Za-z][a-z_0-9]{2,}", re.sub(r"(?m)^  [a-z-]+:", "", text))
    return {word for word in words if lookup(word) is None}


def test_no_english_outlasts_translation():
    # A rule names the score column, and advice names calls and keywords.
    names = {"score", "drift", "policy", "new", "margin", "to_text", "everything", "True", "lower_is_positive"}
    names |= {"top", "output"}
    left = {name: english_in(result._view.outline()) - names for name, result in results().items()}
    assert {name: words for name, words in left.items() if words} == {}


@pytest.mark.parametrize("name", [*TERMS, "recall", "ks"])
def test_an_explanation_is_all_messages(name):
    assert english_in(explanation(name)) <= {name, name.upper()}
