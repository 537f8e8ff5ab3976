"""What the metrics and the terms mean, and which to pick."""

from cutline.messages import InputError, message, suggestion
from cutline.metrics.catalogue import listed_under, lookup
from cutline.metrics.record import METRICS, Metric, Needs
from cutline.present.outline import Grid, Outline, Section

_CELLS = message(
    "A decision meets a label in one of four ways. TP, a true positive: flagged and positive. FP, a false positive or "
    "false alarm: flagged but negative. FN, a false negative or miss: positive but not flagged. TN, a true negative: "
    "negative and left alone. The four counts are the confusion matrix, and every decision metric is a formula on "
    "them."
)
TERMS = {
    "threshold": message(
        "The score at which a row is flagged: score >= threshold. Raising it flags fewer rows, so false alarms fall "
        "and misses rise. 0.5 is right only for calibrated probabilities where both errors cost the same. `cutline "
        "choose` finds one for your goal."
    ),
    **dict.fromkeys(("tp", "fp", "tn", "fn", "confusion"), _CELLS),
    "roc": message(
        "The ROC curve plots recall against the false positive rate as the threshold falls. The diagonal is chance and "
        "the top left corner is perfect. The area under it is roc_auc, which compares models and never picks a "
        "threshold."
    ),
    "pr": message(
        "The precision-recall curve plots precision against recall as the threshold falls. Chance is a flat line at "
        "the share of positives. With rare positives it shows what the ROC curve hides. Its summary is "
        "average_precision."
    ),
    "macro": message(
        "A macro average takes the metric of each class and then their plain mean, so each class counts equally. Use "
        "it when small classes matter as much as large ones. Compare micro and weighted."
    ),
    "micro": message(
        "A micro average pools all the classes' counts and then takes the metric, so large classes dominate. Use it to "
        "judge the whole. In a multiclass task, micro precision, recall and F1 all equal accuracy. Compare macro."
    ),
    "weighted": message(
        "A weighted average is the mean of the classes' metrics, each counting by its number of true rows."
    ),
    "binary": message("Each row is positive or negative, and one score with a threshold decides which to call it."),
    "multiclass": message(
        "Each row has exactly one of several classes. Its probabilities sum to 1, and the top one usually decides. "
        "Give one label column and a score column for each class."
    ),
    "multilabel": message(
        "Each row has any number of labels, so each label is a binary task with a threshold of its own, and a row's "
        "probabilities need not sum to 1. Give a 0/1 column and a score column for each label."
    ),
    "hierarchy": message(
        "Classes nested in groups, as in 'A or B against C', then 'A against B'. Each split is judged on the rows that "
        "belong under it, which shows the level where errors arise."
    ),
    "calibration": message(
        "Probabilities are calibrated when, of the rows given 0.3, three in ten are positive, and so at every level."
    ),
    "prevalence": message(
        "The share of rows that are positive, or base rate. Precision, accuracy, volume and cost move with it; recall, "
        "FPR and AUC do not. If your sample's differs from production's, give {--prevalence}."
    ),
    "interval": message(
        "A 95% interval is made so that, over many samples, 95% of such intervals hold the population's value. It "
        "covers the luck of the sample, and not drift or faulty labels."
    ),
    "guarantee": message(
        "With 95% confidence, the chosen threshold meets the bounds in the population that the sample came from. One "
        "small batch may still miss them, and drift voids the promise: `cutline check` tests it on new data."
    ),
}
_OTHER_NAMES = {
    **{f"{truth} {kind}": truth[0] + kind[0] for truth in ("true", "false") for kind in ("positive", "negative")},
    "confusion matrix": "confusion",
    "roc curve": "roc",
    "pr curve": "pr",
    "base rate": "prevalence",
    "hierarchical": "hierarchy",
    "multi class": "multiclass",
    "multi label": "multilabel",
}
GROUPS: dict[Needs, str] = {
    "decisions": message("Decisions at a threshold"),
    "ranking": message("The ranking, over all thresholds"),
    "probabilities": message("Probabilities"),
    "classes": message("Several classes"),
    "labels": message("Several labels"),
}
WHICH: list[list[str]] = [
    [message("A miss costs most"), "recall"],
    [message("A false alarm costs most"), message("precision or fpr")],
    [message("Both matter, and positives are rare"), message("f1 and average_precision")],
    [message("Both errors can be priced"), "cost"],
    [message("The classes are near balance"), "accuracy"],
    [message("Comparing models with no threshold yet"), message("roc_auc, or average_precision if positives are rare")],
    [message("The probabilities themselves are used"), message("brier, log_loss and prediction_bias")],
    [message("Small classes matter as much as large ones"), message("macro averages; micro for the whole")],
]


def _range_text(metric: Metric) -> str:
    best = {
        "higher": message("higher is better"),
        "lower": message("lower is better"),
        "ideal": message("best at {ideal:g}", ideal=metric.ideal),
        "neither": message("neither high nor low is better"),
    }
    return message("{low:g} to {high:g}; {best}", low=metric.range[0], high=metric.range[1], best=best[metric.better])


def explanation(name: str | None) -> Outline:
    """What `explain` shows of a metric or a term; with no name, the list of them all."""
    if name is None:
        sections = [
            Section("which", message("Which to pick"), Grid([message("when"), message("lead with")], WHICH, "ll"))
        ]
        sections += [
            Section(needs, title, None, [", ".join(metric.name for metric in listed_under(needs))])
            for needs, title in GROUPS.items()
        ]
        sections.append(Section("terms", message("Terms"), None, [", ".join(TERMS)]))
        usage = message("`cutline explain NAME` gives the meaning and formula of any of these.")
        return Outline(message("Metrics and terms"), [usage], None, sections)
    key = name.strip().lower().replace("_", " ").replace("-", " ")
    if (key := _OTHER_NAMES.get(key.removesuffix("s"), _OTHER_NAMES.get(key, key))) in TERMS:
        return Outline(key.upper() if len(key) <= 3 else key, [TERMS[key]], None, [])
    metric = lookup(name)
    if metric is None:
        hint = suggestion(name, [*METRICS, *TERMS]) or message(" `cutline explain` lists them.")
        raise InputError(message('"{name}" is no metric or term.{hint}', name=name[:80], hint=hint))
    rows = [
        [message("formula"), metric.formula],
        [message("range"), _range_text(metric)],
        [message("undefined when"), metric.undefined],
        [message("also called"), ", ".join(metric.aliases)],
        [message("no interval"), metric.no_interval or ""],
    ]
    facts = Section("facts", "", Grid(["", ""], [row for row in rows if row[1]], "nl"))
    return Outline(metric.name, [metric.meaning], None, [facts])
