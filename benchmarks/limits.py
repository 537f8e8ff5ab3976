"""Runs each stated limit at its edge and just past it, each in a process of its own under a cap on time and memory.

    python benchmarks/limits.py [--only PATTERN]

At the edge the job must be done within the caps, and past it refused at once. The exit status is 1 if either is not.
The tally and npz files at their edge would hold 16 GiB, so they are small files that claim that size.
"""

import argparse
import json
import re
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from capped import in_child
from pages import table
from timing import binary, duration, guesses, multiclass, multilabel

import cutline as cl
from cutline import limits

SECONDS_AT_EDGE, SECONDS_TO_REFUSE, SECONDS_TO_PREPARE = 20, 2, 10
MOST_BYTES = 4 * 2**30
ROWS = 100_000
CASES = {}


def case(limit, title):
    """Lists a function that takes an amount, makes an input with that many, and returns the work on it."""

    def listed(prepare):
        CASES[f"{limit.most:,} {limit.what}: {title}"] = limit, prepare
        return prepare

    return listed


def answer(function, *arguments, **options):
    """Work that gives the whole result, as data and as its screen."""

    def work():
        result = function(*arguments, **options)
        return result.to_dict(), repr(result)

    return work


def path(name):
    return Path(tempfile.gettempdir()) / name


def each_once(count, rows=ROWS):
    return np.random.default_rng(0).permutation(rows) % count


def two_models(rows=ROWS):
    label, score = binary(rows)
    return label, {"old": score.round(2), "new": score}


@case(limits.CLASSES, "evaluate, hard labels, a row for each class")
def _(count):
    return answer(cl.evaluate, np.arange(count), predicted=guesses(np.arange(count), count))


@case(limits.SCORE_COLUMNS, "evaluate, 200 rows, multiclass")
def _(count):
    return answer(cl.evaluate, *multiclass(200, count), classes=range(count))


@case(limits.SCORE_COLUMNS, "evaluate, 200 rows, multilabel")
def _(count):
    return answer(cl.evaluate, *multilabel(200, count))


@case(limits.SCORE_COLUMNS, "choose, 200 rows, multilabel")
def _(count):
    return answer(cl.choose, *multilabel(200, count))


@case(limits.SCORE_COLUMNS, "evaluate, 50 rows of CSV, multiclass")
def _(count):
    label, scores = multiclass(50, count)
    pl.DataFrame(scores, [f"p_{place}" for place in range(count)]).with_columns(y=label).write_csv(path("wide.csv"))
    return answer(cl.evaluate, "y", "p_*", data=path("wide.csv"))


@case(limits.SLICES, "evaluate, 100,000 rows")
def _(count):
    return answer(cl.evaluate, *binary(ROWS), by=each_once(count))


@case(limits.SLICES, "evaluate, 100,000 rows of 5 classes")
def _(count):
    return answer(cl.evaluate, *multiclass(ROWS, 5), by=each_once(count))


@case(limits.SLICES, "evaluate, 100,000 rows, streamed")
def _(count):
    pl.DataFrame([*binary(ROWS), each_once(count)], ["y", "p", "g"]).write_parquet(path("rows.parquet"))
    return answer(cl.evaluate, "y", "p", data=path("rows.parquet"), by="g", stream=True)


@case(limits.SLICES, "compare, 100,000 rows")
def _(count):
    return answer(cl.compare, *two_models(), by=each_once(count))


@case(limits.SLICES, "drift, 100,000 rows")
def _(count):
    return answer(cl.drift, binary(ROWS, seed=1)[1], binary(ROWS)[1], threshold=0.5, by=each_once(count))


@case(limits.SLICES, "check, 100,000 rows")
def _(count):
    policy = cl.choose(*binary(ROWS, seed=1), require="fpr<=0.1").policy
    return answer(cl.check, policy, *binary(ROWS), by=each_once(count))


@case(limits.SLICES, "choose for each group, 1M rows")
def _(count):
    return answer(cl.choose, *binary(10 * ROWS), require="fpr<=0.2", per=each_once(count, 10 * ROWS))


@case(limits.BANDS, "evaluate, 100,000 rows")
def _(count):
    return answer(cl.evaluate, *binary(ROWS), bands=count)


@case(limits.COST_MATRIX_CLASSES, "choose, 4,000 rows")
def _(count):
    costs = np.random.default_rng(0).uniform(1, 9, (count, count)) * (1 - np.eye(count))
    return answer(cl.choose, *multiclass(4000, count), classes=range(count), costs=costs)


@case(limits.MODELS, "compare, 100,000 rows")
def _(count):
    label, score = binary(ROWS)
    powers = np.random.default_rng(1).uniform(0.8, 1.2, (count, ROWS))
    return answer(cl.compare, label, {f"model{place}": score**power for place, power in enumerate(powers)})


@case(limits.TREE_DEPTH, "choose, 10,000 rows")
def _(count):
    tree = [0, 1]
    for level in range(2, count + 1):
        tree = {f"below {level}": tree, str(level): []}
    return answer(cl.choose, *multiclass(10_000, count + 1), hierarchy=tree)


@case(limits.RESAMPLES, "bootstrap, 300 rows")
def _(count):
    return partial(cl.bootstrap, *binary(300), resamples=count)


@case(limits.REQUIREMENTS, "choose, 100,000 rows")
def _(count):
    bounds = [f"f{1 + place / 100:g}>=0.5" for place in range(count)]
    return answer(cl.choose, *binary(ROWS), maximize="f1", require=bounds)


def counts(total, rows=100):
    # Past 2^53 a float moves in steps of two.
    return np.diff(np.arange(rows + 1) * (total + total % 2) // rows)


@case(limits.COUNTED_ROWS, "choose, 100 entries")
def _(count):
    return answer(cl.choose, *binary(100), count=counts(count), require="fpr<=0.1")


@case(limits.COUNTED_ROWS, "compare, matched, 100 entries")
def _(count):
    return answer(cl.compare, *two_models(100), count=counts(count), match="fpr=0.1")


@case(limits.COUNTED_ROWS, "calibrate, 100 entries")
def _(count):
    return answer(cl.calibrate, *binary(100), count=counts(count))


def sql_of(costs):
    return partial(cl.choose(*multiclass(1000, len(costs)), costs=costs).policy.sql, "duckdb")


@case(limits.SQL_SUM, "the least cost, where one decision has a cost for every class")
def _(count):
    return sql_of(np.eye(count, k=1) + np.eye(1, count))


@case(limits.SQL_READS, "the least cost, for 100 classes at the edge and 230 past it")
def _(count):
    classes = 230 if count > limits.SQL_READS.most else 100
    return sql_of(np.random.default_rng(0).uniform(1, 9, (classes, classes)))


@case(limits.JSON_BYTES, "a policy, padded with spaces")
def _(count):
    path("policy.json").write_text(json.dumps(cl.choose(*binary(100)).policy.to_dict()).ljust(count))
    return partial(cl.Policy.load, path("policy.json"))


def claiming(file, size):
    """Adds a small member to an archive, which claims what is lacking of the size."""
    with zipfile.ZipFile(file, "a") as archive:
        held = sum(member.file_size for member in archive.infolist())
        with archive.open("padding.npy", "w") as member:
            np.save(member, 0)
        archive.getinfo("padding.npy").file_size = size - held
    return file


@case(limits.TALLY_BYTES, "a tally that claims the size")
def _(count):
    cl.Tally.from_scores(*binary(100)).save(path("rows.tally"))
    return partial(cl.Tally.load, claiming(path("rows.tally"), count))


@case(limits.NPZ_BYTES, "an npz file that claims the size")
def _(count):
    np.savez(path("rows.npz"), **dict(zip("yp", binary(100), strict=True)))
    return answer(cl.evaluate, "y", "p", data=claiming(path("rows.npz"), count))


@case(limits.XLSX_BYTES, "a workbook that claims the size")
def _(count):
    pl.DataFrame(binary(100), ["y", "p"]).write_excel(path("rows.xlsx"))
    return answer(cl.evaluate, "y", "p", data=claiming(path("rows.xlsx"), count))


def _attempt(title, amount, tell):
    work = CASES[title][1](amount)
    started, refusal = time.perf_counter(), None
    try:
        work()
    except cl.InputError as error:
        refusal = str(error)
    tell((time.perf_counter() - started, refusal))


def attempt(title, *, past):
    """What came of a case in a few words, and whether that is as it should be."""
    limit, allowed = CASES[title][0], SECONDS_TO_REFUSE if past else SECONDS_AT_EDGE
    run = in_child(partial(_attempt, title, limit.most + past), allowed + SECONDS_TO_PREPARE, MOST_BYTES)
    if run.failure:
        return run.failure, False
    ((seconds, refusal),) = run.told
    cost = f"{duration(seconds)}, {run.peak / 2**30:.2f} GiB"
    if past and "the limit is" not in (refusal or ""):
        return f"{cost}, {refusal or 'not refused'}", False
    if refusal and not past:
        return f"refused: {refusal}", False
    return cost, seconds <= allowed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="run the cases whose line matches this pattern")
    only, lines, misses = parser.parse_args().only, [], []
    stated = {limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)}
    misses += [f"no case tries the limit on {limit.what}" for limit in stated - {own for own, _ in CASES.values()}]
    for title in CASES:
        if re.search(only, title):
            outcomes = attempt(title, past=False), attempt(title, past=True)
            lines.append([title, *(text for text, _ in outcomes)])
            print(*lines[-1], sep=" | ", file=sys.stderr, flush=True)
            misses += [f"{title}: {text}" for text, is_fine in outcomes if not is_fine]
    print(table(["Limit and work", "At the edge", "Refused past it"], lines))
    return "\n".join(["", *misses]) if misses else None


if __name__ == "__main__":
    sys.exit(main())
