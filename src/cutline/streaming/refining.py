"""Choosing a threshold on streamed data: any gap that could hide a better cut is opened by a further pass."""

from dataclasses import replace

import numpy as np

from cutline.choosing.guarantees import certified
from cutline.choosing.search import NONE, Search
from cutline.choosing.strategies import ChosenRule, choose_threshold
from cutline.counts.arrays import Array
from cutline.counts.confusion import corners
from cutline.evaluation.records import Finding
from cutline.evaluation.settings import Settings
from cutline.messages import Infeasible, message, message_of
from cutline.request.goal import Goal
from cutline.streaming.streamed import Streamed

_SAMPLED = message("Too many scores could be the best threshold to try each, so only a sample of them was tried.")


def _hopeful_gaps(search: Search, goal: Goal) -> Array:
    """Which places are gaps where some cut might meet the requirements and match the best threshold so far."""
    counts, starts, tally = search.counts, search.starts[:-1], search.tally
    seen = search.cells(len(starts) // 2)
    in_sample, _ = search.best(replace(goal, in_sample=True), seen)
    seen = seen if in_sample == NONE else search.cells(in_sample)
    place, _ = search.best(goal, seen)

    # A cut inside a gap takes anything from none to all of each class there.
    above = counts.pick(np.minimum(np.arange(len(counts.tp)) + 1, len(starts)))
    extremes = corners(counts, above)
    hopeful = np.ones(len(counts.tp), bool)
    for bound in goal.requirements:
        promised = bound in goal.promised
        meets = bound.met_by(extremes) & (not promised or certified(bound, extremes, seen, goal.risk))
        hopeful &= meets.any(axis=0)
    if place != NONE:
        hopeful &= (goal.merit(extremes) >= goal.merit(counts.pick(place))).any(axis=0)
    if not goal.can_gain_from_false_alarms:
        hopeful &= counts.tp > above.tp
    return np.asarray(hopeful[:-1] & (tally.lowest_scores(starts) < tally.codec.scores(tally.keys[starts])))


def choose_streamed(source: Streamed, goal: Goal, settings: Settings) -> ChosenRule:
    tally, exact = source.whole_tally, True
    if goal.can_gain_from_false_alarms or tally.hides_positives:
        search = Search(tally, tally.score_starts(), settings.costs)
        aims = [goal, replace(goal, in_sample=True)] if goal.promised else [goal]
        starts = search.starts[:-1][np.any([_hopeful_gaps(search, aim) for aim in aims], axis=0)]
        if len(starts):
            finer = source.with_gaps_opened(tally.lowest_scores(starts), tally.codec.scores(tally.keys[starts]))
            source, exact = finer or source, finer is not None
    try:
        chosen = choose_threshold(source, goal, settings)
    except Infeasible as failure:
        raise (
            failure
            if exact
            else Infeasible(message("{failure}\n{sampled}", failure=message_of(failure), sampled=_SAMPLED))
        ) from None
    if exact:
        return chosen
    findings = (
        Finding("sampled-search", message("{sampled} The counts are exact.", sampled=_SAMPLED)),
        *chosen.evaluation.findings,
    )
    return chosen._replace(evaluation=replace(chosen.evaluation, findings=findings))
