"""Rows whose true probabilities are known, with scores that distort them."""

import numpy as np
from scipy.special import expit, softmax

DISTORTIONS = {
    "none": expit,
    "too sharp": lambda logits: expit(3 * logits),
    "timid and shifted": lambda logits: expit(0.4 * logits + 1),
    "squared": lambda logits: expit(logits) ** 2,
    "warped": lambda logits: expit(logits**3 / 8 + logits / 4),
    "rounded votes": lambda logits: expit(2 * logits).round(2),
    "points": lambda logits: (600 + 40 * logits).round().astype(int),
    "heavy tail": lambda logits: np.exp(3 * logits),
}


def binary(rows, distortion="too sharp", seed=0):
    """Labels, scores and the true probabilities."""
    random = np.random.default_rng(seed)
    logits = random.normal(-1, 1.6, rows)
    return random.random(rows) < expit(logits), DISTORTIONS[distortion](logits), expit(logits)


def multiclass(rows, classes=4, seed=0, *, factor=2.5, tilt=0.0):
    random = np.random.default_rng(seed)
    logits = random.normal(0, 1.5, (rows, classes))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return labels, softmax(factor * logits + tilt * np.arange(classes), axis=1), softmax(logits, axis=1)


def multilabel(rows, labels=3, seed=0):
    random = np.random.default_rng(seed)
    logits = random.normal(-1, 1.6, (rows, labels))
    scores = expit(logits * np.linspace(0.4, 3, labels) + np.linspace(1, -1, labels))
    return random.random(logits.shape) < expit(logits), scores, expit(logits)
