"""Evaluate classifiers, choose thresholds and compare models: exact, fast, and honest about uncertainty."""

from cutline.api.bootstrap import bootstrap
from cutline.api.calibrate import Calibration, calibrate
from cutline.api.check import check
from cutline.api.choose import choose
from cutline.api.compare import compare
from cutline.api.confusion_counts import Confusion, average
from cutline.api.drift import drift
from cutline.api.drift_result import Drift
from cutline.api.evaluate import evaluate
from cutline.api.hierarchy import Hierarchy
from cutline.api.mistakes import mistakes
from cutline.api.mistakes_result import Mistakes
from cutline.api.policy import Policy
from cutline.api.quick import average_precision, confusion, roc_auc
from cutline.api.results import Check, Choice, Comparison, Evaluation
from cutline.api.tally import Tally
from cutline.evaluation.records import Finding
from cutline.messages import Infeasible, InputError, set_language
from cutline.uncertainty.estimate import Estimate
from cutline.version import __version__

__all__ = [
    "Calibration",
    "Check",
    "Choice",
    "Comparison",
    "Confusion",
    "Drift",
    "Estimate",
    "Evaluation",
    "Finding",
    "Hierarchy",
    "Infeasible",
    "InputError",
    "Mistakes",
    "Policy",
    "Tally",
    "__version__",
    "average",
    "average_precision",
    "bootstrap",
    "calibrate",
    "check",
    "choose",
    "compare",
    "confusion",
    "drift",
    "evaluate",
    "mistakes",
    "roc_auc",
    "set_language",
]
