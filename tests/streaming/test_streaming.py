"""Streamed files give what the same rows give in memory, or else hard bounds around it."""

import numpy as np
import polars as pl
import pytest
from engine_cases import leaves

import cutline as cl
from cutline.streaming import coarse
from cutline.streaming import file_engine as files

# Three batches, at the smallest size that a batch takes.
ROWS = 8500
# These are fitted by iteration, which in parts starts from elsewhere.
LOOSE = ("calibration_slope", "calibration_intercept")


def near(value, tolerance):
    return pytest.approx(value, rel=tolerance, abs=1e-12) if isinstance(value, float) else value


def assert_same(got, wanted):
    got, wanted = leaves(got), leaves(wanted)
    wrong = {
        path: (got.get(path, "absent"), wanted.get(path, "absent"))
        for path in got | wanted
        if got.get(path, "absent")
        != near(wanted.get(path, "absent"), 1e-5 if any(name in path for name in LOOSE) else 1e-8)
    }
    assert not wrong, "\n".join(f"{path}: {pair}" for path, pair in wrong.items())


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(1)
    y = random.random(ROWS) < 0.2
    logit = random.normal(1.5 * y - 1.5)
    p = 1 / (1 + np.exp(-logit))
    topic = random.integers(3, size=ROWS)
    raw = random.normal(np.eye(3)[topic] * 1.5)
    shares = np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
    marks = random.random((ROWS, 3)) < 0.3
    names = np.array(["a", "b", "c"])
    return pl.DataFrame(
        {
            "y": y.astype(int),
            "status": np.where(y, "bad", "good"),
            "p": p,
            "single": p.astype(np.float32),
            "tied": p.round(1),
            "logit": logit,
            "points": (logit * 100).astype(int),
            "flag": (p > 0.4).astype(int),
            "gappy": pl.Series(p).scatter([3, 5000, ROWS - 1], None),
            "w": random.exponential(size=ROWS) * (random.random(ROWS) > 0.05),
            "n": random.integers(4, size=ROWS),
            "job": random.choice(["x", "y", "z"], ROWS),
            "late": np.where(np.arange(ROWS) > ROWS - 200, "new", "old"),
            "day": np.datetime64("2024-01-01") + np.sort(random.integers(90, size=ROWS)),
            "topic": names[topic],
            "guess": names[raw.argmax(axis=1)],
            "tags": [";".join(names[row]) for row in marks],
        }
        | {f"prob_{name}": shares[:, place] for place, name in enumerate(names)}
        | {f"raw_{name}": raw[:, place] for place, name in enumerate(names)}
        | {f"true_{name}": marks[:, place].astype(int) for place, name in enumerate(names)}
        | {f"said_{name}": (marks[:, place] ^ (raw[:, place] > 2)).astype(int) for place, name in enumerate(names)}
        | {f"score_{name}": 0.3 * marks[:, place] + 0.7 * random.random(ROWS) for place, name in enumerate(names)}
    )


@pytest.fixture(scope="module")
def stored(frame, tmp_path_factory):
    root = tmp_path_factory.mktemp("streams")
    frame.write_parquet(root / "all.parquet", row_group_size=3000)
    frame.write_csv(root / "all.csv")
    frame.sort("y", "topic", "p").write_parquet(root / "sorted.parquet")
    for kind in ("csv", "parquet"):
        (root / kind).mkdir()
        for index, (start, length) in enumerate([(0, 1), (1, 0), (1, 6000), (6001, ROWS)]):
            getattr(frame.slice(start, length), f"write_{kind}")(root / kind / f"part-{index}.{kind}")
    return root


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(files, "_CELLS_IN_A_BATCH", 1)


@pytest.fixture
def few_edges(monkeypatch, small_batches):
    monkeypatch.setattr(coarse.Budget, "shared_by", staticmethod(lambda _: coarse.Budget(100, 64, 16)))


EVALUATIONS = {
    "plain": {"label": "y", "score": "p"},
    "text": {"label": "status", "score": "p", "positive": "bad", "threshold": 0.31, "max_fpr": 0.1},
    "float32": {"label": "y", "score": "single", "threshold": 0.7},
    "tied": {"label": "y", "score": "tied", "threshold": 0.3},
    "integers": {"label": "y", "score": "points", "threshold": -20.5},
    "no threshold": {"label": "y", "score": "logit"},
    "threshold above all": {"label": "y", "score": "logit", "threshold": 99},
    "logits": {"label": "y", "score": "logit", "logits": True},
    "lower": {"label": "y", "score": "p", "lower_is_positive": True, "threshold": 0.2},
    "weights": {"label": "y", "score": "p", "weight": "w"},
    "counts": {"label": "y", "score": "p", "count": "n"},
    "weights and counts": {"label": "y", "score": "tied", "weight": "w", "count": "n"},
    "prevalence": {"label": "y", "score": "p", "prevalence": 0.01, "by": "job"},
    "costs": {"label": "y", "score": "p", "cost_fp": 1, "cost_fn": 7, "metric": "f2"},
    "slices": {"label": "y", "score": "p", "by": ["job", "late", "day:month"]},
    "weighted slices": {"label": "y", "score": "p", "by": "job", "weight": "w"},
    "dropped": {"label": "y", "score": "gappy", "drop_missing": True},
    "hard": {"label": "y", "predicted": "flag", "by": "job"},
    "multiclass": {"label": "topic", "score": "prob_*"},
    "multiclass slices": {"label": "topic", "score": "prob_*", "by": "job", "weight": "w"},
    "multiclass logits": {"label": "topic", "score": "raw_*", "logits": True, "count": "n"},
    "multiclass hard": {"label": "topic", "predicted": "guess", "by": "late"},
    "one against the rest": {"label": "topic", "score": "prob_*", "positive": "b"},
    "multilabel": {"label": "true_*", "score": "score_*", "threshold": {"a": 0.4}},
    "multilabel hard": {"label": "true_*", "predicted": "said_*", "weight": "w"},
    "tags": {"label": "tags", "tags": ";", "score": "score_*", "by": "job"},
}


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("name", EVALUATIONS)
def test_streaming_equals_memory(stored, name):
    given = {"data": stored / "all.parquet", **EVALUATIONS[name]}
    assert_same(cl.evaluate(**given, stream=True).to_dict(), cl.evaluate(**given).to_dict())


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("source", ["all.csv", "csv", "parquet", "sorted.parquet"])
@pytest.mark.parametrize("name", ["text", "multiclass hard"])
def test_the_format_and_order_do_not_matter(frame, stored, source, name):
    streamed = cl.evaluate(data=stored / source, stream=True, **EVALUATIONS[name])
    assert_same(streamed.to_dict(), cl.evaluate(data=frame, **EVALUATIONS[name]).to_dict())


def test_one_batch_equals_memory(frame, stored):
    streamed = cl.evaluate("y", "p", data=stored / "all.csv", stream=True)
    assert str(streamed) == str(cl.evaluate("y", "p", data=frame))


@pytest.mark.parametrize("name", ["plain", "weights", "multiclass"])
def test_gaps_among_the_negatives_alone_keep_the_ranking_exact(stored, monkeypatch, small_batches, name):
    monkeypatch.setattr(coarse, "_MOST_SHAPING_EDGES", 8)
    given = {"data": stored / "all.parquet", **EVALUATIONS[name]}
    streamed, exact = cl.evaluate(**given, stream=True), cl.evaluate(**given)
    for metric in exact:
        assert streamed[metric].value == pytest.approx(exact[metric].value, rel=1e-6), metric
        assert not streamed[metric].bounds


@pytest.mark.usefixtures("few_edges")
@pytest.mark.parametrize(
    "name", ["text", "lower", "integers", "weights", "prevalence", "slices", "multiclass", "multilabel"]
)
def test_sampled_edges_give_exact_counts_and_true_bounds(stored, name):
    given = {"data": stored / "all.parquet", **EVALUATIONS[name]}
    streamed, exact = (leaves(cl.evaluate(**given, stream=stream).to_dict()) for stream in (True, False))
    assert any("/bounds/" in path for path in streamed)
    wrong = []
    for path, value in exact.items():
        stem = path.removesuffix("value")
        if path.endswith("/value") and f"{stem}bounds/0" in streamed:
            low, high = streamed[f"{stem}bounds/0"] - 1e-12, streamed[f"{stem}bounds/1"] + 1e-12
            if not (low <= value <= high and low <= streamed[path] <= high):
                wrong.append(f"{path}: {value} is outside {low} to {high}")
        elif any(part in path for part in ("/value", "/confusion/", "/matrix/")) and streamed[path] != near(
            value, 1e-6
        ):
            wrong.append(f"{path}: {streamed[path]} has no bounds, and is not {value}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.usefixtures("few_edges")
def test_an_inexact_result_says_so(stored):
    assert "exact value within" in str(cl.evaluate("y", "p", data=stored / "all.parquet", stream=True))


GOALS = {
    "default": {},
    "mcc": {"maximize": "mcc"},
    "youden": {"maximize": "youden", "weight": "w"},
    "fpr": {"require": "fpr<=0.05"},
    "fpr in sample": {"require": "fpr<=0.05", "in_sample": True},
    "recall": {"require": "recall>=0.9", "count": "n"},
    "precision": {"require": "precision>=0.6"},
    "precision in sample": {"require": "precision>=0.6", "in_sample": True},
    "capacity": {"require": "flagged<=500"},
    "two bounds": {"maximize": "f1", "require": ["recall>=0.5", "flag_rate<=0.2"]},
    "costs": {"cost_fp": 1, "cost_fn": 5, "by": "job"},
    "prevalence": {"prevalence": 0.05},
    "lower": {"lower_is_positive": True, "positive": 0, "require": "fpr<=0.1"},
}


def assert_same_choice(streamed, exact):
    assert streamed.threshold == exact.threshold
    got, wanted = (leaves(choice.to_dict()) for choice in (streamed, exact))
    counts = [path for path in wanted if "/confusion/" in path or "/matrix/" in path or "/guarantee" in path]
    # The stricter and looser alternatives are examples, which need only be true of their own thresholds.
    counts = [path for path in counts if not path.startswith(("/alternatives/stricter", "/alternatives/looser"))]
    assert_same({path: got[path] for path in counts}, {path: wanted[path] for path in counts})


@pytest.mark.parametrize(
    ("goal", "edges"), [*((goal, "few_edges") for goal in GOALS), ("fpr", "small_batches"), ("costs", "small_batches")]
)
def test_choose_finds_the_optimum_of_memory(stored, request, goal, edges):
    request.getfixturevalue(edges)
    given = {"label": "y", "score": "p", "data": stored / "all.parquet", **GOALS[goal]}
    streamed = cl.choose(**given, stream=True)
    assert_same_choice(streamed, cl.choose(**given))
    meaning = {name: own for name, own in given.items() if name not in ("maximize", "require", "in_sample", "by")}
    for other in streamed.to_dict()["alternatives"].values():
        if other["threshold"] is not None:
            again = cl.evaluate(**meaning, threshold=other["threshold"]).to_dict()
            assert_same(other["confusion"], again["confusion"])


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    "given",
    [
        {"label": "true_*", "score": "score_*", "require": "recall>=0.8"},
        {"label": "topic", "score": "prob_*", "costs": [[0, 1, 5], [1, 0, 1], [9, 1, 0]]},
    ],
    ids=["multilabel", "cost matrix"],
)
def test_choose_for_several_classes(stored, given):
    path = stored / "all.parquet"
    assert_same_choice(cl.choose(**given, data=path, stream=True), cl.choose(**given, data=path))


@pytest.mark.usefixtures("few_edges")
def test_thresholds_per_label_reproduce_their_counts(frame, stored):
    choice = cl.choose("true_*", "score_*", data=stored / "all.parquet", stream=True)
    assert choice.confusions == cl.evaluate("true_*", "score_*", data=frame, threshold=choice.threshold).confusions


@pytest.mark.usefixtures("few_edges")
def test_a_search_that_cannot_open_its_gaps_says_so_and_counts_exactly(frame, stored, monkeypatch):
    monkeypatch.setattr(coarse, "MOST_EXACT_EDGES", 1)
    choice = cl.choose("y", "p", data=stored / "all.parquet", stream=True)
    assert "sampled-search" in [finding.code for finding in choice.findings]
    assert choice.confusion == cl.confusion("y", "p", data=frame, threshold=choice.threshold)


@pytest.mark.usefixtures("few_edges")
def test_a_narrow_feasible_range_inside_a_gap_is_found(stored):
    given = {"data": stored / "all.parquet", "require": ["flagged>=701", "flagged<=702"], "maximize": "f1"}
    assert_same_choice(cl.choose("y", "p", **given, stream=True), cl.choose("y", "p", **given))


def test_infeasible_requirements(stored):
    with pytest.raises(cl.Infeasible):
        cl.choose("y", "p", data=stored / "all.parquet", stream=True, require=["recall>=0.99", "fpr<=0.01"])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cluster": "job"}, "cluster"),
        ({"cost_fp": 1, "cost_fn": "w"}, "cost_fn"),
        ({"weight": np.ones(ROWS)}, "as an array"),
        ({"by": "w:q4"}, "quantiles"),
        ({"predicted": "flag"}, "not both"),
    ],
)
def test_what_needs_whole_rows_is_refused(stored, given, words):
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate("y", "p", data=stored / "all.parquet", stream=True, **given)


def test_data_in_memory_is_not_streamed(frame):
    with pytest.raises(cl.InputError, match="already in memory"):
        cl.evaluate("y", "p", data=frame, stream=True)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("row", ["1,", "1,inf", "1,high", "2,0.5", ",0.5", "1,0.5,7"])
def test_a_bad_row_in_a_late_batch_names_its_line(tmp_path, row):
    path = tmp_path / "late.csv"
    path.write_text("y,p\n" + "0,0.25\n1,0.75\n" * 4500 + f"{row}\n0,0.1\n")
    with pytest.raises(cl.InputError, match=r"line 9,?002"):
        cl.evaluate("y", "p", data=path, stream=True)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("first", "given"),
    [("0,0,1", {}), ("0,,1", {"drop_missing": True}), ("7,0.5,0", {"weight": "w"}), ("0.0,0.5,1", {})],
    ids=["whole scores", "all dropped", "no weight", "another spelling"],
)
def test_a_first_batch_unlike_the_rest(tmp_path, first, given):
    path = tmp_path / "drift.csv"
    path.write_text("y,p,w\n" + f"{first}\n" * 4200 + "0,0.25,1\n1,0.75,2\n1,0.2,1\n" * 100)
    assert_same(*(cl.evaluate("y", "p", data=path, stream=stream, **given).to_dict() for stream in (True, False)))


@pytest.mark.parametrize("rows", ["0,0.2\n0,0.7\n", "1,0.2\n1,0.7\n", "1,0.5\n", "0,0.5\n1,0.5\n", "0,-0.0\n1,0.0\n"])
def test_degenerate_files(tmp_path, rows):
    path = tmp_path / "few.csv"
    path.write_text("y,p\n" + rows)
    assert_same(*(cl.evaluate("y", "p", data=path, stream=stream).to_dict() for stream in (True, False)))


@pytest.mark.usefixtures("few_edges")
def test_a_file_too_large_for_memory_streams_by_itself(stored, monkeypatch):
    monkeypatch.setattr("cutline.data.gathering.fits_in_memory", lambda *_: False)
    assert cl.evaluate("y", "p", data=stored / "all.parquet")["roc_auc"].bounds
    with pytest.raises(cl.InputError, match="will not fit in memory"):
        cl.evaluate("y", "p", data=stored / "all.parquet", cluster="job")
