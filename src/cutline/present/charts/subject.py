"""What a chart is about: any result, seen as one or more evaluations."""

from dataclasses import dataclass, field
from functools import cached_property

from cutline.checking.check_record import CheckRecord
from cutline.choosing.choice_record import ChoiceRecord, Selection
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.counts.tally import ScoreTally
from cutline.evaluation.curves import Stops
from cutline.evaluation.records import EvaluationRecord
from cutline.messages import InputError, message, suggestion
from cutline.present.outline import About

Record = EvaluationRecord | ChoiceRecord | ComparisonRecord | CheckRecord

_STOPS = 400


class NotApplicable(InputError):
    """This result has no such chart. The message is what the chart needs."""


@dataclass(frozen=True, eq=False)
class Subject:
    record: Record
    about: About
    of: str | None = None
    """The one class or model to show."""
    _class_stops: dict[int, Stops] = field(default_factory=dict)

    @property
    def comparison(self) -> ComparisonRecord | None:
        return self.record if isinstance(self.record, ComparisonRecord) and self.of is None else None

    @cached_property
    def models(self) -> dict[str, "Subject"]:
        """Each model of a comparison on its own."""
        return {
            name: Subject(self.record, self.about, name) for name in (self.comparison.models if self.comparison else ())
        }

    @cached_property
    def evaluation(self) -> EvaluationRecord:
        """Of a comparison, the baseline's unless `of` names another."""
        record = self.record
        if isinstance(record, ComparisonRecord):
            names = list(record.models)
            return record.models[names[place_among(names, record.baseline if self.of is None else self.of, "models")]]
        return record if isinstance(record, EvaluationRecord) else record.evaluation

    @cached_property
    def place(self) -> int | None:
        """Where the class that `of` names stands among the classes."""
        if self.of is None or isinstance(self.record, ComparisonRecord):
            return None
        if self.evaluation.classes is None:
            raise InputError(message("of= names a class or a model, and this result is of one binary model."))
        return place_among(self.evaluation.classes.names, self.of, "classes")

    @cached_property
    def tally(self) -> ScoreTally:
        own = self.evaluation
        if self.place is not None and own.class_tally is not None:
            return own.class_tally(self.place)
        if own.scale.hard or own.tally is None:
            raise NotApplicable("scores" if own.class_tally is None else "of= to name one class")
        return own.tally

    @property
    def selection(self) -> Selection | None:
        """The choice of threshold, where it was made on these scores and not on expected loss."""
        if not isinstance(self.record, ChoiceRecord) or not self.cuts:
            return None
        return self.record.selection if self.of is None else self.record.selections.get(self.of)

    @property
    def cuts(self) -> list[float | None]:
        """The threshold in force, if the decisions come from one."""
        thresholds = self.evaluation.settings.score_thresholds
        if self.evaluation.task == "binary":
            return list(thresholds)
        return [] if self.place is None else list(thresholds[self.place : self.place + 1])

    @cached_property
    def stops(self) -> Stops:
        others = [option.threshold for option in self.selection.options.values()] if self.selection else []
        return Stops.of(self.tally, _STOPS, self.evaluation.settings.costs, [*self.cuts, *others])

    def class_stops(self, place: int, most: int) -> Stops:
        """Kept, since each class costs a pass over the rows and a page draws several curves of it."""
        assert self.evaluation.class_tally is not None
        if place not in self._class_stops:
            self._class_stops[place] = Stops.of(self.evaluation.class_tally(place), most)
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
        return self.comparison is None and (self.evaluation.task == "binary" or self.place is not None)

    @property
    def goal_metrics(self) -> list[str]:
        record = self.record
        if isinstance(record, CheckRecord):
            return [
                metric.name for metric in record.policy.deciding_metrics if metric.name in record.evaluation.metrics
            ]
        if isinstance(record, ChoiceRecord):
            return [record.goal.objective.name, *(bound.metric.name for bound in record.goal.requirements)]
        return []

    @property
    def score_name(self) -> str:
        if self.place is not None:
            return f"score for {self.of}"
        if self.evaluation.task != "binary":
            return "score of the top class" if self.evaluation.task == "multiclass" else "score, all labels together"
        return self.about.score if self.of is None else self.of


def place_among(names: list[str], name: str, kind: str) -> int:
    if name not in names:
        raise InputError(
            message('"{name}" is none of the {kind}.{hint}', name=name, kind=kind, hint=suggestion(name, names))
        )
    return names.index(name)
