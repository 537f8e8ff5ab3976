"""Rows that are dropped for a missing label, where they are unlike the rest and where they are not."""

import numpy as np
import polars as pl
import pytest
from check_cases import binary, multiclass, multilabel

import cutline as cl
from cutline.cli import run
from cutline.counts.labelling import Labelling
from cutline.counts.sample import Sample

CODE = "missing-labels-differ"
DROP = {"drop_missing": True}


def labelled(frame, where, columns=("y",)):
    where = pl.Series(where) if isinstance(where, np.ndarray) else where
    return frame.with_columns(pl.when(where).then(pl.col(name)).alias(name) for name in columns)


def message(result):
    codes = [finding.code for finding in result.findings]
    assert CODE not in codes[1:]
    return result.findings[0].message if CODE in codes else None


def chance(rows, seed=5):
    return np.random.default_rng(seed).random(rows)


ROWS = binary(4000)
REVIEWED = labelled(ROWS, pl.col("p") >= 0.3)
UNEVEN = labelled(ROWS, chance(4000) < np.where(ROWS["p"] >= 0.3, 0.9, 0.3))
TOPICS = multiclass(2000).with_columns(guess=pl.Series(list("abca" * 500)))
DIFFERING = {
    "reviewed": (REVIEWED, {"score": "p"}),
    "uneven": (UNEVEN, {"score": "p"}),
    "low is positive": (UNEVEN, {"score": "p", "lower_is_positive": True}),
    "at a prevalence": (UNEVEN, {"score": "p", "prevalence": 0.05}),
    "unrelated weights": (UNEVEN, {"score": "p", "weight": "w"}),
    "decisions": (REVIEWED.with_columns(d=(pl.col("p") >= 0.3).cast(int)), {"predicted": "d"}),
    "top score": (labelled(TOPICS, pl.max_horizontal("^p_.*$") < 0.9), {"score": "p_*"}),
    "decided class": (labelled(TOPICS, pl.col("guess") != "b"), {"predicted": "guess"}),
    "labels": (
        labelled(multilabel(2000), pl.max_horizontal("^p_.*$") > 0.5, ["y_a"]),
        {"label": "y_*", "score": "p_*"},
    ),
}


@pytest.mark.parametrize("name", DIFFERING)
def test_the_finding_leads_and_is_the_same_when_streamed(name, tmp_path):
    frame, options = DIFFERING[name]
    options = {"label": "y", **options, **DROP}
    frame[:900].write_parquet(tmp_path / "1.parquet")
    frame[900:].write_parquet(tmp_path / "2.parquet")
    in_memory = message(cl.evaluate(data=frame, **options))
    assert in_memory is not None
    assert message(cl.evaluate(data=tmp_path, stream=True, **options)) == in_memory


def test_the_finding_gives_the_figures():
    above = int((ROWS["p"] >= 0.3).sum())
    text = message(cl.evaluate("y", "p", data=REVIEWED, **DROP))
    assert f"100% of the {above:,} rows with a score >= 0.3" in text
    assert f"0% of the other {4000 - above:,}" in text
    assert "every metric but precision" in text


@pytest.mark.parametrize("audited", [False, True])
def test_random_gaps_and_weighted_audits_stay_quiet(audited):
    fired = 0
    for seed in range(150):
        frame = binary([60, 400, 2000][seed % 3], seed)
        share = np.clip(2 * frame["p"].to_numpy(), 0.2, 1) if audited else [0.3, 0.9][seed % 2]
        frame = labelled(frame.with_columns(w=1 / share), chance(len(frame), seed + 1000) < share)
        fired += message(cl.evaluate("y", "p", data=frame, weight="w", **DROP)) is not None
    assert fired <= 3


def test_weights_that_do_not_make_up_for_the_gaps_are_no_excuse():
    frame = UNEVEN.with_columns(w=pl.when(pl.col("p") >= 0.3).then(1 / 0.9).otherwise(1.5))
    assert message(cl.evaluate("y", "p", data=frame, weight="w", **DROP))


def test_other_missing_values_and_odd_dropped_rows_are_no_finding():
    labels, scores = [1, 0, 1, 0, None, None, 1], [0.9, 0.1, 0.8, 0.3, np.inf, None, None]
    result = cl.evaluate(labels, scores, **DROP)
    assert (result.rows, message(result)) == (4, None)


@pytest.mark.parametrize("stream", [False, True])
def test_choose_promises_only_what_the_labelled_rows_show(stream, tmp_path):
    REVIEWED.write_csv(tmp_path / "rows.csv")
    bounds = ["recall>=0.5", "precision>=0.75"]
    choice = cl.choose("y", "p", data=tmp_path / "rows.csv", require=bounds, stream=stream, **DROP)
    assert message(choice)
    assert [own["guarantee"] for own in choice.to_dict()["requirements"]] == ["in-sample", "exact"]
    assert [name for name, own in choice.expected.items() if not np.isnan(own.value)] == ["precision"]
    assert choice.policy.to_dict()["expected"]["recall"]["value"] is None
    assert ROWS["y"].to_numpy()[choice.policy.decide(ROWS)].mean() >= 0.75


@pytest.mark.parametrize(
    ("frame", "options", "guarantee"),
    [
        (UNEVEN, {}, "exact"),
        (labelled(ROWS, chance(4000) < ROWS["p"].to_numpy() ** 3), {}, "in-sample"),
        (REVIEWED, {"prevalence": 0.5}, "in-sample"),
    ],
    ids=["at random among the flagged", "more as the score rises", "at a prevalence"],
)
def test_precision_needs_a_fair_sample_of_the_flagged_rows(frame, options, guarantee):
    choice = cl.choose("y", "p", data=frame, require="precision>=0.75", **options, **DROP)
    assert choice.to_dict()["requirements"][0]["guarantee"] == guarantee


def test_a_refusal_leads_with_the_finding_and_a_total_is_not_called_exact():
    with pytest.raises(cl.Infeasible, match=f"^{CODE}"):
        cl.choose("y", "p", data=REVIEWED, require=["recall>=0.99", "fpr<=0.01"], **DROP)
    assert "exactly" not in str(
        cl.choose("y", "p", data=labelled(ROWS, chance(4000) < 0.5), require="flagged<=99", **DROP)
    )


@pytest.mark.parametrize(
    ("frame", "label", "score", "options"),
    [
        (ROWS, "y", "p", {}),
        (ROWS, "y", "p", {"cost_fp": 5, "cost_fn": "amount", "rule": "expected-loss"}),
        (multilabel(3000), "y_*", "p_*", {}),
    ],
    ids=["threshold", "expected loss", "per label"],
)
def test_check_judges_precision_alone_where_only_flagged_rows_have_labels(frame, label, score, options):
    policy = cl.choose(label, score, data=frame, require=["recall>=0.5", "precision>=0.5"], **options).policy
    flagged = policy.decide(frame).reshape(len(frame), -1).any(axis=1)
    result = cl.check(policy, data=labelled(frame, flagged, [name for name in frame.columns if name[0] == "y"]), **DROP)
    statuses = {(own["text"], own["status"]) for own in result.to_dict()["requirements"]}
    assert statuses == {("recall>=0.5", "inconclusive"), ("precision>=0.5", "holds")}
    assert (result.status, result.findings[0].code) == ("inconclusive", CODE)
    assert "needs the unlabelled rows" in result.to_dict()["requirements"][0]["reason"]


def test_tallies_add_and_store_what_they_left_out(tmp_path):
    frame = REVIEWED.sort("p")
    parts = [cl.Tally.from_scores("y", "p", data=frame[start : start + 500], **DROP) for start in range(0, 4000, 500)]
    assert (parts[0].rows, parts[-1].rows) == (0, 500)
    paths = [tmp_path / f"{place}.tally" for place in range(len(parts))]
    for part, path in zip(parts, paths, strict=True):
        part.save(path)
    whole, direct = cl.evaluate(data=paths), cl.evaluate("y", "p", data=frame, **DROP)
    assert (message(whole), whole.notes) == (message(direct), direct.notes)


def test_the_tally_command_says_so(tmp_path, capsys):
    REVIEWED.write_csv(tmp_path / "rows.csv")
    options = ["--label", "y", "--score", "p", "--drop-missing", "--save", str(tmp_path / "t.tally")]
    assert run(["tally", str(tmp_path / "rows.csv"), *options]) == 0
    assert CODE in capsys.readouterr().err


def test_a_histogram_stays_small_and_exact_however_it_is_added():
    scores = np.random.default_rng(0).normal(size=60_000)
    whole = Labelling.of(scores, Sample(), labelled=False)
    first, second, third = (Labelling.of(part, Sample(), labelled=False) for part in np.split(scores, [100, 50_000]))
    assert len(whole.floors) <= 2**14
    assert np.array_equal((third + first + second).sums, whole.sums)
    assert np.array_equal(whole.sums[1].cumsum()[:-1], np.sort(scores).searchsorted(whole.floors[1:]))
