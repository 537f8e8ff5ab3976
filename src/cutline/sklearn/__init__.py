"""Scorers and a threshold-choosing classifier for scikit-learn. `import cutline` alone never imports scikit-learn."""

from importlib.util import find_spec

from cutline.messages import in_force, message

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        in_force(message("cutline.sklearn needs scikit-learn: pip install scikit-learn")), name="sklearn"
    )

from cutline.sklearn.classifier import ThresholdClassifier
from cutline.sklearn.scoring import scorer

__all__ = ["ThresholdClassifier", "scorer"]
