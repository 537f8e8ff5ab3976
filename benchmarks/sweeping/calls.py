"""Turns a case into work that gives the whole answer, through Python or the command line."""

import inspect
import subprocess
import sys
from dataclasses import replace
from functools import partial

import cutline as cl
from sweeping.cases import COMMANDS, FILES
from sweeping.rows import Rows

_READING = {"label", "score", "predicted", "top_score", "data", "positive", "classes", "tags", "flatten", "labels_from"}
_READING |= {"id", "same_order", "no_header", "encoding", "sheet", "logits", "scale", "lower_is_positive", "task"}
_REMEMBERED = {"positive", "classes", "logits", "scale", "lower_is_positive", "task", "flatten", "tags"}
_ROWS_FOR_A_POLICY = 50_000
BAD_INPUT = 2


def _taken_by(function, keywords):
    return {name: value for name, value in keywords.items() if name in inspect.signature(function).parameters}


def _read_only(keywords):
    """The keywords that say what the rows are, for their first model."""
    keywords = {name: value for name, value in keywords.items() if name in _READING}
    for role in keywords.keys() & {"score", "predicted"}:
        if isinstance(keywords[role], dict):
            keywords[role] = keywords[role]["model0"]
        elif isinstance(keywords[role], list) and "no_header" not in keywords:
            keywords[role] = keywords[role][0]
    return keywords


class Calls:
    """A case's rows in their container, with any policy, map or reference that it reads made beforehand."""

    def __init__(self, case, folder):
        self.case, self.folder, self.rows = case, folder, Rows(case)
        self.keywords = self.rows.keywords(folder / "rows")
        self._first = []
        if case.policy is not None or case.command == "drift" or "calibration" in self.keywords:
            self._prepare()

    def _prepare(self):
        case, folder = self.case, self.folder
        whole = case.command == "drift" and case.policy is None
        fewer = case if whole else replace(case, rows=min(case.rows, _ROWS_FOR_A_POLICY))
        self.earlier_rows = Rows(fewer, seed=1)
        earlier = self.earlier_rows.keywords(folder / "earlier")
        if "calibration" in earlier:
            earlier["calibration"] = self.keywords["calibration"] = folder / "calibration.json"
            others = Rows(fewer, seed=2).keywords(folder / "for calibration")
            cl.calibrate(**_read_only(others)).policy.save(earlier["calibration"])
        if case.policy is not None:
            self._first = [folder / "policy.json"]
            goal = {name: value for name, value in earlier.items() if name in case.policy or name not in case.options}
            cl.choose(**goal).policy.save(self._first[0])
        elif whole:
            self._first = [earlier.get("data", earlier["score"])]

    def ours(self):
        case, keywords = self.case, dict(self.keywords)
        if case.policy is not None:
            keywords = {name: value for name, value in keywords.items() if name not in _REMEMBERED}
            keywords |= {"group": keywords["per"]} if "per" in keywords else {}
        if case.command == "drift":
            keywords.pop("positive", None)
            keywords |= {} if "data" in keywords else {"data": keywords.pop("score")}
        if case.command == "apply" and case.container not in FILES:
            policy, scores = cl.Policy.load(self._first[0]), keywords.get("data", keywords["score"])
            return partial(policy.decide, scores, **({} if "data" in keywords else _taken_by(policy.decide, keywords)))
        if case.command == "apply":
            keywords["output"] = (
                self.folder / f"out.{case.container if case.container in ('parquet', 'jsonl') else 'csv'}"
            )
        return self._call(case.command, self._first, _taken_by(COMMANDS[case.command][0], keywords))

    def plain_evaluate(self):
        """`evaluate` of the same rows as plain columns of the same container, to the same output."""
        keywords = self.keywords
        if self.case.layout != "columns":
            keywords = Rows(replace(self.case, layout="columns")).keywords(self.folder / "plain")
        return self._call("evaluate", [], _read_only(keywords))

    def _call(self, command, first, keywords):
        if self.case.shell:
            return partial(_in_shell, self._words(command, first, keywords))
        return partial(self._in_python, command, first, keywords)

    def _in_python(self, command, first, keywords):
        if command in ("apply", "sql"):
            first = [cl.Policy.load(first[0])]
        result, output = COMMANDS[command][0](*first, **keywords), self.case.output
        if command == "tally":
            return result.save(self.folder / "rows.tally")
        if not hasattr(result, "outline"):
            return result
        if output in ("html", "md", "csv"):
            return result.save(self.folder / f"report.{output}")
        if output == "all":
            return result.to_markdown(everything=True)
        return repr(result) if output == "screen" else result.to_dict()

    def _words(self, command, first, keywords):
        keywords, output = dict(keywords), self.case.output
        words = ["apply", *first, "--sql"] if command == "sql" else [command, *first, keywords.pop("data")]
        for name, value in keywords.items():
            values = [f"{old}={new}" for old, new in value.items()] if isinstance(value, dict) else value
            for each in values if isinstance(values, list) else [values]:
                words.append(f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}"))
        if command == "tally":
            words += ["--save", self.folder / "rows.tally"]
        elif output in ("html", "md", "csv"):
            words += ["--report", self.folder / f"report.{output}"]
        elif output != "screen" and command not in ("apply", "sql"):
            words.append("--all" if output == "all" else "--json")
        return list(map(str, words))


def _in_shell(words):
    ran = subprocess.run([sys.executable, "-m", "cutline", *words], capture_output=True, text=True)
    if "Traceback" in ran.stderr or ran.returncode < 0:
        raise RuntimeError(ran.stderr)
    if ran.returncode == BAD_INPUT or ran.stderr.startswith("infeasible"):
        raise cl.InputError(ran.stderr)
