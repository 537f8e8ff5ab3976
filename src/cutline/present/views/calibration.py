"""What is shown of a calibration."""

from functools import partial
from math import isnan
from typing import Any

from cutline.calibrating.calibration_record import CalibrationRecord
from cutline.calibrating.folds import FOLDS
from cutline.evaluation.curves import reliability_curve
from cutline.messages import InputError, joined, message, plural, threshold_text
from cutline.metrics.titles import metric_name
from cutline.present.charts import Draw
from cutline.present.charts.subject import place_among
from cutline.present.figures import decimals, fixed, with_range
from cutline.present.outline import Grid, Outline, Section
from cutline.present.view import View
from cutline.present.views.tables import MOST_ROWS, not_shown

_METHODS = {
    "none": message("no map"),
    "temperature": message("temperature scaling"),
    "platt": message("Platt scaling"),
    "isotonic": message("isotonic regression"),
}


class CalibrationView(View[CalibrationRecord]):
    """The losses before and after a map, the methods that were tried, and the map itself."""

    kind = message("Calibration")

    def outline(self) -> Outline:
        record = self.record
        sections = [self._losses(), *self._candidates(), *self._map()]
        return Outline(self._headline(), [self._context()], record.findings or None, sections, list(record.notes))

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        if of is not None and self.record.task == "binary":
            raise InputError(message("of= names a class or a model, and this result is of one binary model."))
        place = None if of is None else place_among(list(map(str, self.record.classes)), of, message("classes"))
        return {"reliability": partial(_reliability, self.record, place)}

    def _headline(self) -> str:
        record, method = self.record, _METHODS[self.record.map.method]
        if record.map.method == "none":
            return message("No map helps: keep the scores as they are")
        places = decimals(record.after["log_loss"])
        before, after = (fixed(losses["log_loss"].value, places) for losses in (record.before, record.after))
        if isnan(record.before["log_loss"].value):
            return message(
                "With {method}, the scores become probabilities: log loss {after}", method=method, after=after
            )
        if record.change.high < 0:
            return message(
                "With {method}, log loss goes from {before} to {after}", method=method, before=before, after=after
            )
        if record.change.low > 0:
            return message(
                "Worse: with {method}, log loss rises from {before} to {after}",
                method=method,
                before=before,
                after=after,
            )
        return message(
            "No gain is shown: with {method}, log loss goes from {before} to {after}",
            method=method,
            before=before,
            after=after,
        )

    def _context(self) -> str:
        record, prevalence = self.record, self.record.map.prevalence
        rows, count = plural("{count:,} row", "{count:,} rows", count=record.rows), len(record.classes)
        sizes = {
            "binary": message(
                '{rows}, with "{positive}" as the positive class.', rows=rows, positive=record.classes[0]
            ),
            "multiclass": message("{rows} of {count:,} classes.", rows=rows, count=count),
            "multilabel": message("{rows} with {count:,} labels.", rows=rows, count=count),
        }
        if prevalence is None:
            return sizes[record.task]
        shifted = message("The probabilities and losses are for a prevalence of {share:percent}.", share=prevalence)
        return joined([sizes[record.task], shifted])

    def _losses(self) -> Section:
        record = self.record
        stages = {message("before"): record.before, message("after"): record.after}
        if record.stated_before is None:
            stages = {message("after"): record.after}
        elif record.map.method == "none":
            stages = {message("as they are"): record.before}
        rows = [[metric_name(name), *(with_range(losses[name]) for losses in stages.values())] for name in record.after]
        lines: list[str] = [message("Ranges are {level:percent} intervals.", level=record.confidence)]
        if record.map.method != "none":
            held_out = message("After is cross-validated in {folds} folds.", folds=FOLDS)
            if record.stated_after.rows.sample.clustered:
                held_out = message("After is cross-validated, with each cluster kept whole.")
            lines = [joined([held_out, *lines])]
            if record.stated_before is not None:
                lines.append(message("Log loss changes by {change}.", change=with_range(record.change, signed=True)))
        grid = Grid([message("metric"), *stages], rows, "l" + "r" * len(stages))
        return Section("reliability", "", grid, lines, page_title=message("Before and after"))

    def _candidates(self) -> list[Section]:
        record = self.record
        if not record.picked:
            return []
        places = decimals(record.after["log_loss"]) + 1
        rows = [
            [_METHODS[name], fixed(loss.value, places), message("kept") if name == record.map.method else ""]
            for name, loss in record.candidates.items()
        ]
        grid = Grid([message("method"), metric_name("log_loss"), ""], rows, "lrn")
        rule = message("The simplest method within one standard error of the best is kept.")
        return [Section("methods", message("Methods on held-out rows"), grid, [rule])]

    def _map(self) -> list[Section]:
        record, calibration = self.record, self.record.map
        if calibration.method == "none":
            return []
        grid = None
        lines: list[str] = []
        if record.task == "binary":
            rows = [[threshold_text(score), _probability_text(mapped)] for score, mapped in record.examples]
            grid = Grid([self.about.score, message("probability")], rows, "rr")
        if calibration.method == "temperature" and record.task != "multilabel":
            lines.append(message("The temperature is {value:.4g}.", value=1 / calibration.curves[0].line[0]))
        elif calibration.method == "platt" and record.task == "binary":
            ((slope, intercept),) = record.lines.values()
            lines.append(
                message("The slope is {slope:.4g}, and the intercept {shift:z.4g}.", slope=slope, shift=intercept)
            )
        elif calibration.method != "isotonic":
            named = list(record.lines.items())
            shown = named if self.about.everything else named[:MOST_ROWS]
            rows = [[name, *map(fixed, line)] for name, line in shown]
            first = message("class") if record.task == "multiclass" else message("label")
            grid = Grid([first, message("slope"), message("intercept")], rows, "lrr")
            lines += not_shown(len(named) - len(shown))
        lines.append(
            message(
                "Save the map, and `apply` adds its probabilities to new rows. `evaluate` and `choose` take it as "
                "{--calibration}."
            )
        )
        return [Section("map", message("The map"), grid, lines)]


def _probability_text(probability: float) -> str:
    """With three figures of its distance from 0 or from 1."""
    return (
        f"{probability:.3g}" if probability < 0.99 else threshold_text(round(1 - float(f"{1 - probability:.2g}"), 15))
    )


def _reliability(record: CalibrationRecord, place: int | None) -> Any:
    from cutline.present.charts.scores import reliability_chart
    from cutline.present.charts.style import label

    stated = {message("before"): record.stated_before}
    if record.map.method != "none":
        stated[message("after, cross-validated")] = record.stated_after
    tallies = {label(name): each.tally(place) for name, each in stated.items() if each is not None}
    curves = {
        name: reliability_curve(tally, record.confidence, 0) for name, tally in tallies.items() if tally.positives
    }
    return reliability_chart(curves, record.confidence, top_class=record.task == "multiclass" and place is None)
