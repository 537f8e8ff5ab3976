"""An outline as Markdown, fit for a pull-request comment."""

import re

from cutline.present.outline import Grid, Outline
from cutline.present.terminal import printable

# An underscore within a word starts no emphasis, and ">" starts a quote only at the head of a line.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[>+-](?![0-9])|(?<=^[0-9])[.)](?= )")
# GitHub would turn these into a mention or a link whatever their escapes.
_LINKS = re.compile(r"@(?=\w)|:(?=//)|(?<=www)\.")


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    text = re.sub(r"<(?![=0-9 ])", "&lt;", text.replace("&", "&amp;"))
    return _LINKS.sub("\\g<0>\u2060", text)


def _table(grid: Grid) -> str:
    used = [place for place, header in enumerate(grid.headers) if header or any(row[place] for row in grid.rows)]
    rule = ["---:" if grid.align[place] == "r" else "---" for place in used]
    head, *body = ([escaped(row[place]) for place in used] for row in [grid.headers, *grid.rows])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *body])


def as_markdown(outline: Outline) -> str:
    parts = [f"## {escaped(outline.headline)}", *map(escaped, outline.context)]
    if outline.findings:
        parts += [
            f"### {escaped(outline.findings_title)}",
            "\n".join(f"- **{code}**: {escaped(message)}" for code, message in outline.findings),
        ]
    for section in outline.sections:
        parts += [f"### {escaped(section.title)}"] if section.title else []
        parts += [_table(section.grid)] if section.grid else []
        parts += map(escaped, section.lines)
    return "\n\n".join([*parts, *map(escaped, outline.notes)]) + "\n"
