"""The rules that turn scores into decisions, one to a file."""

from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.least_cost import LeastCost
from cutline.rules.per_label import PerLabel
from cutline.rules.probabilities import PROBABILITY_RULES
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold
from cutline.rules.top_down import TopDown

POLICY_RULES: tuple[type[PolicyRule], ...] = (
    Threshold,
    ExpectedLoss,
    PerLabel,
    LeastCost,
    TopDown,
    *PROBABILITY_RULES.values(),
)
"""The rules that a policy file can hold. A new one is registered here and nowhere else."""
