"""Simulated populations whose true metrics are known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax
from scipy.stats import norm

import cutline as cl


@dataclass(frozen=True)
class Binormal:
    """Negatives score N(0, 1) and positives N(gap, spread). With a spread of 1 the probabilities are calibrated."""

    auc: float
    prevalence: float
    spread: float = 1.0

    @property
    def gap(self):
        return norm.ppf(self.auc) * np.hypot(1, self.spread)

    def probability(self, latent):
        return expit(self.gap * (latent - self.gap / 2) + logit(self.prevalence))

    def latent(self, probability):
        return (logit(probability) - logit(self.prevalence)) / self.gap + self.gap / 2

    def scores(self, label, noise):
        return self.probability(np.where(label, self.gap + self.spread * noise, noise))

    def draw(self, random, rows):
        label = random.random(rows) < self.prevalence
        return label, self.scores(label, random.normal(size=rows))

    def draw_clustered(self, random, clusters, size):
        """Rows of one cluster share much of their label and half of their noise. The margins stay as they are."""
        cluster = np.repeat(np.arange(clusters), 1 + random.poisson(size - 1, clusters))

        def shared():
            return (random.normal(size=clusters)[cluster] + random.normal(size=len(cluster))) / np.sqrt(2)

        label = shared() < norm.ppf(self.prevalence)
        return label, self.scores(label, shared()), cluster

    def counts(self, latent_cut):
        recall, fpr = norm.sf(latent_cut, self.gap, self.spread), norm.sf(latent_cut)
        share = self.prevalence
        return cl.Confusion(
            tp=share * recall, fn=share * (1 - recall), fp=(1 - share) * fpr, tn=(1 - share) * (1 - fpr)
        )

    def truth(self, threshold, **options):
        """Every metric of the population, by quadrature on a fine grid."""
        noise = np.linspace(-6, 6, 200_001)
        label = np.repeat([True, False], len(noise))
        weight = np.tile(norm.pdf(noise), 2) * np.where(label, self.prevalence, 1 - self.prevalence)
        scores = self.scores(label, np.tile(noise, 2))
        return cl.evaluate(label, scores, weight=weight, threshold=threshold, **options).to_flat_dict()


def multiclass(random, rows, shares, signal=2.0):
    label = random.choice(len(shares), rows, p=shares)
    latent = random.normal(size=(rows, len(shares))) + signal * (label[:, None] == np.arange(len(shares)))
    return label, softmax(signal * latent + np.log(shares), axis=1)


def multilabel(random, rows, shares, signal=2.0):
    common = random.normal(size=(rows, 1))
    labels = (common + random.normal(size=(rows, len(shares)))) / np.sqrt(2) < norm.ppf(shares)
    latent = random.normal(size=labels.shape) + signal * labels
    return labels, expit(signal * (latent - signal / 2) + logit(shares))
