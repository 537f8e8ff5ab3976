"""A search from coarse to fine must say exactly what a search of every threshold says."""

import numpy as np
import pytest

import cutline as cl
from cutline.choosing import search

ROWS = 6000
AMOUNTS = np.random.default_rng(0).lognormal(1, 1, ROWS)
GOALS = [
    {},
    {"maximize": "mcc"},
    {"maximize": "kappa", "require": "recall>=0.5"},
    {"maximize": "precision", "require": "f1>=0.3"},
    {"require": "fpr<=0.05"},
    {"require": "precision>=0.7"},
    {"require": "npv>=0.9"},
    {"require": ["precision>=0.6", "flagged<=900"], "in_sample": True},
    {"require": "precision>=0.9999"},
    {"cost_fp": 1, "cost_fn": 4},
    {"cost_fp": 1, "cost_fn": AMOUNTS, "require": "flag_rate<=0.2"},
    {"value": AMOUNTS, "require": "value_recall>=0.6"},
    {"abstain": True, "require": "accuracy>=0.9"},
]


def outcome(label, score, options):
    try:
        choice = cl.choose(label, score, **options)
    except cl.Infeasible as failure:
        return str(failure), ()
    document = choice.to_dict()
    others = {name: (each["threshold"], each["qualifies"]) for name, each in document["alternatives"].items()}
    ratios = choice.record.selection.cost_ratios or ()
    return (choice.threshold, others, choice.record.selection.allowed), ratios


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("goal", GOALS, ids=lambda goal: "-".join(goal) or "f1")
def test_it_equals_the_full_search(goal, seed, monkeypatch):
    random = np.random.default_rng(seed)
    label = random.random(ROWS) < (0.2, 0.5)[seed % 2]
    score = (1 / (1 + np.exp(1 - random.normal(size=ROWS) - 2 * label))).round((9, 3, 4, 9)[seed])
    sample = [{}, {}, {"weight": random.lognormal(0, 0.5, ROWS)}, {"cluster": random.integers(900, size=ROWS)}][seed]
    monkeypatch.setattr(search, "_WORTH_SKIPPING_GAPS", 0)
    expected, expected_ratios = outcome(label, score, goal | sample)

    for name, value in {"_WORTH_A_COARSE_SEARCH": 0, "_FIRST_ANCHORS": 16, "_SPLIT_INTO": 3}.items():
        monkeypatch.setattr(search, name, value)
    coarse, ratios = outcome(label, score, goal | sample)
    assert coarse == expected
    assert ratios == pytest.approx(expected_ratios, rel=1e-6)
