import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import cutline as cl
from cutline.streaming import coarse

THRESHOLDS = np.arange(1, 100) / 100


def sample(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    score = random.beta(1, 3, rows).clip(0.01, 0.99)
    return (random.random(rows) < score).astype(int), score


def brute_force(label, score, threshold, weight=None):
    return np.average((score >= threshold) * np.where(label, 1, -threshold / (1 - threshold)), weights=weight)


@pytest.mark.parametrize("rows", [2000, 40_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_curve_agrees_with_brute_force(rows, weighted):
    label, score = sample(rows)
    score[::2] = score[::2].round(2)
    weight = np.random.default_rng(1).uniform(0.1, 4, rows) if weighted else None
    curve = cl.evaluate(label, score, weight=weight).curve("decision")
    assert curve["threshold"].to_list() == THRESHOLDS.tolist()
    assert curve["net_benefit"].to_list() == pytest.approx([brute_force(label, score, t, weight) for t in THRESHOLDS])
    assert curve["flag_all"].to_list() == pytest.approx([brute_force(label, 1, t, weight) for t in THRESHOLDS])


def test_the_curve_agrees_with_dcurves():
    dcurves, pd = pytest.importorskip("dcurves"), pytest.importorskip("pandas")
    label, score = sample()
    theirs = dcurves.dca(pd.DataFrame({"y": label, "p": score}), "y", ["p"], thresholds=THRESHOLDS)
    curve = cl.evaluate(label, score).curve("decision")
    for model, column in (("p", "net_benefit"), ("all", "flag_all")):
        assert curve[column].to_list() == pytest.approx(theirs.loc[theirs["model"] == model, "net_benefit"].tolist())


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": 1 + np.arange(40_000) % 7}, {"cluster": np.arange(40_000) // 5}, {"prevalence": 0.02}],
    ids=["plain", "weights", "clusters", "prevalence"],
)
def test_the_metric_is_a_point_of_the_curve(options):
    result = cl.evaluate(*sample(40_000), threshold=0.2, **options)
    gain, point = result["net_benefit"], result.curve("decision").row(19, named=True)
    assert (gain.value, gain.low, gain.high) == pytest.approx(
        (point["net_benefit"], point["low"], point["high"]), rel=1e-4
    )


def test_the_interval_covers_and_is_not_wide():
    grid = (np.arange(100_000) + 0.5) / 100_000
    chance = (1 - (1 - grid) ** (1 / 3)).clip(0.01, 0.99)
    true = np.mean((chance >= 0.3) * (chance - (1 - chance) * 0.3 / 0.7))
    gains = [cl.evaluate(*sample(300, seed), threshold=0.3)["net_benefit"] for seed in range(200)]
    assert np.mean([gain.low <= true <= gain.high for gain in gains]) >= 0.92
    assert np.mean([gain.high - gain.low for gain in gains]) < 1.2 * 3.92 * np.std([gain.value for gain in gains])


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (logit, {"logits": True}),
        (np.log, {"scale": "log"}),
        (lambda p: np.round(100 * p), {"scale": "percent"}),
        (np.float32, {}),
    ],
)
def test_the_threshold_is_a_probability_on_any_scale(change, options):
    label, score = sample()
    # Scores that lie just on a threshold must pass it. A logit has no such exact spelling.
    score = score if change is logit else score.round(2)
    result = cl.evaluate(label, change(score), threshold=float(change(0.07)), metric="net_benefit", **options)
    assert result.metrics["net_benefit"].value == pytest.approx(brute_force(label, score, 0.07))
    assert result.curve("decision")["net_benefit"].to_list() == pytest.approx(
        [brute_force(label, score, t) for t in THRESHOLDS]
    )


def test_a_streamed_curve_is_exact(tmp_path, monkeypatch):
    label, score = sample(5000)
    pl.DataFrame({"y": label, "p": score}).write_parquet(path := tmp_path / "rows.parquet")
    monkeypatch.setattr(coarse, "_MOST_SHAPING_EDGES", 16)
    assert (
        cl.evaluate("y", "p", data=path, stream=True)
        .curve("decision")
        .equals(cl.evaluate(label, score).curve("decision"))
    )


def test_it_is_given_only_on_request():
    result = cl.evaluate(*sample())
    assert "net_benefit" not in result.to_json() + repr(result) + str(result.curve().columns)
    assert result["net_benefit"].value == pytest.approx(brute_force(*sample(), 0.5))
    assert cl.bootstrap(*sample(), "net_benefit", threshold=0.2).value == pytest.approx(brute_force(*sample(), 0.2))
    assert 'aria-label="Decision curve"' in cl.evaluate(*sample(), metric="net_benefit").to_html()


def test_models_are_compared_row_by_row():
    label, new = sample()
    old = (new + np.random.default_rng(1).random(len(new))) / 2
    result = cl.compare(label, {"old": old, "new": new}, metric="net_benefit", threshold=0.3)
    gains = ((new >= 0.3) * 1.0 - (old >= 0.3)) * np.where(label, 1, -0.3 / 0.7)
    change = result.differences["new"]["net_benefit"]
    assert change.value == pytest.approx(gains.mean())
    assert change.high - change.low == pytest.approx(3.92 * gains.std() / len(gains) ** 0.5, rel=0.05)
    assert result.verdicts == {"new": "better"}
    curve = result.curve("decision").filter(model="old").drop("model")
    assert curve.equals(cl.evaluate(label, old).curve("decision"))
    assert all(name in result.plot("decision").to_json() for name in ("old", "new", "flag all", "flag none"))


LABEL, SCORE = sample(200)
MODELS = {"old": SCORE**2, "new": SCORE}


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: cl.evaluate(LABEL, 9 * SCORE, threshold=2, metric="net_benefit"), "needs probabilities"),
        (lambda: cl.evaluate(LABEL, predicted=SCORE > 0.5, metric="net_benefit"), "needs probabilities"),
        (lambda: cl.evaluate(confusion="tp=1,fp=2,fn=3,tn=4", metric="net_benefit"), "needs probabilities"),
        (lambda: cl.evaluate(LABEL, 9 * SCORE).curve("decision"), "needs probabilities"),
        (lambda: cl.evaluate(LABEL, 9 * SCORE).plot("decision"), "needs probabilities"),
        (lambda: cl.choose(LABEL, SCORE, maximize="net_benefit"), "not tuned"),
        (lambda: cl.choose(LABEL, SCORE, require="net_benefit>=0.1"), "not tuned"),
        (lambda: cl.compare(LABEL, MODELS, metric="net_benefit", match="fpr=0.1"), "one threshold"),
        (lambda: cl.compare(LABEL, MODELS, metric="net_benefit", threshold={"old": 0.1, "new": 0.2}), "one threshold"),
    ],
)
def test_it_is_refused_where_the_threshold_is_no_stated_probability(call, complaint):
    with pytest.raises(cl.InputError, match=complaint):
        call()


@pytest.mark.parametrize("threshold", [1, 1.5, -0.1])
def test_a_threshold_with_no_odds_leaves_it_undefined(threshold):
    assert "no probability under 1" in cl.evaluate(LABEL, SCORE, threshold=threshold)["net_benefit"].reason


def test_a_scorer_takes_it():
    linear_model, scoring = pytest.importorskip("sklearn.linear_model"), pytest.importorskip("cutline.sklearn")
    model = linear_model.LogisticRegression().fit(SCORE[:, None], LABEL)
    expected = brute_force(LABEL, model.predict_proba(SCORE[:, None])[:, 1], 0.2)
    assert scoring.scorer("net_benefit", threshold=0.2)(model, SCORE[:, None], LABEL) == pytest.approx(expected)
