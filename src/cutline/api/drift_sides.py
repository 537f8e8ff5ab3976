"""The two sides of a look for drift: the reference, of whatever kind, and how new rows are read to match it."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cutline.api.loading import tally_in
from cutline.api.policy import Policy
from cutline.api.tally import Tally
from cutline.api.unlabelled_source import UnlabelledSource
from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.rows import Label, Predictions, Task
from cutline.data.containers import is_distributed
from cutline.data.for_check import as_chosen
from cutline.data.for_policy import has_columns, scoring_spec
from cutline.data.frames import column_names, is_files, is_frame
from cutline.data.opening import opened
from cutline.data.resolving import settings_for
from cutline.data.score_kind import OTHER_CLASS, ScoreKind, surveyed
from cutline.data.slicing import split_spec
from cutline.data.without_labels import Read, read_for_policy
from cutline.drifting.counting import Counted, Counter
from cutline.drifting.profile import Profile, Reference
from cutline.drifting.references import Total, counter_for
from cutline.formats.reference_json import reference_from
from cutline.messages import InputError, listed, message, option, plural
from cutline.request.parsing import given, refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.rules.rule import DecisionColumn, Rule, ScoreInputs
from cutline.sources.source import WHOLE, Group

_NEW, _REFERENCE = message("the new data"), message("the reference")
_SAMPLING = ("weight", "count", "cluster")
_POLICY_KEYS = ("format", "rule", "goal")
_FIRST_BYTES = 1 << 22


class Sides(NamedTuple):
    """A reference, and the new rows with the way to read and count them."""

    task: Task
    reference: Reference
    reference_slices: dict[Group, Profile]
    counter: Counter
    rule: Rule | None
    inputs: ScoreInputs
    outcomes: tuple[Label | None, ...]
    new: UnlabelledSource
    read: Read
    notes: list[str]


def sides_of(reference: Any, new: Any, spec: InputSpec, analysis: AnalysisSpec) -> Sides:
    """Reads the reference, and opens the new rows."""
    if tally_in(new, InputSpec()) is not None or _policy_in(new) is not None:
        raise InputError(message("a policy or a tally can only be the reference, which comes first."))
    policy = _policy_in(reference)
    tally = None if policy else tally_in(reference, InputSpec())
    tables = [new] if policy or tally else [reference, new]
    if not any(map(is_files, tables)):
        unused = [name for name in given(spec.reading) if name in ("sheet", "no_header", "encoding")]
        refuse(unused + (["stream"] if spec.reading.stream else []), message("this data is no file"))
    if policy is not None:
        return _with_policy(policy.record, new, spec, analysis)
    if spec.columns.top_score is None and spec.columns.predicted is not None and tally is None:
        refuse(["predicted"], message("drift makes its own decisions from the scores"))
    refuse(["cost_fp"] if spec.columns.cost_fp is not None else [], message("only a policy decides by costs"))
    return _with_tally(tally, new, spec, analysis) if tally else _with_rows(reference, new, spec, analysis)


def _policy_in(reference: Any) -> Policy | None:
    if isinstance(reference, Policy):
        return reference
    if isinstance(reference, Mapping):
        return Policy.from_dict(reference) if reference.keys() >= set(_POLICY_KEYS) else None
    if not (isinstance(reference, str | os.PathLike) and os.path.isfile(reference) and os.access(reference, os.R_OK)):
        return None
    # Predictions come as JSON too, so a policy is told by its keys.
    with Path(reference).open("rb") as file:
        start = file.read(64)
        start = (start + file.read(_FIRST_BYTES)).replace(b"\0", b"") if b"{" in start else b""
    is_policy = re.search(rb'"format"\s*:\s*[0-9]', start) and re.search(rb'"rule"\s*:\s*"', start)
    return Policy.load(reference) if is_policy else None


def _is_table(data: Any, spec: InputSpec, remembered: list[str]) -> bool:
    """Whether the data has named columns to pick from, and is not the scores themselves."""
    if is_files(data) or is_distributed(data):
        return True
    if not (is_frame(data) or isinstance(data, Mapping)):
        return False
    if spec.columns.score is not None or spec.columns.top_score is not None:
        return True
    return bool(remembered) and (has_columns(data, remembered) or len(remembered) == 1 < len(column_names(data)))


def _located(data: Any, spec: InputSpec, remembered: list[str]) -> tuple[Any, InputSpec]:
    """One side's table, or None where it is the scores themselves, and the spec that reads it."""
    if not is_files(data):
        spec = spec.with_reading(stream=False)
    if _is_table(data, spec, remembered):
        return data, spec
    if spec.columns.predicted is None:
        return None, spec.with_columns(score=data)
    return None, spec.with_columns(score=None, top_score=data)


def _refuse_names_without_table(spec: InputSpec, *tables: Any) -> None:
    if all(table is None for table in tables):
        named = [name for name in ("score", "top_score") if getattr(spec.columns, name) is not None]
        refuse(named, message("the scores are given as values"))


def _with_policy(policy: PolicyRecord, new: Any, spec: InputSpec, analysis: AnalysisSpec) -> Sides:
    if policy.reference is None:
        raise InputError(
            message(
                "this policy keeps no reference scores. Save it again with `cutline choose` or `cutline evaluate`, or "
                "give the file that it was chosen on as the reference, with {--score} and {--threshold}."
            )
        )
    settled = [name for name in given(spec.meaning) if name not in ("scale", "task")]
    refuse(settled + (["threshold"] if analysis.threshold else []), message("the policy says how scores are decided"))
    rule, inputs = policy.rule, policy.inputs
    if spec.columns.cost_fp is not None and not rule.needs_row_costs:
        refuse(["cost_fp"], message("this policy does not decide by each row's costs"))
    data, located = _located(new, spec, [policy.layout.score] if policy.layout.score else list(inputs.columns))
    _refuse_names_without_table(spec, data)
    data, spec, absent = as_chosen(policy, data, located, with_costs=False)
    spec = scoring_spec(policy, spec, has_data=data is not None)
    notes: list[str] = [
        message('The policy was chosen with {role} "{column}", which the new rows go without.', role=role, column=name)
        for role, name in absent.items()
    ]
    if (prevalence := policy.read_with.prevalence) is not None:
        notes.append(
            message(
                "The reference is re-weighted to the policy's prevalence of {share:percent}, so the new rows should "
                "be production's as they came.",
                share=prevalence,
            )
        )
    reference, outcomes = reference_from(policy.reference, rule, inputs), tuple(rule.outcomes(inputs))
    if reference.profile.rates is None:
        notes.append(message("The rule has been edited since its reference was made, so only the scores are judged."))
    counter = Counter(reference.edges, rule if reference.profile.rates else None, len(outcomes))
    source = UnlabelledSource(data, spec, _NEW)
    return Sides(
        rule.task, reference, {}, counter, rule, inputs, outcomes, source, partial(read_for_policy, policy, spec), notes
    )


def _with_tally(tally: Tally, new: Any, spec: InputSpec, analysis: AnalysisSpec) -> Sides:
    rows, origin = tally.contents.rows, tally.contents.origin
    refuse(given(spec.meaning), message("the tally's meaning is already set"))
    if not len(rows) or (rows.scores is None and rows.top_scores is None):
        raise InputError(message("drift needs scores, and the tally holds none."))
    layout = origin.layout
    remembered = [layout.score] if layout.score else list(origin.columns)
    data, located = _located(new, spec, remembered)
    _refuse_names_without_table(spec, data)
    spec = located.with_meaning(
        logits=origin.logits, scale=origin.units, lower_is_positive=rows.scale.lower_is_positive
    )
    spec = spec.with_reading(
        flatten=spec.reading.flatten or bool(layout.flatten),
        map=layout.map,
        map_predicted=spec.reading.map_predicted or layout.map_predicted,
    )
    if spec.columns.score is None and spec.columns.top_score is None:
        if not remembered:
            raise InputError(message("the tally holds top scores, so give {--top-score} and {--predicted}."))
        spec = spec.with_reading(no_header=spec.reading.no_header or bool(layout.no_header))
        predicted = spec.columns.predicted or layout.predicted
        spec = spec.with_columns(predicted=predicted, **{"top_score" if layout.predicted else "score": remembered})
    if spec.columns.predicted is not None and spec.columns.top_score is None:
        refuse(["predicted"], message("drift makes its own decisions from the scores"))
    if rows.scores is None:
        kind = ScoreKind(rows.task, (*rows.classes, OTHER_CLASS), None, top_scores=True)
    else:
        positive = rows.classes[0] if rows.task == "binary" else None
        kind = ScoreKind(rows.task, origin.classes, positive, columns=origin.columns)
        rows = replace(rows, predicted=None)
    source = UnlabelledSource(data, spec, _NEW)
    return _counted(lambda work: work(rows), rows, kind, origin.columns, source, analysis, [])


def _with_rows(reference: Any, new: Any, spec: InputSpec, analysis: AnalysisSpec) -> Sides:
    (old_data, old_spec), (new_data, new_spec) = _located(reference, spec, []), _located(new, spec, [])
    _refuse_names_without_table(spec, old_data, new_data)
    # Values beside the scores are those of the new rows. Only a name can be looked up in the reference too.
    old_spec = old_spec.with_columns(by=None, **dict.fromkeys(_SAMPLING))
    old_data = _opened(old_data, old_spec)
    new_data = _opened(new_data, new_spec.with_columns(**dict.fromkeys(_SAMPLING)))
    notes: list[str] = []
    for role in _SAMPLING:
        if isinstance(name := getattr(spec.columns, role), str):
            in_old, in_new = has_columns(old_data, [name]), has_columns(new_data, [name])
            if in_old:
                old_spec = old_spec.with_columns(**{role: name})
                new_spec = new_spec.with_columns(**{role: name if in_new else None})
            if in_old != in_new:
                side = _REFERENCE if in_old else _NEW
                notes.append(message("{option} applies to {side} alone.", option=option(role, name), side=side))
    by = spec.columns.by if isinstance(spec.columns.by, list | tuple) else [spec.columns.by]
    if all(isinstance(name, str) for name in by) and new_data is not None:
        shared = [name for name in by if split_spec(name)[1] is None and has_columns(old_data, [name])]
        old_spec = old_spec.with_columns(by=shared or None)

    old = UnlabelledSource(old_data, old_spec, _REFERENCE)
    survey, faults = old.over_columns(partial(surveyed, old_spec))
    kind = ScoreKind.of(survey, old_spec, sum_to_one=not faults)
    total = partial(old.total, partial(kind.predictions, old_spec))
    if old.dropped:
        notes.append(
            plural(
                "{count:amount} row of the reference with a missing value was left out.",
                "{count:amount} rows of the reference with a missing value were left out.",
                count=old.dropped,
            )
        )
    head = kind.head(survey, old_spec)
    names = tuple(name or "score" for name in survey.shapes["score"].names)
    return _counted(total, head, kind, names, UnlabelledSource(new_data, new_spec, _NEW), analysis, notes)


def _opened(data: Any, spec: InputSpec) -> Any:
    """The open table, which must have been told its score columns."""
    table = None if data is None else opened(data, spec)
    if table is not None and spec.columns.score is None and spec.columns.top_score is None:
        columns = listed(column_names(table), 30)
        raise InputError(message("name the scores with {--score}. The columns are {columns}.", columns=columns))
    return table


def _counted(
    total: Total,
    head: Predictions,
    kind: ScoreKind,
    columns: tuple[str, ...],
    new: UnlabelledSource,
    analysis: AnalysisSpec,
    notes: list[str],
) -> Sides:
    """The sides, once a reference's own rows have been cut into bands and counted."""
    rule: Rule | None = None
    # A default of 0.5 is no threshold in use, and few rows may reach it.
    if analysis.threshold is not None or kind.task == "multiclass":
        rule = settings_for(head, InputSpec(), analysis).rule
    counter = counter_for(total, rule, len(kind.classes))
    profiles = {group: Profile.of(counted) for group, counted in total(partial(_like_slices, counter)).items()}
    reference = Reference(counter.edges, profiles.pop(WHOLE))
    top = DecisionColumn("", (), ()) if kind.top_scores else None
    scale = replace(head.scale, logits=new.spec.meaning.logits)
    inputs = ScoreInputs(columns, kind.classes, scale, kind.positive, predicted=top)
    return Sides(
        kind.task,
        reference,
        profiles,
        counter,
        rule,
        inputs,
        kind.classes,
        new,
        partial(kind.predictions, new.spec),
        notes,
    )


def _like_slices(counter: Counter, rows: Predictions) -> dict[Group, Counted]:
    """The whole, and the slices that new rows can share. Periods and quantiles are each side's own."""
    return counter.by_slice(
        replace(rows, groupings={name: groups for name, groups in rows.groupings.items() if not groups.ordered})
    )
