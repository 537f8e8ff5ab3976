"""Totals per period, against counts by hand on the calendar."""

import datetime
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

import cutline as cl

NUMBERED = {
    "day": lambda day: day.toordinal(),
    "week": lambda day: (day.toordinal() - day.weekday()) // 7,
    "month": lambda day: 12 * day.year + day.month,
    "quarter": lambda day: 4 * day.year + (day.month - 1) // 3,
    "year": lambda day: day.year,
}


def table(seed=0, size=1500, span=900):
    """The dates run across 1970, and leave out a long stretch."""
    random = np.random.default_rng(seed)
    score, offsets = random.random(size).round(3), random.integers(span, size=size)
    dates = np.datetime64("1968-11-20") + np.where(offsets > span / 2, offsets + span // 2, offsets)
    columns = {"y": random.random(size) < score, "p": score, "date": dates, "w": random.integers(1, 4, size)}
    return pl.DataFrame(columns | {"amount": random.lognormal(2, 1, size)})


def by_hand(frame, amounts, unit):
    totals = Counter()
    for day, amount in zip(frame["date"], amounts, strict=True):
        totals[NUMBERED[unit](day)] += float(amount)
    return np.array([totals[number] for number in range(min(totals), max(totals) + 1)])


@pytest.mark.parametrize("design", [None, "weight", "count"])
@pytest.mark.parametrize("unit", NUMBERED)
def test_the_choice_and_its_periods_equal_brute_force(unit, design):
    frame = table()
    label, score = frame["y"].to_numpy(), frame["p"].to_numpy()
    mass = frame["w"].to_numpy() if design else np.ones(len(frame))
    count = len(by_hand(frame, mass, unit))
    bound = round(400 / count, 2)
    options = {"require": f"flagged<={bound}", "period": f"date:{unit}"} | ({design: "w"} if design else {})
    choice = cl.choose("y", "p", data=frame, **options)
    within = [cut for cut in np.unique(score) if mass[score >= cut].sum() / count <= bound]
    assert choice.confusion.tp == max(mass[label & (score >= cut)].sum() for cut in within)

    document = choice.to_dict()
    policy = cl.Policy.from_dict(json.loads(json.dumps(document["policy"])))
    flagged = by_hand(frame, policy.decide(score) * mass, unit)
    wanted = [count, flagged.mean(), flagged.max(), (flagged > bound).mean()]
    for result in (document, cl.check(policy, data=frame).to_dict(), cl.check(policy, data=frame.drop("y")).to_dict()):
        assert [
            result["periods"][key] for key in ("count", "mean_flagged", "most_flagged", "share_over")
        ] == pytest.approx(wanted)
        assert result["metrics"]["flagged"]["value"] == pytest.approx(flagged.mean())
    assert document["policy"]["format"] == 2
    assert document["policy"]["expected"]["flagged"]["value"] == pytest.approx(flagged.mean(), rel=0.05)
    assert choice.expected["flagged"].low < flagged.mean() < choice.expected["flagged"].high


@pytest.mark.parametrize(
    "options", [{"cost_fn": 4}, {"cost_fn": "amount"}, {"cost_fn": "amount", "rule": "expected-loss"}]
)
def test_a_cost_is_that_of_the_file_over_its_periods(options):
    frame = table(1)
    whole = cl.choose("y", "p", data=frame, cost_fp=3, **options)
    count = len(by_hand(frame, frame["p"], "month"))
    bound = 1.1 * whole["cost"].value / count
    choice = cl.choose("y", "p", data=frame, cost_fp=3, period="date:month", require=f"cost<={bound}", **options)
    assert choice["cost"].value <= whole["cost"].value / count * (1 + 1e-9)
    flagged, label = choice.policy.decide(frame), frame["y"].to_numpy()
    misses = 4 if options["cost_fn"] == 4 else frame["amount"].to_numpy()
    costs = by_hand(frame, 3 * (flagged & ~label) + misses * (~flagged & label), "month")
    assert choice["cost"].value == pytest.approx(costs.mean())
    (overrun,) = choice.to_dict()["periods"]["bounds"]
    assert [overrun["most"], overrun["mean_excess"]] == pytest.approx(
        [costs.max(), (costs[costs > bound] - bound).mean()]
    )
    assert cl.check(choice.policy, data=frame).status == "holds"


def test_under_a_prevalence_the_periods_hold_production_rows():
    choice = cl.choose("y", "p", data=table(), prevalence=0.1, require="flagged<=5", period="date:month")
    periods = choice.to_dict()["periods"]
    assert periods["mean_flagged"] == pytest.approx((choice.confusion.tp + choice.confusion.fp) / periods["count"])
    assert 4.5 < periods["mean_flagged"] <= 5


def test_each_label_keeps_to_the_bound():
    first, second = table(2), table(3)
    frame = first.select("date", y_a="y", p_a="p").with_columns(y_b=second["y"], p_b=second["p"])
    choice = cl.choose("y_*", "p_*", data=frame, require="flagged<=2", period="date:week")
    for result in (choice, cl.check(choice.policy, data=frame), cl.check(choice.policy, data=frame.drop("y_a", "y_b"))):
        for name, part in result.to_dict()["periods"]["parts"].items():
            flagged = by_hand(frame, frame[f"p_{name}"] >= choice.threshold[name], "week")
            assert part == pytest.approx({"mean_flagged": flagged.mean(), "most_flagged": flagged.max()})
            assert 1.9 < flagged.mean() <= 2
        assert "b flagged<=2" in str(result)


def test_each_split_of_a_hierarchy_keeps_to_the_bound():
    frame, random = table(span=20), np.random.default_rng(0)
    scores, label = random.dirichlet([1] * 3, len(frame)), random.choice(list("abc"), len(frame))
    options = {"hierarchy": {"ab": ["a", "b"], "c": []}, "require": "flagged<=9", "period": frame["date"]}
    choice = cl.choose(label, scores, classes=list("abc"), **options)
    flagged = by_hand(frame, scores[:, :2].sum(axis=1) >= choice.threshold["ab"], "day")
    assert next(iter(choice.to_dict()["periods"]["parts"].values()))["most_flagged"] == flagged.max()
    assert 8.8 < flagged.mean() <= 9


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%dT23:30:00-05:00"])
def test_streamed_files_give_the_same_as_memory(tmp_path, form):
    # The first file alone could be read with the day or the month first.
    frame = table(4).sort(pl.col("date").dt.day())
    written = frame.with_columns(pl.col("date").dt.strftime(form))
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    written[:200].write_csv(paths[0])
    written[200:].write_csv(paths[1])
    options = {"require": "flagged<=2", "period": "date:week", "by": "w"}
    wanted = cl.choose("y", "p", data=frame, **options)
    for stream in (False, True):
        choice = cl.choose("y", "p", data=paths, stream=stream, **options)
        assert (choice.threshold, choice.to_dict()["periods"]) == (wanted.threshold, wanted.to_dict()["periods"])


@pytest.mark.parametrize("dropped", [[], ["y"]])
def test_a_check_judges_the_mean_period_of_the_new_file(dropped):
    frame = table(5, span=20)
    policy = cl.choose("y", "p", data=frame, require="flagged<=10", period="date:day").policy
    later = frame.with_columns(pl.col("date") + datetime.timedelta(days=30))
    assert cl.check(policy, data=pl.concat([frame, later]).drop(dropped)).status == "holds"
    assert cl.check(policy, data=pl.concat([frame, frame]).drop(dropped)).status == "broken"


def test_the_days_of_rows_that_still_lack_labels_count_too():
    frame = table(5, span=20)
    choice = cl.choose("y", "p", data=frame, require="flagged<=10", period="date:day")
    later = frame.with_columns(pl.col("date") + datetime.timedelta(days=30), y=pl.lit(None, pl.Boolean))
    check = cl.check(choice.policy, data=pl.concat([frame, later]), drop_missing=True)
    assert check.status == "holds"
    assert check.to_dict()["periods"]["mean_flagged"] == pytest.approx(choice["flagged"].value)


def test_dates_may_come_as_values():
    frame = table()
    label, score, dates = (frame[name].to_numpy() for name in ("y", "p", "date"))
    wanted = cl.choose("y", "p", data=frame, require="flagged<=2", period="date:week").to_dict()["periods"]
    for given in (dates.astype("datetime64[ns]") + np.timedelta64(23, "h"), dates.tolist(), dates.astype(str)):
        choice = cl.choose(label, score, require="flagged<=2", period=(given, "week"))
        assert choice.to_dict()["periods"] == cl.check(choice.policy, label, score, period=given).to_dict()["periods"]
        assert choice.to_dict()["periods"] == wanted


def test_what_falls_short_is_said_per_period():
    frame = table(span=20)
    with pytest.raises(cl.Infeasible, match=r"the best flagged is 50 per period"):
        cl.choose("y", "p", data=frame, require="flagged>=60", period="date:day")


def test_the_screen_tells_of_empty_and_part_periods_and_of_going_over():
    frame = table(span=20)
    choice = cl.choose("y", "p", data=frame, require="flagged<=10", period="date:day")
    flagged, screen = by_hand(frame, choice.policy.decide(frame), "day"), " ".join(str(choice).split())
    assert f"exceeded in {(flagged > 10).sum()} of 30 days" in screen
    assert "10 of them have no rows" in screen
    assert "cover only" not in screen
    assert "cover only 49%" in str(cl.choose("y", "p", data=frame, period="date:month"))
    for name in ("periods", "capacity"):
        assert choice.plot(name).to_dict()["layer"]


def test_what_means_nothing_is_refused():
    frame = table()
    daily, plain = (cl.choose("y", "p", data=frame, require="flagged<=9", period=way).policy for way in ("date", None))
    gappy = frame.with_columns(pl.col("date").shift())
    for call, words in [
        (lambda: cl.choose("y", "p", data=frame, period="date:hour"), "one of day, week"),
        (lambda: cl.choose("y", "p", data=frame, period="amount:day"), "cannot be read as a date"),
        (lambda: cl.choose("y", "p", data=gappy, period="date:day"), "missing value"),
        (lambda: cl.check(daily, data=frame, period="date:week"), "another unit"),
        (lambda: cl.check(daily, data=frame.drop("date")), 'no column "date"'),
        (lambda: cl.check(plain, data=frame, period="date:day"), "for a whole file"),
    ]:
        with pytest.raises(cl.InputError, match=words):
            call()
