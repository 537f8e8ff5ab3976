"""Which option would make probabilities of scores that are none."""

from cutline.messages import message, options


def scale_advice(low: float, high: float, *, mean_sum: float | None = None) -> str:
    """A sentence, from the scores' range and, where there is a score for each class, a row's mean sum."""
    if low > -0.001 and high < 1.001 and mean_sum is None and (low < 0 or high > 1) and high > 0.5:
        return message(
            "They pass 0 or 1 by only {excess:.2g}. If that is rounding, clip them.", excess=max(-low, high - 1)
        )
    if low >= 0 and 1 < high <= 100 and (mean_sum is None or abs(mean_sum - 100) < 5):
        return message("If they are percentages, add {remedy}.", remedy=options(scale="percent"))
    if high <= 0:
        return message(
            "If they are log-probabilities, add {remedy}; if logits, {--logits:on}.", remedy=options(scale="log")
        )
    return message("If they are logits, add {remedy}.", remedy=options(logits=True))
