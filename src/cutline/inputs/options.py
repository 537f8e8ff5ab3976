"""Every option, declared once. Python's keywords and the command line's flags are both made from these."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

Values = Any
"""A column's name where there is `data`, or else the values: a list, a NumPy array, a Series, a tensor."""


class Flag(NamedTuple):
    help: str
    typed: Any = str
    """What the command line reads it as."""
    metavar: str | None = None


class Reading(TypedDict, total=False):
    encoding: Annotated[str | None, Flag("The text encoding, where it is not UTF-8.", metavar="NAME")]
    sheet: Annotated[str | None, Flag("The sheet of an xlsx file.", metavar="NAME")]


class Sampling(Reading, total=False):
    weight: Annotated[Values, Flag("Sampling weights.", metavar="COLUMN")]
    count: Annotated[Values, Flag("How many identical rows each row stands for.", metavar="COLUMN")]
    tags: Annotated[str | None, Flag("The label column holds lists of tags, split at this separator.", metavar="SEP")]
    drop_missing: Annotated[bool, Flag("Leave out rows with a missing value, and say how many.", bool)]


class Meaning(Sampling, total=False):
    predicted: Annotated[Values, Flag("Hard decisions. Repeats, or takes a * pattern.", list[str], "COLUMN")]
    positive: Annotated[
        Any, Flag("The positive class. Needed unless labels are 0/1, -1/1 or true/false.", metavar="CLASS")
    ]
    classes: Annotated[
        Sequence[Any] | None, Flag("The classes, in the score columns' order. Repeats.", list[str], "CLASS")
    ]
    logits: Annotated[bool, Flag("The scores are logits.", bool)]
    lower_is_positive: Annotated[bool, Flag("A lower score means positive; thresholds then use <=.", bool)]


class Design(Sampling, total=False):
    cluster: Annotated[Values, Flag("Rows that share this column are not independent.", metavar="COLUMN")]
    by: Annotated[Values, Flag("Slice by this column, or date:month, or amount:q5. Repeats.", list[str], "COLUMN")]
    confidence: Annotated[float, Flag("The level of intervals and guarantees. Default 0.95.", metavar="LEVEL")]
    cost_fp: Annotated[Values, Flag("The cost of a false positive.", metavar="NUMBER|COLUMN")]
    cost_fn: Annotated[Values, Flag("The cost of a false negative.", metavar="NUMBER|COLUMN")]


class Population(Design, total=False):
    prevalence: Annotated[float | None, Flag("The share of positives in production.", metavar="SHARE")]


class CheckOptions(Design, total=False):
    prevalence: Annotated[
        float | Literal["none"] | None,
        Flag("The share of positives in production now, or none to take this data's as it is.", metavar="SHARE|none"),
    ]


class Analysis(Meaning, Population, total=False):
    seed: Annotated[int, Flag("The seed of any resampling. Default 0.", int, "N")]
    max_fpr: Annotated[float | None, Flag("Also give the partial AUC up to this false positive rate.", metavar="RATE")]
    costs: Annotated[Any, Flag("A multiclass cost matrix as CSV: true classes down, decisions across.", metavar="FILE")]
    hierarchy: Annotated[Any, Flag("Nested classes, as JSON.", metavar="FILE")]


class Thresholded(Analysis, total=False):
    threshold: Annotated[
        float | Mapping[Any, float] | Sequence[float] | None,
        Flag("Flag where score >= T. Default 0.5 for probabilities. NAME=T repeats.", list[str], "T"),
    ]


class Streamed(TypedDict, total=False):
    stream: Annotated[bool, Flag("Read in chunks, in bounded memory.", bool)]


class EvaluateOptions(Thresholded, Streamed, total=False):
    metric: Annotated[
        str | Sequence[str] | None, Flag("Also show this metric, such as f2. Repeats.", list[str], "NAME")
    ]
    confusion: Annotated[Any, Flag("A ready matrix, in place of a file.", metavar="tp=40,fp=10,tn=930,fn=20")]


class GoalOptions(TypedDict, total=False):
    maximize: Annotated[str | None, Flag("The decision metric to maximise.", metavar="METRIC")]
    minimize: Annotated[str | None, Flag("The decision metric to minimise.", metavar="METRIC")]
    require: Annotated[str | Sequence[str] | None, Flag("A bound, such as 'fpr<=0.01'. Repeats.", list[str], "BOUND")]
    in_sample: Annotated[bool, Flag("Meet the bounds on this sample only, with no guarantee.", bool)]


class ChooseOptions(Analysis, GoalOptions, Streamed, total=False):
    rule: Annotated[str | None, Flag("threshold (the default) or expected-loss.", metavar="RULE")]


class CompareOptions(Thresholded, total=False):
    metric: Annotated[str | None, Flag("The metric of the verdict. Default roc_auc.", metavar="NAME")]
    reverse: Annotated[
        str | Sequence[str] | None, Flag("This model's lower scores mean positive. Repeats.", list[str], "NAME")
    ]
    match: Annotated[str | None, Flag("Give each model the threshold at fpr=0.01 or flagged=500.", metavar="METRIC=N")]
    id: Annotated[str | None, Flag("The column that joins one file for each model.", metavar="COLUMN")]
    gate: Annotated[
        str | None, Flag("Pass only if no candidate is worse in this metric by over the margin.", metavar="METRIC")
    ]
    margin: Annotated[float | None, Flag("The gate's margin.", metavar="D")]


Options = Mapping[str, Any]
