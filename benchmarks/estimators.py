"""How often `ThresholdClassifier`, with its default settings, breaks a promised bound on new data."""

from functools import cache, partial

import numpy as np
from harness import judged, repeated
from pages import table
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import cutline as cl
from cutline.sklearn import ThresholdClassifier

ROWS, TEST_ROWS, PREVALENCE = 1500, 20_000, 0.25
SHIFTS = np.array([1.6, 1.2, 0.8, 0.0])
# Each with what the repeats are divided by, as some take far longer to score the test rows.
MODELS = {
    "Logistic regression, `C=0.002`": (LogisticRegression(C=0.002), 3),
    "Random forest, 15 trees": (RandomForestClassifier(15, random_state=0), 10),
    "Extra trees, 15 trees": (ExtraTreesClassifier(15, random_state=0), 10),
    "15 nearest neighbours": (KNeighborsClassifier(15), 10),
}
BOUNDS = {
    "fpr<=0.05": lambda labels, flagged: flagged[~labels].mean() <= 0.05,
    "recall>=0.9": lambda labels, flagged: flagged[labels].mean() >= 0.9,
    "precision>=0.8": lambda labels, flagged: labels[flagged].mean() >= 0.8,
}


def _draw(random, labels):
    return random.normal(size=(len(labels), len(SHIFTS))) + labels[:, None] * SHIFTS, labels


@cache
def _test_set():
    return _draw(np.random.default_rng(1), np.arange(TEST_ROWS) < PREVALENCE * TEST_ROWS)


def _trial(estimator, bound, random):
    """Whether the bound is broken, and whether it was refused."""
    try:
        model = ThresholdClassifier(estimator, require=bound).fit(*_draw(random, random.random(ROWS) < PREVALENCE))
    except cl.Infeasible:
        return [False, True]
    features, labels = _test_set()
    return [not BOUNDS[bound](labels, model.predict(features)), False]


def estimators(repeats):
    rows = []
    for title, (estimator, fewer) in MODELS.items():
        for bound in BOUNDS:
            broken, refused = repeated(partial(_trial, estimator, bound), max(1, repeats // fewer)).T
            share_broken = judged(f"{title}, {bound}", broken, most=0.05)
            rows.append([title, f"`{bound}`", len(broken), share_broken, f"{refused.mean():.3f}"])
    return table([f"Model, on {ROWS:,} rows", "Requirement", "Fits", "Broken", "Infeasible"], rows)
