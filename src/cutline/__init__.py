"""Evaluate classifiers, choose thresholds and compare models: exact, fast, and honest about uncertainty."""

from importlib import import_module
from typing import TYPE_CHECKING

from cutline import forks  # noqa: F401
from cutline.messages import Infeasible, InputError, set_language
from cutline.version import __version__

if TYPE_CHECKING:
    from cutline.api.bootstrap import bootstrap
    from cutline.api.calibrate import Calibration, calibrate
    from cutline.api.check import check
    from cutline.api.choose import choose
    from cutline.api.compare import compare
    from cutline.api.comparison_result import Comparison
    from cutline.api.confusion_counts import Confusion, average
    from cutline.api.drift import drift
    from cutline.api.drift_result import Drift
    from cutline.api.evaluate import evaluate
    from cutline.api.evaluation_result import Check, Choice, Evaluation
    from cutline.api.hierarchy import Hierarchy
    from cutline.api.mistakes import mistakes
    from cutline.api.mistakes_result import Mistakes
    from cutline.api.policy import Policy
    from cutline.api.quick import average_precision, confusion, roc_auc
    from cutline.api.tally import Tally
    from cutline.evaluation.records import Finding
    from cutline.uncertainty.estimate import Estimate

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
_HOMES = {
    "api.bootstrap": ("bootstrap",),
    "api.calibrate": ("Calibration", "calibrate"),
    "api.check": ("check",),
    "api.choose": ("choose",),
    "api.compare": ("compare",),
    "api.comparison_result": ("Comparison",),
    "api.confusion_counts": ("Confusion", "average"),
    "api.drift": ("drift",),
    "api.drift_result": ("Drift",),
    "api.evaluate": ("evaluate",),
    "api.evaluation_result": ("Check", "Choice", "Evaluation"),
    "api.hierarchy": ("Hierarchy",),
    "api.mistakes": ("mistakes",),
    "api.mistakes_result": ("Mistakes",),
    "api.policy": ("Policy",),
    "api.quick": ("average_precision", "confusion", "roc_auc"),
    "api.tally": ("Tally",),
    "evaluation.records": ("Finding",),
    "uncertainty.estimate": ("Estimate",),
}
"""The module of each name that is imported at its first use, so that one job does not wait for the others' code."""


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
