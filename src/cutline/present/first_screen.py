"""The top of a page: the decision or verdict in a sentence, and the few figures that matter."""

from collections.abc import Sequence
from math import isnan
from typing import Literal, NamedTuple

from cutline.messages import message, message_in
from cutline.metrics.catalogue import find
from cutline.metrics.titles import metric_title
from cutline.present.figures import range_text, value_text
from cutline.uncertainty.estimate import Estimate

MOST_TILES = 4
GLOSSES = {
    "precision": message("flagged rows that are positive"),
    "recall": message("true positive rate: positives found"),
    "value_recall": message("positives' value that is flagged"),
    "value_precision": message("flagged value that is positive"),
    "f1": message("precision and recall as one"),
    "accuracy": message("decisions that are right"),
    "balanced_accuracy": message("the same, classes counting equally"),
    "specificity": message("true negative rate"),
    "fpr": message_in("gloss", "false positive rate"),
    "npv": message("unflagged rows that are negative"),
    "mcc": message("correlation with the labels"),
    "flag_rate": message("rows that are flagged"),
    "cost": message("of all the errors"),
    "net_benefit": message("net positives found per row"),
    "roc_auc": message("area under ROC; chance is 0.5"),
    "average_precision": message("ranking; chance is the base rate"),
    "ks": message("widest gap between the classes"),
    "prediction_bias": message("mean probability less base rate"),
    "brier": message("squared error; lower is better"),
    "log_loss": message("cross-entropy; lower is better"),
    "ece": message("expected calibration error"),
    "calibration_slope": message("ideally 1"),
    "calibration_intercept": message("ideally 0"),
}
_TILE_GLOSSES = GLOSSES | {"flagged": GLOSSES["flag_rate"]}
_AVERAGE_GLOSSES = {"macro": message("classes count equally"), "micro": message("all decisions pooled")}


class Tile(NamedTuple):
    """One large figure, with its range and a few words on it."""

    title: str
    value: str
    ends: str
    gloss: str


class Badge(NamedTuple):
    """A status in a word or two, coloured by its tone."""

    text: str
    tone: Literal["good", "bad", "unsure"]


class FirstScreen(NamedTuple):
    """What a reader sees before scrolling."""

    headline: str
    sentences: list[str]
    tiles: Sequence[Tile] = ()
    caption: str = ""
    """What the tiles' figures and ranges are."""
    badge: Badge | None = None


def metric_tile(name: str, estimate: Estimate, *, signed: bool = False) -> Tile:
    metric = find(name)
    value, ends = (text(estimate, total=metric.total, signed=signed) for text in (value_text, range_text))
    return Tile(
        metric_title(name), value, ends, _TILE_GLOSSES.get(name) or _AVERAGE_GLOSSES.get(metric.average or "", "")
    )


def metric_tiles(names: list[str], estimates: dict[str, Estimate]) -> list[Tile]:
    """Tiles for the first few of these metrics that are defined."""
    defined = [name for name in dict.fromkeys(names) if name in estimates and not isnan(estimates[name].value)]
    return [metric_tile(name, estimates[name]) for name in defined[:MOST_TILES]]


def tiles_caption(basis: str, confidence: float) -> str:
    return message("{basis}, with {level:percent} intervals", basis=basis, level=confidence)
