"""Laws over every option of every public function and command.

Options are found in the signatures and in `--help`, so a new one joins by itself, and fails until it is in SAMPLES.
"""

import inspect
import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest

import cutline as cl
from cutline.cli import run

ROWS, NAMES = 90, ["a", "b", "c"]


def make_table():
    generator = np.random.default_rng(2)
    shares = generator.dirichlet([0.6] * 3, ROWS)
    older = (shares + generator.dirichlet([1] * 3, ROWS)) / 2
    score, tags, index = generator.random(ROWS), generator.random((ROWS, 3)) < shares, np.arange(ROWS)
    table = {
        "y": (generator.random(ROWS) < score).astype(int),
        "score": score,
        "old": (score + generator.random(ROWS)) / 2,
        "flag": (score > 0.4).astype(int),
        "old_flag": (score > 0.7).astype(int),
        "topic": np.array(NAMES)[(generator.random((ROWS, 1)) > shares.cumsum(axis=1)).sum(axis=1)],
        "guess": np.array(NAMES)[older.argmax(axis=1)],
        "id": index,
        "weight": generator.uniform(0.2, 5, ROWS),
        "gappy": np.where(index % 9 == 0, np.nan, 1.0),
        "copies": 1 + index % 4,
        "customer": index // 2,
        "half": index % 2,
        "day": np.datetime64("2025-01-01") + index // 9,
    }
    for prefix, matrix in {"p": shares, "q": older, "is": tags.astype(int), "has": (older > 0.4).astype(int)}.items():
        table |= {f"{prefix}_{name}": matrix[:, place] for place, name in enumerate(NAMES)}
    return table


TABLE = make_table()
DOCUMENTS = {
    "costs.csv": "true,a,b,c\na,0,1,2\nb,1,0,2\nc,9,6,0\n",
    "other_costs.csv": "true,a,b,c\na,0,9,9\nb,1,0,2\nc,1,1,0\n",
    "tree.json": '{"ab": ["a", "b"], "c": []}',
}


class Column(str):
    """A column of TABLE, or a pattern: its name beside a file, and its values elsewhere."""

    def values(self):
        if self.endswith("*"):
            return np.column_stack([TABLE[self[:-1] + name] for name in NAMES])
        return TABLE[self]


class Sample(NamedTuple):
    value: Any
    beside: tuple[dict, ...] = ({},)
    """The company in which the option is tried. It must count in each."""


PRICES = {"cost_fp": 1, "cost_fn": 4}
GATE = {"gate": "accuracy", "margin": 0.01}
SAMPLES = {
    "abstain": Sample(True, ({}, {"require": "accuracy>=0.3"})),
    "bands": Sample(3),
    "by": Sample(Column("half")),
    "calibration": Sample("binary_map.json"),
    # An order alone may agree with what the columns' names already say, so one class is a stranger.
    "classes": Sample(["c", "a", "z"]),
    "cluster": Sample(Column("customer")),
    "confidence": Sample(0.7),
    "confusion": Sample("tp=9,fp=2,fn=3,tn=30"),
    "cost_fn": Sample(9, (PRICES,)),
    "cost_fp": Sample(9, (PRICES,)),
    "costs": Sample("other_costs.csv"),
    "count": Sample(Column("copies")),
    "drop_missing": Sample(True, ({"weight": Column("gappy")},)),
    "encoding": Sample("utf-16"),
    "gate": Sample("log_loss", (GATE,)),
    "group": Sample(Column("half")),
    "hierarchy": Sample("tree.json"),
    "how": Sample("micro"),
    "flatten": Sample(True),
    "id": Sample("id"),
    "ignore_label": Sample("b"),
    "labels_from": Sample("other_labels.csv", ({}, {"id": "id"})),
    "map": Sample("a=c"),
    "map_predicted": Sample("a=c"),
    "no_header": Sample(True),
    "same_order": Sample(True, ({}, {"labels_from": "other_labels.csv"})),
    "scale": Sample("percent"),
    "task": Sample("multilabel"),
    "top_score": Sample(Column("old")),
    "in_sample": Sample(True, ({}, {"require": "recall>=0.5"})),
    "logits": Sample(True),
    "lower_is_positive": Sample(True),
    "margin": Sample(0.9, (GATE,)),
    "match": Sample("flagged=20"),
    "max_fpr": Sample(0.3),
    "maximize": Sample("mcc"),
    "metric": Sample("f3"),
    "method": Sample("isotonic"),
    "minimize": Sample("fpr"),
    "output": Sample("decided.csv"),
    "per": Sample(Column("half")),
    "period": Sample(Column("day")),
    "positive": Sample("b"),
    "predicted": Sample(Column("old_flag")),
    "prevalence": Sample(0.1),
    "reference": Sample(1, ({}, {"by": Column("half")})),
    "require": Sample("recall>=0.5"),
    "resamples": Sample(12),
    "reverse": Sample("old"),
    "review": Sample("recall>=0.7"),
    "rule": Sample("expected-loss", ({}, PRICES)),
    "seed": Sample(5),
    "sheet": Sample("May"),
    "show": Sample("customer"),
    "stream": Sample(True),
    "tags": Sample(";"),
    "threshold": Sample(0.25),
    "value": Sample(Column("weight")),
    "top": Sample(2),
    "weight": Sample(Column("weight")),
    "sample_weight": Sample(Column("weight")),
}
# Where the common sample would be refused at once, a value that suits the task tests more.
SUITED = {
    "binary": {
        "positive": 0,
        "classes": [2, 0],
        "map": ["0=1", "1=0"],
        "map_predicted": ["0=1", "1=0"],
        "ignore_label": 0,
    },
    "multiclass": {"calibration": "multiclass_map.json", "predicted": Column("guess"), "metric": "f3_macro"},
    "multilabel": {
        "calibration": "multilabel_map.json",
        "predicted": Column("has_*"),
        "metric": "f3_macro",
        "map": ["0=1", "1=0"],
        "ignore_label": 0,
        "task": "multiclass",
    },
}
SWITCHES = {name for name, sample in SAMPLES.items() if sample.value is True}
INPUTS = {"self", "new", "label", "score", "data", "policy", "scores", "branches", "confusions"}
# A result repeats these, which alone does not show that they were used.
ECHOED = {"confidence", "max_fpr", "prevalence", "seed"}


def may_change_nothing(function, option, kind):
    """The only exceptions to the law that an option is used or refused."""
    if option == "stream":
        # It says how files are read, and must leave the result alone.
        return kind.endswith("file")
    if option == "seed":
        # Whether anything is resampled depends on the data, so a caller cannot know when to leave it out.
        return function not in ("bootstrap", "calibrate") and not (
            function == "choose" and kind.startswith("binary scores")
        )
    if function == "drift" and option in ("logits", "scale", "lower_is_positive"):
        # With no threshold, a column's deciles hold the same rows on any scale and in either direction.
        return "tally" not in kind and "multiclass" not in kind
    if (function, option) == ("mistakes", "output"):
        # It writes the result and leaves it alone. tests/evaluation/test_mistakes.py reads the file.
        return True
    if option == "in_sample":
        # With no bound to guarantee, the sample's best is what is chosen anyway.
        return True
    if function in ("roc_auc", "average_precision") and option in ("tags", "task"):
        # Each class against the rest is the same question, whether it is called a class or a tag.
        return kind.startswith("multiclass scores")
    if function in ("roc_auc", "average_precision", "bootstrap"):
        # These give one figure. Names do not enter an average over labels, and a sigmoid or softmax keeps the order.
        return (option, kind) == ("classes", "multilabel scores, arrays") or (
            option in ("logits", "scale") and "scores" in kind
        )
    return False


TASKS = {
    "binary scores": {"label": Column("y"), "score": Column("score")},
    "binary decisions": {"label": Column("y"), "predicted": Column("flag")},
    "multiclass scores": {"label": Column("topic"), "score": Column("p_*")},
    "multiclass decisions": {"label": Column("topic"), "predicted": Column("guess")},
    "multilabel scores": {"label": Column("is_*"), "score": Column("p_*")},
}
BASELINES = {"score": "old", "p_*": "q_*", "flag": "old_flag"}
ROW_KINDS = [f"{task}, {form}" for task in TASKS for form in ("file", "arrays")]
TALLY_KINDS = [f"{task}, tally" for task in TASKS if task != "multiclass decisions"]


def scored(kinds):
    return [kind for kind in kinds if "scores" in kind]


def binary(kinds):
    return [kind for kind in kinds if "binary" in kind]


KINDS = {
    "evaluate": [*ROW_KINDS, *TALLY_KINDS, "binary counts, ready"],
    "choose": scored(ROW_KINDS + TALLY_KINDS),
    "calibrate": scored(ROW_KINDS + TALLY_KINDS),
    "compare": [kind for kind in ROW_KINDS if "multiclass decisions" not in kind],
    "check": scored(ROW_KINDS),
    "drift": scored(ROW_KINDS + TALLY_KINDS),
    "bootstrap": [kind for kind in ROW_KINDS + TALLY_KINDS if "file" not in kind] + ["binary scores, file"],
    "roc_auc": scored(ROW_KINDS + TALLY_KINDS),
    "average_precision": scored(ROW_KINDS + TALLY_KINDS),
    "confusion": binary(ROW_KINDS + TALLY_KINDS),
    "average": ["binary counts, ready"],
    "mistakes": ROW_KINDS,
    "Tally.from_scores": ROW_KINDS,
    "Policy.apply": [kind for kind in scored(ROW_KINDS) if "file" in kind],
    "Policy.decide": [kind for kind in scored(ROW_KINDS) if "arrays" in kind],
    "Hierarchy.decide": ["multiclass scores, arrays"],
}


def function_named(name):
    owner, _, method = name.partition(".")
    return getattr(getattr(cl, owner), method) if method else getattr(cl, owner)


def options_of(function):
    parameters = inspect.signature(function_named(function)).parameters.values()
    return [each.name for each in parameters if each.default is not each.empty and each.name not in INPUTS]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laws")
    pl.DataFrame(TABLE, nan_to_null=True).write_csv(folder / "rows.csv")
    others = pl.DataFrame(TABLE).select("y", "topic", "^is_.*$").reverse().with_columns(id=TABLE["id"])
    others.write_csv(folder / "other_labels.csv")
    for name, content in DOCUMENTS.items():
        (folder / name).write_text(content)
    for task in SUITED:
        fit = cl.calibrate(**spelt(TASKS[f"{task} scores"], "file"), data=folder / "rows.csv", method="platt")
        fit.policy.save(folder / f"{task}_map.json")
    return folder


@pytest.fixture(autouse=True)
def _in_the_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COLUMNS", "250")


@cache
def policy_for(task):
    goal = {"costs": "costs.csv"} if "multiclass" in task else {"maximize": "f1"}
    return cl.choose(**spelt(TASKS[task], "file"), data="rows.csv", **goal).policy


@cache
def tally_for(task):
    return cl.Tally.from_scores(**spelt(TASKS[task], "file"), data="rows.csv")


def spelt(arguments, form):
    """Gives each Column as its name or its values, as the form of the input calls for."""

    def spell(value):
        if isinstance(value, Column):
            return str(value) if form == "file" else value.values()
        if isinstance(value, tuple):
            return list(map(str, value)) if form == "file" else {str(model): model.values() for model in value}
        return value

    return {name: spell(value) for name, value in arguments.items()}


def usual_arguments(function, kind):
    """The least that makes a sound call."""
    task, form = kind.split(", ")
    if form == "ready":
        return {"label": cl.Confusion(tp=40, fp=10, fn=20, tn=130)}
    arguments = {"label": tally_for(task)} if form == "tally" else dict(TASKS[task])
    if form == "file":
        arguments["data"] = "rows.csv"
    if form == "arrays" and task in ("multiclass scores", "multilabel scores") and function != "check":
        arguments["classes"] = NAMES
    if function == "compare":
        name = "score" if "score" in arguments else "predicted"
        arguments[name] = (Column(BASELINES[arguments[name]]), arguments[name])
    if function == "choose" and "multiclass" in task:
        arguments["costs"] = "costs.csv"
    if function == "bootstrap":
        arguments |= {"metric": "f1" if "binary" in task else "f1_macro", "resamples": 8}
    return arguments


def call(function, kind, options):
    task, form = kind.split(", ")
    options = spelt(options, form)
    if function == "average":
        return cl.average("f1", [cl.Confusion(tp=4, fp=1, fn=2), cl.Confusion(tp=50, fp=2, fn=1)], **options)
    if function == "Hierarchy.decide":
        return cl.Hierarchy("tree.json").decide({"ab": TABLE["score"], "a": TABLE["old"]}, **options).tolist()
    if function == "Policy.decide":
        return policy_for(task).decide(TASKS[task]["score"].values(), **options).tolist()
    if function == "Policy.apply":
        output = options.pop("output", "applied.csv")
        Path(output).unlink(missing_ok=True)
        policy_for(task).apply("rows.csv", output, **options)
        return output, Path(output).read_text()
    if function == "drift":
        return call_drift(task, form, options)
    arguments = spelt(usual_arguments(function, kind), form) | options
    if function == "check":
        return cl.check(policy_for(task), **arguments)
    return function_named(function)(**arguments)


def call_drift(task, form, options):
    score = TASKS[task]["score"]
    if "margin" in options:
        # Here the margin stands without a gate.
        options = {name: value for name, value in options.items() if name != "gate"}
    if task == "multilabel scores" and form != "tally":
        options = {"task": "multilabel"} | options
    if form == "file":
        return cl.drift("rows.csv", "rows.csv", score=str(score), **options)
    return cl.drift(tally_for(task) if form == "tally" else score.values(), score.values()[::-1] ** 2, **options)


def without(document, key):
    if isinstance(document, dict):
        return {name: without(value, key) for name, value in document.items() if name != key}
    return document


REFUSED = "refused"


@cache
def _plain_result(function, kind):
    return _result(function, kind, {})


def _result(function, kind, options):
    try:
        result = call(function, kind, options)
    except (cl.InputError, cl.Infeasible):
        return REFUSED
    if isinstance(result, cl.Tally):
        result = cl.evaluate(result)
    return result.to_dict() if hasattr(result, "to_dict") else repr(result)


def outcome(function, kind, options):
    """A call's result in a form that compares, or REFUSED."""
    return _result(function, kind, options) if options else _plain_result(function, kind)


def ignored_options(options, kind, outcome_of):
    """Yields the options that are accepted and change nothing, and those that end in an error that is not ours."""
    for option in options:
        value = SUITED[kind.split()[0]].get(option, SAMPLES[option].value)
        for company in SAMPLES[option].beside:
            try:
                before, after = outcome_of(company), outcome_of(company | {option: value})
            except (TypeError, ValueError) as error:
                yield f"{option} (raises {error!r})"
                continue
            if company and before == after == REFUSED:
                before, after = outcome_of({}), outcome_of({option: value})
            echo = option if option in ECHOED else None
            if after != REFUSED and json.dumps(without(before, echo)) == json.dumps(without(after, echo)):
                yield option


def test_every_public_function_is_under_the_laws():
    assert {name for name in cl.__all__ if inspect.isfunction(getattr(cl, name))} <= {*KINDS, "set_language"}


@pytest.mark.parametrize("function", KINDS)
def test_every_option_is_in_the_signature_and_has_a_sample(function):
    parameters = inspect.signature(function_named(function)).parameters.values()
    assert [each.name for each in parameters if each.kind is each.VAR_KEYWORD] == []
    assert set(options_of(function)) <= SAMPLES.keys()


@pytest.mark.parametrize(("function", "kind"), [(function, kind) for function in KINDS for kind in KINDS[function]])
def test_no_option_is_ignored(function, kind):
    assert outcome(function, kind, {}) != REFUSED
    options = [option for option in options_of(function) if not may_change_nothing(function, option, kind)]
    if kind.startswith("multiclass decisions"):
        options = [option for option in options if option != "predicted"]
    ignored = list(ignored_options(options, kind, lambda given: outcome(function, kind, given)))
    assert not ignored, f"{function} on {kind} ignores {ignored}"


@pytest.mark.parametrize("function", KINDS)
def test_an_unknown_keyword_is_a_type_error_even_as_none(function):
    known = inspect.signature(function_named(function)).parameters
    for name in ["wieght", *sorted(SAMPLES.keys() - known.keys())]:
        for kind in KINDS[function][:2]:
            with pytest.raises(TypeError, match=name):
                call(function, kind, {name: None})


NOT_BOOLEANS = ["false", "True", "", 0, 1, 1.0, [], [True], {"a": True}, np.array([True, False])]


def switches_of(function):
    parameters = inspect.signature(function_named(function)).parameters
    return [name for name in options_of(function) if name in SWITCHES or isinstance(parameters[name].default, bool)]


SWITCH_CASES = [(function, switch) for function in KINDS for switch in switches_of(function)]


@pytest.mark.parametrize(("function", "switch"), SWITCH_CASES)
def test_a_switch_refuses_all_but_booleans(function, switch):
    for kind in KINDS[function][:2] + KINDS[function][-1:]:
        for value in NOT_BOOLEANS:
            with pytest.raises(cl.InputError, match=switch):
                call(function, kind, SAMPLES[switch].beside[-1] | {switch: value})


@pytest.mark.parametrize(("function", "switch"), SWITCH_CASES)
def test_a_switch_takes_none_and_numpys_booleans(function, switch):
    kind, company = "binary scores, file", SAMPLES[switch].beside[-1]
    # Scores that run the other way have no default threshold.
    company = company | ({"threshold": 0.4} if "threshold" in options_of(function) else {})
    on, numpy_on = (outcome(function, kind, company | {switch: value}) for value in (True, np.True_))
    assert numpy_on == on
    # These need data in another layout, which tests/data/test_layouts.py gives them.
    assert on != REFUSED or switch in ("flatten", "no_header", "same_order")
    for off in (False, np.False_, None):
        assert outcome(function, kind, {switch: off}) == outcome(function, kind, {})


@pytest.mark.parametrize("function", ["evaluate", "choose", "compare", "check", "drift"])
def test_so_do_the_switches_of_a_result(function, tmp_path):
    result = call(function, "binary scores, file", {})
    switches = [
        (partial(method, tmp_path / "result.md") if name == "save" else method, parameter.name)
        for name, method in inspect.getmembers(result, inspect.ismethod)
        for parameter in inspect.signature(method).parameters.values()
        if not name.startswith("_") and isinstance(parameter.default, bool)
    ]
    assert switches
    for method, switch in switches:
        assert method(**{switch: np.True_}) == method(**{switch: True})
        assert method(**{switch: None}) == method()
        for value in NOT_BOOLEANS:
            with pytest.raises(cl.InputError, match=switch):
                method(**{switch: value})


COMMANDS = {
    "evaluate": "evaluate",
    "choose": "choose",
    "calibrate": "calibrate",
    "compare": "compare",
    "check": "check",
    "drift": "drift",
    "apply": "Policy.apply",
    "mistakes": "mistakes",
    "tally": "Tally.from_scores",
    "explain": None,
}
# These say what to do with a result, for which Python has the result's methods.
OUTPUT_FLAGS = {
    "json": True,
    "all": True,
    "sql": True,
    "dialect": "duckdb",
    "report": "report.md",
    "title": "Weekly",
    "table": "metrics",
    "save": "saved",
}
REPEATING = {
    "review",
    "top_score",
    "map",
    "map_predicted",
    "ignore_label",
    "label",
    "score",
    "predicted",
    "classes",
    "by",
    "threshold",
    "reference",
    "require",
    "reverse",
    "show",
    "confusion",
}
LINES = {
    "evaluate": "evaluate rows.csv --label y --score score",
    "choose": "choose rows.csv --label y --score score",
    "calibrate": "calibrate rows.csv --label y --score score",
    "compare": "compare rows.csv --label y --score old --score score",
    "check": "check policy.json rows.csv",
    "drift": "drift policy.json rows.csv",
    "apply": "apply policy.json rows.csv",
    "mistakes": "mistakes rows.csv --label y --score score",
    "tally": "tally rows.csv --label y --score score",
    "explain": "explain",
}


def shell(words):
    """Runs a command, and returns its exit status, standard output and standard error."""
    if not Path("policy.json").exists():
        policy_for("binary scores").save("policy.json")
    streams = [io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        status = run(words)
    return status, *(re.sub(r"\x1b\[[\d;]*m", "", stream.buffer.getvalue().decode()) for stream in streams)


def flags_of(command):
    """The flags in a command's help, spelt as keywords."""
    flags = re.findall(r"(?m)^\W{0,8}--([a-z][a-z-]*)", shell([command, "--help"])[1])
    assert "help" in flags
    return [flag.replace("-", "_") for flag in flags if flag not in ("help", "lang")]


def flag_for(option):
    return "--" + option.replace("_", "-")


def words_for(options):
    words = []
    for option, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            words += [flag_for(option)] if item is True else [flag_for(option), str(item)]
    return words


def test_every_command_is_under_the_laws():
    listing = shell(["--help"])[1].partition("Commands")[2]
    assert set(re.findall(r"(?m)^\W{1,2}([a-z]+)  ", listing)) == COMMANDS.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_has_a_keyword_of_the_same_name(command):
    keywords = inspect.signature(function_named(COMMANDS[command])).parameters if COMMANDS[command] else {}
    assert set(flags_of(command)) - OUTPUT_FLAGS.keys() <= keywords.keys()


@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "explain"])
def test_a_flag_that_does_not_repeat_is_an_error_when_given_twice(command):
    taken_twice = []
    for option in flags_of(command):
        if option in REPEATING or (command, option) == ("evaluate", "metric"):
            continue
        words = words_for({option: OUTPUT_FLAGS.get(option) or SAMPLES[option].value})
        line = LINES[command].split() + (["--save", "saved"] if command == "tally" and option != "save" else [])
        status, _, complaint = shell(line + words + words)
        # The flag may be refused for another reason, but then the complaint is the same when it is given once.
        if status != 2 or flag_for(option) not in complaint or complaint == shell(line + words)[2]:
            taken_twice.append(option)
    assert not taken_twice, f"{command} takes these twice: {taken_twice}"


@pytest.mark.parametrize(
    "line",
    [
        *(f"{LINES[command]} --json" for command in ("evaluate", "choose", "calibrate", "compare", "check", "drift")),
        "drift rows.csv rows.csv --score score --json",
        "evaluate --confusion tp=40,fp=10,fn=20,tn=130 --json",
        f"{LINES['mistakes']} --json",
        LINES["apply"],
        "apply policy.json --sql",
        f"{LINES['tally']} --save saved",
    ],
)
def test_no_flag_is_ignored(line):
    command, kind = line.split()[0], "binary scores, file" if "rows.csv" in line else "binary counts, ready"

    @cache
    def outcome_of(*words):
        status, printed, _ = shell([*line.split(), *words])
        if status == 2 or (status == 1 and not printed):
            return REFUSED
        if command == "tally":
            return cl.evaluate(cl.Tally.load("saved")).to_dict()
        return json.loads(printed) if "--json" in line else printed

    assert outcome_of() != REFUSED
    options = [
        option
        for option in flags_of(command)
        if option not in INPUTS | OUTPUT_FLAGS.keys() and not may_change_nothing(command, option, kind)
    ]
    ignored = list(ignored_options(options, kind, lambda given: outcome_of(*words_for(given))))
    assert not ignored, f"{line} ignores {ignored}"


def test_a_file_beside_sql_is_not_ignored():
    assert shell(["apply", "policy.json", "rows.csv", "--sql"])[0] == 2
