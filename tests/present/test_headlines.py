"""A headline says what settles a result, and the next step that it gives is one that works."""

import re

import numpy as np
import pytest
import reference

import cutline as cl

LABELS, SCORES = reference.binary_sample(3000)
BLURRED = reference.noisier(SCORES, 1)
OVER_CONFIDENT = SCORES**4 / (SCORES**4 + (1 - SCORES) ** 4)


def opening(result):
    outline = result.outline()
    return " ".join([outline.headline, *outline.context])


def advised_margin(result):
    return float(re.search(r"margin=([\d.e-]+\d)", opening(result))[1])


def advised_rows(result):
    return int(re.search(r"[Aa]bout ([\d,]+) (?:rows )?in all", opening(result))[1].replace(",", ""))


def test_a_failed_gate_leads_although_the_verdict_is_better():
    models = {"old": BLURRED, "new": OVER_CONFIDENT}
    result = cl.compare(LABELS, models, gate="log_loss", margin=0.01)
    assert (result.verdicts["new"], result.gate) == ("better", "fail")
    headline = "Gate: fail. log_loss is more than 0.01 worse with new than with old"
    assert result.outline().headline == headline
    assert f"<title>{headline}</title>" in result.to_html()
    assert result.to_markdown().startswith(f"## {headline}")
    assert "cutline calibrate" in opening(result)
    margin = advised_margin(result)
    assert cl.compare(LABELS, models, gate="log_loss", margin=margin).gate == "pass"
    assert cl.compare(LABELS, models, gate="log_loss", margin=0.9 * margin).gate != "pass"


def test_a_better_verdict_names_the_metrics_that_are_worse():
    result = cl.compare(LABELS, {"old": BLURRED, "new": OVER_CONFIDENT})
    assert re.match(r"But new is worse in .*log_loss", result.outline().context[0])


@pytest.mark.parametrize("metric", ["roc_auc", "recall", "log_loss"])
@pytest.mark.parametrize(("shift", "outcome"), [(0.4, "pass"), (-0.4, "fail")])
def test_the_rows_or_the_margin_that_are_advised_settle_a_gate(metric, shift, outcome):
    models = {"old": reference.noisier(SCORES, 0.3), "new": reference.noisier(SCORES, 0.7, seed=2)}
    worse = cl.compare(LABELS, models, gate=metric, margin=0).record.gate.worsening["new"]
    if worse.value < 0:
        models = {"old": models["new"], "new": models["old"]}
        worse = cl.compare(LABELS, models, gate=metric, margin=0).record.gate.worsening["new"]
    gate = {"gate": metric, "margin": worse.value + shift * min(worse.value, worse.value - worse.low)}
    result = cl.compare(LABELS, models, **gate)
    assert result.outline().headline.startswith(f"Gate: inconclusive. {metric} ")
    assert f"should {outcome}" in opening(result)
    assert cl.compare(LABELS, models, gate=metric, margin=advised_margin(result)).gate == "pass"
    copies = -(-advised_rows(result) // len(LABELS))
    assert cl.compare(LABELS, models, count=np.full(len(LABELS), copies), **gate).gate == outcome
    assert cl.compare(LABELS, models, count=np.full(len(LABELS), max(1, copies // 8)), **gate).gate == "inconclusive"


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_the_winner_leads_among_several_candidates(metric):
    noises = {"base": 1.5, "worst": 4, "good": 0.8, "best": 0.01}
    result = cl.compare(
        LABELS, {name: reference.noisier(SCORES, noise) for name, noise in noises.items()}, metric=metric
    )
    assert result.outline().headline.startswith("best is better than base")
    tables = [section.key for section in result.outline().sections if section.key.startswith("differences")]
    assert tables == ["differences:best", "differences:good", "differences:worst"]


def test_a_gate_on_several_candidates_says_who_fails_and_who_passes():
    result = cl.compare(
        LABELS, {"base": BLURRED, "up": SCORES, "down": reference.noisier(SCORES, 4)}, gate="auc", margin=0.01
    )
    assert result.outline().headline == "Gate: fail. roc_auc is more than 0.01 worse with down than with base"
    assert "The gate passes up." in result.outline().context


def test_a_check_names_the_requirement_that_is_broken():
    policy = cl.choose(LABELS, SCORES, require=["fpr<=0.1", "recall>=0.3"]).policy
    result = cl.check(policy, LABELS, SCORES**0.3)
    assert result.outline().headline.startswith("Broken: this data shows fpr<=0.1 to be missed")
    assert result.outline().context[0].startswith("Next:")


def test_a_check_that_holds_does_not_hide_a_missed_goal():
    result = cl.check(cl.choose(LABELS, SCORES, require="fpr<=0.1").policy, LABELS, SCORES**3)
    assert result.status == "holds"
    assert result.outline().headline.endswith("But recall is worse than forecast")


def test_the_rows_that_are_advised_settle_a_check():
    policy = cl.choose(LABELS, SCORES, require="fpr<=0.1").policy
    labels, scores = LABELS[1000:1400], SCORES[1000:1400]
    result = cl.check(policy, labels, scores)
    assert result.status == "inconclusive"
    copies = np.full(400, -(-advised_rows(result) // 400))
    assert cl.check(policy, labels, scores, count=copies).status != "inconclusive"


def test_the_margin_that_is_advised_settles_drift():
    result = cl.drift(SCORES[:200], SCORES[200:350])
    assert result.status == "inconclusive"
    assert cl.drift(SCORES[:200], SCORES[200:350], margin=advised_margin(result)).status == "stable"


def test_a_calibration_claims_only_a_gain_that_is_shown():
    assert cl.calibrate(LABELS, OVER_CONFIDENT, method="platt").outline().headline.startswith("With Platt scaling")
    assert cl.calibrate(LABELS, SCORES, method="platt").outline().headline.startswith(("No gain is shown", "Worse"))


def test_a_guarantee_tells_the_population_from_one_batch():
    assert re.search("population's rate.*one batch", opening(cl.choose(LABELS, SCORES, require="fpr<=0.1")))
    assert "population" not in opening(cl.choose(LABELS, SCORES, require="fpr<=0.1", in_sample=True))


def test_a_choice_for_labels_leads_with_its_total_cost():
    truth, scores = reference.label_sample(600)
    choice = cl.choose(truth, scores, cost_fp=1, cost_fn=4, by=np.arange(600) % 2)
    flagged = choice.policy.decide(scores)
    outline = choice.outline()
    name, in_sample, forecast, _ = outline.sections[0].grid.rows[0]
    assert (name, in_sample) == ("cost", f"{(flagged & ~truth).sum() + 4 * (truth & ~flagged).sum():,}")
    assert f"On new data, expect cost {forecast} (" in outline.headline
    each = outline.sections[1].grid
    assert sum(int(row[each.headers.index("cost on this sample")]) for row in each.rows) == int(
        in_sample.replace(",", "")
    )
    assert all("new data" in section.title or "on this sample" in section.title for section in outline.sections[1:])


def test_the_total_cost_of_labels_is_per_period_in_both_columns():
    truth, scores = reference.label_sample(600)
    days = np.datetime64("2025-01-01") + np.arange(600) % 10
    whole, daily = (
        cl.choose(truth, scores, cost_fp=1, cost_fn=4, period=period).outline().sections[0].grid.rows[0]
        for period in (None, (days, "day"))
    )
    assert [float(cell) for cell in daily[1:3]] == pytest.approx([float(cell) / 10 for cell in whole[1:3]], rel=0.01)


def test_a_gate_on_a_total_does_not_ask_for_more_rows():
    models = {"old": BLURRED, "new": reference.noisier(SCORES, 1, seed=2)}
    result = cl.compare(LABELS, models, gate="cost", margin=20, cost_fp=1, cost_fn=4)
    assert result.gate == "inconclusive"
    assert "It is on a total" in opening(result)


def test_a_choice_for_a_tree_leads_with_its_goal():
    labels, scores = reference.class_sample(1500, 4)
    choice = cl.choose(labels, scores, hierarchy={"a": [0, 1], "b": [2, 3]}, require="precision>=0.8")
    outline = choice.outline()
    assert "On new data, expect recall from" in outline.headline
    assert [section.key for section in outline.sections] == ["thresholds", "splits"]
    assert outline.sections[1].title.endswith("on this sample")
    assert all(tile.title.endswith("Recall") for tile in choice._view.first_screen(outline).tiles)
