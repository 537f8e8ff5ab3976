"""What the tests of streaming, Dask and Spark share."""

import numpy as np
import pandas as pd
import pytest

ROWS = 1200


def leaves(document, path=""):
    if isinstance(document, list):
        document = dict(enumerate(document))
    if not isinstance(document, dict):
        return {path: document}
    return {name: leaf for key, own in document.items() for name, leaf in leaves(own, f"{path}/{key}").items()}


def assert_same(got, wanted):
    assert leaves(got.to_dict()) == {
        path: pytest.approx(leaf, rel=1e-6, abs=1e-12) if isinstance(leaf, float) else leaf
        for path, leaf in leaves(wanted.to_dict()).items()
    }


def mixed_rows():
    random = np.random.default_rng(2)
    y, topic = np.sort(random.random(ROWS) < 0.3), random.integers(3, size=ROWS)
    shares = random.random((ROWS, 3)) + np.eye(3)[topic] / 2
    shares /= shares.sum(axis=1, keepdims=True)
    names = np.array(["a", "b", "c"])
    return pd.DataFrame(
        {
            "y": y.astype(int),
            "status": np.where(y, "bad", "good"),
            "p": 0.3 * y + 0.7 * random.random(ROWS),
            "model.v2": (0.3 * y + 0.7 * random.random(ROWS)).round(1).astype(np.float32),
            "w": random.exponential(size=ROWS),
            "job": random.choice(["x", "y", None], ROWS),
            "topic": names[topic],
            "guess": names[shares.argmax(axis=1)],
        }
        | {f"prob_{name}": shares[:, place] for place, name in enumerate(names)}
    )
