"""How far an interval reaches from a value, on one side.

A standard error speaks only for the errors that a sample happens to hold. So an end is where a score test would just
reject, if the population differed from the sample by rows that each move the value by one `step` towards its limit:

    reach^2 = z^2 (1 - reach / room) (error^2 + reach * step)

For a share that is Wilson's interval. With no errors seen it reaches about z^2 steps, and with many, z standard errors.
"""

from typing import Any

import numpy as np

from cutline.counts.arrays import Array


def reach(error: Any, step: Any, room: Any, z: float) -> Array:
    """The distance to one end. `room` is the distance to the limit on that side, and may be infinite."""
    with np.errstate(all="ignore"):
        # Costs can be vast, so all is scaled before it is squared.
        size = np.maximum(error, step)
        error, step, limit = error / size, step / size, room / size
        square, linear = 1 + z * z * step / limit, z * z * (step - error * error / limit)
        score = (linear + np.sqrt(linear * linear + 4 * square * (z * error) ** 2)) / (2 * square)
        # Where a few rows make up all the room, the score test is too quick to believe in them. Wilson and Hilferty's
        # gamma quantile is not.
        fall = np.minimum(1, error / limit * (error / limit / 9 + z / 3))
        gamma = np.where(fall > 0, limit * fall * (3 - 3 * fall + fall * fall), 0)
        return np.where((size == 0) | (room <= 0), 0.0, np.minimum(size * np.maximum(score, gamma), room))


def implied_step(distance: Any, error: Any, room: Any, z: float) -> Array:
    """The step with which an end lies at `distance`, and at most the room."""
    with np.errstate(all="ignore"):
        step = distance / (z * z * (1 - np.minimum(distance / room, 1))) - error * (error / distance)
    return np.where(step > 0, np.minimum(step, room), 0.0)


def reach_of_difference(first: Any, second: Any, correlation: Any) -> Array:
    """How far a difference reaches, from the reaches of its two terms that move it that way (Zou and Donner 2008)."""
    return np.asarray(np.hypot(first - correlation * second, np.sqrt(np.maximum(0, 1 - correlation**2)) * second))
