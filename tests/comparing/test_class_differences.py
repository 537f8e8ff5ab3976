"""Each class's change in F1, against brute force."""

import numpy as np
import pytest
import reference
from sklearn.metrics import f1_score

import cutline as cl


def changes_of(result):
    return [by_model["new"] for by_model in result.record.classes.values()]


@pytest.mark.parametrize("sampling", ["plain", "weight", "count", "cluster"])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_the_changes_and_their_errors_match_a_bootstrap(task, sampling):
    random, rows = np.random.default_rng(0), 1500
    truth, old = (reference.class_sample if task == "multiclass" else reference.label_sample)(rows)
    new = reference.noisier(old, 1)
    new = new / new.sum(axis=1, keepdims=True) if task == "multiclass" else new
    units, weights, options = np.arange(rows), np.ones(rows), {}
    if sampling == "cluster":
        units = np.repeat(np.arange(rows // 3), 3)
        truth, old, new, options = truth[units], old[units], new[units], {"cluster": units}
    elif sampling != "plain":
        weights = random.choice([1, 5], rows)
        options = {sampling: weights}
    changes = changes_of(cl.compare(truth, {"old": old, "new": new}, **options))

    marks = [
        each.argmax(axis=1)[:, None] == np.arange(3) if task == "multiclass" else each >= 0.5 for each in (old, new)
    ]
    truth = truth[:, None] == np.arange(3) if task == "multiclass" else truth
    before, after = (f1_score(truth, each, average=None, sample_weight=weights) for each in marks)
    assert [change.value for change in changes] == reference.close((after - before).tolist())
    draws = random.poisson(1, (600, units.max() + 1))[:, units] * weights
    draws = random.poisson(weights, (600, rows)) if sampling == "count" else draws
    before, after = (2 * (draws @ (truth & each)) / (draws @ truth + draws @ each) for each in marks)
    assert [change.std_error for change in changes] == pytest.approx((after - before).std(axis=0), rel=0.12)


def test_the_class_that_got_worse_comes_first_in_every_form():
    truth, scores = reference.class_sample(3000, 5)
    old = scores.argmax(axis=1)
    result = cl.compare(truth, predicted={"old": old, "new": np.where((old == 3) & (np.arange(3000) % 2 == 0), 0, old)})
    (table,) = (section.grid for section in result.outline().sections if section.key == "class_changes")
    assert (table.rows[0][0], table.rows[0][1], table.rows[0][-1]) == ("3", str((truth == 3).sum()), "worse")
    assert [row[-1] for row in table.rows if row[0] in "124"] == [""] * 3
    value = result.to_dict()["class_differences"]["3"]["new"]["value"]
    assert result.to_frame("class_differences")["value"][3] == reference.close(value)


def test_models_that_agree_on_a_few_rows_are_not_certain_to_be_equal():
    truth = np.arange(60) % 3
    guess = np.where(np.arange(60) % 7 == 0, 0, truth)
    changes = changes_of(cl.compare(truth, predicted={"old": guess, "new": guess.copy()}))
    assert all(change.low < -0.01 and change.high > 0.01 and change.p_value == 1 for change in changes)
