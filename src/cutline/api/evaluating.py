"""`evaluate` and `compare`."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from cutline import limits
from cutline.analysis import records
from cutline.analysis.binary import evaluate_counts
from cutline.analysis.comparison import Question, compare_models
from cutline.analysis.evaluation import evaluate_rows, evaluate_source
from cutline.analysis.source import InMemory
from cutline.api.keywords import command, takes
from cutline.api.opening import Opened, open_source
from cutline.api.results import Comparison, Evaluation
from cutline.counts.confusion import Confusion
from cutline.counts.rows import Rows
from cutline.errors import InputError, option
from cutline.inputs import values
from cutline.inputs.loading import load_models
from cutline.inputs.options import CompareOptions, EvaluateOptions, Options
from cutline.inputs.settings import at_prevalence, beyond_the_usual, by_name, general_settings, settings_for, thresholds
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.present.outline import About


@takes(EvaluateOptions)
def evaluate(
    label: Any = None, score: Any = None, *, data: Any = None, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """A classifier's metrics with their intervals, and what stands out.

    `label` and `score` are arrays or, with `data` (a frame, files, or a Dask or Spark frame), the names of columns.
    A Tally or a Confusion may stand alone in their place.
    """
    if isinstance(label, Confusion) or options.get("confusion") is not None:
        given = {**options, "label": None if isinstance(label, Confusion) else label, "score": score, "data": data}
        return _of_counts(label if isinstance(label, Confusion) else options["confusion"], given)
    opened = open_source(label, score, data, options)
    again = (
        partial(_evaluated, opened)
        if isinstance(opened.source, InMemory) and opened.source.head.task != "binary"
        else None
    )
    result = Evaluation(_evaluated(opened), opened.about, again)
    for name in opened.settings.shown:
        if name not in result.metrics:
            raise InputError(f"{option('metric', name)} is not available: {result[name].reason}.")
    return result


def _evaluated(opened: Opened, also: Metric | None = None) -> records.Evaluation:
    source, settings, _ = opened
    if also is not None:
        settings = replace(settings, extra=beyond_the_usual([also]))
    return evaluate_rows(source.head, settings) if isinstance(source, InMemory) else evaluate_source(source, settings)


def _of_counts(given: Any, options: Options) -> Evaluation:
    for name, value in options.items():
        if (
            value is not None
            and value is not False
            and name not in ("confusion", "confidence", "metric", "cost_fp", "cost_fn", "prevalence", "seed")
        ):
            raise InputError(
                f"ready counts have no rows, so {'a file' if name == 'data' else option(name)} does not apply."
            )
    counts, settings = values.confusion_counts(given), general_settings(options)
    if settings.costs is None and options.get("cost_fp") is not None:
        raise InputError("ready counts have no columns, so the costs must be numbers.")
    if settings.prevalence is not None and not (counts.positives > 0 and counts.negatives > 0):
        raise InputError(f"{option('prevalence')} needs rows of both classes, and tn.")
    return Evaluation(evaluate_counts(counts, settings), About(command=command.get()))


@takes(CompareOptions)
def compare(label: Any = None, score: Any = None, *, data: Any = None, **options: Unpack[CompareOptions]) -> Comparison:
    """Whether candidates really differ from a baseline on the same rows.

    `score` holds the models, the baseline first: a dict of name to scores or, with `data`, a list of columns. With
    `id`, `data` is a list or dict of one table for each model.
    """
    general, question = general_settings(options), _question(options)
    rows = load_models(label, score, data, options)
    first = next(iter(rows.values()))
    given = options.get("threshold")
    if question.match is not None:
        if first.task != "binary" or given is not None or any(own.predicted is not None for own in rows.values()):
            raise InputError(
                f"{option('match')} sets each binary model's threshold from its scores, so "
                f"it needs those and no {option('threshold')}."
            )
        rows = {name: _row_by_row(own) for name, own in rows.items()}
    common, named = thresholds(given)
    # Names are the models', unless they are a multilabel task's labels or a hierarchy's branches.
    per_model = first.task == "binary" or (isinstance(named, dict) and bool(named) and named.keys() <= rows.keys())
    each = by_name(named, list(rows), "model", common) if per_model else [given] * len(rows)
    relaxed = {**options, "choosing": question.match is not None}
    models = {
        name: (
            at_prevalence(own, general),
            settings_for(
                own, general, relaxed, None if own.predicted is not None and own_threshold is common else own_threshold
            ),
        )
        for (name, own), own_threshold in zip(rows.items(), each, strict=True)
    }
    scored = all(own.scores is not None for own in rows.values())
    default = (
        ("roc_auc" if first.task == "binary" else "roc_auc_macro")
        if scored
        else "f1_micro"
        if first.task == "multilabel"
        else "accuracy"
    )
    return Comparison(compare_models(models, question, find(default)), About(command=command.get()))


def _question(options: Options) -> Question:
    if (options.get("gate") is None) != (options.get("margin") is None):
        raise InputError(f"give both {option('gate')} and {option('margin')}, or neither.")
    metric, gate = (None if options.get(name) is None else find(options[name]) for name in ("metric", "gate"))
    margin = 0.0 if gate is None else values.number("margin", options["margin"], least=0)
    return Question(metric, gate, margin, None if options.get("match") is None else values.match(options["match"]))


def _row_by_row(rows: Rows) -> Rows:
    """Paired resampling deals out single rows, so counted ones are repeated."""
    copies = rows.sample.copies()
    if copies is None or rows.sample.clustered:
        return rows
    limits.MATCHED_ROWS.check(copies.sum(), "Give each model a threshold instead.")
    repeated = rows.subset(np.repeat(np.arange(len(rows)), copies.round().astype(np.int64)))
    return replace(repeated, sample=replace(repeated.sample, weights=repeated.sample.heft))
