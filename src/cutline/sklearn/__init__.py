"""Scorers and a threshold-choosing classifier for scikit-learn. `import cutline` alone never imports scikit-learn."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError("cutline.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn")

from cutline.sklearn.classifier import ThresholdClassifier
from cutline.sklearn.scoring import scorer

__all__ = ["ThresholdClassifier", "scorer"]
