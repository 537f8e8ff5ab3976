"""Metrics of whether the scores can be read as chances."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from cutline.counts.arrays import Array
from cutline.messages import message
from cutline.metrics.decisions import NO_ROWS
from cutline.metrics.record import BIASED_UPWARD, metric

EPSILON = float(np.finfo(np.float64).eps)
LARGEST_LOSS = -float(np.log(EPSILON))
ECE_BINS = 10


class Forecasts(NamedTuple):
    """What the per-row losses are made from."""

    error: Array
    """The probability less the 0/1 label."""
    likelihood: Array
    """The probability given to the true class."""


class ForecastSummary(NamedTuple):
    """What the metrics of a whole set of forecasts are made from."""

    brier: float
    recalibrated_brier: float
    """The Brier score after the best rising transformation of the probabilities."""
    prevalence: float
    binned_errors: Array
    """Each bin's sum of errors, over the whole weight."""
    slope: float = np.nan
    intercept: float = np.nan


@metric(
    "probabilities",
    "mean probability - share of positives",
    undefined=NO_ROWS,
    better="ideal",
    range=(-1, 1),
    aliases=("bias",),
)
def prediction_bias(rows: Forecasts) -> Array:
    """Does the model expect as many positives as there are? Zero is needed for good probabilities, and not enough."""
    return rows.error


@metric(
    "probabilities",
    "the mean of (probability - label)^2; with several classes, summed over them",
    undefined=NO_ROWS,
    better="lower",
    aliases=("brier_score", "brier_score_loss"),
    symmetric=True,
)
def brier(rows: Forecasts) -> Array:
    """How far are the probabilities from what happened? It is miscalibration - discrimination + uncertainty."""
    return rows.error * rows.error


@metric(
    "probabilities",
    "brier - brier after isotonic recalibration",
    undefined=NO_ROWS,
    better="lower",
    no_interval=BIASED_UPWARD,
)
def brier_miscalibration(fit: ForecastSummary) -> Any:
    """How much of the Brier score would recalibrating remove? (Dimitriadis, Gneiting and Jordan 2021)"""
    return max(0.0, fit.brier - fit.recalibrated_brier)


@metric(
    "probabilities",
    "brier_uncertainty - brier after isotonic recalibration",
    undefined=NO_ROWS,
    range=(0, 0.25),
    no_interval=BIASED_UPWARD,
)
def brier_discrimination(fit: ForecastSummary) -> Any:
    """How much better than the base rate would the probabilities be, once recalibrated?"""
    return max(0.0, brier_uncertainty.function(fit) - fit.recalibrated_brier)


@metric(
    "probabilities",
    "share of positives x share of negatives",
    undefined=NO_ROWS,
    better="neither",
    range=(0, 0.25),
    no_interval=message("it describes the labels, and is given only to complete the Brier decomposition"),
)
def brier_uncertainty(fit: ForecastSummary) -> Any:
    """What Brier score does always stating the base rate get? It depends on the data alone."""
    return fit.prevalence * (1 - fit.prevalence)


@metric(
    "probabilities",
    "the mean of -ln(probability of the true class), clipped at 2.2e-16",
    undefined=NO_ROWS,
    better="lower",
    range=(0, inf),
    aliases=("logloss", "cross_entropy"),
    symmetric=True,
)
def log_loss(rows: Forecasts) -> Array:
    """How surprised is the model by what happened? It punishes a confident error far more than Brier does."""
    surprise: Array = 0 - np.log(np.maximum(rows.likelihood, EPSILON))
    return surprise


@metric(
    "probabilities",
    "the mean |mean probability - share of positives| over ten equal bins, weighted by their rows",
    undefined=NO_ROWS,
    better="lower",
    no_interval=BIASED_UPWARD,
    aliases=("expected_calibration_error",),
)
def ece(fit: ForecastSummary) -> Any:
    """By how much does a stated probability typically miss the real rate? With several classes, it judges the
    probability of the top one."""
    return np.abs(fit.binned_errors).sum(axis=0)


@metric(
    "probabilities",
    "b in the logistic fit label ~ a + b logit(probability)",
    undefined=message("the scores are constant, or separate the classes completely"),
    better="ideal",
    ideal=1.0,
    range=(-inf, inf),
    aliases=("slope",),
)
def calibration_slope(fit: ForecastSummary) -> Any:
    """Are the probabilities too extreme (below 1) or too timid (above 1)?"""
    return fit.slope


@metric(
    "probabilities",
    "a in the logistic fit label ~ a + logit(probability)",
    undefined=message("the rows are all of one class"),
    better="ideal",
    range=(-inf, inf),
    aliases=("intercept",),
)
def calibration_intercept(fit: ForecastSummary) -> Any:
    """What shift in log odds would remove the bias? Below 0, the probabilities run too high."""
    return fit.intercept


PER_ROW = (prediction_bias, brier, log_loss)
OF_THE_FIT = (brier_miscalibration, brier_discrimination, brier_uncertainty, ece)
