"""The class of least expected cost is that of a sum from left to right, also where costs nearly tie."""

import numpy as np
import pytest

import cutline as cl


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("classes", [3, 12, 40])
def test_near_ties_fall_as_a_plain_sum_has_them(classes, dtype):
    random = np.random.default_rng(classes)
    scores = (random.multinomial(10, np.full(classes, 1 / classes), 400) / 10).astype(dtype)
    costs = random.choice([0.1, 0.2, 0.3], (classes, classes)) * (1 - np.eye(classes))
    policy = cl.choose(np.arange(400) % classes, scores, classes=range(classes), costs=costs).policy
    expected = np.zeros((400, classes))
    for truth in range(classes):
        expected += scores[:, [truth]].astype(np.float64) * costs[truth]
    assert policy.decide(scores).tolist() == expected.argmin(axis=1).tolist()
