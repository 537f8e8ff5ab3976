"""Slow, obvious versions of what cutline computes, and seeded data to try them on. Nothing here imports cutline."""

from fractions import Fraction
from itertools import permutations
from math import isnan, nan, sqrt

import numpy as np
import pytest

EPSILON = np.finfo(float).eps


def close(expected, tolerance=1e-9):
    return pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)


def values_of(result, names=None):
    return {name: result[name].value for name in names or result.metrics}


def cells_of(confusion):
    return confusion.tp, confusion.fp, confusion.fn, confusion.tn


def codes_of(result):
    return {finding.code for finding in result.findings}


def message_of(result, code):
    (message,) = (finding.message for finding in result.findings if finding.code == code)
    return message


def binary_sample(rows, *, seed=0, share=0.3, separation=1.5, decimals=None):
    """Labels, and calibrated probabilities from two normal classes."""
    random = np.random.default_rng(seed)
    labels = random.random(rows) < share
    signal = random.normal(separation * labels)
    scores = 1 / (1 + np.exp(-(separation * signal - separation**2 / 2 + np.log(share / (1 - share)))))
    return labels, scores if decimals is None else scores.round(decimals).clip(10.0**-decimals, 1 - 10.0**-decimals)


def noisier(scores, noise, seed=1):
    logits = np.log(scores / (1 - scores)) + np.random.default_rng(seed).normal(0, noise, np.shape(scores))
    return 1 / (1 + np.exp(-logits))


def class_sample(rows, classes=3, *, seed=0, separation=1.5):
    random = np.random.default_rng(seed)
    shares = np.linspace(2, 1, classes) / np.linspace(2, 1, classes).sum()
    labels = random.choice(classes, rows, p=shares)
    powers = shares * np.exp(separation * random.normal(separation * np.eye(classes)[labels]))
    return labels, powers / powers.sum(axis=1, keepdims=True)


def label_sample(rows, labels=3, *, seed=0, **options):
    columns = [binary_sample(rows, seed=100 * seed + k, share=0.5 - 0.3 * k / labels, **options) for k in range(labels)]
    return tuple(np.column_stack(part) for part in zip(*columns, strict=True))


def ratio(top, bottom):
    return top / bottom if bottom else nan


def weights_of(labels, weights):
    return np.ones(len(labels)) if weights is None else np.asarray(weights, float)


def count_cells(labels, flags, weights=None):
    labels, flags, weights = np.asarray(labels, bool), np.asarray(flags, bool), weights_of(labels, weights)
    return tuple(
        float(weights[cell].sum()) for cell in (labels & flags, ~labels & flags, labels & ~flags, ~labels & ~flags)
    )


def decision_metrics(tp, fp, fn, tn, costs=None):
    total = tp + fp + fn + tn
    recall, fpr, precision = ratio(tp, tp + fn), ratio(fp, fp + tn), ratio(tp, tp + fp)
    specificity, fnr = ratio(tn, tn + fp), ratio(fn, fn + tp)
    chance_errors = (tp + fp) * (fp + tn) + (tn + fn) * (tp + fn)
    found = {
        "accuracy": (tp + tn) / total,
        "balanced_accuracy": (recall + specificity) / 2,
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "fpr": fpr,
        "fnr": fnr,
        "npv": ratio(tn, tn + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "kappa": 1 - ratio((fp + fn) * total, chance_errors),
        "youden": recall - fpr,
        "lift": ratio(precision, (tp + fn) / total),
        "lr_positive": ratio(recall, fpr),
        "lr_negative": ratio(fnr, specificity),
        "flag_rate": (tp + fp) / total,
        "flagged": tp + fp,
    }
    return found if costs is None else found | {"cost": costs[0] * fp + costs[1] * fn}


def wins(labels, scores):
    """A row for each positive and a column for each negative."""
    labels, scores = np.asarray(labels, bool), np.asarray(scores)
    positives, negatives = scores[labels][:, None], scores[~labels]
    return (positives > negatives) + (positives == negatives) / 2


def roc_auc(labels, scores, weights=None):
    labels, weights = np.asarray(labels, bool), weights_of(labels, weights)
    return ratio(
        weights[labels] @ wins(labels, scores) @ weights[~labels], weights[labels].sum() * weights[~labels].sum()
    )


def average_precision(labels, scores, weights=None):
    labels, scores, weights = np.asarray(labels, bool), np.asarray(scores), weights_of(labels, weights)
    flagged = scores >= scores[labels][:, None]
    return ratio(weights[labels] @ (flagged @ (weights * labels) / (flagged @ weights)), weights[labels].sum())


def roc_points(labels, scores, weights):
    flagged = scores >= np.unique(scores)[::-1, None]
    return [np.append(0, flagged @ (weights * side) / weights[side].sum()) for side in (~labels, labels)]


def ranking_metrics(labels, scores, weights, max_fpr):
    auc, widest, area = roc_auc(labels, scores, weights), nan, nan
    if not isnan(auc):
        fpr, recall = roc_points(labels, scores, weights)
        widest, area = np.abs(recall - fpr).max(), 0.0
        for left, right, low, high in zip(fpr, fpr[1:], recall, recall[1:], strict=False):
            if (width := min(right, max_fpr) - left) > 0:
                area += width * (low + (high - low) * width / (right - left) / 2)
    chance = max_fpr**2 / 2
    return {
        "roc_auc": auc,
        "gini": 2 * auc - 1,
        "ks": widest,
        "average_precision": average_precision(labels, scores, weights),
        "partial_auc_raw": area,
        "partial_auc_mcclish": (1 + (area - chance) / (max_fpr - chance)) / 2,
    }


def isotonic_fit(labels, scores, weights):
    pools = []
    for score in np.unique(scores):
        pools.append(scores == score)
        while (
            len(pools) > 1 and np.subtract(*(np.average(labels[own], weights=weights[own]) for own in pools[-2:])) > 0
        ):
            pools[-2:] = [pools[-2] | pools[-1]]
    return sum(pool * np.average(labels[pool], weights=weights[pool]) for pool in pools)


def logistic_fit(labels, features, offset, weights):
    coefficients = np.zeros(features.shape[1])

    def loss(trial):
        return weights @ np.logaddexp(0, (1 - 2 * labels) * (offset + features @ trial))

    for _ in range(100):
        fitted = np.exp(-np.logaddexp(0, -offset - features @ coefficients))
        curvature = features.T @ (features * (weights * fitted * (1 - fitted))[:, None])
        step = np.linalg.solve(curvature, features.T @ (weights * (labels - fitted)))
        while loss(coefficients + step) > loss(coefficients) * (1 + 1e-12):
            step /= 2
        coefficients += step
        if np.abs(step).max() < 1e-12:
            break
    return coefficients


def calibration_error(labels, scores, weights):
    bins = (scores[:, None] >= (np.arange(1, 10) / 10).astype(scores.dtype)).sum(axis=1)
    return sum(abs((weights * (scores - labels))[bins == place].sum()) for place in range(10)) / weights.sum()


def probability_metrics(labels, scores, weights):
    found = {
        "prediction_bias": np.average(scores - labels, weights=weights),
        "brier": np.average((scores - labels) ** 2, weights=weights),
        "log_loss": np.average(-np.log(np.where(labels, scores, 1 - scores).clip(EPSILON)), weights=weights),
        "calibration_slope": nan,
        "calibration_intercept": nan,
    }
    if labels.any() and not labels.all():
        logits, ones = np.log(scores / (1 - scores)), np.ones(len(scores))
        found["calibration_intercept"] = logistic_fit(labels, ones[:, None], logits, weights)[0]
        if (wins(labels, scores) == 0).any() and (wins(labels, scores) == 1).any():
            found["calibration_slope"] = logistic_fit(labels, np.column_stack([ones, logits]), 0, weights)[1]
    return found


def reliability_metrics(labels, scores, weights):
    share = np.average(labels, weights=weights)
    brier, best = (
        np.average((own - labels) ** 2, weights=weights) for own in (scores, isotonic_fit(labels, scores, weights))
    )
    return {
        "brier_miscalibration": brier - best,
        "brier_discrimination": share * (1 - share) - best,
        "brier_uncertainty": share * (1 - share),
        "ece": calibration_error(labels, scores, weights),
    }


def binary_metrics(labels, scores, weights=None, *, threshold=0.5, costs=(1, 4), max_fpr=0.37, reliability=True):
    """The scores lie strictly between 0 and 1."""
    labels, scores, weights = np.asarray(labels, bool), np.asarray(scores, float), weights_of(labels, weights)
    return (
        decision_metrics(*count_cells(labels, scores >= threshold, weights), costs)
        | ranking_metrics(labels, scores, weights, max_fpr)
        | probability_metrics(labels, scores, weights)
        | (reliability_metrics(labels, scores, weights) if reliability else {})
    )


def averages(name, values, support):
    values, kept = np.array(values), ~np.isnan(values)
    return {
        f"{name}_macro": ratio(values[kept].sum(), kept.sum()),
        f"{name}_weighted": ratio(values[kept] @ support[kept], support[kept].sum()),
    }


def averaged_metrics(truth, decided, scores, weights):
    """From matrices with a column for each class. `decided` may hold shares of a row."""
    cells = np.array(
        [weights @ own for own in (truth * decided, ~truth * decided, truth * (1 - decided), ~truth * (1 - decided))]
    )
    support, each, found = weights @ truth, [decision_metrics(*own) for own in cells.T.tolist()], {}
    pooled = decision_metrics(*cells.sum(axis=1).tolist())
    for name in ("precision", "recall", "f1"):
        values = [0 if isnan(own[name]) and size else own[name] for own, size in zip(each, support, strict=True)]
        found |= averages(name, values, support) | {f"{name}_micro": pooled[name]}
    for metric in (roc_auc, average_precision):
        values = [metric(*column, weights) for column in zip(truth.T, scores.T, strict=True)]
        micro = metric(truth.ravel(), scores.ravel(), np.repeat(weights, truth.shape[1]))
        found |= averages(metric.__name__, values, support) | {f"{metric.__name__}_micro": micro}
    return found


def top_k_credit(labels, scores, k):
    """The share of all ways to break ties that leave the true class among the first k."""
    own = scores[np.arange(len(labels)), labels][:, None]
    pairs = zip((scores > own).sum(axis=1).tolist(), (scores == own).sum(axis=1).tolist(), strict=True)
    return np.array([sum(above + place < k for place in range(tied)) / tied for above, tied in pairs])


def multiclass_metrics(labels, scores, weights=None):
    weights, truth = weights_of(labels, weights), labels[:, None] == np.arange(scores.shape[1])
    top = scores == scores.max(axis=1, keepdims=True)
    decided = top / top.sum(axis=1, keepdims=True)
    matrix = (truth * weights[:, None]).T @ decided / weights.sum()
    true_shares, decided_shares = matrix.sum(axis=1), matrix.sum(axis=0)
    excess, chance = matrix.trace() - true_shares @ decided_shares, true_shares @ decided_shares
    spreads = round(1 - true_shares @ true_shares, 14) * round(1 - decided_shares @ decided_shares, 14)
    pairs = [(first, np.isin(labels, (first, second))) for first, second in permutations(np.unique(labels), 2)]
    pair_aucs = [roc_auc(labels[rows] == first, scores[rows, first], weights[rows]) for first, rows in pairs]
    return averaged_metrics(truth, decided, scores, weights) | {
        "accuracy": matrix.trace(),
        "kappa": ratio(excess, round(1 - chance, 14)),
        "mcc": ratio(excess, sqrt(spreads)),
        "roc_auc_hand_till": ratio(sum(pair_aucs), len(pair_aucs)),
        "top_2_accuracy": np.average(top_k_credit(labels, scores, 2), weights=weights),
        "brier": np.average(((scores - truth) ** 2).sum(axis=1), weights=weights),
        "log_loss": np.average(-np.log(scores[truth].clip(EPSILON)), weights=weights),
    }


def row_metrics(truth, scores, decided):
    ranks = [(scores >= score).sum() for score in scores[truth]]
    true_ranks = [(scores[truth] >= score).sum() for score in scores[truth]]
    misordered = wins(truth, scores) < 1
    return {
        "hamming_loss": (truth != decided).mean(),
        "subset_accuracy": (truth == decided).all(),
        "f1_samples": ratio(2 * (truth & decided).sum(), truth.sum() + decided.sum()),
        "label_ranking_average_precision": np.divide(true_ranks, ranks).mean() if ranks else 1,
        "coverage_error": max(ranks, default=0),
        "ranking_loss": misordered.mean() if misordered.size else 0,
    }


def multilabel_metrics(truth, scores, threshold=0.5):
    """A function from the rows' weights to the metrics."""
    decided = scores >= threshold
    rows = [row_metrics(*row) for row in zip(truth, scores, decided, strict=True)]
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    def weighted(weights=None):
        weights = weights_of(truth, weights)
        means = {name: ratio(weights @ np.nan_to_num(own), weights @ ~np.isnan(own)) for name, own in columns.items()}
        return means | averaged_metrics(truth, decided * 1.0, scores, weights)

    return weighted


def hierarchical_metrics(paths, labels, decided, weights=None):
    """`paths` holds the set of nodes above and at each class, without the root."""
    sizes = [(len(paths[a] & paths[b]), len(paths[a]), len(paths[b])) for a, b in zip(labels, decided, strict=True)]
    shared, true, predicted = weights_of(labels, weights) @ np.array(sizes)
    return {
        "hierarchical_precision": shared / predicted,
        "hierarchical_recall": shared / true,
        "hierarchical_f1": 2 * shared / (true + predicted),
    }


def at_prevalence(labels, weights, prevalence):
    weights = weights_of(labels, weights)
    shares = np.where(labels, prevalence / weights[labels].sum(), (1 - prevalence) / weights[~labels].sum())
    return weights * shares * weights.sum()


def influences(metrics_of, weights, step=1e-6):
    """For each metric, its derivative by the logarithm of each row's weight."""
    centre = metrics_of(weights)
    nudged = [metrics_of(weights * (1 + step * row)) for row in np.eye(len(weights))]
    return {name: np.array([own[name] - value for own in nudged]) / step for name, value in centre.items()}


def standard_error(influence, clusters=None):
    return np.linalg.norm(influence if clusters is None else np.bincount(clusters, influence))


def delong_influence(labels, scores, weights=None):
    """Each row's placement among the other class, less the AUC, scaled so that squares add to DeLong's variance."""
    labels, weights = np.asarray(labels, bool), weights_of(labels, weights)
    placements, influence = np.empty(len(labels)), np.empty(len(labels))
    for side in (labels, ~labels):
        order = np.argsort(scores[~side], kind="stable")
        below = np.append(0, weights[~side][order].cumsum()) / weights[~side].sum()
        rank = sum(below[scores[~side][order].searchsorted(scores[side], end)] for end in ("left", "right")) / 2
        placements[side] = rank if side is labels else 1 - rank
        shares = weights[side] / weights[side].sum()
        influence[side] = shares * (placements[side] - shares @ placements[side]) / sqrt(1 - shares @ shares)
    return influence


def every_cut(labels, scores, weights=None):
    """The flags and counts at each threshold, from flagging nothing to flagging all."""
    scores = np.asarray(scores)
    cuts = [np.zeros(len(scores), bool), *(scores >= score for score in np.unique(scores)[::-1])]
    return [(flags, count_cells(labels, flags, weights)) for flags in cuts]


def best_cut(cuts, merit, allowed=lambda flags, cells: True):
    """The best flags, or None. Of equal optima the dominated go, and then the fewest flags win."""
    feasible = [(flags, cells) for flags, cells in cuts if allowed(flags, cells)]
    scored = [(merit(flags, cells), flags, cells) for flags, cells in feasible]
    scored = [own for own in scored if not isnan(own[0])]
    if not scored or not any(flags.any() for flags, _ in feasible):
        return None
    top = max(value for value, _, _ in scored)
    tied = [(flags, cells) for value, flags, cells in scored if value >= top - 1e-12]

    def is_dominated(cells):
        return any(other != cells and other[0] >= cells[0] and other[1] <= cells[1] for _, other in tied)

    return next(flags for flags, cells in tied if not is_dominated(cells))


def holm(p_values):
    ordered = sorted(p_values)
    return [min(1, max((len(ordered) - k) * ordered[k] for k in range(ordered.index(p) + 1))) for p in p_values]


def most_errors_allowed(rows, rate, risk):
    """The largest k with BinomCDF(k; rows, rate) <= risk, in exact arithmetic."""
    rate = Fraction(str(rate))
    term, total, errors = (1 - rate) ** rows, 0, -1
    while (total := total + term) <= risk:
        errors += 1
        term *= Fraction(rows - errors, errors + 1) * rate / (1 - rate)
    return errors
