"""What is shown of an evaluation: of a binary task, or of several classes or labels."""

from abc import abstractmethod
from collections.abc import Sequence
from math import isnan, nan
from typing import Any, TypeVar

from cutline.counts.confusion import ConfusionCounts
from cutline.evaluation.basis import basis, counts_rows, opening_basis
from cutline.evaluation.records import BinaryEvaluation, ClassEvaluation, EvaluationRecord
from cutline.evaluation.slices import WEAK
from cutline.messages import joined, message, percent, plural
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_name
from cutline.present.charts.subject import Subject
from cutline.present.figures import shown_threshold
from cutline.present.first_screen import GLOSSES, FirstScreen, Tile, metric_tiles, tiles_caption
from cutline.present.outline import About, Grid, Outline, Section, full_stop
from cutline.present.views.arithmetic import binary_arithmetic, class_arithmetic
from cutline.present.views.bands import band_sections
from cutline.present.views.confusion import confusion_section, matrix_sections
from cutline.present.views.evaluated import EvaluatedView
from cutline.present.views.slices import contrast_section, slices_section
from cutline.present.views.tables import (
    estimate_cells,
    group_grid,
    interval_header,
    metrics_not_shown,
    splits_section,
)
from cutline.present.views.values import value_sections
from cutline.rules.rule import ScoreInputs
from cutline.rules.threshold import Threshold
from cutline.uncertainty.estimate import Estimate

_USUAL = ["roc_auc", "average_precision", "accuracy", "precision", "recall", "f1"]
_RARE = ["precision", "recall", "average_precision", "f1", "roc_auc", "accuracy"]
_REST = [
    *(
        "value_recall",
        "value_precision",
        "cost",
        "specificity",
        "fpr",
        "npv",
        "mcc",
        "flag_rate",
        "ks",
        "partial_auc_raw",
        "partial_auc_mcclish",
    ),
    *("prediction_bias", "brier", "log_loss", "ece", "calibration_slope", "calibration_intercept"),
]
_MULTI = [
    *("cost", "accuracy", "f1_macro", "f1_micro", "f1_weighted", "precision_macro", "recall_macro", "mcc"),
    *("f1_samples", "hamming_loss", "subset_accuracy", "hierarchical_f1", "roc_auc_macro", "average_precision_macro"),
    *("top_3_accuracy", "label_ranking_average_precision", "log_loss", "ece"),
]

_AVERAGES = {
    "macro": message("macro average: classes count equally"),
    "micro": message("micro average: all decisions pooled"),
    "weighted": message("classes count by their support"),
}

_Evaluation = TypeVar("_Evaluation", bound=EvaluationRecord)


class EvaluationView(EvaluatedView[_Evaluation]):
    """What the two kinds of evaluation show alike. A choice, a check and a comparison borrow its parts."""

    kind = message("Evaluation")

    @abstractmethod
    def headline(self) -> str:
        """The task and the size of the data."""

    @abstractmethod
    def _summary(self) -> str | None:
        """How well the model does, in a sentence for a page."""

    @abstractmethod
    def _usual_metrics(self) -> list[str]:
        """The task's metrics for one screen, whether or not this evaluation has them."""

    @abstractmethod
    def _slice_metrics(self) -> list[str]:
        """The metrics that follow the leading one in a table of slices."""

    @abstractmethod
    def _gloss(self, name: str) -> str:
        """A few words on a metric, for its row of the table."""

    @abstractmethod
    def _arithmetic(self) -> list[Section]:
        """How the metrics follow from the counts."""

    def rule_text(self) -> str:
        return ""

    def class_sections(self) -> list[Section]:
        return []

    def split_sections(self) -> list[Section]:
        return []

    def band_sections(self) -> list[Section]:
        return []

    def subject(self, of: str | None = None) -> Subject:
        return Subject(self.record, self.about, of)

    def leading_metrics(self) -> list[str]:
        """The metrics worth a place on one screen, the most telling first."""
        names = dict.fromkeys([*self._usual_metrics(), *self.record.settings.shown])
        return [name for name in names if name in self.record.metrics]

    def tiles(self, first: Sequence[str], estimates: dict[str, Estimate] | None = None) -> list[Tile]:
        """Tiles for the `first` metrics and then the usual ones, from the evaluation unless `estimates` are given."""
        usual = [name for name in self.leading_metrics() if find(name).average != "weighted"]
        names = [*first, "cost", "value_recall", *usual[:2], "hierarchical_f1", *usual]
        return metric_tiles(names, self.record.metrics if estimates is None else estimates)

    def context(self) -> str:
        """What the scores are, how they decide, and how the rows were sampled."""
        scale, rule = self.record.scale, self.record.settings.rule
        remark = rule.remark(scale) if rule is not None else None
        return joined([self._kind_of_scores(), remark or "", self.sampling()])

    def _kind_of_scores(self) -> str:
        scale = self.record.scale
        if scale.hard:
            return ""
        kind = message("probabilities") if self.record.settings.probabilities else message("not probabilities")
        units = {"percent": message("percentages"), "log": message("log-probabilities")}
        kind = message("logits") if scale.logits else units.get(scale.units or "", kind)
        if scale.lower_is_positive:
            return message("The scores are {kind}, and lower means positive.", kind=kind)
        return message("The scores are {kind}.", kind=kind)

    def sampling(self) -> str:
        """What weights and clusters mean for the figures; nothing where there are none."""
        cells = self.record.cells
        allowances = {
            (True, True): message("Intervals allow for the weights and clusters."),
            (True, False): message("Intervals allow for the weights."),
            (False, True): message("Intervals allow for the clusters."),
        }
        totals = "" if counts_rows(cells) else message("Counts and totals are {basis}.", basis=basis(cells))
        return joined([totals, allowances.get((cells.weighted, cells.cross is not None), "")])

    def _with_rows(self, facts: str) -> str:
        if self.record.rows is None:
            return facts
        return plural(
            "{count:amount} row, {facts}", "{count:amount} rows, {facts}", count=self.record.rows, facts=facts
        )

    def _shown_metrics(self) -> list[str]:
        """The metrics in the table, with each micro average beside its macro one."""
        metrics, names = self.record.metrics, []
        for name in [*self.leading_metrics(), *(metrics if self.about.everything else ())]:
            names += [name, f"{find(name).base}_micro"] if find(name).average == "macro" else [name]
        return [name for name in dict.fromkeys(names) if name in metrics]

    def _metrics_section(self) -> Section:
        metrics = self.record.metrics
        rows = [
            [metric_name(name, with_key=True), *estimate_cells(name, metrics[name]), self._remark(name, metrics[name])]
            for name in self._shown_metrics()
        ]
        grid = Grid([message("metric"), message("value"), interval_header(self.record), ""], rows, "lrrn")
        return Section("metrics", "", grid, metrics_not_shown(len(metrics) - len(rows)), page_title=message("Metrics"))

    def _confusion_section(self, counts: ConfusionCounts) -> Section:
        cells, rule = self.record.cells, self.record.settings.rule
        title: str = message("Confusion matrix")
        if isinstance(rule, Threshold):
            title = message("Confusion matrix at the threshold {threshold}", threshold=shown_threshold(rule.value))
        sentences = [self.rule_text(), "" if counts_rows(cells) else opening_basis(cells)]
        return confusion_section(counts, title, [full_stop(text) for text in sentences if text])

    def _remark(self, name: str, estimate: Estimate) -> str:
        if isnan(estimate.value) or (isnan(estimate.low) and not find(name).no_interval):
            return estimate.reason or ""
        if estimate.bounds:
            return message(
                "exact value within {gap:.1g}", gap=max(abs(end - estimate.value) for end in estimate.bounds)
            )
        return self._gloss(name)

    def slice_sections(self) -> list[Section]:
        sections = []
        for column, table in self.record.slices.items():
            sections.append(slices_section(column, self._slice_metrics(), self.record, self.about))
            if table.contrast is not None:
                sections.append(contrast_section(column, table.contrast, self.record, self.about))
        return sections

    def outline(self) -> Outline:
        evaluation, sections, context = self.record, [], self.context()
        if evaluation.confusion is not None:
            sections.append(self._confusion_section(evaluation.confusion))
        sections += [
            self._metrics_section(),
            *(self._arithmetic() if self.about.ready_counts else []),
            *value_sections(evaluation),
            *self.split_sections(),
            *self.class_sections(),
        ]
        sections += [*self.band_sections(), *self.slice_sections()]
        return Outline(
            self.headline(), [context] if context else [], evaluation.findings, sections, list(evaluation.notes)
        )

    def first_screen(self, outline: Outline) -> FirstScreen:
        evaluation, summary = self.record, self._summary()
        opening = [self.rule_text() if evaluation.tally is not None else "", outline.headline if summary else ""]
        sentences = joined([*(full_stop(text) for text in opening if text), *outline.context])
        level = evaluation.settings.confidence
        caption: str = message("With {level:percent} intervals", level=level)
        if not counts_rows(evaluation.cells):
            caption = tiles_caption(opening_basis(evaluation.cells), level)
        return FirstScreen(summary or outline.headline, [sentences], self.tiles(evaluation.settings.shown), caption)


class BinaryView(EvaluationView[BinaryEvaluation]):
    """A binary evaluation: the confusion matrix, then the metrics with their glosses."""

    def headline(self) -> str:
        facts, positive = self._with_rows(self._positives()), self.record.positive
        if positive is None:
            return message("Binary: {facts}", facts=facts)
        return message('Binary: {facts}; the positive class is "{name}"', facts=facts, name=positive)

    def band_sections(self) -> list[Section]:
        return band_sections(self.record, self.about)

    def _arithmetic(self) -> list[Section]:
        return binary_arithmetic(self._shown_metrics(), self.record.cells.counts, self.record.metrics)

    def _positives(self) -> str:
        cells, counts = self.record.cells, self.record.cells.counts
        if isnan(counts.total):
            return message("{count:amount} positive", count=counts.positives)
        share = counts.positives / counts.total
        if cells.stratified:
            return message("re-weighted to {share:percent} positive", share=share)
        if not counts_rows(cells):
            return message("{share:percent} positive by weight", share=share)
        return message("{count:amount} positive ({share:percent})", count=counts.positives, share=share)

    def rule_text(self) -> str:
        rule = self.record.settings.rule
        return "" if rule is None else rule.describe(ScoreInputs((self.about.score,), (True,), self.record.scale, True))

    def _usual_metrics(self) -> list[str]:
        names = (_RARE if self.record.rare else _USUAL) + _REST
        return [name for name in names if self.record.settings.probabilities or find(name).needs != "probabilities"]

    def _slice_metrics(self) -> list[str]:
        if "value_recall" in self.record.metrics:
            return ["precision", "recall", "value_recall"]
        return ["precision", "recall", "prediction_bias"] if self.record.settings.decides else ["average_precision"]

    def _gloss(self, name: str) -> str:
        if name not in self.record.metric_thresholds:
            return GLOSSES.get(name, "")
        if (threshold := self.record.metric_thresholds[name]) is None:
            return message("when nothing is flagged")
        return message(
            "at {score} {operator} {threshold}",
            score=self.about.score,
            operator=self.record.scale.operator,
            threshold=shown_threshold(threshold),
        )

    def _summary(self) -> str | None:
        counts, metrics = self.record.confusion, self.record.metrics
        if counts is None:
            if "roc_auc" not in metrics or isnan(metrics["roc_auc"].value):
                return None
            return message(
                "The model ranks a positive ahead of a negative {share} of the time", share=_share(metrics["roc_auc"])
            )
        if not counts.positives:
            return plural(
                "No row is positive, and the model raises {count:amount} false alarm",
                "No row is positive, and the model raises {count:amount} false alarms",
                count=counts.fp,
            )
        positives = message("the positives")
        if counts_rows(self.record.cells):
            positives = plural("the {count:amount} positive", "the {count:amount} positives", count=counts.positives)
        if not counts.tp + counts.fp:
            return message("The model flags nothing, so it misses {positives}", positives=positives)
        return message(
            "The model finds {recall} of {positives}, and {precision} of its flags are right",
            recall=_share(metrics["recall"]),
            positives=positives,
            precision=_share(metrics["precision"]),
        )


class ClassView(EvaluationView[ClassEvaluation]):
    """A multiclass or multilabel evaluation: the averages, then each class and the matrix."""

    def headline(self) -> str:
        count = len(self.record.classes.names)
        if self.record.multiclass:
            classes = plural("{count:amount} class", "{count:amount} classes", count=count)
            return message("Multiclass: {facts}", facts=self._with_rows(classes))
        labels = plural("{count:amount} label", "{count:amount} labels", count=count)
        return message("Multilabel: {facts}", facts=self._with_rows(labels))

    def _usual_metrics(self) -> list[str]:
        # With one class to a row, micro F1 is the accuracy, so it needs no tile and no comparison of its own.
        return [name for name in _MULTI if not (self.record.multiclass and name == "f1_micro")]

    def _slice_metrics(self) -> list[str]:
        return ["accuracy", "f1_macro"]

    def _gloss(self, name: str) -> str:
        metric = find(name)
        # Each kind of average is explained once.
        if metric.base != self.record.classes.lead:
            return ""
        if self.record.multiclass and metric.average == "micro" and metric.needs == "decisions":
            return message("micro average: the same as accuracy")
        return _AVERAGES.get(metric.average or "", "")

    def _arithmetic(self) -> list[Section]:
        return class_arithmetic(self.record, self.about)

    def class_sections(self) -> list[Section]:
        table, matrix = self.record.classes, self.record.matrix
        title, header = message("Each label, weakest first"), message("label")
        if self.record.multiclass:
            title, header = message("Each class, weakest first"), message("class")
        others = ["precision", "recall", "roc_auc"] if table.counts is not None else ["average_precision"]
        each = Section(
            "classes", title, *group_grid(table, [header, message("support")], others, self.record, self.about)
        )
        return [each] if matrix is None else [each, *matrix_sections(table, matrix, self.about)]

    def split_sections(self) -> list[Section]:
        return [splits_section(self.record, self.about)] if self.record.splits else []

    def _summary(self) -> str | None:
        metrics, multiclass, count = self.record.metrics, self.record.multiclass, self.record.classes.status.count(WEAK)
        recall, precision = (metrics.get(name, Estimate(nan)) for name in ("recall_micro", "precision_micro"))
        if multiclass and "accuracy" in metrics:
            overall = message("The model gives {share} of rows the right class", share=_share(metrics["accuracy"]))
        elif isnan(recall.value + precision.value):
            return None
        else:
            overall = message(
                "The model finds {recall} of the true labels, and {precision} of those it gives are right",
                recall=_share(recall),
                precision=_share(precision),
            )
        weak = plural("{count:amount} label is weak", "{count:amount} labels are weak", count=count)
        if multiclass:
            weak = plural("{count:amount} class is weak", "{count:amount} classes are weak", count=count)
        return joined([overall, weak], "; ") if count else overall


def evaluation_view(evaluation: EvaluationRecord, about: About) -> EvaluationView[Any]:
    """The view of the evaluation within another result."""
    return BinaryView(evaluation, about) if isinstance(evaluation, BinaryEvaluation) else ClassView(evaluation, about)


def _share(estimate: Estimate) -> str:
    """A whole percentage, unless the data supports more or it would read as none or all."""
    rough = not estimate.high - estimate.low < 0.02 and 0.02 < estimate.value < 0.98
    return percent(round(estimate.value, 2) if rough else estimate.value)
