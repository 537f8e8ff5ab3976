import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import logit

import cutline as cl
from cutline.streaming import coarse, file_engine


def sample(rows=3000, digits=12, seed=0):
    random = np.random.default_rng(seed)
    score = random.beta(1, 6, rows).clip(0.01, 0.99).round(digits)
    return (random.random(rows) < score).astype(int), score


def bands_of(*arguments, **options):
    return cl.evaluate(*arguments, **options).to_frame("bands")


def assert_same(first, second):
    assert_frame_equal(first, second, rel_tol=1e-7, abs_tol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [12, 2, 1])
def test_every_column_agrees_with_brute_force(digits, weighted):
    label, score = sample(digits=digits)
    weight = np.random.default_rng(1).uniform(0.2, 3, len(label)) if weighted else np.ones(len(label))
    bands = cl.evaluate(label, score, bands=10, weight=weight if weighted else None).to_dict()["bands"]
    assert sum(band["rows"] for band in bands) == len(label)
    for band in bands:
        riskier = score >= band["min_score"]
        inside = riskier & (score <= band["max_score"])
        rate, recall = np.average(label[inside], weights=weight[inside]), np.average(riskier, weights=weight * label)
        expected = {
            "rows": inside.sum(),
            "positives": label[inside].sum(),
            "mean_score": np.average(score[inside], weights=weight[inside]),
            "lift": rate / np.average(label, weights=weight),
            "cumulative_share": np.average(riskier, weights=weight),
            "cumulative_recall": recall,
            "ks": abs(recall - np.average(riskier, weights=weight * (1 - label))),
            "rate_below": None if riskier.all() else np.average(label[~riskier], weights=weight[~riskier]),
        }
        assert {name: band[name] for name in expected} == pytest.approx(expected)
        assert band["rate"]["value"] == pytest.approx(rate)
        if not weighted:
            test = stats.binomtest(band["positives"], band["rows"], band["mean_score"], alternative="greater")
            assert band["p_value"] == pytest.approx(test.pvalue)
            method = "wilson" if band["rate"]["method"] == "Wilson" else "exact"
            ends = stats.binomtest(band["positives"], band["rows"]).proportion_ci(method=method)
            assert (band["rate"]["low"], band["rate"]["high"]) == pytest.approx(ends)


def test_bands_are_as_even_as_ties_allow():
    assert bands_of(*sample(), bands=10)["rows"].to_list() == [300] * 10
    result = cl.evaluate([0] * 95 + [1] * 5, [0.0] * 95 + [0.9] * 5, bands=10)
    assert result.to_frame("bands")["rows"].to_list() == [5, 95]
    assert "number 2 and not 10" in result.notes[-1]
    assert bands_of([0, 1, 1], [0.2, 0.4, 0.9], bands=10)["rows"].to_list() == [1, 1, 1]


def test_grades_come_riskiest_first_whatever_their_names():
    label, score = sample()
    grade = np.array(["AAA", "AA", "A", "BBB", None])[np.searchsorted([0.03, 0.1, 0.2, 0.4], score)]
    bands = bands_of(label, score, bands=grade.tolist())
    assert bands["name"].to_list() == ["(empty)", "BBB", "A", "AA", "AAA"]
    assert bands["positives"][1] == label[grade == "BBB"].sum()


def test_other_scales_give_the_same_bands():
    label, score = sample()
    plain = bands_of(label, score, bands=5).drop("min_score", "max_score")
    assert_same(plain, bands_of(label, logit(score), logits=True, bands=5).select(plain.columns))
    assert_same(plain, bands_of(label, 100 * score, scale="percent", bands=5).select(plain.columns))
    points = bands_of(label, 800 - 500 * score, lower_is_positive=True, bands=5)
    assert "p_value" not in points.columns
    assert points["positives"].equals(plain["positives"])
    assert points["mean_score"].to_numpy() == pytest.approx(800 - 500 * plain["mean_score"].to_numpy())
    assert (points["min_score"] < points["max_score"]).all()


def test_counts_and_tallies_equal_repeated_rows():
    label, score = sample(400)
    count = 1 + np.arange(400) % 5
    repeated = bands_of(label.repeat(count), score.repeat(count), bands=7)
    assert_same(repeated, bands_of(label, score, count=count, bands=7))
    assert_same(repeated, bands_of(cl.Tally.from_scores(label, score, count=count), bands=7))


def test_copies_in_one_cluster_are_no_new_evidence():
    label, score = sample()
    once = bands_of(label, score, bands=4)
    copied = bands_of(label.repeat(9), score.repeat(9), cluster=np.arange(3000).repeat(9), bands=4)
    assert copied["rate_high"].to_numpy() == pytest.approx(once["rate_high"].to_numpy(), abs=0.003)
    assert copied["p_value"].to_numpy() == pytest.approx(once["p_value"].to_numpy(), abs=0.05)


def test_a_band_with_no_negatives_allows_for_a_heavy_one():
    label, score = np.array([1] * 20 + [0, 1] * 20), np.repeat([0.9, 0.1], [20, 40])
    bands = bands_of(label, score, weight=np.where(label, 1, 100), bands=score)
    assert bands["rate"][0] == 1
    assert bands["rate_low"][0] < 0.1


@pytest.mark.parametrize(
    "options", [{"bands": 10}, {"bands": "grade"}, {"bands": 4, "weight": "w"}, {"bands": 4, "prevalence": 0.01}]
)
def test_streamed_bands_are_exact(tmp_path, monkeypatch, options):
    label, score = sample(20_000)
    columns = {"y": label, "p": score, "grade": np.searchsorted([0.05, 0.2], score), "w": 1 + np.arange(20_000) % 3}
    pl.DataFrame(columns).sort("grade").write_parquet(path := tmp_path / "rows.parquet")
    monkeypatch.setattr(file_engine, "_CELLS_IN_A_BATCH", 1)
    monkeypatch.setattr(coarse, "_MOST_SHAPING_EDGES", 64)
    assert_same(*(bands_of("y", "p", data=path, stream=stream, **options) for stream in (False, True)))


def test_a_grade_that_misses_its_probability_is_named_though_the_whole_is_sound():
    rows, stated, defaults = [250, 5000, 5000], [0.003, 0.05, 0.2], [8, 250, 1000]
    label = np.concatenate([np.arange(size) < count for size, count in zip(rows, defaults, strict=True)])
    result = cl.evaluate(label, np.repeat(stated, rows), bands=np.repeat(["A", "B", "C"], rows))
    (text,) = (finding.message for finding in result.findings if finding.code == "miscalibrated-band")
    assert '"A" (3.2% positive, where 0.3% was stated)' in text
    assert result.to_frame("bands")["status"].to_list() == [None, None, "above"]


def test_many_sound_bands_seldom_give_a_finding():
    flagged = [bands_of(*sample(5000, seed=seed), bands=100)["status"].count() > 0 for seed in range(30)]
    assert sum(flagged) <= 1


@pytest.mark.parametrize("label", [[0, 0, 0, 0], [1, 1, 1, 1]])
def test_one_class_leaves_figures_undefined(label):
    result = cl.evaluate(label, [0.0, 0.2, 0.6, 1.0], bands=2)
    assert [band["ks"] for band in json.loads(result.to_json())["bands"]] == [None, None]
    assert "riskiest first" in repr(result)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"bands": 1}, "2 or more"),
        ({"bands": 2.5}, "whole number"),
        ({"bands": 5000}, "too many bands"),
        ({"bands": np.arange(3000)}, "too many bands"),
        ({"bands": 4, "score": None, "predicted": np.arange(3000) % 2}, "no scores"),
    ],
)
def test_bands_that_cannot_be_made_are_refused(options, complaint):
    label, score = sample()
    with pytest.raises(cl.InputError, match=complaint):
        cl.evaluate(label, **{"score": score} | options)


def test_the_ks_chart_marks_the_statistic_and_joins_the_page_only_with_bands():
    label, score = sample()
    result = cl.evaluate(label, score, bands=10)
    statistic = stats.ks_2samp(score[label == 1], score[label == 0]).statistic
    assert f"{statistic:.3f}" in result.plot("ks").title.subtitle
    assert 'aria-label="KS chart"' in result.to_html()
    assert "bands" not in cl.evaluate(label, score).to_dict()
