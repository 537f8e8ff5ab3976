"""A check of rows that have no labels."""

import numpy as np
import polars as pl
import pytest

import cutline as cl

RANDOM = np.random.default_rng(0)
SCORE = RANDOM.random(4000)
TABLE = {"y": RANDOM.random(4000) < SCORE, "p": SCORE}


def policy(*bounds, **options):
    return cl.choose("y", "p", data=TABLE, require=list(bounds), **options).policy


def statuses(check):
    return {test["text"]: test["status"] for test in check.to_dict()["requirements"]}


def test_bounds_on_flags_are_judged_as_with_labels_and_the_rest_are_not():
    mixed = policy("flag_rate<=0.2", "flagged<=900", "precision>=0.7")
    for scores, status, whole in ((SCORE**2, "holds", "inconclusive"), (SCORE**0.5, "broken", "broken")):
        check, labelled = cl.check(mixed, data={"p": scores}), cl.check(mixed, data=TABLE | {"p": scores})
        assert statuses(check) == {"flag_rate<=0.2": status, "flagged<=900": status, "precision>=0.7": "inconclusive"}
        assert (check.status, check["flag_rate"].high) == (whole, pytest.approx(labelled["flag_rate"].high))
        assert (check.confusion, np.isnan(check["recall"].value)) == (None, True)
        assert "cl.drift" in repr(check)
    assert cl.check(policy("flag_rate<=0.2"), score=SCORE**2).status == "holds"
    assert cl.check(policy("flag_rate<=0.2"), score=SCORE[:3] ** 9).status == "inconclusive"
    assert cl.check(policy(), data={"p": SCORE}).status == "inconclusive"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_empty_label_column_is_no_labels_but_a_mistyped_one_is_an_error(tmp_path, suffix):
    frame, path = pl.DataFrame({"p": SCORE**2}).with_columns(y=pl.lit(None, pl.Int64)), tmp_path / f"new.{suffix}"
    getattr(frame, f"write_{suffix}")(path)
    check = cl.check(policy("flag_rate<=0.2"), data=path)
    assert (check.status, check.notes[0]) == ("holds", "Every label is empty.")
    assert "Every label is empty." in check.to_html()
    with pytest.raises(cl.InputError, match='no column named "why"'):
        cl.check(policy("flag_rate<=0.2"), "why", data=path)


def test_weights_clusters_and_dropped_rows_count():
    capped = policy("flag_rate<=0.2")
    assert cl.check(capped, score=SCORE**2, weight=np.exp(4 * SCORE)).status == "broken"
    assert cl.check(capped, score=SCORE**2, cluster=np.arange(4000) % 50).status == "holds"
    assert cl.check(capped, score=SCORE**2, cluster=(SCORE * 10).astype(int)).status == "inconclusive"
    gappy = np.where(np.arange(4000) % 2, SCORE, np.nan)
    assert cl.check(policy("flagged<=900"), score=gappy, drop_missing=True).status == "inconclusive"


def test_a_prevalence_is_neither_asked_for_nor_taken():
    at_prevalence = policy("flag_rate<=0.2", prevalence=0.1)
    assert cl.check(at_prevalence, score=SCORE**9).status == "holds"
    with pytest.raises(cl.InputError, match="no labels, so prevalence="):
        cl.check(at_prevalence, score=SCORE, prevalence=0.1)


def test_each_label_is_judged_and_no_split_of_a_hierarchy_is():
    random = np.random.default_rng(1)
    shares = random.dirichlet([1, 1, 1], 3000)
    per_label = cl.choose(random.random((3000, 3)) < shares, shares, require="flag_rate<=0.2").policy
    tests = cl.check(per_label, score=shares ** [2, 0.5, 2]).to_dict()["requirements"]
    assert [(test["of"], test["status"]) for test in tests] == [("0", "holds"), ("1", "broken"), ("2", "holds")]
    classes = (random.random((3000, 1)) > shares.cumsum(axis=1)).sum(axis=1)
    top_down = cl.choose(classes, shares, hierarchy={"low": [0, 1], 2: []}, require="flag_rate<=0.5").policy
    assert cl.check(top_down, score=shares).status == "inconclusive"
