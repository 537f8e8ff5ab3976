"""The threshold search against brute force, and what it promises."""

import operator
import re
from ast import literal_eval
from math import isnan

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import binary_sample, cells_of, close, codes_of, count_cells, decision_metrics
from scipy import stats

import cutline as cl
from cutline.metrics.catalogue import needing

OPERATORS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
IN_ROWS = [record for record in needing("decisions") if not record.needs_values]
AIMS = [
    (record.name, sign)
    for record in IN_ROWS
    for sign in {"higher": [1], "lower": [-1], "neither": [1, -1]}[record.better]
]
SCALES = {
    "probabilities": lambda levels: (levels / 13, {}),
    "float32": lambda levels: ((levels / 13).astype(np.float32), {}),
    "float16": lambda levels: ((levels / 13).astype(np.float16), {}),
    "integers": lambda levels: (levels - 5, {}),
    "huge integers": lambda levels: (levels + 2**62, {}),
    "adjacent floats": lambda levels: (0.7 + levels * 2.0**-53, {}),
    "adjacent float32": lambda levels: ((0.7 + levels * 2.0**-24).astype(np.float32), {}),
    "denormal": lambda levels: ((levels - 5) * 5e-324, {}),
    "huge": lambda levels: ((levels - 6) * 2.9e307, {}),
    "logits": lambda levels: ((levels - 6) * 11.3, {"logits": True}),
    "lower": lambda levels: (-levels / 13, {"lower_is_positive": True}),
    "lower integers": lambda levels: (7 - levels, {"lower_is_positive": True}),
    "lower float32": lambda levels: ((0.7 - levels * 2.0**-24).astype(np.float32), {"lower_is_positive": True}),
}
seeds = st.integers(0, 10**6)
# These numbers are no ratio of small counts, so no rounding decides whether a bound is met.
bounds = st.tuples(
    st.sampled_from([record.name for record in IN_ROWS]),
    st.sampled_from(list(OPERATORS)),
    st.sampled_from([0.1013, 0.3517, 0.6011, 0.9007]),
).map(lambda bound: (*bound[:2], round(bound[2] * (20 if bound[0] in ("cost", "flagged") else 1), 4)))


def small_case(seed):
    random = np.random.default_rng(seed)
    labels = np.append([True, False], random.random(random.integers(2, 25)) < random.random())
    levels = (random.integers(0, 10, len(labels)) + random.integers(0, 4) * labels).clip(0, 12)
    return labels, levels, random.choice([0.25, 1, 1.5, 4], len(labels)) if random.random() < 0.4 else None


def assert_search_is_exact(labels, levels, weights, scale, aim, required, costs=(1, 2.5)):
    (name, sign), (scores, options) = aim, SCALES[scale](levels)

    def value(metric, flags, cells):
        lost = np.where(labels, costs[1], costs[0]) * (flags != labels) @ reference.weights_of(labels, weights)
        return lost if metric == "cost" else decision_metrics(*cells)[metric]

    wanted = reference.best_cut(
        reference.every_cut(labels, levels, weights),
        lambda *cut: sign * value(name, *cut),
        lambda *cut: all(OPERATORS[side](value(metric, *cut), bound) for metric, side, bound in required),
    )
    options |= {
        "maximize" if sign > 0 else "minimize": name,
        "require": ["".join(map(str, bound)) for bound in required],
    }
    options |= {"weight": weights, "cost_fp": costs[0], "cost_fn": costs[1], "in_sample": True}
    if wanted is None:
        with pytest.raises(cl.Infeasible):
            cl.choose(labels, scores, **options)
        return
    choice = cl.choose(labels, scores, **options)
    assert cells_of(choice.confusion) == count_cells(labels, wanted, weights)
    assert np.array_equal(choice.policy.decide(scores), wanted)
    assert (choice.threshold is None) == (not wanted.any())
    if wanted.any():
        compare = OPERATORS[choice.to_dict()["operator"]]
        for own in (scores.tolist(), scores, [literal_eval(str(score)) for score in scores]):
            assert [bool(compare(score, choice.threshold)) for score in own] == wanted.tolist()
        assert literal_eval(re.match(r"Flag when score [<>]= (\S+)", str(choice))[1]) == choice.threshold


@pytest.mark.parametrize("aim", AIMS, ids=str)
@settings(max_examples=4)
@given(seed=seeds)
def test_every_objective(aim, seed):
    assert_search_is_exact(*small_case(seed), "probabilities", aim, [])


@settings(max_examples=80)
@given(seed=seeds, aim=st.sampled_from(AIMS), required=st.lists(bounds, min_size=1, max_size=2))
def test_any_bounds(seed, aim, required):
    assert_search_is_exact(*small_case(seed), "probabilities", aim, required)


@pytest.mark.parametrize("scale", SCALES)
@settings(max_examples=5)
@given(seed=seeds, aim=st.sampled_from([("f1", 1), ("youden", 1), ("cost", -1)]))
def test_any_kind_of_score(scale, seed, aim):
    assert_search_is_exact(*small_case(seed), scale, aim, [])


@settings(max_examples=20)
@given(seed=seeds, required=st.lists(bounds, max_size=1))
def test_costs_by_row(seed, required):
    labels, levels, weights = small_case(seed)
    costs = np.random.default_rng(seed).integers(1, 9, (2, len(labels)))
    assert_search_is_exact(labels, levels, weights, "probabilities", ("cost", -1), required, costs)


@pytest.mark.parametrize(
    ("aim", "required"),
    [
        (("f1", 1), []),
        (("mcc", 1), []),
        (("cost", -1), [("flagged", "<=", 500)]),
        (("recall", 1), [("precision", ">=", 0.4)]),
        (("precision", 1), [("flagged", ">=", 20_001)]),
        (("flag_rate", 1), [("fpr", "<=", 0.2)]),
        (("fpr", -1), [("npv", ">=", 0.999)]),
        (("npv", 1), [("specificity", ">=", 0.5)]),
        (("lr_negative", -1), [("accuracy", ">=", 0.9)]),
    ],
)
def test_the_search_stays_exact_on_many_rows(aim, required):
    labels, scores = binary_sample(110_000, share=0.02, decimals=6)
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.diff(scores[order]).nonzero()[0], len(scores) - 1)
    tp, fp = (np.append(0, side[order].cumsum()[ends]) for side in (labels, ~labels))
    sweep = cl.Confusion(tp=tp, fp=fp, fn=tp[-1] - tp, tn=fp[-1] - fp, cost_fp=1, cost_fn=30)
    allowed = np.all(
        [tp >= 0, *(OPERATORS[side](getattr(sweep, name), bound) for name, side, bound in required)], axis=0
    )
    goal = {
        "maximize" if aim[1] > 0 else "minimize": aim[0],
        "require": ["".join(map(str, bound)) for bound in required],
    }
    choice = cl.choose(labels, scores, cost_fp=1, cost_fn=30, in_sample=True, **goal)
    assert aim[1] * choice[aim[0]].value == close(np.nanmax(aim[1] * getattr(sweep, aim[0])[allowed]), 1e-13)
    assert cells_of(choice.confusion) == count_cells(labels, scores >= choice.threshold)


@pytest.mark.parametrize(
    ("below", "above", "threshold"),
    [(0.1, 0.9, 0.5), (0.31, 0.39, 0.35), (0.29, 0.38, 0.3), (-1.5, 2.0, 0), (120.0, 980.0, 600), (3, 4, 3.5)],
)
def test_the_threshold_is_the_shortest_decimal_nearest_the_middle(below, above, threshold):
    assert cl.choose([0, 0, 1, 1], [below, below, above, above]).threshold == threshold


@pytest.mark.parametrize(
    ("options", "goal"),
    [
        ({}, "maximize f1"),
        ({"require": "fpr<=0.1"}, "maximize recall"),
        ({"require": "precision>=0.7"}, "maximize recall"),
        ({"require": "flagged<=50"}, "maximize recall"),
        ({"require": "flag_rate<=20%"}, "maximize recall"),
        ({"require": "recall>=80%"}, "minimize fpr"),
        ({"cost_fp": 1, "cost_fn": 3}, "minimize cost"),
    ],
)
def test_an_unstated_objective_is_the_natural_one(options, goal):
    choice = cl.choose(*binary_sample(1000), **options)
    assert choice.to_dict()["goal"] == goal


@pytest.mark.parametrize(
    "options",
    [
        {"maximize": "fpr"},
        {"minimize": "recall"},
        {"maximize": "roc_auc"},
        {"cost_fp": 1},
        {"require": "fpr=0.1"},
        {"require": "recall>=95"},
        {"minimize": "cost"},
    ],
    ids=str,
)
def test_a_senseless_goal_is_refused(options):
    with pytest.raises(cl.InputError):
        cl.choose(*binary_sample(50), **options)


@pytest.mark.parametrize(
    ("bound", "kind", "fewest"), [("fpr<=0.01", "negative", 299), ("recall>=0.95", "positive", 59)]
)
def test_the_fewest_rows_that_can_carry_a_guarantee(bound, kind, fewest):
    def choose(rows):
        labels = np.repeat([0, 1], [rows, 30] if kind == "negative" else [30, rows])
        return cl.choose(labels, np.arange(len(labels)), require=bound)

    assert choose(fewest).to_dict()["requirements"] == [{"text": bound, "guarantee": "exact"}]
    for rows in (fewest - 1, 40):
        with pytest.raises(cl.Infeasible, match=rf"{fewest - rows} more {kind}s? \({fewest} in all\)"):
            choose(rows)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
@pytest.mark.parametrize("options", [{}, {"prevalence": 0.01}])
def test_the_order_statistic_rule(confidence, options):
    labels, scores = binary_sample(600)
    for bound, side, cell, other in (("fpr<=0.1", ~labels, 1, 0), ("recall>=0.9", labels, 2, 1)):
        most = reference.most_errors_allowed(int(side.sum()), 0.1, 1 - confidence)
        cuts = [cells for _, cells in reference.every_cut(labels, scores) if cells[cell] <= most]
        choice = cl.choose(labels, scores, require=bound, confidence=confidence, **options)
        found = count_cells(labels, scores >= choice.threshold)
        assert found[cell] <= most
        assert found[other] == (min if other else max)(cells[other] for cells in cuts)
        assert choice.to_dict()["requirements"][0]["guarantee"] == "exact"


def test_two_guarantees_share_the_risk():
    labels, scores = binary_sample(2000)
    both = cl.choose(labels, scores, require=["fpr<=0.2", "recall>=0.3"], maximize="recall")
    assert both.threshold == cl.choose(labels, scores, require="fpr<=0.2", confidence=0.975).threshold


def test_a_guaranteed_precision_passes_its_binomial_test_and_shows_its_price():
    labels, scores = binary_sample(5000, share=0.2, separation=2)
    safe, bold = (cl.choose(labels, scores, require="precision>=0.8", in_sample=own) for own in (False, True))
    assert stats.binomtest(safe.confusion.tp, safe.confusion.tp + safe.confusion.fp, 0.8, "greater").pvalue <= 0.05
    assert 0.8 * bold["recall"].value < safe["recall"].value < bold["recall"].value
    assert safe.to_dict()["alternatives"]["in_sample"]["threshold"] == bold.threshold


@pytest.mark.parametrize(
    ("options", "guarantee"),
    [
        ({"require": "precision>=0.6"}, "exact"),
        ({"require": "fpr<=0.2", "count": np.arange(1000) % 3 + 1}, "exact"),
        ({"require": "fpr<=0.2", "weight": np.arange(1000) % 3 + 1}, "approximate"),
        ({"require": "fpr<=0.2", "cluster": np.arange(1000) // 3}, "approximate"),
        ({"require": "precision>=0.2", "prevalence": 0.1}, "approximate"),
        ({"require": "mcc>=0.3"}, "approximate"),
        ({"require": "fpr<=0.2", "in_sample": True}, "in-sample"),
        ({"require": "flagged<=100"}, "in-sample"),
    ],
)
def test_a_guarantee_says_how_strong_it_is(options, guarantee):
    assert cl.choose(*binary_sample(1000), **options).to_dict()["requirements"][0]["guarantee"] == guarantee


def test_clustered_copies_earn_no_bolder_threshold():
    labels, scores = binary_sample(600)
    copied = cl.choose(labels.repeat(10), scores.repeat(10), cluster=np.arange(600).repeat(10), require="fpr<=0.1")
    assert copied["fpr"].value == close(cl.choose(labels, scores, require="fpr<=0.1")["fpr"].value, 0.01)


def test_capacity_is_exact_here_and_a_range_on_new_data():
    choice = cl.choose(*binary_sample(3000), require="flagged<=200")
    assert 190 < choice["flagged"].value <= 200
    assert choice.expected["flagged"].low < 195 < 205 < choice.expected["flagged"].high


@pytest.mark.parametrize("bound", ["fpr<=0.001", "recall>=0.999", "precision>=0.97"])
def test_what_a_refusal_offers_can_be_had(bound):
    labels, scores = binary_sample(600)
    with pytest.raises(cl.Infeasible, match=re.escape(bound)) as refusal:
        cl.choose(labels, scores, require=bound)
    promise = re.search(r"the best promise is (\S+)\.", str(refusal.value))[1]
    assert cl.choose(labels, scores, require=promise).to_dict()["requirements"] == [
        {"text": promise, "guarantee": "exact"}
    ]
    assert f"threshold {cl.choose(labels, scores, require=bound, in_sample=True).threshold}," in str(refusal.value)


def test_bounds_that_conflict_are_both_named():
    with pytest.raises(cl.Infeasible, match=r"(?s)recall>=0.95 fails.*fpr<=0.05 fails.*would not help"):
        cl.choose(*binary_sample(1000), require=["recall>=0.95", "fpr<=0.05"])


def test_flagging_nothing_can_win_a_goal_but_cannot_meet_a_bound():
    labels, scores = [0, 1, 0, 0], [0.9, 0.7, 0.5, 0.3]
    choice = cl.choose(labels, scores, cost_fp=10, cost_fn=1)
    assert (choice.threshold, choice.to_dict()["threshold"], choice["cost"].value) == (None, None, 1)
    with pytest.raises(cl.Infeasible):
        cl.choose(labels, scores, require="fpr<=0.1", in_sample=True)


def test_four_rows_get_an_answer():
    choice = cl.choose([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    assert cells_of(choice.confusion) == (2, 1, 0, 1)
    assert all(own.reason for own in choice.expected.values() if isnan(own.value))


def test_the_forecast_removes_optimism_and_repeats():
    gaps = []
    for seed in range(8):
        choice = cl.choose(*binary_sample(400, seed=seed, share=0.1))
        gaps.append(choice["f1"].value - choice.expected["f1"].value)
    assert 0.02 < np.mean(gaps) < 0.1
    assert cl.choose(*binary_sample(400, seed=7, share=0.1)).to_dict() == choice.to_dict()


@pytest.mark.parametrize("direction", [1, -1])
def test_alternatives_reproduce_their_counts(direction):
    labels, scores = binary_sample(2000, share=0.15)
    document = cl.choose(labels, direction * scores, lower_is_positive=direction < 0).to_dict()
    alternatives, stability, chosen = document["alternatives"], document["stability"], direction * document["threshold"]
    assert direction * alternatives["looser"]["threshold"] < chosen < direction * alternatives["stricter"]["threshold"]
    assert direction * stability["looser"] <= chosen <= direction * stability["stricter"]
    for own in alternatives.values():
        flags = scores >= (np.inf if own["threshold"] is None else direction * own["threshold"])
        assert tuple(own["confusion"][cell] for cell in ("tp", "fp", "fn", "tn")) == count_cells(labels, flags)
    assert document["gains"]["nothing"] == close(document["expected"]["f1"]["value"], 0.02)
    assert ("default" in alternatives) == (direction > 0)


def test_the_choice_stays_best_over_just_the_stated_cost_ratios():
    labels, scores = binary_sample(300)
    choice = cl.choose(labels, scores, cost_fp=2, cost_fn=7)
    low, high = choice.to_dict()["cost_ratios"].values()
    ratios = (0.999 * low, 1.001 * low, 0.999 * high, 1.001 * high)
    same = [cl.choose(labels, scores, cost_fp=1, cost_fn=ratio).threshold == choice.threshold for ratio in ratios]
    assert same == [False, True, True, False]


def test_expected_loss_is_tried_when_costs_differ_by_row():
    labels, scores = binary_sample(4000, share=0.1)
    amounts = np.random.default_rng(2).lognormal(3, 1.5, 4000)
    flags = scores * amounts >= (1 - scores) * 5
    wanted = (np.where(labels, amounts, 5) * (flags != labels)).sum()
    plain, chosen = (
        cl.choose(labels, scores, cost_fp=5, cost_fn=amounts, rule=rule) for rule in (None, "expected-loss")
    )
    assert (chosen["cost"].value, cells_of(chosen.confusion)) == (close(wanted), count_cells(labels, flags))
    assert plain.to_dict()["saving"] == close(plain["cost"].value - wanted)
    assert codes_of(plain) == {"expected-loss-saves"}
    assert "miscalibrated" in codes_of(cl.choose(labels, scores**0.3, cost_fp=5, cost_fn=amounts, rule="expected-loss"))


def test_a_prevalence_moves_the_choice_as_weights_would():
    labels, scores = binary_sample(400)
    cuts = reference.every_cut(labels, scores, reference.at_prevalence(labels, None, 0.03))
    wanted = reference.best_cut(cuts, lambda _, cells: decision_metrics(*cells)["f1"])
    assert np.array_equal(cl.choose(labels, scores, prevalence=0.03).policy.decide(scores), wanted)


@pytest.mark.parametrize(
    "options", [{}, {"prevalence": 0.03}, {"weight": np.full(200, 0.1)}], ids=["plain", "prevalence", "weight"]
)
@pytest.mark.parametrize(
    ("name", "cell"), [("fpr<=", "fp"), ("specificity>=", "tn"), ("recall>=", "tp"), ("fnr<=", "fn")]
)
def test_a_bound_that_is_met_exactly_is_met(name, cell, options):
    labels, scores = np.arange(200) % 2 == 1, np.arange(200)
    for percent in (7, 29, 57):
        choice = cl.choose(labels, scores, require=f"{name}{percent}%", in_sample=True, **options)
        assert getattr(cl.confusion(labels, scores, threshold=choice.threshold), cell) == percent


@pytest.mark.parametrize(
    "goal", [{}, {"require": "precision>=0.6"}, {"require": "fpr<=0.1"}, {"require": "mcc>=0.3"}], ids=str
)
def test_counts_equal_repetition_and_the_scale_of_weights_is_nothing(goal):
    (labels, scores), counts = binary_sample(400), np.arange(400) % 3 + 1
    repeated = cl.choose(labels.repeat(counts), scores.repeat(counts), **goal)
    assert cl.choose(labels, scores, count=counts, **goal).threshold == repeated.threshold
    plain, tiny, huge = (cl.choose(labels, scores, weight=counts * factor, **goal) for factor in (1, 1e-200, 1e200))
    assert tiny.threshold == plain.threshold == huge.threshold
    assert [tiny.expected["recall"].value, huge.expected["recall"].value] == close([plain.expected["recall"].value] * 2)
