"""A saved map in `apply`, `evaluate`, `choose` and `check`."""

import calibration_cases as cases
import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import cutline as cl
from cutline.cli import run


def finding(result, code):
    return next((each.message for each in result.findings if each.code == code), None)


def table(task, seed):
    labels, scores, _ = {"binary": cases.binary, "multiclass": cases.multiclass, "multilabel": cases.multilabel}[task](
        1500, seed=seed
    )
    if task == "binary":
        return pl.DataFrame({"y": labels * 1, "p": scores})
    frame = pl.DataFrame(scores, schema=[f"p_{place}" for place in range(scores.shape[1])])
    if task == "multiclass":
        return frame.with_columns(y=labels)
    return frame.hstack(pl.DataFrame(labels * 1, schema=["y_0", "y_1", "y_2"]))


COLUMNS = {"binary": ("y", "p"), "multiclass": ("y", "p_*"), "multilabel": ("y_*", "p_*")}
COSTS = 1 - np.eye(4) + 5 * np.eye(4, k=1)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("task", COLUMNS)
def test_a_map_equals_scores_that_were_mapped_by_hand(task, stream, tmp_path):
    fit, new = cl.calibrate(*COLUMNS[task], data=table(task, 0), method="isotonic"), table(task, 1)
    names = [name for name in new.columns if name.startswith("p")]
    mapped = fit.policy.probabilities(new).reshape(len(new), -1)
    by_hand = new.with_columns(pl.DataFrame(mapped, schema=names))
    new.select(reversed(new.columns)).write_parquet(path := tmp_path / "new.parquet")
    through_map = {"data": path, "calibration": fit, "stream": stream}
    assert cl.evaluate(*COLUMNS[task], **through_map).to_flat_dict() == pytest.approx(
        cl.evaluate(*COLUMNS[task], data=by_hand).to_flat_dict(), 1e-4
    )

    costs = {str(true): {str(decided): cost for decided, cost in enumerate(row)} for true, row in enumerate(COSTS)}
    goal = {"costs": costs} if task == "multiclass" else {"require": "recall>=0.7"}
    choice, plain = cl.choose(*COLUMNS[task], **through_map, **goal), cl.choose(*COLUMNS[task], data=by_hand, **goal)
    policy = cl.Policy.from_dict(choice.policy.to_dict())
    policy.apply(path, tmp_path / "out.parquet")
    added = pl.read_parquet(tmp_path / "out.parquet")
    order = -1 if task == "multilabel" else 1
    assert (
        policy.decide(new).reshape(len(new), -1)[:, ::order] == plain.policy.decide(by_hand).reshape(len(new), -1)
    ).all()
    assert added.select(name.replace("p", "probability") for name in names).to_numpy() == pytest.approx(mapped)
    assert (added.select("^decision.*$").to_numpy().ravel() == policy.decide(new).ravel()).all()
    assert cl.check(policy, data=path).confusions == choice.confusions
    assert cl.check(policy, data=path).confusion == choice.confusion


def test_the_map_remembers_what_its_scores_mean():
    labels, scores, _ = cases.binary(1000)
    names, points = np.where(labels, "bad", "good"), 600 - 10 * logit(scores)
    fit = cl.calibrate(names, points, positive="bad", lower_is_positive=True)
    choice = cl.choose(names, points, calibration=fit.policy, rule="expected-loss", cost_fp=1, cost_fn=4)
    policy = cl.Policy.from_dict(choice.policy.to_dict())
    assert (policy.decide(points) == (policy.probabilities(points) >= 0.2)).all()
    (line,) = fit.to_dict()["lines"].values()
    assert policy.probabilities([590]) == pytest.approx(expit(line["intercept"] + 590 * line["slope"]))
    assert "calibrated(score)" in repr(policy)


def test_scores_that_the_map_does_not_fit_are_refused():
    labels, scores, _ = cases.binary(300)
    fit = cl.calibrate(labels, scores, method="platt")
    refused = {
        "fitted to probabilities": lambda: cl.evaluate(labels, scores * 100, calibration=fit),
        "differ in logits": lambda: cl.evaluate(labels, scores, logits=True, calibration=fit),
        "these scores are for": lambda: cl.evaluate(labels, scores, positive=False, calibration=fit),
        "for a multiclass task": lambda: cl.evaluate(
            *cases.multilabel(99, 4)[:2], calibration=cl.calibrate(*cases.multiclass(99)[:2])
        ),
        "out of scale": lambda: fit.policy.probabilities([55.0]),
        "holds no calibration": lambda: cl.evaluate(labels, scores, calibration=cl.choose(labels, scores).policy),
        "makes no decisions": lambda: fit.policy.decide(scores),
        "gives probabilities": lambda: cl.check(fit.policy, labels, scores),
    }
    for complaint, call in refused.items():
        with pytest.raises(cl.InputError, match=complaint):
            call()


@pytest.mark.parametrize(
    "damage",
    [
        {"curves": []},
        {"curves": [{"knots": [0, 1], "levels": [1, 0]}]},
        {"curves": [{"knots": [0, 1, 2], "levels": [0, 1]}]},
        {"offsets": [0, 0]},
        {"method": "beta"},
        {"lower_is_positive": True},
        {"fitted_on": {"rows": 1, "repeated": 0.1, "hashes": "xyz"}},
    ],
)
def test_a_damaged_map_is_refused(damage):
    document = cl.calibrate(*cases.binary(100)[:2], method="platt").policy.to_dict()
    with pytest.raises(cl.InputError, match="damaged"):
        cl.Policy.from_dict(document | {"calibration": document["calibration"] | damage})


def test_the_fitted_rows_are_known_in_any_order_and_in_part():
    labels, scores, _ = cases.binary(12_000)
    fit = cl.calibrate(labels[:4000], scores[:4000])

    def said(rows):
        return finding(cl.evaluate(labels[rows], scores[rows], calibration=fit), "fitted-rows")

    assert said(np.random.default_rng(0).permutation(4000)).startswith("These rows")
    assert said(slice(500)).startswith("About 100%")
    assert 40 < int(said(slice(2000, 6000)).split()[1].rstrip("%")) < 60
    assert said(slice(4000, None)) is None


@pytest.mark.parametrize("digits", [1, 2, 3, 4, 5])
def test_ties_are_not_taken_for_shared_rows(digits):
    for seed in range(8):
        labels, scores, _ = cases.binary(3000, seed=seed)
        fit = cl.calibrate(labels[:1000], scores[:1000].round(digits), method="platt")
        assert finding(cl.evaluate(labels[1000:], scores[1000:].round(digits), calibration=fit), "fitted-rows") is None


def test_a_threshold_on_the_fitted_rows_is_the_one_without_a_map():
    labels, scores, _ = cases.binary(2000)
    fit = cl.calibrate(labels, scores, method="isotonic")
    mapped, plain = (cl.choose(labels, scores, require="fpr<=0.05", calibration=each) for each in (fit, None))
    assert mapped.confusion == plain.confusion
    assert mapped.expected["recall"] == plain.expected["recall"]


@pytest.mark.parametrize("rule", ["expected-loss", "least-cost"])
def test_the_forecast_on_the_fitted_rows_is_not_flattered(rule):
    rows, goal = cases.binary, {"rule": rule, "cost_fp": 1, "cost_fn": 3}
    if rule == "least-cost":
        rows, goal = cases.multiclass, {"costs": COSTS}
    new_labels, new_scores, _ = rows(20_000, seed=99)
    in_sample, forecast, fresh = [], [], []
    for seed in range(30):
        labels, scores, _ = rows(150, seed=seed)
        choice = cl.choose(labels, scores, calibration=cl.calibrate(labels, scores, method="isotonic"), **goal)
        decided = choice.policy.decide(new_scores) * 1
        in_sample.append(choice["cost"].value)
        forecast.append(choice.expected["cost"].value)
        fresh.append(
            150 * (COSTS if rule == "least-cost" else np.array([[0, 1], [3, 0]]))[new_labels * 1, decided].mean()
        )
    assert np.mean(in_sample) < 0.95 * np.mean(fresh)
    assert np.mean(forecast) == pytest.approx(np.mean(fresh), rel=0.05)


def test_a_rule_that_calculates_refuses_what_it_cannot_cross_validate():
    labels, scores, _ = cases.binary(3000)
    fit = cl.calibrate(labels[:2000], scores[:2000])

    def chosen(rows, **goal):
        amounts = np.linspace(1, 9, 3000)[rows]
        options = {"rule": "expected-loss", "cost_fp": 1, "cost_fn": amounts, "calibration": fit}
        return cl.choose(labels[rows], scores[rows], **options, **goal)

    with pytest.raises(cl.InputError, match="would flatter"):
        chosen(slice(None))
    with pytest.raises(cl.InputError, match="guarantee no bound"):
        chosen(slice(2000), require="fpr<=0.1")
    assert "fitted without it" in chosen(slice(2000), require="fpr<=0.1", in_sample=True).notes[-1]
    assert chosen(slice(2000, None), require="fpr<=0.1").to_dict()["requirements"][0]["guarantee"]


@pytest.mark.parametrize("stream", [False, True])
def test_unlabelled_rows_go_through_the_map_too(stream, tmp_path):
    labels, scores, _ = cases.binary(3000, seed=1)
    points, fit = 20 * logit(scores), cl.calibrate(cases.binary(999)[0], 20 * logit(cases.binary(999)[1]))
    frame = pl.DataFrame({"y": np.where(points > -80, labels, np.nan), "p": points}, nan_to_null=True)
    frame.write_parquet(tmp_path / "raw.parquet")
    mapped = cl.evaluate("y", "p", data=tmp_path / "raw.parquet", calibration=fit, drop_missing=True, stream=stream)
    by_hand = cl.evaluate("y", "p", data=frame.with_columns(p=fit.policy.probabilities(points)), drop_missing=True)
    assert finding(mapped, "missing-labels-differ") == finding(by_hand, "missing-labels-differ") is not None


def test_each_calibration_finding_names_the_command():
    labels, scores, true = cases.binary(4000)
    classes, shares, _ = cases.multiclass(3000, tilt=2)
    results = {
        "over-confident": cl.evaluate(labels, scores),
        "under-confident": cl.evaluate(labels, expit(logit(true) / 3)),
        "prediction-bias": cl.evaluate(classes, shares),
        "not-probabilities": cl.evaluate(labels, 300 * scores),
        "miscalibrated": cl.choose(labels, scores, rule="expected-loss", cost_fp=1, cost_fn=5),
    }
    for code, result in results.items():
        assert "`cutline calibrate`" in finding(result, code)


def test_the_command_saves_a_map_that_no_output_may_overwrite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table("binary", 0).write_csv("rows.csv")
    columns = ["rows.csv", "--label", "y", "--score", "p"]
    assert run(["calibrate", *columns, "--save", "map.json"]) == 0
    assert run(["choose", *columns, "--calibration", "map.json", "--save", "map.json"]) == 2
    assert run(["apply", "map.json", "rows.csv", "--output", "out.csv"]) == 0
    assert pl.read_csv("out.csv").columns == ["y", "p", "probability"]


@pytest.mark.parametrize("maker", ["choose", "evaluate"])
def test_a_calibrated_policy_watches_for_drift_in_raw_scores(maker):
    def rows(seed):
        labels, scores, _ = cases.binary(20_000, seed=seed)
        return labels, 600 - 10 * logit(scores)

    fit = cl.calibrate(*rows(0), lower_is_positive=True)
    policy = cl.Policy.from_dict(getattr(cl, maker)(*rows(1), calibration=fit).policy.to_dict())
    points = rows(2)[1]
    assert (policy.decide(points) == (fit.policy.probabilities(points) >= policy.threshold)).all()
    assert cl.drift(policy, points).to_dict()["status"] == "stable"
    assert cl.drift(policy, points - 40).to_dict()["status"] == "shifted"
