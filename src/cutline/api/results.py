"""The results that users hold: thin fronts on the analysis records."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import isfinite, isnan, nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutline.api.confusion_counts import Confusion
from cutline.evaluation.binary.within_bounds import within_bounds
from cutline.evaluation.records import (
    BinaryEvaluation,
    ClassEvaluation,
    EvaluationRecord,
    GroupTable,
    findings_in_force,
)
from cutline.files import replacing
from cutline.files.lazy_polars import pl
from cutline.files.writing import write_frame
from cutline.messages import InputError, in_force, listed, message, suggestion, task_name
from cutline.metrics.catalogue import find
from cutline.metrics.over_classes import on_two_classes
from cutline.metrics.record import Metric
from cutline.present.charts import named_chart
from cutline.present.outline import About, Outline
from cutline.present.terminal import WIDEST, as_text
from cutline.present.view import View
from cutline.present.views import view_of
from cutline.progress import stage
from cutline.request.values import number, switch, text, whole_number
from cutline.uncertainty.estimate import Estimate

if TYPE_CHECKING:
    from cutline.api.policy import Policy
    from cutline.checking.check_record import CheckRecord
    from cutline.choosing.choice_record import ChoiceRecord
    from cutline.comparing.comparison_record import ComparisonRecord

Tables = dict[str, Callable[[], "pl.DataFrame"]]
REPORT_FORMATS, TABLE_FORMATS = (".html", ".htm", ".md", ".json"), (".csv", ".tsv")
_LEAST_DPI, _MOST_DPI = 36, 2400
_TESTED_FIELDS = ("value", "low", "high", "std_error", "p_value", "method", "reason")
_FIELDS = ("value", "low", "high", "std_error", "method", "reason")


def report_format(path: str | os.PathLike[str], table: str | None = None) -> str:
    """The suffix of a report's path. One that is no report's, or that cannot hold just the `table`, is refused."""
    if (suffix := Path(path).suffix.lower()) not in REPORT_FORMATS + TABLE_FORMATS:
        raise InputError(
            message("a report is .html, .md or .json, or .csv for one table, and {path} is none of them.", path=path)
        )
    if table is not None and suffix not in TABLE_FORMATS:
        raise InputError(
            message("{--table} names the table for a .csv or .tsv file, and {path} is neither.", path=path)
        )
    return suffix


def _title(title: str | None) -> str:
    return "" if title is None else " ".join(text("title", title).split())


class Result(ABC):
    """What every result can do: print, convert, draw and save itself."""

    record: Any
    about: About

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""

    @abstractmethod
    def _tables(self) -> Tables:
        """What makes each of the result's tables, by its name. The main one comes first."""

    def to_frame(self, of: str | None = None) -> "pl.DataFrame":
        """One of the result's [tables](tables.md#any-table-as-csv) by its name, or else the main one."""
        makers = self._tables()
        if of is None:
            return next(iter(makers.values()))()
        if not isinstance(of, str) or of not in makers:
            raise InputError(
                message(
                    'there is no table called "{name}".{hint} This kind of result has {names}.',
                    name=str(of)[:80],
                    hint=suggestion(str(of), makers),
                    names=listed(list(makers), len(makers)),
                )
            )
        return makers[of]()

    @property
    def _view(self) -> View[Any]:
        return view_of(self.record, self.about)

    def outline(self, *, everything: bool = False) -> Outline:
        """The result as headings, sentences and tables, before any layout."""
        view = self._view.showing(everything=switch("everything", everything))
        return view.outline().in_voice(view.about.voice)

    def to_json(self) -> str:
        """`to_dict()` as strict JSON text."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)

    def to_text(self, *, everything: bool = False, width: int = WIDEST) -> str:
        """The screen, in lines of at most `width` columns. With `everything`, no table or list is cut short."""
        return as_text(self.outline(everything=everything), whole_number("width", width, least=20))

    def to_markdown(self, *, everything: bool = False, title: str | None = None) -> str:
        """The summary as Markdown, under any `title`. With `everything`, tables are as long as there is room for.

        It always fits the 65,536 characters of a comment on GitHub, and says what it leaves out.
        """
        from cutline.present.markdown import as_markdown

        return as_markdown(self.outline(everything=everything), _title(title))

    def to_html(self, *, everything: bool = False, title: str | None = None) -> str:
        """One page that works offline. A `title` heads it and names its tab. With `everything`, tables are whole."""
        from cutline.present.report import page

        return page(self._view.showing(everything=switch("everything", everything)), _title(title))

    def plot(self, name: str, path: str | os.PathLike[str] | None = None, *, dpi: float = 300, **choices: Any) -> Any:
        """An Altair chart. With a path, it is also saved there as PDF or SVG, or as PNG with `dpi` dots to the inch."""
        from cutline.present.charts.export import rendered

        if not _LEAST_DPI <= (dpi := number("dpi", dpi)) <= _MOST_DPI:
            raise InputError(
                message(
                    "{--dpi} must lie between {least} and {most:,}, but is {dpi:g}.",
                    least=_LEAST_DPI,
                    most=_MOST_DPI,
                    dpi=dpi,
                )
            )
        of = choices.pop("of", None)
        drawn = named_chart(self._view.charts(None if of is None else str(of)), name, self.about.voice, choices)
        if path is not None:
            content = rendered(drawn, Path(path).suffix, dpi)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        return drawn

    @stage(message("Writing the report"))
    def save(
        self,
        path: str | os.PathLike[str],
        table: str | None = None,
        *,
        title: str | None = None,
        everything: bool = False,
    ) -> None:
        """Writes a report as .html, .md or .json, or a `table` of `to_frame` as .csv or .tsv, by the path's suffix.

        A `title` heads an .html or .md report, and `everything` keeps its tables whole.
        """
        suffix = report_format(path, table)
        if title is not None and suffix in (".json", *TABLE_FORMATS):
            raise InputError(message("{--title} heads an .html or .md report, and {path} is neither.", path=path))
        if suffix in TABLE_FORMATS:
            write_frame(self.to_frame(table), path)
            return
        if suffix == ".json":
            content = self.to_json()
        else:
            content = (self.to_markdown if suffix == ".md" else self.to_html)(everything=everything, title=title)
        with replacing(path) as temporary:
            temporary.write_text(content, encoding="utf-8", errors="backslashreplace")

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from cutline.present.report import fragment

        return fragment(self._view)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def estimate_frame(keys: list[str], rows: list[tuple[Any, ...]], fields: tuple[str, ...] = _FIELDS) -> "pl.DataFrame":
    """A frame from rows that each hold their keys and then an Estimate."""
    schema = dict.fromkeys(keys, pl.String) | {
        name: pl.String if name in ("method", "reason") else pl.Float64 for name in fields
    }
    return pl.DataFrame(
        [(*row[:-1], *(getattr(row[-1], name) for name in fields)) for row in rows], schema, orient="row"
    )


def _table_rows(table: GroupTable, *first: str) -> list[tuple[Any, ...]]:
    return [
        (*first, table.names[place], name, estimates[place])
        for place in table.order.tolist()
        for name, estimates in table.estimates.items()
    ]


def _flat(prefix: str, estimates: dict[str, Estimate], *, intervals: bool) -> dict[str, float]:
    from cutline.api.flat_keys import flat_key

    suffixes = {"value": ""} | ({"low": "_low", "high": "_high"} if switch("intervals", intervals) else {})
    pairs = (
        (flat_key(prefix, name, suffix), getattr(estimate, field))
        for name, estimate in estimates.items()
        for field, suffix in suffixes.items()
    )
    return {name: value for name, value in pairs if isfinite(value)}


class Evaluation(Result):
    """What `evaluate` gives. `ev["roc_auc"]` is an Estimate, by any of the metric's names.

    Attributes
    ----------
    task, rows, positive
        The kind of task, the number of rows and, of a binary task, the positive class.
    metrics : dict
        Each Estimate by its metric's name.
    findings : list of Finding
        What stands out.
    notes : list of str
        What was done to the data, or left out of a figure.
    policy : Policy
        The thresholds as a policy to save, apply, check and watch for drift. An error where there are none.

    Examples
    --------
    >>> ev = cl.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> ev["auc"].value, ev.confusion
    (0.75, Confusion(tp=1, fp=1, fn=1, tn=1))
    """

    def __init__(
        self,
        record: EvaluationRecord,
        about: About,
        again: Callable[[Metric], EvaluationRecord] | None = None,
        make_policy: Callable[[], "Policy"] | None = None,
    ) -> None:
        self._make_policy = make_policy
        self.record, self.about, self._evaluation, self._again = record, about, record, again
        self._by_class = record if isinstance(record, ClassEvaluation) else None
        self.task, self.rows = record.task, record.rows
        self.positive = record.positive if isinstance(record, BinaryEvaluation) else None
        self.metrics, self.findings, self.notes = (
            dict(record.metrics),
            findings_in_force(record.findings),
            list(map(in_force, record.notes)),
        )

    @property
    def threshold(self) -> Any:
        """A number; None where there is none or it is "never"; for several thresholds, a dict by label."""
        rule = self._evaluation.settings.rule
        return None if rule is None else rule.threshold

    @cached_property
    def policy(self) -> "Policy":
        """The policy that decides by this evaluation's thresholds."""
        if self._make_policy is None:
            raise InputError(
                message(
                    "a policy needs scores and a threshold: one for a binary task, for each label, or for the splits "
                    "of a {--hierarchy}. Evaluate the scores with {--threshold}, or let `choose` find a rule."
                )
            )
        return self._make_policy()

    @property
    def confusion(self) -> Confusion | None:
        """The four counts of a binary task with a threshold. For several classes, see `confusions` and `matrix()`."""
        counts = self._evaluation.confusion
        return None if counts is None else Confusion.from_counts(counts)

    @property
    def confusions(self) -> dict[str, Confusion]:
        """Each class's or label's counts against the rest."""
        if self._by_class is None or (table := self._by_class.classes).counts is None:
            return {}
        return {name: Confusion.from_counts(table.counts.pick(place)) for place, name in enumerate(table.names)}

    @property
    def splits(self) -> dict[str, "Evaluation"]:
        """The binary evaluation of each two-way split of a hierarchy, by its title."""
        splits = self._by_class.splits if self._by_class else {}
        return {title: Evaluation(split, replace(self.about, score="probability")) for title, split in splits.items()}

    def __contains__(self, name: object) -> bool:
        try:
            return isinstance(name, str) and (find(name).name in self.metrics or not isnan(self[name].value))
        except InputError:
            return False

    def __iter__(self) -> Any:
        return iter(self.metrics)

    def __getitem__(self, name: str) -> Estimate:
        wanted, evaluation = find(name), self._evaluation
        if wanted.name in self.metrics:
            return self.metrics[wanted.name]
        wanted = wanted if self._by_class else on_two_classes(wanted)
        if self._by_class is None and not wanted.needs_classes:
            if lacking := evaluation.settings.lacking_for(
                wanted, scored=not evaluation.scale.hard, priced=evaluation.settings.costs is not None
            ):
                return Estimate(nan, reason=message("it needs {what}", what=lacking))
            if wanted.tuned and evaluation.tally is not None:
                return within_bounds(wanted, evaluation.tally, evaluation.settings).estimate
            if wanted.needs == "decisions":
                wanted = evaluation.settings.at_threshold(wanted, evaluation.scale)
                return evaluation.cells.estimates(wanted, evaluation.settings.confidence).only()
            return Estimate(nan, reason=message("it needs {what}", what=message("probabilities")))
        if self._again is not None and (estimate := self._again(wanted).metrics.get(wanted.name)):
            return estimate
        averages = [known for known in self.metrics if known.startswith(f"{wanted.name}_m")]
        hint = message(" Name an average: {averages}.", averages=listed(averages)) if averages else ""
        if wanted.base in self.metrics:
            hint = message(" Use {base}, which is of the whole matrix.", base=wanted.base)
        raise InputError(
            message(
                "this {task} evaluation has no {name}.{hint}",
                task=task_name(evaluation.task),
                name=wanted.name,
                hint=hint,
            )
        )

    def curve(self, kind: str = "thresholds", *, of: Any = None) -> "pl.DataFrame":
        """A row for each threshold, strictest first: "thresholds", "roc", "pr", "gain" (or "lift").
        Of probabilities also "reliability", and "decision": the net benefit at 0.01 to 0.99, beside flagging all.
        The ROC and gain curves begin with a row for flagging nothing, whose threshold is null.

        With several classes, `of` names one; else each one's curve against the rest comes under a `class` column.
        """
        from cutline.api.curve_frames import curve_frame

        return curve_frame(self._evaluation, kind, of)

    def matrix(self) -> "pl.DataFrame":
        """The filled cells of a multiclass confusion matrix: true, predicted, rows, and the share of the true class."""
        from cutline.api.tally import frame_of

        if self._by_class is None or (matrix := self._by_class.matrix) is None:
            raise InputError(
                message("only a multiclass evaluation has a matrix, and this one is {task}.", task=task_name(self.task))
            )
        table = self._by_class.classes
        true, predicted = ([table.names[place] for place in places.tolist()] for places in matrix[:2])
        return frame_of(
            {
                "true": true,
                "predicted": predicted,
                "rows": matrix.weights,
                "share": matrix.weights / table.rows[matrix.truth],
            }
        )

    def _tables(self) -> Tables:
        from cutline.api import tables
        from cutline.api.curve_frames import CURVES
        from cutline.api.group_frames import base_rate_frame, contrast_rows

        evaluation, by_class = self._evaluation, self._by_class
        curves: Tables = {kind: partial(self.curve, kind) for kind in CURVES}
        return {
            "metrics": lambda: estimate_frame(["metric"], list(self.metrics.items())),
            "classes": lambda: estimate_frame(["class", "metric"], _table_rows(by_class.classes) if by_class else []),
            "slices": lambda: estimate_frame(
                ["by", "slice", "metric"],
                [row for by, table in evaluation.slices.items() for row in _table_rows(table, by)],
            ),
            "base_rates": partial(base_rate_frame, evaluation),
            "differences": lambda: estimate_frame(
                ["by", "slice", "reference", "metric"], contrast_rows(evaluation), _TESTED_FIELDS
            ),
            "splits": lambda: estimate_frame(
                ["split", "metric"],
                [(title, *row) for title, split in self.splits.items() for row in split.metrics.items()],
            ),
            "bands": partial(tables.bands_frame, evaluation),
            "confusion": partial(tables.confusion_frame, evaluation),
            "matrix": self.matrix,
            **curves,
        }

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        """Name to number, for MLflow and the like. What is undefined is left out."""
        return _flat(prefix, self.metrics, intervals=intervals)

    def to_dict(self) -> dict[str, Any]:
        from cutline.formats import result_json as document

        return document.evaluation_document(self._evaluation)


class Choice(Evaluation):
    """What `choose` gives: an Evaluation at the chosen threshold.

    Attributes
    ----------
    policy : Policy
        The rule to ship.
    expected : dict
        A forecast of each deciding metric on new data.

    Examples
    --------
    >>> choice = cl.choose([0, 0, 1, 1], [0.1, 0.4, 0.6, 0.9], maximize="f1")
    >>> choice.threshold, choice["f1"].value
    (0.5, 1.0)
    """

    def __init__(self, record: "ChoiceRecord", about: About, policy: "Policy") -> None:
        super().__init__(record.evaluation, about)
        self.record, self.policy, self.expected = record, policy, dict(record.expected)

    @property
    def threshold(self) -> Any:
        """The policy's threshold."""
        return self.policy.threshold

    @property
    def review_threshold(self) -> Any:
        """The policy's second threshold, where it has a review band."""
        return self.policy.review_threshold

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        from cutline.api.flat_keys import flat_key, key_part

        chosen = (
            {flat_key(prefix, "threshold"): float(self.threshold)} if isinstance(self.threshold, int | float) else {}
        )
        return (
            chosen
            | super().to_flat_dict(prefix=prefix, intervals=intervals)
            | _flat(f"{key_part(prefix)}expected_", self.expected, intervals=intervals)
        )

    def _tables(self) -> Tables:
        from cutline.api import tables

        return super()._tables() | {
            "expected": lambda: estimate_frame(["metric"], list(self.expected.items())),
            "alternatives": partial(tables.alternatives_frame, self.record),
            "parts": partial(tables.parts_frame, self.record),
            "zones": partial(tables.zones_frame, self.record),
        }

    def to_dict(self) -> dict[str, Any]:
        from cutline.formats import result_json as document

        return document.choice_document(self.record, self.policy.to_dict())


class Check(Evaluation):
    """What `check` gives: an Evaluation of a policy on new data.

    Attributes
    ----------
    status : str
        "holds", "broken" or "inconclusive".

    Examples
    --------
    >>> policy = cl.choose("fraud", "score", data="examples/fraud.csv", require="recall>=0.5").policy
    >>> cl.check(policy, [0, 1], [0.1, 0.9]).status
    'inconclusive'
    """

    def __init__(self, record: "CheckRecord", about: About, policy: "Policy") -> None:
        super().__init__(record.evaluation, about)
        self.record, self.status, self.policy = record, record.status, policy

    def _tables(self) -> Tables:
        tests = [*self.record.tests, *self.record.goal.tests]
        rows = [(test.requirement.text, test.subject, test.status, test.estimate) for test in tests]
        return super()._tables() | {"requirements": partial(estimate_frame, ["requirement", "of", "status"], rows)}

    def to_dict(self) -> dict[str, Any]:
        from cutline.formats import result_json as document

        return document.check_document(self.record)


class Comparison(Result):
    """What `compare` gives.

    Attributes
    ----------
    baseline : str
        The name of the model that the others are set against.
    models : dict
        Each model's Evaluation.
    differences : dict
        `differences[candidate][metric]` is an Estimate of candidate minus baseline.
    verdicts, detectable : dict
        For each candidate: the verdict, and the smallest difference that these rows could show.
    gate : str or None
        "pass", "fail" or "inconclusive", where a gate was set.

    Examples
    --------
    >>> models = {"old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]}
    >>> cl.compare([0, 0, 1, 1], models).differences["new"]["roc_auc"].value
    0.25
    """

    def __init__(self, record: "ComparisonRecord", about: About) -> None:
        self.record, self.about = record, about
        self.baseline, self.differences, self.verdicts = record.baseline, record.differences, record.verdicts
        self.detectable, self.gate = record.detectable, record.gate and record.gate.outcome
        self.models = {name: Evaluation(model, replace(about, score=name)) for name, model in record.models.items()}

    def curve(self, kind: str = "thresholds") -> "pl.DataFrame":
        """Each model's curve, as `Evaluation.curve` gives it, under a `model` column."""
        from cutline.api.curve_frames import stacked

        return stacked("model", {name: model.curve(kind) for name, model in self.models.items()})

    def _tables(self) -> Tables:
        from cutline.api.curve_frames import CURVES
        from cutline.api.group_frames import swap_frame
        from cutline.comparing.class_differences import CLASS_METRIC

        def of_models(table: str) -> "pl.DataFrame":
            from cutline.api.curve_frames import stacked

            return stacked("model", {name: model.to_frame(table) for name, model in self.models.items()})

        differences = [(name, *row) for name, changes in self.differences.items() for row in changes.items()]
        by_class = [
            (part, name, CLASS_METRIC.name, change)
            for part, changes in self.record.classes.items()
            for name, change in changes.items()
        ]
        by_slice = [
            (by, part, name, self.record.metric.name, change)
            for by, parts in self.record.slices.items()
            for part, changes in parts.items()
            for name, change in changes.items()
        ]
        return {
            "differences": partial(estimate_frame, ["model", "metric"], differences, _TESTED_FIELDS),
            "slices": partial(estimate_frame, ["by", "slice", "model", "metric"], by_slice, _TESTED_FIELDS),
            "swaps": partial(swap_frame, self.record),
            "class_differences": partial(estimate_frame, ["class", "model", "metric"], by_class, _TESTED_FIELDS),
        } | {table: partial(of_models, table) for table in ("metrics", "classes", "confusion", "matrix", *CURVES)}

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        """Name to number: each model's metrics and each difference. What is undefined is left out."""
        from cutline.api.flat_keys import key_part

        starts = {name: f"{key_part(prefix)}{key_part(name)}." for name in self.models}
        parts = [_flat(starts[name], model.metrics, intervals=intervals) for name, model in self.models.items()]
        parts += [
            _flat(f"{starts[name]}change_in_", changes, intervals=intervals)
            for name, changes in self.differences.items()
        ]
        return {name: value for part in parts for name, value in part.items()}

    def to_dict(self) -> dict[str, Any]:
        from cutline.formats import result_json as document

        return document.comparison_document(self.record)
