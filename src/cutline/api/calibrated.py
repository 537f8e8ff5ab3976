"""Scores that go through a saved map in `evaluate` and `choose`, and what follows where these rows fitted it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import nan
from typing import Any, NamedTuple

from cutline.api.policy import Policy
from cutline.calibrating.fitting import cross_fitted
from cutline.choosing.choice_record import Selection
from cutline.choosing.policy_record import PolicyRecord
from cutline.choosing.strategies import ChosenRule
from cutline.counts.rows import Rows
from cutline.data.resolving import at_prevalence
from cutline.evaluation.records import EvaluationRecord, Finding
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, InputError, message
from cutline.request.goal import Goal
from cutline.rules.calibration_map import CalibrationMap
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.fitted_rows import HashSums, Overlap
from cutline.rules.rule import Rule
from cutline.sources.memory import InMemory
from cutline.sources.source import WHOLE, Group
from cutline.streaming.sampling import sampled_rows
from cutline.streaming.streamed import Streamed
from cutline.uncertainty.estimate import Estimate

Choose = Callable[[InMemory | Streamed, Goal], ChosenRule]


def policy_with_map(calibration: Any) -> PolicyRecord:
    """The policy that a `calibration` option names: a result of `calibrate`, a policy, its document or its path."""
    policy = getattr(calibration, "policy", calibration)
    if isinstance(policy, Mapping):
        policy = Policy.from_dict(policy)
    elif isinstance(policy, str | os.PathLike):
        policy = Policy.load(policy)
    if not isinstance(policy, Policy) or policy.record.inputs.calibration is None:
        raise InputError(message("{--calibration} holds no calibration map. `cutline calibrate --save` writes one."))
    return policy.record


def hashes_of(source: InMemory | Streamed, ceiling: int | None = None) -> HashSums:
    if isinstance(source, InMemory):
        return HashSums.of(source.head, ceiling)
    sums = source.total(partial(_hashes_of_whole, ceiling))[WHOLE]
    assert sums is not None
    return sums


def _hashes_of_whole(ceiling: int | None, group: Group, rows: Rows) -> HashSums | None:
    return HashSums.of(rows, ceiling) if group is WHOLE else None


class Calibrated(NamedTuple):
    """A map in use, with the rows as they were before it."""

    map: CalibrationMap
    raw: InMemory | Streamed
    overlap: Overlap
    score_range: tuple[float, float] | None

    @staticmethod
    def of(policy: PolicyRecord, calibration: CalibrationMap, raw: InMemory | Streamed) -> "Calibrated":
        fitted_on, overlap = calibration.fitted_on, Overlap()
        if calibration.method != "none":
            overlap = fitted_on.overlap(hashes_of(raw, fitted_on.ceiling))
        return Calibrated(calibration, raw, overlap, policy.inputs.score_range)

    @property
    def source(self) -> InMemory | Streamed:
        """The rows with the map's probabilities as their scores."""
        raw = self.raw
        return InMemory(self.map.applied(raw.head)) if isinstance(raw, InMemory) else raw.calibrated(self.map)

    @property
    def note(self) -> str:
        """What the map did to the scores."""
        if self.map.method == "none":
            return message("The calibration found that no map helps, so the probabilities are the model's own.")
        return message('The scores went through a calibration map, by the method "{name}".', name=self.map.method)

    def noted(self, evaluation: EvaluationRecord) -> EvaluationRecord:
        """The evaluation, saying which map was used and whether these rows fitted it."""
        notes = [self.note]
        if self.map.prevalence not in (None, evaluation.settings.prevalence):
            notes.append(
                message(
                    "The map's probabilities are for a prevalence of {share:percent}. Unless these rows have that "
                    "share of positives, give {share:--prevalence}.",
                    share=self.map.prevalence,
                )
            )
        findings = []
        if self.overlap.same:
            text = message(
                "These rows fitted the calibration map, so its log loss and calibration look better here than they "
                "will on new rows. `cutline calibrate` gives cross-validated figures."
            )
            findings.append(Finding("fitted-rows", text))
        elif self.overlap.share:
            text = message(
                "About {share:.0%} of these rows fitted the calibration map, so its log loss and calibration look "
                "better here than they will on new rows.",
                share=self.overlap.share,
            )
            findings.append(Finding("fitted-rows", text))
        return replace(evaluation, findings=(*evaluation.findings, *findings), notes=(*evaluation.notes, *notes))

    def chosen(self, choose: Choose, source: InMemory | Streamed, settings: Settings, goal: Goal) -> ChosenRule:
        """The choice on the probabilities in `source`, with a forecast that owes nothing to the map's own rows."""
        chosen = choose(source, goal)
        if self.overlap.share and _rests_on_the_map(chosen.rule, settings, goal):
            self._refuse_unsound(goal)
            chosen = self._with_held_out_forecast(chosen, choose, settings, goal)
            note = message("The forecast takes each row's probabilities from a map that was fitted without it.")
        else:
            note = message("The map keeps the scores' order, so its rows bear on no forecast or guarantee here.")
        evaluation = self.noted(chosen.evaluation)
        if self.overlap.share:
            others = tuple(finding for finding in evaluation.findings if finding.code != "fitted-rows")
            shared = message("Rows that fitted the map are used again. {note}", note=note)
            evaluation = replace(evaluation, findings=others, notes=(*evaluation.notes, shared))
        return chosen._replace(evaluation=evaluation)

    def _refuse_unsound(self, goal: Goal) -> None:
        if not self.overlap.same:
            raise InputError(
                message(
                    "about {share:.0%} of these rows fitted the calibration map, which would flatter this rule's "
                    "forecast. Choose on other rows, or calibrate on exactly these, so that the map can be "
                    "cross-validated.",
                    share=self.overlap.share,
                )
            )
        if goal.promised:
            raise InputError(
                message(
                    "these rows fitted the calibration map, so they can guarantee no bound on a rule that calculates "
                    "with its probabilities. Choose on other rows, or give {--in-sample:on} to go without the "
                    "guarantee."
                )
            )

    def _with_held_out_forecast(self, chosen: ChosenRule, choose: Choose, settings: Settings, goal: Goal) -> ChosenRule:
        rows = self.raw.head if isinstance(self.raw, InMemory) else sampled_rows(self.raw, settings.seed)[0]
        rows = replace(rows, groupings={}, labelling=None, unlabelled=None)
        try:
            held_out = choose(
                InMemory(at_prevalence(cross_fitted(rows, self.map, settings.seed), settings.prevalence)), goal
            )
        except Infeasible:
            held_out = chosen._replace(expected={}, selection=None, selections=None)
        lacking = Estimate(nan, reason=message("no threshold meets the goal on held-out probabilities"))

        def forecast_of(selection: Selection, other: Selection | None) -> Selection:
            if other is None:
                return replace(selection, expected=dict.fromkeys(selection.expected, lacking), gains={})
            return replace(selection, expected=other.expected, gains=other.gains)

        others = held_out.selections or {}
        return chosen._replace(
            expected=held_out.expected or dict.fromkeys(chosen.expected, lacking),
            selection=chosen.selection and forecast_of(chosen.selection, held_out.selection),
            selections=chosen.selections
            and {name: forecast_of(each, others.get(name)) for name, each in chosen.selections.items()},
        )


def _rests_on_the_map(rule: Rule, settings: Settings, goal: Goal) -> bool:
    """Whether another rising map could have led to other decisions. A tuned threshold on one score undoes any."""
    if isinstance(rule, ExpectedLoss):
        is_tuned = bool(goal.requirements) or not goal.objective.needs_costs
        return settings.costs is None or not is_tuned
    return not rule.score_thresholds
