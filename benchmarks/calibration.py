"""Simulates `calibrate` on scores whose true probabilities are known, and fills docs/calibration.md.

python benchmarks/calibration.py [--write] [--runs 20]
"""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from pages import fill, table
from sklearn.metrics import log_loss, roc_auc_score

import cutline as cl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import calibration_cases as cases

HEADERS = ["Scores", "Kept", "Worst loss over the truth's", "Worst over the input's", "Largest change in AUC"]
WORLDS = {name: partial(cases.binary, distortion=name) for name in cases.DISTORTIONS} | {
    "4 classes, too sharp": cases.multiclass,
    "4 classes, other shares": partial(cases.multiclass, tilt=1),
    "3 labels": cases.multilabel,
}


def simulated(name, world, runs):
    labels, scores, true = world(100_000, seed=runs)

    def loss(probabilities):
        return log_loss(*((labels.ravel(), probabilities.ravel()) if labels.ndim > 1 else (labels, probabilities)))

    kept, losses, changes = Counter(), [], []
    auc = roc_auc_score(labels, scores) if scores.ndim == 1 else None
    for seed in range(runs):
        fit = cl.calibrate(*world(10_000, seed=seed)[:2])
        mapped = fit.policy.probabilities(scores)
        kept[fit.method] += 1
        losses.append(loss(mapped))
        changes += [] if auc is None else [abs(roc_auc_score(labels, mapped) - auc)]
    return [
        "already right" if name == "none" else name,
        ", ".join(f"{method} {times}" for method, times in kept.most_common()),
        f"{max(losses) / loss(true) - 1:+.2%}",
        f"{max(losses) / loss(scores) - 1:+.2%}" if np.max(scores) <= 1 else "",
        f"{max(changes):.1g}" if changes else "",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--write", action="store_true", help="fill docs/calibration.md")
    arguments = parser.parse_args()
    text = table(HEADERS, [simulated(name, world, arguments.runs) for name, world in WORLDS.items()])
    print(text)
    if arguments.write:
        fill("calibration.md", "simulated", text)


if __name__ == "__main__":
    main()
