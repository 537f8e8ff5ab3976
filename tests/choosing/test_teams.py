"""Review bands, abstention, groups and bounds for one label, against brute force and through their whole life."""

import numpy as np
import polars as pl
import pytest
from reference import codes_of
from scipy import special, stats

import cutline as cl
from cutline.choosing.guarantees import first_tested
from cutline.request.metric_values import requirement

SEEDS = range(24)
NAMES = ["a", "b", "c"]


def two_classes(seed, rows=60, digits=1):
    random = np.random.default_rng(seed)
    score = random.beta(0.7, 0.9, rows).round(digits)
    label = random.random(rows) < score
    label[:2] = True, False
    weight = random.choice([0.25, 1, 1.5, 4], rows) if seed % 3 == 0 else None
    return label, score, weight


def three_classes(seed, rows=80):
    random = np.random.default_rng(seed)
    shares = random.multinomial(20, random.dirichlet([0.5] * 3, rows)) / 20
    label = (np.log(shares + 0.02) + random.gumbel(size=shares.shape)).argmax(axis=1)
    label[:3] = range(3)
    return label, shares


def share(of, among, weight=None):
    weight = np.ones(len(of)) if weight is None else weight
    return weight[of & among].sum() / weight[among].sum() if among.any() else np.nan


def flag_sets(score):
    """From the fewest rows to the most."""
    return [score >= cut for cut in np.unique(score)[::-1]]


def chosen(*arguments, **options):
    try:
        return cl.choose(*arguments, **options)
    except cl.Infeasible:
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_band_is_what_brute_force_finds(seed):
    label, score, weight = two_classes(seed)
    precision, recall = np.random.default_rng(seed).choice([0.5013, 0.7013, 0.9013], 2)
    choice = chosen(
        label, score, weight=weight, require=f"precision>={precision}", review=f"recall>={recall}", in_sample=True
    )
    precise = [flags for flags in flag_sets(score) if share(label, flags, weight) >= precision]
    if choice is None:
        assert not precise
        return
    zones = choice.policy.decide(score)
    flagged, looked_at = zones == "flag", zones != "clear"
    assert share(flagged, label, weight) == pytest.approx(max(share(flags, label, weight) for flags in precise))
    assert share(label, flagged, weight) >= precision
    assert share(looked_at, label, weight) >= recall
    if share(flagged, label, weight) >= recall:
        assert choice.review_threshold == choice.threshold
        assert "no review is needed" in str(choice)
    else:
        enough = [flags for flags in flag_sets(score) if share(flags, label, weight) >= recall]
        assert share(label, looked_at, weight) == pytest.approx(max(share(label, flags, weight) for flags in enough))
    weights = np.ones(len(label)) if weight is None else weight
    assert choice.to_frame("zones").rows_by_key("zone", named=True, unique=True) == choice.to_dict()["zones"]
    for zone, counts in choice.to_dict()["zones"].items():
        inside = weights * (zones == zone)
        assert counts == pytest.approx({"rows": inside.sum(), "positives": inside[label].sum()})


def test_the_bounds_of_a_band_share_the_risk():
    label, score, _ = two_classes(1, 4000, 4)
    choice = cl.choose(label, score, require="fpr<=0.05", review="recall>=0.95")
    zones = choice.policy.decide(score)
    false_flags, missed = ((zones == "flag") & ~label).sum(), ((zones == "clear") & label).sum()
    for errors, rows in ((false_flags, (~label).sum()), (missed, label.sum())):
        assert stats.binom.cdf(errors, rows, 0.05) <= 0.025 < stats.binom.cdf(errors + 3, rows, 0.05)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", ["binary", "multiclass", "top score"])
def test_abstention_decides_as_many_rows_as_brute_force(seed, form):
    floor, weight = np.random.default_rng(seed).choice([0.7013, 0.8513, 0.9513]), None
    if form == "binary":
        label, score, weight = two_classes(seed)
        guess, top, given = score >= 0.5, np.maximum(score, 1 - score).round(9), {"score": score}
    else:
        label, score = three_classes(seed)
        guess, top = score.argmax(axis=1), score.max(axis=1)
        given = {"score": score} if form == "multiclass" else {"top_score": top, "predicted": guess}
    choice = chosen(label, **given, weight=weight, abstain=True, require=f"accuracy>={floor}", in_sample=True)
    right = guess == label
    enough = [decided for decided in flag_sets(top) if share(right, decided, weight) >= floor]
    if choice is None:
        assert not enough
        return
    decisions = choice.policy.decide(top, predicted=guess) if form == "top score" else choice.policy.decide(score)
    assert decisions.tolist() == [each if sure else None for each, sure in zip(guess, enough[-1], strict=True)]
    assert choice["coverage"].value == pytest.approx(share(enough[-1], np.ones(len(top), bool), weight))
    assert choice["accuracy"].value == pytest.approx(share(right, enough[-1], weight))


@pytest.mark.parametrize("seed", SEEDS)
def test_abstention_keeps_bounds_on_either_class(seed):
    label, score, _ = two_classes(seed, 120)
    guess, top = score >= 0.5, np.maximum(score, 1 - score).round(9)
    choice = chosen(label, score, abstain=True, require=["precision>=0.8013", "fnr<=0.2013"], in_sample=True)
    enough = [
        decided
        for decided in flag_sets(top)
        if share(label, decided & guess) >= 0.8013 and share(~guess, decided & label) <= 0.2013
    ]
    if choice is None:
        assert not enough
    else:
        assert [each is not None for each in choice.policy.decide(score)] == enough[-1].tolist()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("in_sample", [False, True])
def test_skipping_thresholds_on_many_rows_changes_nothing(seed, in_sample, monkeypatch):
    label, score, _ = two_classes(seed, 3000, 3 + seed % 3)
    options = {"abstain": True, "require": f"accuracy>={0.82 + seed / 50}", "in_sample": in_sample}
    among_all = cl.choose(label, score, **options).threshold
    monkeypatch.setattr("cutline.choosing.search._WORTH_SKIPPING_GAPS", 0)
    assert cl.choose(label, score, **options).threshold == among_all


@pytest.mark.parametrize("seed", range(8))
def test_the_guarantee_of_abstention_is_the_fallback_procedure(seed):
    label, score, _ = two_classes(seed, 1500, 6)
    top = np.maximum(score, 1 - score).round(9)
    sizes = np.array([decided.sum() for decided in flag_sets(top)])
    wrong = np.cumsum(((score >= 0.5) != label)[np.argsort(-top)])[sizes - 1]
    starts, risk, most = first_tested(requirement("precision>=0.88"), 1500, 0.05), 0, 0
    for first, end in zip(starts, [*starts[1:], np.inf], strict=True):
        risk += 0.05 / len(starts)
        for size, errors in zip(sizes, wrong, strict=True):
            if first <= size < end:
                if stats.binom.cdf(errors, size, 0.12) > risk:
                    risk = 0
                    break
                most = size
    choice = cl.choose(label, score, abstain=True, require="accuracy>=0.88")
    assert choice["coverage"].value == pytest.approx(most / 1500)


def table(seed=0, rows=3000):
    random = np.random.default_rng(seed)
    country = random.choice(["DE", "FR", "it's", "XX"], rows, p=[0.4, 0.3, 0.296, 0.004])
    label = random.random(rows) < 0.3
    score = special.expit(2 * (random.normal(size=rows) + 2 * label - 1.4) + 2 * (country == "FR")).round(3)
    topic, shares = three_classes(seed, rows)
    columns = {"y": label.astype(int), "p": score, "country": country, "topic": np.array(NAMES)[topic]}
    columns |= {"w": random.uniform(0.5, 2, rows), "customer": np.arange(rows) // 3}
    columns |= {"guess": np.array(NAMES)[shares.argmax(axis=1)], "top": shares.max(axis=1)}
    return pl.DataFrame(columns | {f"p_{name}": shares[:, place] for place, name in enumerate(NAMES)})


@pytest.mark.parametrize("goal", [{}, {"require": "fpr<=0.05"}, {"require": "precision>=0.8", "in_sample": True}])
def test_each_group_gets_what_it_would_get_alone(goal):
    rows = table()
    choice = cl.choose("y", "p", data=rows, per="country", **goal)
    for name in ("DE", "FR", "it's"):
        alone = cl.choose("y", "p", data=rows.filter(country=name), **goal)
        assert choice.threshold[name] == alone.threshold
    common = cl.choose("y", "p", data=rows, **goal).threshold
    assert choice.threshold["XX"] == common == choice.to_dict()["common_threshold"]
    assert dict(choice.to_frame("parts").select("of", "threshold").rows()) == choice.threshold
    assert "shared-threshold" in codes_of(choice)
    assert '"XX" had too few rows' in str(choice)
    below = np.nextafter(common, 0)
    assert choice.policy.decide([common, below], group=["new", "new"]).tolist() == [True, False]


def test_the_price_of_the_guarantee_in_every_group():
    rows = table().filter(pl.col("country") != "XX")
    sure, bold = (
        cl.choose("y", "p", data=rows, per="country", require="fpr<=0.05", in_sample=way) for way in (False, True)
    )
    assert f"price: recall {sure['recall'].value:.3f}, against {bold['recall'].value:.3f}" in str(sure)


def test_the_noise_of_many_groups_cancels():
    label, score, _ = two_classes(1, 40_000, 3)
    options = {"require": "fpr<=0.1", "in_sample": True}
    apart, common = (
        cl.choose(label, score, per=per, **options).expected["recall"] for per in (np.arange(40_000) % 40, None)
    )
    assert apart.high - apart.low < 1.5 * (common.high - common.low)


def test_separate_thresholds_are_said_to_gain_only_where_the_groups_differ():
    rows = table(rows=8000)
    assert cl.choose("y", "p", data=rows, per="country").to_dict()["gain_over_common"]["low"] > 0
    alike = cl.choose("y", "p", data=rows.with_columns(country=pl.int_range(pl.len()) % 9), per="country")
    assert "gain nothing" in str(alike)


def test_a_bound_for_one_group_stands_in_place_of_the_common_one():
    rows = table()
    choice = cl.choose("y", "p", data=rows, per="country", require=["fpr<=0.05", "FR:recall>=0.9"])
    for name, bound in (("FR", "recall>=0.9"), ("DE", "fpr<=0.05")):
        assert choice.threshold[name] == cl.choose("y", "p", data=rows.filter(country=name), require=bound).threshold


def test_a_bound_for_one_label_stands_in_place_of_the_common_one():
    rows = table().with_columns(**{f"is_{name}": pl.col("topic") == name for name in NAMES})
    choice = cl.choose("is_*", "p_*", data=rows, task="multilabel", require=["fpr<=0.05", "b:recall>=0.9"])
    for name, bound in (("a", "fpr<=0.05"), ("b", "recall>=0.9")):
        assert choice.threshold[name] == cl.choose(f"is_{name}", f"p_{name}", data=rows, require=bound).threshold
    checked = cl.check(choice.policy, data=rows).to_dict()["requirements"]
    assert len(checked) == 3
    with pytest.raises(cl.InputError, match="bb"):
        cl.choose("is_*", "p_*", data=rows, task="multilabel", require="bb:recall>=0.9")


BINARY, CLASSES = {"label": "y", "score": "p"}, {"label": "topic", "score": "p_*"}
TOP = {"label": "topic", "top_score": "top", "predicted": "guess"}
BAND, SURE = {"require": "precision>=0.75", "review": "recall>=0.95"}, {"abstain": True, "require": "accuracy>=0.8"}
KINDS = {
    "band": BINARY | BAND,
    "abstain of two": BINARY | SURE | {"require": "accuracy>=0.9"},
    "abstain": CLASSES | SURE,
    "abstain on top score": TOP | SURE,
}
KINDS |= {f"{name} per group": options | {"per": "country"} for name, options in KINDS.items()}
KINDS["per group"] = BINARY | {"per": "country", "require": "fpr<=0.05"}
each_kind = pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)


@each_kind
def test_a_saved_policy_reproduces_the_reported_counts(options, tmp_path):
    rows = table()
    rows.write_csv(tmp_path / "rows.csv")
    choice = cl.choose(data=tmp_path / "rows.csv", **options)
    choice.policy.save(tmp_path / "policy.json")
    policy = cl.Policy.load(tmp_path / "policy.json")
    assert policy == choice.policy
    policy.apply(tmp_path / "rows.csv", tmp_path / "decided.csv")
    decided = pl.read_csv(tmp_path / "decided.csv")
    if "abstain" in options:
        decided = decided.drop_nulls("decision")
        assert choice["coverage"].value == pytest.approx(len(decided) / len(rows))
        assert choice["accuracy"].value == pytest.approx((decided["decision"] == decided[options["label"]]).mean())
    else:
        flagged = decided.filter(decision="flag" if "review" in options else 1)
        counts = choice.confusion
        assert (counts.tp, counts.tp + counts.fp) == (flagged["y"].sum(), len(flagged))
    assert [each is None for each in policy.decide(rows)] == pl.read_csv(tmp_path / "decided.csv")[
        "decision"
    ].is_null().to_list()


@each_kind
def test_check_and_drift_tell_sound_rows_from_spoilt_ones(options):
    policy, later = cl.choose(data=table(), **options).policy, table(1, 30_000)
    assert cl.check(policy, data=later).status != "broken"
    assert cl.check(policy, data=later.with_columns(pl.col("y", "topic").shuffle(0))).status == "broken"
    assert cl.drift(policy, later).status != "shifted"
    assert cl.drift(policy, later.filter(pl.col("p") > 0.4, pl.col("top") > 0.8)).status == "shifted"


@each_kind
@pytest.mark.parametrize("design", [{}, {"weight": "w"}], ids=["plain", "weights"])
def test_streaming_gives_the_same_rule(options, design, tmp_path):
    table().write_parquet(tmp_path / "rows.parquet")
    whole, streamed = (
        cl.choose(data=tmp_path / "rows.parquet", stream=stream, **options, **design) for stream in (False, True)
    )
    assert streamed.policy.decide(table()).tolist() == whole.policy.decide(table()).tolist()
    assert streamed["accuracy"].value == pytest.approx(whole["accuracy"].value)


@each_kind
@pytest.mark.parametrize("design", [{"cluster": "customer"}, {"prevalence": 0.2}, {"by": "country"}], ids=str)
def test_clusters_prevalence_and_slices(options, design):
    if "prevalence" in design and options["label"] != "y":
        with pytest.raises(cl.InputError, match="prevalence"):
            cl.choose(data=table(), **options, **design)
        return
    choice, plain = (cl.choose(data=table(), **options, **given) for given in (design, {}))
    assert choice.to_dict() != plain.to_dict()
    assert "Traceback" not in str(choice)


@each_kind
def test_the_page_opens_with_the_decision_and_has_a_chart(options, tmp_path):
    choice = cl.choose(data=table(), **options)
    choice.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("of the rows automatically" if "abstain" in options else "Flag ") in page
    assert "<svg" in page


def test_a_tally_gives_the_band_of_its_rows():
    rows = table()
    tally = cl.Tally.from_scores("y", "p", data=rows)
    from_tally, from_rows = cl.choose(tally, **BAND), cl.choose("y", "p", data=rows, **BAND)
    assert from_tally.to_dict()["zones"] == from_rows.to_dict()["zones"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (BINARY | BAND | {"abstain": True}, "review"),
        (BINARY | {"abstain": True}, "needs a bound"),
        (CLASSES | BAND, "one class to flag"),
        (CLASSES | {"per": "country"}, "one class to flag"),
        (CLASSES | SURE | {"require": "f1>=0.9"}, "coverage or accuracy"),
        (BINARY | BAND | {"rule": "expected-loss", "cost_fp": 1, "cost_fn": 2}, "thresholds on one score"),
        (BINARY | {"require": "coverage>=0.5"}, "abstain"),
        (BINARY | {"require": "DE:recall>=0.5"}, "DE"),
        (BINARY | {"per": "country", "require": "De:recall>=0.5"}, "De"),
        (BINARY | SURE | {"score": "w"}, "probabilities"),
    ],
)
def test_what_means_nothing_is_refused(options, words):
    with pytest.raises(cl.InputError, match=words):
        cl.choose(data=table(), **options)


@each_kind
def test_when_nothing_qualifies_it_says_what_it_would_take(options):
    bound = "accuracy>=0.9999" if "abstain" in options else "precision>=0.9999"
    with pytest.raises(cl.Infeasible, match=r"\d"):
        cl.choose(data=table(), **options | {"require": bound})


def test_a_policy_for_groups_needs_them():
    policy = cl.choose(data=table(), **KINDS["per group"]).policy
    with pytest.raises(cl.InputError, match="country"):
        policy.decide([0.1, 0.9])


def dated():
    return table().with_columns(day=pl.date(2025, 1, 1) + pl.duration(days=pl.int_range(pl.len()) % 30))


def test_a_review_has_a_daily_capacity_of_its_own():
    rows = dated()
    choice = cl.choose("y", "p", data=rows, period="day", require="flagged<=10", review="flagged<=40")
    by_day = rows.select("day", zone=choice.policy.decide(rows).astype(str)).group_by("day")
    daily = by_day.agg(flag=(pl.col("zone") == "flag").sum(), either=(pl.col("zone") != "clear").sum())
    assert 9.5 < daily["flag"].mean() <= 10
    assert 39 < daily["either"].mean() <= 40
    periods = choice.to_dict()["periods"]
    assert periods["mean_flagged"] == pytest.approx(daily["flag"].mean())
    assert periods["share_over"] == pytest.approx(((daily["flag"] > 10) | (daily["either"] > 40)).mean())
    assert cl.check(choice.policy, data=rows).to_dict()["periods"] == periods


def test_each_group_has_the_daily_capacity_and_the_value_goal():
    rows = dated().filter(pl.col("country") != "XX")
    goal = {"period": "day", "value": "w", "maximize": "value_recall", "require": "flagged<=5"}
    choice = cl.choose("y", "p", data=rows, per="country", **goal)
    for name, threshold in choice.threshold.items():
        assert threshold == cl.choose("y", "p", data=rows.filter(country=name), **goal).threshold
    flagged = rows.filter(choice.policy.decide(rows))
    found = flagged.filter(y=1)["w"].sum() / rows.filter(y=1)["w"].sum()
    assert choice["value_recall"].value == pytest.approx(found)
    assert choice.expected["value_recall"].value == pytest.approx(found, abs=0.02)
    assert choice.to_dict()["periods"]["mean_flagged"] == pytest.approx(len(flagged) / 30)
    assert len(choice.to_dict()["periods"]["bounds"]) == 3


def test_groups_that_differ_only_in_spelling_are_refused():
    rows = table().with_columns(pl.col("country").replace("XX", "de"))
    with pytest.raises(cl.InputError, match='"DE" and "de" of "country" differ only in spelling'):
        cl.choose(data=rows, **KINDS["per group"])
