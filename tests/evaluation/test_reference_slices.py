"""What slices show, and their differences from a reference."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binomtest, ks_2samp, ttest_rel

import cutline as cl

generator = np.random.default_rng(4)
ROWS = 1800
GROUP = np.array(["a", "b", "c"])[np.arange(ROWS) % 3]
LABELS = generator.random(ROWS) < 0.3
SCORES = expit(generator.normal(size=ROWS) + np.where(GROUP == "c", 0.8, 2) * LABELS - 1)
TABLE = pl.DataFrame({"y": LABELS, "p": SCORES, "g": GROUP, "half": np.arange(ROWS) % 2})
COSTLY = ["ks", "ece", "brier_miscalibration", "calibration_slope", "calibration_intercept"]


def slices(**options):
    return cl.evaluate("y", "p", **{"data": TABLE, "by": "g"} | options).to_dict()["slices"]["g"]


def wilson(hits):
    return hits.mean(), *binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")


@pytest.mark.parametrize("stream", [False, True])
def test_a_slice_has_its_positives_and_whatever_is_asked(stream, tmp_path):
    TABLE.write_parquet(tmp_path / "rows.parquet")
    for name, part in slices(data=tmp_path / "rows.parquet", metric=COSTLY, stream=stream).items():
        labels, scores = LABELS[name == GROUP], SCORES[name == GROUP]
        assert part["positives"] == labels.sum()
        assert [part["base_rate"][end] for end in ("value", "low", "high")] == pytest.approx(wilson(labels))
        assert part["metrics"]["ks"]["value"] == pytest.approx(ks_2samp(scores[labels], scores[~labels]).statistic)
        alone = cl.evaluate(labels, scores)
        for metric in COSTLY:
            assert part["metrics"][metric]["value"] == pytest.approx(alone[metric].value, abs=1e-6)


def test_the_screen_shows_what_is_asked():
    screen = cl.evaluate("y", "p", data=TABLE, by="g", metric="ks", reference="a").to_markdown().partition("# By g")[2]
    assert all(word in screen for word in ("positives", "| ks", "against"))
    assert "precision" not in screen


def test_a_difference_of_shares_is_newcombes():
    flags = SCORES >= 0.5
    (ours, our_low, our_high), (base, low, high) = (wilson(flags[LABELS & (name == GROUP)]) for name in "ca")
    gap = slices(reference="a")["c"]["differences"]["recall"]
    assert gap["value"] == pytest.approx(ours - base)
    assert gap["low"] == pytest.approx(ours - base - np.hypot(ours - our_low, high - base))
    assert gap["high"] == pytest.approx(ours - base + np.hypot(our_high - ours, base - low))
    assert gap["p_value"] < 0.001 < 0.05 < slices(reference="a")["b"]["differences"]["recall"]["p_value"]


def test_the_ratio_of_flag_rates_is_near_katzs():
    ours, base = ((SCORES >= 0.5)[name == GROUP] for name in "ca")
    reach = 1.96 * np.sqrt(1 / ours.sum() + 1 / base.sum() - 2 / 600)
    parts = slices(reference="a")
    ratio = [parts["c"]["flag_rate_ratio"][end] for end in ("value", "low", "high")]
    assert ratio == pytest.approx(ours.mean() / base.mean() * np.exp([0, -reach, reach]), rel=0.005)
    assert parts["a"]["flag_rate_ratio"]["value"] == 1
    assert parts["a"]["differences"]["roc_auc"]["high"] == 0


def test_slices_with_no_flags_or_no_positives():
    labels, group = np.array([1, 0, 1, 0] * 10 + [0] * 30), ["full"] * 40 + ["none"] * 30

    def against(reference):
        result = cl.evaluate(labels, 0.1 + 0.8 * labels, by=group, reference=reference)
        assert repr(result)
        return result.to_dict()["slices"]["by"]

    none = against("full")["none"]
    assert none["flag_rate_ratio"]["value"] == none["flag_rate_ratio"]["low"] == 0 < none["flag_rate_ratio"]["high"] < 1
    assert none["differences"]["recall"]["reason"] == "there are no positive rows"
    full = against("none")["full"]
    assert full["flag_rate_ratio"]["reason"] == "the reference has no flagged row"
    assert full["differences"]["recall"]["reason"].startswith("in the reference")


def test_clusters_that_span_slices_pair_them():
    later, order = expit(np.log(SCORES / (1 - SCORES)) + generator.normal(size=ROWS)), generator.permutation(2 * ROWS)
    columns = {"y": np.tile(LABELS, 2), "p": np.append(SCORES, later), "id": np.tile(np.arange(ROWS), 2)}
    table = pl.DataFrame(columns | {"g": np.repeat(["first", "later"], ROWS)})[order]
    tuned = "recall at fpr<=20%"
    gaps = slices(data=table, cluster="id", reference="first", metric=tuned)["later"]["differences"]
    paired = cl.compare(LABELS, {"first": SCORES, "later": later}, metric=tuned).differences["later"]
    for name in ("roc_auc", "recall", "f1", "brier", "average_precision"):
        assert gaps[name]["std_error"] == pytest.approx(paired[name].std_error, rel=0.12), name
    assert gaps[tuned]["std_error"] == pytest.approx(paired[tuned].std_error, rel=0.3)
    apart = slices(data=table, reference="first")["later"]["differences"]
    assert gaps["roc_auc"]["std_error"] < 0.75 * apart["roc_auc"]["std_error"]


def test_paired_slices_that_agree_may_still_differ_on_a_few_rows():
    labels, flags = np.tile(np.arange(200) < 100, 2), np.tile(np.arange(200) % 2, 2)
    options = {"by": np.repeat([0, 1], 200), "reference": 0, "cluster": np.tile(np.arange(200), 2)}
    gap = cl.evaluate(labels, predicted=flags, **options).to_dict()["slices"]["by"]["1"]["differences"]["recall"]
    assert 0.03 <= gap["high"] <= 0.05


def test_so_they_do_among_several_classes():
    truth = generator.integers(3, size=600)
    first = np.where(generator.random(600) < 0.6, truth, 0)
    later = np.where(generator.random(600) < 0.8, first, 1)
    options = {"by": np.repeat([0, 1], 600), "reference": 0, "cluster": np.tile(np.arange(600), 2)}
    result = cl.evaluate(np.tile(truth, 2), predicted=np.append(first, later), **options)
    gap = result.to_dict()["slices"]["by"]["1"]["differences"]["accuracy"]
    ends = ttest_rel((later == truth) * 1.0, (first == truth) * 1.0).confidence_interval()
    assert (gap["low"], gap["high"]) == pytest.approx(ends, abs=0.002)


def test_a_reference_finds_its_column():
    def references(reference):
        frame = cl.evaluate("y", "p", data=TABLE, by=["g", "half"], reference=reference).to_frame("differences")
        return dict(frame.select("by", "reference").unique().rows())

    assert references("B") == {"g": "b"}
    assert references(["g=c", 1.0]) == {"g": "c", "half": "1"}
    with pytest.raises(cl.InputError, match='There are "a"'):
        references("z")
    with pytest.raises(cl.InputError, match="two references"):
        references(["a", "b"])
    with pytest.raises(cl.InputError, match="needs by="):
        cl.evaluate(LABELS, SCORES, reference="a")


def test_the_frames_and_the_page_hold_the_same_figures():
    result = cl.evaluate("y", "p", data=TABLE.with_columns(g="<i>" + pl.col("g")), by="g", reference="<i>a")
    part = result.to_dict()["slices"]["g"]["<i>c"]
    ratio = result.to_frame("differences").filter(slice="<i>c", metric="flag_rate_ratio")
    assert ratio["low"].item() == part["flag_rate_ratio"]["low"]
    assert result.to_frame("base_rates").filter(slice="<i>c")["positives"].item() == part["positives"]
    page = result.to_html()
    assert "flag_rate_ratio" in page
    assert "<i>a" not in page
