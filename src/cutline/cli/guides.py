"""What `--help` says of each command: its job, some examples, and the options that most people need."""

from typing import NamedTuple

from cutline.messages import message


class Guide(NamedTuple):
    """The top of a command's help."""

    summary: str
    examples: dict[str, str]
    """What each command line does. A line fits 80 columns with its indent."""
    common: tuple[str, ...] = ()
    """The keywords of the options to show first."""


PROGRAM = Guide(
    message("Evaluate a classifier, choose its threshold, and tell whether a new model is really better."),
    {
        "cutline evaluate val.csv --label y --score p": message(
            "Judge the scores in column p by the true labels in column y"
        ),
        "cutline choose val.csv --label y --score p --maximize f1 --save policy.json": message(
            "Choose a threshold, and save it as a policy"
        ),
        "cutline apply policy.json new.csv --output decided.csv": message("Add the decisions to new rows"),
    },
)
GUIDES = {
    "evaluate": Guide(
        message("Metrics with intervals, and what stands out."),
        {
            "cutline evaluate val.csv --label y --score p": message(
                "Judge the scores in column p by the true labels in column y"
            ),
            "cutline evaluate val.csv --label topic --score 'prob_*' --report report.html": message(
                "Several classes, with a score column for each; also write a report"
            ),
            "cutline evaluate --confusion tp=40,fp=10,tn=930,fn=20": message("Start from a confusion matrix"),
        },
        ("label", "score", "predicted", "positive", "threshold", "metric", "by", "report", "as_json"),
    ),
    "choose": Guide(
        message("The threshold that best meets a goal, and what can be promised of it on new data."),
        {
            "cutline choose val.csv --label y --score p --require 'precision>=0.8'": message(
                "The most recall, with a guarantee on precision"
            ),
            "cutline choose val.csv --label y --score p --cost-fp 5 --cost-fn 100": message(
                "The least cost, where a miss costs 20 times a false alarm"
            ),
            "cutline choose val.csv --label y --score p --maximize f1 --save policy.json": message(
                "Choose a threshold, and save it as a policy"
            ),
        },
        ("label", "score", "positive", "require", "maximize", "cost_fp", "cost_fn", "save", "report", "as_json"),
    ),
    "calibrate": Guide(
        message("A map from scores to probabilities that mean what they say."),
        {
            "cutline calibrate val.csv --label y --score p --save calibration.json": message(
                "Fit the best map, and save it for `cutline apply`"
            ),
            "cutline calibrate val.csv --label y --score p --prevalence 0.01": message(
                "For production, where 1% of the rows are positive"
            ),
        },
        ("label", "score", "positive", "method", "prevalence", "save", "report", "as_json"),
    ),
    "compare": Guide(
        message("Whether a model really differs from the baseline, which is the first {--score}."),
        {
            "cutline compare val.csv --label y --score old --score new": message("Two models on the same rows"),
            "cutline compare val.csv --label y --score old --score new --match fpr=0.05": message(
                "The same, with both at one false positive rate"
            ),
            "cutline compare val.csv --label y --score a --score b --gate auc --margin 0.01": message(
                "In CI: pass only if b's AUC is shown to be at most 0.01 below a's"
            ),
        },
        ("label", "score", "positive", "metric", "match", "gate", "margin", "by", "report", "as_json"),
    ),
    "apply": Guide(
        message("Add a policy's decisions to new rows."),
        {
            "cutline apply policy.json new.csv --output decided.csv": message("Add the decisions to new rows"),
            "cutline apply policy.json --sql --dialect postgres": message("Print the same rule as SQL"),
        },
        ("output", "score", "sql", "dialect"),
    ),
    "check": Guide(
        message("Whether a policy's requirements and its forecast still hold on new labelled data."),
        {
            "cutline check policy.json new.csv": message("Check a policy, with the columns that it was chosen on"),
            "cutline check policy.json new.csv --by date:month --report report.html": message(
                "Month by month; also write a report"
            ),
        },
        ("label", "score", "by", "prevalence", "report", "as_json"),
    ),
    "drift": Guide(
        message("Whether new scores, and the share of them that is flagged, have moved. It needs no labels."),
        {
            "cutline drift val.csv new.csv --score p": message("Set new scores against earlier ones"),
            "cutline drift policy.json new.csv --by date:week": message(
                "Week by week, against the rows that a policy was chosen on"
            ),
        },
        ("score", "threshold", "margin", "by", "report", "as_json"),
    ),
    "mistakes": Guide(
        message("The rows that are decided wrongly, worst first."),
        {
            "cutline mistakes val.csv --label y --score p --show text --top 10": message(
                "The ten worst mistakes, each with its text column"
            ),
            "cutline mistakes val.csv --label y --score p --output wrong.csv": message("Write them all to a file"),
        },
        ("label", "score", "predicted", "positive", "threshold", "show", "top", "output"),
    ),
    "tally": Guide(
        message("Save an exact summary that `evaluate` and `choose` can add to others."),
        {
            "cutline tally val.csv --label y --score p --save val.tally": message(
                "Sum up a file, for `cutline evaluate val.tally`"
            ),
            "cutline tally val.csv --label topic --score 'prob_*' --save topics.tally": message(
                "Several classes, with a score column for each"
            ),
        },
        ("label", "score", "predicted", "positive", "save"),
    ),
    "explain": Guide(
        message("What a metric or a term means, and when to use it."),
        {
            "cutline explain recall": message("A metric's meaning and formula"),
            "cutline explain confusion matrix": message("What a term means"),
            "cutline explain": message("List them all, and say which metric to pick"),
        },
    ),
}
