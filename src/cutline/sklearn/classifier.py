"""A classifier whose `predict` uses a threshold chosen for a goal."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedShuffleSplit,
    check_cv,
    cross_validate,
)
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, has_fit_parameter

from cutline.api.choosing import choose
from cutline.api.results import Choice
from cutline.counts.arrays import Array
from cutline.errors import InputError, option
from cutline.inputs import values
from cutline.inputs.labels import has_default_positive
from cutline.inputs.settings import general_settings
from cutline.sklearn import responses
from cutline.wording import counted, listed

_GOAL = ("maximize", "minimize", "require", "cost_fp", "cost_fn", "in_sample", "confidence", "prevalence")
_REFITTED = (
    "The threshold was chosen on the scores of models fitted to folds, and is used with one refitted to all rows, "
    'whose scores differ somewhat. For an exact guarantee, hold rows out with cv=0.3 or cv="prefit".'
)


def _offers_probabilities(classifier: "ThresholdClassifier") -> bool:
    if not classifier.with_proba:
        raise AttributeError("set with_proba=True, or call estimator_.predict_proba.")
    return hasattr(getattr(classifier, "estimator_", classifier.estimator), "predict_proba")


class ThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Wraps a binary classifier, and chooses its threshold on rows that it was not fitted to.

    The scores are `predict_proba`'s for the positive class or, without that method, `decision_function`'s.

    Parameters
    ----------
    estimator : classifier
    maximize, minimize, require, cost_fp, cost_fn, in_sample, confidence, prevalence
        The goal, as in `cutline.choose`. With none, F1 is maximised. `fit` raises `cutline.Infeasible` where no
        threshold meets the requirements.
    positive : class, optional
        Without it, 1 or True. For other labels it is `classes_[1]`, as everywhere in scikit-learn, with a warning.
    cv : int, splitter, iterable of splits, float or "prefit", default 5
        With several splits, the threshold is chosen on the out-of-fold scores and the estimator is then refitted to all
        rows. The refitted model scores differently from the folds' models, so a guarantee is only approximate; the
        more the model varies with its training rows, the less it is worth.

        A float holds out that share of the rows, and the model fitted to the rest is kept. "prefit" takes `estimator`
        as fitted, and `fit` must then get rows that it has not seen. Both keep the guarantee as `choose` states it.
    with_proba : bool, default False
        Offer the estimator's own `predict_proba`. It is off because scikit-learn expects `predict` to give the likelier
        class, which is just what a chosen threshold does not do.
    n_jobs : int, optional
        How many folds are fitted at once.
    random_state : int, default 0
        Picks the held-out rows where `cv` is a float.

    Attributes
    ----------
    threshold_ : float
        A row is predicted positive when its score >= this. It is infinite where flagging nothing is best.
    choice_ : cutline.Choice
        The evaluation at that threshold, with what to expect on new data.
    policy_ : cutline.Policy
    estimator_ : the fitted classifier
    classes_, positive_
    """

    def __init__(
        self,
        estimator: Any,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        require: str | Sequence[str] | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        in_sample: bool = False,
        confidence: float = 0.95,
        prevalence: float | None = None,
        positive: Any = None,
        cv: Any = 5,
        with_proba: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.maximize, self.minimize, self.require = maximize, minimize, require
        self.cost_fp, self.cost_fn = cost_fp, cost_fn
        self.in_sample, self.confidence, self.prevalence = in_sample, confidence, prevalence
        self.positive, self.cv, self.with_proba = positive, cv, with_proba
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        cost_fp: Any = None,
        cost_fn: Any = None,
        **params: Any,
    ) -> Self:
        """Fits the estimator and chooses its threshold.

        `sample_weight` weighs the rows in both. Rows that share a value of `groups` stay in one fold, and count as one
        cluster in the guarantee. `cost_fp` and `cost_fn`, with a cost for each row, replace the constructor's. `params`
        go to the estimator's `fit`.
        """
        given = {"weight": sample_weight, "cluster": groups, "cost_fp": cost_fp, "cost_fn": cost_fn}
        per_row = {name: np.asarray(own) for name, own in given.items() if own is not None and not np.isscalar(own)}
        goal = {name: getattr(self, name) for name in _GOAL} | {
            name: own for name, own in given.items() if own is not None
        }
        # A mistake in the goal should not wait for the models to be fitted.
        values.goal(goal, general_settings(goal).confidence, priced=goal["cost_fp"] is not None)
        X, y, *_ = indexable(X, self._checked_labels(y), *per_row.values())

        if isinstance(self.cv, str) and self.cv == "prefit":
            check_is_fitted(self.estimator)
            models, held_out = [self.estimator], [np.arange(len(y))]
        else:
            params |= self._weights_for_estimator(per_row.get("weight"))
            models, held_out = self._fitted_to_splits(X, y, per_row.get("cluster"), params)
        classes = np.unique(y)
        for model in models:
            if (known := responses.classes_of(model)) != classes.tolist():
                raise InputError(f"y has the classes {listed(classes.tolist())}, but a model knows {listed(known)}.")
        positive = self._positive_among(classes.tolist())
        scores = [
            responses.class_scores(model, _safe_indexing(X, rows), positive, responses.PROBABILITIES_FIRST)
            for model, rows in zip(models, held_out, strict=True)
        ]
        rows = np.concatenate(held_out)
        if "cluster" not in per_row and len(np.unique(rows)) < len(rows):
            # A row that several splits hold out is still one row of evidence.
            per_row["cluster"] = np.arange(len(y))
        goal |= {name: own[rows] for name, own in per_row.items()}
        choice = choose(y[rows], np.concatenate(scores), positive=positive, **goal)

        self.estimator_ = clone(self.estimator).fit(X, y, **params) if len(models) > 1 else models[0]
        self.choice_ = _after_refitting(choice) if len(models) > 1 else choice
        self.classes_, self.positive_, self.policy_ = classes, positive, choice.policy
        self.threshold_ = inf if choice.threshold is None else choice.threshold
        return self

    def _checked_labels(self, y: Any) -> Array:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels: Array = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(labels)
        if (count := len(np.unique(labels))) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {counted(count, 'class', 'classes')}."
            )
        return labels

    def _positive_among(self, classes: list[Any]) -> Any:
        if self.positive is not None:
            return classes[responses.place_of(self.positive, classes)]
        if not has_default_positive(classes):
            warnings.warn(
                f"Of the classes {listed(classes)}, the last is taken as positive. "
                f"Say so with {option('positive', classes[-1])}, or name the other.",
                stacklevel=3,
            )
        return classes[-1]

    def _weights_for_estimator(self, weights: Array | None) -> dict[str, Array]:
        if weights is None:
            return {}
        if has_fit_parameter(self.estimator, "sample_weight") or get_config()["enable_metadata_routing"]:
            return {"sample_weight": weights}
        warnings.warn(
            f"{type(self.estimator).__name__}.fit takes no sample_weight, so the weights bear only on the threshold.",
            stacklevel=3,
        )
        return {}

    def _splitter(self, y: Array, *, grouped: bool) -> Any:
        if isinstance(self.cv, float):
            shuffle = GroupShuffleSplit if grouped else StratifiedShuffleSplit
            return shuffle(1, test_size=values.share("cv", self.cv), random_state=self.random_state)
        if grouped and isinstance(self.cv, int | np.integer):
            return StratifiedGroupKFold(self.cv)
        return check_cv(self.cv, y, classifier=True)

    def _fitted_to_splits(
        self, X: Any, y: Array, groups: Array | None, params: dict[str, Any]
    ) -> tuple[list[Any], list[Array]]:
        """A model for each split, and the rows that it has not seen."""
        if get_tags(self.estimator).input_tags.pairwise:
            raise InputError(f"an estimator with a precomputed kernel needs {option('cv', 'prefit')}.")
        splits = list(self._splitter(y, grouped=groups is not None).split(X, y, groups))
        fitted = cross_validate(
            self.estimator,
            X,
            y,
            cv=splits,
            scoring=_unscored,
            params=params,
            n_jobs=self.n_jobs,
            return_estimator=True,
            error_score="raise",
        )
        return fitted["estimator"], [np.arange(len(y))[test] for _, test in splits]

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "threshold_")
        return responses.class_scores(self.estimator_, X, self.positive_, responses.PROBABILITIES_FIRST)

    def predict(self, X: Any) -> Array:
        """The positive class where the score >= `threshold_`, and else the other."""
        scores = self._scores(X)
        flagged = self.policy_.decide(scores)
        predicted: Array = self.classes_[(flagged == (self.positive_ == self.classes_[1])).astype(np.intp)]
        return predicted

    def decision_function(self, X: Any) -> Array:
        """The score's distance from the threshold: above 0 where `classes_[1]` is predicted."""
        scores = self._scores(X)
        wide = scores.astype(np.float64)
        # With no threshold to measure from, any rising function that stays below 0 keeps the ranking.
        margins = -np.logaddexp(0, -wide) if self.threshold_ == inf else wide - self.threshold_
        # A score at the threshold is flagged, and a margin of 0 would not show that.
        least = np.finfo(np.float64).tiny
        margins = np.where(self.policy_.decide(scores), np.maximum(margins, least), np.minimum(margins, -least))
        return margins if self.positive_ == self.classes_[1] else -margins

    @available_if(_offers_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own probabilities, which the threshold does not change."""
        check_is_fitted(self, "threshold_")
        return self.estimator_.predict_proba(X)

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = replace(get_tags(self.estimator).input_tags)
        return tags


def _unscored(*_: Any) -> float:
    return 0.0


def _after_refitting(choice: Choice) -> Choice:
    """The same choice, no longer claiming an exact guarantee."""
    record = choice.record
    if not record.goal.promised:
        return choice
    strengths = tuple(
        "approximate" if bound in record.goal.promised else strength
        for bound, strength in zip(record.goal.requirements, record.selection.strengths, strict=True)
    )
    evaluation = replace(record.evaluation, notes=(*record.evaluation.notes, _REFITTED))
    record = replace(record, evaluation=evaluation, selection=replace(record.selection, strengths=strengths))
    return Choice(record, choice.about, choice.policy)
