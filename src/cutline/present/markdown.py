"""An outline as Markdown, fit for a pull-request comment."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from cutline.messages import PYTHON, message, plural, worded
from cutline.present.outline import Grid, Outline
from cutline.present.terminal import printable

LONGEST_COMMENT = 65_536
"""The most characters that GitHub takes in a comment."""
_FEWEST_ROWS = 3
_JOINER = "\u2060"
# An underscore within a word starts no emphasis, and ">" starts a quote only at the head of a line.
_MARKUP = r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[>+-](?![0-9])|^>"
_NUMBERED = r"^([0-9]+)([.)] )"
# GitHub finds these in the finished text, whatever their escapes. An unseen character after each match hides them.
_LINKS = "|".join(
    [
        r"@(?=\w)",  # a mention or an email address
        r"#(?=[0-9])|\b(?:gh|cve|ghsa)-(?=\w)",  # an issue or an advisory
        r":(?=//)|(?<=www)\.",  # an address
        r":(?=[a-z0-9_+-]+:)",  # an emoji
        r"(?<![\w.])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f](?=[0-9a-f]{6,39}\b)",  # a commit
    ]
)


def escaped(text: str) -> str:
    """Text that Markdown, and GitHub, show as it is."""
    text = re.sub(f"(?i){_LINKS}", rf"\g<0>{_JOINER}", printable(text).lstrip(" "))
    text = re.sub(_NUMBERED, r"\1\\\2", re.sub(_MARKUP, r"\\\g<0>", text))
    return re.sub(r"<(?![=0-9 ])", "&lt;", text.replace("&", "&amp;"))


def _table(grid: Grid) -> list[str]:
    """The header, the rule beneath it, and a line for each row that could fit in a comment."""
    used = [place for place, header in enumerate(grid.headers) if header or any(row[place] for row in grid.rows)]
    rule = ["---:" if grid.align[place] == "r" else "---" for place in used]
    rows = grid.rows[: LONGEST_COMMENT // len("| |\n")]
    head, *body = ([escaped(row[place]) for place in used] for row in [grid.headers, *rows])
    return [f"| {' | '.join(cells)} |" for cells in [head, rule, *body]]


def _blocks(outline: Outline, tables: list[list[str]], most_rows: int) -> Iterator[str]:
    """The headings, paragraphs and tables, with at most so many rows in a table."""
    yield f"## {escaped(outline.headline)}"
    yield from map(escaped, outline.context)
    if outline.findings:
        yield f"### {escaped(outline.findings_title)}"
        yield "\n".join(f"- **{code}**: {escaped(text)}" for code, text in outline.findings)
    for section, table in zip(outline.sections, tables, strict=True):
        if section.title:
            yield f"### {escaped(section.title)}"
        if section.grid:
            yield "\n".join(table[: 2 + most_rows])
            if (count := len(section.grid.rows) - most_rows) > 0:
                left_out = plural(
                    "{count:,} more row is left out, so that this fits in a comment.",
                    "{count:,} more rows are left out, so that this fits in a comment.",
                    count=count,
                )
                yield escaped(worded(left_out, PYTHON))
        yield from map(escaped, section.lines)
    yield from map(escaped, outline.notes)


def as_markdown(outline: Outline, title: str = "") -> str:
    """The outline under any title, in at most `LONGEST_COMMENT` characters. It says what it leaves out to fit."""
    heading = [f"# {escaped(title)}"] if title else []
    tables = [_table(section.grid) if section.grid else [] for section in outline.sections]

    def blocks(most_rows: int) -> list[str]:
        return [*heading, *_blocks(outline, tables, most_rows)]

    longest = max([_FEWEST_ROWS, *(len(table) - 2 for table in tables)])
    if len(whole := _joined(blocks(longest))) <= LONGEST_COMMENT:
        return whole
    # The longest tables give way first, and each keeps its first rows, which are those that matter most.
    sizes = range(_FEWEST_ROWS, longest)
    if fitting := bisect_right(sizes, LONGEST_COMMENT, key=lambda most_rows: len(_joined(blocks(most_rows)))):
        return _joined(blocks(sizes[fitting - 1]))
    ending = escaped(worded(message("The rest is left out, so that this fits in a comment."), PYTHON))
    start = _joined(blocks(_FEWEST_ROWS))[: LONGEST_COMMENT - len(ending) - len("\n\n\n")]
    # Whole lines only, so that no number is cut.
    return _joined([start.rpartition("\n")[0].rstrip(), ending])


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"
