"""What every command prints and writes, held against snapshots.

After a change that is meant, run `pytest tests/frozen/test_snapshots.py --update-snapshots` and read the diff.
"""

import csv
import difflib
import io
import json
import math
import random
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from html.parser import HTMLParser
from pathlib import Path

import pytest

import cutline as cl
from cutline.cli import run

SNAPSHOTS = Path(__file__).with_name("snapshots")
TOLERANCE = 1e-6
ESTIMATE = ("value", "low", "high", "std_error", "method")

BINARY = "binary.csv --label y --score score"
MODELS = "binary.csv --label y --score old --score score"
CLASSES = "classes.csv --label animal --score 'p_*'"
LABELS = "labels.csv --label 'true_*' --score 'p_*'"
TAGS = "labels.csv --label tags --tags ';' --score 'p_*'"

GOALS = {
    "threshold": f"{BINARY} --require 'fpr<=0.1'",
    "f1": f"{BINARY} --maximize f1",
    "logits": "binary.csv --label y --score logit --logits --require 'recall>=0.7'",
    "lower": "binary.csv --label y --score points --lower-is-positive --maximize mcc",
    "never": f"{BINARY} --cost-fp 1 --cost-fn 0.001 --lower-is-positive",
    "costs": f"{BINARY} --cost-fp 1 --cost-fn 5",
    "weights": f"{BINARY} --weight weight --cluster customer --require 'recall>=0.6'",
    "prevalence": f"{BINARY} --prevalence 0.5 --require 'precision>=0.7'",
    "expected-loss": f"{BINARY} --cost-fp 20 --cost-fn amount --rule expected-loss",
    "one-class": f"{CLASSES} --positive dog --require 'recall>=0.7'",
    "least-cost": f"{CLASSES} --costs costs.csv",
    "top-down": f"{CLASSES} --hierarchy tree.json --maximize f1",
    "per-label": f"{LABELS} --maximize f1",
}
TALLIES = {
    "scores": BINARY,
    "later": "binary_next.csv --label y --score score",
    "weights": f"{BINARY} --weight weight",
    "decisions": "binary.csv --label y --predicted flag",
    "classes": CLASSES,
    "class-decisions": "classes.csv --label animal --predicted guess",
    "labels": LABELS,
}
# A command that names one of these files has it made first.
RECIPES = {
    **{f"{name}.policy": f"choose {goal} --save {name}.policy" for name, goal in GOALS.items()},
    **{f"{name}.tally": f"tally {inputs} --save {name}.tally" for name, inputs in TALLIES.items()},
}
RULES = {
    "threshold": "binary",
    "logits": "binary",
    "lower": "binary",
    "never": "binary",
    "expected-loss": "binary",
    "one-class": "classes",
    "least-cost": "classes",
    "top-down": "classes",
    "per-label": "labels",
}

RESULTS = {
    "evaluate-scores": f"evaluate {BINARY}",
    "evaluate-all": f"evaluate {BINARY} --all --threshold 0.3 --metric f2 --max-fpr 0.2 --confidence 0.9",
    "evaluate-logits": "evaluate binary.csv --label y --score logit --logits",
    "evaluate-lower": "evaluate binary.csv --label y --score points --lower-is-positive --threshold 500",
    "evaluate-reversed": "evaluate binary.csv --label y --score points",
    "evaluate-named": "evaluate binary.csv --label outcome --positive bad --score score",
    "evaluate-decisions": "evaluate binary.csv --label y --predicted flag",
    "evaluate-both": f"evaluate {BINARY} --predicted flag",
    "evaluate-ready": "evaluate --confusion tp=40,fp=10,tn=930,fn=20 --cost-fp 1 --cost-fn 5",
    "evaluate-ready-no-tn": "evaluate --confusion tp=40,fp=10,fn=20",
    "evaluate-weights": f"evaluate {BINARY} --weight weight",
    "evaluate-counts": f"evaluate {BINARY} --count copies",
    "evaluate-clusters": f"evaluate {BINARY} --cluster customer",
    "evaluate-prevalence": f"evaluate {BINARY} --prevalence 0.05",
    "evaluate-slices": f"evaluate {BINARY} --by region",
    "evaluate-binned-slices": "evaluate binary.csv --label y --predicted flag --by date:month --by amount:q2",
    "evaluate-row-costs": f"evaluate {BINARY} --cost-fp 20 --cost-fn amount",
    "evaluate-dropped": "evaluate binary.csv --label reviewed --score score --drop-missing",
    "evaluate-streamed": f"evaluate {BINARY} --stream",
    "evaluate-classes": f"evaluate {CLASSES}",
    "evaluate-class-logits": "evaluate classes.csv --label animal --score 'z_*' --logits --weight weight",
    "evaluate-class-decisions": "evaluate classes.csv --label animal --predicted guess --by region",
    "evaluate-class-costs": f"evaluate {CLASSES} --costs costs.csv",
    "evaluate-classes-streamed": f"evaluate {CLASSES} --stream",
    "evaluate-hierarchy": f"evaluate {CLASSES} --hierarchy tree.json --threshold pet=0.6 --threshold cat=0.4",
    "evaluate-one-class": f"evaluate {CLASSES} --positive dog",
    "evaluate-labels": f"evaluate {LABELS} --threshold 0.4",
    "evaluate-own-thresholds": f"evaluate {LABELS} --threshold git=0.3 --threshold sql=0.6",
    "evaluate-tags": f"evaluate {TAGS}",
    "evaluate-tallies": "evaluate scores.tally later.tally",
    **{f"evaluate-tally-{name}": f"evaluate {name}.tally" for name in TALLIES if name not in ("scores", "later")},
    **{f"choose-{name}": f"choose {goal}" for name, goal in GOALS.items()},
    "choose-in-sample": f"choose {BINARY} --require 'precision>=0.8' --require 'flagged<=100' --in-sample",
    "choose-review": f"choose {BINARY} --require 'precision>=0.6' --review 'recall>=0.9'",
    "choose-abstain": f"choose {BINARY} --abstain --require 'accuracy>=0.85'",
    "choose-per": f"choose {BINARY} --require 'fpr<=0.1' --per region",
    "choose-slices": f"choose {BINARY} --minimize fpr --require 'recall>=0.7' --count copies --by region",
    "choose-dropped": "choose binary.csv --label reviewed --score score --drop-missing --require 'precision>=0.6'",
    "choose-streamed": f"choose {BINARY} --require 'fpr<=0.1' --stream",
    "choose-tally": "choose scores.tally later.tally --require 'fpr<=0.1'",
    "choose-label-bounds": f"choose {TAGS} --require 'fpr<=0.2'",
    "compare-scores": f"compare {MODELS}",
    "compare-slices": f"compare {MODELS} --by region --cluster customer",
    "compare-match": f"compare {MODELS} --match flagged=80 --metric recall",
    "compare-gate-pass": f"compare {MODELS} --gate roc_auc --margin 0.01",
    "compare-gate-fail": "compare binary.csv --label y --score score --score old --gate log_loss --margin 0.01",
    "compare-reverse": "compare binary.csv --label y --score old --score points --reverse points",
    "compare-decisions": "compare binary.csv --label y --predicted old_flag --predicted flag",
    "compare-files": "compare binary.csv challenger.csv --id id --label y --score score",
    "compare-classes": f"compare {CLASSES} --score 'q_*'",
    "compare-labels": f"compare {LABELS} --score 'q_*'",
    **{f"check-{name}": f"check {name}.policy {RULES[name]}_next.csv" for name in RULES if name != "never"},
    "check-unlabelled": "check threshold.policy binary_unlabelled.csv",
    "calibrate-points": "calibrate binary.csv --label y --score points --lower-is-positive",
    "calibrate-classes": f"calibrate {CLASSES} --method platt",
    "evaluate-bands": f"evaluate {BINARY} --bands 5 --metric net_benefit",
    "mistakes-classes": f"mistakes {CLASSES} --top 5 --show guess",
    "drift-policy": "drift threshold.policy binary_next.csv --by region",
    "drift-classes": "drift classes.csv classes_next.csv --score 'p_*'",
    "check-broken": "check threshold.policy binary_next.csv --score old",
    "check-weights": "check weights.policy binary_next.csv",
    "check-prevalence": "check prevalence.policy binary_next.csv --prevalence none",
    "check-dropped": "check logits.policy binary_next.csv --label reviewed --drop-missing",
}
PAGES = [
    "evaluate-slices",
    "evaluate-classes",
    "evaluate-labels",
    "choose-threshold",
    "compare-gate-pass",
    "check-threshold",
]
SCREENS = {
    **{f"apply-{name}": f"apply {name}.policy {table}_few.csv" for name, table in RULES.items()},
    **{f"sql-{name}": f"apply {name}.policy --sql" for name in RULES},
    "apply-to-file": "apply threshold.policy binary_few.csv --score old --output decided.csv",
    **{f"tally-{name}": f"tally {inputs} --save saved.tally" for name, inputs in TALLIES.items()},
    "explain-list": "explain",
    "explain-metric": "explain recall",
    "explain-alias": "explain auc",
    "explain-average": "explain f2_macro",
    "infeasible-guarantee": f"choose {BINARY} --require 'recall>=0.999'",
    "infeasible-together": f"choose {BINARY} --require 'recall>=0.9' --require 'fpr<=0.01'",
    "infeasible-labels": f"choose {LABELS} --require 'precision>=0.99'",
}
ERRORS = {
    "no-file": "evaluate absent.csv --label y --score score",
    "no-column": "evaluate binary.csv --label y --score scor",
    "no-label": "evaluate binary.csv --score score",
    "no-score": "evaluate binary.csv --label y",
    "which-positive": "evaluate binary.csv --label outcome --score score",
    "unknown-positive": "evaluate binary.csv --label outcome --score score --positive poor",
    "text-scores": "evaluate binary.csv --label y --score region",
    "missing-labels": "evaluate binary.csv --label reviewed --score score",
    "unknown-metric": f"evaluate {BINARY} --metric recal",
    "confidence": f"evaluate {BINARY} --confidence 95",
    "prevalence": f"evaluate {BINARY} --prevalence 2",
    "one-cost": f"evaluate {BINARY} --cost-fp 1",
    "negative-weights": f"evaluate {BINARY} --weight logit",
    "fractional-counts": f"evaluate {BINARY} --count weight",
    "slicing": f"evaluate {BINARY} --by date:fortnight",
    "ready-counts": "evaluate --confusion tp=40,fp=ten",
    "ready-counts-by": "evaluate --confusion tp=4,fp=1,fn=2,tn=9 --by region",
    "tally-weight": "evaluate scores.tally --weight weight",
    "tally-both": f"tally {BINARY} --predicted flag --save saved.tally",
    "unlike-tallies": "evaluate scores.tally classes.tally",
    "unknown-label": f"evaluate {LABELS} --threshold svn=0.3",
    "class-without-score": "evaluate classes.csv --label animal --score p_cat --score p_dog",
    "bound": f"choose {BINARY} --require 'fpr=0.1'",
    "two-objectives": f"choose {BINARY} --maximize f1 --minimize fpr",
    "ranking-objective": f"choose {BINARY} --maximize roc_auc",
    "rule": f"choose {BINARY} --rule cheapest",
    "expected-loss-costs": f"choose {BINARY} --rule expected-loss",
    "multiclass-threshold": f"choose {CLASSES}",
    "overwrite": f"choose {BINARY} --save binary.csv",
    "one-model": f"compare {BINARY}",
    "gate-margin": f"compare {MODELS} --gate roc_auc",
    "reversed-baseline": "compare binary.csv --label y --score points --score score --gate roc_auc --margin 0.01",
    "check-prevalence": "check prevalence.policy binary_next.csv",
    "not-a-policy": "apply tree.json binary_few.csv",
    "apply-column": "apply threshold.policy classes_few.csv",
    "explain": "explain recal",
}

Y, S = [0, 1, 0, 1], [0.1, 0.8, 0.4, 0.6]
PYTHON_ERRORS = {
    "lengths": lambda: cl.evaluate(Y, S[:3]),
    "no-rows": lambda: cl.evaluate([], []),
    "which-positive": lambda: cl.evaluate(["good", "poor", "good", "poor"], S),
    "missing-score": lambda: cl.evaluate(Y, [0.1, math.nan, 0.4, 0.6]),
    "names-without-data": lambda: cl.evaluate("y", "score"),
    "no-column": lambda: cl.evaluate("y", "scor", data="binary.csv"),
    "negative-weight": lambda: cl.evaluate(Y, S, weight=[1, -1, 1, 1]),
    "one-cost": lambda: cl.evaluate(Y, S, cost_fn=3),
    "unknown-metric": lambda: cl.evaluate(Y, S, metric="recal"),
    "unnamed-classes": lambda: cl.evaluate(list("abc"), [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]),
    "no-default-threshold": lambda: cl.confusion(Y, [-3, 5, 1, 2]),
    "negative-count": lambda: cl.Confusion(tp=-1, fp=0, fn=0, tn=0),
    "expected-loss-costs": lambda: cl.choose(Y, S, rule="expected-loss"),
    "infeasible": lambda: cl.choose(Y, S, require="recall>=0.99"),
    "gate-margin": lambda: cl.compare(Y, {"a": S, "b": S}, gate="roc_auc"),
    "tally-weight": lambda: cl.evaluate(cl.Tally.from_scores(Y, S), weight=S),
    "newer-policy": lambda: cl.Policy.from_dict({"format": 99}),
    "repeated-leaf": lambda: cl.Hierarchy({"pet": ["cat", "dog"], "wild": ["cat"]}),
}


def noise(source):
    """Nearly normal, and made from `random()` alone, whose stream Python promises to keep."""
    return 2 * (source.random() + source.random() + source.random() - 1.5)


def probability(logit):
    return round(1 / (1 + math.exp(-logit)), 3)


def binary_row(source, index):
    logit = round(2.2 * noise(source) - 1.2, 2)
    score, old = probability(logit), probability(logit + 2 * noise(source) + 0.8)
    truth = int(source.random() < score)
    return {
        "id": index,
        "y": truth,
        "outcome": "bad" if truth else "good",
        "reviewed": truth if score > 0.3 or source.random() < 0.3 else None,
        "score": score,
        "logit": logit,
        "points": round(500 - 40 * logit),
        "old": old,
        "flag": int(score >= 0.4),
        "old_flag": int(old >= 0.5),
        "weight": 2.5 if source.random() < 0.3 else 1,
        "copies": 1 + index % 3,
        "customer": f"c{int(80 * source.random())}",
        "region": "north" if source.random() < 0.6 else "south",
        "date": f"2025-0{1 + index % 2}-15",
        "amount": 5 + int(200 * source.random()),
    }


def class_row(source, index):
    names = ("cat", "dog", "wolf")
    truth = names[int(3 * source.random() ** 1.3)]
    row = {"animal": truth, "weight": 1 + index % 2, "region": "north" if index % 3 else "south"}
    for prefix, skill in (("q", 1.0), ("p", 1.8)):
        logits = {name: round(skill * (name == truth) + 1.3 * noise(source), 2) for name in names}
        total = sum(map(math.exp, logits.values()))
        row |= {f"{prefix}_{name}": round(math.exp(logit) / total, 4) for name, logit in logits.items()}
    return row | {f"z_{name}": logit for name, logit in logits.items()} | {"guess": max(logits, key=logits.get)}


def label_row(source, _index):
    row = {}
    for name, offset in (("git", -0.5), ("sql", -1.5)):
        logit = 2 * noise(source) + offset
        row[f"true_{name}"] = int(source.random() < probability(logit))
        row[f"p_{name}"], row[f"q_{name}"] = probability(logit), probability(logit + 2 * noise(source))
    return row | {"tags": ";".join(name for name in ("git", "sql") if row[f"true_{name}"])}


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots")
    for seed, (name, make_row) in enumerate({"binary": binary_row, "classes": class_row, "labels": label_row}.items()):
        source = random.Random(seed)
        rows = [make_row(source, index) for index in range(600)]
        for suffix, part in (("", rows[:300]), ("_next", rows[300:]), ("_few", rows[:8])):
            write_table(folder / f"{name}{suffix}.csv", part)
        if name == "binary":
            write_table(folder / "binary_unlabelled.csv", [{"score": row["score"]} for row in rows[300:]])
            write_table(folder / "challenger.csv", [row | {"score": row["old"]} for row in reversed(rows[:300])])
    (folder / "costs.csv").write_text("true,cat,dog,wolf\ncat,0,1,2\ndog,1,0,2\nwolf,9,6,0\n")
    (folder / "tree.json").write_text('{"pet": ["cat", "dog"], "wolf": []}')
    return folder


@pytest.fixture(autouse=True)
def _at_a_plain_terminal(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("NO_COLOR", "1")


@pytest.fixture
def update(request):
    return request.config.getoption("--update-snapshots")


def cutline(command):
    """Runs a command, and returns its exit status, standard output and standard error."""
    arguments = shlex.split(command)
    for name in arguments:
        if name in RECIPES and command != RECIPES[name] and not Path(name).exists():
            status, _, complaint = cutline(RECIPES[name])
            assert status == 0, complaint
    streams = [io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="\n", write_through=True) for _ in range(2)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        status = run(arguments)
    out, err = (stream.buffer.getvalue().decode().replace(f"{Path.cwd()}/", "") for stream in streams)
    return status, out, err


def transcript(command, status, out, err):
    return f"$ cutline {command}\n[exit {status}]\n{out}" + (f"[standard error]\n{err}" if err else "")


def stored(name, text, update):
    path = SNAPSHOTS / name
    if update:
        SNAPSHOTS.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    if not path.exists():
        pytest.fail(f"there is no snapshot {name}. Make it with --update-snapshots.", pytrace=False)
    return path.read_text(encoding="utf-8")


def assert_same_text(name, text, update):
    frozen = stored(name, text, update)
    if text != frozen:
        lines = difflib.unified_diff(frozen.split("\n"), text.split("\n"), name, "now", lineterm="", n=2)
        pytest.fail("\n".join(lines), pytrace=False)


def differences(frozen, now, path=""):
    """Yields a line for each place where two JSON documents differ."""
    if isinstance(frozen, dict) and isinstance(now, dict):
        yield from (f"{path}.{key}: is gone" for key in frozen if key not in now)
        yield from (f"{path}.{key}: is new, {now[key]!r:.200}" for key in now if key not in frozen)
        shared = [key for key in frozen if key in now]
        if shared != [key for key in now if key in frozen]:
            yield f"{path}: the order was {list(frozen)}, and is {list(now)}"
        for key in shared:
            yield from differences(frozen[key], now[key], f"{path}.{key}")
    elif isinstance(frozen, list) and isinstance(now, list) and len(frozen) == len(now):
        for index, pair in enumerate(zip(frozen, now, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif type(frozen) is not type(now) or not (
        math.isclose(frozen, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE) if type(now) is float else frozen == now
    ):
        yield f"{path}: was {frozen!r}, and is {now!r}"


def packed(text):
    """Shortens a document: 8 digits to a number, no keys in an estimate, and each method's name only once."""
    methods = {}

    def pack(entry):
        if tuple(entry) != ESTIMATE:
            return entry
        *numbers, method = entry.values()
        return {"~": [*numbers, methods.setdefault(method, len(methods))]}

    document = json.loads(text, parse_float=lambda number: float(f"{float(number):.8g}"), object_hook=pack)
    return json.dumps([list(methods), document], separators=(",", ":"), ensure_ascii=False) + "\n"


def unpacked(text):
    methods = json.loads(text)[0]

    def unpack(entry):
        if "~" not in entry:
            return entry
        *numbers, method = entry["~"]
        return dict(zip(ESTIMATE, [*numbers, methods[method]], strict=True))

    return json.loads(text, object_hook=unpack)[1]


def assert_same_json(name, text, update):
    document = json.loads(text)
    # A policy's reference shows in what `drift` prints of it.
    document.get("policy", document).pop("reference", None)
    text = json.dumps(document)
    frozen, now = unpacked(stored(name, packed(text), update)), json.loads(text)
    if lines := list(differences(frozen, now)):
        pytest.fail("\n".join([f"{name} differs in {len(lines)} places:", *lines[:40]]), pytrace=False)


class VisibleText(HTMLParser):
    """A page's text, a line for each block, with each chart reduced to its title."""

    UNREAD = ("script", "style", "svg")
    INLINE = ("a", "abbr", "b", "code", "dd", "em", "i", "small", "span", "strong", "td", "th")

    def __init__(self, page):
        super().__init__()
        self.pieces, self.unread_depth = [], 0
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.unread_depth += tag in self.UNREAD
        if tag in ("td", "th", "dd"):
            self.pieces.append(" | ")
        elif tag == "figure":
            self.pieces.append(f"\n[chart: {dict(attrs).get('aria-label')}]\n")
        elif tag not in self.INLINE:
            self.pieces.append("\n")

    def handle_endtag(self, tag):
        self.unread_depth -= tag in self.UNREAD

    def handle_data(self, data):
        if not self.unread_depth:
            self.pieces.append(data.replace("\n", " "))

    def __str__(self):
        lines = (" ".join(line.split()) for line in "".join(self.pieces).split("\n"))
        return "".join(f"{line}\n" for line in lines if line)


def without_provenance(text):
    return re.sub(r"(?m)^.*(--report|cutline \d+\.\d+).*\n", "", text)


@pytest.mark.parametrize("name", RESULTS)
def test_result(name, update):
    Path("result.json").unlink(missing_ok=True)
    status, out, err = cutline(f"{RESULTS[name]} --report result.json")
    assert status != 2, err
    screen = transcript(RESULTS[name], status, out, err.replace("Wrote result.json\n", ""))
    assert_same_json(f"{name}.json", Path("result.json").read_text(encoding="utf-8"), update)
    assert_same_text(f"{name}.txt", screen, update)


@pytest.mark.parametrize("name", PAGES)
def test_markdown_and_printed_json(name, update):
    _, out, _ = cutline(f"{RESULTS[name]} --json --report {name}.md")
    assert_same_json(f"{name}.json", out, update=False)
    assert_same_text(f"{name}.md", without_provenance(Path(f"{name}.md").read_text(encoding="utf-8")), update)


@pytest.mark.parametrize("name", PAGES)
def test_page(name, update):
    cutline(f"{RESULTS[name]} --report {name}.html")
    text = str(VisibleText(Path(f"{name}.html").read_text(encoding="utf-8")))
    assert_same_text(f"{name}.page.txt", without_provenance(text), update)


@pytest.mark.parametrize("name", SCREENS)
def test_screen(name, update):
    status, out, err = cutline(SCREENS[name])
    assert status != 2, err
    assert_same_text(f"{name}.txt", transcript(SCREENS[name], status, out, err), update)


@pytest.mark.parametrize("name", ERRORS)
def test_error(name, update):
    status, out, err = cutline(ERRORS[name])
    assert status == 2, out
    assert_same_text(f"error-{name}.txt", transcript(ERRORS[name], status, out, err), update)


@pytest.mark.parametrize("name", PYTHON_ERRORS)
def test_python_error(name, update):
    with pytest.raises((cl.InputError, cl.Infeasible)) as raised:
        PYTHON_ERRORS[name]()
    kind = "Infeasible" if isinstance(raised.value, cl.Infeasible) else "InputError"
    assert_same_text(f"python-{name}.txt", f"{kind}: {raised.value}\n", update)
