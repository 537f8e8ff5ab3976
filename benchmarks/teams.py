"""How often the guarantees of a review band, of abstention, and by group or label are broken, and what they cost."""

from functools import cache, partial

import numpy as np
from harness import judged, repeated
from pages import table
from worlds import Binormal, multiclass

import cutline as cl

WORLD, CLASS_SHARES = Binormal(0.95, 0.2), np.array([0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
GROUPS = {"a": Binormal(0.95, 0.2), "b": Binormal(0.85, 0.1), "c": Binormal(0.9, 0.4)}


def _true(world, threshold):
    return world.counts(np.inf if threshold is None else world.latent(threshold))


def _both_ways(judge, *arguments, **options):
    """Whether the guaranteed and the in-sample choice break their bounds, and the share of the ideal that is kept."""
    try:
        sure, bold = (judge(cl.choose(*arguments, **options, in_sample=way)) for way in (False, True))
    except cl.Infeasible:
        return np.nan, np.nan, np.nan
    return sure[0], bold[0], sure[1]


def _band_trial(flag_bound, rows, random):
    def judge(choice):
        flag, review = _true(WORLD, choice.threshold), _true(WORLD, choice.review_threshold)
        missed = flag.fpr > 0.02 if flag_bound.startswith("fpr") else flag.precision < 0.9
        return missed or review.recall < 0.95, np.nan

    return _both_ways(judge, *WORLD.draw(random, rows), require=flag_bound, review="recall>=0.95")


def _draw(task, random, rows):
    return WORLD.draw(random, rows) if task == "binary" else multiclass(random, rows, CLASS_SHARES)


@cache
def _population(task):
    """Top scores in order, and the accuracy of deciding from each of them up."""
    label, score = _draw(task, np.random.default_rng(0), 2_000_000)
    top = np.maximum(score, 1 - score) if task == "binary" else score.max(axis=1)
    # The scores are calibrated, so the mean top score is the accuracy, without the noise of the labels.
    top = np.sort(top)
    return top, np.cumsum(top[::-1])[::-1] / np.arange(len(label), 0, -1)


def _abstention_trial(task, floor, rows, random):
    top, accuracy = _population(task)

    def judge(choice):
        place = min(top.searchsorted(choice.threshold), len(top) - 1)
        return accuracy[place] < floor, (len(top) - place) / (accuracy >= floor).sum()

    return _both_ways(judge, *_draw(task, random, rows), abstain=True, require=f"accuracy>={floor}")


def _group_trial(name, rows, random):
    label, score = map(np.concatenate, zip(*(world.draw(random, rows) for world in GROUPS.values()), strict=True))

    def judge(choice):
        counts = _true(GROUPS[name], choice.threshold[name])
        return counts.recall < 0.9 if name == "c" else counts.fpr > 0.05, np.nan

    per = np.repeat(list(GROUPS), rows)
    return _both_ways(judge, label, score, per=per, require=["fpr<=0.05", "c:recall>=0.9"])


def teams(repeats):
    settings = [
        *(
            (f"`{bound}`, review `recall>=0.95`", rows, partial(_band_trial, bound), None)
            for bound in ("fpr<=0.02", "precision>=0.9")
            for rows in (1000, 5000)
        ),
        *(
            (f"Abstain, {task}, `accuracy>={floor}`", rows, partial(_abstention_trial, task, floor), least)
            for task, floor, rows, least in [
                ("multiclass", 0.95, 300, 0),
                ("multiclass", 0.95, 3000, 0.88),
                ("multiclass", 0.99, 3000, 0),
                ("binary", 0.95, 3000, 0.88),
                ("binary", 0.99, 30_000, 0),
            ]
        ),
        ("One of three groups, `fpr<=0.05`", 1000, partial(_group_trial, "b"), None),
        ("A group's own bound, `c:recall>=0.9`", 1000, partial(_group_trial, "c"), None),
    ]
    lines = []
    for title, rows, trial, least in settings:
        broken, in_sample, kept = repeated(partial(trial, rows), repeats).T
        kept = "" if least is None else judged(f"{title}, coverage kept", kept, least)
        figures = [judged(title, broken, most=0.05), f"{np.nanmean(in_sample):.3f}", f"{np.isnan(broken).mean():.3f}"]
        lines.append([title, f"{rows:,}", *figures, kept])
    return table(["Rule", "Rows", "Broken", "Broken in-sample", "Infeasible", "Ideal coverage kept"], lines)
