"""How often a gate, a check or a finding says what is not so."""

from functools import partial

import numpy as np
from harness import judged, repeated
from pages import table
from random_worlds import ClassWorld, log_uniform
from scipy.special import expit, logit, ndtri
from worlds import Binormal

import cutline as cl

SIZES = (4, 10, 30, 100, 300, 1000, 5000)


def _labels(random, rows, prevalence):
    """At least two rows of each class."""
    positives = np.clip(random.binomial(rows, prevalence), 2, rows - 2)
    return np.arange(rows) < positives


def _noisier(old_auc, new_auc, random, label):
    common = random.normal(size=len(label))
    return [
        expit(0.9 * common + np.sqrt(0.19) * random.normal(size=len(label)) + (label - 0.5) * ndtri(auc) * np.sqrt(2))
        for auc in (old_auc, new_auc)
    ]


def _failing(share, on_positives, random, label):
    """The candidate is the baseline, but for a few rows of one class that get the most wrong score."""
    old, new = _noisier(0.95, 0.95, random, label)[0], random.normal(0, 1e-3, len(label))
    failed = (label == on_positives) & (random.random(len(label)) < share)
    return old, np.where(failed, float(not on_positives), expit(logit(old) + new))


def _gate_trial(models, metric, margin, rows, random):
    label = _labels(random, rows, 0.3)
    try:
        return (
            cl.compare(label, dict(zip("ab", models(random, label), strict=True)), gate=metric, margin=margin).gate
            == "pass"
        )
    except cl.InputError:
        return False


def gates(repeats):
    candidates = [
        ("AUC 0.99 falls to 0.975", partial(_noisier, 0.99, 0.975), ["roc_auc", "average_precision", "accuracy"]),
        ("AUC 0.8 falls to 0.77", partial(_noisier, 0.8, 0.77), ["roc_auc", "f1", "brier"]),
        ("3% of the positives get score 0", partial(_failing, 0.03, True), ["roc_auc", "recall", "log_loss"]),
        ("1% of the negatives get score 1", partial(_failing, 0.01, False), ["average_precision"]),
    ]
    lines = []
    for title, models, metrics in candidates:
        random = np.random.default_rng(0)
        label = _labels(random, 2_000_000, 0.3)
        old, new = (cl.evaluate(label, scores) for scores in models(random, label))
        for metric in metrics:
            # The hardest case: the candidate is only just worse than the margin allows.
            margin = 0.97 * abs(new[metric].value - old[metric].value)
            trials = (repeated(partial(_gate_trial, models, metric, margin, rows), repeats // 4) for rows in SIZES)
            passes = [judged(f"gate, {title}, {metric}", own, most=0.05) for own in trials]
            lines.append([title, f"`{metric}`", f"{margin:.3f}", *passes])
    return table(["Candidate", "Gate", "Margin", *(f"{rows:,} rows" for rows in SIZES)], lines)


WORLD, THRESHOLD = Binormal(0.95, 0.3), 0.4


def _check_trial(policy, design, rows, random):
    if design == "cluster":
        label, score, column = WORLD.draw_clustered(random, max(2, rows // 4), 4)
    else:
        label, score, column = *WORLD.draw(random, rows), random.lognormal(0, 1, rows)
    return cl.check(policy, label, score, **({design: column} if design else {})).status == "holds"


def checks(repeats):
    document = cl.choose(*WORLD.draw(np.random.default_rng(0), 1000)).policy.to_dict()
    truth, lines = WORLD.truth(THRESHOLD), []
    for metric, design in [
        *((name, "") for name in ("recall", "precision", "f1", "mcc")),
        ("recall", "weight"),
        ("precision", "cluster"),
    ]:
        bound = f"{metric}>={truth[metric] + 0.001:.3f}"
        policy = cl.Policy.from_dict(document | {"threshold": THRESHOLD, "requirements": [bound], "expected": {}})
        trials = (repeated(partial(_check_trial, policy, design, rows), repeats // 4) for rows in SIZES)
        holds = [judged(f"check, {bound}, {design}", own, most=0.05) for own in trials]
        lines.append([f"`{bound}`", f"{truth[metric]:.3f}", f"{design}s" if design else "plain", *holds])
    return table(["Bound", "True value", "Data", *(f"{rows:,} rows" for rows in SIZES)], lines)


def _confidence_trial(task, factor, sizes, random):
    rows = round(log_uniform(random, *sizes))
    if task == "binary":
        label, score = Binormal(random.uniform(0.7, 0.98), log_uniform(random, 0.03, 0.5)).draw(random, rows)
        score = expit(factor * logit(score))
    else:
        classes, power, signal = round(log_uniform(random, 3, 30)), random.uniform(0, 1), random.uniform(1, 3)
        label, score, _ = ClassWorld(task, rows, classes, power, signal, factor, "plain").draw(random)
    codes = {finding.code for finding in cl.evaluate(label, score).findings}
    named = (
        {"over-confident"}
        if factor > 1
        else {"under-confident"}
        if factor < 1
        else {"over-confident", "under-confident"}
    )
    return [bool(codes & named), "prediction-bias" in codes]


def findings(repeats):
    lines = []
    for task in ("binary", "multiclass", "multilabel"):
        confidence, bias = repeated(partial(_confidence_trial, task, 1, (30, 20_000)), repeats // 2).T
        found = [
            repeated(partial(_confidence_trial, task, factor, (1000, 5000)), repeats // 10)[:, 0]
            for factor in (4, 1 / 3)
        ]
        quiet = [judged(f"{task}, calibrated", own, most=0.05) for own in (confidence, bias)]
        lines.append([task, *quiet, *(judged(f"{task}, miscalibrated", own, 0.9) for own in found)])
    headers = ["Task", "Calibrated: either finding", "Calibrated: `prediction-bias`", "Logits x 4: `over-confident`"]
    return table([*headers, "Logits / 3: `under-confident`"], lines)
