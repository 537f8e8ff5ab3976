"""Evaluate classifiers, choose thresholds and compare models: exact, fast, and honest about uncertainty."""

from cutline.analysis.records import Finding
from cutline.api.choosing import check, choose
from cutline.api.counts import Confusion, Tally, average
from cutline.api.evaluating import compare, evaluate
from cutline.api.policy import Hierarchy, Policy
from cutline.api.quick import average_precision, bootstrap, confusion, roc_auc
from cutline.api.results import Check, Choice, Comparison, Evaluation
from cutline.errors import Infeasible, InputError
from cutline.uncertainty.estimate import Estimate
from cutline.version import __version__

__all__ = [
    "Check",
    "Choice",
    "Comparison",
    "Confusion",
    "Estimate",
    "Evaluation",
    "Finding",
    "Hierarchy",
    "Infeasible",
    "InputError",
    "Policy",
    "Tally",
    "__version__",
    "average",
    "average_precision",
    "bootstrap",
    "check",
    "choose",
    "compare",
    "confusion",
    "evaluate",
    "roc_auc",
]
