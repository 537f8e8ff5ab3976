"""Times cutline beside its peers in one run, and exits with 1 where a target is missed.

    python benchmarks/peers.py [--write] [GROUP...]

cutline's time is of the whole answer, with its input checks. Each peer is handed its own best input, made before the
clock starts, and where it gives the same figure the two must agree.
"""

import argparse
import json
import sys
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from fairlearn.metrics import MetricFrame, selection_rate
from pages import fill
from racing import Race, race, write
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from timing import binary, cutline, guesses, machine, multiclass, multilabel, run, timed

import cutline as cl

LARGE = 10_000_000
DTYPES = ("float64", "float32")
SHAPES = list(product((0.01, 0.2, 0.5), DTYPES))


def named(share, dtype):
    return f"{share:.0%} positive, {dtype}"


def whole(function, *arguments, budget=1.0, **options):
    """The seconds that a result and all its figures take."""
    return timed(lambda: function(*arguments, **options).to_dict(), budget)[0]


def two_models(rows, share, dtype):
    label, old = binary(rows, share, dtype=dtype)
    return label, {"old": old, "new": (old ** np.random.default_rng(1).uniform(0.8, 1.2, rows)).astype(dtype)}


def auc_peers(label, score):
    truth, frame = label.astype(bool), pl.DataFrame({"y": label.astype(np.uint32), "s": score})
    return {
        "scors": partial(scors.roc_auc, truth, score),
        "rapidstats": partial(rapidstats.metrics.roc_auc, truth, score),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
    }


def precision_peers(label, score):
    truth, frame = label.astype(bool), pl.DataFrame({"y": label.astype(np.uint32), "s": score.astype(np.float64)})
    return {
        "scors": partial(scors.average_precision, truth, score),
        "rapidstats": partial(rapidstats.metrics.average_precision, truth, score),
        "polars-ds": lambda: frame.select(polars_ds.query_binary_metrics("y", "s")).item()["avg_precision"],
    }


def ranking():
    for kind, (share, dtype) in product(("continuous", "signed", "tied"), SHAPES):
        label, score = binary(LARGE, share, kind, dtype)
        scores, target = ("heavily tied", 4) if kind == "tied" else ("untied", 10)
        for ours, peers in ((cl.roc_auc, auc_peers), (cl.average_precision, precision_peers)):
            work, shape = f"`{ours.__name__}`, 10M rows, {scores}", f"{kind}, {named(share, dtype)}"
            yield race(work, shape, partial(ours, label.astype(bool), score), peers(label, score), target)


def single():
    for dtype in DTYPES:
        label, score = binary(LARGE, dtype=dtype)
        truth, weight = label.astype(bool), np.random.default_rng(1).random(LARGE) + 0.5
        peers = {
            "scors": partial(scors.roc_auc, truth, score, weights=weight.astype(dtype)),
            "rapidstats": partial(rapidstats.metrics.roc_auc, truth, score, weight),
        }
        yield race("Weighted `roc_auc`, 10M rows", dtype, partial(cl.roc_auc, truth, score, weight=weight), peers, 2)

    frame = pl.DataFrame({"y": truth, "s": score})
    peers = {
        "rapidstats": lambda: rapidstats.metrics.confusion_matrix(truth, score >= 0.5).tp,
        "polars-ds": lambda: frame.select(polars_ds.query_confusion_matrix("y", "s", 0.5)).item()["tp"],
    }
    yield race("`confusion`, 10M rows", dtype, lambda: cl.confusion(truth, score, threshold=0.5).tp, peers, 5)

    label, score = binary(1000)
    peers = {"scikit-learn": partial(metrics.roc_auc_score, label, score)}
    yield race("`roc_auc`, 1,000 rows", "", partial(cl.roc_auc, label, score), peers, 20)

    label, score = binary(100_000, 0.5)

    def ours():
        interval = cl.bootstrap(label, score, "roc_auc", resamples=1000)
        return interval.low, interval.high

    peers = {"rapidstats": lambda: rapidstats.Bootstrap(1000, seed=0).roc_auc(label.astype(bool), score)[::2]}
    yield race("`bootstrap` of AUC, 1,000 times 100,000 rows", "", ours, peers, 10, 2e-3)


def choosing():
    goals = {
        "best F1": {},
        "fpr<=0.01": {"require": "fpr<=0.01"},
        "precision>=0.6": {"require": "precision>=0.6"},
        "least cost": {"cost_fp": 1, "cost_fn": 5},
    }
    for share, dtype in SHAPES:
        (label, score), shape = binary(LARGE, share, dtype=dtype), named(share, dtype)
        truth = label.astype(bool)
        auc = timed(partial(rapidstats.metrics.roc_auc, truth, score))[0]
        yield Race("`evaluate`, 10M rows", shape, whole(cl.evaluate, label, score), "rapidstats' AUC alone", auc, 1)
        # One metric is the least that it can be asked for.
        sweep = timed(partial(rapidstats.metrics.confusion_matrix_at_thresholds, truth, score, metrics=["fbeta"]))[0]
        for name, goal in goals.items():
            ours = whole(cl.choose, label, score, budget=0.8, **goal)
            yield Race(
                "`choose`, 10M rows, four goals",
                f"{name}, {shape}",
                ours,
                "rapidstats' F1 at every threshold",
                sweep,
                1.5,
            )


def deciding():
    (label, score), random, bound = binary(LARGE, 0.01), np.random.default_rng(0), {"require": "fpr<=0.01"}
    groups, dates = random.integers(200, size=LARGE), np.datetime64("2025-01-01") + random.integers(365, size=LARGE)
    plain = whole(cl.choose, label, score, **bound)
    for name, options, most in [
        ("--review", bound | {"review": "recall>=0.9"}, 2),
        ("--abstain", {"abstain": True, "require": "accuracy>=0.995"}, 2),
        ("--value", {"value": random.lognormal(4, 1.5, LARGE), "require": "value_recall>=0.8"}, 2),
        ("--period", {"period": dates, "require": "flagged<=500"}, 2),
        ("--per, 5 groups", bound | {"per": groups % 5}, 2),
        ("--per, 200 groups", bound | {"per": groups}, 3),
    ]:
        work = (
            "`choose --per`, 5 or 200 groups"
            if "per" in options
            else "`choose --review`, `--abstain`, `--value` or `--period`"
        )
        ours = whole(cl.choose, label, score, budget=1.5, **options)
        yield Race(f"{work}, 10M rows", name, ours, "a plain `choose`", plain, most, is_cost=True)


def comparing():
    for share, dtype in SHAPES:
        label, models = two_models(LARGE, share, dtype)
        truth = label.astype(bool)

        def ours(label=label, models=models):
            return cl.compare(label, models).to_dict()["differences"]["new"]["roc_auc"]["value"]

        def theirs(truth=truth, models=models):
            return np.diff([rapidstats.metrics.roc_auc(truth, score) for score in models.values()])[0]

        # The first call of each asks the system for its memory, and is the slower for it.
        ours(), theirs()
        yield race("`compare`, 10M rows", named(share, dtype), ours, {"two rapidstats AUCs": theirs}, 1)


def slices():
    by = np.random.default_rng(2).integers(1000, size=1_000_000)

    def sliced(name, shape, function, *data):
        ours, plain = whole(function, *data, by=by, budget=2), whole(function, *data)
        return Race(f"1,000 slices of 1M rows, {name}", shape, ours, "no slices", plain, 3, is_cost=True)

    for share, dtype in SHAPES:
        label, models = two_models(len(by), share, dtype)
        yield sliced("`evaluate`", named(share, dtype), cl.evaluate, label, models["old"])
        yield sliced("`compare`", named(share, dtype), cl.compare, label, models)
    label, scores = multiclass(len(by), 10)
    for dtype in DTYPES:
        yield sliced("10 classes", dtype, cl.evaluate, label, scores.astype(dtype))

    label, score = binary(len(by), 0.3)
    group, rates = by % 10, {"recall": metrics.recall_score, "flag_rate": selection_rate}

    def ours():
        parts = cl.evaluate(label, score, by=group, reference=0).to_dict()["slices"]["by"]
        return [[parts[str(name)]["differences"][rate]["value"] for rate in rates] for name in range(10)]

    def theirs():
        table = MetricFrame(metrics=rates, y_true=label, y_pred=score >= 0.5, sensitive_features=group).by_group
        return (table - table.loc[0]).to_numpy()

    yield race("Ten groups with differences, 1M rows", "", ours, {"fairlearn, two metrics": theirs}, 30)


def macro(name, *arguments, **options):
    return cl.evaluate(*arguments, **options).to_dict()["metrics"][name]["value"]


def classes():
    for dtype in DTYPES:
        label, scores = multiclass(1_000_000, 10)
        scores = scores.astype(dtype)
        columns = [(label == index, np.ascontiguousarray(scores[:, index])) for index in range(10)]
        peers = {"a loop over scors' AUC": lambda columns=columns: np.mean([scors.roc_auc(*each) for each in columns])}
        yield race(
            "`roc_auc`, 1M rows, 10 classes", dtype, partial(cl.roc_auc, label, scores, classes=range(10)), peers, 2
        )
        yield race("`evaluate`, 1M rows, 10 classes", dtype, partial(macro, "roc_auc_macro", label, scores), peers, 1)

        label, scores = multiclass(50_000, 1000)
        scores = scores.astype(dtype)
        peers = {"scikit-learn's macro AUC": partial(metrics.roc_auc_score, label, scores, multi_class="ovr")}
        ours = partial(macro, "roc_auc_macro", label, scores)
        ours()
        yield race("`evaluate`, 50,000 rows, 1,000 classes", dtype, ours, peers, 4)

        truth, scores = multilabel(20_000, 500)
        columns = list(zip(truth.T.copy(), scores.T.astype(dtype, order="C"), strict=True))
        curves = timed(lambda columns=columns: [metrics.precision_recall_curve(*each) for each in columns])[0]
        ours = whole(cl.choose, truth, scores.astype(dtype), budget=3)
        yield Race("`choose`, 20,000 rows, 500 labels", dtype, ours, "a loop over `precision_recall_curve`", curves, 1)


def hard_labels():
    def report(*pair):
        return metrics.classification_report(*pair, output_dict=True, zero_division=0)["macro avg"]["f1-score"]

    for rows, count, target in ((1000, 10, 1), (1000, 1000, 1), (LARGE, 10, 30)):
        label = np.random.default_rng(0).integers(count, size=rows)
        guess, work = (
            guesses(label, count),
            f"Hard labels, {'10M' if rows == LARGE else f'{rows:,}'} rows, {count:,} classes",
        )
        peers = {"`classification_report`": partial(report, label, guess)}
        yield race(work, "", partial(macro, "f1_macro", label, predicted=guess), peers, target)


SCRIPT = """
import sys, pandas
from sklearn import metrics
frame = pandas.read_csv(sys.argv[1])
y, p = frame["y"], frame["p"]
for metric in (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss, metrics.log_loss):
    print(metric(y, p))
print(metrics.confusion_matrix(y, p >= 0.5))
"""


def command_line():
    # An installed package is compiled. A checkout may not be.
    run(sys.executable, "-m", "compileall", "-q", Path(cl.__file__).parent)
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder) / "large.csv", Path(folder) / "small.csv"
        pl.DataFrame(binary(LARGE), ["y", "p"]).write_csv(large)
        pl.DataFrame(binary(2000, 0.2), ["y", "p"]).write_csv(small)

        def evaluate(path, *more):
            return cutline("evaluate", path, "--label", "y", "--score", "p", *more)

        ours, _, output = min(evaluate(large, "--json") for _ in range(3))
        theirs, _, answers = run(sys.executable, "-c", SCRIPT, large)
        figures = json.loads(output)["metrics"]
        found = [figures[name]["value"] for name in ("roc_auc", "average_precision", "brier", "log_loss")]
        if not np.allclose(found, [float(line) for line in answers.splitlines()[:4]], rtol=0, atol=1e-9):
            raise SystemExit(f"the command gave {found}, and the script {answers}")
        yield Race("`cutline evaluate`, a CSV of 10M rows", "", ours, "pandas and scikit-learn", theirs, 3)
        pairs = [(evaluate(small)[0], run(sys.executable, "-c", "import numpy, polars")[0]) for _ in range(10)]
        ours, importing = np.min(pairs, axis=0)
        yield Race(
            "`cutline evaluate`, a CSV of 2,000 rows", "", ours, "`import numpy, polars`", importing, 1.5, is_cost=True
        )


def drifting():
    reference, new = binary(LARGE, 0.01)[1], binary(LARGE, 0.012)[1]
    columns = pl.Series(reference), pl.Series(new)
    # Its own bins are of equal width, which needs no quantiles, so it is timed with those and with ready deciles.
    deciles = [0.0, *np.quantile(reference, np.arange(1, 10) / 10).tolist(), 1.0]
    theirs = min(
        timed(partial(rapidstats.drift.psi, *columns, **bins))[0] for bins in ({"bin_count": 10}, {"bins": deciles})
    )
    ours, document = timed(lambda: cl.drift(reference, new, threshold=0.5).to_dict())
    edges = [0.0, *(band["high"] for band in document["bands"][:-1]), 1.0]
    if abs(document["psi"]["value"] - rapidstats.drift.psi(*columns, bins=edges)) > 1e-6:
        raise SystemExit("cutline's PSI is not that of rapidstats on the same bands")
    yield Race("`drift`, 10M rows against 10M", "", ours, "rapidstats' PSI alone", theirs, 1)


def tables():
    import pandas as pd
    from cleanlab.filter import find_label_issues
    from dcurves import dca

    label, score = binary(1_000_000, 0.1)
    frame, thresholds = pd.DataFrame({"y": label, "p": score}), np.arange(1, 100) / 100

    def their_curve():
        curves = dca(data=frame, outcome="y", modelnames=["p"], thresholds=thresholds)
        return curves.loc[curves["model"] == "p", "net_benefit"].to_numpy()

    def our_curve():
        return cl.evaluate(label, score).curve("decision")["net_benefit"].to_numpy()

    yield race("`evaluate` and the decision curve, 1M rows", "", our_curve, {"dcurves": their_curve}, 20)
    plain, grades = whole(cl.evaluate, label, score), np.quantile(score, np.arange(1, 10) / 10).searchsorted(score)
    for shape, bands in (("deciles", 10), ("a column", grades)):
        ours = whole(cl.evaluate, label, score, bands=bands)
        yield Race("`evaluate --bands`, 1M rows", shape, ours, "no bands", plain, 1.2, is_cost=True)

    # The two answer different questions, so there is no figure to agree on.
    label, scores = multiclass(1_000_000, 10)
    theirs = timed(partial(find_label_issues, label, scores, return_indices_ranked_by="self_confidence"), budget=3)[0]
    ours = timed(lambda: cl.mistakes(label, scores, classes=range(10)).to_frame())[0]
    yield Race("`mistakes`, 1M rows, 10 classes", "", ours, "cleanlab's `find_label_issues`", theirs, 5)


class Scored(ClassifierMixin, BaseEstimator):
    """A model whose input is its logits."""

    def fit(self, logits, label):
        self.classes_ = np.unique(label)
        return self

    def decision_function(self, logits):
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict(self, logits):
        return self.classes_[(logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)]


def calibrating():
    label, score = binary(1_000_000, 0.2)
    logits = 2 * logit(score)[:, None] + 1
    topics, shares = multiclass(1_000_000, 10)
    cases = [
        ("", "platt", "sigmoid", label, expit(logits[:, 0]), logits, 2),
        ("", "temperature", "temperature", label, expit(logits[:, 0]), logits, 2),
        ("", "isotonic", "isotonic", label, expit(logits[:, 0]), logits, 1),
        (", 10 classes", "temperature", "temperature", topics, shares, np.log(shares), 2),
    ]
    for task, ours, theirs, truth, scores, inputs, target in cases:
        # With a frozen model the folds only split its predictions, so one is enough.
        everything = [(np.arange(0), np.arange(len(truth)))]
        peer = CalibratedClassifierCV(FrozenEstimator(Scored().fit(inputs, truth)), method=theirs, cv=everything)
        seconds, fit = timed(partial(cl.calibrate, truth, scores, method=ours))
        their_seconds = timed(partial(peer.fit, inputs, truth))[0]
        their_loss = metrics.log_loss(truth, peer.predict_proba(inputs))
        assert abs(metrics.log_loss(truth, fit.policy.probabilities(scores)) - their_loss) < 1e-3
        work = f"`calibrate` with five folds, 1M rows{task}"
        yield Race(work, ours, seconds, "one fit of `CalibratedClassifierCV`", their_seconds, target)


def main():
    every = ranking, single, choosing, deciding, comparing, classes, hard_labels, slices, command_line
    groups = {group.__name__: group for group in (*every, drifting, calibrating, tables)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(groups), help=", ".join(groups))
    parser.add_argument("--write", action="store_true", help="fill docs/performance.md")
    arguments, missed = parser.parse_args(), False
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.groups:
        races = []
        for each in groups[name]():
            print(each, flush=True)
            races.append(each)
            missed |= each.missed
        if arguments.write:
            write(races)
            fill("performance.md", "machine", machine("scikit-learn", "scors", "rapidstats", "polars-ds"))
    sys.exit(missed)


if __name__ == "__main__":
    main()
