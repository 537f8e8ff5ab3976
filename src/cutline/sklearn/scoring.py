"""Any metric as a scikit-learn scorer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, isnan, nan
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from cutline.api import quick
from cutline.api.calls import unknown_option
from cutline.api.loading import load_source
from cutline.data.labels import has_default_positive
from cutline.data.resolving import data_free_settings
from cutline.evaluation.binary.within_bounds import best_start
from cutline.evaluation.one_metric import metric_value
from cutline.messages import InputError, listed, message
from cutline.metrics.at_bounds import split_at_bounds
from cutline.metrics.catalogue import find
from cutline.metrics.record import Metric
from cutline.request.goal import Goal
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, GoalSpec, InputSpec
from cutline.request.values import several
from cutline.sklearn import responses
from cutline.sources.memory import InMemory

_OPTIONS = ("threshold", "max_fpr", "prevalence", "cost_fp", "cost_fn", "costs", "hierarchy")
_QUICK = {"roc_auc": quick.roc_auc, "average_precision": quick.average_precision}
# With several classes these equal averages that need only each class's counts.
_AS_AVERAGES = {"accuracy": "recall_micro", "balanced_accuracy": "recall_macro"}


def scorer(
    metric: str, *, require: str | Sequence[str] | None = None, positive: Any = None, **options: Any
) -> "Scorer":
    """A `scoring=` for `cross_validate`, `GridSearchCV` and the like. Higher is always better.

    A metric that is better when lower is negated, and one with an ideal value gives minus its distance from that.

    `scorer("recall", require="fpr<=0.01")`, or `scorer("recall at fpr<=1%")`, gives the best value at any threshold
    that meets the bounds on the scored rows, and the metric's worst value where none does. That compares rankings; it
    is no forecast, as the threshold is picked on the rows that it is scored on.

    Otherwise a metric of decisions judges the estimator's `predict`, or its scores at `threshold` if that is given.
    `positive` names the positive class; among several classes, it scores that one against the rest. `max_fpr`,
    `prevalence`, `cost_fp`, `cost_fn`, `costs` and `hierarchy` are as in `cutline.evaluate`, with numbers as costs.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> from cutline.sklearn import scorer
    >>> X, y = make_classification(500, random_state=0)
    >>> cross_val_score(LogisticRegression(), X, y, scoring=scorer("recall at fpr<=10%")).shape
    (5,)
    """
    for unknown in options.keys() - _OPTIONS:
        raise unknown_option("scorer", unknown, (*_OPTIONS, "require", "positive"))
    options = {key: value for key, value in options.items() if value is not None}
    name, bounds = split_at_bounds(metric) if isinstance(metric, str) else (metric, [])
    record, bounds = find(name), [*bounds, *several(require)]
    settings = data_free_settings(InputSpec.of(options), build(AnalysisSpec, {**options, "metric": record.name}))
    if record.better == "neither":
        raise InputError(
            message("{name} is neither better when higher nor when lower, so it cannot rank models.", name=record.name)
        )
    if "cost_fp" in options and settings.costs is None:
        raise InputError(message("a scorer sees only labels and predictions, so its costs must be numbers."))
    if record.needs_values:
        raise InputError(
            message("a scorer is given no values for its rows, so it cannot give {name}.", name=record.name)
        )
    if record.needs_costs and not options.keys() & {"cost_fp", "costs"}:
        raise InputError(message("the metric cost needs {--cost-fp} and {--cost-fn}, or {--costs}."))
    if record.needs_max_fpr and settings.max_fpr is None:
        raise InputError(message("{name} needs {--max-fpr}.", name=record.name))
    if not bounds:
        return Scorer(record, None, positive, options)
    if "threshold" in options or record.average or record.needs != "decisions":
        raise InputError(
            message(
                "{--require} picks the threshold of a binary task, so it needs a metric of the decisions, "
                "such as recall, and no {--threshold}."
            )
        )
    aim = {"maximize" if record.better == "higher" else "minimize": record.name, "require": bounds, "in_sample": True}
    return Scorer(
        record, build(GoalSpec, aim).goal(settings.confidence, priced=settings.costs is not None), positive, options
    )


@dataclass(eq=False, repr=False)
class Scorer:
    """What `scorer` returns. It takes `sample_weight`, and asks for it where metadata routing is on."""

    metric: Metric
    goal: Goal | None
    positive: Any
    options: Mapping[str, Any]
    _weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        label, outputs = self._task(estimator, X, y_true)
        score = outputs.pop("score", None)
        # scikit-learn pairs rows by position, whatever a Series' index says.
        outputs["weight"] = None if sample_weight is None else np.asarray(sample_weight)
        return -float(self.metric.badness(self._value(label, score, outputs)))

    def _methods(self, *, binary: bool) -> Sequence[str] | None:
        """Where the scores come from, or None where `predict` is judged."""
        if self.metric.needs == "probabilities" or self.metric.needs_threshold:
            return responses.PROBABILITIES
        if "threshold" in self.options:
            return responses.PROBABILITIES_FIRST
        if self.goal or self.metric.needs == "ranking" or self.metric.ranks_classes:
            # Probabilities can round to ties that a binary margin keeps apart.
            return responses.MARGINS_FIRST if binary else responses.PROBABILITIES_FIRST
        return None

    def _task(self, estimator: Any, features: Any, truth: Any) -> tuple[Any, dict[str, Any]]:
        """The labels, and the estimator's outputs under the names that `evaluate` takes them by."""
        methods = self._methods(binary=False)
        if np.ndim(truth) == 2 and np.shape(truth)[1] > 1:
            if methods is None:
                return truth, {"predicted": estimator.predict(features), "positive": self.positive}
            return truth, {"score": responses.label_scores(estimator, features, methods), "positive": self.positive}
        truth, classes = np.asarray(truth).ravel(), responses.classes_of(estimator)
        if self.positive is not None or (len(classes) <= 2 and not self._is_over_classes):
            return self._binary_task(estimator, features, truth, classes)
        if self.metric.needs_class_order:
            # The estimator lists its classes by the alphabet, which is no order of theirs.
            return truth, {"predicted": estimator.predict(features)}
        if methods is None:
            # A fold can hold a class that the training rows lacked.
            seen = dict.fromkeys([*classes, *np.unique(truth).tolist()])
            return truth, {"predicted": estimator.predict(features), "classes": list(seen)}
        return truth, {"score": responses.response(estimator, features, methods), "classes": classes}

    @property
    def _is_over_classes(self) -> bool:
        return bool(self.metric.average or self.metric.needs == "classes" or "costs" in self.options)

    def _binary_task(self, estimator: Any, features: Any, truth: Any, classes: list[Any]) -> tuple[Any, dict[str, Any]]:
        positive = self.positive
        if positive is None:
            symmetric = self.metric.symmetric and not (self.goal or self.options)
            if not symmetric and not has_default_positive(classes):
                raise InputError(
                    message(
                        "the classes are {classes}, and either could be the positive one. Name it: "
                        "{example:--positive}",
                        classes=listed(classes),
                        example=classes[-1],
                    )
                )
            positive = classes[-1]
        responses.place_of(positive, classes)
        if not (known := np.isin(truth, classes)).all() and len(classes) <= 2:
            raise InputError(
                message(
                    "the labels hold {stranger}, but the classes are {classes}.",
                    stranger=listed([truth[~known][0]]),
                    classes=listed(classes),
                )
            )
        if (methods := self._methods(binary=len(classes) == 2)) is None:
            return truth == positive, {"predicted": np.asarray(estimator.predict(features)) == positive}
        return truth == positive, {"score": responses.class_scores(estimator, features, positive, methods)}

    def _value(self, label: Any, score: Any, given: dict[str, Any]) -> float:
        name, class_count = self.metric.name, len(given.get("classes", ()))
        plain_name = name.removesuffix("_macro") if class_count > 2 or np.ndim(label) == 2 else name
        if plain_name in _QUICK and not self.options:
            return _QUICK[plain_name](label, score, **given)
        arguments = {**self.options, **given, "label": label, "score": score, "metric": name}
        source, settings, *_ = load_source(None, InputSpec.of(arguments), build(AnalysisSpec, arguments))
        assert isinstance(source, InMemory)
        if self.goal is None:
            return metric_value(source, find(_AS_AVERAGES.get(name, name)) if class_count else self.metric, settings)
        if source.head.task != "binary":
            raise InputError(message("{--require} is for a binary task. Name one class with {--positive}."))
        tally = source.whole_tally
        if not (tally.positives and tally.negatives):
            return nan
        _, value = best_start(self.goal, tally, settings.costs)
        if not isnan(value):
            return value
        worst = self.metric.range[not self.goal.maximize]
        return worst if isfinite(worst) else nan

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """With metadata routing: False does without weights, and a name takes the metadata of that name as weights."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    # TunedThresholdClassifierCV takes a scorer apart into these three, to score its own decisions at each threshold.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self.positive}

    def _score_func(self, y_true: Any, y_pred: Any, pos_label: Any = None, sample_weight: Any = None) -> float:
        if self._methods(binary=True) is not None:
            raise InputError(
                message(
                    "{scorer} judges scores, so it cannot tune a threshold. Use a metric of the decisions, such as "
                    "f1, or ThresholdClassifier, which takes bounds.",
                    scorer=repr(self),
                )
            )
        classes = np.union1d(y_true, y_pred).tolist()
        if len(classes) == 1 and (pos_label is not None or has_default_positive(classes)):
            # These rows may lack the positive class.
            classes = sorted({*classes, 1 if pos_label is None else pos_label})
        return self(SimpleNamespace(classes_=classes, predict=lambda _: y_pred), None, y_true, sample_weight)

    def _accept_sample_weight(self) -> bool:
        # With metadata routing off, a search over several metrics asks each of its scorers this.
        return True

    def __repr__(self) -> str:
        bounds = self.goal and [bound.text for bound in self.goal.requirements]
        named = {"require": bounds, "positive": self.positive, **self.options}
        shown = [f"{name}={value!r}" for name, value in named.items() if value is not None]
        return f"scorer({', '.join([repr(self.metric.name), *shown])})"
