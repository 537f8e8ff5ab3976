"""Totals under a prevalence or weights, and what a refusal says of more rows."""

import re

import numpy as np
import pytest
from check_cases import binary

import cutline as cl

ROWS = binary(4000, share=0.05)
BASE = "er 4,000 production rows, at 20% positive"


@pytest.mark.parametrize("form", ["memory", "stream", "tally"])
def test_totals_are_for_as_many_production_rows_as_the_file_has(form, tmp_path):
    ROWS.write_parquet(tmp_path / "rows.parquet")
    given = {"label": "y", "score": "p", "data": tmp_path / "rows.parquet"}
    given = {"label": cl.Tally.from_scores(**given)} if form == "tally" else given | {"stream": form == "stream"}
    result = cl.evaluate(**given, prevalence=0.2, threshold=0.1, cost_fp=1, cost_fn=7)
    labels, flagged = ROWS["y"].to_numpy() == 1, ROWS["p"].to_numpy() >= 0.1
    tp, fp = 800 * flagged[labels].mean(), 3200 * flagged[~labels].mean()
    assert [result[name].value for name in ("flagged", "cost")] == pytest.approx([tp + fp, fp + 7 * (800 - tp)])
    assert result.to_dict()["production_rows"] == 4000


@pytest.mark.parametrize("bound", ["recall>=0.9", "fpr<=0.01"])
def test_a_guarantee_within_one_class_is_the_same_at_any_prevalence(bound):
    plain = cl.choose("y", "p", data=ROWS, require=bound)
    for prevalence in (1e-6, 0.003, 0.9):
        choice = cl.choose("y", "p", data=ROWS, require=bound, prevalence=prevalence)
        assert (choice.threshold, choice.to_dict()["requirements"][0]["guarantee"]) == (plain.threshold, "exact")


@pytest.mark.parametrize(("options", "base"), [({"prevalence": 0.2}, BASE), ({"weight": "w"}, "y weight, out of")])
def test_re_weighted_figures_state_their_base(options, base):
    given = {"data": ROWS, "cost_fp": 5, "cost_fn": "amount", **options}
    choice = cl.choose("y", "p", require="flagged<=600", **given)
    results = [choice, cl.evaluate("y", "p", **given), cl.check(choice.policy, **given)]
    texts = [form for result in results for form in (str(result), result.to_markdown(), result._repr_html_())]
    for bounds in ("recall>=0.999", ["recall>=0.99", "fpr<=0.01"]):
        with pytest.raises(cl.Infeasible) as refusal:
            cl.choose("y", "p", require=bounds, **given)
        texts.append(str(refusal.value))
    for text in (" ".join(text.split()) for text in texts):
        assert base in text
        assert not re.search("this sample|holds exactly", text)


def refusal_of(*arguments, **options):
    with pytest.raises(cl.Infeasible) as refusal:
        cl.choose(*arguments, **options)
    return str(refusal.value)


def test_one_flagged_row_gives_no_figure_and_no_verdict():
    labels = np.tile([0, 0, 1], 100)
    for top_rows in ([], [1, 1, 1, 0]):
        text = refusal_of([*labels, *top_rows], np.arange(300 + len(top_rows)), require="precision>=0.9")
        assert "too little" in text
        assert "more positives" not in text


def test_a_projection_is_rounded_and_about_right():
    labels, scores = np.repeat([0, 1, 0, 1], [500, 54, 4, 96]), np.repeat([0.1, 0.1, 0.9, 0.9], [500, 54, 4, 96])
    needed = int(re.search(r"roughly (\d+) more positives", refusal_of(labels, scores, require="precision>=0.94"))[1])
    assert needed % 10 == 0
    times = 1 - (-needed // 150)
    cl.choose(labels, scores, count=np.full(654, times), require="precision>=0.94")
    refusal_of(labels, scores, count=np.full(654, times - 2), require="precision>=0.94")


@pytest.mark.parametrize("options", [{"weight": "w"}, {"cluster": "user"}])
def test_rows_are_effective_under_weights_or_clusters(options):
    assert "more effective positives (2,995 in all)" in refusal_of(
        "y", "p", data=ROWS, require="recall>=0.999", **options
    )


def test_more_rows_are_ruled_out_only_on_evidence():
    bounds = ["recall>=0.95", "fpr<=0.05"]
    assert "would not help" in refusal_of("y", "p", data=ROWS, require=bounds)
    assert "too little" in refusal_of([0, 1, 0, 1, 0, 1], [1, 2, 3, 4, 5, 6], require=bounds)
