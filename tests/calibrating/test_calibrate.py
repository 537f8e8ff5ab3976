"""`calibrate` against scikit-learn and against probabilities that are known."""

import json

import calibration_cases as cases
import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import expit, logit, softmax
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss, roc_auc_score

import cutline as cl
from cutline.streaming import sampling

METHODS = ["platt", "isotonic", "temperature"]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("distortion", cases.DISTORTIONS)
def test_held_out_loss_is_near_the_true_probabilities(distortion):
    fit = cl.calibrate(*cases.binary(10_000, distortion)[:2])
    labels, scores, true = cases.binary(50_000, distortion, seed=1)
    mapped = fit.policy.probabilities(scores)
    assert log_loss(labels, mapped) < 1.02 * log_loss(labels, true)
    assert fit.after["log_loss"].low < log_loss(labels, mapped) < fit.after["log_loss"].high
    assert roc_auc_score(labels, mapped) == pytest.approx(roc_auc_score(labels, scores), abs=1e-9)


@pytest.mark.parametrize(
    ("distortion", "method"),
    [("none", "none"), ("too sharp", "temperature"), ("timid and shifted", "platt"), ("warped", "isotonic")],
)
def test_the_simplest_adequate_method_is_kept(distortion, method):
    labels, scores, _ = cases.binary(10_000, distortion)
    fit = cl.calibrate(labels, scores)
    assert fit.method == method
    assert ("no-map-helps" in codes(fit)) == (method == "none") == (fit.policy.probabilities(scores) == scores).all()


@pytest.mark.parametrize("rows", [300, 200_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_platt_and_the_loss_before_are_scikit_learns(rows, weighted):
    labels, scores, _ = cases.binary(rows, "timid and shifted")
    weights = np.random.default_rng(1).uniform(0.5, 1.5, rows) if weighted else None
    fit = cl.calibrate(labels, scores, method="platt", weight=weights)
    slope, intercept = _sigmoid_calibration(logit(scores), labels, weights)
    assert fit.policy.probabilities(scores) == pytest.approx(expit(-slope * logit(scores) - intercept), abs=1e-3)
    assert fit.before["log_loss"].value == pytest.approx(log_loss(labels, scores, sample_weight=weights))


def test_isotonic_follows_scikit_learns():
    labels, scores, _ = cases.binary(100_000, "warped")
    theirs = IsotonicRegression().fit_transform(scores, labels)
    assert np.abs(cl.calibrate(labels, scores, method="isotonic").policy.probabilities(scores) - theirs).mean() < 0.008


@pytest.mark.parametrize("rows", [3000, 150_000])
def test_a_temperature_for_classes_is_the_likeliest(rows):
    labels, scores, _ = cases.multiclass(rows)

    def loss(factor):
        return -np.log(softmax(factor * np.log(scores), axis=1)[np.arange(rows), labels]).mean()

    fit = cl.calibrate(labels, scores, method="temperature")
    best = optimize.minimize_scalar(loss, bounds=(0.1, 2)).x
    assert fit.to_dict()["lines"]["0"]["slope"] == pytest.approx(best, 2e-3)
    assert fit.before["brier"].value == pytest.approx(cl.evaluate(labels, scores)["brier"].value)


@pytest.mark.parametrize("form", ["probabilities", "logits", "margins", "percent"])
def test_classes_with_other_shares_need_platts_shifts(form):
    shape, options = {
        "probabilities": (lambda scores: scores, {}),
        "logits": (np.log, {"logits": True}),
        "margins": (lambda scores: 50 * np.log(scores) + 300, {}),
        "percent": (lambda scores: 100 * scores, {"scale": "percent"}),
    }[form]
    labels, scores, _ = cases.multiclass(10_000, tilt=1)
    fit = cl.calibrate(labels, shape(scores), **options)
    labels, scores, true = cases.multiclass(20_000, tilt=1, seed=1)
    assert fit.method == "platt"
    assert log_loss(labels, fit.policy.probabilities(shape(scores))) < 1.005 * log_loss(labels, true)


def test_each_label_gets_its_own_curve_from_its_known_cells():
    labels, scores, _ = cases.multilabel(4000)
    gappy = np.where(np.random.default_rng(0).random(labels.shape) < 0.3, -1, labels)
    mapped = cl.calibrate(gappy, scores, ignore_label=-1, method="platt").policy.probabilities(scores)
    for place, known in enumerate(gappy.T >= 0):
        alone = cl.calibrate(labels[known, place], scores[known, place], method="platt")
        assert mapped[:, place] == pytest.approx(alone.policy.probabilities(scores[:, place]), abs=2e-3)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (logit, {"logits": True}),
        (np.log, {"scale": "log"}),
        (lambda scores: 100 * scores, {"scale": "percent"}),
        (lambda scores: 500 - 20 * logit(scores), {"lower_is_positive": True}),
        (lambda scores: 0.5 + logit(scores) / 100, {"scale": "other"}),
    ],
)
def test_every_scale_gives_the_same_probabilities_also_once_saved(shape, options, tmp_path):
    labels, scores, _ = cases.binary(1000, "timid and shifted")
    cl.calibrate(labels, shape(scores), method="platt", **options).policy.save(tmp_path / "map.json")
    plain = cl.calibrate(labels, scores, method="platt").policy.probabilities(scores)
    assert cl.Policy.load(tmp_path / "map.json").probabilities(shape(scores)) == pytest.approx(plain, abs=1e-4)
    assert json.loads((tmp_path / "map.json").read_text())["format"] == 2


@pytest.mark.parametrize("method", METHODS)
def test_counts_are_repeated_rows_and_weights_have_no_unit(method):
    labels, scores, _ = cases.binary(400, "rounded votes")
    counts = np.random.default_rng(0).integers(1, 9, 400)

    def mapped(*rows, **options):
        return cl.calibrate(*rows, method=method, **options).policy.probabilities(scores)

    assert mapped(labels, scores, count=counts) == pytest.approx(mapped(labels.repeat(counts), scores.repeat(counts)))
    assert mapped(labels, scores, weight=counts * 1e-80) == pytest.approx(mapped(labels, scores, weight=counts))


def test_counted_rows_are_shared_among_the_folds():
    fit = cl.calibrate([0, 1] * 3, [0.1, 0.1, 0.5, 0.5, 0.9, 0.9], count=[9000, 1000, 8900, 1100, 2000, 8000])
    assert fit.method == "isotonic"
    assert fit.policy.probabilities([0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.11, 0.8], abs=1e-3)


def test_clusters_stay_whole_so_copies_cannot_vouch_for_each_other():
    labels, scores, _ = cases.binary(150, "none")
    copied = labels.repeat(40), scores.repeat(40)
    apart, together = (
        cl.calibrate(*copied, cluster=cluster, method="isotonic") for cluster in (None, np.arange(150).repeat(40))
    )
    assert apart.after["log_loss"] < apart.before["log_loss"] < together.after["log_loss"]
    assert together.before["log_loss"].std_error > 5 * apart.before["log_loss"].std_error


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_prevalence_undoes_sampling_by_class(method):
    labels, scores, true = cases.binary(60_000)
    kept = labels | (np.random.default_rng(1).random(len(labels)) < 0.15)
    fit = cl.calibrate(labels[kept], scores[kept], prevalence=labels.mean(), method=method)
    assert np.abs(fit.policy.probabilities(scores) - true).mean() < 0.015
    assert fit.after["log_loss"].value == pytest.approx(log_loss(labels, true), 0.02)


def test_after_is_not_flattered_by_the_fit():
    stated, fitted, fresh = [], [], []
    new_labels, new_scores, _ = cases.binary(5000, seed=99)
    for seed in range(30):
        labels, scores, _ = cases.binary(200, seed=seed)
        fit = cl.calibrate(labels, scores, method="isotonic")
        stated.append(fit.after["log_loss"].value)
        fitted.append(log_loss(labels, fit.policy.probabilities(scores)))
        fresh.append(log_loss(new_labels, fit.policy.probabilities(new_scores)))
    assert np.mean(fitted) + 0.02 < np.mean(stated) == pytest.approx(np.mean(fresh), abs=0.02)


LINE = np.linspace(0.001, 0.999, 400)
CORNERS = {
    "separated": (LINE > 0.5, LINE),
    "separated by a hair": (np.arange(40_000) >= 20_000, np.linspace(0, 1, 40_000)),
    "one positive": (np.arange(400) == 390, LINE),
    "two rows": ([0, 1], [0.2, 0.7]),
    "constant": (np.arange(400) % 3 == 0, np.full(400, 0.3)),
    "only 0 and 1": (np.arange(400) % 3 == 0, (np.arange(400) % 6 == 0) | (np.arange(400) == 1)),
    "0 and 1 among others": (np.arange(400) % 7 < 8 * LINE - 0.5, (1.4 * LINE - 0.2).clip(0, 1)),
    "tiny": (np.arange(400) % 7 < 7 * LINE, 10 ** (-300 * LINE[::-1])),
    "vast": (np.arange(400) % 7 < 7 * LINE, 1e90 * (LINE - 0.5)),
    "far from 0": (np.arange(400) % 7 < 7 * LINE, 10**12 + np.arange(400)),
    "reversed": (np.arange(400) % 7 > 7 * LINE, LINE),
}


@pytest.mark.parametrize("method", [None, *METHODS])
@pytest.mark.parametrize("corner", CORNERS)
def test_a_map_rises_strictly_in_every_corner(corner, method):
    labels, scores = CORNERS[corner]
    scores = np.asarray(scores) * 1
    fit = cl.calibrate(labels, scores, method=method)
    mapped = cl.Policy.from_dict(json.loads(fit.to_json())["policy"]).probabilities(np.unique(scores))
    assert (np.diff(mapped) > 0).all()
    assert fit.method == "none" or 0 < mapped[0] <= mapped[-1] < 1
    assert ("reversed-scores" in codes(fit)) == (corner == "reversed")
    assert "nan" not in repr(fit)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [5, 300])
def test_classes_with_no_rows_and_scores_of_zero(classes, method):
    labels, scores, _ = cases.multiclass(600, classes)
    scores = np.where(scores < 1e-4, 0, scores)
    scores /= scores.sum(axis=1, keepdims=True)
    fit = cl.calibrate(labels[labels > 0], scores[labels > 0], classes=range(classes), method=method)
    mapped = fit.policy.probabilities(scores)
    assert mapped.min() > 0
    assert mapped.sum(axis=1) == pytest.approx(1)
    assert fit.after["log_loss"] < fit.before["log_loss"]
    assert "few-rows" in codes(fit)


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (([1, 1, 1], [0.2, 0.4, 0.6]), {}, "at least two classes"),
        (([0, 1, 1], [0.2, 0.4, 0.6]), {"cluster": [7, 7, 7]}, "only one"),
        (([0, 1, 1], [0.2, 0.4, 0.6]), {"method": "beta"}, "isotonic"),
        (([0, 1, 1],), {"predicted": [0, 1, 0]}, "maps scores"),
        (cases.multiclass(50)[:2], {"prevalence": 0.1}, "binary task"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(rows, options, complaint):
    with pytest.raises(cl.InputError, match=complaint):
        cl.calibrate(*rows, **options)


@pytest.mark.parametrize("method", [None, *METHODS])
def test_reversed_classes_are_named_and_not_flipped(method):
    labels, scores, _ = cases.multiclass(900)
    fit = cl.calibrate(labels, -np.log(scores), method=method, cluster=np.arange(900) // 2)
    assert "reversed-scores" in codes(fit)
    assert fit.policy.probabilities(-np.log(scores)).std(axis=0).max() < 0.02


@pytest.mark.parametrize("rows", [cases.binary, cases.multiclass, cases.multilabel])
def test_fewer_clusters_than_folds(rows):
    fit = cl.calibrate(*rows(900)[:2], cluster=np.arange(900) % 3)
    assert "few-clusters" in codes(fit)
    assert fit.after["log_loss"] < fit.before["log_loss"]


def test_a_forced_map_that_hurts_says_so():
    labels, scores, _ = cases.multiclass(1500, 30, factor=1)
    assert "map-hurts" in codes(cl.calibrate(labels, scores, method="isotonic"))


def test_streamed_rows_give_the_same_map_or_one_from_a_sample(tmp_path, monkeypatch):
    labels, scores, _ = cases.binary(20_000)
    pl.DataFrame({"y": labels, "p": scores}).write_parquet(path := tmp_path / "rows.parquet")
    whole = cl.calibrate("y", "p", data=path)
    assert cl.calibrate("y", "p", data=path, stream=True).policy == whole.policy
    monkeypatch.setattr(sampling, "_MOST_SCORES", 5000)
    sampled = cl.calibrate("y", "p", data=path, stream=True)
    assert sampled.to_dict()["rows"] == 20_000
    assert "random" in sampled.notes[0]
    assert sampled.policy.probabilities(scores) == pytest.approx(whole.policy.probabilities(scores), abs=0.03)


@pytest.mark.parametrize("rows", [cases.binary, cases.multiclass, cases.multilabel])
def test_every_form_of_the_result(rows):
    fit = cl.calibrate(*rows(600)[:2])
    assert fit.to_frame()["value"].to_list() == [each.value for each in (*fit.before.values(), *fit.after.values())]
    assert 'aria-label="Reliability"><svg' in fit.to_html()
    assert "cross-validated" in fit.to_markdown()
    if rows is not cases.binary:
        assert fit.plot("reliability", of=1).to_dict() != fit.plot("reliability").to_dict()
