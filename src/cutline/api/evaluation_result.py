"""What `evaluate` returns, and the results of `choose` and `check`, which are evaluations too."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import isnan, nan
from typing import TYPE_CHECKING, Any

from cutline.api.confusion_counts import Confusion
from cutline.api.results import TESTED_FIELDS, Result, Tables, estimate_frame, flat_figures
from cutline.evaluation.binary.within_bounds import within_bounds
from cutline.evaluation.records import (
    BinaryEvaluation,
    ClassEvaluation,
    EvaluationRecord,
    GroupTable,
    findings_in_force,
)
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, in_force, listed, message, task_name
from cutline.metrics.catalogue import find
from cutline.metrics.over_classes import on_two_classes
from cutline.metrics.record import Metric
from cutline.present.outline import About
from cutline.uncertainty.estimate import Estimate

if TYPE_CHECKING:
    from cutline.api.policy import Policy
    from cutline.checking.check_record import CheckRecord
    from cutline.choosing.choice_record import ChoiceRecord


def _table_rows(table: GroupTable, *first: str) -> list[tuple[Any, ...]]:
    return [
        (*first, table.names[place], name, estimates[place])
        for place in table.order.tolist()
        for name, estimates in table.estimates.items()
    ]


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
                ["by", "slice", "reference", "metric"], contrast_rows(evaluation), TESTED_FIELDS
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
        return flat_figures(prefix, self.metrics, intervals=intervals)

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
            | flat_figures(f"{key_part(prefix)}expected_", self.expected, intervals=intervals)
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
