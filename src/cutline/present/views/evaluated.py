"""The charts, page plan and facts that all results with an evaluation in them share."""

from abc import abstractmethod
from functools import partial

from cutline.evaluation.records import BinaryEvaluation
from cutline.messages import joined, message
from cutline.present.charts import Draw
from cutline.present.charts.subject import Subject
from cutline.present.outline import Outline, Section
from cutline.present.view import PagePlan, Record, View

_CHARTS_BY_SECTION = {
    "metrics": ("scores", "reliability"),
    "expected": ("scores",),
    "options": ("reliability",),
    "differences": ("differences",),
    "matrix": ("confusion",),
    "classes": ("classes",),
    "class_changes": ("classes",),
    "thresholds": ("reliability",),
    "splits": ("hierarchy",),
    "periods": ("periods", "capacity"),
    "value": ("value",),
}


class EvaluatedView(View[Record]):
    """The view of a result that holds an evaluation, and so has the usual charts and the threshold explorer."""

    @abstractmethod
    def subject(self, of: str | None = None) -> Subject:
        """What its charts are drawn from."""

    @abstractmethod
    def rule_text(self) -> str:
        """How its rows are decided, in a sentence; nothing where they are not."""

    def goal_text(self) -> str:
        """What the rule was chosen for, if anything."""
        return ""

    def sections_before_explorer(self) -> int:
        """How many sections say what is promised, which comes before the freedom to explore."""
        return 0

    def charts(self, of: str | None = None) -> dict[str, Draw]:
        return _charts(self.subject(of))

    def page_plan(self, outline: Outline) -> PagePlan:
        from cutline.present.explorer import explorer_of

        subject = self.subject()
        unplaced, explorer = _charts(subject), explorer_of(subject.as_ruled)
        sections: list[tuple[Section, list[Draw]]] = []
        for section in outline.sections:
            kind, _, column = section.key.partition(":")
            if kind == "slices":
                sections.append((section, [partial(unplaced["slices"], by=column)]))
            # An explorer that starts at the threshold in force already shows its counts.
            elif not (kind == "confusion" and explorer and explorer.in_force):
                names = _CHARTS_BY_SECTION.get(kind, ())
                sections.append((section, [unplaced.pop(name) for name in names if name in unplaced]))
        curves = _curves(subject.as_ruled, explored=explorer is not None)
        curves += [unplaced[name] for name in ("scores", "reliability") if name in unplaced]
        if any(section.key == "bands" for section in outline.sections):
            # That table is too wide to have charts beside it.
            curves += [unplaced["bands"], unplaced["ks"]]
        if "net_benefit" in subject.evaluation.metrics:
            curves.append(unplaced["decision"])
        overall = sum(not section.key.startswith(("slices:", "reference:")) for section, _ in sections)
        return PagePlan(sections, curves, self.sections_before_explorer() if explorer else overall, explorer)

    def facts(self) -> list[tuple[str, str]]:
        evaluation = self.subject().evaluation
        settings = evaluation.settings
        positive = evaluation.positive if isinstance(evaluation, BinaryEvaluation) else None
        options = [message("confidence {level:percent}, seed {seed}", level=settings.confidence, seed=settings.seed)]
        if settings.costs:
            alarm, miss = settings.costs
            options.append(
                message("a false alarm costs {alarm:amount} and a miss {miss:amount}", alarm=alarm, miss=miss)
            )
        if settings.prevalence is not None:
            options.append(message("prevalence {share:percent}", share=settings.prevalence))
        return [
            (message("Rule"), self.rule_text()),
            (message("Goal"), self.goal_text()),
            (message("Rows"), "" if evaluation.rows is None else f"{evaluation.rows:,}"),
            (message("Positive class"), "" if positive is None else str(positive)),
            (message("Settings"), joined(options, ", ")),
        ]


def _charts(subject: Subject) -> dict[str, Draw]:
    from cutline.present.charts import bands, capacity, decision, dots, matrix, scores, tradeoffs

    builders: dict[str, Draw] = {
        "scores": scores.scores,
        "confusion": matrix.confusion,
        "roc": tradeoffs.roc,
        "pr": tradeoffs.pr,
        "thresholds": scores.thresholds,
        "gain": tradeoffs.gain,
        "reliability": scores.reliability,
        "slices": dots.slices,
        "classes": dots.classes,
        "differences": dots.differences,
        "hierarchy": dots.hierarchy,
        "value": capacity.value,
        "capacity": capacity.capacity,
        "periods": capacity.periods,
        "bands": bands.rates,
        "ks": bands.ks,
        "decision": decision.decision,
    }
    along_the_rule = ("thresholds", "value", "capacity")
    return {
        name: partial(build, subject.as_ruled if name in along_the_rule else subject)
        for name, build in builders.items()
    }


def _curves(subject: Subject, *, explored: bool) -> list[Draw]:
    """The curves over all thresholds. Those against the score are drawn only where an explorer follows them."""
    from cutline.present.charts import scores, tradeoffs

    builders: list[Draw] = [tradeoffs.pr, tradeoffs.roc]
    if explored:
        builders.append(scores.rates)
    if explored and subject.priced:
        builders.append(partial(scores.one_metric, metric="cost"))
    builders.append(partial(tradeoffs.roc, log=True))
    if explored or subject.comparison:
        builders.append(tradeoffs.gain)
    return [partial(build, subject) for build in builders]
