"""What a chart is about: an evaluation, or one class or model of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from cutline.counts.arrays import Array
from cutline.counts.tally import ScoreTally
from cutline.evaluation.records import ClassEvaluation, EvaluationRecord
from cutline.messages import InputError, message, suggestion
from cutline.metrics.catalogue import find
from cutline.present.charts import NotApplicable
from cutline.present.charts.terms import term
from cutline.present.outline import About
from cutline.present.period_words import UNIT_NAMES

if TYPE_CHECKING:
    from cutline.choosing.choice_record import Selection
    from cutline.choosing.period_record import Periods
    from cutline.choosing.policy_record import PolicyRecord
    from cutline.comparing.comparison_record import ComparisonRecord
    from cutline.evaluation.curves import Stops
    from cutline.request.goal import Requirement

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
    policy: "PolicyRecord | None" = None
    """The one that was chosen or is checked."""
    savings: "Stops | None" = None
    """Of a rule by expected loss: the rows by what flagging each is expected to save."""
    _class_stops: "dict[int, Stops]" = field(default_factory=dict, init=False)

    @cached_property
    def as_ruled(self) -> "Subject":
        """The subject along the figure that its rule cuts, which is the score unless the rule is by expected loss."""
        if self.savings is None or self.policy is None or not self.policy.rule.needs_row_costs:
            return self
        return BySaving(**{each.name: getattr(self, each.name) for each in fields(self) if each.init})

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

    @property
    def period_count(self) -> int:
        """What the result's totals are divided by."""
        return self.periods.calendar.count if self.periods else 1

    def per_period(self, total: str) -> str:
        """The name of a total, with the period if it is per mean period."""

        if self.periods is None:
            return total
        return message("{metric} per {unit}", metric=total, unit=UNIT_NAMES[self.periods.calendar.unit])

    def values(self, metric: str) -> Array:
        """A metric at each stop. Where the result's totals are per mean period, so are these."""
        return self.stops.values(metric) / (self.period_count if find(metric).total else 1)

    @property
    def bounds(self) -> "list[Requirement]":
        """The policy's requirements, with those on totals scaled to all the rows."""
        return [bound.over(self.period_count) for bound in (self.policy.requirements if self.policy else ())]

    @property
    def typed(self) -> list[str]:
        """The options that name metrics, as the user typed them."""
        return [*self.about.typed_metrics, *(bound.text for bound in self.bounds)]

    def term(self, metric: str, typed: str | None = None) -> str:
        """What to call a metric, which the user may just have `typed`. A total per period says so."""

        words = term(metric, self.typed if typed is None else [typed, *self.typed])
        return self.per_period(words) if find(metric).total else words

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


class BySaving(Subject):
    """A rule by expected loss, as the threshold on each row's expected saving that it is."""

    @cached_property
    def tally(self) -> ScoreTally:
        assert self.savings is not None
        return self.savings.tally

    @property
    def cuts(self) -> list[float | None]:
        assert self.policy is not None
        return [cast("float | None", self.policy.rule.threshold)]

    @property
    def score_name(self) -> str:
        return message("expected saving")


def place_among(names: list[str], name: str, kind: str) -> int:
    """Where a name stands among the `kind`, such as the classes. An unknown one is refused."""
    if name not in names:
        raise InputError(
            message('"{name}" is none of the {kind}.{hint}', name=name, kind=kind, hint=suggestion(name, names))
        )
    return names.index(name)
