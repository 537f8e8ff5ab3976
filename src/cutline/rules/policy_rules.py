"""The list of the rules that can be saved."""

from cutline.rules.abstain import Abstain, AbstainOfTwo, AbstainOnTopScore
from cutline.rules.expected_loss import ExpectedLoss
from cutline.rules.least_cost import LeastCost
from cutline.rules.per_group import PER_GROUP_RULES
from cutline.rules.per_label import PerLabel
from cutline.rules.probabilities import PROBABILITY_RULES
from cutline.rules.review_band import ReviewBand
from cutline.rules.rule import PolicyRule
from cutline.rules.threshold import Threshold
from cutline.rules.top_down import TopDown

POLICY_RULES: tuple[type[PolicyRule], ...] = (
    Threshold,
    ExpectedLoss,
    PerLabel,
    LeastCost,
    TopDown,
    ReviewBand,
    Abstain,
    AbstainOfTwo,
    AbstainOnTopScore,
    *PER_GROUP_RULES,
    *PROBABILITY_RULES.values(),
)
"""The rules that a policy file can hold. A new one is registered here and nowhere else."""
