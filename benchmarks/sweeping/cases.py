"""Draws a case from a seed: a command, its options, and the shape and container of its rows."""

import inspect
import random
from dataclasses import dataclass, field
from math import exp, log

import cutline as cl

# Each range is drawn from evenly on a log scale.
RANGES = {
    "rows": (300, 3_000_000),
    "share of positives": (0.002, 0.9),
    "classes": (3, 1000),
    "classes of hard labels": (2, 100_000),
    "labels": (2, 500),
    "models": (2, 10),
    "slices": (2, 10_000),
    "groups": (2, 1000),
    "rows in a cluster": (2, 1000),
    "largest count": (2, 1_000_000),
    "days": (7, 1000),
    "bands": (2, 1000),
    "resamples": (20, 1000),
    "files in a folder": (2, 300),
}
DECIMALS = (None, None, None, 1, 2, 4)
DTYPES = ("float64", "float64", "float32", "float32", "float16")
NAMINGS = ("numbers", "numbers", "words", "Chinese")
# The most scores that a container is given, which keeps a case to a few seconds.
IN_MEMORY = {"numpy": 10**7, "lists": 10**6, "pandas": 10**7, "categorical": 10**7, "polars": 10**7, "arrow": 10**7}
TEXT_FILES = dict.fromkeys(("csv", "tsv", "csv.gz", "gbk.csv", "comma.csv", "quoted.csv"), 3 * 10**6)
FILES = TEXT_FILES | {"jsonl": 10**6, "json": 10**6, "xlsx": 50_000, "npz": 10**7}
FILES |= dict.fromkeys(("parquet", "feather", "folder"), 10**7)
NESTING = {"lists", "pandas", "polars", "arrow", "parquet", "feather", "folder", "jsonl", "json"}

SCORED = ("binary", "multiclass", "multilabel")
TASKS = (*SCORED, "hard labels", "top score")
COMMANDS = {
    "evaluate": (cl.evaluate, TASKS, 8),
    "choose": (cl.choose, (*SCORED, "top score"), 6),
    "compare": (cl.compare, (*SCORED, "hard labels"), 4),
    "calibrate": (cl.calibrate, SCORED, 2),
    "drift": (cl.drift, SCORED, 2),
    "mistakes": (cl.mistakes, TASKS, 2),
    "check": (cl.check, SCORED, 2),
    "apply": (cl.Policy.apply, SCORED, 2),
    "sql": (cl.Policy.sql, SCORED, 1),
    "tally": (cl.Tally.from_scores, TASKS, 1),
    "bootstrap": (cl.bootstrap, SCORED, 1),
    "roc_auc": (cl.roc_auc, SCORED, 1),
    "average_precision": (cl.average_precision, SCORED, 0.5),
    "confusion": (cl.confusion, ("binary",), 0.5),
}
"""Each command's function, its tasks, and how often it is drawn."""
PYTHON_ONLY = ("bootstrap", "roc_auc", "average_precision", "confusion")
OF_A_POLICY = ("check", "apply", "sql")
WITH_A_RESULT = ("evaluate", "choose", "compare", "calibrate", "drift", "mistakes", "check")
DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "spark", "bigquery", "snowflake", "tsql")
OUTPUTS = ("json",) * 5 + ("screen",) * 3 + ("all", "html", "md", "csv")


@dataclass
class Case:
    command: str
    task: str = "binary"
    rows: int = 1000
    width: int = 1
    """The classes or labels."""
    share: float = 0.2
    decimals: int | None = None
    dtype: str = "float64"
    naming: str = "numbers"
    container: str = "numpy"
    layout: str = "columns"
    shell: bool = False
    output: str = "json"
    options: dict = field(default_factory=dict)
    policy: dict | None = None
    """The options of the `choose` whose policy the command reads."""
    sizes: dict = field(default_factory=dict)
    """How many of each thing in RANGES the options call for."""
    seed: int = 0

    @property
    def cells(self):
        return self.rows * (self.width if self.task in SCORED else 1) * self.sizes.get("models", 1)

    def __str__(self):
        shape = f"{self.rows:,} rows" + (f" x {self.width:,}" if self.width > 1 else f", {self.share:.1%} positive")
        scores = self.dtype + (f" to {self.decimals} decimals" if self.decimals else "")
        parts = [
            f"{'CLI ' * self.shell}{self.command} to {self.output}",
            f"{self.task}, {shape}, {scores}, classes as {self.naming}",
            f"{self.container} in {self.layout}",
            _spelt(self.options),
            f"policy of choose {_spelt(self.policy)}" if self.policy is not None else "",
            ", ".join(f"{name}: {size:,}" for name, size in self.sizes.items()),
        ]
        return "; ".join(filter(None, parts))


def _spelt(options):
    return " ".join(f"{name}={value}" for name, value in options.items())


class Draw(random.Random):
    """The random choices of one case."""

    def __init__(self, seed):
        super().__init__(seed)
        self.case = Case("", seed=seed)

    def within(self, name, most=float("inf")):
        low, high = RANGES[name]
        return exp(self.uniform(log(low), log(max(low, min(high, most)))))

    def size(self, name, most=float("inf")):
        return self.case.sizes.setdefault(name, round(self.within(name, most)))

    def one(self, *choices):
        return self.choice(choices)

    def column(self, name, sized_by, most=float("inf")):
        self.size(sized_by, most)
        return name


def _slices(draw):
    case = draw.case
    if case.container != "numpy" and draw.random() < 0.3:
        return "amount:q10" if draw.random() < 0.3 else draw.column(draw.one("day:month", "day:week"), "days")
    return draw.column("slice", "slices", min(case.rows / 10, 10**6 / case.width))


def _bounds(draw):
    return draw.one(["fpr<=0.2"], ["recall>=0.5"], ["flag_rate<=60%"], ["precision>=0.3", "fpr<=0.4"])


BINARY, PROBABILITIES = ("binary",), ("binary", "multilabel")
# Each entry is drawn for the commands that take all its keywords: its tasks, its keywords, and their values.
OPTIONS = [
    (TASKS, "weight", lambda _: ["weight"]),
    (TASKS, "count", lambda draw: [draw.column("count", "largest count")]),
    (TASKS, "cluster", lambda draw: [draw.column("cluster", "rows in a cluster", draw.case.rows / 30)]),
    *[(TASKS, "by", lambda draw: [_slices(draw)])] * 2,
    (TASKS, "by reference", lambda draw: [draw.column("slice", "slices", min(1000, draw.case.rows / 10)), "s0"]),
    (TASKS, "confidence seed", lambda draw: [draw.one(0.8, 0.99), 1]),
    (TASKS, "drop_missing", lambda _: [True]),
    (TASKS, "stream", lambda _: [True]),
    (("binary", "hard labels", "top score"), "map", lambda _: [{"other": "another"}]),
    (("hard labels", "top score"), "map_predicted", lambda _: [{"other": "another"}]),
    (("binary", "multiclass", "hard labels"), "ignore_label", lambda _: ["other"]),
    (BINARY, "prevalence", lambda draw: [round(draw.within("share of positives"), 3)]),
    (BINARY, "lower_is_positive", lambda _: [True]),
    (BINARY, "max_fpr", lambda _: [0.1]),
    (BINARY, "value", lambda _: ["amount"]),
    (BINARY, "cost_fp cost_fn", lambda draw: [1, draw.one(5, "amount")]),
    (BINARY, "bands", lambda draw: [draw.one(draw.size("bands", draw.case.rows / 10), "grade")]),
    (BINARY, "period require", lambda draw: [draw.column("day:day", "days"), [f"flagged<={draw.case.rows // 20}"]]),
    (BINARY, "value maximize require", lambda _: ["amount", "value_recall", ["flag_rate<=20%"]]),
    (BINARY, "require review", lambda _: [["fpr<=0.05"], ["recall>=0.8"]]),
    (BINARY, "rule cost_fp cost_fn", lambda _: ["expected-loss", 5, "amount"]),
    (BINARY, "match", lambda draw: [draw.one("fpr=0.1", "recall=0.8")]),
    (BINARY, "reverse", lambda _: ["model1"]),
    (BINARY, "gate margin", lambda _: ["roc_auc", 0.01]),
    (BINARY, "metric", lambda draw: [draw.one("f2", "average_precision", "recall at fpr<=10%", "net_benefit")]),
    (("multiclass", "hard labels"), "metric", lambda draw: [draw.one("mcc", "f1_macro", "quadratic_kappa")]),
    (("multiclass", "hard labels"), "costs", lambda _: ["costs.csv"]),
    (("multiclass",), "hierarchy", lambda _: ["tree.json"]),
    (PROBABILITIES, "threshold", lambda _: [0.3]),
    (PROBABILITIES, "maximize", lambda draw: [draw.one("f1", "mcc", "youden")]),
    (PROBABILITIES, "minimize require", lambda _: ["fnr", ["fpr<=0.2"]]),
    *[(PROBABILITIES, "require", lambda draw: [_bounds(draw)])] * 2,
    (PROBABILITIES, "require in_sample", lambda draw: [_bounds(draw), True]),
    (BINARY, "per", lambda draw: [draw.column("group", "groups", draw.case.rows / 50)]),
    (("binary", "multiclass", "top score"), "abstain require", lambda _: [True, ["accuracy>=0.7"]]),
    (SCORED, "logits", lambda _: [True]),
    (SCORED, "scale", lambda draw: [draw.one("percent", "log")]),
    (SCORED, "task", lambda draw: [draw.case.task]),
    (SCORED, "calibration", lambda _: ["calibration.json"]),
    (SCORED, "method", lambda draw: [draw.one("platt", "isotonic", "temperature")]),
    (SCORED, "resamples", lambda draw: [draw.size("resamples", 3e7 / draw.case.rows / draw.case.width)]),
    (TASKS, "show", lambda _: ["text"]),
    (TASKS, "top", lambda draw: [draw.one(20, 10_000)]),
]
_HOW_MANY_OPTIONS = (0, 0, 1, 1, 1, 2, 2, 3)
_CLASHES = [
    {"logits", "scale", "lower_is_positive"},
    {"scale", "threshold"},
    {"match", "threshold"},
    {"stream", "cluster"},
    {"maximize", "minimize", "cost_fn", "abstain"},
    {"maximize", "minimize", "cost_fn", "review"},
    {"hierarchy", "costs", "abstain", "calibration"},
]


def _options(draw, command, how_many, among=None):
    case, takes = draw.case, inspect.signature(COMMANDS[command][0]).parameters.keys()
    takes &= among or takes
    if case.container not in FILES:
        takes -= {"stream"}
    if case.container == "numpy":
        takes -= {"show"}
    if command == "drift":
        # Its reference is no slice.
        takes -= {"reference"}
    if case.width > 300:
        takes -= {"costs"}
    fitting = [(names.split(), values) for tasks, names, values in OPTIONS if case.task in tasks]
    fitting = [(names, values) for names, values in fitting if set(names) <= takes]
    options = {}
    for names, values in draw.sample(fitting, min(how_many, len(fitting))):
        if not any(len(clash & {*options, *names}) > 1 for clash in _CLASHES) and options.keys().isdisjoint(names):
            options |= zip(names, values(draw), strict=True)
    return options


def _goal(draw):
    """The options of a `choose`, which for several classes has no default goal."""
    options = _options(draw, "choose", draw.choice(_HOW_MANY_OPTIONS))
    if draw.case.task in ("multiclass", "top score") and not options.keys() & {"costs", "hierarchy"}:
        options |= {"abstain": True, "require": ["accuracy>=0.7"]}
    return options


def _layouts(case):
    """The ways in which this case's rows may be laid out."""
    if case.container in ("numpy", "npz") or case.command in ("compare", "sql"):
        return ["columns"]
    layouts = ["columns"] * 6
    if case.container in FILES and case.command not in ("drift", "apply"):
        layouts += ["labels apart", "labels by id"]
    if case.container in ("csv", "tsv", "csv.gz"):
        layouts += ["no header"]
    if case.task == "multilabel":
        layouts += ["tags"] * 2
    if case.task == "multiclass" and case.container not in ("xlsx", "comma.csv", "categorical"):
        layouts += ["list"] * 2
    if case.container in NESTING:
        nested = {"multiclass": "records", "top score": "record", "binary": "sequences", "hard labels": "sequences"}
        layouts += [nested[case.task]] * 2 if case.task in nested else []
    return layouts


def drawn(seed):
    draw = Draw(seed)
    case = draw.case
    (case.command,) = draw.choices(list(COMMANDS), [often for _, _, often in COMMANDS.values()])
    tasks = COMMANDS[case.command][1]
    case.task = draw.one(*tasks, *["binary"] * (len(tasks) // 2))
    case.shell = case.command not in PYTHON_ONLY and draw.random() < 0.25
    containers = FILES if case.shell or draw.random() < 0.3 else IN_MEMORY
    case.container = draw.one(*containers, *["csv" if containers is FILES else "numpy"] * 3)
    case.layout = draw.choice(_layouts(case))
    room = containers[case.container] / (draw.size("models") if case.command == "compare" else 1)
    room /= 5 if case.layout == "records" else 1
    if case.task != "binary":
        widths = {"multilabel": "labels", "hard labels": "classes of hard labels"}
        case.width = round(draw.within(widths.get(case.task, "classes"), room / RANGES["rows"][0]))
    case.rows = round(draw.within("rows", room / (case.width if case.task in SCORED else 1)))
    case.share = min(max(draw.within("share of positives"), 20 / case.rows), 1 - 20 / case.rows)
    case.decimals = draw.choice(DECIMALS) if case.task != "multiclass" else None
    case.dtype = draw.choice(DTYPES if case.container == "numpy" and case.task != "multiclass" else DTYPES[:-1])
    case.naming = draw.choice(NAMINGS)
    case.output = draw.choice(OUTPUTS) if case.command in WITH_A_RESULT else "its answer"
    if case.container == "folder":
        draw.size("files in a folder", case.rows / 100)

    if case.command in OF_A_POLICY or (case.command == "drift" and draw.random() < 0.5):
        case.policy = _goal(draw)
        case.options = _options(draw, case.command, draw.one(0, 1), among={"by", "stream"})
    elif case.command == "choose":
        case.options = _goal(draw)
    else:
        case.options = _options(draw, case.command, draw.choice(_HOW_MANY_OPTIONS))
    if case.command == "drift" and draw.random() < 0.2:
        case.options["margin"] = 0.05
    if case.command == "sql":
        case.options["dialect"] = draw.choice(DIALECTS)
    if case.command == "bootstrap":
        case.options = {"resamples": draw.size("resamples", 3e7 / case.rows / case.width)} | case.options
        case.options.setdefault("metric", "roc_auc" if case.task == "binary" else "roc_auc_macro")
    return case
