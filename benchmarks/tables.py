"""Coverage and width of net benefit and of the bands' rates, and how often a sound band is called miscalibrated."""

from functools import partial
from multiprocessing import Pool

import numpy as np
from harness import judged, repeated
from intervals import ENOUGH_ERRORS, Outcome, drawn_worlds, summarised
from pages import table
from random_worlds import BinaryWorld
from worlds import Binormal

import cutline as cl

ALONG_THE_CURVE = (0.05, 0.2, 0.5, 0.9)
GRADES = 5


def _sample_options(options):
    return {name: options[name] for name in ("weight", "cluster", "prevalence") if name in options}


def _truths(world):
    """The grades' edges, and for each figure its true value and the rows expected in its smallest cell."""
    label, score, mass, _ = world._population
    sampled, truths = world.rows * world._sampled_shares, {}
    for name, threshold in {"net_benefit": world.threshold, **{f"curve {t}": t for t in ALONG_THE_CURVE}}.items():
        flagged = score >= threshold
        gain = mass @ (flagged * np.where(label, 1, -threshold / (1 - threshold)))
        truths[name] = gain, np.bincount(3 - label - 2 * flagged, sampled, 4).min()
    order = score.argsort()
    edges = score[order][mass[order].cumsum().searchsorted(np.arange(1, GRADES) / GRADES)]
    for grade in range(GRADES):
        if (inside := edges.searchsorted(score, "right") == grade).any():
            truths[f"grade {grade}"] = (
                mass @ (inside & label) / (mass @ inside),
                np.bincount(label[inside], sampled[inside], 2).min(),
            )
    return edges, truths


def _figures(world, edges, random):
    label, score, options = world.draw(random)
    if label.min() == label.max():
        return {}
    grades = edges.searchsorted(score, "right")
    result = cl.evaluate(label, score, threshold=world.threshold, bands=grades, **_sample_options(options))
    gain, curve = result["net_benefit"], result.curve("decision").select("net_benefit", "low", "high").rows()
    figures = {"net_benefit": (gain.value, gain.low, gain.high)}
    figures |= {f"curve {threshold}": curve[round(100 * threshold) - 1] for threshold in ALONG_THE_CURVE}
    return figures | {
        f"grade {band.name}": (band.rate.value, band.rate.low, band.rate.high) for band in result.record.bands
    }


def _outcomes(repeats, seed, world):
    random, (edges, truths) = np.random.default_rng(seed), _truths(world)
    samples, outcomes = [_figures(world, edges, random) for _ in range(repeats)], []
    for name, (true, fewest) in truths.items():
        value, low, high = np.array([sample[name] for sample in samples if name in sample]).reshape(-1, 3).T
        if 4 * (given := ~np.isnan(low)).sum() >= repeats:
            coverage = np.mean((low[given] <= true + 1e-9) & (true - 1e-9 <= high[given]))
            width = np.median((high - low)[given]) / (3.92 * np.std(value)) if fewest >= ENOUGH_ERRORS else np.nan
            outcomes.append(Outcome(world, name, int(given.sum()), float(coverage), float(width)))
    return outcomes


def _confirmed(repeats, numbered):
    seed, world = numbered
    outcomes = _outcomes(repeats, [seed, 0], world)
    if any(outcome.undercovers for outcome in outcomes):
        outcomes = _outcomes(3 * repeats, [seed, 1], world)
    vars(world).pop("_population", None), vars(world).pop("_sampled_shares", None)
    return outcomes


def random_tables(repeats, settings=60):
    worlds = drawn_worlds(BinaryWorld, settings, 2027, lambda world: world.rows < 10_000)
    with Pool() as pool:
        parts = pool.map(partial(_confirmed, repeats // 5), list(enumerate(worlds)), chunksize=1)
    families = {"net_benefit": "`net_benefit`", "curve": "Along the decision curve", "grade": "A band's rate"}
    return summarised(parts, repeats // 5, lambda name: families[name.split()[0]])


def _band_trial(design, random):
    """Whether a sound model has the finding, and whether one has it whose fourth grade in ten states a tenth."""
    world, options = Binormal(0.8, 0.05), {}
    if design == "clusters":
        label, score, options["cluster"] = world.draw_clustered(random, 1000, 5)
    else:
        label, score = world.draw(random, 5000 if design == "plain" else 25_000)
    if design in ("weights by class", "prevalence"):
        kept = label | (random.random(len(label)) < 0.1)
        label, score = label[kept], score[kept]
        options = {"prevalence": 0.05} if design == "prevalence" else {"weight": np.where(label, 1, 10)}
    grades = np.searchsorted(world.probability(np.linspace(-1.25, 1.5, 9)), score)
    results = (
        cl.evaluate(label, score, bands=10, **options),
        cl.evaluate(label, np.where(grades == 6, score / 10, score), bands=grades, **options),
    )
    return [any(finding.code == "miscalibrated-band" for finding in result.findings) for result in results]


def band_findings(repeats):
    rows = []
    for design in ("plain", "weights by class", "prevalence", "clusters"):
        sound, faulty = repeated(partial(_band_trial, design), repeats).T
        rows.append(
            [
                design,
                judged(f"sound bands, {design}", sound, most=0.01),
                judged(f"faulty band, {design}", faulty, least=0.9),
            ]
        )
    return table(["Sample", "Fires on a sound model", "Fires where one grade states a tenth of its rate"], rows)
