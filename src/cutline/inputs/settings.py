"""The options of an analysis, checked against the task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutline.analysis.records import Settings
from cutline.counts.arrays import weighted_sum
from cutline.counts.rows import Rows
from cutline.counts.sample import class_factors
from cutline.decisions.tree import Node
from cutline.errors import InputError, option, suggestion
from cutline.inputs.documents import check_tree, cost_matrix, tree_of
from cutline.inputs.options import Options
from cutline.inputs.planning import declared_classes
from cutline.inputs.values import as_number, number, price, several, share, whole_number
from cutline.metrics.catalogue import find
from cutline.metrics.classes import ORDERED
from cutline.metrics.record import METRICS, Metric
from cutline.wording import listed


def general_settings(options: Options) -> Settings:
    """What can be checked before any data is read."""
    given = [options.get(name) is not None for name in ("cost_fp", "cost_fn")]
    if given[0] != given[1]:
        raise InputError(f"give both {option('cost_fp')} and {option('cost_fn')}, or neither.")
    if options.get("tags") == "":
        raise InputError(f"{option('tags')} needs a separator, such as ','.")
    numeric = [
        name
        for name in ("cost_fp", "cost_fn")
        if as_number(options.get(name)) is not None or isinstance(options.get(name), float)
    ]
    prices = [price(name, options[name]) for name in numeric]

    def optional_share(name: str) -> float | None:
        return None if options.get(name) is None else share(name, options[name], up_to_one=name == "max_fpr")

    confidence = optional_share("confidence") or 0.95
    if confidence < 0.5:
        raise InputError(f"{option('confidence')} is a level such as 0.95, at least 0.5, but is {confidence:g}.")
    named = [find(name) for key in ("metric", "gate") for name in several(options.get(key))]
    return Settings(
        confidence=confidence,
        max_fpr=optional_share("max_fpr"),
        costs=(prices[0], prices[1]) if len(prices) == 2 else None,
        prevalence=optional_share("prevalence"),
        tree=tree_option(options),
        extra=beyond_the_usual(named),
        shown=tuple(record.name for record in named),
        seed=whole_number("seed", options.get("seed") or 0, least=0),
    )


def tree_option(options: Options) -> Node | None:
    given = options.get("hierarchy")
    return None if given is None else getattr(given, "tree", None) or tree_of(given)


def beyond_the_usual(records: Sequence[Metric]) -> tuple[Metric, ...]:
    if any(record.name == "top_k_accuracy" for record in records):
        raise InputError("name top_k_accuracy with a number, as in top_3_accuracy.")
    bases = [find(record.base) if record.base else record for record in records]
    return tuple({base.name: base for base in bases if base.name not in METRICS or base.name in ORDERED}.values())


def settings_for(head: Rows, general: Settings, options: Options, threshold: Any) -> Settings:
    binary_only = ("prevalence", "cost_fp") if general.tree is None or not options.get("choosing") else ("prevalence",)
    for name in binary_only if head.task != "binary" else ():
        if options.get(name) is not None and not (name == "cost_fp" and head.task == "multilabel" and general.costs):
            raise InputError(
                f"{option(name)} is for a binary task, and this one is {head.task}. {_instead(name, head)}"
            )
    for name in ("costs", "hierarchy") if head.task != "multiclass" else ():
        if options.get(name) is not None:
            raise InputError(f"{option(name)} is for a multiclass task, and this one is {head.task}.")
    if general.tree is not None:
        check_tree(general.tree, head.classes)

    ends = head.ends or (0, 0)
    settings = replace(general, probabilities=head.scale.gives_probabilities(*ends))
    if general.tree is not None and head.scores is not None and not settings.probabilities:
        raise InputError(
            "a hierarchy adds up probabilities, and these scores are not. If they "
            f"are logits, add {option('logits', True)}."
        )
    if options.get("costs") is not None:
        settings = replace(settings, cost_matrix=cost_matrix(options["costs"], head.classes, options.get("encoding")))
    common, named = thresholds(threshold)
    if head.predicted is not None and (common is not None or named):
        raise InputError(f"{option('predicted')} already holds the decisions, so {option('threshold')} has no use.")
    if head.task == "multiclass":
        order = None if (declared := declared_classes(options)) is None else tuple(declared)
        return replace(settings, split_thresholds=split_thresholds(general.tree, common, named), class_order=order)
    if head.predicted is not None:
        return settings
    default = head.scale.default_threshold(*ends) if common is None else common
    if head.task == "binary":
        if named:
            raise InputError(f"one score takes one threshold, as in {option('threshold', 0.3)}.")
        if default is None and (general.costs or head.costs) and not options.get("choosing"):
            raise InputError(
                f"costs need decisions, and these scores have no default threshold. Give {option('threshold')}."
            )
        return replace(settings, threshold=default, decides=default is not None)
    names = [str(name) for name in head.classes]
    each = by_name(named, names, "label", default)
    if None in each and named:
        raise InputError(
            "these scores have no default threshold, so give one for "
            f"{listed([n for n, t in zip(names, each, strict=True) if t is None])}."
        )
    return replace(settings, threshold=None if named else default, thresholds=tuple(each), decides=None not in each)


def _instead(name: str, head: Rows) -> str:
    if head.task == "multilabel":
        return "Each label takes the same two numbers as costs." * (name == "cost_fp")
    return f"Name one class with {option('positive')}" + (
        f", or give a matrix with {option('costs')}." if name == "cost_fp" else "."
    )


Named = dict[str, float] | list[float]


def thresholds(given: Any) -> tuple[float | None, Named]:
    """One for all, and those for particular models, labels or splits: by name, or as a list in order."""
    if isinstance(given, Mapping):
        return None, {str(name): number("threshold", value) for name, value in given.items()}
    items = given.tolist() if getattr(given, "ndim", 0) else several(given)
    pairs = [item.rpartition("=") for item in items if isinstance(item, str) and "=" in item]
    bare = [number("threshold", item) for item in items if not (isinstance(item, str) and "=" in item)]
    if len(bare) > 1 and not any(isinstance(item, str) for item in items):
        return None, bare
    named = {name.strip(): number("threshold", value) for name, _, value in pairs}
    if len(bare) > 1 or len(named) < len(pairs):
        raise InputError(f"{option('threshold')} is given twice for the same thing. Name each: NAME=T.")
    return bare[0] if bare else None, named


def by_name(named: Named, names: list[str], kind: str, default: float | None) -> list[float | None]:
    if isinstance(named, list):
        if len(named) != len(names):
            raise InputError(f"{option('threshold')} lists {len(named)} values for {len(names)} {kind}s.")
        return list(named)
    for name in named.keys() - set(names):
        raise InputError(
            f'{option("threshold")} names "{name}", which is no {kind}: {listed(names, 8)}.{suggestion(name, names)}'
        )
    return [named.get(name, default) for name in names]


def split_thresholds(tree: Node | None, common: float | None, named: Named) -> dict[str, float | None]:
    if common is None and not named:
        return {}
    if tree is None:
        raise InputError(
            "a multiclass task takes the top score, with no threshold. For one class "
            f"against the rest, add {option('positive')}."
        )
    pairs = [[child.name for child in node.children] for node in tree.splits() if len(node.children) == 2]
    branches = [name for pair in pairs for name in pair]
    found = {
        name: own
        for name, own in zip(branches, by_name(named, branches, "branch of a two-way split", None), strict=True)
        if own is not None
    }
    for first, second in pairs:
        if first in found and second in found:
            raise InputError(
                f'"{first}" and "{second}" are the two branches of one split, so give a threshold for only one.'
            )
        if common is not None and second not in found:
            found.setdefault(first, common)
    return dict(found)


def class_weights(rows: Rows) -> tuple[float, float]:
    positives, negatives = (float(weighted_sum(side, rows.sample.weights)) for side in (rows.truth, ~rows.truth))
    return positives, negatives


def reweighting(weights: tuple[float, float], prevalence: float) -> tuple[float, float]:
    """The factors that take the two classes' weights to a prevalence."""
    if not all(weights):
        raise InputError(f"{option('prevalence')} needs rows of both classes.")
    return class_factors(*weights, prevalence)


def at_prevalence(rows: Rows, settings: Settings) -> Rows:
    if settings.prevalence is None:
        return rows
    return rows.with_prevalence(reweighting(class_weights(rows), settings.prevalence))
