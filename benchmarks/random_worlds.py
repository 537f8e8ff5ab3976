"""Populations and sampling designs drawn at random, each with its true metrics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

import cutline as cl

MAX_FPR = 0.2
DESIGNS = ("plain", "weights by class", "prevalence", "score strata", "weights by score", "random weights", "clusters")
_GRID = np.linspace(-6, 6, 100_001)


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def uneven_clusters(random, rows, size, unevenness):
    """Each row's cluster, for about `rows` rows in clusters of log-normal size."""
    sizes = random.lognormal(np.log(size) - unevenness**2 / 2, unevenness, max(10, round(rows / size)))
    return np.repeat(np.arange(len(sizes)), np.ceil(sizes).astype(int))


def shared_noise(random, cluster, correlation, width=()):
    """Standard normal values, correlated within each cluster."""
    common = random.normal(size=(cluster[-1] + 1, *width))[cluster]
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * random.normal(size=common.shape)


@dataclass(frozen=True)
class BinaryWorld:
    """Negatives have the latent score N(0, 1) and positives N(gap, spread), rounded to `step` where that is not 0."""

    rows: int
    prevalence: float
    auc: float
    spread: float
    step: float
    cut: float
    """The threshold, from 0 at the negatives' mean to 1 at the positives'."""
    boundary: float
    """Where the sampling rate changes, on the same scale."""
    design: str
    ratio: float
    """The heaviest weight over the lightest, or the mean size of a cluster."""
    unevenness: float
    correlation: float
    cost_sigma: float

    @classmethod
    def at_random(cls, random):
        while True:
            cut = random.uniform(0.2, 0.9)
            design = random.choice(DESIGNS, p=[0.34, 0.1, 0.06, 0.12, 0.1, 0.08, 0.2])
            world = cls(
                rows=round(log_uniform(random, 30, 100_000)),
                prevalence=float(expit(random.uniform(logit(0.001), logit(0.9)))),
                auc=1 - log_uniform(random, 0.0001 if random.random() < 0.5 else 0.03, 0.5),
                spread=1.0 if random.random() < 0.4 else log_uniform(random, 1 / 3, 3),
                step=0.0 if random.random() < 0.7 else random.uniform(0.2, 1),
                cut=cut,
                boundary=cut if random.random() < 0.5 else random.uniform(0.2, 0.9),
                design=str(design),
                ratio=log_uniform(random, 2, 20 if design == "clusters" else 200),
                unevenness=random.uniform(0.5, 1.5 if design == "clusters" else 1.2),
                correlation=random.uniform(0.05, 0.7),
                cost_sigma=float(random.choice([0.5, 1, 1.5, 2])),
            )
            if world.expected_cells.reshape(2, 2).sum(axis=0).min() >= 3 and world._heavy_rows >= 10:
                return world

    def __str__(self):
        design = {
            "plain": "",
            "random weights": f"log-normal weights (sigma {self.unevenness:.1f})",
            "clusters": f"clusters of about {self.ratio:.0f} (sigma {self.unevenness:.1f})",
        }.get(self.design, f"{self.design} (1 to {self.ratio:.0f})")
        spread = "" if self.spread == 1 else f"spread {self.spread:.1f}"
        parts = [f"{self.rows:,} rows", f"{self.prevalence:.1%} positive", f"AUC {self.auc:.4g}", spread, design]
        return ", ".join(filter(None, [*parts, "ties" if self.step else ""]))

    @property
    def gap(self):
        return ndtri(self.auc) * np.hypot(1, self.spread)

    def _probability(self, latent):
        return expit(max(self.gap, 0.1) * (latent - self.gap / 2) + logit(self.prevalence))

    @property
    def threshold(self):
        return float(self._probability(self.cut * self.gap))

    def _latent(self, label, noise):
        latent = np.where(label, self.gap + self.spread * noise, noise)
        return (latent / self.step).round() * self.step if self.step else latent

    @cached_property
    def _population(self):
        """Labels, probabilities, shares of the population and sampling weights on a fine grid."""
        label, noise = np.repeat([True, False], len(_GRID)), np.tile(_GRID, 2)
        latent = self._latent(label, noise)
        mass = np.exp(-(noise**2) / 2) * np.where(label, self.prevalence, 1 - self.prevalence)
        below = self.boundary * self.gap - latent
        by_class = np.where(label == (self.prevalence < 0.5), 1, self.ratio)
        weight = {
            "weights by class": by_class,
            "prevalence": by_class,
            "score strata": np.where(below > 0, self.ratio, 1),
            "weights by score": self.ratio ** ndtr(below),
        }.get(self.design, np.ones(len(label)))
        return label, self._probability(latent), mass / mass.sum(), weight

    @cached_property
    def _sampled_shares(self):
        *_, mass, weight = self._population
        return mass / weight / (mass / weight).sum()

    @cached_property
    def expected_cells(self):
        """How many rows of a sample are expected to be TP, FP, FN and TN."""
        label, score, *_ = self._population
        return self.rows * np.bincount(3 - label - 2 * (score >= self.threshold), self._sampled_shares, 4)

    @property
    def _heavy_rows(self):
        """How many rows come from the thinly sampled part of the population. With none, nothing speaks for it."""
        *_, mass, weight = self._population
        return self.rows * self._sampled_shares[weight >= 0.999 * (mass @ weight)].sum()

    def expected_errors(self, record, truth):
        """Rows in the smallest of the four cells or, for a ranking, the misordered share of the smaller class."""
        if record.needs == "ranking":
            return self.expected_cells.reshape(2, 2).sum(axis=0).min() * (1 - truth["roc_auc"])
        return self.expected_cells.min()

    def truth(self):
        """Every metric of the population, with totals per unit of weight and a miss costing 1 on average."""
        label, score, mass, _ = self._population
        options = {"threshold": self.threshold, "max_fpr": MAX_FPR, "cost_fp": 0.05, "cost_fn": 1}
        return cl.evaluate(label, score, weight=mass, **options).to_flat_dict()

    def draw(self, random):
        """Labels, scores and the options that describe the sample."""
        options = {"threshold": self.threshold, "max_fpr": MAX_FPR, "cost_fp": 0.05}
        if self.design == "clusters":
            cluster = options["cluster"] = uneven_clusters(random, self.rows, self.ratio, self.unevenness)
            label = shared_noise(random, cluster, self.correlation) < ndtri(self.prevalence)
            score = self._probability(self._latent(label, shared_noise(random, cluster, self.correlation)))
        else:
            places = self._sampled_shares.cumsum()[:-1].searchsorted(np.sort(random.random(self.rows)))
            label, score, _, weight = (column[places] for column in self._population)
            if self.design == "prevalence" and 0 < label.sum() < self.rows:
                options["prevalence"] = self.prevalence
            elif self.design == "random weights":
                options["weight"] = random.lognormal(0, self.unevenness, self.rows)
            elif self.design != "plain":
                options["weight"] = weight
        options["cost_fn"] = random.lognormal(-(self.cost_sigma**2) / 2, self.cost_sigma, len(label))
        return label, score, options


@dataclass(frozen=True)
class ClassWorld:
    """Classes or labels whose shares fall as a power of their rank. A true class's latent score is `signal` higher."""

    task: str
    rows: int
    classes: int
    power: float
    signal: float
    sharpness: float
    """What the calibrated logits are multiplied by."""
    design: str

    @classmethod
    def at_random(cls, random):
        while True:
            world = cls(
                task="multiclass" if random.random() < 0.7 else "multilabel",
                rows=round(log_uniform(random, 30, 30_000)),
                classes=round(log_uniform(random, 3, 200)),
                power=0.0 if random.random() < 0.25 else random.uniform(0.3, 1.5),
                signal=random.uniform(0.5, 5.2),
                sharpness=1.0 if random.random() < 0.6 else log_uniform(random, 0.5, 2),
                design=str(random.choice(["plain", "random weights", "clusters"], p=[0.7, 0.15, 0.15])),
            )
            if world.rows * world.shares.min() >= 1 and world.rows * world.classes <= 300_000:
                return world

    def __str__(self):
        kind = "classes" if self.task == "multiclass" else "labels"
        parts = [
            f"{self.rows:,} rows",
            f"{self.classes} {kind}",
            f"the rarest with {self.rows * self.shares.min():.0f} rows",
            f"AUC {ndtr(self.signal / np.sqrt(2)):.4g}",
            "" if self.sharpness == 1 else f"logits x {self.sharpness:.1f}",
            "" if self.design == "plain" else self.design,
        ]
        return ", ".join(filter(None, parts))

    @property
    def shares(self):
        falling = np.arange(1, self.classes + 1) ** -self.power
        return falling / falling.sum() if self.task == "multiclass" else falling * min(0.4, 3 / falling.sum())

    def _scores(self, truth, noise):
        evidence = self.signal * (noise + self.signal * truth)
        if self.task == "multiclass":
            return softmax(self.sharpness * (evidence + np.log(self.shares)), axis=1)
        return expit(self.sharpness * (evidence - self.signal**2 / 2 + logit(self.shares)))

    def draw(self, random, rows=None, design=None):
        rows, design, options = rows or self.rows, design or self.design, {}
        cluster, correlation = np.arange(rows), 0.0
        if design == "clusters":
            cluster = options["cluster"] = uneven_clusters(random, rows, 4, 1)
            correlation = 0.4
        elif design == "random weights":
            options["weight"] = random.lognormal(0, 0.8, rows)
        noise, common = (
            shared_noise(random, cluster, correlation, (self.classes,)),
            shared_noise(random, cluster, correlation),
        )
        if self.task == "multiclass":
            label = self.shares.cumsum()[:-1].searchsorted(ndtr(common))
            return label, self._scores(label[:, None] == np.arange(self.classes), noise), options
        label = 0.5 * common[:, None] + np.sqrt(0.75) * random.normal(size=noise.shape) < ndtri(self.shares)
        return label, self._scores(label, noise), options

    def expected_errors(self, record, truth):
        """Rows that the metric finds wrong: those decided wrongly, or the share by which a ranking falls short."""
        if record.needs == "decisions" or record.name in ("brier", "log_loss", "hamming_loss", "f1_samples"):
            return self.rows * min(
                1 - truth["recall_micro"], 1 - truth.get("precision_micro", 0), truth["recall_micro"]
            )
        value = truth.get("ranking_loss") if record.name == "coverage_error" else truth[record.name]
        return self.rows * min(value, 1 - value)

    def truth(self):
        """The metrics of a sample at least 40 times as large."""
        rows = min(1_500_000, 12_000_000 // self.classes)
        label, score, _ = self.draw(np.random.default_rng(1), rows, "plain")
        return cl.evaluate(label, score).to_flat_dict()
