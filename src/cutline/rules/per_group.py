"""Give each group of rows its own thresholds, and any other group the common ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cutline.counts.arrays import Array, gather
from cutline.counts.rows import Label, Predictions, Rows
from cutline.messages import InputError, joined, listed, message
from cutline.rules.abstain import Abstain, AbstainOfTwo, AbstainOnTopScore
from cutline.rules.cut_rule import CutRule
from cutline.rules.review_band import ReviewBand
from cutline.rules.rule import PolicyRule, RulePart, ScoreInputs
from cutline.rules.threshold import Threshold

if TYPE_CHECKING:
    from cutline.rules.sql.scores import SqlScores
    from cutline.rules.sql.terms import Term

_BY_INNER_RULE: "dict[type[CutRule], type[PerGroup]]" = {}


@dataclass(frozen=True)
class PerGroup(PolicyRule):
    """A subclass names the kind of rule that each group has, and takes its traits from that."""

    column: str
    common: CutRule
    tuned: dict[str, CutRule]
    small: tuple[str, ...] = ()
    """The groups that were seen, but had too few rows to tune."""

    format = 2
    inner: ClassVar[type[CutRule]]

    def __init_subclass__(cls, inner: type[CutRule]) -> None:
        _BY_INNER_RULE[inner], cls.inner, cls.name = cls, inner, f"{inner.name}-per-group"
        for trait in ("task", "needs_probabilities", "abstains", "takes_top_score"):
            setattr(cls, trait, getattr(inner, trait))
        by_group = dict[str, dict[str, int | float | None]]
        cls.stored_fields = inner.stored_fields | {"group": str, "groups": by_group, "small_groups": list[str]}

    @staticmethod
    def of(column: str, common: CutRule, tuned: dict[str, CutRule], small: tuple[str, ...]) -> "PerGroup":
        return _BY_INNER_RULE[type(common)](column, common, tuned, small)

    @property
    def group_column(self) -> str:
        return self.column

    @property
    def rules(self) -> dict[str, CutRule]:
        """The rule of each group that was seen."""
        return self.tuned | dict.fromkeys(self.small, self.common)

    def _cuts(self, rows: Predictions) -> list[Array]:
        groups = rows.required_groups
        table = np.array([self.tuned.get(name, self.common).cuts(rows.scale) for name in (*groups.names, "")])
        return [gather(column, groups.codes) for column in table.T]

    def decide(self, rows: Predictions) -> Array:
        return self.common.decide_at(rows, *self._cuts(rows))

    def flags_in(self, decided: Array) -> Array:
        return self.common.flags_in(decided)

    def judged(self, rows: Rows) -> Rows:
        return self.common.judged_at(rows, *self._cuts(rows))

    def unseen(self, rows: Predictions) -> set[str]:
        return set(rows.required_groups.names) - self.rules.keys()

    def describe(self, inputs: ScoreInputs) -> str:
        if self.abstains:
            return message(
                "Decide when the likeliest class's probability >= the threshold of the row's \"{column}\"",
                column=self.column,
            )
        comparison = f"{inputs.score_name} {inputs.as_the_rule_sees.scale.operator}"
        if self.review_threshold is not None:
            return message(
                'Flag or review when {comparison} the thresholds of the row\'s "{column}"',
                comparison=comparison,
                column=self.column,
            )
        return message(
            'Flag when {comparison} the threshold of the row\'s "{column}"', comparison=comparison, column=self.column
        )

    @property
    def threshold(self) -> dict[str, float | None]:
        return {name: rule.threshold for name, rule in self.rules.items()}

    @property
    def review_threshold(self) -> dict[str, float | None] | None:
        reviews = "review_threshold" in self.stored_fields
        return {name: rule.review_threshold for name, rule in self.rules.items()} if reviews else None

    def outcomes(self, inputs: ScoreInputs) -> Sequence[Label | None]:
        return self.common.outcomes(inputs)

    def parts(self, rows: Rows) -> dict[str, RulePart]:
        """Those of each group that has its own thresholds and some rows. Nothing was promised of the others."""
        return {
            f"{name}:{key}": part._replace(title=joined([name, part.title], ", "), name=name)
            for name, members in replace(rows, groups=None, unlabelled=None).split(rows.required_groups).items()
            if (rule := self.tuned.get(name)) is not None
            for key, part in (rule.parts(members) or {"": RulePart("", members, rule.threshold)}).items()
        }

    def sql(self, scores: "SqlScores") -> "list[Term]":
        from cutline.rules.sql import terms

        def decision(rule: CutRule) -> "Term":
            return scores.as_value(rule.sql(scores)[0])

        branches = [(scores.is_in_group(self.column, name), decision(rule)) for name, rule in self.tuned.items()]
        return [terms.case(branches, decision(self.common)) if branches else decision(self.common)]

    def stored(self, inputs: ScoreInputs) -> dict[str, Any]:
        groups = {name: _thresholds_in(rule.stored(inputs)) for name, rule in self.tuned.items()}
        return self.common.stored(inputs) | {"group": self.column, "groups": groups, "small_groups": list(self.small)}

    @classmethod
    def restore(cls, stored: Any, inputs: ScoreInputs) -> Self:
        common = {key: getattr(stored, key) for key in cls.inner.stored_fields}
        for name, thresholds in stored.groups.items():
            if thresholds.keys() != _thresholds_in(common).keys():
                raise InputError(
                    message(
                        'the group "{name}" needs just {keys}.', name=name, keys=listed(list(_thresholds_in(common)))
                    )
                )
        tuned = {
            name: cls.inner.restore(SimpleNamespace(**common | thresholds), inputs)
            for name, thresholds in stored.groups.items()
        }
        return cls(stored.group, cls.inner.restore(stored, inputs), tuned, tuple(stored.small_groups))


def _thresholds_in(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in stored.items() if key.endswith("threshold")}


class ThresholdPerGroup(PerGroup, inner=Threshold):
    """A threshold for each group."""


class ReviewBandPerGroup(PerGroup, inner=ReviewBand):
    """A review band for each group."""


class AbstainPerGroup(PerGroup, inner=Abstain):
    """Abstention among several classes, for each group."""


class AbstainOfTwoPerGroup(PerGroup, inner=AbstainOfTwo):
    """Abstention between two classes, for each group."""


class AbstainOnTopScorePerGroup(PerGroup, inner=AbstainOnTopScore):
    """Abstention on the top score alone, for each group."""


PER_GROUP_RULES = tuple(_BY_INNER_RULE.values())
