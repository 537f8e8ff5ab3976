"""Times each feature on many kinds of input at four sizes, and fills docs/performance.md.

    python benchmarks/sweep.py [--write] [--only TEXT] [--largest 1000000]

A case is marked where it is slower than the scikit-learn call that does the same, or where ten times the rows cost over
15 times the time or 11 times the memory. scikit-learn is timed up to 1M rows.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from pages import fill, table
from sklearn import metrics
from timing import binary, cutline, duration, guesses, multiclass, multilabel, peak_of, timed

import cutline as cl

SIZES = [1000, 100_000, 1_000_000, 10_000_000]


def auc(change, share=0.3, **options):
    def case(rows):
        label, score = change(*binary(rows, share, seed=7))
        return partial(cl.roc_auc, label, score, **options), partial(metrics.roc_auc_score, label, score)

    return case


def text(label):
    return np.array(["ham", "spam"], object)[label]


def scikit_learn_summary(label, score, weight=None):
    for metric in (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss, metrics.log_loss):
        metric(label, score, sample_weight=weight)
    return metrics.classification_report(label, score >= 0.5, sample_weight=weight, zero_division=0)


def evaluation(share=0.3, change=lambda score: score, **makers):
    def case(rows):
        label, score = binary(rows, share, seed=7)
        score, options = change(score), {name: make(np.random.default_rng(1), rows) for name, make in makers.items()}
        theirs = (
            partial(scikit_learn_summary, label, score, options.get("weight")) if options.keys() <= {"weight"} else None
        )
        return lambda: cl.evaluate(label, score, **options).to_dict(), theirs

    return case


def in_frame(library):
    def case(rows):
        label, score = binary(rows, 0.3, seed=7)
        frame = library.DataFrame({"y": text(label).tolist(), "p": score})
        return lambda: cl.evaluate("y", "p", data=frame, positive="spam").to_dict(), partial(
            scikit_learn_summary, label, score
        )

    return case


def on_binary(ours, theirs=None):
    def case(rows):
        pair = binary(rows, 0.3, seed=7)
        return partial(ours, *pair), theirs and partial(theirs, *pair)

    return case


def class_auc(change):
    def case(rows):
        label, scores = multiclass(rows, 5, seed=7)
        return partial(cl.roc_auc, label, change(scores)), partial(
            metrics.roc_auc_score, label, scores, multi_class="ovr"
        )

    return case


def class_evaluation(rows):
    label, scores = multiclass(rows, 5, seed=7)

    def theirs():
        for kind in ("ovr", "ovo"):
            metrics.roc_auc_score(label, scores, multi_class=kind)
        return metrics.log_loss(label, scores), metrics.classification_report(label, scores.argmax(axis=1))

    return lambda: cl.evaluate(label, scores).to_dict(), theirs


def label_evaluation(rows):
    truth, scores = multilabel(rows, 5, seed=7)

    def theirs():
        for metric in (metrics.roc_auc_score, metrics.average_precision_score):
            metric(truth, scores), metric(truth, scores, average="micro")
        return metrics.classification_report(truth, scores >= 0.5, zero_division=0)

    return lambda: cl.evaluate(truth, scores).to_dict(), theirs


def hard_labels(classes, change=lambda label: label):
    def case(rows):
        label = np.random.default_rng(7).integers(classes, size=rows)
        truth, guess = change(label), change(guesses(label, classes))
        return lambda: cl.evaluate(truth, predicted=guess).to_dict(), partial(
            metrics.classification_report, truth, guess, zero_division=0
        )

    return case


def categories(label):
    return pd.Series(pd.Categorical.from_codes(label, [f"topic {index}" for index in range(10)]))


def in_batches(label, score):
    parts = zip(np.array_split(label, 100), np.array_split(score, 100), strict=True)
    return cl.roc_auc(sum(cl.Tally.from_scores(*part) for part in parts))


def uniform(low, high):
    return lambda random, rows: random.uniform(low, high, rows)


def among(count):
    return lambda random, rows: random.integers(count(rows), size=rows)


TREE = {"low": [0, 1], "high": {"middle": [2, 3], "4": []}}
PYTHON = {
    "`roc_auc`: lists": auc(lambda y, s: (y.tolist(), s.tolist())),
    "`roc_auc`: text labels": auc(lambda y, s: (text(y), s), positive="spam"),
    "`roc_auc`: pandas categorical": auc(
        lambda y, s: (pd.Series(text(y), dtype="category"), pd.Series(s)), positive="spam"
    ),
    "`roc_auc`: Polars": auc(lambda y, s: (pl.Series(y), pl.Series(s))),
    "`roc_auc`: integer scores": auc(lambda y, s: (y, (s * 850).astype(int))),
    "`roc_auc`: sorted scores": auc(lambda y, s: (y[s.argsort()], np.sort(s))),
    "`roc_auc`: constant scores": auc(lambda y, s: (y, s * 0 + 0.3)),
    "`roc_auc`: float16, strided": auc(lambda y, s: (y[::-1], s.astype(np.float16)[::-1])),
    "`roc_auc`: 99% positive": auc(lambda y, s: (y, s), 0.99),
    "`roc_auc`: 5 classes, column-major": class_auc(np.asfortranarray),
    "`roc_auc`: 5 classes, float16": class_auc(lambda scores: scores.astype(np.float16)),
    "`confusion`": on_binary(cl.confusion, lambda y, s: metrics.confusion_matrix(y, s >= 0.5)),
    "`evaluate`: pandas, text labels": in_frame(pd),
    "`evaluate`: Polars, text labels": in_frame(pl),
    "`evaluate`: 99% positive": evaluation(0.99),
    "`evaluate`: constant scores": evaluation(change=lambda score: score * 0 + 0.3),
    "`evaluate`: weights": evaluation(weight=uniform(0.5, 2)),
    "`evaluate`: clusters": evaluation(cluster=among(lambda rows: rows // 5)),
    "`evaluate`: 200 slices": evaluation(by=among(lambda rows: 200)),
    "`evaluate`: 5 classes": class_evaluation,
    "`evaluate`: 5 labels": label_evaluation,
    "`evaluate`: a hierarchy": lambda rows: (partial(cl.evaluate, *multiclass(rows, 5), hierarchy=TREE), None),
    "`evaluate`: hard labels, categorical": hard_labels(10, categories),
    "`evaluate`: hard labels, 1,000 classes": hard_labels(1000),
    "`evaluate`, then the ROC curve": on_binary(lambda y, s: cl.evaluate(y, s).curve("roc")),
    "`choose`: best F1": on_binary(cl.choose),
    "`choose`: two bounds": on_binary(partial(cl.choose, require=["precision>=0.6", "fpr<=0.2"])),
    "`choose`: costs by row": on_binary(lambda y, s: cl.choose(y, s, cost_fp=5, cost_fn=np.arange(len(y)) % 40)),
    "`choose`: 5 labels": lambda rows: (partial(cl.choose, *multilabel(rows, 5)), None),
    "`compare`": on_binary(lambda y, s: cl.compare(y, {"old": s.round(1), "new": s})),
    "`compare`: matched": on_binary(lambda y, s: cl.compare(y, {"old": s.round(2), "new": s}, match="fpr=0.05")),
    "`bootstrap`: 100 resamples": on_binary(partial(cl.bootstrap, resamples=100)),
    "`Tally`: 100 batches": on_binary(in_batches),
}
COLUMNS = "--label y --positive spam --score p"
COMMANDS = {
    "`evaluate`: CSV": f"evaluate data.csv {COLUMNS}",
    "`evaluate`: CSV of 24 columns": f"evaluate wide.csv {COLUMNS}",
    "`evaluate`: Parquet, by month": f"evaluate data.parquet {COLUMNS} --by day:month",
    "`evaluate --stream`: CSV": f"evaluate data.csv {COLUMNS} --stream",
    "`evaluate --report`": f"evaluate data.parquet {COLUMNS} --report report.html",
    "`choose`": f"choose data.csv {COLUMNS} --require fpr<=0.1 --save policy.json",
    "`compare`": f"compare data.parquet {COLUMNS} --score old",
    "`apply`": "apply policy.json data.csv --output decisions.csv",
    "`check`": "check policy.json data.csv --confidence 0.6",
    "`tally`": f"tally data.parquet {COLUMNS} --save data.tally",
}


def write_files(folder, rows):
    label, score = binary(rows, 0.3, seed=7)
    days = np.datetime64("2024-01-01") + np.arange(rows) % 365
    frame = pl.DataFrame({"y": text(label).tolist(), "p": score, "old": score.round(2), "day": days})
    frame.write_csv(folder / "data.csv")
    frame.write_parquet(folder / "data.parquet")
    frame.with_columns(**{f"x{index}": pl.col("old") for index in range(20)}).write_csv(folder / "wide.csv")


def line(title, times, peaks, ratios):
    growth = [
        f"{own[-1] / own[-2]:.1f}" + " (!)" * (own[-1] / own[-2] > most) for own, most in ((times, 15), (peaks, 11))
    ]
    against = f"{min(ratios):.1f}x to {max(ratios):.0f}x" + " (!)" * (min(ratios) < 1) if ratios else ""
    cells = [title, *map(duration, times), *growth, against]
    print(*cells, sep=" | ", file=sys.stderr, flush=True)
    return cells


def python_lines(cases, sizes):
    for title, case in cases.items():
        times, peaks, ratios = [], [], []
        for rows in sizes:
            ours, theirs = case(rows)
            times.append(timed(ours, budget=0.4)[0])
            peaks += [peak_of(ours)] if rows in sizes[-2:] else []
            ratios += [timed(theirs, budget=0.1)[0] / times[-1]] if theirs and rows <= 1_000_000 else []
        yield line(title, times, peaks, ratios)


def command_lines(commands, sizes):
    figures = {title: [] for title in commands}
    for rows in sizes if commands else ():
        with tempfile.TemporaryDirectory() as name:
            write_files(Path(name), rows)
            for title, command in commands.items():
                words = [
                    Path(name) / word if word.rpartition(".")[2].isalpha() and "." in word else word
                    for word in command.split()
                ]
                figures[title].append(cutline(*words)[:2])
    for title, own in figures.items():
        yield line(f"CLI {title}", *zip(*own, strict=True), [])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="run the cases whose title holds this text; CLI for the commands")
    parser.add_argument("--largest", type=int, default=SIZES[-1])
    parser.add_argument("--write", action="store_true", help="fill docs/performance.md")
    arguments = parser.parse_args()
    sizes = [rows for rows in SIZES if rows <= arguments.largest]
    rows = list(python_lines({title: case for title, case in PYTHON.items() if arguments.only in title}, sizes))
    rows += command_lines(COMMANDS if arguments.only in "CLI" else {}, sizes)
    if arguments.write:
        headers = [
            "Case",
            *(f"{size:,} rows" for size in sizes),
            "Time, last step",
            "Memory, last step",
            "Against scikit-learn",
        ]
        fill("performance.md", "sweep", table(headers, rows))


if __name__ == "__main__":
    main()
