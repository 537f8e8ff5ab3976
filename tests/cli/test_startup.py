"""What a short run imports, which is most of what it costs."""

import os
import subprocess
import sys

import pytest

import cutline as cl
from cutline.cli import run

LISTING = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
ROWS = "rows.csv --label y --score p"
NEVER_NEEDED = {"altair", "jinja2", "psutil", "pyarrow", "rich", "scipy.special", "scipy.stats", "sqlglot"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{int(row % 7 < row // 15)},{(row + 0.5) / 100},{(row * 37 % 100 + 0.5) / 100}" for row in range(100)]
    (tmp_path / "rows.csv").write_text("\n".join(["y,p,q", *rows]))
    cl.choose("y", "p", data="rows.csv", require="fpr<=0.5").policy.save("policy.json")


def ran(code, *words):
    """What a fresh process prints, and the modules that it ends with."""
    command = [sys.executable, "-c", f"{LISTING}\n{code}", *words]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CUTLINE_LANG": "en"})
    assert ended.returncode in (0, 3), ended.stderr
    return ended.stdout, set(ended.stderr.split())


def of_command(line):
    return ran("from cutline.cli import main; main()", *line.split())


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--version", {"numpy"}),
        ("--help", {"numpy"}),
        ("choose --help", {"polars"}),
        (f"evaluate {ROWS}", {"cutline.api.policy", "cutline.choosing.strategies", "cutline.streaming.streamed"}),
        (f"choose {ROWS} --require fpr<=0.5", {"cutline.checking.judging", "cutline.streaming.streamed"}),
        (f"compare {ROWS} --score q", {"cutline.api.policy"}),
        ("check policy.json rows.csv", {"cutline.streaming.streamed"}),
        ("apply policy.json rows.csv", {"cutline.evaluation.any_task"}),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unwanted):
    _, modules = of_command(line)
    assert "cutline.cli" in modules
    assert not modules & (NEVER_NEEDED | unwanted)


def test_the_shortcut_to_scipy_changes_no_figure(capsys):
    line = f"choose {ROWS} --require fpr<=0.5 --json"
    printed, modules = of_command(line)
    assert "scipy.special._ufuncs" in modules
    assert (run(line.split()), capsys.readouterr().out) == (0, printed)


def test_scipy_is_whole_after_the_shortcut():
    code = (
        "from cutline import lazy_scipy; lazy_scipy.allow_shortcut(); early = lazy_scipy.betainc\n"
        "import scipy.optimize, scipy.special\n"
        "print(early is scipy.special.betainc, scipy.special.comb(4, 2))"
    )
    assert ran(code)[0] == "True 6.0\n"


def test_the_library_takes_no_shortcut_in_a_process_that_is_not_its_own():
    assert "scipy.special" in ran("import cutline as cl; cl.evaluate([0, 1, 1], [0.2, 0.4, 0.9])")[1]


def test_importing_the_package_loads_no_library_yet_lists_every_name():
    printed, modules = ran("import cutline as cl; print(set(cl.__all__) <= set(dir(cl)), hasattr(cl, 'nonsense'))")
    assert (printed, "numpy" in modules) == ("True False\n", False)
    assert all(hasattr(cl, name) for name in cl.__all__)
