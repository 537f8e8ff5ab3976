"""How often the intervals and guarantees of the metrics by value fail, for log-normal amounts."""

from functools import partial

import numpy as np
from harness import judged, repeated
from pages import table
from scipy.stats import norm
from worlds import Binormal

import cutline as cl

WORLD, CUT = Binormal(float(norm.cdf(np.sqrt(2))), 0.2), 1.0
BOUNDS = {"value_recall": 0.8, "value_precision": 0.6}


def _true_shares(cut, shift, prevalence):
    """Weighing a normal score by a log-normal amount shifts its mean by their covariance."""
    found, held = prevalence * norm.sf(cut - shift - WORLD.gap), (1 - prevalence) * norm.sf(cut - shift)
    return {"value_recall": found / prevalence, "value_precision": found / (found + held)}


def _trial(rows, sigma, correlation, design, random):
    options, own_noise = {}, random.normal(size=2 * rows)
    if design == "clusters":
        label, score, options["cluster"] = WORLD.draw_clustered(random, rows // 4, 4)
        own_noise = (own_noise[options["cluster"]] + random.normal(size=len(label))) / np.sqrt(2)
    else:
        label, score = WORLD.draw(random, rows)
    if design == "weights":
        options["weight"] = random.lognormal(0, 0.7, rows)
    if design == "prevalence 0.1":
        options["prevalence"] = 0.1
    latent = WORLD.latent(score)
    log_amount = correlation * (latent - WORLD.gap * label) + np.sqrt(1 - correlation**2) * own_noise[: len(label)]
    options["value"] = np.exp(sigma * log_amount)
    truth = partial(_true_shares, shift=sigma * correlation, prevalence=options.get("prevalence", WORLD.prevalence))

    result, outcomes = cl.evaluate(label, latent, threshold=CUT, **options), []
    for name, bound in BOUNDS.items():
        outcomes.append(result[name].low <= truth(CUT)[name] <= result[name].high)
        try:
            threshold = cl.choose(label, latent, require=f"{name}>={bound}", **options).threshold
            outcomes += [truth(threshold)[name] < bound, False]
        except cl.Infeasible:
            outcomes += [False, True]
    return outcomes


def values(repeats):
    settings = [
        (1000, 1, 0, "plain"),
        (5000, 1.5, 0, "plain"),
        (5000, 2, 0, "plain"),
        (5000, 1.5, -0.5, "plain"),
        (5000, 1.5, 0.5, "plain"),
        (10_000, 2, -0.5, "plain"),
        *((5000, 1.5, -0.3, design) for design in ("weights", "clusters", "prevalence 0.1")),
    ]
    lines = []
    for rows, sigma, correlation, design in settings:
        title = f"{rows:,} rows, sigma {sigma}, correlation {correlation}, {design}"
        outcomes = repeated(partial(_trial, rows, sigma, correlation, design), repeats // 2).T.reshape(2, 3, -1)
        lines.append([title])
        for name, (covered, broken, refused) in zip(BOUNDS, outcomes, strict=True):
            lines[-1] += [
                judged(f"{title}, {name} covers", covered, 0.93),
                judged(f"{title}, {name} broken", broken, most=0.05),
                f"{refused.mean():.3f}",
            ]
    headers = [(f"`{name}` covers", f"`>={bound}` broken", "Infeasible") for name, bound in BOUNDS.items()]
    return table(["Data", *headers[0], *headers[1]], lines)
