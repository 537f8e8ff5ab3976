"""Coverage and width of a metric at a bound, of differences between slices, and of the kappas of ordered classes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from harness import judged, repeated
from intervals import drawn_worlds, study
from pages import table
from random_worlds import BinaryWorld, log_uniform, shared_noise, uneven_clusters
from scipy.special import expit, logit, ndtri
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score

import cutline as cl


def _ends(estimate):
    return estimate.value, estimate.low, estimate.high


@dataclass(frozen=True)
class BoundWorld(BinaryWorld):
    """Each bound is a little looser than the population's rate at the world's threshold."""

    @cached_property
    def metrics(self):
        label, score, mass, _ = self._population
        at = cl.confusion(label, score, weight=mass, threshold=self.threshold)

        def bound(name, operator):
            odds = logit(np.clip(getattr(at, name), 1e-9, 1 - 1e-9)) + (0.2 if operator == "<=" else -0.2)
            return f"{name}{operator}{expit(odds):.12f}"

        return [
            f"recall at {bound('fpr', '<=')}",
            f"specificity at {bound('recall', '>=')}",
            f"precision at {bound('recall', '>=')}",
            f"recall at {bound('precision', '>=')}",
            f"recall at {bound('flag_rate', '<=')}",
            f"f1 at {bound('fpr', '<=')}",
        ]

    def truth(self):
        label, score, mass, _ = self._population
        result = cl.evaluate(label, score, weight=mass, metric=self.metrics)
        return {name: result[name].value for name in self.metrics} | {"cuts": result.to_dict()["metric_thresholds"]}

    def expected_errors(self, record, truth):
        """Rows in the smallest of the four cells, at the population's best threshold."""
        label, score, *_ = self._population
        flagged = score >= (truth["cuts"].get(record.name) or np.inf)
        return self.rows * np.bincount(2 * label + flagged, self._sampled_shares, 4).min()

    def draw(self, random):
        label, score, options = super().draw(random)
        return label, score, _design(options) | {"metric": self.metrics}


def _design(options):
    return {name: options[name] for name in ("threshold", "weight", "cluster", "prevalence") if name in options}


def _asked(label, score, options):
    result = cl.evaluate(label, score, **options)
    return {name: _ends(result[name]) for name in options["metric"]}


def at_bounds(repeats):
    worlds = drawn_worlds(BoundWorld, 60, 2027, lambda world: world.rows < 20_000)
    return study(worlds, _asked, repeats // 5, lambda name: f"`{re.sub('[0-9.]{3,}', 'x', name)}`")


CONTRASTED = ("roc_auc", "average_precision", "precision", "recall", "fpr", "f1", "prediction_bias", "brier")


@dataclass(frozen=True)
class SlicedWorld(BinaryWorld):
    """A third of the rows are in a slice whose positives score lower. Clusters have rows on both sides."""

    @staticmethod
    def _lowered(label, score):
        return np.where(label, expit(logit(score) - 0.4), score)

    def truth(self):
        label, score, mass, _ = self._population
        usual, lowered = (
            cl.evaluate(label, scores, weight=mass, threshold=self.threshold)
            for scores in (score, self._lowered(label, score))
        )
        ratio = lowered["flag_rate"].value / (usual["flag_rate"].value or np.nan)
        return {name: lowered[name] - usual[name] for name in CONTRASTED} | {"flag_rate ratio": ratio}

    def expected_errors(self, record, truth):
        return super().expected_errors(record, {"roc_auc": self.auc}) / 3

    def draw(self, random):
        label, score, options = super().draw(random)
        apart = random.random(len(label)) < 1 / 3
        return label, np.where(apart, self._lowered(label, score), score), _design(options) | {"by": apart * 1}


@dataclass(frozen=True)
class PairedWorld(SlicedWorld):
    """Each row is in both slices, as a patient is at two visits."""

    def __str__(self):
        return f"{super().__str__()}, each row in both slices"

    def expected_errors(self, record, truth):
        """Only the rows that are decided differently tell of a difference."""
        changed = self.expected_cells[[0, 2]].sum() * abs(truth["recall"])
        return min(changed, super().expected_errors(record, truth)) if record.name != "fpr" else 0

    def draw(self, random):
        label, score, options = BinaryWorld.draw(self, random)
        options = _design({"cluster": np.arange(len(label))} | options)
        options |= {name: np.tile(options[name], 2) for name in ("weight", "cluster") if name in options}
        by = np.repeat([0, 1], len(label))
        return np.tile(label, 2), np.append(score, self._lowered(label, score)), options | {"by": by}


def _contrasted(label, score, options):
    frame = cl.evaluate(label, score, reference=0, **options).to_frame("differences").filter(slice="1")
    ends = {name: rest for name, *rest in frame.select("metric", "value", "low", "high").rows()}
    return {name: ends[name] for name in CONTRASTED} | {"flag_rate ratio": ends["flag_rate_ratio"]}


def slice_differences(repeats):
    worlds = drawn_worlds(SlicedWorld, 50, 2028, lambda world: 100 < world.rows < 20_000)
    worlds += drawn_worlds(PairedWorld, 12, 2029, lambda world: 100 < world.rows < 10_000)
    return study(worlds, _contrasted, repeats // 5, "`{}`".format)


KAPPAS = {"quadratic_kappa": "quadratic", "linear_kappa": "linear"}


@dataclass(frozen=True)
class OrderedWorld:
    """Two correlated normal values, each cut into grades. A few decisions are of a grade drawn at random."""

    rows: int
    grades: int
    power: float
    correlation: float
    blunders: float
    design: str

    @classmethod
    def at_random(cls, random):
        return cls(
            rows=round(log_uniform(random, 40, 10_000)),
            grades=int(random.integers(3, 11)),
            power=random.uniform(0, 2),
            correlation=1 - log_uniform(random, 0.005, 0.8),
            blunders=0.0 if random.random() < 0.6 else log_uniform(random, 0.003, 0.05),
            design=str(random.choice(["plain", "random weights", "clusters"], p=[0.6, 0.2, 0.2])),
        )

    def __str__(self):
        parts = [f"{self.rows:,} rows", f"{self.grades} grades", f"correlation {self.correlation:.3f}"]
        parts += [f"{self.blunders:.1%} at random" if self.blunders else "", self.design.replace("plain", "")]
        return ", ".join(filter(None, parts))

    def _grades(self, random, cluster, within):
        shares = np.arange(1, self.grades + 1) ** -self.power
        edges = ndtri(shares.cumsum()[:-1] / shares.sum())
        true, noise = (shared_noise(random, cluster, within) for _ in range(2))
        decided = edges.searchsorted(self.correlation * true + np.sqrt(1 - self.correlation**2) * noise)
        wild = random.integers(self.grades, size=len(true))
        return edges.searchsorted(true), np.where(random.random(len(true)) < self.blunders, wild, decided)

    def truth(self):
        label, decided = self._grades(np.random.default_rng(1), np.arange(2_000_000), 0)
        return {name: cohen_kappa_score(label, decided, weights=how) for name, how in KAPPAS.items()}

    def expected_errors(self, record, truth):
        return self.rows * (1 - truth["quadratic_kappa"]) / 2

    def draw(self, random):
        options, cluster = {"metric": list(KAPPAS), "classes": range(self.grades)}, np.arange(self.rows)
        if self.design == "clusters":
            cluster = options["cluster"] = uneven_clusters(random, self.rows, 4, 1)
        elif self.design == "random weights":
            options["weight"] = random.lognormal(0, 0.8, self.rows)
        label, options["predicted"] = self._grades(random, cluster, 0.4 * (self.design == "clusters"))
        return label, None, options


def ordered_classes(repeats):
    return study(drawn_worlds(OrderedWorld, 40, 2030), _asked, repeats // 5, "`{}`".format)


@dataclass(frozen=True)
class Rivals:
    """Two models' binormal scores on the same rows. The candidate's recall at the FPR is lower by `loss`."""

    title: str
    positives: int
    negatives: int
    fpr: float
    recall: float
    loss: float = 0.05
    correlation: float = 0.8
    outright: bool = False
    """The candidate is the baseline, but for the positives that it gives the lowest score."""
    graded: bool = False
    """The candidate is as good, but in three grades, of which the middle one just misses the bound."""
    cluster_size: int = 1

    def draw(self, random):
        label = np.repeat([True, False], [self.positives, self.negatives])
        cluster = np.arange(len(label)) // self.cluster_size
        first, other = (shared_noise(random, cluster, 0.5) for _ in range(2))
        second = self.correlation * first + np.sqrt(1 - self.correlation**2) * other
        old, new = (
            noise + label * (norm.isf(self.fpr) + ndtri(recall))
            for noise, recall in ((first, self.recall), (second, self.recall - self.loss))
        )
        if self.graded:
            gap = norm.isf(self.fpr) + ndtri(self.recall)
            edges = [norm.isf(1.01 * self.fpr), gap - ndtri(self.recall - self.loss)]
            new = np.digitize(second + label * gap, edges)
        if self.outright:
            new = np.where(label & (random.random(len(label)) < self.loss / self.recall), -9, old + 1e-6)
        return label, {"old": old, "new": new}, cluster if self.cluster_size > 1 else None


def _rivals_trial(world, random):
    label, models, cluster = world.draw(random)
    name = f"recall at fpr<={world.fpr}"
    result = cl.compare(label, models, cluster=cluster, metric=name, gate=name, margin=0.999 * world.loss)
    change = result.differences["new"][name]
    return [change.value, change.high - change.low, change.low <= -world.loss <= change.high, result.gate == "pass"]


def bound_comparisons(repeats):
    usual = Rivals("200 positives, 2,000 negatives, FPR 10%", 200, 2000, 0.1, 0.7)
    settings = [
        usual,
        Rivals("30 positives, 100 negatives, FPR 10%", 30, 100, 0.1, 0.7),
        Rivals("1,000 positives, 300 negatives, FPR 1%", 1000, 300, 0.01, 0.5),
        Rivals("100 positives, 1,000 negatives, recall 99%", 100, 1000, 0.1, 0.99, 0.02),
        replace(usual, title="The first, with nearly the same scores", loss=0.01, correlation=0.995),
        replace(usual, title="The first, failing outright on 1 positive in 70", loss=0.01, outright=True),
        replace(usual, title="The first, in grades that just miss the bound", loss=0.25, graded=True),
        replace(usual, title="The first, in clusters of 5", cluster_size=5),
    ]
    rows = []
    for world in settings:
        value, width, covered, passed = repeated(partial(_rivals_trial, world), repeats // 2).T
        rows.append(
            [
                world.title,
                judged(world.title, covered, 0.92),
                f"{np.median(width) / (3.92 * value.std()):.2f}",
                judged(f"{world.title}, gate", passed, 0, 0.05),
            ]
        )
    return table(["Setting", "Coverage", "Width", "Gate passes a loss of the margin"], rows)
