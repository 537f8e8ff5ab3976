"""`drift` against brute force, and on each kind of reference, task and rule."""

import json
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run
from cutline.drifting import bands
from cutline.drifting.references import reference_of
from cutline.formats.reference_json import reference_document
from cutline.rules.threshold import Threshold
from cutline.streaming import file_engine


def labelled(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    score = random.beta(1, 4, rows)
    return random.random(rows) < score, score


def several(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    shares = random.dirichlet([0.7] * 3, rows)
    return (random.random((rows, 1)) > shares.cumsum(axis=1)).sum(axis=1), random.random((rows, 3)) < shares, shares


def figures(result):
    """Every number of a result's tests and bands."""
    frames = (result.to_frame(of).select(pl.col(pl.Float64)) for of in ("tests", "bands", "slices"))
    return np.concatenate([frame.to_numpy().ravel() for frame in frames])


def assert_same(first, second, tolerance=1e-6):
    np.testing.assert_allclose(figures(first), figures(second), rtol=tolerance, atol=1e-7)
    assert first.status == second.status


def test_psi_and_flag_rates_are_those_of_brute_force():
    reference, new = labelled()[1], labelled(seed=1)[1] ** 0.8
    document = cl.drift(reference, new, threshold=0.5).to_dict()
    edges = [band["high"] for band in document["bands"][:-1]]
    assert np.searchsorted(np.sort(reference), edges).tolist() == list(range(300, 3000, 300))
    then, now = (np.histogram(scores, [0, *edges, 1])[0] / 3000 for scores in (reference, new))
    assert [band["new"] for band in document["bands"]] == pytest.approx(now)
    assert document["psi"]["value"] == pytest.approx((now - then) @ np.log(now / then))
    assert document["flag_rate"]["reference"] == pytest.approx(np.mean(reference >= 0.5))
    assert document["flag_rate"]["new"] == pytest.approx(np.mean(new >= 0.5))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_reference_in_a_pattern_still_has_even_bands(weighted):
    random = np.random.default_rng(0)
    scores = random.random(1 << 19) + np.arange(1 << 19) % 2
    table = {"p": scores, "w": np.exp(2 * scores)}
    result = cl.drift(table, table, score="p", weight="w" if weighted else None)
    assert result.to_frame("bands")["reference"].to_numpy() == pytest.approx(0.1, abs=0.005)


def test_every_kind_of_reference_gives_one_answer(tmp_path):
    (label, score), new = labelled(), labelled(seed=1)[1]
    pl.DataFrame({"y": label, "p": score}).write_csv(old := tmp_path / "old.csv")
    pl.DataFrame({"p": score}).write_ndjson(lines := tmp_path / "old.json")
    pl.DataFrame({"p": new}).write_parquet(file := tmp_path / "new.parquet")
    policy, tally = cl.evaluate("y", "p", data=old, threshold=0.4).policy, cl.Tally.from_scores("y", "p", data=old)
    policy.save(tmp_path / "policy.json")
    tally.save(tmp_path / "old.tally")
    wanted = cl.drift(score, new, threshold=0.4)
    for reference in (policy, policy.to_dict(), tmp_path / "policy.json"):
        for rows in (new, file, pl.DataFrame({"p": new, "other": new[::-1]})):
            assert_same(cl.drift(reference, rows), wanted)
    for reference in (tally, tmp_path / "old.tally"):
        assert_same(cl.drift(reference, data=file, threshold=0.4), wanted)
    for reference in (old, lines, score):
        assert_same(cl.drift(reference, file, score="p", threshold=0.4), wanted)


def test_a_tally_of_several_classes_finds_its_own_columns():
    classes, _, shares = several()
    table = {"y": np.array(["a", "b", "c"])[classes]} | {f"p_{name}": shares[:, "abc".index(name)] for name in "cab"}
    tally = cl.Tally.from_scores("y", "p_*", data=table)
    assert_same(cl.drift(tally, table), cl.drift(table, table, score="p_*"))


def test_an_error_names_its_side():
    with pytest.raises(cl.InputError, match="in the reference, score has 1 missing value"):
        cl.drift([0.1, np.nan], [0.1, 0.2])
    with pytest.raises(cl.InputError, match='in the new data, there is no column named "p"'):
        cl.drift({"p": [0.1]}, {"q": [0.1]}, score="p")


def test_a_count_is_repeated_rows_and_weights_may_be_rescaled():
    score, copies = labelled(400)[1], np.arange(400) % 4
    old, new = {"p": score, "n": copies}, {"p": score**0.9, "n": copies[::-1]}
    repeated = (np.repeat(side["p"], side["n"]) for side in (old, new))
    assert_same(cl.drift(old, new, score="p", count="n", threshold=0.3), cl.drift(*repeated, threshold=0.3))
    weighted = cl.drift(old, new, score="p", weight="n", threshold=0.3)
    for factor in (1e-3, 1e200):
        assert_same(cl.drift(old | {"n": copies * factor}, new, score="p", weight="n", threshold=0.3), weighted)


def test_a_policy_keeps_what_its_weights_and_clusters_are_worth():
    label, score = labelled()
    table = {"y": label, "p": score + np.arange(3000) % 40 / 400, "w": 1 + 3 * score, "c": np.arange(3000) % 40}
    sampling, new = {"weight": "w", "cluster": "c", "threshold": 0.4}, table | {"p": table["p"] ** 0.9}
    from_policy = cl.drift(cl.evaluate("y", "p", data=table, scale="other", **sampling).policy, new)
    assert_same(from_policy, cl.drift(table, new, score="p", **sampling))
    assert from_policy.psi.high > cl.drift(table, new, score="p", weight="w").psi.high


def test_copies_of_a_row_in_one_cluster_add_no_evidence():
    reference, new = labelled()[1], labelled(500, seed=1)[1]
    alone = cl.drift(reference, new, threshold=0.3).to_frame()
    copied = cl.drift(reference, np.repeat(new, 20), cluster=np.repeat(np.arange(500), 20), threshold=0.3).to_frame()
    assert copied["high"].to_numpy() == pytest.approx(alone["high"].to_numpy(), rel=0.03)
    assert cl.drift(reference, new + 1, cluster=np.zeros(500)).status == "inconclusive"


def test_streams_give_what_memory_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(file_engine, "_CELLS_IN_A_BATCH", 1)
    label, score = labelled(10_000)
    day = np.datetime64("2025-01-01") + (np.arange(10_000)[::-1] // 400).astype("timedelta64[D]")
    frame = pl.DataFrame({"y": label, "p": score, "day": day, "w": 1 + score, "g": np.arange(10_000) % 3})
    frame.sort("p").write_parquet(old := tmp_path / "old.parquet", row_group_size=3000)
    frame.with_columns(p=pl.when(pl.col("p") > 0.001).then(pl.col("p") ** 0.9)).write_csv(new := tmp_path / "new.csv")
    options = {"score": "p", "threshold": 0.4, "by": ["day:week", "g"], "weight": "w", "drop_missing": True}
    held, streamed = (cl.drift(old, new, **options, stream=stream) for stream in (False, True))
    assert_same(streamed, held)
    assert streamed.notes == held.notes != []
    assert streamed.to_frame("slices")["slice"].to_list() == held.to_frame("slices")["slice"].to_list()


def test_a_dask_frame_is_read_in_parts():
    pandas, dask = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    label, score = labelled()
    policy, frame = cl.choose(label, score).policy, pandas.DataFrame({"score": score**0.9, "g": np.arange(3000) // 700})
    in_parts = dask.from_pandas(frame, npartitions=3)
    assert_same(cl.drift(policy, in_parts, by="g"), cl.drift(policy, frame, by="g"))
    assert_same(cl.drift(in_parts, score, score="score"), cl.drift(frame, score, score="score"))


def test_merged_sketches_keep_the_deciles():
    scores = np.sort(np.random.default_rng(0).random(100_000))
    first, *rest = (bands.Sketch.of(part, None, 4096) for part in np.split(scores, 20))
    assert sum(rest, first).edges() == pytest.approx(np.arange(1, 10) / 10, abs=0.006)


@pytest.mark.parametrize("stream", [False, True])
def test_a_chosen_policy_keeps_exact_shares(tmp_path, monkeypatch, stream):
    label, score = labelled(300_000 if stream else 3000)
    pl.DataFrame({"y": label, "p": score}).write_parquet(path := tmp_path / "rows.parquet")
    policy = cl.choose("y", "p", data=path, stream=stream).policy
    stored = policy.to_dict()["reference"]
    shares = np.histogram(score, [0, *stored["scores"][0]["edges"], 1])[0] / len(score)
    assert stored["scores"][0]["shares"] == pytest.approx(shares, rel=1e-7)
    assert shares == pytest.approx(0.1, abs=0.004)
    assert stored["decisions"]["shares"] == pytest.approx([policy.decide(score).mean()])


def policies():
    label, score = labelled()
    classes, tags, shares = several()
    frame = pl.DataFrame({"y": label, "score": score, "loss": 1 + 9 * score[::-1]})
    tree = {"low": [0, 1], 2: []}
    return {
        "lower": (cl.choose(label, -score, lower_is_positive=True), -score),
        "logits": (cl.choose(classes, np.log(shares), logits=True, positive=1), np.log(shares)),
        "percent": (cl.choose(label, 100 * score, scale="percent"), 100 * score),
        "expected-loss": (cl.choose("y", "score", data=frame, cost_fp=1, cost_fn="loss", rule="expected-loss"), frame),
        "per-label": (cl.choose(tags, shares), shares),
        "least-cost": (cl.choose(classes, shares, costs=[[0, 1, 2], [1, 0, 2], [3, 3, 0]]), shares),
        "top-down": (cl.choose(classes, shares, hierarchy=tree), shares),
        "tally": (cl.choose(cl.Tally.from_scores(tags, shares)), shares),
    }


@pytest.mark.parametrize(("choice", "rows"), policies().values(), ids=policies())
def test_every_rule_is_stable_on_its_own_rows_and_counts_its_own_decisions(choice, rows):
    policy = cl.Policy.from_dict(json.loads(json.dumps(choice.policy.to_dict())))
    result, decided = cl.drift(policy, rows), policy.decide(rows)
    shares = np.atleast_1d(decided.mean(axis=0)) if decided.dtype == bool else np.bincount(decided) / len(decided)
    rates = result.to_frame().filter(measure="rate_ratio")
    assert (result.status, result.psi.value) == ("stable", pytest.approx(0, abs=1e-9))
    assert rates["new"].to_numpy() == pytest.approx(shares)
    assert rates["reference"].to_numpy() == pytest.approx(shares)


def test_a_new_rule_gets_drift_through_its_decisions():
    @dataclass(frozen=True)
    class Zones(Threshold):
        def decide(self, rows):
            return np.searchsorted([0.1, 0.5], rows.required_scores)

        def outcomes(self, inputs):
            return ["clear", None, "flag"]

    label, score = labelled()
    record, rule = cl.choose(label, score).policy.record, Zones(0.5)
    reference = reference_of(lambda work: work(cl.Tally.from_scores(label, score).contents.rows), rule, 3)
    policy = cl.Policy(replace(record, rule=rule, reference=reference_document(reference, rule, record.inputs)))
    decisions = cl.drift(policy, np.where(score > 0.4, score + 0.1, score).clip(0, 1)).to_dict()["decisions"]
    assert {name: rate["status"] for name, rate in decisions.items()} == {
        "clear": "stable",
        "(undecided)": "stable",
        "flag": "shifted",
    }


def test_classes_and_labels_name_what_moved():
    shares = several()[2]
    swapped = cl.drift(
        shares * [3, 1, 1] / (shares @ [3, 1, 1])[:, None], shares * [1, 3, 1] / (shares @ [1, 3, 1])[:, None]
    )
    statuses = {name: rate["status"] for name, rate in swapped.to_dict()["decisions"].items()}
    assert (swapped.psi.high < 0.1, statuses) == (True, {"0": "shifted", "1": "shifted", "2": "stable"})
    old = {"a": shares[:, 0], "b": shares[:, 1]}
    labels = cl.drift(old, {"b": shares[:, 1] ** 3, "a": shares[:, 0]}).to_dict()["scores"]
    assert (labels["a"]["status"], labels["b"]["status"]) == ("stable", "shifted")
    with pytest.raises(cl.InputError, match='the new rows for "a" and "c"'):
        cl.drift(old, {"a": shares[:, 0], "c": shares[:, 1]})
    with pytest.raises(cl.InputError, match="task='multiclass' or task='multilabel'"):
        cl.drift(shares, shares, logits=True)


def test_top_scores_lists_and_sequences_are_read_as_plain_columns_are(tmp_path):
    score, shares = labelled()[1], several()[2]
    sides = [{"top": np.maximum(p, 1 - p), "guess": np.where(p > 0.5, "bad", "ok")} for p in (score, score**0.8)]
    top = cl.drift(*sides, top_score="top", predicted="guess", positive="bad", threshold=0.3)
    assert_same(top, cl.drift(score, score**0.8, threshold=0.3))

    sides = [{"top": p.max(axis=1), "guess": p.argmax(axis=1)} for p in (shares, shares[:900, ::-1])]
    plain = cl.drift(shares, shares[:900, ::-1])
    assert_same(cl.drift(*sides, top_score="top", predicted="guess"), plain)
    assert_same(cl.drift(pl.DataFrame({"p": shares}), pl.DataFrame({"p": shares[:900, ::-1]}), score="p"), plain)

    cluster = {"c": np.arange(3000) // 6}
    flat = cl.drift(cluster | {"p": score}, cluster | {"p": score**0.8}, score="p", cluster="c")
    assert_same(cl.drift(score.reshape(-1, 6), score.reshape(-1, 6) ** 0.8, flatten=True), flat)

    for name, values in (("old", score), ("new", score**0.8)):
        np.savetxt(tmp_path / f"{name}.csv", values)
    assert_same(
        cl.drift(tmp_path / "old.csv", tmp_path / "new.csv", score="1", no_header=True), cl.drift(score, score**0.8)
    )


def test_ties_do_not_hide_what_lies_above_them_or_move_with_the_float_type():
    mostly_zero = np.repeat([0, 0.1, 0.7], [9500, 300, 200])
    assert cl.drift(mostly_zero, np.repeat([0, 0.1], [7000, 3000])).status == "shifted"
    assert cl.drift(mostly_zero.astype(np.float32), mostly_zero, threshold=0.7).psi.value == 0
    statuses = [cl.drift(np.full(500, 0.3), np.full(500, new)).status for new in (0.2, 0.3, 0.4)]
    assert statuses == ["shifted", "stable", "shifted"]


@pytest.mark.parametrize("rows", [1, 2, 5, 50])
def test_a_tiny_side_is_never_stable(rows):
    score = labelled()[1]
    even = np.quantile(score, (np.arange(rows) + 0.5) / rows)
    assert cl.drift(score, even).status == cl.drift(even, score).status == "inconclusive"


def test_a_flag_rate_of_zero():
    score = labelled(20_000)[1].clip(0, 0.6)
    assert cl.drift(score, score, threshold=0.9).status == "inconclusive"
    raised = np.where(score > 0.55, 0.95, score)
    assert cl.drift(score, raised, threshold=0.9).status == cl.drift(raised, score, threshold=0.9).status == "shifted"
    never = cl.choose(np.arange(20_000) % 2, score, cost_fp=1e6, cost_fn=1e-6).policy
    assert (never.threshold, cl.drift(never, score).status) == (None, "stable")


def test_a_reference_at_a_prevalence_stands_for_production():
    random = np.random.default_rng(0)
    label, production = np.arange(20_000) % 2, random.random(50_000) < 0.05
    sample = random.normal(2 * label)
    policy = cl.choose(label, sample, prevalence=0.05).policy
    assert cl.drift(policy, random.normal(2 * production)).status == "stable"
    assert cl.drift(policy, sample).status == "shifted"


def test_a_slice_is_set_against_its_namesake_and_a_period_against_the_whole():
    score, group = labelled(8000)[1], np.arange(8000) % 2
    table = {"p": score + 0.2 * group, "g": group}
    assert cl.drift(table, table, score="p", by="g").status == "stable"
    week = np.arange(8000) // 400
    result = cl.drift(score, np.where(week == 7, score + 0.2, score), by={"week": week})
    assert (result.status, result.psi.high < 0.1) == ("shifted", True)
    assert result.to_frame("slices").filter(status="shifted")["slice"].to_list() == ["7"]


def test_the_margin_moves_the_status():
    score = labelled()[1]
    statuses = [cl.drift(score, score**0.8, margin=margin).status for margin in (0.02, 0.13, 0.5)]
    assert statuses == ["shifted", "inconclusive", "stable"]


def test_what_a_policy_cannot_judge_is_said():
    label, score = labelled()
    document = cl.choose(label, score).policy.to_dict()
    with pytest.raises(cl.InputError, match="out of scale"):
        cl.drift(document, 1000 * score)
    with pytest.raises(cl.InputError, match="threshold= does not apply"):
        cl.drift(document, score, threshold=0.2)
    with pytest.raises(cl.InputError, match="keeps no reference"):
        cl.drift({key: value for key, value in document.items() if key != "reference"}, score)
    edited = cl.drift(document | {"threshold": 0.7}, score)
    assert (edited.status, edited.to_dict()["flag_rate"]) == ("stable", None)
    assert "edited" in edited.notes[0]


@pytest.mark.parametrize(
    "damage",
    [
        {"rows": 0},
        {"scores": []},
        {"scores": [{"edges": [2, 1], "shares": [0.2, 0.3, 0.5]}]},
        {"scores": [{"edges": [1], "shares": [0.2, 0.3]}]},
        {"scores": [{"edges": [1], "shares": [0.5, 0.5], "effective_rows": [0, 0]}]},
        {"decisions": {"shares": ["many"], "rule_checksum": 1}},
        {"more": 1},
    ],
)
def test_a_damaged_reference_is_refused_on_loading(damage):
    document = cl.choose(*labelled(200)).policy.to_dict()
    with pytest.raises(cl.InputError, match=r"is damaged.*reference"):
        cl.Policy.from_dict(document | {"reference": document["reference"] | damage})


def test_the_command_exits_by_status_and_writes_a_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    score = labelled()[1]
    for name, values in {"old": score, "moved": score + 0.2, "few": score[:20]}.items():
        pl.DataFrame({"p": values, "g": np.arange(len(values)) % 2}).write_csv(f"{name}.csv")
    line = ["drift", "old.csv", "--score", "p", "--threshold", "0.3"]
    assert [run([*line, f"{name}.csv"]) for name in ("old", "moved", "few")] == [0, 1, 3]
    assert run([*line, "moved.csv", "--by", "g", "--report", "page.html"]) == 1
    assert (tmp_path / "page.html").read_text().count("<svg") >= 3
    assert run([*line, "moved.csv", "--report", "old.csv"]) == run(["drift", "old.csv", "moved.csv"]) == 2
    assert 'name the scores with --score. The columns are "p" and "g"' in capsys.readouterr().err


def test_each_chart_is_valid():
    shares = several()[2]
    binary = cl.drift(shares[:, 0], shares[:, 1], threshold=0.5, by=np.arange(3000) % 3)
    labels = cl.drift(shares, shares**2, task="multilabel", threshold=0.5)
    charts = [binary.plot(name) for name in ("bands", "psi", "flag_rate")] + [labels.plot("decisions")]
    titles = [chart.to_dict()["title"]["text"] for chart in [*charts, labels.plot("bands", of=1)]]
    assert titles[3:] == ["Share of each decision", "Share of the rows by band of 1"]
    with pytest.raises(cl.InputError, match="needs by="):
        labels.plot("psi")
