"""Times cutline beside its peers in one run, checks that the answers agree, and fills docs/performance.md.

    python benchmarks/peers.py [--write] [GROUP...]

cutline's times include its input checks. Each peer is handed its own best input, made before the clock starts.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from fairlearn.metrics import MetricFrame, selection_rate
from pages import fill, table
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from timing import binary, cutline, duration, guesses, machine, multiclass, multilabel, peak_of, run, timed

import cutline as cl

LARGE = 10_000_000
HEADERS = ["Work", "cutline", "Against", "Its time", "Speed-up", "Target"]


def row(title, ours, name, theirs, target):
    verdict = "" if theirs / ours >= target else ", **missed**"
    line = [title, duration(ours), name, duration(theirs), f"{theirs / ours:.1f}x", f"{target:g}x{verdict}"]
    print(*line, sep=" | ", file=sys.stderr, flush=True)
    return line


def limit_row(title, ours, name, base, most):
    verdict = "" if ours / base <= most else ", **missed**"
    line = [
        title,
        duration(ours),
        name,
        duration(base),
        f"{ours / base:.1f} times the cost",
        f"at most {most:g}{verdict}",
    ]
    print(*line, sep=" | ", file=sys.stderr, flush=True)
    return line


def race(title, ours, peers, target, tolerance=1e-6):
    """Against the fastest peer. One that gives another answer is named, and still counts."""
    seconds, answer = timed(ours)
    times, others = {}, []
    for name, work in peers.items():
        times[name], theirs = timed(work, budget=0.6)
        if not np.allclose(answer, theirs, rtol=0, atol=tolerance):
            others.append(f"{name} is off by {np.abs(np.subtract(answer, theirs)).max():.0e}")
    if len(others) == len(peers):
        raise SystemExit(f"{title}: no peer agrees with {answer}: {others}")
    fastest = min(times, key=times.get)
    return row(title, seconds, fastest + "".join(f"; {other}" for other in others), times[fastest], target)


def auc_peers(label, score, *, with_sklearn=False):
    truth, frame = label.astype(bool), pl.DataFrame({"y": label.astype(np.uint32), "s": score})
    return {
        "scors": partial(scors.roc_auc, truth, score),
        "rapidstats": partial(rapidstats.metrics.roc_auc, truth, score),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
    } | ({"scikit-learn": partial(metrics.roc_auc_score, label, score)} if with_sklearn else {})


def ranking():
    for shape, dtype, share in product(("continuous", "tied", "signed"), ("float64", "float32"), (0.5, 0.01)):
        label, score = binary(LARGE, share, shape, dtype)
        title, truth = f"{shape} {dtype}, {share:.0%} positive", label.astype(bool)
        # scikit-learn is never the fastest, so it runs only where it settles which answer is right.
        referee = share == 0.5 and dtype == "float64"
        yield race(
            f"`roc_auc`, {title}", partial(cl.roc_auc, truth, score), auc_peers(label, score, with_sklearn=referee), 8
        )
        frame = pl.DataFrame({"y": label.astype(np.uint32), "s": score.astype(np.float64)})
        peers = {
            "scors": partial(scors.average_precision, truth, score),
            "rapidstats": partial(rapidstats.metrics.average_precision, truth, score),
            "polars-ds": lambda frame=frame: frame.select(polars_ds.query_binary_metrics("y", "s")).item()[
                "avg_precision"
            ],
        } | (
            {"scikit-learn": partial(metrics.average_precision_score, label, score)}
            if referee or shape == "tied"
            else {}
        )
        yield race(f"`average_precision`, {title}", partial(cl.average_precision, truth, score), peers, 8)


def single():
    for dtype in ("float64", "float32"):
        label, score = binary(LARGE, dtype=dtype)
        truth, weight = label.astype(bool), np.random.default_rng(1).random(LARGE) + 0.5
        peers = {
            "scors": partial(scors.roc_auc, truth, score, weights=weight.astype(dtype)),
            "rapidstats": partial(rapidstats.metrics.roc_auc, truth, score, weight),
        }
        yield race(f"Weighted `roc_auc`, 10M {dtype}", partial(cl.roc_auc, truth, score, weight=weight), peers, 2)

    label, score = binary(LARGE)
    truth, frame = label.astype(bool), pl.DataFrame({"y": label.astype(bool), "s": score})
    peers = {
        "rapidstats": lambda: rapidstats.metrics.confusion_matrix(truth, score >= 0.5).tp,
        "polars-ds": lambda: frame.select(polars_ds.query_confusion_matrix("y", "s", 0.5)).item()["tp"],
        "scikit-learn": lambda: metrics.confusion_matrix(truth, score >= 0.5)[1, 1],
    }
    yield race("`confusion`, 10M", lambda: cl.confusion(truth, score, threshold=0.5).tp, peers, 5)

    label, score = binary(1000)
    ours, peers = partial(cl.roc_auc, label, score), auc_peers(label, score, with_sklearn=True)
    yield race("`roc_auc`, 1,000 rows", ours, {"scikit-learn": peers["scikit-learn"]}, 20)
    yield race("The same (an aim, not a floor)", ours, {"scors": peers["scors"]}, 1)

    for share, target in ((0.5, 10), (0.02, 50)):
        label, score = binary(100_000, share)

        def ours(label=label, score=score):
            interval = cl.bootstrap(label, score, "roc_auc", resamples=1000)
            return interval.low, interval.high

        def theirs(label=label, score=score):
            return rapidstats.Bootstrap(1000, seed=0).roc_auc(label.astype(bool), score)[::2]

        yield race(
            f"`bootstrap` of AUC, 1,000 x 100k, {share:.0%} positive", ours, {"rapidstats": theirs}, target, 2e-3
        )


def whole():
    for share, dtype in ((0.5, "float64"), (0.5, "float32"), (0.01, "float64")):
        label, score = binary(LARGE, share, dtype=dtype)

        def ours(label=label, score=score):
            return cl.evaluate(label, score).to_dict()["metrics"]["roc_auc"]["value"]

        title = f"`evaluate(...).to_dict()`, 10M {dtype}, {share:.0%} positive"
        yield race(title, ours, {"scikit-learn's AUC": partial(metrics.roc_auc_score, label, score)}, 4)
        yield race("The same, against a bare AUC (an aim)", ours, auc_peers(label, score), 1)
        truth = label.astype(bool)
        extra = peak_of(partial(ours, truth))
        size = truth.nbytes + score.nbytes
        yield [
            "Its extra memory, with boolean labels",
            f"{extra / 1e6:.0f} MB",
            "the input",
            f"{size / 1e6:.0f} MB",
            f"{extra / size:.1f} times the size",
            "under 5" + ", **missed**" * (extra >= 5 * size),
        ]
    small = partial(ours, *binary(2000, 0.2))
    yield row("`evaluate(...).to_dict()`, 2,000 rows", timed(small)[0], "a fixed limit", 0.01, 1)


SCRIPT = """
import sys, pandas
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
frame = pandas.read_csv(sys.argv[1])
y, p = frame["y"], frame["p"]
for metric in (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss, metrics.log_loss):
    print(metric(y, p))
print(metrics.confusion_matrix(y, p >= 0.5))
"""


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        large, small, report = (Path(folder) / name for name in ("large.csv", "small.csv", "report.html"))
        pl.DataFrame(binary(LARGE), ["y", "p"]).write_csv(large)
        pl.DataFrame(binary(2000, 0.2), ["y", "p"]).write_csv(small)

        def best(path, *more, runs=3):
            return min(cutline("evaluate", path, "--label", "y", "--score", "p", *more) for _ in range(runs))

        ours, _, output = best(large, "--json")
        theirs, _, answers = run(sys.executable, "-c", SCRIPT, large)
        found = [
            json.loads(output)["metrics"][name]["value"]
            for name in ("roc_auc", "average_precision", "brier", "log_loss")
        ]
        if not np.allclose(found, [float(line) for line in answers.splitlines()[:4]], rtol=0, atol=1e-9):
            raise SystemExit(f"the command gave {found}, and the script {answers}")
        yield row("`cutline evaluate`, 10M-row CSV", ours, "pandas and scikit-learn", theirs, 3)
        importing = min(run(sys.executable, "-c", "import sklearn.metrics")[0] for _ in range(5))
        yield row("`cutline evaluate`, 2,000-row CSV", best(small, runs=5)[0], "`import sklearn.metrics`", importing, 1)
        added = best(large, "--json", "--report", report)[0] - ours
        yield row(
            f"What `--report` adds at 10M rows ({report.stat().st_size / 1e6:.2f} MB; limit 1.5)",
            added,
            "a fixed limit",
            2,
            1,
        )


def comparing():
    for share in (0.5, 0.01):
        label, old = binary(LARGE // 2, share)
        new, random = old ** np.random.default_rng(1).uniform(0.8, 1.2, len(old)), np.random.default_rng(2)

        def ours(label=label, old=old, new=new):
            return cl.compare(label, {"old": old, "new": new}).to_dict()["differences"]["new"]["roc_auc"]["value"]

        def theirs(label=label, old=old, new=new):
            return metrics.roc_auc_score(label, new) - metrics.roc_auc_score(label, old)

        yield race(f"`compare`, 5M, {share:.0%} positive", ours, {"two scikit-learn AUCs": theirs}, 1)
        for rows in (len(label), 2000):
            own = (label, old) if rows == len(label) else binary(rows, max(share, 0.05))

            def evaluate(own=own, **options):
                return timed(lambda: cl.evaluate(*own, **options).to_dict(), budget=2)[0]

            plain, size = evaluate(), f"{rows:,} rows, {own[0].mean():.0%} positive"
            yield limit_row(
                f"Clusters of 8, {size}",
                evaluate(cluster=random.integers(rows // 8, size=rows)),
                "no clusters",
                plain,
                3,
            )
            if rows > 2000:
                yield limit_row(
                    f"1,000 slices, {size}", evaluate(by=random.integers(1000, size=rows)), "no slices", plain, 3
                )


def choosing():
    goals = {"best F1": {}, "`fpr<=0.01`": {"require": "fpr<=0.01"}, "`precision>=0.5`": {"require": "precision>=0.5"}}
    large, small = binary(LARGE, 0.01), binary(5000, 0.2)
    theirs = timed(partial(metrics.precision_recall_curve, *large))[0]
    for title, goal in goals.items():
        yield row(
            f"`choose`, {title}, 10M, 1% positive",
            timed(lambda goal=goal: cl.choose(*large, **goal).to_dict())[0],
            "`precision_recall_curve`",
            theirs,
            1,
        )
        yield row(
            f"`choose`, {title}, 5,000 rows",
            timed(lambda goal=goal: cl.choose(*small, **goal).to_dict())[0],
            "a fixed limit",
            0.1,
            1,
        )
    random = np.random.default_rng(0)
    amounts, dates = random.lognormal(4, 1.5, LARGE), np.datetime64("2025-01-01") + random.integers(365, size=LARGE)
    plain = timed(lambda: cl.choose(*large, require="flag_rate<=2%").to_dict())[0]
    for title, goal in {
        "`--value`, the most `value_recall`": {
            "value": amounts,
            "maximize": "value_recall",
            "require": "flag_rate<=2%",
        },
        "`--value`, `value_recall>=0.8`": {"value": amounts, "require": "value_recall>=0.8"},
        "`--period`, 365 days": {"period": dates, "require": "flagged<=500"},
    }.items():
        ours = timed(lambda goal=goal: cl.choose(*large, **goal).to_dict())[0]
        yield limit_row(f"`choose` {title}, 10M", ours, "a plain `choose`", plain, 2)


def deciding():
    label, score = binary(LARGE, 0.01)
    groups = np.random.default_rng(1).integers(200, size=LARGE)
    bound = {"require": "fpr<=0.01"}
    plain = timed(lambda: cl.choose(label, score, **bound).to_dict(), 3)[0]
    for title, options, most in [
        ("`--review`", bound | {"review": "recall>=0.9"}, 2),
        ("`--abstain`", {"abstain": True, "require": "accuracy>=0.995"}, 2),
        ("`--per`, 5 groups", bound | {"per": groups % 5}, 2),
        ("`--per`, 200 groups", bound | {"per": groups}, 3),
    ]:
        ours = timed(lambda options=options: cl.choose(label, score, **options).to_dict(), 3)[0]
        yield limit_row(f"`choose` {title}, 10M", ours, "`choose`", plain, most)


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
    yield row("`drift` with a flag rate, 10M against 10M", ours, "rapidstats' PSI alone", theirs, 1)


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

    yield race("`evaluate` and the decision curve with intervals, 1M", our_curve, {"dcurves": their_curve}, 20)
    plain = timed(lambda: cl.evaluate(label, score).to_dict(), budget=3)[0]
    grades = np.quantile(score, np.arange(1, 10) / 10).searchsorted(score)
    for title, bands in (("10 bands", 10), ("a column of 10 grades", grades)):
        ours = timed(lambda bands=bands: cl.evaluate(label, score, bands=bands).to_dict(), budget=3)[0]
        yield limit_row(f"`evaluate` with {title}, 1M", ours, "without", plain, 1.2)

    # The two answer different questions, so there is no figure to agree on.
    label, scores = multiclass(1_000_000, 10)
    theirs = timed(partial(find_label_issues, label, scores, return_indices_ranked_by="self_confidence"), budget=4)[0]
    ours = timed(lambda: cl.mistakes(label, scores, classes=range(10)).to_frame(), budget=2)[0]
    yield row("`mistakes`, all of them in order, 1M x 10", ours, "cleanlab's `find_label_issues`", theirs, 5)


def classes():
    label, scores = multiclass(1_000_000, 10)
    ours = partial(cl.roc_auc, label, scores, classes=range(10))
    columns = [(label == index, np.ascontiguousarray(scores[:, index])) for index in range(10)]
    title = "One-vs-rest `roc_auc`, 1M x 10"
    yield race(title, ours, {"a loop over scors": lambda: np.mean([scors.roc_auc(*column) for column in columns])}, 4)
    yield race(title, ours, {"scikit-learn": partial(metrics.roc_auc_score, label, scores, multi_class="ovr")}, 20)

    def macro(name, *arguments, **options):
        return cl.evaluate(*arguments, **options).to_dict()["metrics"][name]["value"]

    def report(*arguments):
        return metrics.classification_report(*arguments, output_dict=True)["macro avg"]["f1-score"]

    label = np.random.default_rng(0).integers(10, size=LARGE)
    guess, names = guesses(label, 10), np.array([f"class_{index}" for index in range(10)])
    for kind, pair, target in (("integer", (label, guess), 30), ("text", (names[label], names[guess]), 10)):
        ours = partial(macro, "f1_macro", pair[0], predicted=pair[1])
        yield race(f"Hard labels, 10M, {kind}", ours, {"`classification_report`": partial(report, *pair)}, target)
    for title, pair, options in (
        ("50,000 x 1,000 probabilities", multiclass(50_000, 1000), {"multi_class": "ovr"}),
        ("200,000 x 100 multilabel", multilabel(200_000, 100), {}),
    ):
        theirs = {"scikit-learn's macro AUC": partial(metrics.roc_auc_score, *pair, **options)}
        yield race(f"`evaluate`, {title}", partial(macro, "roc_auc_macro", *pair), theirs, 3)


def many_classes():
    peaks = []
    for count in (100_000, 200_000):
        label = np.random.default_rng(0).integers(count, size=5 * count)
        work = partial(cl.evaluate, label, predicted=guesses(label, count))
        peaks.append(peak_of(work))
    sizes = [f"{peak / 1e6:.0f} MB" for peak in peaks]
    title = f"Memory for hard labels, 1M rows over 200,000 classes ({duration(timed(work)[0])})"
    yield [
        title,
        sizes[1],
        "half the rows and classes",
        sizes[0],
        f"{peaks[1] / peaks[0]:.1f} times the size",
        "linear",
    ]


def calibrating():
    """cutline's time is of the whole result, with its five folds. scikit-learn's is of one fit, on a frozen model."""

    class Scored(ClassifierMixin, BaseEstimator):
        """A model whose input is its logits."""

        def fit(self, logits, label):
            self.classes_ = np.unique(label)
            return self

        def decision_function(self, logits):
            return logits[:, 0] if logits.shape[1] == 1 else logits

        def predict(self, logits):
            raise NotImplementedError

    label, score = binary(1_000_000, 0.2)
    logits = 2 * logit(score)[:, None] + 1
    topics, shares = multiclass(1_000_000, 10)
    cases = [
        ("Platt", "platt", "sigmoid", label, expit(logits[:, 0]), logits, 2),
        ("temperature", "temperature", "temperature", label, expit(logits[:, 0]), logits, 2),
        ("isotonic", "isotonic", "isotonic", label, expit(logits[:, 0]), logits, 1),
        ("temperature, 10 classes", "temperature", "temperature", topics, shares, np.log(shares), 2),
    ]
    for title, ours, theirs, truth, scores, inputs, target in cases:
        # With a frozen model the folds only split its predictions, so one is enough.
        everything = [(np.arange(0), np.arange(len(truth)))]
        peer = CalibratedClassifierCV(FrozenEstimator(Scored().fit(inputs, truth)), method=theirs, cv=everything)
        seconds, fit = timed(partial(cl.calibrate, truth, scores, method=ours))
        their_seconds = timed(partial(peer.fit, inputs, truth))[0]
        their_loss = metrics.log_loss(truth, peer.predict_proba(inputs))
        assert abs(metrics.log_loss(truth, fit.policy.probabilities(scores)) - their_loss) < 1e-3
        yield row(f"`calibrate`, {title}, 1M", seconds, "`CalibratedClassifierCV`", their_seconds, target)


def slices():
    label, score = binary(1_000_000, 0.3)
    group, flags = np.random.default_rng(1).integers(10, size=len(label)), score >= 0.5
    rates = {"recall": metrics.recall_score, "flag_rate": selection_rate}

    def ours():
        parts = cl.evaluate(label, score, by=group, reference=0).to_dict()["slices"]["by"]
        return [[parts[str(name)]["differences"][rate]["value"] for rate in rates] for name in range(10)]

    def theirs():
        table = MetricFrame(metrics=rates, y_true=label, y_pred=flags, sensitive_features=group).by_group
        return (table - table.loc[0]).to_numpy()

    yield race("Ten groups with differences, 1M", ours, {"fairlearn's `MetricFrame`, two metrics": theirs}, 30)


def main():
    every = (
        ranking,
        single,
        whole,
        command_line,
        comparing,
        slices,
        choosing,
        deciding,
        drifting,
        classes,
        many_classes,
        calibrating,
        tables,
    )
    groups = {group.__name__: group for group in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(groups), help=", ".join(groups))
    parser.add_argument("--write", action="store_true", help="fill docs/performance.md")
    arguments = parser.parse_args()
    for name in arguments.groups:
        text = table(HEADERS, list(groups[name]()))
        if arguments.write:
            fill("performance.md", name, text)
            fill("performance.md", "machine", machine("scikit-learn", "scors", "rapidstats", "polars-ds"))


if __name__ == "__main__":
    main()
