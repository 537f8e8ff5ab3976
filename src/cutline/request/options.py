"""Every option's type and its help on the command line. A function takes an option by naming it in its signature."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeAlias

from cutline.counts.rows import Label, Task
from cutline.counts.scale import Units
from cutline.messages import message
from cutline.request.flag import COSTS, GOAL, INPUT, MEASURES, OUTPUT, READING, SAMPLE, VERDICT, Flag

Values: TypeAlias = Any
"""A column's name where there is `data`, or else the values: a list, a NumPy array, a Series or a tensor."""

Labels = Annotated[
    Values,
    Flag(
        message("The column of true labels. For a multilabel task it repeats, or takes a * pattern."),
        "COLUMN",
        repeats=True,
    ),
]
Scores = Annotated[
    Values,
    Flag(
        message("The column of scores. For several classes or labels it repeats, or takes a * pattern."),
        "COLUMN",
        repeats=True,
    ),
]
ModelScores = Annotated[
    Values, Flag(message("The column of a model's scores. Repeats; the first is the baseline."), "COLUMN", repeats=True)
]
Predicted = Annotated[
    Values, Flag(message("The column of predicted classes. Repeats, or takes a * pattern."), "COLUMN", repeats=True)
]
Positive = Annotated[
    Label | None, Flag(message("The positive class. Needed unless labels are 0/1, -1/1 or true/false."), "CLASS")
]
Classes = Annotated[
    Iterable[Any] | None, Flag(message("The classes, in the score columns' order. Repeats."), "CLASS", repeats=True)
]
Logits = Annotated[bool, Flag(message("The scores are logits."))]
LowerIsPositive = Annotated[bool, Flag(message("A lower score means positive; thresholds then use <=."))]
Nesting = Annotated[Any, Flag(message("Nested classes, as JSON."), "FILE")]
MaxFpr = Annotated[
    float | None, Flag(message("Also give the partial AUC up to this false positive rate."), "RATE", MEASURES)
]
ThresholdValues = Annotated[
    float | Mapping[Any, float] | Sequence[float] | None,
    Flag(
        message("Flag rows that score this or more. Default 0.5 for probabilities. NAME=NUMBER repeats."),
        "NUMBER",
        MEASURES,
        repeats=True,
    ),
]
MoreMetrics = Annotated[
    str | Sequence[str] | None,
    Flag(
        message("Also show this metric, such as f2 or 'recall at fpr<=10%'. Repeats."), "METRIC", MEASURES, repeats=True
    ),
]
Bands = Annotated[
    Values,
    Flag(message("A table by band of score: this many of equal size, or a column of grades."), "N|COLUMN", MEASURES),
]
Show = Annotated[
    str | Sequence[str] | None,
    Flag(message("Also show this column. Repeats, or takes a * pattern."), "COLUMN", OUTPUT, repeats=True),
]
Top = Annotated[
    int | None, Flag(message("Keep only this many of the worst. By default the screen shows 20."), "N", OUTPUT)
]
ReadyCounts = Annotated[
    Any,
    Flag(
        message("A confusion matrix in place of a file, as in tp=40,fp=10,tn=930,fn=20. Repeats, one for each class."),
        "COUNTS",
        repeats=True,
    ),
]

SavedCalibration = Annotated[
    Any, Flag(message("Put the scores through this map from `cutline calibrate --save`."), "FILE")
]
CalibrationMethod = Annotated[
    Literal["platt", "isotonic", "temperature"] | None,
    Flag(message("platt, isotonic or temperature. Default: the best by cross-validation."), "METHOD", GOAL),
]

TopScores = Annotated[
    Values, Flag(message("With {--predicted}: the score of the predicted class."), "COLUMN", INPUT, True)
]
Renames = Annotated[
    Mapping[Any, Label] | str | Sequence[str] | None,
    Flag(message("Rename a value in the labels and the decisions. Repeats."), "FROM=TO", INPUT, True),
]
PredictedRenames = Annotated[
    Mapping[Any, Label] | str | Sequence[str] | None,
    Flag(message("Rename a value in the decisions alone. Repeats."), "FROM=TO", INPUT, True),
]
IgnoreLabel = Annotated[
    Label | Sequence[Label] | None,
    Flag(
        message("Leave out rows with this label; among several labels, that cell alone. Repeats."), "VALUE", INPUT, True
    ),
]
Flatten = Annotated[bool, Flag(message("Each element of a row's sequence or mask is a row."), panel=INPUT)]
TaskName = Annotated[
    Task | None, Flag(message("binary, multiclass or multilabel, where it could be either."), "TASK", INPUT)
]
ScaleName = Annotated[
    Units | None,
    Flag(
        message("percent or log, for probabilities written so; other, for scores that are not probabilities."),
        "SCALE",
        INPUT,
    ),
]
LabelsFrom = Annotated[
    Any, Flag(message("The labels are in this file. Needs {--id} or {--same-order}."), "FILE", READING)
]
Id = Annotated[
    str | None, Flag(message("The column that joins the labels' file, or a file for each model."), "COLUMN", READING)
]
SameOrder = Annotated[bool, Flag(message("The labels' file has the same rows in the same order."), panel=READING)]
NoHeader = Annotated[bool, Flag(message("The file has no header: its columns are 1, 2, ..."), panel=READING)]
Encoding = Annotated[str | None, Flag(message("The text encoding, where it is not UTF-8."), "NAME", READING)]
Sheet = Annotated[str | None, Flag(message("The sheet of an xlsx file."), "NAME", READING)]
Tags = Annotated[
    str | None, Flag(message("The label column holds lists of tags, split at this separator."), "SEPARATOR", READING)
]
DropMissing = Annotated[bool, Flag(message("Leave out rows with a missing value, and say how many."), panel=READING)]
Stream = Annotated[bool, Flag(message("Read in chunks, in bounded memory."), panel=READING)]

Weight = Annotated[Values, Flag(message("Sampling weights."), "COLUMN", SAMPLE)]
Count = Annotated[Values, Flag(message("How many identical rows each row stands for."), "COLUMN", SAMPLE)]
Cluster = Annotated[Values, Flag(message("Rows that share this column are not independent."), "COLUMN", SAMPLE)]
By = Annotated[
    Values, Flag(message("Slice by this column, or date:month, or amount:q5. Repeats."), "COLUMN", SAMPLE, True)
]
Reference = Annotated[
    Any, Flag(message("With {--by}: give each slice's differences from this one. Repeats."), "VALUE", SAMPLE, True)
]
Prevalence = Annotated[float | None, Flag(message("The share of positives in production."), "SHARE", SAMPLE)]
PrevalenceNow = Annotated[
    float | Literal["none"] | None,
    Flag(
        message("The share of positives in production now, or none to take this data's as it is."), "SHARE|none", SAMPLE
    ),
]
Confidence = Annotated[
    float | None, Flag(message("The level of intervals and guarantees. Default 0.95."), "LEVEL", SAMPLE)
]
Seed = Annotated[int | None, Flag(message("The seed of any resampling. Default 0."), "N", SAMPLE)]

CostFp = Annotated[Values, Flag(message("The cost of a false positive."), "NUMBER|COLUMN", COSTS)]
CostFn = Annotated[Values, Flag(message("The cost of a false negative."), "NUMBER|COLUMN", COSTS)]
CostMatrix = Annotated[
    Any, Flag(message("A multiclass cost matrix as CSV: true classes down, decisions across."), "FILE", COSTS)
]

Value = Annotated[
    Values, Flag(message("What each row is worth. Adds value_recall and value_precision."), "COLUMN", COSTS)
]

Period = Annotated[
    Values, Flag(message("Totals are per mean day, week, month, quarter or year, as in date:day."), "COLUMN:UNIT", GOAL)
]
Maximize = Annotated[str | None, Flag(message("The decision metric to maximise, such as f1."), "METRIC", GOAL)]
Minimize = Annotated[str | None, Flag(message("The decision metric to minimise, such as cost."), "METRIC", GOAL)]
Require = Annotated[
    str | Sequence[str] | None,
    Flag(
        message("A bound to meet, such as 'fpr<=0.01', or 'LABEL:fpr<=0.01' for one label or group. Repeats."),
        "BOUND",
        GOAL,
        True,
    ),
]
Review = Annotated[
    str | Sequence[str] | None,
    Flag(
        message("A bound on the flagged and the reviewed rows together, for a second threshold. Repeats."),
        "BOUND",
        GOAL,
        True,
    ),
]
AbstainFlag = Annotated[
    bool, Flag(message("Decide only the rows that the model is sure of, as many as the bounds allow."), panel=GOAL)
]
Per = Annotated[Values, Flag(message("Give each group in this column its own threshold."), "COLUMN", GOAL)]
GroupColumn = Annotated[Values, Flag(message("The rows' groups, for a policy with a threshold for each."), "COLUMN")]
InSample = Annotated[bool, Flag(message("Meet the bounds on this sample only, with no guarantee."), panel=GOAL)]
RuleName = Annotated[
    Literal["threshold", "expected-loss"] | None,
    Flag(message("threshold (the default) or expected-loss."), "RULE", GOAL),
]

VerdictMetric = Annotated[str | None, Flag(message("The metric of the verdict. Default roc_auc."), "METRIC", VERDICT)]
Reverse = Annotated[
    str | Sequence[str] | None,
    Flag(message("This model's lower scores mean positive. Repeats."), "NAME", VERDICT, True),
]
Match = Annotated[
    str | None,
    Flag(message("Give each model the threshold at fpr=0.01, recall=0.9 or flagged=500."), "METRIC=N", VERDICT),
]
GateMetric = Annotated[
    str | None,
    Flag(message("Pass only if no candidate is worse in this metric by over the margin."), "METRIC", VERDICT),
]
Margin = Annotated[
    float | None, Flag(message("How much worse a candidate may be and still pass the gate."), "NUMBER", VERDICT)
]


ThresholdInUse = Annotated[
    float | Mapping[Any, float] | Sequence[float] | None,
    Flag(
        message("Also judge the share of rows that score this or more. NAME=NUMBER repeats."),
        "NUMBER",
        VERDICT,
        repeats=True,
    ),
]
WatchedClass = Annotated[Label | None, Flag(message("Among several score columns, the one class to watch."), "CLASS")]
PsiMargin = Annotated[
    float | None, Flag(message("The largest PSI that counts as stable. Default 0.1."), "NUMBER", VERDICT)
]
