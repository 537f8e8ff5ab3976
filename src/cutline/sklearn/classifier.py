"""A classifier whose `predict` uses a threshold chosen for a goal."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, check_array, check_is_fitted, column_or_1d

from cutline.api.choose import choose
from cutline.api.evaluation_result import Choice
from cutline.counts.arrays import Array
from cutline.data.labels import has_default_positive
from cutline.messages import Infeasible, InputError, counted, in_force, joined, listed, message, message_of
from cutline.request import values
from cutline.request.goal import Goal
from cutline.request.parsing import build
from cutline.request.specs import AnalysisSpec, ColumnSpec, GoalSpec
from cutline.request.values import switch
from cutline.sklearn import metadata, refitting, responses
from cutline.sklearn.holding_out import held_out_note, held_out_remedy, held_out_share
from cutline.sklearn.refitting import Fold

_GOAL = ("maximize", "minimize", "require", "cost_fp", "cost_fn", "in_sample", "confidence", "prevalence")
_FOLDS = 5


def _offers_probabilities(classifier: "ThresholdClassifier") -> bool:
    if not classifier.with_proba:
        raise AttributeError(in_force(message("set with_proba=True, or call estimator_.predict_proba.")))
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
    cv : float, "prefit", int, splitter or iterable of splits, optional
        Which rows the threshold is chosen on. By default, rows are held out where a bound is to be guaranteed: half
        of them (70% for precision or npv), up to 80% where the bound needs more, and down to 25% where rows are
        plentiful. For any other goal, the default is 5 folds.

        A float holds out that share of the rows, and the model fitted to the rest is kept. "prefit" takes `estimator`
        as fitted, and `fit` must then get rows that it has not seen. Both keep the guarantee as `choose` states it.

        With several splits, the threshold is chosen on the out-of-fold scores and the estimator is then refitted to all
        rows. No row has tested that model, so no bound is guaranteed, and `fit` warns if one was to be.
    with_proba : bool, default False
        Offer the estimator's own `predict_proba`. It is off because scikit-learn expects `predict` to give the likelier
        class, which is just what a chosen threshold does not do.
    n_jobs : int, optional
        How many folds are fitted at once.
    random_state : int, default 0
        Picks the held-out rows.

    Attributes
    ----------
    threshold_ : float
        A row is predicted positive when its score >= this. It is infinite where flagging nothing is best.
    choice_ : cutline.Choice
        The evaluation at that threshold, with what to expect on new data.
    policy_ : cutline.Policy
    estimator_ : the fitted classifier
    classes_, positive_

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from cutline.sklearn import ThresholdClassifier
    >>> X, y = make_classification(2000, random_state=0)
    >>> model = ThresholdClassifier(LogisticRegression(), require="fpr<=0.05").fit(X, y)
    >>> model.choice_["fpr"].value <= 0.05
    True
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(("sample_weight", "groups", "cost_fp", "cost_fn"), True)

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
        cv: Any = None,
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
        go to the estimator's `fit`, and so do `groups` where it is a search that splits by them. With metadata routing
        on, the estimator gets what it requests.
        """
        given = {"weight": sample_weight, "cluster": groups, "cost_fp": cost_fp, "cost_fn": cost_fn}
        per_row = {
            name: np.asarray(column) for name, column in given.items() if column is not None and not np.isscalar(column)
        }
        options = {name: getattr(self, name) for name in _GOAL} | {
            name: column for name, column in given.items() if column is not None
        }
        # A mistake in the options should not wait for the models to be fitted.
        switch("with_proba", self.with_proba)
        goal = build(GoalSpec, options).goal(
            build(AnalysisSpec, options).confidence, priced=build(ColumnSpec, options).cost_fp is not None
        )
        X, y, *_ = indexable(X, self._checked_labels(y), *per_row.values())
        classes = np.unique(y)
        positive = self._positive_among(classes.tolist())

        def scores_of(model: Any, rows: Array) -> Array:
            return responses.class_scores(model, _safe_indexing(X, rows), positive, responses.PROBABILITIES_FIRST)

        if self._is_prefit:
            if params:
                raise InputError(
                    message(
                        "with {cv:--cv} nothing is fitted, so {names} cannot be used.",
                        cv="prefit",
                        names=listed(list(params)),
                    )
                )
            check_is_fitted(self.estimator)
            folds = [Fold(self.estimator, np.arange(0), np.arange(len(y)))]
        else:
            own = {"sample_weight": per_row.get("weight"), "groups": per_row.get("cluster")}
            params = metadata.for_estimator(self, own | {"cost_fp": cost_fp, "cost_fn": cost_fn}, params)
            splitter = self._splitter(goal, y == positive, per_row)
            folds = self._fitted_to_splits(X, y, splitter.split(X, y, per_row.get("cluster")), params)
        for fold in folds:
            if (known := responses.classes_of(fold.model)) != classes.tolist():
                raise InputError(
                    message(
                        "y has the classes {classes}, but a model knows {known}.",
                        classes=listed(classes.tolist()),
                        known=listed(known),
                    )
                )
        scores = [scores_of(fold.model, fold.held_out) for fold in folds]
        rows = np.concatenate([fold.held_out for fold in folds])

        model, notes = folds[0].model, []
        is_refitted = len(folds) > 1
        is_held_out = not is_refitted and len(rows) < len(y)
        if is_held_out:
            notes.append(held_out_note(len(rows), len(y)))
        if is_refitted:
            model = clone(self.estimator).fit(X, y, **params)
            if refitting.spreads_differently(model, folds, y, scores_of):
                scores = refitting.rescaled(model, folds, scores, len(y), scores_of)
                notes.append(refitting.RESCALED)
        options |= _options_for_rows(per_row, rows, len(y), goal)
        try:
            choice = choose(y[rows], np.concatenate(scores), positive=positive, **options)
        except Infeasible as failure:
            if not is_held_out:
                raise
            advice = joined([notes[0], held_out_remedy(len(rows), len(y))])
            raise Infeasible(joined([message_of(failure), advice], "\n")) from None
        if is_refitted and goal.promised:
            warnings.warn(in_force(refitting.UNPROMISED), stacklevel=2)
            choice = refitting.without_promise(choice)
            notes.append(refitting.UNPROMISED)

        self.estimator_, self.choice_ = model, _with_notes(choice, notes)
        self.classes_, self.positive_, self.policy_ = classes, positive, choice.policy
        self.threshold_ = inf if choice.threshold is None else choice.threshold
        return self

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def get_metadata_routing(self) -> Any:
        """The metadata that `fit` uses itself, and those that the estimator requests."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self._is_prefit:
            return router
        return router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))

    def _checked_labels(self, y: Any) -> Array:
        if y is None:
            raise InputError(
                message("{name} requires y to be passed, but the target y is None.", name=type(self).__name__)
            )
        labels: Array = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(labels)
        if (count := len(np.unique(labels))) != 2:
            raise InputError(
                message(
                    "Only binary classification is supported, and y has {classes}.",
                    classes=counted(count, "class", "classes"),
                )
            )
        return labels

    def _positive_among(self, classes: list[Any]) -> Any:
        if self.positive is not None:
            return classes[responses.place_of(self.positive, classes)]
        if not has_default_positive(classes):
            warnings.warn(
                in_force(
                    message(
                        "Of the classes {classes}, the last is taken as positive. Say so with "
                        "{example:--positive}, or name the other.",
                        classes=listed(classes),
                        example=classes[-1],
                    )
                ),
                stacklevel=3,
            )
        return classes[-1]

    def _splitter(self, goal: Goal, truth: Array, per_row: dict[str, Array]) -> Any:
        cv, groups = self.cv, per_row.get("cluster")
        if cv is None:
            # A promise holds only for the very model whose scores were tested, so that model is not refitted.
            cv = held_out_share(goal, truth, per_row.get("weight"), groups) if goal.promised else _FOLDS
        if isinstance(cv, float):
            shuffle = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
            return shuffle(1, test_size=values.share("cv", cv), random_state=self.random_state)
        if groups is not None and isinstance(cv, int | np.integer):
            return StratifiedGroupKFold(cv)
        return check_cv(cv, truth, classifier=True)

    def _fitted_to_splits(self, X: Any, y: Array, splits: Iterable[Any], params: dict[str, Any]) -> list[Fold]:
        """A model for each split, with the rows that it has and has not seen."""
        if get_tags(self.estimator).input_tags.pairwise:
            raise InputError(message("an estimator with a precomputed kernel needs {cv:--cv}.", cv="prefit"))
        rows = np.arange(len(y))
        folds: list[Fold] = Parallel(n_jobs=self.n_jobs)(
            delayed(_fitted_fold)(clone(self.estimator), X, y, rows[train], rows[test], params)
            for train, test in splits
        )
        return folds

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
        """How many features the estimator was fitted to."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that the estimator was fitted to."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = replace(get_tags(self.estimator).input_tags)
        return tags


def _fitted_fold(model: Any, X: Any, y: Array, train: Array, test: Array, params: dict[str, Any]) -> Fold:
    model.fit(_safe_indexing(X, train), y[train], **_check_method_params(X, params, train))
    return Fold(model, train, test)


def _options_for_rows(per_row: dict[str, Array], rows: Array, all_rows: int, goal: Goal) -> dict[str, Array]:
    """The weights, clusters and costs of the rows that the threshold is chosen on."""
    options = {name: column[rows] for name, column in per_row.items()}
    if "cluster" not in options and len(np.unique(rows)) < len(rows):
        # A row that several splits hold out is still one row of evidence.
        options["cluster"] = rows
    if len(rows) != all_rows and any(bound.metric.total for bound in goal.requirements):
        # A bound such as flagged<=200 is on all the rows given to `fit`, so these stand for as many.
        options["weight"] = options.get("weight", np.ones(len(rows))) * (all_rows / len(rows))
    return options


def _with_notes(choice: Choice, notes: list[str]) -> Choice:
    evaluation = replace(choice.record.evaluation, notes=(*choice.record.evaluation.notes, *notes))
    return Choice(replace(choice.record, evaluation=evaluation), choice.about, choice.policy)
