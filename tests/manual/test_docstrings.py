"""The public names' docstrings: each has an example that runs, and the reference page is made from them."""

import doctest
import inspect
import runpy
import shutil
from pathlib import Path

import pytest

import cutline as cl

ROOT = Path(__file__).parents[2]
REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))
PUBLIC = dict(REFERENCE["public_names"]())


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {"cl": cl}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("function", [cl.evaluate, cl.choose, cl.compare, cl.check, cl.bootstrap, cl.roc_auc])
def test_every_parameter_is_typed_and_described(function):
    described = set(inspect.getdoc(function).replace(",", " ").split())
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert parameter.name in described


def test_the_reference_page_is_current():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["page"](), "run python docs/make_reference.py"
