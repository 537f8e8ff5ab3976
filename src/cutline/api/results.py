"""The results that users hold: thin fronts on the analysis records."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from math import isfinite, nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutline.analysis import curves, records
from cutline.api.counts import Confusion, frame_of
from cutline.counts.tally import Tally
from cutline.errors import InputError, option, suggestion
from cutline.inputs.files import replacing
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.present import document
from cutline.present.check_text import check_outline
from cutline.present.choice_text import choice_outline
from cutline.present.comparison_text import comparison_outline
from cutline.present.evaluation_text import evaluation_outline
from cutline.present.markdown import as_markdown
from cutline.present.outline import About, Outline
from cutline.present.terminal import as_text
from cutline.uncertainty.estimate import Estimate
from cutline.wording import listed

if TYPE_CHECKING:
    import polars as pl

    from cutline.api.policy import Policy

REPORT_FORMATS = (".html", ".htm", ".md", ".json")
_FIELDS = ("value", "low", "high", "std_error", "method", "reason")


def report_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in REPORT_FORMATS:
        raise InputError(f"a report is .html, .md or .json, and {path} is none of them.")
    return suffix


class Result(ABC):
    record: Any
    about: About

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""

    @abstractmethod
    def _outline(self, about: About) -> Outline: ...

    def outline(self, *, everything: bool = False) -> Outline:
        return self._outline(replace(self.about, everything=everything))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)

    def to_markdown(self, *, everything: bool = False) -> str:
        return as_markdown(self.outline(everything=everything))

    def to_html(self) -> str:
        """One page that works offline."""
        from cutline.present.report import page

        return page(self.record, self.about)

    def plot(self, name: str, path: str | os.PathLike[str] | None = None, **choices: Any) -> Any:
        """An Altair chart. With a path, it is also saved there as SVG or PNG."""
        from cutline.present.charts import chart, rendered

        drawn = chart(self.record, name, self.about, **choices)
        if path is not None:
            content = rendered(drawn, Path(path).suffix)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        return drawn

    def save(self, path: str | os.PathLike[str]) -> None:
        """A report as .html, .md or .json."""
        text = {".md": self.to_markdown, ".json": self.to_json}.get(report_format(path), self.to_html)()
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="backslashreplace")

    def __repr__(self) -> str:
        return as_text(self.outline())

    def _repr_html_(self) -> str:
        from cutline.present.report import fragment

        return fragment(self.record, self.about)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _estimate_frame(keys: list[str], rows: list[tuple[Any, ...]], fields: tuple[str, ...] = _FIELDS) -> "pl.DataFrame":
    """Each row is its keys and then an Estimate."""
    import polars as pl

    schema = dict.fromkeys(keys, pl.String) | {
        name: pl.String if name in ("method", "reason") else pl.Float64 for name in fields
    }
    return pl.DataFrame(
        [(*row[:-1], *(getattr(row[-1], name) for name in fields)) for row in rows], schema, orient="row"
    )


def _table_rows(table: records.Table, *first: str) -> list[tuple[Any, ...]]:
    return [
        (*first, table.names[place], name, own[place])
        for place in table.order.tolist()
        for name, own in table.estimates.items()
    ]


def _flat(prefix: str, estimates: dict[str, Estimate], *, intervals: bool) -> dict[str, float]:
    suffixes = {"value": ""} | ({"low": "_low", "high": "_high"} if intervals else {})
    pairs = (
        (f"{prefix}{name}{suffix}", getattr(own, field))
        for name, own in estimates.items()
        for field, suffix in suffixes.items()
    )
    return {name: value for name, value in pairs if isfinite(value)}


class Evaluation(Result):
    """`ev["roc_auc"]` is an Estimate, by any of the metric's names."""

    def __init__(
        self, record: records.Evaluation, about: About, again: Callable[[Metric], records.Evaluation] | None = None
    ) -> None:
        self.record, self.about, self._evaluation, self._again = record, about, record, again
        self.task, self.rows, self.positive = record.task, record.rows, record.positive
        self.metrics, self.findings, self.notes = dict(record.metrics), list(record.findings), list(record.notes)

    @property
    def threshold(self) -> Any:
        """A number; None where there is none or it is "never"; for several thresholds, a dict by label."""
        settings, table = self._evaluation.settings, self._evaluation.classes
        if table is not None and settings.thresholds and settings.threshold is None and settings.decides:
            return dict(zip(table.names, settings.thresholds, strict=True))
        return settings.split_thresholds or settings.threshold

    @property
    def confusion(self) -> Confusion | None:
        """Of a binary task with a threshold. For several classes, see `confusions` and `matrix()`."""
        counts = self._evaluation.confusion
        return None if counts is None else Confusion.from_counts(counts)

    @property
    def confusions(self) -> dict[str, Confusion]:
        """Each class's or label's counts against the rest."""
        table = self._evaluation.classes
        if table is None or table.counts is None:
            return {}
        return {name: Confusion.from_counts(table.counts.pick(place)) for place, name in enumerate(table.names)}

    @property
    def splits(self) -> dict[str, "Evaluation"]:
        return {
            title: Evaluation(split, replace(self.about, score="probability"))
            for title, split in self._evaluation.splits.items()
        }

    def __contains__(self, name: object) -> bool:
        return name in self.metrics

    def __iter__(self) -> Any:
        return iter(self.metrics)

    def __getitem__(self, name: str) -> Estimate:
        wanted, own = find(name), self._evaluation
        if wanted.name in self.metrics:
            return self.metrics[wanted.name]
        if own.task == "binary" and not wanted.average and wanted.needs not in ("classes", "labels"):
            if wanted.needs == "decisions" and own.settings.decides:
                return own.cells.estimates(wanted, own.settings.confidence).only()
            lacking = {"decisions": option("threshold"), "ranking": "scores", "probabilities": "probabilities"}[
                wanted.needs
            ]
            partial = wanted.name.startswith("partial") and not own.scale.hard
            return Estimate(nan, reason=f"it needs {option('max_fpr') if partial else lacking}")
        if self._again is not None and (found := self._again(wanted).metrics.get(wanted.name)):
            return found
        averages = [known for known in self.metrics if known.startswith(f"{wanted.name}_m")]
        hint = f" Name an average: {listed(averages)}." if averages else ""
        if wanted.base in self.metrics:
            hint = f" Use {wanted.base}, which is of the whole matrix."
        raise InputError(f"this {own.task} evaluation has no {wanted.name}.{hint}")

    def _tally(self, of: Any) -> Tally:
        own = self._evaluation
        if own.scale.hard or (own.tally is None and own.class_tally is None):
            raise InputError("a curve needs scores, and this evaluation has only decisions.")
        if own.classes is None or own.class_tally is None or of is None:
            assert own.tally is not None
            return own.tally
        if str(of) not in own.classes.names:
            raise InputError(f'"{of}" is none of the classes.{suggestion(str(of), own.classes.names)}')
        return own.class_tally(own.classes.names.index(str(of)))

    def curve(self, kind: str = "thresholds", *, of: Any = None) -> "pl.DataFrame":
        """A row for each threshold, strictest first: "thresholds", "roc", "pr", "gain" (or "lift"); or "reliability".
        The ROC and gain curves begin with a row for flagging nothing, whose threshold is null.

        With several classes, `of` names one; else each one's curve against the rest comes under a `class` column.
        """
        import polars as pl

        own = self._evaluation
        if kind != "reliability" and kind not in curves.KINDS:
            raise InputError(
                f'there is no curve called "{kind}". There are {listed([*curves.KINDS, "reliability"], 9)}.'
            )
        if own.classes is not None and of is None and (kind != "reliability" or own.tally is None):
            return pl.concat(
                self.curve(kind, of=name).select(pl.lit(name).alias("class"), pl.all()) for name in own.classes.names
            )
        tally = self._tally(of)
        if kind != "reliability":
            frame = frame_of(curves.threshold_curve(tally, kind, own.settings.costs))
            # These curves start where nothing is flagged, which has no threshold.
            origin = {name: [0.0] for name in frame.columns if name in ("fpr", "recall", "flag_rate")}
            return (
                frame
                if kind in ("thresholds", "pr")
                else pl.concat([frame_of(origin), frame], how="diagonal").select(frame.columns)
            )
        if not own.settings.probabilities:
            raise InputError("a reliability curve needs probabilities.")
        return frame_of(curves.reliability_curve(tally, own.settings.confidence, own.settings.seed))

    def matrix(self) -> "pl.DataFrame":
        """The filled cells of a multiclass confusion matrix: true, predicted, rows, and the share of the true class."""
        table, matrix = self._evaluation.classes, self._evaluation.matrix
        if table is None or matrix is None:
            raise InputError(f"only a multiclass evaluation has a matrix, and this one is {self.task}.")
        true, predicted = ([table.names[place] for place in places.tolist()] for places in matrix[:2])
        return frame_of(
            {
                "true": true,
                "predicted": predicted,
                "rows": matrix.weights,
                "share": matrix.weights / table.rows[matrix.truth],
            }
        )

    def to_frame(self, of: str = "metrics") -> "pl.DataFrame":
        """A row for each metric: of the whole, or of each of the "classes" or "slices"."""
        own = self._evaluation
        if of == "classes":
            return _estimate_frame(["class", "metric"], _table_rows(own.classes) if own.classes else [])
        if of == "slices":
            return _estimate_frame(
                ["by", "slice", "metric"], [row for by, table in own.slices.items() for row in _table_rows(table, by)]
            )
        if of != "metrics":
            raise InputError(f'to_frame() gives "metrics", "classes" or "slices", not {of!r}.')
        return _estimate_frame(["metric"], list(self.metrics.items()))

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        """Name to number, for MLflow and the like. What is undefined is left out."""
        return _flat(prefix, self.metrics, intervals=intervals)

    def to_dict(self) -> dict[str, Any]:
        return document.evaluation_document(self._evaluation)

    def _outline(self, about: About) -> Outline:
        return evaluation_outline(self._evaluation, about)


class Choice(Evaluation):
    """An evaluation at the chosen threshold, with the `policy` to ship and what is `expected` on new data."""

    def __init__(self, record: records.Choice, about: About, policy: "Policy") -> None:
        super().__init__(record.evaluation, about)
        self.record, self.policy, self.expected = record, policy, dict(record.expected)

    @property
    def threshold(self) -> Any:
        return self.policy.threshold

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        chosen = {f"{prefix}threshold": float(self.threshold)} if isinstance(self.threshold, int | float) else {}
        return (
            chosen
            | super().to_flat_dict(prefix=prefix, intervals=intervals)
            | _flat(f"{prefix}expected_", self.expected, intervals=intervals)
        )

    def to_dict(self) -> dict[str, Any]:
        return document.choice_document(self.record, self.policy.to_dict())

    def _outline(self, about: About) -> Outline:
        return choice_outline(self.record, about)


class Check(Evaluation):
    """An evaluation of a policy on new data. `status` is "holds", "broken" or "inconclusive"."""

    def __init__(self, record: records.Check, about: About) -> None:
        super().__init__(record.evaluation, about)
        self.record, self.status = record, record.status

    def to_dict(self) -> dict[str, Any]:
        return document.check_document(self.record)

    def _outline(self, about: About) -> Outline:
        return check_outline(self.record, about)


class Comparison(Result):
    """`differences[candidate][metric]` is candidate minus baseline. `gate` is "pass", "fail" or "inconclusive"."""

    def __init__(self, record: records.Comparison, about: About) -> None:
        self.record, self.about = record, about
        self.baseline, self.differences, self.verdicts = record.baseline, record.differences, record.verdicts
        self.detectable, self.gate = record.detectable, record.gate and record.gate.outcome
        self.models = {name: Evaluation(model, replace(about, score=name)) for name, model in record.models.items()}

    def to_frame(self) -> "pl.DataFrame":
        rows = [
            (name, metric, change) for name, changes in self.differences.items() for metric, change in changes.items()
        ]
        return _estimate_frame(
            ["model", "metric"], rows, ("value", "low", "high", "std_error", "p_value", "method", "reason")
        )

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        parts = [_flat(f"{prefix}{name}.", model.metrics, intervals=intervals) for name, model in self.models.items()]
        parts += [
            _flat(f"{prefix}{name}.change_in_", own, intervals=intervals) for name, own in self.differences.items()
        ]
        return {name: value for part in parts for name, value in part.items()}

    def to_dict(self) -> dict[str, Any]:
        return document.comparison_document(self.record)

    def _outline(self, about: About) -> Outline:
        return comparison_outline(self.record, about)
