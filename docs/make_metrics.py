"""Write docs/metrics.md from the catalogue of metrics.

Usage: python docs/make_metrics.py
"""

from pathlib import Path

from cutline.metrics.catalogue import can_average, listed_under
from cutline.metrics.over_classes import AVERAGES
from cutline.metrics.record import METRICS, Metric, Needs

INTRODUCTION = """\
<!-- Written by docs/make_metrics.py from the catalogue. Change the catalogue, then run that script. -->

# Metrics

These names work wherever a metric is named: `ev["recall"]`, `--metric`, `--gate`, `--require`, a scorer. An alias is
accepted as input; output uses the first name. `cutline explain NAME` prints one entry, and the
[tutorial](tutorial.md#which-metric) says which to lead with.

An undefined value is NaN (`null` in JSON) with its reason, never 0. [Methods](methods.md) describes the intervals.
"""
SECTIONS: dict[Needs, tuple[str, str]] = {
    "decisions": (
        "Decisions",
        "These need a threshold or hard labels, and all but `net_benefit` can be a goal or a bound of `choose`.",
    ),
    "ranking": ("Ranking", "These need scores on any scale, and no threshold. The partial areas need `--max-fpr`."),
    "probabilities": ("Probabilities", "These need scores from 0 to 1, or `--logits`."),
    "classes": ("Several classes", "For a multiclass task. The hierarchical ones need `--hierarchy`."),
    "labels": ("Several labels", "For a multilabel task."),
}


def table(*rows: list[str]) -> str:
    header, *body = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body]) + "\n"


def quoted(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def entry(record: Metric) -> list[str]:
    low, high = (f"{end:g}".replace("inf", "∞") for end in record.range)
    better = {"ideal": f"best at {record.ideal:g}", "neither": "no best value"}.get(
        record.better, f"{record.better} is better"
    )
    return [
        f"**`{record.name}`**" + (f"<br>{quoted(record.aliases)}" if record.aliases else ""),
        record.meaning.replace("<", "&lt;") + (" It has no interval." if record.no_interval else ""),
        record.formula,
        f"{low} to {high}; {better}",
        record.undefined,
    ]


def averages() -> str:
    names = [record.name for record in METRICS.values() if can_average(record)]
    rows = [[f"`_{how}`", meaning] for how, meaning in AVERAGES.items()]
    return (
        "## Averages\n\n"
        "With several classes or labels, each is scored against the rest. A suffix names the average, as in "
        f"`f1_macro`.\n\n{table(['Suffix', 'Meaning'], *rows)}\nThese take a suffix: {quoted(names)}.\n\n"
        f"In a multiclass task, {quoted([own.name for own in METRICS.values() if own.whole_matrix])} are figures of "
        "the whole matrix and take none, and nor does `flag_rate`. There is no weighted `kappa`: for ordered classes, "
        "ask for `quadratic_kappa` or `linear_kappa`. Macro and weighted averages of `lift` and the likelihood ratios "
        "have no interval, as one small class can sway them without limit.\n"
    )


def metrics_page() -> str:
    header = ["Name and aliases", "What it answers", "Formula", "Range", "Undefined when"]
    sections = [
        f"## {title}\n\n{lead}\n\n{table(header, *map(entry, listed_under(needs)))}"
        for needs, (title, lead) in SECTIONS.items()
    ]
    return "\n".join([INTRODUCTION, *sections, averages()])


if __name__ == "__main__":
    Path(__file__).with_name("metrics.md").write_text(metrics_page(), encoding="utf-8")
