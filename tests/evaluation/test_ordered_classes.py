"""The kappas of ordered classes, against scikit-learn."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.metrics import cohen_kappa_score

import cutline as cl

generator = np.random.default_rng(5)
GRADES = np.array(["none", "mild", "moderate", "severe"])
TRUE = generator.integers(4, size=500)
SHARES = softmax(generator.normal(size=(500, 4)) - np.abs(TRUE[:, None] - np.arange(4)), axis=1)
DECIDED, WEIGHTS = SHARES.argmax(axis=1), generator.uniform(0.5, 2, 500)
KAPPAS = pytest.mark.parametrize(("name", "how"), [("qwk", "quadratic"), ("linear_kappa", "linear")])


@KAPPAS
def test_every_kind_of_input_gives_scikit_learns_value(name, how, tmp_path):
    words = {"label": GRADES[TRUE], "predicted": GRADES[DECIDED]}
    columns = {f"p_{GRADES[place]}": SHARES[:, place] for place in GRADES.argsort()}
    pl.DataFrame(words | columns).write_csv(path := tmp_path / "rows.csv")
    order = {"classes": GRADES.tolist(), "metric": name}
    results = [
        cl.evaluate(**words, **order),
        cl.evaluate(GRADES[TRUE], SHARES, **order),
        cl.evaluate(cl.Tally.from_scores(**words), **order),
        cl.evaluate("label", "p_*", data=path, **order),
        cl.evaluate("label", predicted="predicted", data=path, stream=True, **order),
        cl.evaluate((TRUE + 8).astype(str), predicted=(DECIDED + 8).astype(str), metric=name),
    ]
    assert [each[name].value for each in results] == pytest.approx([cohen_kappa_score(TRUE, DECIDED, weights=how)] * 6)
    weighted = cohen_kappa_score(TRUE, DECIDED, weights=how, sample_weight=WEIGHTS)
    assert cl.evaluate(**words, **order, weight=WEIGHTS)[name].value == pytest.approx(weighted)


@KAPPAS
def test_a_listed_grade_that_no_row_has_keeps_its_place(name, how):
    order, tally = (
        ["none", "mild", "rare", "moderate", "severe"],
        cl.Tally.from_scores(GRADES[TRUE], predicted=GRADES[DECIDED]),
    )
    expected = cohen_kappa_score(GRADES[TRUE], GRADES[DECIDED], labels=order, weights=how)
    assert cl.evaluate(tally, classes=order, metric=name)[name].value == pytest.approx(expected)
    with pytest.raises(cl.InputError, match='lacks "severe"'):
        cl.evaluate(tally, classes=order[:-1], metric=name)


@KAPPAS
def test_two_classes_give_cohens_kappa(name, how):
    true, decided = TRUE > 1, DECIDED > 1
    estimates = [
        cl.evaluate(true, predicted=decided, metric=name)[name],
        cl.evaluate(true, predicted=decided)[name],
        cl.bootstrap(true, predicted=decided, metric=name, resamples=20),
    ]
    assert [each.value for each in estimates] == pytest.approx([cohen_kappa_score(true, decided, weights=how)] * 3)


@KAPPAS
def test_the_standard_error_is_the_bootstraps(name, how):
    draws = np.random.default_rng(0).integers(500, size=(300, 500))
    spread = np.std([cohen_kappa_score(TRUE[rows], DECIDED[rows], weights=how) for rows in draws])
    assert cl.evaluate(TRUE, predicted=DECIDED)[name].std_error == pytest.approx(spread, rel=0.12)
