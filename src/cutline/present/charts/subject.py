"""What a chart is about: an evaluation, or one class or model of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from cutline.counts.tally import ScoreTally
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.messages import InputError, message, suggestion
from cutline.present.charts import NotApplicable
from cutline.present.outline import About

if TYPE_CHECKING:
    from cutline.choosing.choice_record import Selection
    from cutline.choosing.period_record import Periods
    from cutline.comparing.comparison_record import ComparisonRecord
    from cutline.evaluation.curves import Stops

_STOPS = 400


@dataclass(frozen=True, eq=False)
class Subject:
    """An evaluation, with what the result around it adds to its charts."""

    main: EvaluationRecord
    """The result's evaluation; of a comparison, the baseline's."""
    about: About
    of: str | None = None
    """The one class or model to show."""
    goal_metrics: Sequence[str] = ()
    chosen: "Selection | None" = None
    compared: "ComparisonRecord | None" = None
    periods: "Periods | None" = None
    _class_stops: "dict[int, Stops]" = field(default_factory=dict, init=False)

    @property
    def comparison(self) -> "ComparisonRecord | None":
        """The comparison, unless it is narrowed to one model."""
        return self.compared if self.of is None else None

    @cached_property
    def models(self) -> dict[str, "Subject"]:
        """Each model of a comparison on its own."""
        return {name: replace(self, of=name) for name in (self.comparison.models if self.comparison else ())}

    @cached_property
    def evaluation(self) -> EvaluationRecord:
        """The main evaluation, or that of the model that `of` names."""
        if self.compared is None or self.of is None:
            return self.main
        models = self.compared.models
        return list(models.values())[place_among(list(models), self.of, message("models"))]

    @property
    def by_class(self) -> ClassEvaluation | None:
        """The evaluation, if it is of several classes or labels."""
        return self.evaluation if isinstance(self.evaluation, ClassEvaluation) else None

    @cached_property
    def place(self) -> int | None:
        """Where the class that `of` names stands among the classes."""
        if self.of is None or self.compared is not None:
            return None
        if self.by_class is None:
            raise InputError(message("of= names a class or a model, and this result is of one binary model."))
        return place_among(self.by_class.classes.names, self.of, message("classes"))

    @cached_property
    def tally(self) -> ScoreTally:
        """The scores to draw: of the class that `of` names, or else of the whole."""
        class_tally = self.by_class.class_tally if self.by_class else None
        if self.place is not None and class_tally is not None:
            return class_tally(self.place)
        if self.evaluation.scale.hard or self.evaluation.tally is None:
            raise NotApplicable(message("scores") if class_tally is None else message("of= to name one class"))
        return self.evaluation.tally

    @property
    def selection(self) -> "Selection | None":
        """The choice of threshold, where it was made on these scores and not on expected loss."""
        return self.chosen if self.chosen and self.cuts else None

    @property
    def cuts(self) -> list[float | None]:
        """The threshold in force, if the decisions come from one."""
        thresholds = self.evaluation.settings.score_thresholds
        if self.by_class is None:
            return list(thresholds)
        return [] if self.place is None else list(thresholds[self.place : self.place + 1])

    @cached_property
    def stops(self) -> "Stops":
        from cutline.evaluation.curves import Stops

        others = [option.threshold for option in self.selection.options.values()] if self.selection else []
        return Stops.of(self.tally, _STOPS, self.evaluation.settings.costs, [*self.cuts, *others])

    def class_stops(self, place: int, most: int) -> "Stops":
        """One class's stops. They are kept, since each costs a pass over the rows and a page draws several curves."""
        if self.by_class is None or self.by_class.class_tally is None:
            raise NotApplicable(message("scores"))
        if place not in self._class_stops:
            from cutline.evaluation.curves import Stops

            self._class_stops[place] = Stops.of(self.by_class.class_tally(place), most)
        return self._class_stops[place]

    @cached_property
    def allowed(self) -> list[tuple[int, int]]:
        """The stretches of thresholds that meet the requirements, each as its loosest and strictest start."""
        starts = [list(map(self.stops.start_of, ends)) for ends in (self.selection.allowed if self.selection else ())]
        return [(min(ends), max(ends)) for ends in starts]

    @property
    def priced(self) -> bool:
        return self.evaluation.settings.costs is not None or self.tally.sample.error_costs is not None

    @property
    def single(self) -> bool:
        """Whether there is one score for one yes-or-no question."""
        return self.comparison is None and (self.by_class is None or self.place is not None)

    @property
    def score_name(self) -> str:
        if self.place is not None:
            return message("score for {name}", name=self.of)
        if self.by_class is None:
            return self.about.score if self.of is None else self.of
        return message("score of the top class") if self.by_class.multiclass else message("score, all labels together")


def place_among(names: list[str], name: str, kind: str) -> int:
    """Where a name stands among the `kind`, such as the classes. An unknown one is refused."""
    if name not in names:
        raise InputError(
            message('"{name}" is none of the {kind}.{hint}', name=name, kind=kind, hint=suggestion(name, names))
        )
    return names.index(name)
