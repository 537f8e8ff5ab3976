"""Messages are data: a catalogue can list them, and each reader gets their own spelling."""

import ast
import gettext
import pickle
import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir

import cutline as cl
from cutline.cli import run
from cutline.messages import SHELL, Voice, joined, message, plural, worded

SOURCE = Path(cl.__file__).parent
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}


def calls_of(*names):
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names:
                yield f"{path}:{node.lineno}", node


def templates_of(call):
    return [argument.value for argument in call.args]


def test_no_error_or_finding_is_built_from_bare_text():
    texts = [(where, call.args[-1]) for where, call in calls_of("InputError", "Infeasible", "Finding")]
    assert len(texts) > 200
    assert [where for where, text in texts if isinstance(text, ast.Constant | ast.JoinedStr | ast.BinOp)] == []


def test_every_template_is_given_just_the_values_that_it_names():
    for where, call in calls_of("message", "plural"):
        named = {name for text in templates_of(call) for _, name, _, _ in Formatter().parse(text) if name}
        given = {keyword.arg for keyword in call.keywords}
        assert {name for name in named if not name.startswith("--")} - {"count"} == given - {"count"}, where


def test_no_template_spells_a_flag_for_the_shell_alone():
    for where, call in calls_of("message", "plural"):
        for text in templates_of(call):
            assert not re.search(r"--[a-z]", re.sub(r"`cutline [^`]*`|\{[^}]*\}", "", text)), where


def test_babel_finds_every_template():
    found = extract_from_dir(SOURCE, keywords={"message": None, "plural": (1, 2)})
    extracted = {text for _, _, texts, _, _ in found for text in ([texts] if isinstance(texts, str) else texts)}
    assert {text for _, call in calls_of("message", "plural") for text in templates_of(call)} <= extracted


@pytest.mark.parametrize(
    ("text", "in_python", "in_the_shell"),
    [
        (message("add {--logits:on}"), "add logits=True", "add --logits"),
        (message("give {--cost-fp}"), "give cost_fp=", "give --cost-fp"),
        (message("{label:--positive}", label="a b"), "positive='a b'", '--positive "a b"'),
        (joined(["{braces}", "", message("{--by}")]), "{braces} by=", "{braces} --by"),
        (message("{name}", name="{--by} --by"), "{--by} --by", "{--by} --by"),
    ],
)
def test_options_are_spelt_for_the_reader_and_values_are_left_alone(text, in_python, in_the_shell):
    for copy in (text, pickle.loads(pickle.dumps(text))):
        assert (copy, worded(copy, SHELL)) == (in_python, in_the_shell)


def test_a_catalogue_rewords_nested_messages():
    class Catalogue(gettext.NullTranslations):
        def gettext(self, text):
            return {"There are {rows}.": "共有{rows}。"}.get(text, text)

        def ngettext(self, one, many, count):
            return "{count}行"

    text = message("There are {rows}.", rows=plural("{count} row", "{count} rows", count=3))
    assert (text, worded(text, Voice(shell=True, translations=Catalogue()))) == ("There are 3 rows.", "共有3行。")


def test_advice_follows_the_caller_but_the_json_does_not(tmp_path, capsys):
    path = tmp_path / "logits.csv"
    path.write_text("y,z\n0,-2\n0,1\n1,-1\n1,3\n")
    result = cl.evaluate("y", "z", data=path)
    assert "logits=True" in repr(result)
    assert "--logits" not in repr(result) + result.to_markdown()
    assert "--logits" in result.to_json()
    assert run(["evaluate", str(path), "--label", "y", "--score", "z", "--report", str(tmp_path / "report.md")]) == 0
    assert "--logits" in capsys.readouterr().out
    assert "logits=True" not in (tmp_path / "report.md").read_text("utf-8")


def test_swapped_letters_are_the_likeliest_slip(capsys):
    assert run(["evaluate", "--lable", "y"]) == 2
    assert 'Did you mean "--label"?' in capsys.readouterr().err
