"""`choose` and `check`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from cutline.analysis import choice, records
from cutline.analysis.checking import check_policy
from cutline.analysis.saved_forecast import to_store
from cutline.analysis.withholding import choose_with_unlabelled
from cutline.api.keywords import takes
from cutline.api.opening import Opened, about, open_source
from cutline.api.policy import Policy
from cutline.api.results import Check, Choice
from cutline.counts.tally import Tally
from cutline.decisions import policy as rules
from cutline.decisions.goal import Goal
from cutline.engines.refining import choose_streamed
from cutline.engines.streamed import Streamed
from cutline.errors import InputError, option
from cutline.inputs import values
from cutline.inputs.deciding import labelled_rows
from cutline.inputs.options import CheckOptions, ChooseOptions, GoalOptions, Options
from cutline.inputs.policy_file import CHECKING
from cutline.inputs.settings import at_prevalence, beyond_the_usual, general_settings, settings_for
from cutline.present.choice_text import telling_metrics


@takes(ChooseOptions)
def choose(label: Any = None, score: Any = None, *, data: Any = None, **options: Unpack[ChooseOptions]) -> Choice:
    """The decision rule that best meets a goal, with what can be promised of its bounds and a forecast for new data.

    It takes what `evaluate` takes, and raises Infeasible where no threshold meets the requirements.
    """
    rule, priced = options.get("rule"), options.get("cost_fp") is not None or options.get("costs") is not None
    if rule not in (None, "threshold", "expected-loss"):
        raise InputError(f"{option('rule')} is threshold or expected-loss, not {str(rule)[:40]!r}.")
    if options.get("predicted") is not None:
        raise InputError(
            f"choosing a threshold needs scores, and {option('predicted')} holds decisions that are already made."
        )
    goal = values.goal(options, general_settings(options).confidence, priced=priced)
    if rule == "expected-loss" and options.get("cost_fp") is None:
        raise InputError(f"{option('rule', rule)} needs {option('cost_fp')} and {option('cost_fn')}.")
    opened = open_source(label, score, data, {**options, "choosing": True})
    named = [goal.objective, *(bound.metric for bound in goal.requirements)]
    opened = opened._replace(settings=replace(opened.settings, extra=beyond_the_usual(named)))
    origin, head = opened.origin, opened.source.head
    goal, chosen = choose_with_unlabelled(partial(_chosen, opened, options), goal, head)

    kept = (
        telling_metrics(goal, chosen.expected)
        if chosen.selection
        else [name for name in chosen.expected if name.startswith(("cost", "f1_m", goal.objective.name))]
    )
    policy = rules.Policy(
        chosen.rule,
        origin.columns,
        origin.classes,
        replace(head.scale, dtype="float64", logits=origin.logits),
        goal.text,
        head.classes[0] if head.task == "binary" else None,
        goal.requirements,
        _cost_names(options),
        to_store(chosen, goal, kept),
        _checking(options, opened),
    )
    record = records.Choice(
        chosen.evaluation,
        goal,
        policy,
        chosen.expected,
        chosen.selection,
        chosen.selections or {},
        chosen.rule_costs or {},
        head.dropped,
    )
    return Choice(record, opened.about, Policy(policy))


def _chosen(opened: Opened, options: Options, goal: Goal) -> choice.Chosen:
    source, settings, _ = opened
    head, by_expected_loss = source.head, options.get("rule") == "expected-loss"
    if head.scores is None:
        raise InputError("choosing a threshold needs scores, and this tally holds only decisions.")
    if by_expected_loss and (head.task != "binary" or not settings.probabilities or head.costs is None):
        raise InputError(
            f"{option('rule', 'expected-loss')} needs the rows of a binary task, with probabilities as scores."
        )
    if head.task == "multilabel":
        return choice.choose_per_label(source, goal, settings)
    if head.task == "binary":
        _needs_both_classes(source.whole_tally)
        if isinstance(source, Streamed):
            return choose_streamed(source, goal, settings)
        return choice.choose_binary(source, goal, settings, by_expected_loss=by_expected_loss)
    if settings.cost_matrix is not None:
        for name in GoalOptions.__annotations__:
            if options.get(name) and (name, options[name]) != ("minimize", "cost"):
                raise InputError(f"{option('costs')} decides by least expected cost, so {option(name)} does not apply.")
        if not settings.probabilities or head.unnormalised:
            raise InputError(
                f"least expected cost needs probabilities, but {head.unnormalised or 'some scores lie outside 0 to 1'}."
            )
        return choice.choose_least_cost(source, settings)
    if settings.tree is None:
        raise InputError(
            "a multiclass task has no one threshold. Give a cost matrix with "
            f"{option('costs')}, one class to flag with "
            f"{option('positive')}, or a tree with {option('hierarchy')}."
        )
    if all(len(node.children) != 2 for node in settings.tree.splits()):
        raise InputError(
            f"the hierarchy has no two-way split, so it has no threshold to choose. Try {option('costs')}."
        )
    if head.costs is not None:
        raise InputError("in a hierarchy, the costs must be numbers.")
    return choice.choose_top_down(head, goal, settings)


def _needs_both_classes(tally: Tally) -> None:
    if not (tally.positives and tally.negatives):
        raise InputError(
            "choosing a threshold needs rows of both classes, and there are no "
            f"{'negatives' if tally.positives else 'positives'}."
        )


def _cost_names(options: Options) -> tuple[rules.Cost, rules.Cost] | None:
    def named(name: str) -> rules.Cost:
        given = options[name]
        if (price := values.as_number(given)) is not None:
            return price
        own = given if isinstance(given, str) else getattr(given, "name", None)
        return own if isinstance(own, str) and own else name

    return None if options.get("cost_fp") is None else (named("cost_fp"), named("cost_fn"))


def _checking(options: Options, opened: Opened) -> dict[str, Any]:
    """How the rows were read, for `check` to repeat."""
    settings, sample = opened.settings, opened.source.head.sample
    given = {
        **options,
        "label": list(opened.origin.labels) or None,
        "prevalence": settings.prevalence,
        "confidence": settings.confidence,
    }
    # Weights and clusters that came as values have no column to remember, but a check must still ask for them.
    for name, flag in (("weight", "weighted"), ("cluster", "clustered")):
        if getattr(sample, flag) and not isinstance(given.get(name), str):
            given[flag] = True
    return {name: given[name] for name, kind in CHECKING.items() if isinstance(given.get(name), kind)}


@takes(CheckOptions)
def check(
    policy: Any, label: Any = None, score: Any = None, *, data: Any = None, **options: Unpack[CheckOptions]
) -> Check:
    """Whether a policy's requirements hold on new labelled data, and its goal's metric is as good as forecast.

    With `data`, the policy's own columns are used unless others are named. `prevalence`, `weight` and `cluster` take
    "none", to go without what the policy was chosen with.
    """
    own = (
        policy
        if isinstance(policy, Policy)
        else Policy.from_dict(policy)
        if isinstance(policy, Mapping)
        else Policy.load(policy)
    ).record
    rows, merged, lacking = labelled_rows(own, label, score, data, options)
    general = general_settings(merged)
    settings = settings_for(rows, general, {**merged, "choosing": True}, None)
    settings = replace(settings, extra=beyond_the_usual(own.deciding_metrics))
    if isinstance(own.rule, rules.LeastCost):
        settings = replace(settings, cost_matrix=own.rule.matrix)
    record = check_policy(own, at_prevalence(rows, settings), settings, lacking)
    return Check(record, about(own.columns, own.classes, own.positive, logits=own.scale.logits))
