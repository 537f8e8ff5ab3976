"""Metrics by value: against sums over the rows, brute force, and populations whose shares are known."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta, norm

import cutline as cl
from cutline.sklearn import scorer


def rows(seed, size=300, decimals=2):
    random = np.random.default_rng(seed)
    label = random.random(size) < 0.3
    score = norm.cdf(random.normal(size=size) + 1.5 * label - 0.7).round(decimals)
    value = random.lognormal(3, 1, size).round() * (random.random(size) > 0.1)
    return label, score, value, random


def shares(label, flagged, value):
    found = value[label & flagged].sum()
    return found / value[label].sum(), found / (value[flagged].sum() or np.nan)


def both(result):
    return result["value_recall"].value, result["value_precision"].value


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


@pytest.mark.parametrize("size", [300, 300_000])
@pytest.mark.parametrize("design", ["plain", "weight", "count", "cluster", "prevalence"])
def test_the_shares_are_those_of_the_rows_and_nothing_else_moves(design, size):
    label, score, value, random = rows(0, size)
    column = random.integers(1, 5, size)
    options = {"plain": {}, "prevalence": {design: 0.05}, "cluster": {design: np.arange(size) // 3}}
    options = options.get(design, {design: column})
    by_class = np.where(label, 0.05 / label.mean(), 0.95 / (1 - label.mean()))
    mass = {"weight": column, "count": column, "prevalence": by_class}.get(design, 1)
    result, plain = cl.evaluate(label, score, value=value, **options), cl.evaluate(label, score, **options)
    assert both(result) == pytest.approx(shares(label, score >= 0.5, value * mass))
    assert (result.confusion.value_recall, result.confusion.value_precision) == pytest.approx(both(result))
    for name in ("recall", "precision", "flagged", "roc_auc"):
        assert ends(result[name]) == pytest.approx(ends(plain[name]))


def test_slices_decisions_and_curves_have_the_shares():
    label, score, value, _ = rows(1)
    half = np.arange(len(label)) % 2
    result = cl.evaluate(label, score, value=value, by=half)
    for name, part in result.to_dict()["slices"]["by"].items():
        kept = half == int(name)
        alone = cl.evaluate(label[kept], predicted=score[kept] >= 0.5, value=value[kept])["value_recall"]
        assert alone.value == pytest.approx(shares(label[kept], score[kept] >= 0.5, value[kept])[0])
        assert [part["metrics"]["value_recall"][end] for end in ("value", "low", "high")] == pytest.approx(ends(alone))
    for row in result.curve().iter_rows(named=True):
        assert row["value_recall"] == pytest.approx(shares(label, score >= row["threshold"], value)[0])


@pytest.mark.parametrize("amount", [1e-200, 7.0, 1e29])
@pytest.mark.parametrize(("found", "missed"), [(20, 0), (19, 1), (0, 3), (150, 60)])
def test_equal_amounts_give_clopper_and_pearsons_interval(found, missed, amount):
    flagged = [True] * found + [False] * (missed + 5)
    label = [True] * (found + missed) + [False] * 5
    estimate = cl.evaluate(label, predicted=flagged, value=[amount] * len(label))["value_recall"]
    assert estimate.low == pytest.approx(beta.ppf(0.025, found, missed + 1) if found else 0)
    assert estimate.high == pytest.approx(beta.ppf(0.975, found + 1, missed) if missed else 1)


def test_a_count_is_repeated_rows():
    label, score, value, random = rows(2)
    count = random.integers(1, 4, len(label))
    counted = cl.evaluate(label, score, value=value, count=count)
    repeated = cl.evaluate(label.repeat(count), score.repeat(count), value=value.repeat(count))
    for name in ("value_recall", "value_precision"):
        assert ends(counted[name]) == pytest.approx(ends(repeated[name]))


def test_copies_within_a_cluster_add_no_certainty():
    label, score, value, _ = rows(3, 1000)
    once = cl.evaluate(label, score, value=value)["value_recall"]
    copies = cl.evaluate(label.repeat(6), score.repeat(6), value=value.repeat(6), cluster=np.arange(1000).repeat(6))
    assert copies["value_recall"].high - copies["value_recall"].low == pytest.approx(once.high - once.low, rel=0.25)


def test_with_no_value_in_the_positives_the_share_is_undefined():
    label, score, value, _ = rows(4)
    for amounts in (value * ~label, value * 0):
        assert cl.evaluate(label, score, value=amounts)["value_recall"].reason == "no positive row has any value"
        with pytest.raises(cl.Infeasible, match="undefined"):
            cl.choose(label, score, value=amounts, maximize="value_recall")
    assert cl.choose(label, score, value=value * label, require="value_precision>=0.5")["value_precision"].value == 1
    assert "value=" in cl.evaluate(label, score)["value_recall"].reason


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("size", [60, 400])
def test_the_search_equals_brute_force(seed, size):
    label, score, value, random = rows(seed, size, decimals=1 + seed % 3)
    weight = random.integers(1, 4, size) if seed % 2 else np.ones(size)
    cuts = np.unique(score)
    recall, precision = np.array([shares(label, score >= cut, value * weight) for cut in cuts]).T
    rate = np.array([np.average(score >= cut, weights=weight) for cut in cuts])
    goals = [
        ("value_recall", "flag_rate<=0.4", recall[rate <= 0.4]),
        ("value_precision", "value_recall>=0.7", precision[recall >= 0.7]),
        ("value_recall", "value_precision>=0.4", recall[precision >= 0.4]),
    ]
    for aim, bound, reachable in goals:
        options = {"value": value, "weight": weight, "maximize": aim, "require": bound, "in_sample": True}
        if not len(reachable):
            with pytest.raises(cl.Infeasible):
                cl.choose(label, score, **options)
            continue
        choice = cl.choose(label, score, **options)
        assert choice[aim].value == pytest.approx(np.nanmax(reachable))
        flagged = cl.Policy.from_dict(json.loads(json.dumps(choice.policy.to_dict()))).decide(score)
        assert shares(label, flagged, value * weight) == pytest.approx(both(choice), nan_ok=True)


def test_a_long_tally_is_searched_and_forecast_in_blocks():
    label, score, value, _ = rows(5, 300_000, decimals=12)
    choice = cl.choose(label, score, value=value, maximize="value_recall", require="flagged<=5000")
    assert choice["value_recall"].value == pytest.approx(shares(label, score >= np.sort(score)[-5000], value)[0])
    assert choice.expected["value_recall"].value == pytest.approx(choice["value_recall"].value, abs=0.002)


def test_the_guarantee_and_the_interval_hold_for_log_normal_amounts_that_the_model_tends_to_miss():
    broken, naive, covered = [], [], []
    for seed in range(100):
        random = np.random.default_rng(seed)
        label, noise = random.random(2000) < 0.3, random.normal(size=2000)
        value = np.exp(1.5 * (-0.3 * noise + np.sqrt(0.91) * random.normal(size=2000)))
        try:
            choice = cl.choose(label, noise + 2 * label, value=value, require="value_recall>=0.7")
        except cl.Infeasible:
            continue
        # Weighing a normal score by such amounts shifts its mean by their covariance.
        true, in_sample = norm.sf([choice.threshold, choice.record.selection.options["in_sample"].threshold], 2 - 0.45)
        broken.append(true < 0.7)
        naive.append(in_sample < 0.7)
        covered.append(choice["value_recall"].low <= true <= choice["value_recall"].high)
    assert len(broken) > 80
    assert np.mean(broken) <= 0.05 < 0.35 < np.mean(naive)
    assert np.mean(covered) >= 0.93
    assert choice.to_dict()["requirements"][0]["guarantee"] == "approximate"


@pytest.mark.parametrize("seed", range(6))
def test_the_best_promise_that_is_offered_can_be_had(seed):
    label, score, value, _ = rows(seed)
    with pytest.raises(cl.Infeasible, match="can be promised") as failure:
        cl.choose(label, score, value=value, require="value_recall>=0.99")
    offer = str(failure.value).split("the best promise is ")[1].split(".\n")[0]
    assert cl.choose(label, score, value=value, require=offer).threshold is not None


@pytest.mark.parametrize("bound", ["recall>=0.5", "value_recall>=0.5", "value_precision>=0.5"])
def test_one_cluster_can_promise_nothing(bound):
    label, score, value, _ = rows(0)
    with pytest.raises(cl.Infeasible, match="Nothing can be promised"):
        cl.choose(label, score, value=value, cluster=np.zeros(len(label)), require=bound)


def test_a_check_remembers_the_column():
    label, score, value, _ = rows(7, 3000)
    frame = pl.DataFrame({"y": label, "p": score, "amount": value})
    policy = cl.choose("y", "p", data=frame, value="amount", require="value_recall>=0.7").policy
    assert (policy.to_dict()["format"], policy.to_dict()["checking"]["value"]) == (2, "amount")
    for factor, status in ((20, "holds"), (0.1, "broken")):
        moved = frame.with_columns(amount=value * np.where(policy.decide(score), factor, 1))
        assert cl.check(policy, data=moved).status == status
    with pytest.raises(cl.InputError, match="bounds a share of value"):
        cl.check(policy, data=frame.drop("amount"))
    assert cl.check(policy, data=frame.drop("y")).status == "inconclusive"
    policy = cl.choose("y", "p", data=frame, value="amount", maximize="value_recall", require="fpr<=0.2").policy
    assert "values" in cl.check(policy, data=frame.drop("amount")).to_dict()["goal"]["reason"]


@pytest.mark.parametrize("options", [{}, {"match": "flag_rate=0.3"}])
def test_a_comparison_sees_a_model_that_finds_as_many_rows_and_less_value(options):
    label, score, value, random = rows(8, 4000, decimals=6)
    worse = score.copy()
    worse[np.flatnonzero(label)[(value + random.normal(0, 20, 4000))[label].argsort()]] = np.sort(score[label])[::-1]
    result = cl.compare(label, {"old": score, "new": worse}, value=value, metric="value_recall", **options)
    assert result.differences["new"]["recall"].value == 0
    assert result.verdicts == {"new": "worse"}


def test_the_paired_error_is_that_of_resampled_rows():
    label, score, value, random = rows(9, 4000)
    other = (score + random.normal(0, 0.2, 4000)).clip(0, 1)
    drawn = []
    for _ in range(400):
        mass = value * random.poisson(1, 4000)
        drawn.append(np.subtract(shares(label, other >= 0.5, mass), shares(label, score >= 0.5, mass)))
    changes = cl.compare(label, {"old": score, "new": other}, value=value).differences["new"]
    errors = [changes[name].std_error for name in ("value_recall", "value_precision")]
    assert errors == pytest.approx(np.std(drawn, axis=0), rel=0.15)


def test_what_means_nothing_is_refused():
    label, score, value, _ = rows(10)
    fraud = {"data": "examples/fraud.csv", "value": "amount"}
    for call, words in [
        (lambda: cl.choose(label, score, maximize="value_recall"), "needs value="),
        (lambda: scorer("value_recall"), "no values"),
        (lambda: cl.evaluate(label, score, value=-value), "0 or more"),
        (lambda: cl.evaluate(label, score * 9, value=value), "needs decisions"),
        (lambda: cl.evaluate([0, 1, 2], predicted=[0, 1, 1], value=[1, 2, 3]), "binary task"),
        (lambda: cl.evaluate("fraud", "score", stream=True, **fraud), "in memory"),
    ]:
        with pytest.raises(cl.InputError, match=words):
            call()


def test_the_screen_opens_with_the_value_found_and_the_chart_is_drawn():
    choice = cl.choose("fraud", "score", data="examples/fraud.csv", value="amount", require="flag_rate<=2%")
    assert f"finds {choice['value_recall'].value:.1%} of the positives' value" in str(choice).splitlines()[0]
    assert "Value recall" in json.dumps(choice.plot("value").to_dict())
