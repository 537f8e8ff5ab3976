"""Reading new data the way that a policy expects it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cutline.analysis.checking import Lacking
from cutline.counts.rows import Rows, Task
from cutline.decisions.dependence import depends_on_prevalence
from cutline.decisions.policy import ExpectedLoss, LeastCost, PerLabel, Policy, Threshold, TopDown
from cutline.errors import InputError, option
from cutline.inputs.files import match_columns
from cutline.inputs.gathering import LABEL, Columns, Request, cleaned, column_names, is_frame
from cutline.inputs.labels import Coding
from cutline.inputs.loading import rows_of
from cutline.inputs.options import Options
from cutline.inputs.planning import scale_of
from cutline.inputs.reader import Part, Plan
from cutline.inputs.values import as_number
from cutline.wording import counted, listed, percent

SCORE = ("score", "")
_WAIVABLE = ("prevalence", "weight", "cluster")
"""What a check can be told to go without, by the word "none"."""


def task_of(policy: Policy) -> Task:
    return (
        "binary" if policy.positive is not None else "multilabel" if isinstance(policy.rule, PerLabel) else "multiclass"
    )


def meaning(policy: Policy) -> dict[str, Any]:
    """The options under which the policy's scores mean what they meant when it was chosen."""
    options: dict[str, Any] = {"logits": policy.scale.logits, "lower_is_positive": policy.scale.lower_is_positive}
    if isinstance(policy.rule, ExpectedLoss) and policy.costs is not None:
        options |= {"rule": "expected-loss", "cost_fp": policy.costs[0], "cost_fn": policy.costs[1]}
    return options


def score_request(policy: Policy, scores: Any, data: Any, options: Options, label: Any = None) -> Request:
    if data is not None and scores is None:
        scores = list(policy.columns)
    for name in ("cost_fp", "cost_fn") if data is None else ():
        if isinstance(options.get(name), str):
            raise InputError(
                f'this policy needs each row\'s "{options[name]}". Pass them as {option(name)}, or pass a frame.'
            )
    return Request.of({LABEL: label, SCORE: scores}, options, has_data=data is not None)


def in_policy_order(policy: Policy, columns: Columns) -> Columns:
    """Named score columns meet the policy's by name. Unnamed ones are taken in its order."""
    own = columns[SCORE]
    if len(own) > 1 and own[0].key is not None:
        by_name = {name: column for column in own for name in (column.key, column.name)}
        found = [
            by_name.get(column) or by_name.get(str(name))
            for column, name in zip(policy.columns, policy.classes, strict=True)
        ]
        if (
            None in found
            and len(own) == len(found)
            and [str(column.name).casefold() for column in own] == [name.casefold() for name in policy.columns]
        ):
            found = list(own)
        if None in found:
            raise InputError(
                f"the policy needs the score columns {listed(policy.columns, 8)}, but got "
                f"{listed([column.name for column in own], 8)}."
            )
        own = [replace(column, key=None) for column in found if column is not None]
    return columns | {SCORE: own}


def _classes(policy: Policy, columns: Columns) -> tuple[Any, ...]:
    """The classes that the given score columns stand for."""
    own = columns[SCORE]
    width = len(own) if own[0].values.ndim == 1 else own[0].values.shape[1]
    if width == 1 and policy.positive is not None and not (policy.scale.logits and len(policy.classes) > 1):
        return (policy.positive,)
    if width != len(policy.classes):
        raise InputError(f"the policy takes {counted(len(policy.classes), 'score column')}, but got {width}.")
    return policy.classes


def unlabelled_rows(policy: Policy, columns: Columns, options: Options) -> Rows:
    options = {**options, "missing_remedy": "No decision can be made without it: fill it in, or remove the row."}
    columns = in_policy_order(policy, cleaned(columns, options)[0])
    part = Part.of(columns)
    survey = part.survey(options)
    scale = scale_of(survey, options)
    if not isinstance(policy.rule, Threshold | PerLabel) and not scale.gives_probabilities(*survey.ends):
        raise InputError(
            f"this policy needs probabilities, but the scores run from {survey.ends[0]:.6g} to {survey.ends[1]:.6g}."
        )
    return Plan(task_of(policy), _classes(policy, columns), policy.positive, Coding({}), survey, scale).rows(
        part, options
    )


def new_rows(policy: Policy, scores: Any, costs: Options) -> Rows:
    """From scores as values, or a frame that holds the policy's columns."""
    options = meaning(policy) | {name: cost for name, cost in costs.items() if cost is not None}
    data = None
    if (is_frame(scores) or isinstance(scores, Mapping)) and (
        (len(policy.columns) == 1 and len(column_names(scores)) > 1) or _has(policy.columns, scores)
    ):
        data, scores = scores, None
    return unlabelled_rows(policy, score_request(policy, scores, data, options).gather(data, options), options)


def _has(names: Any, data: Any) -> bool:
    available = column_names(data)
    try:
        return all(match_columns(name, available) for name in names)
    except InputError:
        return False


class Labelled(NamedTuple):
    rows: Rows
    options: Options
    """Those that the rows were read under: the policy's own, except where others are given."""
    lacking: Lacking


def labelled_rows(policy: Policy, label: Any, score: Any, data: Any, given: Options) -> Labelled:
    """New labelled data, read as the policy's own was."""
    remembered = dict(policy.checking)
    label = remembered.pop("label", None) if label is None and data is not None else label
    if label is None or (score is None and data is None):
        raise InputError(f"a check needs the true labels and the scores: give {option('label')}.")
    remembered |= dict(zip(("cost_fp", "cost_fn"), policy.costs or (), strict=False))
    options = {name: value for name, value in given.items() if value is not None}
    _require_prevalence(policy, options)
    waived = [name for name in _WAIVABLE if isinstance(options.get(name), str) and options[name].casefold() == "none"]
    data = score_request(policy, score, data, options | dict.fromkeys(waived), label).open(data, options)
    # A column that is really called "none" is still that column.
    options |= {
        name: None for name in waived if name == "prevalence" or data is None or not _has([options[name]], data)
    }
    columns = {
        name: value
        for name, value in remembered.items()
        if name not in options and name != "tags" and isinstance(value, str)
    }
    absent = {name: value for name, value in columns.items() if data is None or not _has([value], data)}
    if absent.keys() & {"cost_fp", "cost_fn"}:
        absent |= {name: remembered[name] for name in ("cost_fp", "cost_fn") if name not in options}
    notes = _notes(policy, absent, options)
    options = (
        meaning(policy)
        | {name: value for name, value in remembered.items() if name not in absent and name != "label"}
        | options
    )
    if any(bound.metric.name == "cost" for bound in policy.requirements) and "cost_fp" not in options:
        raise InputError(f"the policy bounds the cost, so give {option('cost_fp')} and {option('cost_fn')}.")

    gathered, dropped = cleaned(
        in_policy_order(policy, score_request(policy, score, data, options, label).gather(data, options)), options
    )
    classes = _classes(policy, gathered)
    if len(gathered[LABEL]) > 1 and [column.name for column in gathered[LABEL]] == policy.checking.get("label"):
        gathered[LABEL] = [replace(column, key=None) for column in gathered[LABEL]]
    options |= {"positive": policy.positive, "classes": classes if len(classes) > 1 else None}
    if isinstance(policy.rule, TopDown):
        options["hierarchy"] = policy.rule
    rows = rows_of(gathered, dropped, options)[0]
    lacking = Lacking(
        _lacking("weight", policy, options), _lacking("cluster", policy, options), _other_costs(policy, options)
    )
    return Labelled(replace(rows, notes=(*rows.notes, *notes)), options, lacking)


def _require_prevalence(policy: Policy, given: Options) -> None:
    """Refuses to let the prevalence of the time of choosing settle the status, since it may have moved."""
    names = [metric.name for metric in policy.deciding_metrics if depends_on_prevalence(metric)]
    if "prevalence" in given or "prevalence" not in policy.checking or not names:
        return
    share, names = policy.checking["prevalence"], list(dict.fromkeys(names))
    raise InputError(
        f"the policy was chosen at a prevalence of {percent(share)}, and {listed(names, quoted=False)} "
        f"{'moves' if len(names) == 1 else 'move'} with the share of positives. Say what that share is now.\n"
        f"If these rows were sampled by class, give production's share, as in {option('prevalence', share)}.\n"
        f"If they are production's rows as they came, give {option('prevalence', 'none')}."
    )


def _notes(policy: Policy, absent: Options, given: Options) -> list[str]:
    notes = [
        f'The policy was chosen with {name} "{value}", which this check goes without.'
        for name, value in absent.items()
        if isinstance(value, str)
    ]
    if "prevalence" in policy.checking and "prevalence" not in given:
        notes.append(
            "The prevalence is the one that the policy was chosen at, and the status does not depend on it. "
            f"{option('prevalence', 'none')} gives this data's own figures."
        )
    return notes


def _lacking(name: str, policy: Policy, options: Options) -> str | None:
    """Says so where the policy was chosen with weights or clusters, and the check has neither those nor a waiver."""
    flag, plain = {"weight": ("weighted", "count equally"), "cluster": ("clustered", "are independent")}[name]
    if name in options or not (name in policy.checking or policy.checking.get(flag)):
        return None
    what = f'the {name} column "{policy.checking[name]}"' if name in policy.checking else f"{name}s"
    return (
        f"the policy was chosen with {what}, which this data lacks. Name the {name}s with {option(name)} or, if "
        f"these rows {plain}, give {option(name, 'none')}"
    )


def _other_costs(policy: Policy, options: Options) -> str | None:
    """Says so where this check's costs cannot be set against the policy's forecast."""
    if isinstance(policy.rule, LeastCost):
        return None
    if "cost_fp" not in options:
        return f"this data lacks the policy's costs. Give {option('cost_fp')} and {option('cost_fn')}"
    pairs = zip(policy.costs or (), ("cost_fp", "cost_fn"), strict=False)
    if any(as_number(then) != as_number(options.get(name)) for then, name in pairs):
        return "the forecast was made at other costs than these"
    return None
