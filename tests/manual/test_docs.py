"""Runs the README's and the manual's examples, and checks what they show.

Each page runs from top to bottom in a fresh folder that holds `examples/`.

- A `python` block runs in the page's namespace. An expression with a literal as its comment, such as
  `ev.rows  # 8000` or `counts.recall  # 0.667: two of three`, must give that value, to the digits shown.
- In an `sh` block, each line that starts with `cutline` runs. It must exit with 0, or as its comment says: `# exit 3`.
- A `text` or `json` block right after one of those is an excerpt of its output. Each line but `...` must occur there.
- `<!-- not run -->` on the line before a block leaves it out.
"""

import ast
import math
import re
import runpy
import shlex
import shutil
from decimal import Decimal
from itertools import takewhile
from pathlib import Path

import pytest

from cutline import limits, set_language
from cutline.cli import run

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
OPTIONAL_MODULES = {"torch", "lightgbm", "dask", "distributed", "pyspark"}
EXAMPLE = re.compile(
    r"^(?P<left_out><!-- not run -->\s*)?```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\s*```(?:text|json)\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def as_shown(value, shown, source):
    """Whether a value is the literal `shown`, to as many digits as that has in `source`."""
    if isinstance(shown, ast.List | ast.Tuple):
        items = list(value)
        return len(items) == len(shown.elts) and all(map(as_shown, items, shown.elts, [source] * len(items)))
    if isinstance(shown, ast.Name):
        return math.isnan(value)
    expected = ast.literal_eval(shown)
    if not isinstance(expected, float):
        return value == expected
    last_place = 10.0 ** Decimal(ast.get_source_segment(source, shown)).as_tuple().exponent
    return abs(float(value) - expected) <= 0.500001 * last_place


def claimed_result(comment):
    """The literal that a comment starts with, and its text; None where the comment is prose."""
    source = re.split(": |：", comment.strip().removeprefix("#").strip())[0]
    try:
        literal = ast.parse(source, mode="eval").body
        ast.literal_eval(re.sub(r"\bnan\b", "0", source))
    except (SyntaxError, ValueError):
        return None
    return literal, source


def run_python(code, namespace, where):
    lines = code.encode().splitlines()
    for statement in ast.parse(code).body:
        claim = claimed_result(lines[statement.end_lineno - 1][statement.end_col_offset :].decode())
        if claim and isinstance(statement, ast.Expr):
            value = eval(compile(ast.Expression(statement.value), where, "eval"), namespace)
            assert as_shown(value, *claim), f"{where}: {ast.unparse(statement)} is {value!r}, not {claim[1]}"
        else:
            exec(compile(ast.Module([statement], []), where, "exec"), namespace)


def run_shell(code, where):
    """Returns how many commands it ran."""
    commands = [line for line in code.replace("\\\n", " ").splitlines() if line.startswith("cutline ")]
    for line in commands:
        words = takewhile(lambda word: word not in ("|", ">", ">>"), shlex.split(line, comments=True)[1:])
        stated = re.search(r"# exit (\d)", line)
        assert run(list(words)) == (int(stated[1]) if stated else 0), f"{where}: {line}"
    return len(commands)


def check_excerpt(shown, output, where):
    flowing = f" {' '.join(output.split())} "
    lines = [" ".join(line.split()) for line in shown.splitlines() if line.strip() not in ("", "...")]
    absent = [line for line in lines if f" {line} " not in flowing]
    assert not absent, "\n".join([f"{where} shows", *absent, "but the output is", output])


# The recipes need each library's output, which test_recipes.py makes.
WITH_EXAMPLES = [page for page in PAGES if page.name != "recipes.md" and EXAMPLE.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=page_name)
def test_the_examples_run_and_give_what_is_shown(page, tmp_path, monkeypatch, capsys, request):
    request.addfinalizer(lambda: set_language(None))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    text, namespace, lacking = page.read_text("utf-8"), {"__name__": "example"}, set()
    for example in EXAMPLE.finditer(text):
        line = text.count("\n", 0, example.start()) + 1
        where = f"{page_name(page)}:{line}"
        capsys.readouterr()
        if example["left_out"]:
            continue
        if example["language"] == "python":
            try:
                run_python(example["code"], namespace, where)
            except ModuleNotFoundError as error:
                if (module := error.name.partition(".")[0]) not in OPTIONAL_MODULES:
                    raise
                lacking.add(module)
                continue
        elif not run_shell(example["code"], where):
            continue
        check_excerpt(example["shown"] or "", "".join(capsys.readouterr()), where)
    if lacking:
        pytest.skip(f"the page's other examples passed, but some need {', '.join(sorted(lacking))}")


@pytest.mark.parametrize(
    "code", ["1 / 3  # 0.334", "1 / 3  # 0.3300: a third", "1 / 3  # 0.34：三分之一", "[1, 2]  # [1]", "0.0  # nan"]
)
def test_a_wrong_figure_is_caught(code):
    with pytest.raises(AssertionError):
        run_python(code, {}, "here")


def test_a_wrong_excerpt_or_status_is_caught():
    with pytest.raises(AssertionError):
        check_excerpt("recall 0.54", "recall 0.549", "here")
    with pytest.raises(AssertionError):
        run_shell("cutline explain recall  # exit 3", "here")


def anchors(page):
    """The page's headings, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples" / "README.md"], ids=page_name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("readme", sorted(ROOT.glob("README*.md")), ids=page_name)
def test_the_readme_leads_to_every_page(readme):
    text = readme.read_text("utf-8")
    topics = {page.name.partition(".")[0] for page in ROOT.glob("docs/*.md")}
    assert [topic for topic in topics if f"(docs/{topic}." not in text] == []


def test_the_metric_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_metrics.py"))["metrics_page"]()
    assert (ROOT / "docs" / "metrics.md").read_text("utf-8") == page, "run: python docs/make_metrics.py"


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "formats.md").read_text("utf-8").lower()
    rows = [f"| {limit.what} | {limit.most:,}" for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [row for row in rows if row.lower() not in page] == []
