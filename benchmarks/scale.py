"""Times streaming and Spark. It writes about 4 GB to a temporary folder.

python benchmarks/scale.py [streaming spark]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from pages import table
from timing import binary, cutline, duration, timed

import cutline as cl

PART = 10_000_000


def parquet_parts(folder, parts, share):
    paths = [Path(folder) / f"{share}-{part:02}.parquet" for part in range(parts)]
    for seed, path in enumerate(paths):
        label, score = binary(PART, share, seed=seed)
        pl.DataFrame({"y": label.astype("int8"), "p": score}).write_parquet(path)
    return paths


def streaming(folder):
    rows = []
    for share in (0.01, 0.5):
        paths, exact = parquet_parts(folder, 20, share), {}
        for parts, stream in ((2, False), (2, True), (20, False), (20, True)):
            seconds, peak, output = cutline(
                "evaluate", *paths[:parts], "--label", "y", "--score", "p", "--json", *["--stream"] * stream
            )
            auc = json.loads(output)["metrics"]["roc_auc"]
            value, in_memory = exact.setdefault(parts, (auc["value"], seconds))
            low, high = auc.get("bounds", (auc["value"] - 1e-12, auc["value"] + 1e-12))
            if not low <= value <= high:
                raise SystemExit(f"the streamed AUC, {auc}, is not the one in memory, {value}")
            accuracy = f"bounds {high - low:.1e} apart" if "bounds" in auc else "exact"
            title = (
                f"{parts * PART // 1_000_000}M rows, {share:.0%} positive, {'`--stream`' if stream else 'in memory'}"
            )
            rows.append([title, duration(seconds), f"{seconds / in_memory:.1f}", f"{peak / 1e9:.2f} GB", accuracy])
            print(rows[-1], file=sys.stderr, flush=True)
        for path in paths:
            path.unlink()
    return table(["`cutline evaluate` on Parquet", "Time", "Times that in memory", "Peak memory", "AUC"], rows)


def spark(folder):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = (
        SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").config("spark.driver.memory", "8g")
    )
    session = (
        builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
    )
    rows = []
    for share in (0.01, 0.5):
        (path,) = parquet_parts(folder, 1, share)
        exact, frame = cl.roc_auc("y", "p", data=path), session.read.parquet(str(path))
        evaluator = BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y")
        # Both sides first warm the JVM and the workers on a few rows.
        evaluator.evaluate(frame.limit(10_000))
        cl.evaluate("y", "p", data=frame.limit(10_000).repartition(2))
        ours, result = timed(lambda frame=frame: cl.evaluate("y", "p", data=frame))
        theirs, value = timed(lambda frame=frame, evaluator=evaluator: evaluator.evaluate(frame))
        errors = [f"{abs(own - exact):.0e}" for own in (result["roc_auc"].value, value)]
        rows.append(
            [
                f"10M rows, {share:.0%} positive",
                duration(ours),
                duration(theirs),
                f"{theirs / ours:.1f}x",
                "5x" + ", **missed**" * (theirs < 5 * ours),
                *errors,
            ]
        )
        print(rows[-1], file=sys.stderr, flush=True)
    session.stop()
    return table(
        [
            "Spark `local[2]`",
            "cutline, all metrics",
            "MLlib, AUC alone",
            "Speed-up",
            "Target",
            "Our error in AUC",
            "MLlib's",
        ],
        rows,
    )


def main():
    groups = {group.__name__: group for group in (streaming, spark)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(groups))

    arguments = parser.parse_args()
    for name in arguments.groups:
        with tempfile.TemporaryDirectory() as folder:
            print(groups[name](folder))


if __name__ == "__main__":
    main()
