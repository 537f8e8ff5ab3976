"""Every option's type and its help on the command line. A function takes an option by naming it in its signature."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from cutline.counts.rows import Label, Task
from cutline.counts.scale import Units


class Flag(NamedTuple):
    """How an option appears on the command line."""

    help: str
    metavar: str | None = None
    """None for a switch."""
    panel: str | None = None
    repeats: bool = False


Values: TypeAlias = Any
"""A column's name where there is `data`, or else the values: a list, a NumPy array, a Series or a tensor."""
_INPUT = "What the input is"
_READING, _SAMPLE, _GOAL, _COSTS, _VERDICT = "Reading", "The sample", "The goal", "Costs", "The verdict"

Labels = Annotated[Values, Flag("The true labels. Repeats, or takes a * pattern.", "COLUMN", repeats=True)]
Scores = Annotated[Values, Flag("The scores. Repeats, or takes a * pattern.", "COLUMN", repeats=True)]
Predicted = Annotated[Values, Flag("Hard decisions. Repeats, or takes a * pattern.", "COLUMN", repeats=True)]
Positive = Annotated[
    Label | None, Flag("The positive class. Needed unless labels are 0/1, -1/1 or true/false.", "CLASS")
]
Classes = Annotated[
    Iterable[Any] | None, Flag("The classes, in the score columns' order. Repeats.", "CLASS", repeats=True)
]
Logits = Annotated[bool, Flag("The scores are logits.")]
LowerIsPositive = Annotated[bool, Flag("A lower score means positive; thresholds then use <=.")]
Nesting = Annotated[Any, Flag("Nested classes, as JSON.", "FILE")]
MaxFpr = Annotated[float | None, Flag("Also give the partial AUC up to this false positive rate.", "RATE")]
ThresholdValues = Annotated[
    float | Mapping[Any, float] | Sequence[float] | None,
    Flag("Flag where score >= T. Default 0.5 for probabilities. NAME=T repeats.", "T", repeats=True),
]
MoreMetrics = Annotated[
    str | Sequence[str] | None,
    Flag("Also show this metric, such as f2 or 'recall at fpr<=10%'. Repeats.", "NAME", repeats=True),
]
Bands = Annotated[Values, Flag("A table by band of score: this many of equal size, or a column of grades.", "N|COLUMN")]
Show = Annotated[
    str | Sequence[str] | None, Flag("Also show this column. Repeats, or takes a * pattern.", "COLUMN", repeats=True)
]
Top = Annotated[int | None, Flag("Keep only this many of the worst. By default the screen shows 20.", "N")]
ReadyCounts = Annotated[
    Any,
    Flag("A ready matrix, in place of a file. Repeats, one for each class.", "tp=40,fp=10,tn=930,fn=20", repeats=True),
]

SavedCalibration = Annotated[Any, Flag("Put the scores through this map from `cutline calibrate --save`.", "FILE")]
CalibrationMethod = Annotated[
    Literal["platt", "isotonic", "temperature"] | None,
    Flag("platt, isotonic or temperature. Default: the best by cross-validation.", "METHOD"),
]

TopScores = Annotated[Values, Flag("With --predicted: the score of the predicted class.", "COLUMN", _INPUT, True)]
Renames = Annotated[
    Mapping[Any, Label] | str | Sequence[str] | None,
    Flag("Rename a value in the labels and the decisions. Repeats.", "FROM=TO", _INPUT, True),
]
PredictedRenames = Annotated[
    Mapping[Any, Label] | str | Sequence[str] | None,
    Flag("Rename a value in the decisions alone. Repeats.", "FROM=TO", _INPUT, True),
]
IgnoreLabel = Annotated[
    Label | Sequence[Label] | None,
    Flag("Leave out rows with this label; among several labels, that cell alone. Repeats.", "VALUE", _INPUT, True),
]
Flatten = Annotated[bool, Flag("Each element of a row's sequence or mask is a row.", panel=_INPUT)]
TaskName = Annotated[Task | None, Flag("binary, multiclass or multilabel, where it could be either.", "TASK", _INPUT)]
ScaleName = Annotated[
    Units | None, Flag("percent or log for such probabilities; other for scores that are none.", "SCALE", _INPUT)
]
LabelsFrom = Annotated[Any, Flag("The labels are in this file. Needs --id or --same-order.", "FILE", _READING)]
Id = Annotated[
    str | None, Flag("The column that joins the labels' file, or a file for each model.", "COLUMN", _READING)
]
SameOrder = Annotated[bool, Flag("The labels' file has the same rows in the same order.", panel=_READING)]
NoHeader = Annotated[bool, Flag("The file has no header: its columns are 1, 2, ...", panel=_READING)]
Encoding = Annotated[str | None, Flag("The text encoding, where it is not UTF-8.", "NAME", _READING)]
Sheet = Annotated[str | None, Flag("The sheet of an xlsx file.", "NAME", _READING)]
Tags = Annotated[str | None, Flag("The label column holds lists of tags, split at this separator.", "SEP", _READING)]
DropMissing = Annotated[bool, Flag("Leave out rows with a missing value, and say how many.", panel=_READING)]
Stream = Annotated[bool, Flag("Read in chunks, in bounded memory.", panel=_READING)]

Weight = Annotated[Values, Flag("Sampling weights.", "COLUMN", _SAMPLE)]
Count = Annotated[Values, Flag("How many identical rows each row stands for.", "COLUMN", _SAMPLE)]
Cluster = Annotated[Values, Flag("Rows that share this column are not independent.", "COLUMN", _SAMPLE)]
By = Annotated[Values, Flag("Slice by this column, or date:month, or amount:q5. Repeats.", "COLUMN", _SAMPLE, True)]
Reference = Annotated[
    Any, Flag("With --by: give each slice's differences from this one. Repeats.", "VALUE", _SAMPLE, True)
]
Prevalence = Annotated[float | None, Flag("The share of positives in production.", "SHARE", _SAMPLE)]
PrevalenceNow = Annotated[
    float | Literal["none"] | None,
    Flag("The share of positives in production now, or none to take this data's as it is.", "SHARE|none", _SAMPLE),
]
Confidence = Annotated[float | None, Flag("The level of intervals and guarantees. Default 0.95.", "LEVEL", _SAMPLE)]
Seed = Annotated[int | None, Flag("The seed of any resampling. Default 0.", "N", _SAMPLE)]

CostFp = Annotated[Values, Flag("The cost of a false positive.", "NUMBER|COLUMN", _COSTS)]
CostFn = Annotated[Values, Flag("The cost of a false negative.", "NUMBER|COLUMN", _COSTS)]
CostMatrix = Annotated[
    Any, Flag("A multiclass cost matrix as CSV: true classes down, decisions across.", "FILE", _COSTS)
]

Value = Annotated[Values, Flag("What each row is worth. Adds value_recall and value_precision.", "COLUMN", _COSTS)]

Period = Annotated[
    Values, Flag("Totals are per mean day, week, month, quarter or year, as in date:day.", "COLUMN:UNIT", _GOAL)
]
Maximize = Annotated[str | None, Flag("The decision metric to maximise.", "METRIC", _GOAL)]
Minimize = Annotated[str | None, Flag("The decision metric to minimise.", "METRIC", _GOAL)]
Require = Annotated[
    str | Sequence[str] | None,
    Flag("A bound such as 'fpr<=0.01', or 'LABEL:fpr<=0.01' for one. Repeats.", "BOUND", _GOAL, True),
]
Review = Annotated[
    str | Sequence[str] | None,
    Flag(
        "A bound on the flagged and the reviewed rows together, for a second threshold. Repeats.", "BOUND", _GOAL, True
    ),
]
AbstainFlag = Annotated[
    bool, Flag("Decide only the rows that the model is sure of, as many as the bounds allow.", panel=_GOAL)
]
Per = Annotated[Values, Flag("Give each group in this column its own threshold.", "COLUMN", _GOAL)]
GroupColumn = Annotated[Values, Flag("The rows' groups, for a policy with a threshold for each.", "COLUMN")]
InSample = Annotated[bool, Flag("Meet the bounds on this sample only, with no guarantee.", panel=_GOAL)]
RuleName = Annotated[
    Literal["threshold", "expected-loss"] | None, Flag("threshold (the default) or expected-loss.", "RULE", _GOAL)
]

VerdictMetric = Annotated[str | None, Flag("The metric of the verdict. Default roc_auc.", "NAME")]
Reverse = Annotated[
    str | Sequence[str] | None, Flag("This model's lower scores mean positive. Repeats.", "NAME", _VERDICT, True)
]
Match = Annotated[
    str | None, Flag("Give each model the threshold at fpr=0.01, recall=0.9 or flagged=500.", "METRIC=N", _VERDICT)
]
GateMetric = Annotated[
    str | None, Flag("Pass only if no candidate is worse in this metric by over the margin.", "METRIC", _VERDICT)
]
Margin = Annotated[float | None, Flag("The gate's margin.", "D", _VERDICT)]


ThresholdInUse = Annotated[
    float | Mapping[Any, float] | Sequence[float] | None,
    Flag("Also judge the share of rows with score >= T. NAME=T repeats.", "T", repeats=True),
]
WatchedClass = Annotated[Label | None, Flag("Among several score columns, the one class to watch.", "CLASS")]
PsiMargin = Annotated[float | None, Flag("The largest PSI that counts as stable. Default 0.1.", "PSI")]
