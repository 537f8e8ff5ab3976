"""What the metrics and the terms mean, and which to pick."""

import re
import unicodedata

from cutline.messages import LANGUAGES, SHELL, InputError, Voice, joined, language, message, suggestion, worded
from cutline.messages.languages import catalogue
from cutline.metrics.catalogue import listed_under, lookup
from cutline.metrics.chinese_names import BY_CHINESE_NAME, NAMES
from cutline.metrics.record import METRICS, Metric, Needs
from cutline.metrics.titles import metric_name, metric_title
from cutline.present.outline import Grid, Outline, Section
from cutline.present.terms import TERMS, TOPICS
from cutline.present.terms.term import Term

# What people call some metrics in prose, folded. Options do not take these names.
_METRIC_NAMES = {
    "calibrationerror": "ece",
    "cohen'skappa": "kappa",
    "weightedkappa": "quadratic_kappa",
    "likelihoodratio": "lr_positive",
    "fscore": "f1",
    "fmeasure": "f1",
    "fbeta": "f1",
    "topk": "top_k_accuracy",
    "areaunderthecurve": "roc_auc",
    "kolmogorovsmirnov": "ks",
}
GROUPS: dict[Needs, str] = {
    "decisions": message("Decisions at a threshold"),
    "ranking": message("The ranking, over all thresholds"),
    "probabilities": message("Probabilities"),
    "classes": message("Several classes"),
    "labels": message("Several labels"),
    "abstention": message("Rules that may abstain"),
}
WHICH: list[list[str]] = [
    [message("A miss costs most"), metric_name("recall")],
    [message("A false alarm costs most"), message("precision or fpr")],
    [message("Both matter, and positives are rare"), message("f1 and average_precision")],
    [message("Both errors can be priced"), metric_name("cost")],
    [message("The classes are near balance"), metric_name("accuracy")],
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
    """What `explain` shows of a metric or a term, named in any language; with no name, the list of them all."""
    if name is None:
        return _contents()
    by_name = _terms_by_name()
    terms = {_folded(known): term for known, term in by_name.items()}
    # Screens and textbooks write "真正例 (TP)" and "false positives", which may be pasted as they are.
    bare = re.sub(r"\s*[(（].*[)）]\s*$", "", name[:200])
    for spelling in (name, bare, bare.removesuffix("s")):
        if term := terms.get(_folded(spelling)):
            return _of_term(term)
        if metric := lookup(_METRIC_NAMES.get(_folded(spelling), spelling)):
            return _of_metric(metric)
    known = [
        *by_name,
        *BY_CHINESE_NAME,
        *(own for metric in METRICS.values() for own in (metric.name, *metric.aliases)),
    ]
    hint = suggestion(name, known) or suggestion(_longest_within(name, known), known)
    raise InputError(
        message('"{name}" is no metric or term.{hint} `cutline explain` lists them.', name=name[:80], hint=hint)
    )


def _terms_by_name() -> dict[str, Term]:
    """Each term under all of its names, and under what each translation calls it."""
    voices = [Voice(shell=True, translations=catalogue(code)) for code in LANGUAGES]
    return {
        name: term for term in TERMS.values() for name in (*term.names, *(worded(term.name, own) for own in voices))
    }


def _folded(name: str) -> str:
    """A name without what varies between its spellings: case, character width, spaces and punctuation."""
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _longest_within(text: str, names: list[str]) -> str:
    """The longest of the names that a text holds as a whole word, as a question does; empty where it holds none."""
    held = [name for name in names if re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])", text[:200])]
    return max(held, key=len, default="")


def _contents() -> Outline:
    sections = [
        Section("which", message("Which to pick"), Grid([message("when"), message("lead with")], WHICH, "ll")),
        *(
            Section(
                needs, title, None, [joined((_metric_headline(metric.name) for metric in listed_under(needs)), ", ")]
            )
            for needs, title in GROUPS.items()
        ),
        *(Section("terms", title, None, [joined((term.name for term in own), ", ")]) for title, own in TOPICS.items()),
    ]
    usage = message("`cutline explain NAME` gives the meaning and formula of any of these.")
    return Outline(message("Metrics and terms"), [usage], None, sections)


def _headline(name: str, title: str) -> str:
    """The name, after the title's translation if there is one. A learner meets the English in code and papers."""
    return name if worded(title, SHELL) == title else joined([title, f"({name})"])


def _metric_headline(name: str) -> str:
    return _headline(name, metric_title(name))


def _of_term(term: Term) -> Outline:
    related = joined((TERMS[name].name if name in TERMS else _metric_headline(name) for name in term.related), ", ")
    return Outline(
        _headline(term.name, term.name), [term.meaning], None, [], [message("See also: {names}", names=related)]
    )


def _other_names(metric: Metric) -> str:
    """A metric's aliases. A reader of Chinese also gets the Chinese ones, but for the first, which is its title."""
    chinese = NAMES.get(metric.name, "").split()[1:] if language() == "zh" else []
    return joined([*chinese, *metric.aliases], ", ")


def _of_metric(metric: Metric) -> Outline:
    rows = [
        [message("formula"), metric.formula],
        [message("range"), _range_text(metric)],
        [message("undefined when"), metric.undefined],
        [message("also called"), _other_names(metric)],
        [message("no interval"), metric.no_interval or ""],
    ]
    facts = Section("facts", "", Grid(["", ""], [row for row in rows if row[1]], "nl"))
    return Outline(_metric_headline(metric.name), [metric.meaning], None, [facts])
