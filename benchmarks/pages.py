"""Writes a measured table into its marked place in a docs page."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill(page, name, text):
    path = DOCS / page
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    filled, found = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{text}\n{end}", path.read_text(), flags=re.DOTALL)
    if not found:
        raise SystemExit(f"{path} has no place marked {start}")
    path.write_text(filled)
