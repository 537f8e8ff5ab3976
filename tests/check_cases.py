"""Seeded tables of each task, for choosing a policy and checking it on new rows."""

import numpy as np
import polars as pl

CLASSES = ["a", "b", "c"]


def binary(rows, seed=0, gap=2.0, share=0.2):
    random = np.random.default_rng(seed)
    labels = random.random(rows) < share
    logits = gap * (random.normal(size=rows) + gap * labels - gap / 2) + np.log(share / (1 - share))
    columns = {"y": labels.astype(int), "p": 1 / (1 + np.exp(-logits)), "amount": random.lognormal(2, 1, rows)}
    return pl.DataFrame(columns | {"user": np.arange(rows) // 3, "w": random.uniform(1, 2, rows)})


def multiclass(rows, seed=0, gap=2.0):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    odds = np.exp(2 * (random.normal(size=(rows, 3)) + gap * np.eye(3)[labels]))
    scores = {f"p_{name}": column for name, column in zip(CLASSES, odds.T / odds.sum(axis=1), strict=True)}
    return pl.DataFrame({"y": np.array(CLASSES)[labels], **scores})


def multilabel(rows, seed=0, gap=2.0):
    parts = {name: binary(rows, 10 * seed + place, gap) for place, name in enumerate(CLASSES)}
    return pl.DataFrame({f"{role}_{name}": part[role] for role in "yp" for name, part in parts.items()})
