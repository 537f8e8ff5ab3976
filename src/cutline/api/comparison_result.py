"""What `compare` returns."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from cutline.api.evaluation_result import Evaluation
from cutline.api.results import TESTED_FIELDS, Result, Tables, estimate_frame, flat_figures
from cutline.files.lazy_polars import pl
from cutline.present.outline import About

if TYPE_CHECKING:
    from cutline.comparing.comparison_record import ComparisonRecord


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
            "differences": partial(estimate_frame, ["model", "metric"], differences, TESTED_FIELDS),
            "slices": partial(estimate_frame, ["by", "slice", "model", "metric"], by_slice, TESTED_FIELDS),
            "swaps": partial(swap_frame, self.record),
            "class_differences": partial(estimate_frame, ["class", "model", "metric"], by_class, TESTED_FIELDS),
        } | {table: partial(of_models, table) for table in ("metrics", "classes", "confusion", "matrix", *CURVES)}

    def to_flat_dict(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        """Name to number: each model's metrics and each difference. What is undefined is left out."""
        from cutline.api.flat_keys import key_part

        starts = {name: f"{key_part(prefix)}{key_part(name)}." for name in self.models}
        parts = [flat_figures(starts[name], model.metrics, intervals=intervals) for name, model in self.models.items()]
        parts += [
            flat_figures(f"{starts[name]}change_in_", changes, intervals=intervals)
            for name, changes in self.differences.items()
        ]
        return {name: value for part in parts for name, value in part.items()}

    def to_dict(self) -> dict[str, Any]:
        from cutline.formats import result_json as document

        return document.comparison_document(self.record)
