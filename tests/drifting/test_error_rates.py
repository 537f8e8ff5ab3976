"""False alarms, false passes and power, by small seeded simulations. benchmarks/drifts.py has the large ones."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import cutline as cl

THRESHOLD = ndtri(0.98)
MEAN_AT_MARGIN = 0.323


def statuses(make_new, repeats=200, threshold=THRESHOLD):
    """The share of some batches that gets each status."""
    random, counts = np.random.default_rng(0), dict.fromkeys(("stable", "shifted", "inconclusive"), 0)
    for _ in range(repeats):
        new, options = make_new(random)
        counts[cl.drift(random.normal(size=5000), new, threshold=threshold, **options).status] += 1
    return {status: count / repeats for status, count in counts.items()}


@pytest.mark.parametrize("rows", [5, 100, 3000])
def test_healthy_batches_seldom_alarm(rows):
    assert statuses(lambda random: (random.normal(size=rows), {}))["shifted"] <= 0.02


def test_many_periods_at_the_margin_seldom_alarm():
    by = {"by": np.arange(12_000) % 40}
    assert statuses(lambda random: (random.normal(MEAN_AT_MARGIN, 1, 12_000), by), 100, None)["shifted"] <= 0.08


def test_clusters_that_move_together_seldom_alarm():
    cluster = np.arange(2000) % 10

    def with_options(**options):
        return lambda random: ((random.normal(size=10)[cluster] + random.normal(size=2000)) / np.sqrt(2), options)

    assert statuses(with_options(cluster=cluster))["shifted"] <= 0.05 < statuses(with_options())["shifted"]


@pytest.mark.parametrize("rows", [100, 5000])
def test_a_psi_at_the_margin_is_seldom_called_either_way(rows):
    shares = np.diff(ndtr(ndtri(np.arange(11) / 10) - MEAN_AT_MARGIN))
    assert (shares - 0.1) @ np.log(shares / 0.1) == pytest.approx(0.1, abs=0.001)
    counts = statuses(lambda random: (random.normal(MEAN_AT_MARGIN, 1, rows), {}), 800, None)
    assert max(counts["stable"], counts["shifted"]) <= 0.05


def test_a_tail_shift_that_triples_the_flag_rate_is_caught_though_psi_is_blind_to_it():
    def tripled(random):
        new = random.normal(size=2000)
        return new + (ndtr(new) > 0.94), {}

    assert statuses(tripled, 100)["shifted"] >= 0.95
    assert statuses(tripled, 100, None)["stable"] >= 0.95
