"""`choose`: the decision rule that best meets a goal."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from cutline.api.calls import public
from cutline.api.evaluation_result import Choice
from cutline.api.loading import load_source
from cutline.api.periods import by_period, calendar_of
from cutline.api.policy import Policy
from cutline.api.policy_building import policy_record, with_reference
from cutline.checking.saved_forecast import to_store
from cutline.choosing.abstention import abstention_tuner
from cutline.choosing.choice_record import AbstentionChoice, BandChoice, ChoiceRecord, GroupChoice
from cutline.choosing.strategies import (
    ChosenRule,
    choose_binary,
    choose_least_cost,
    choose_per_label,
    choose_top_down,
    refuse_unknown_parts,
)
from cutline.choosing.teams import choose_per_group, choose_tuned, zones_of
from cutline.choosing.tuning import REVIEW_BAND, THRESHOLD, Tuner
from cutline.choosing.withholding import choose_with_unlabelled
from cutline.counts.rows import Rows
from cutline.evaluation.settings import Settings
from cutline.messages import InputError, message, option
from cutline.metrics.catalogue import on_request
from cutline.present.views.forecast import telling_metrics
from cutline.progress import stage
from cutline.request.goal import Goal
from cutline.request.options import (
    AbstainFlag,
    By,
    Classes,
    Cluster,
    Confidence,
    CostFn,
    CostFp,
    CostMatrix,
    Count,
    DropMissing,
    Encoding,
    Flatten,
    Id,
    IgnoreLabel,
    InSample,
    Labels,
    LabelsFrom,
    Logits,
    LowerIsPositive,
    MaxFpr,
    Maximize,
    Minimize,
    Nesting,
    NoHeader,
    Per,
    Period,
    Positive,
    Predicted,
    PredictedRenames,
    Prevalence,
    Renames,
    Require,
    Review,
    RuleName,
    SameOrder,
    SavedCalibration,
    ScaleName,
    Scores,
    Seed,
    Sheet,
    Stream,
    Tags,
    TaskName,
    TopScores,
    Value,
    Weight,
)
from cutline.request.parsing import build, given, refuse
from cutline.request.specs import AnalysisSpec, GoalSpec, InputSpec
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.least_cost import LeastCost
from cutline.sources.memory import InMemory
from cutline.sources.source import Source

if TYPE_CHECKING:
    from cutline.streaming.streamed import Streamed


@public
def choose(
    label: Labels = None,
    score: Scores = None,
    *,
    data: Any = None,
    positive: Positive = None,
    classes: Classes = None,
    logits: Logits = False,
    lower_is_positive: LowerIsPositive = False,
    maximize: Maximize = None,
    minimize: Minimize = None,
    require: Require = None,
    review: Review = None,
    abstain: AbstainFlag = False,
    per: Per = None,
    in_sample: InSample = False,
    rule: RuleName = None,
    max_fpr: MaxFpr = None,
    hierarchy: Nesting = None,
    calibration: SavedCalibration = None,
    weight: Weight = None,
    count: Count = None,
    cluster: Cluster = None,
    prevalence: Prevalence = None,
    by: By = None,
    confidence: Confidence = None,
    seed: Seed = None,
    cost_fp: CostFp = None,
    cost_fn: CostFn = None,
    value: Value = None,
    period: Period = None,
    costs: CostMatrix = None,
    predicted: Predicted = None,
    top_score: TopScores = None,
    map: Renames = None,
    map_predicted: PredictedRenames = None,
    ignore_label: IgnoreLabel = None,
    flatten: Flatten = False,
    task: TaskName = None,
    scale: ScaleName = None,
    labels_from: LabelsFrom = None,
    id: Id = None,
    same_order: SameOrder = False,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    tags: Tags = None,
    drop_missing: DropMissing = False,
    stream: Stream = False,
) -> Choice:
    """The decision rule that best meets a goal, with what can be promised of its bounds and a forecast for new data.

    Parameters
    ----------
    maximize, minimize : str, optional
        The decision metric to tune for. By default it is the cost where there are costs, else what the bounds trade
        against, else F1.
    require : str or list of str, optional
        Bounds such as "fpr<=0.01", which are guaranteed on new data from the same source.
        "hate:precision>=0.9" is for one label, branch or group, in place of the common bounds.
    review : str or list of str, optional
        Bounds on the flagged and the reviewed rows together, which set a second, looser threshold.
    abstain : bool
        Decide as many rows as the bounds allow, judged on those rows, and leave the rest undecided.
    per : column, optional
        Give each group its own threshold. The goal applies in each.
    in_sample : bool
        Meet the bounds on these rows only, with no guarantee.
    rule : {"threshold", "expected-loss"}, optional
        Whether to cut the score itself, or what flagging each row is expected to save.
    calibration : Calibration, Policy or path, optional
        A map from `calibrate`. The rule is chosen on its probabilities, and the policy carries it.
    period : str, or a pair of dates and a unit, optional
        Totals are per mean period: "date:day", or week, month, quarter or year. With no `data`, as (dates, "week").
    label, score, data, positive, classes, logits, lower_is_positive, max_fpr, hierarchy, weight, count, cluster,
    prevalence, by, confidence, seed, cost_fp, cost_fn, costs, encoding, sheet, tags, drop_missing, stream, predicted,
    top_score, map, map_predicted, ignore_label, flatten, task, scale, labels_from, id, same_order, no_header,
    value
        As in `evaluate`.

    Returns
    -------
    Choice

    Raises
    ------
    Infeasible
        Where no threshold meets the bounds.

    Examples
    --------
    >>> choice = cl.choose("fraud", "score", data="examples/fraud.csv", require="fpr<=0.01")
    >>> choice.policy.decide([0.01, 0.9]).tolist()
    [False, True]
    """
    arguments = locals()
    spec, analysis, aims = InputSpec.of(arguments), build(AnalysisSpec, arguments), build(GoalSpec, arguments)
    goal = aims.goal(analysis.confidence, priced=cost_fp is not None or costs is not None, valued=value is not None)
    if predicted is not None and top_score is None:
        refuse(["predicted"], message("a choice makes its own decisions from the scores"))
    if aims.abstain:
        refuse(
            [name for name in ("value", "period") if arguments[name] is not None],
            message("{--abstain:on} flags no rows, and its bounds are shares of those decided"),
        )
    if aims.rule == ExpectedLoss.name:
        if cost_fp is None:
            raise InputError(message("{rule:--rule} needs {--cost-fp} and {--cost-fn}.", rule=aims.rule))
        spec = spec.with_columns(costs_by_row=True)
    loaded = load_source(data, spec, analysis)
    head = loaded.source.head
    settings = replace(loaded.settings, extra=on_request(goal.metrics))
    calendar, requirements = calendar_of(loaded.source, spec.columns.period), goal.requirements
    goal = goal.over(calendar.count) if calendar else goal
    goal, chosen = choose_with_unlabelled(
        partial(loaded.chosen, partial(_chosen, settings, aims, _group_name(per)), settings), goal, head
    )

    if chosen.selection or per is not None:
        kept = telling_metrics(goal, chosen.expected)
    else:
        kept = [name for name in chosen.expected if name.startswith(("cost", "f1_m", goal.objective.name))]
    policy = policy_record(loaded, spec, chosen.rule, goal.text, requirements, to_store(chosen, goal, kept))
    policy = with_reference(policy, chosen.evaluation, loaded.source)
    selections, rule_costs = chosen.selections or {}, chosen.rule_costs or {}
    kinds = {GroupChoice: per is not None, AbstentionChoice: aims.abstain, BandChoice: bool(aims.review)}
    record = next((kind for kind, applies in kinds.items() if applies), ChoiceRecord)(
        chosen.evaluation,
        goal,
        policy,
        chosen.expected,
        chosen.selection,
        selections,
        rule_costs,
        head.dropped,
        zones=zones_of(loaded.source, chosen.rule),
        trade_off=chosen.trade_off,
        gain=chosen.gain,
        without_guarantee=chosen.without_guarantee,
    )
    record = by_period(record, loaded.source, calendar) if calendar else record
    return Choice(record, loaded.about, Policy(policy))


def _group_name(per: Any) -> str | None:
    """What a policy calls the column of groups."""
    name = per if isinstance(per, str) else getattr(per, "name", None)
    return None if per is None else name if isinstance(name, str) and name else "group"


def _tuner(head: Rows, settings: Settings, aims: GoalSpec, goal: Goal) -> Tuner:
    """The kind of rule for a review band, abstention or groups. Refuses the options that do not go with it."""
    asked = "abstain" if aims.abstain else "review" if aims.review else "per"
    unused = {
        "rule": aims.rule == ExpectedLoss.name,
        "hierarchy": settings.tree,
        "costs": settings.cost_matrix is not None,
        "max_fpr": aims.abstain and settings.max_fpr,
    }
    refuse(
        [name for name, given in unused.items() if given],
        message("{option} sets thresholds on one score", option=option(asked, asked == "abstain" or None)),
    )
    if aims.abstain:
        return abstention_tuner(head, goal, settings)
    if head.task != "binary" or head.scores is None:
        raise InputError(
            message(
                "{option} needs one score and one class to flag. With several classes, name one with {--positive} or "
                "add {--abstain:on}; with several labels, choose for each apart.",
                option=option(asked),
            )
        )
    return REVIEW_BAND if aims.review else THRESHOLD


@stage(message("Choosing thresholds"))
def _chosen(
    settings: Settings, aims: GoalSpec, per: str | None, source: "InMemory | Streamed", goal: Goal
) -> ChosenRule:
    """The rule that suits the task, chosen for the goal."""
    head, by_expected_loss = source.head, aims.rule == ExpectedLoss.name
    if per is not None:
        return choose_per_group(source, _tuner(head, settings, aims, goal), goal, settings, per)
    if aims.abstain or aims.review or head.task == "binary":
        refuse_unknown_parts(goal, [])
    if aims.abstain or aims.review:
        return choose_tuned(source, _tuner(head, settings, aims, goal), goal, settings)
    if head.scores is None:
        raise InputError(message("choosing a threshold needs a score for each class, and there are only decisions."))
    if by_expected_loss and (head.task != "binary" or not settings.probabilities or head.costs is None):
        raise InputError(
            message("{rule:--rule} needs the rows of a binary task, with probabilities as scores.", rule=aims.rule)
        )
    if head.task == "multiclass":
        return _for_classes(source, settings, aims, goal)
    if head.task == "multilabel":
        return choose_per_label(source, goal, settings)
    if not source.whole_tally.negatives:
        raise InputError(message("choosing a threshold needs rows of both classes, and there are no negatives."))
    if not source.whole_tally.positives:
        raise InputError(message("choosing a threshold needs rows of both classes, and there are no positives."))
    if not isinstance(source, InMemory):
        from cutline.streaming.refining import choose_streamed

        return choose_streamed(source, goal, settings)
    return choose_binary(source, goal, settings, by_expected_loss=by_expected_loss)


def _for_classes(source: Source, settings: Settings, aims: GoalSpec, goal: Goal) -> ChosenRule:
    head, tree = source.head, settings.tree
    if settings.cost_matrix is not None:
        stated = [name for name in given(aims) if not (name == "minimize" and goal.objective.needs_costs)]
        refuse(stated + (["cost_fp"] if settings.costs else []), message("{--costs} decides by least expected cost"))
        if not settings.probabilities or head.unnormalised:
            fault = head.unnormalised or message("some scores lie outside 0 to 1")
            raise InputError(message("least expected cost needs probabilities, but {fault}.", fault=fault))
        return choose_least_cost(source, LeastCost(settings.cost_matrix), settings)
    if tree is None:
        raise InputError(
            message(
                "a multiclass task has no one threshold. Give {--abstain:on} to decide only the surest rows, a cost "
                "matrix "
                "with {--costs}, one class to flag with "
                "{--positive}, or a tree with {--hierarchy}."
            )
        )
    if not tree.branch_pairs:
        raise InputError(
            message("the hierarchy has no two-way split, so it has no threshold to choose. Try {--costs}.")
        )
    return choose_top_down(source, tree, goal, settings)
