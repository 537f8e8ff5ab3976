"""The scikit-learn adapters, against scikit-learn's own scorers and estimator checks."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import logit
from scipy.stats import norm
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_curve
from sklearn.model_selection import (
    GridSearchCV,
    GroupShuffleSplit,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    cross_val_predict,
    cross_validate,
    train_test_split,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import cutline as cl
from cutline.metrics.record import METRICS
from cutline.sklearn import ThresholdClassifier, scorer

X, Y = make_classification(900, 6, weights=[0.75], flip_y=0.08, random_state=0)
NAMED = np.where(Y, "bad", "good")
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
X_CLASSES, Y_CLASSES = make_classification(400, 6, n_informative=4, n_classes=4, random_state=0)
X_LABELS, Y_LABELS = make_multilabel_classification(200, 8, n_classes=4, allow_unlabeled=False, random_state=0)

BINARY = LogisticRegression().fit(X, Y)
TASKS = {
    "binary": (BINARY, X, Y),
    "margins": (LinearSVC().fit(X, NAMED), X, NAMED),
    "multiclass": (LogisticRegression().fit(X_CLASSES, Y_CLASSES), X_CLASSES, Y_CLASSES),
    "multilabel": (OneVsRestClassifier(LogisticRegression()).fit(X_LABELS, Y_LABELS), X_LABELS, Y_LABELS),
    "forest": (RandomForestClassifier(5, max_depth=3, random_state=0).fit(X_LABELS, Y_LABELS), X_LABELS, Y_LABELS),
}
SCORES = BINARY.predict_proba(X)[:, 1]
THEIR_NAMES = {
    "mcc": "matthews_corrcoef",
    "brier": "neg_brier_score",
    "log_loss": "neg_log_loss",
    "roc_auc_macro": "roc_auc_ovr",
    "top_2_accuracy": "top_k_accuracy",
    "subset_accuracy": "accuracy",
}
SHARED_METRICS = {
    "binary": "roc_auc average_precision accuracy balanced_accuracy precision recall f1 f1_macro mcc brier log_loss",
    "margins": "roc_auc accuracy mcc f1_weighted",
    "multiclass": "accuracy balanced_accuracy f1_macro recall_weighted mcc log_loss roc_auc_macro top_2_accuracy",
    "multilabel": "f1_micro f1_macro f1_samples subset_accuracy roc_auc average_precision",
    "forest": "f1_micro roc_auc",
}


def test_importing_cutline_leaves_scikit_learn_alone():
    code = "import sys, cutline; print('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "metric"), [(task, metric) for task, names in SHARED_METRICS.items() for metric in names.split()]
)
def test_a_scorer_agrees_with_scikit_learns(task, metric, weighted):
    model, features, labels = TASKS[task]
    weights = WEIGHTS[: len(labels)] if weighted else None
    expected = get_scorer(THEIR_NAMES.get(metric, metric))(model, features, labels, sample_weight=weights)
    assert scorer(metric)(model, features, labels, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    "record",
    [own for own in METRICS.values() if own.better != "neither" and not own.needs_values and own.needs != "abstention"],
    ids=lambda m: m.name,
)
def test_every_metric_scores_as_evaluate_gives_it_with_higher_better(record):
    task = {"classes": "multiclass", "labels": "multilabel"}.get(record.needs, "binary")
    model, features, labels = TASKS[task]
    name = record.name.replace("top_k", "top_3")
    options = {
        "partial": {"max_fpr": 0.2},
        "cost": {"cost_fp": 1, "cost_fn": 4},
        "hierarchical": {"hierarchy": {"low": [0, 1], "high": [2, 3]}},
    }.get(name.split("_")[0], {})
    scores = SCORES if task == "binary" else model.predict_proba(features)
    value = cl.evaluate(labels, scores, **options)[name].value
    expected = {"higher": value, "lower": -value, "ideal": -abs(value - record.ideal)}[record.better]

    restored = pickle.loads(pickle.dumps(scorer(name, **options)))
    assert restored(model, features, labels) == pytest.approx(expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_bounded_scorer_gives_the_best_point_of_the_roc_curve(weights):
    fpr, recall, _ = roc_curve(Y, SCORES, sample_weight=weights, drop_intermediate=False)
    for own in (scorer("recall", require="fpr<=0.05"), scorer("Recall at FPR <= 5%")):
        assert own(BINARY, X, Y, weights) == pytest.approx(recall[fpr <= 0.05].max())
    assert scorer("fpr at recall>=0.9")(BINARY, X, Y, weights) == pytest.approx(-fpr[recall >= 0.9].min())


def test_bounds_that_no_threshold_meets_score_worst_and_one_class_is_undefined():
    assert scorer("f1 at recall>=1 and fpr<=0")(BINARY, X, Y) == 0
    assert scorer("fpr at recall>=1 and precision>=1")(BINARY, X, Y) == -1
    assert np.isnan(scorer("recall at fpr<=0.1")(BINARY, X[Y == 0], Y[Y == 0]))


@pytest.mark.parametrize("metric", ["recall", "average_precision", "recall at fpr<=0.1", "prediction_bias"])
def test_the_positive_class_may_sort_first(metric):
    model = LogisticRegression().fit(X, NAMED)
    assert scorer(metric, positive="bad")(model, X, NAMED) == pytest.approx(scorer(metric)(BINARY, X, Y), abs=1e-6)
    with pytest.raises(cl.InputError, match="either could be the positive one"):
        scorer(metric)(model, X, NAMED)
    with pytest.raises(cl.InputError, match='Did you mean "bad"'):
        scorer(metric, positive="Bad")(model, X, NAMED)


def test_one_class_of_several_is_scored_against_the_rest():
    model = TASKS["multiclass"][0]
    expected = cl.roc_auc(Y_CLASSES == 2, model.predict_proba(X_CLASSES)[:, 2])
    assert scorer("roc_auc", positive=2)(model, X_CLASSES, Y_CLASSES) == expected
    with pytest.raises(cl.InputError, match="Name one class"):
        scorer("recall at fpr<=0.1")(model, X_CLASSES, Y_CLASSES)


def test_a_threshold_replaces_predict():
    assert scorer("recall", threshold=0.2)(BINARY, X, Y) == cl.confusion(Y, SCORES, threshold=0.2).recall


def test_a_label_that_a_binary_model_never_saw_is_refused():
    with pytest.raises(cl.InputError, match="the labels hold"):
        scorer("recall")(BINARY, X, Y * 2)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("recal", {}, 'Did you mean "recall"'),
        ("flag_rate", {}, "cannot rank models"),
        ("roc_auc at fpr<=0.1", {}, "a metric of the decisions"),
        ("recall at fpr<=0.1", {"threshold": 0.3}, "no threshold="),
        ("recall at fpr<=10", {}, "Did you mean 10%"),
        ("cost", {}, "needs cost_fp="),
        ("cost", {"cost_fp": 1, "cost_fn": "amount"}, "must be numbers"),
        ("partial_auc_raw", {}, "needs max_fpr="),
        ("recall", {"treshold": 0.3}, 'Did you mean "threshold"'),
    ],
)
def test_a_wrong_scorer_is_refused_before_any_fit(metric, options, message):
    with pytest.raises((cl.InputError, TypeError), match=message):
        scorer(metric, **options)


def test_scorers_serve_a_weighted_search_in_other_processes():
    scoring = {"ours": scorer("roc_auc"), "theirs": "roc_auc", "bounded": scorer("recall at fpr<=5%")}
    search = GridSearchCV(LogisticRegression(), {"C": [1e-3, 1]}, scoring=scoring, refit="bounded", cv=3, n_jobs=2)
    results = search.fit(X, Y, sample_weight=WEIGHTS).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])
    assert 0.5 < search.best_score_ < 1


def test_metadata_routing_brings_weights_to_the_scorer():
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {"ours": scorer("f1"), "theirs": get_scorer("f1").set_score_request(sample_weight=True)}
        model = LogisticRegression().set_fit_request(sample_weight=False)
        results = cross_validate(model, X, Y, scoring=scoring, params={"sample_weight": WEIGHTS})
    assert results["test_ours"] == pytest.approx(results["test_theirs"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([ThresholdClassifier(LogisticRegression(), cv=2)])
def test_the_classifier_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"require": "flagged<=200", "confidence": 0.9},
        {"minimize": "fnr", "require": ["precision>=0.7"], "in_sample": True},
        {"maximize": "mcc", "prevalence": 0.05},
        {"cost_fp": 1, "cost_fn": 5},
    ],
    ids=str,
)
def test_the_threshold_is_chosen_on_out_of_fold_scores(goal):
    model = ThresholdClassifier(LogisticRegression(), **goal).fit(X, Y)
    out_of_fold = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba")[:, 1]
    assert model.threshold_ == model.policy_.threshold == cl.choose(Y, out_of_fold, **goal).threshold
    assert np.array_equal(model.predict(X), np.greater_equal(SCORES, model.threshold_))


def guarantee_of(model):
    return model.choice_.to_dict()["requirements"][0]["guarantee"]


@pytest.mark.parametrize(("cv", "share"), [(None, 0.5), (0.4, 0.4)])
def test_a_promise_is_made_of_the_model_that_was_tested(cv, share):
    held_out = ThresholdClassifier(LogisticRegression(), require="fpr<=0.1", cv=cv).fit(X, Y)
    x_train, x_test, y_train, y_test = train_test_split(X, Y, test_size=share, stratify=Y, random_state=0)
    base = LogisticRegression().fit(x_train, y_train)
    prefit = ThresholdClassifier(base, require="fpr<=0.1", cv="prefit").fit(x_test, y_test)
    assert prefit.estimator_ is base
    assert np.array_equal(held_out.estimator_.coef_, base.coef_)
    assert held_out.threshold_ == prefit.threshold_
    assert guarantee_of(held_out) == guarantee_of(prefit) == "exact"
    assert f"{len(y_test)} of the 900 rows" in str(held_out.choice_)


@pytest.mark.parametrize("cv", [5, RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)])
def test_a_refitted_model_is_promised_nothing(cv):
    with pytest.warns(UserWarning, match="not guaranteed"):
        model = ThresholdClassifier(LogisticRegression(), require="fpr<=0.1", cv=cv).fit(X, Y)
    assert np.array_equal(model.estimator_.coef_, BINARY.coef_)
    assert guarantee_of(model) == "in-sample"
    assert "guarantee" not in str(model.choice_).split("The bounds are not guaranteed")[0].lower()


def shifted_normals(seed, rows, positives):
    """Twelve features, of which the first is 1.5 higher among the positives."""
    features, labels = np.random.default_rng(seed).normal(size=(rows, 12)), np.arange(rows) < positives
    features[labels, 0] += 1.5
    return features, labels


def true_fpr(model):
    """A linear model's logit is normal among the negatives of `shifted_normals`."""
    linear = model.estimator_
    return norm.sf(logit(model.threshold_), linear.intercept_[0], np.linalg.norm(linear.coef_))


def test_a_strongly_regularised_model_keeps_its_promise():
    model = ThresholdClassifier(LogisticRegression(C=0.002), require="fpr<=0.05")
    rates = np.array([true_fpr(model.fit(*shifted_normals(seed, 1500, 300))) for seed in range(40)])
    assert (rates > 0.05).sum() <= 4
    assert rates.mean() > 0.03


def test_a_threshold_follows_the_scale_of_the_refitted_model():
    model = ThresholdClassifier(LogisticRegression(C=0.0005), require="fpr<=0.05", in_sample=True)
    rates = [true_fpr(model.fit(*shifted_normals(seed, 1500, 300))) for seed in range(10)]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.007)
    assert "put on its scale" in " ".join(model.choice_.notes)


@pytest.mark.parametrize(
    ("bound", "rows", "positives", "held_out"),
    [
        ("recall>=0.95", 1000, 100, 740),  # It takes 59 positives, which half would not hold.
        ("fpr<=0.01", 600, 200, 480),  # It takes 299 negatives.
        ("precision>=0.5", 1000, 300, 700),
        ("f1>=0.3", 1000, 300, 500),
        ("fpr<=0.2", 8000, 1000, 2000),
    ],
)
def test_the_held_out_share_follows_what_the_bound_needs(bound, rows, positives, held_out):
    model = ThresholdClassifier(LogisticRegression(), require=bound).fit(*shifted_normals(0, rows, positives))
    assert model.choice_.rows == held_out


def test_a_total_is_bounded_on_all_the_rows():
    model = ThresholdClassifier(LogisticRegression(), require=["flagged<=100", "fpr<=0.2"]).fit(X, Y)
    assert 75 <= model.predict(X).sum() <= 125


def test_held_out_groups_keep_their_weights_and_costs():
    groups, amounts = np.arange(len(Y)) // 3, np.random.default_rng(1).lognormal(1, 1, len(Y))
    goal = {"cost_fp": 2, "require": "fpr<=0.2"}
    model = ThresholdClassifier(LogisticRegression(), **goal).fit(X, Y, WEIGHTS, groups=groups, cost_fn=amounts)

    train, test = next(GroupShuffleSplit(1, test_size=0.5, random_state=0).split(X, Y, groups))
    scores = LogisticRegression().fit(X[train], Y[train], WEIGHTS[train]).predict_proba(X[test])[:, 1]
    expected = cl.choose(Y[test], scores, weight=WEIGHTS[test], cluster=groups[test], cost_fn=amounts[test], **goal)
    assert model.threshold_ == expected.threshold
    assert model.choice_["cost"].high == pytest.approx(expected["cost"].high)


def test_groups_weights_and_costs_follow_their_rows():
    groups, amounts = np.arange(len(Y)) // 3, np.random.default_rng(1).lognormal(1, 1, len(Y))
    model = ThresholdClassifier(LogisticRegression(), cost_fp=2)
    model.fit(X, Y, WEIGHTS, groups=groups, cost_fn=pd.Series(amounts, index=-np.arange(len(Y))))

    folds, params = StratifiedGroupKFold(5), {"sample_weight": WEIGHTS}
    scores = cross_val_predict(model.estimator, X, Y, groups=groups, cv=folds, params=params, method="predict_proba")
    expected = cl.choose(Y, scores[:, 1], weight=WEIGHTS, cluster=groups, cost_fp=2, cost_fn=amounts)
    assert model.threshold_ == expected.threshold
    assert model.choice_["cost"].high == pytest.approx(expected["cost"].high)


def test_repeated_folds_do_not_narrow_the_intervals():
    def width(cv):
        estimate = ThresholdClassifier(LogisticRegression(), cv=cv).fit(X, Y).choice_["roc_auc"]
        return estimate.high - estimate.low

    assert width(RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)) == pytest.approx(width(3), rel=0.15)


def test_margins_serve_a_positive_class_that_sorts_first():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    pipeline = make_pipeline(StandardScaler(), LinearSVC())
    model = ThresholdClassifier(pipeline, require="recall>=0.8", positive="bad").fit(frame, pd.Series(NAMED))
    predicted = pickle.loads(pickle.dumps(model)).predict(frame)
    assert np.mean(predicted[NAMED == "bad"] == "bad") >= 0.8
    assert np.array_equal(predicted == "good", model.decision_function(frame) > 0)
    assert list(model.feature_names_in_) == list("abcdef")


def test_flagging_nothing_still_ranks_the_rows():
    never = ThresholdClassifier(BINARY, cost_fp=1, cost_fn=1e-3, cv="prefit").fit(X, 1 - Y)
    assert never.threshold_ == np.inf
    assert not never.predict(X).any()
    assert (never.decision_function(X) < 0).all()
    assert cl.roc_auc(Y, never.decision_function(X)) == cl.roc_auc(Y, SCORES)


def test_probabilities_are_offered_on_request():
    assert not hasattr(ThresholdClassifier(LogisticRegression()), "predict_proba")
    assert not hasattr(ThresholdClassifier(LinearSVC(), with_proba=True), "predict_proba")
    model = ThresholdClassifier(LogisticRegression(), with_proba=True).fit(X, Y)
    assert np.array_equal(model.predict_proba(X)[:, 1], SCORES)


def test_what_the_classifier_assumes_is_said():
    with pytest.warns(UserWarning, match="positive='good'"):
        ThresholdClassifier(LogisticRegression()).fit(X, NAMED)
    with pytest.warns(UserWarning, match="only on the threshold"):
        ThresholdClassifier(make_pipeline(LogisticRegression())).fit(X, Y, WEIGHTS)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (ThresholdClassifier(LogisticRegression(), require="fpr<=0.0001"), cl.Infeasible, "more negatives"),
        (ThresholdClassifier(LogisticRegression(), require="fpr<=0.005", cv=0.5), cl.Infeasible, "450 of .* cv=0.75"),
        (ThresholdClassifier(LogisticRegression(), require="recall>=1"), cl.Infeasible, "720 of the 900 .*prefit"),
        (ThresholdClassifier(None, maximize="fpr"), cl.InputError, "better when lower"),
        (ThresholdClassifier(LogisticRegression(), cv=30.0), cl.InputError, "between 0 and 1"),
        (ThresholdClassifier(TASKS["multiclass"][0], cv="prefit"), cl.InputError, "but a model knows"),
        (ThresholdClassifier(SVC(kernel="precomputed")), cl.InputError, "prefit"),
    ],
)
def test_a_classifier_that_cannot_be_fitted_says_why(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(X, Y)
