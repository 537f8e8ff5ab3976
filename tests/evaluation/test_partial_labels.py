"""A multilabel cell with no label is left out of its own label alone."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cutline as cl

NAMES = ["a", "b", "c", "d"]


def drawn(rows, seed, unknown=(0.0, 0.2, 0.5, 0.7)):
    random = np.random.default_rng(seed)
    scores = (1 / (1 + np.exp(-random.normal(size=(rows, 1)) - 1.5 * random.normal(size=(rows, 4)) + 1))).round(2)
    return random.random((rows, 4)) < scores, scores, random.random((rows, 4)) >= unknown


TRUTH, SCORES, KNOWN = drawn(500, 0)
MARKED = np.where(KNOWN, TRUTH, -1)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 3, 500)


def table(labels, scores):
    columns = {
        f"{role}_{name}": matrix[:, place]
        for role, matrix in (("y", labels), ("s", scores))
        for place, name in enumerate(NAMES)
    }
    return pl.DataFrame(columns, nan_to_null=True).with_columns(w=WEIGHTS, half=np.arange(500) % 2)


def evaluated(form, tmp_path, weight):
    if form == "matrix":
        return cl.evaluate(MARKED, SCORES, classes=NAMES, ignore_label=-1, weight=WEIGHTS if weight else None)
    empty = form.startswith("empty")
    frame, path = table(np.where(KNOWN, TRUTH, np.nan) if empty else MARKED, SCORES), tmp_path / "rows.csv"
    given = {"label": "y_*", "score": "s_*", "weight": weight} | (
        {"drop_missing": True} if empty else {"ignore_label": -1}
    )
    frame.write_csv(path)
    if form.endswith("tally"):
        sum(cl.Tally.from_scores(data=part, **given) for part in frame.iter_slices(7)).save(tmp_path / "rows.tally")
        return cl.evaluate(data=tmp_path / "rows.tally")
    return cl.evaluate(data=path, stream=form.endswith("stream"), **given)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("form", ["matrix", "file", "stream", "tally", "empty", "empty stream", "empty tally"])
def test_each_label_is_judged_on_the_rows_that_know_it(form, weight, tmp_path):
    result, weights = evaluated(form, tmp_path, weight), WEIGHTS if weight else np.ones(500)
    classes = result.to_dict()["classes"]
    for place, name in enumerate(NAMES):
        rows = KNOWN[:, place]
        alone = cl.evaluate(TRUTH[rows, place], SCORES[rows, place], weight=weights[rows] if weight else None)
        for metric in ("precision", "recall", "specificity", "roc_auc"):
            ours = classes[name]["metrics"][metric]
            assert (ours["value"], ours["low"]) == pytest.approx((alone[metric].value, alone[metric].low), rel=1e-3)
    cells = {"y_true": TRUTH[KNOWN], "sample_weight": np.broadcast_to(weights[:, None], KNOWN.shape)[KNOWN]}
    assert result["f1_micro"].value == pytest.approx(metrics.f1_score(**cells, y_pred=SCORES[KNOWN] >= 0.5))
    assert result["hamming_loss"].value == pytest.approx(metrics.hamming_loss(**cells, y_pred=SCORES[KNOWN] >= 0.5))
    assert result["roc_auc_micro"].value == pytest.approx(metrics.roc_auc_score(**cells, y_score=SCORES[KNOWN]))
    assert f"{(~KNOWN).sum():,} unknown label cells" in result.notes[0]
    assert "missing-labels-differ" not in [finding.code for finding in result.findings]


def test_a_row_is_ranked_among_its_known_labels():
    scores = SCORES.round(1)
    result = cl.evaluate(MARKED, scores, ignore_label=-1)
    rows = [(truth[known], each[known]) for truth, each, known in zip(TRUTH, scores, KNOWN, strict=True)]
    depth = [(each >= each[truth].min()).sum() if truth.any() else 0 for truth, each in rows]
    disorder = [
        np.mean(each[~truth] >= each[truth, None]) if 0 < truth.sum() < len(truth) else 0 for truth, each in rows
    ]
    assert result["coverage_error"].value == pytest.approx(np.mean(depth))
    assert result["ranking_loss"].value == pytest.approx(np.mean(disorder))
    assert result["subset_accuracy"].value == pytest.approx(
        np.mean([(truth == (each >= 0.5)).all() for truth, each in rows])
    )


def test_the_scores_of_unknown_cells_change_nothing():
    first, second = (cl.evaluate(MARKED, np.where(KNOWN, SCORES, other), ignore_label=-1) for other in (0.011, 0.989))
    assert first.to_dict() == second.to_dict()


def test_the_standard_errors_of_the_averages_are_their_true_spread():
    names = ["f1_macro", "specificity_macro", "accuracy_micro", "roc_auc_macro", "roc_auc_micro", "hamming_loss"]
    results = [
        cl.evaluate(np.where(known, truth, -1), scores, ignore_label=-1)
        for truth, scores, known in (drawn(400, seed) for seed in range(150))
    ]
    for name in names:
        spread = np.std([result[name].value for result in results])
        assert np.mean([result[name].std_error for result in results]) == pytest.approx(spread, rel=0.17), name


@pytest.mark.parametrize("goal", [{"maximize": "f1"}, {"require": "fpr<=0.2"}])
def test_each_threshold_is_chosen_on_the_rows_that_know_its_label(goal):
    choice = cl.choose(MARKED, SCORES, classes=NAMES, ignore_label=-1, **goal)
    alone = [cl.choose(TRUTH[rows, place], SCORES[rows, place], **goal).threshold for place, rows in enumerate(KNOWN.T)]
    assert list(choice.threshold.values()) == alone
    assert cl.check(choice.policy, MARKED, SCORES).confusions == choice.confusions


@pytest.mark.parametrize("stream", [False, True])
def test_a_label_that_no_row_of_a_slice_knows(stream, tmp_path):
    marked = MARKED.copy()
    marked[:, 3] = marked[::2, 2] = -1
    table(marked, SCORES).write_csv(tmp_path / "rows.csv")
    given = {"data": tmp_path / "rows.csv", "ignore_label": -1, "stream": stream}
    result = cl.evaluate("y_*", "s_*", by="half", **given).to_dict()
    assert {estimate["value"] for estimate in result["classes"]["d"]["metrics"].values()} == {None}
    two = cl.evaluate(marked[::2, :2], SCORES[::2, :2], ignore_label=-1)
    for name in ("roc_auc_macro", "f1_macro"):
        assert result["slices"]["half"]["0"]["metrics"][name]["value"] == pytest.approx(two[name].value)
    assert list(cl.choose("y_*", "s_*", **given).threshold) == NAMES


@pytest.mark.parametrize("stream", [False, True])
def test_cells_that_are_labelled_only_where_flagged_prove_no_recall(stream, tmp_path):
    policy = cl.choose("y_*", "s_*", data=table(TRUTH, SCORES), require="recall>=0.3").policy
    reviewed = TRUTH.astype(float)
    reviewed[SCORES[:, 1] < policy.threshold["b"], 1] = np.nan
    table(reviewed, SCORES).write_csv(path := tmp_path / "rows.csv")
    assert cl.check(policy, data=path, drop_missing=True).status == "inconclusive"
    finding = cl.evaluate("y_*", "s_*", data=path, drop_missing=True, stream=stream).findings[0]
    assert (finding.code, 'for "b"' in finding.message) == ("missing-labels-differ", True)
