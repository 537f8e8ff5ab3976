"""The adapters inside other tools, and with weights and groups passed as those tools pass them."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TunedThresholdClassifierCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cutline as cl
from cutline.sklearn import ThresholdClassifier, scorer

X, Y = make_classification(400, 6, weights=[0.75], flip_y=0.15, random_state=0)
NAMED = np.where(Y, "bad", "good")
WEIGHTS = np.random.default_rng(0).lognormal(0, 1.5, len(Y))
GROUPS = np.arange(len(Y)) // 4


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def tuned(scoring, labels=Y, estimator=None, **params):
    search = TunedThresholdClassifierCV(estimator or LogisticRegression(), scoring=scoring, cv=2, thresholds=15)
    search = pickle.loads(pickle.dumps(search.fit(X, labels, **params)))
    return [search.best_threshold_, search.best_score_, *(search.predict(X) == labels).tolist()]


def cost(labels, predicted):
    _, fp, fn, _ = metrics.confusion_matrix(labels, predicted).ravel()
    return fp + 5 * fn


@pytest.mark.parametrize(
    ("ours", "theirs", "labels"),
    [
        (scorer("f1"), "f1", Y),
        (scorer("f1_macro"), "f1_macro", NAMED),
        (scorer("balanced_accuracy"), "balanced_accuracy", NAMED),
        (scorer("f1", positive="bad"), metrics.make_scorer(metrics.f1_score, pos_label="bad"), NAMED),
        (scorer("cost", cost_fp=1, cost_fn=5), metrics.make_scorer(cost, greater_is_better=False), Y),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_scorer_tunes_scikit_learns_threshold(ours, theirs, labels):
    assert tuned(ours, labels) == pytest.approx(tuned(theirs, labels))


@pytest.mark.parametrize("metric", ["roc_auc", "recall at fpr<=10%"])
def test_a_scorer_of_scores_cannot_tune_a_threshold(metric):
    with pytest.raises(cl.InputError, match="ThresholdClassifier"):
        tuned(scorer(metric))


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(("wanted", "name"), [(True, "sample_weight"), ("worth", "worth"), (False, "sample_weight")])
def test_a_scorer_takes_the_weights_that_it_requests(wanted, name):
    model = LogisticRegression().set_fit_request(sample_weight=name)
    ours, theirs = (own.set_score_request(sample_weight=wanted) for own in (scorer("f1"), metrics.get_scorer("f1")))
    results = cross_validate(model, X, Y, scoring={"ours": ours, "theirs": theirs}, params={name: WEIGHTS})
    assert results["test_ours"] == pytest.approx(results["test_theirs"])
    assert tuned(ours, Y, model, **{name: WEIGHTS}) == pytest.approx(tuned(theirs, Y, model, **{name: WEIGHTS}))


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("name", ["sample_weight", "worth"])
def test_weights_are_routed_through_the_classifier(name):
    inner = LogisticRegression().set_fit_request(sample_weight=name)
    model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), ThresholdClassifier(inner))
    fitted = model.fit(X, Y, **{name: WEIGHTS})[-1]
    assert fitted.estimator_.coef_ == pytest.approx(LogisticRegression().fit(model[0].transform(X), Y, WEIGHTS).coef_)


def test_the_threshold_and_the_estimator_can_each_have_their_weights():
    expected = ThresholdClassifier(LogisticRegression()).fit(X, Y, WEIGHTS).threshold_
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight="to_fit")
        model = make_pipeline(ThresholdClassifier(inner).set_fit_request(sample_weight="to_choose"))
        assert model.fit(X, Y, to_fit=WEIGHTS, to_choose=WEIGHTS)[-1].threshold_ == expected
        assert model.fit(X, Y, to_fit=WEIGHTS)[-1].threshold_ != expected


@pytest.mark.usefixtures("routing")
def test_metadata_is_never_dropped_in_silence():
    with pytest.raises(UnsetMetadataPassedError):
        ThresholdClassifier(LogisticRegression()).fit(X, Y, WEIGHTS)
    with pytest.raises(TypeError, match="wieght"):
        ThresholdClassifier(LogisticRegression()).fit(X, Y, wieght=WEIGHTS)
    with pytest.raises(cl.InputError, match="wieght"):
        ThresholdClassifier(LogisticRegression().fit(X, Y), cv="prefit").fit(X, Y, wieght=WEIGHTS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("splitter", [GroupKFold(2), 2], ids=["by group", "by row"])
def test_an_inner_search_gets_the_groups_and_weights(routed, splitter):
    with sklearn.config_context(enable_metadata_routing=routed):
        inner = LogisticRegression().set_fit_request(sample_weight=True) if routed else LogisticRegression()
        search = GridSearchCV(inner, {"C": [0.01, 1]}, cv=splitter, scoring=scorer("roc_auc"))
        model = ThresholdClassifier(search, cv=2).fit(X, Y, WEIGHTS, groups=GROUPS)
        search.fit(X, Y, sample_weight=WEIGHTS, **({} if splitter == 2 else {"groups": GROUPS}))
    assert model.estimator_.cv_results_["mean_test_score"] == pytest.approx(search.cv_results_["mean_test_score"])


QUICK = [(cl.roc_auc, metrics.roc_auc_score), (cl.average_precision, metrics.average_precision_score)]


@pytest.mark.parametrize(("ours", "theirs"), QUICK)
def test_a_quick_function_takes_sample_weight(ours, theirs):
    assert ours(Y, X[:, 0], sample_weight=WEIGHTS) == pytest.approx(theirs(Y, X[:, 0], sample_weight=WEIGHTS))
    with pytest.raises(cl.InputError, match="another name"):
        ours(Y, X[:, 0], sample_weight=WEIGHTS, weight=WEIGHTS)


@pytest.mark.parametrize(("ours", "theirs"), QUICK)
def test_a_quick_function_is_a_weighted_eval_metric_of_xgboost(ours, theirs):
    xgboost = pytest.importorskip("xgboost")

    def history(metric):
        model = xgboost.XGBClassifier(n_estimators=3, max_depth=2, n_jobs=1, eval_metric=metric)
        model.fit(X, Y, eval_set=[(X, Y)], sample_weight_eval_set=[WEIGHTS], verbose=False)
        return model.evals_result()["validation_0"][metric.__name__]

    assert history(ours) == pytest.approx(history(theirs), abs=1e-5)
