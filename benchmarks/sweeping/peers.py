"""The peers that do a case's job. They give bare figures, where cutline's time includes intervals and forecasts."""

import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from cleanlab.filter import find_label_issues
from scipy.special import logit
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from sweeping.cases import FILES, SCORED

_READERS = {
    "csv": pl.read_csv,
    "csv.gz": pl.read_csv,
    "quoted.csv": pl.read_csv,
    "tsv": partial(pl.read_csv, separator="\t"),
    "gbk.csv": partial(pl.read_csv, encoding="gbk"),
    "comma.csv": partial(pl.read_csv, separator=";", decimal_comma=True),
    "jsonl": pl.read_ndjson,
    "json": pl.read_json,
    "xlsx": pl.read_excel,
    "npz": lambda path: dict(np.load(path)),
    "parquet": pl.read_parquet,
    "folder": pl.read_parquet,
    "feather": pl.read_ipc,
}
# Options that leave a peer's job as it is.
_ALIKE = {"confidence", "seed", "task", "threshold", "drop_missing", "logits", "scale", "lower_is_positive"}
_ALIKE |= {"ignore_label", "map", "map_predicted", "gate", "margin", "reverse", "stream", "max_fpr"}
_MODULES = {"scors": "scors", "rapidstats": "rapidstats", "polars-ds": "polars_ds", "Polars": "polars"}
_MODULES |= {"scikit-learn": "sklearn.metrics", "cleanlab": "cleanlab.filter"}


def start_script(peer):
    """Runs a script that only imports the peer, and Polars to read its file."""
    subprocess.run([sys.executable, "-c", f"import numpy, polars, {_MODULES[peer]}"], check=True)


def fetching(calls):
    """What a peer must do first: get arrays out of the container, and number the classes."""
    case, keywords = calls.case, calls.keywords

    def fetch():
        data = keywords.get("data")
        if case.container in FILES:
            data = _READERS[case.container](data)
        if data is None:
            columns = [keywords["label"]]
        else:
            columns = [data[name] for name in getattr(data, "column_names", getattr(data, "columns", data))]
        if (
            case.task in ("binary", "multiclass")
            and case.naming != "numbers"
            and case.command not in ("drift", "apply")
        ):
            pl.Series(columns.pop(0)).cast(pl.String).cast(pl.Enum(calls.rows.classes)).to_physical().to_numpy()
        return [np.asarray(column) for column in columns if not isinstance(column[0], str)]

    return (lambda: (fetch(), fetch())) if case.command == "drift" else fetch


def _parts(rows, column):
    """The rows of the whole and of each slice."""
    if column is None:
        return [slice(None)]
    frame = pl.DataFrame({"key": rows.others[column]}).with_row_index()
    return [slice(None), *(part.to_numpy() for part in frame.group_by("key").agg("index")["index"])]


def _over_columns(rows, column, figure):
    """Work that takes a figure of each model's every class or label, in the whole and in each slice."""
    task, weights = rows.case.task, rows.others.get("weight", rows.others.get("count"))

    def work():
        for part in _parts(rows, column):
            truth, weight = rows.truth[part], None if weights is None else weights[part].astype(np.float64)
            for output in rows.outputs:
                for place, scores in enumerate(np.atleast_2d(output[part].T)):
                    own = truth[:, place] if task == "multilabel" else truth
                    scores = np.ascontiguousarray(scores, np.result_type(scores, np.float32))
                    figure(own == (place if task == "multiclass" else 1), scores, weight)

    return work


def _by_scors(name):
    def figure(truth, scores, weight):
        return getattr(scors, name)(truth, scores, weights=None if weight is None else weight.astype(scores.dtype))

    return figure


def _summary(auc, average_precision):
    def figure(truth, scores, weight):
        counts = np.bincount(2 * truth + (scores >= 0.5), weight, 4)
        return auc(truth, scores, weight), average_precision(truth, scores, weight), counts

    return figure


def _by_polars_ds(query, score_type=None):
    def figure(truth, scores, _):
        return pl.DataFrame({"y": truth, "s": scores}, {"y": pl.UInt32, "s": score_type}).select(query("y", "s"))

    return figure


def _figures(command, *, weighted):
    """Each peer's function of one column of scores."""
    auc = {"scors": _by_scors("roc_auc"), "rapidstats": rapidstats.metrics.roc_auc}
    average = {"scors": _by_scors("average_precision"), "rapidstats": rapidstats.metrics.average_precision}
    summary = {peer: _summary(auc[peer], average[peer]) for peer in auc}
    if not weighted:
        auc["polars-ds"] = _by_polars_ds(polars_ds.query_roc_auc)
        average["polars-ds"] = summary["polars-ds"] = _by_polars_ds(polars_ds.query_binary_metrics, pl.Float64)
    sweeps = {
        "rapidstats": lambda y, s, w: rapidstats.metrics.confusion_matrix_at_thresholds(y, s, sample_weight=w),
        "scikit-learn": lambda y, s, w: metrics.precision_recall_curve(y, s, sample_weight=w),
    }
    confusion = {"rapidstats": lambda y, s, w: rapidstats.metrics.confusion_matrix(y, s >= 0.5, sample_weight=w)}
    return {
        "roc_auc": auc,
        "compare": auc,
        "average_precision": average,
        "evaluate": summary,
        "choose": sweeps,
        "confusion": confusion,
    }.get(command, {})


def _reports(rows, column):
    truth, weights = rows.named(rows.truth), rows.others.get("weight", rows.others.get("count"))
    for output in map(rows.named, rows.outputs):
        for part in _parts(rows, column):
            weight = None if weights is None else weights[part]
            metrics.classification_report(truth[part], output[part], sample_weight=weight, zero_division=0)


def _applied(calls):
    frame = pl.DataFrame(_READERS[calls.case.container](calls.keywords["data"]))
    frame = frame.with_columns((pl.col("^model0.*$") >= 0.5).cast(pl.Int8).name.suffix("_flagged"))
    writer = {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson}.get(calls.case.container, frame.write_csv)
    writer(calls.folder / "theirs")


def peers_of(calls):
    """Work by each peer that does the job, on the arrays that `fetching` stands for. There may be none."""
    case, rows = calls.case, calls.rows
    command, task, asked = case.command, case.task, rows.options.keys() - _ALIKE
    if case.layout != "columns" or case.output in ("html", "md"):
        return {}
    column = rows.options.get("per", rows.options.get("by"))
    truth, scores = rows.truth, rows.outputs[0]
    goal = {"maximize", "minimize", "require", "in_sample", "per"} if task != "multiclass" else set()
    if asked <= {"weight", "count", "by"} | goal and not {"by", "per"} <= asked and ":" not in (column or ""):
        if task == "hard labels" and command in ("evaluate", "compare"):
            return {"scikit-learn": partial(_reports, rows, column)}
        figures = _figures(command, weighted=bool(asked & {"weight", "count"})) if task in SCORED else {}
        if figures:
            return {peer: _over_columns(rows, column, figure) for peer, figure in figures.items()}
    if command == "bootstrap" and asked <= {"weight", "resamples", "metric"} and "roc_auc" in rows.options["metric"]:
        # The drawing of the rows is left out, in the peer's favour.
        once = _over_columns(rows, None, _by_scors("roc_auc"))
        return {"scors": lambda: [once() for _ in range(rows.options["resamples"])]}
    if command == "apply" and case.container in FILES and task != "multiclass" and asked <= goal - {"per"}:
        return {"Polars": partial(_applied, calls)}
    if rows.options.keys() - {"method", "threshold"}:
        return {}
    if (command, task) == ("mistakes", "multiclass"):
        find = partial(find_label_issues, return_indices_ranked_by="self_confidence", n_jobs=1)
        return {"cleanlab": partial(find, truth, scores)}
    if task != "binary":
        return {}
    scores = scores.astype(np.float64)
    if command == "drift" and case.policy is None:
        earlier = pl.Series(calls.earlier_rows.outputs[0].astype(np.float64))
        return {"rapidstats": partial(rapidstats.drift.psi, earlier, pl.Series(scores), bin_count=10)}
    if rows.options.get("method") == "isotonic":
        return {"scikit-learn": partial(IsotonicRegression().fit, scores, truth)}
    if rows.options.get("method") == "platt":
        logits = logit(scores.clip(1e-9, 1 - 1e-9))[:, None]
        return {"scikit-learn": partial(LogisticRegression(C=np.inf).fit, logits, truth)}
    return {}
