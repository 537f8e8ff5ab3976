"""Many labels share the time for resampling, and must still get honest forecasts."""

import numpy as np

import cutline as cl

LABELS = 40


def world(rows, seed):
    random, shares = np.random.default_rng(seed), np.geomspace(0.2, 0.01, LABELS)
    truth = random.random((rows, LABELS)) < shares
    return truth, 1 / (1 + np.exp(-2 * (random.normal(size=truth.shape) + 2 * truth - 1)) * (1 - shares) / shares)


def test_the_macro_forecast_removes_most_of_the_optimism_and_its_range_holds_the_truth():
    truth, scores = world(60_000, 99)
    errors, covered = [], 0
    for seed in range(6):
        choice = cl.choose(*world(4000, seed))
        flags, expected = choice.policy.decide(scores), choice.expected["f1_macro"]
        true = (2 * (flags & truth).sum(axis=0) / (flags.sum(axis=0) + truth.sum(axis=0))).mean()
        errors.append((expected.value - true, choice["f1_macro"].value - true))
        covered += expected.low <= true <= expected.high
    of_forecast, in_sample = np.mean(errors, axis=0)
    assert abs(of_forecast) < 0.4 * in_sample
    assert covered >= 5


def test_each_label_gets_the_threshold_that_it_would_alone():
    truth, scores = world(4000, 0)
    together = list(cl.choose(truth, scores).threshold.values())
    assert together[:10] == [cl.choose(truth[:, place], scores[:, place]).threshold for place in range(10)]
