"""An outline on a terminal of any width. Text wraps, but a number is never cut and a status mark stays on one line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile, zip_longest

from cutline.present.outline import Grid, Outline

WIDEST = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN, _BOLD, _DIM, _YELLOW = "", "\x1b[1m", "\x1b[2m", "\x1b[33m"
_GAP = "  "

# A line breaks between words; in a word that is too long, after an underscore; at worst anywhere outside a number.
_WORD = re.compile(r"\s*\S+\s*")
# Chinese has no spaces: each character is a word, which keeps the brackets and the punctuation beside it.
_WIDE = r"\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60"
_OPENING, _CLOSING = (
    r"\u201c\u2018\u300a\u300c\uff08",
    r"\u201d\u2019\u300b\u300d\uff09\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f",
)
_STEM = re.compile(r"[^_]*_+|[^_]+")
_ATOM = re.compile(r"[<+-]?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?%?|.")

# Names and headers up to these widths wrap only once the notes have given way.
_SHORT_NAME, _SHORT_HEADER = 31, 16
# A remark up to this width is a status mark, such as "too few rows".
_LONGEST_MARK = 16
# Names get hard to read in a narrower column, so the table continues in a further block instead.
_NARROWEST_NAME = 12

_Line = list[tuple[str, str]]
"""Pieces of text, each with its style."""


def printable(text: str) -> str:
    """A name from a file must not move the cursor, break a line or turn the text around."""
    return _CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def _width(text: str) -> int:
    """How many terminal cells a text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def blank_like(text: str) -> str:
    """Spaces that take as many cells as a text does."""
    return " " * _width(text)


def is_long(name: str) -> bool:
    """Whether a name is too wide to head a column of figures."""
    return _width(name) > _SHORT_HEADER


def _widest(texts: Sequence[str]) -> int:
    return max(map(_width, texts), default=0)


@cache
def _wide_word() -> re.Pattern[str]:
    """Compiled at first use, since such ranges take milliseconds."""
    opening, closing = rf'[{_OPENING}]|["(](?=[{_WIDE}])', rf'[{_CLOSING},.:;)]|"(?![{_WIDE}])'
    return re.compile(rf"\s*(?:{opening})*(?:[^\s{_WIDE}{_OPENING}]+|\S)(?:{closing})*\s*")


def _wrapped(text: str, width: int, breaks: Sequence[re.Pattern[str]] | None = None) -> list[str]:
    """The text as lines of at most `width`. Only a number that is wider than that runs over."""
    if breaks is None:
        breaks = (_WORD if text.isascii() else _wide_word(), _STEM, _ATOM)
    if _width(text.rstrip()) <= width or not breaks:
        return [text]
    lines: list[str] = []
    for piece in breaks[0].findall(text):
        if lines and (piece.isspace() or _width(lines[-1] + piece.rstrip()) <= width):
            lines[-1] += piece
        else:
            lines += _wrapped(piece, width, breaks[1:])
    return lines


def _paragraph(text: str, width: int, style: str = _PLAIN, indent: str = "") -> list[_Line]:
    return [[(indent, _PLAIN), (line.rstrip(), style)] for line in _wrapped(printable(text), width - len(indent))]


def _finding(code: str, message: str, width: int) -> list[_Line]:
    """A paragraph that starts with its code in colour."""
    lines = _paragraph(f"{code}: {message}", width, indent=_GAP)
    indent, (first, _) = lines[0]
    return [[indent, (first[: len(code) + 1], _YELLOW), (first[len(code) + 1 :], _PLAIN)], *lines[1:]]


@dataclass(frozen=True)
class _Column:
    header: str
    cells: list[str]
    align: str
    names_rows: bool

    @cached_property
    def full_width(self) -> int:
        return _widest([self.header, *self.cells])

    @property
    def tidy_width(self) -> int:
        """The least width that splits no short name, short header or ordinary word."""
        if self.names_rows and _widest(self.cells) <= _SHORT_NAME:
            return self.full_width
        if self.align == "r" and _width(self.header) <= _SHORT_HEADER:
            return self.full_width
        return self._narrowed(_SHORT_NAME)

    @cached_property
    def least_width(self) -> int:
        """The least width that splits no figure, mark or number."""
        readable = min(self.full_width, _NARROWEST_NAME) if self.names_rows else 0
        return max(readable, self._narrowed(_NARROWEST_NAME))

    def _narrowed(self, longest_word: int) -> int:
        """The width that is left when all that may wrap does, and longer words than this are split."""
        whole = [cell for cell in self.cells if self._stays_whole(cell)]
        text = " ".join([self.header, *(cell for cell in self.cells if not self._stays_whole(cell))])
        return max(_widest(whole), min(_widest(text.split()), longest_word), _widest(_ATOM.findall(text)))

    def _stays_whole(self, cell: str) -> bool:
        return self.align == "r" or (not self.names_rows and _width(cell) <= _LONGEST_MARK)


def _columns(grid: Grid) -> list[_Column]:
    """The grid's columns that hold anything. The text columns at its left name the rows."""
    naming = len(list(takewhile("l".__eq__, grid.align)))
    columns = [
        _Column(printable(header), [printable(row[place]) for row in grid.rows], grid.align[place], place < naming)
        for place, header in enumerate(grid.headers)
    ]
    return [column for column in columns if column.header or any(column.cells)]


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * len(widths)


def _fitted_widths(columns: list[_Column], width: int) -> list[int]:
    """Narrows the widest column, a cell at a time, until the columns fit: tidily if that is enough."""
    widths = [column.full_width for column in columns]
    if _span(widths) <= width:
        return widths
    for floors in ([column.tidy_width for column in columns], [column.least_width for column in columns]):
        while _span(widths) > width and (roomy := [at for at, floor in enumerate(floors) if widths[at] > floor]):
            widths[max(reversed(roomy), key=widths.__getitem__)] -= 1
    return widths


def _blocks(columns: list[_Column], width: int) -> list[list[_Column]] | None:
    """The columns in runs that fit, each led by the row names. None where some column does not fit beside those."""
    if _span([each.full_width for each in columns]) <= width or _span([each.least_width for each in columns]) <= width:
        return [columns]
    names = [column for column in columns if column.names_rows]
    room = width - _span([column.least_width for column in names])
    others = columns[len(names) :]
    if any(_span([column.least_width]) > room for column in others):
        return None
    # Marks and notes have no header, and speak of the leading figures, so they stay in the first block.
    remarks = [others.pop()] if others and not others[-1].header else []
    # As the table is split anyway, the names may keep up to half of the width, if those figures leave it.
    leading = _span([column.least_width for column in others[:2] + remarks])
    room = min(room, max(width - _span([column.full_width for column in names]), width // 2, leading))
    blocks, used = [list(names)], _span([column.least_width for column in remarks])
    for column in others:
        needed = _span([column.least_width])
        if used and used + needed > room:
            blocks.append(list(names))
            used = 0
        blocks[-1].append(column)
        used += needed
    blocks[0] += remarks
    return blocks


def _row(texts: list[str], columns: list[_Column], widths: list[int], *, is_header: bool = False) -> Iterator[_Line]:
    """One row's lines. Wrapped headers end on the same line, and wrapped cells start on it."""
    cells = [_wrapped(text, width) for text, width in zip(texts, widths, strict=True)]
    if is_header:
        height = max(map(len, cells))
        cells = [[""] * (height - len(cell)) + cell for cell in cells]
    for pieces in zip_longest(*cells, fillvalue=""):
        line: _Line = []
        for piece, column, width in zip(map(str.rstrip, pieces), columns, widths, strict=True):
            padding = " " * (width - _width(piece))
            before, after = (padding, "") if column.align == "r" else ("", padding)
            style = _DIM if is_header or column.align == "n" else _PLAIN
            line += [(_GAP + before, _PLAIN), (piece, style), (after, _PLAIN)]
        yield line


def _block(columns: list[_Column], width: int) -> Iterator[_Line]:
    widths, headers = _fitted_widths(columns, width), [column.header for column in columns]
    if any(headers):
        yield from _row(headers, columns, widths, is_header=True)
    for cells in zip(*(column.cells for column in columns), strict=True):
        yield from _row(list(cells), columns, widths)


def _stacked(columns: list[_Column], width: int) -> Iterator[_Line]:
    """Each row as its name, with its cells one below another. For a terminal too narrow for two columns."""
    for cells in zip(*(column.cells for column in columns), strict=True):
        for place, (column, cell) in enumerate(zip(columns, cells, strict=True)):
            if not cell:
                continue
            indent = _GAP * 2 if place else _GAP
            label = f"{column.header}: " if place and column.header else ""
            if _width(indent + label + cell) <= width:
                yield [(indent, _PLAIN), (label, _DIM), (cell, _PLAIN)]
                continue
            if label:
                yield from _paragraph(label, width, _DIM, indent)
            yield from _paragraph(cell, width, indent=indent)


def _table(grid: Grid, width: int) -> Iterator[_Line]:
    columns = _columns(grid)
    blocks = _blocks(columns, width)
    if blocks is None:
        yield from _stacked(columns, width)
        return
    for place, block in enumerate(blocks):
        if place:
            yield []
        yield from _block(block, width)


def _lines(outline: Outline, width: int) -> Iterator[_Line]:
    yield from _paragraph(outline.headline, width, _BOLD)
    for sentence in outline.context:
        yield from _paragraph(sentence, width)
    if outline.findings:
        yield []
        yield from _paragraph(outline.findings_title, width, _BOLD)
        for code, message in outline.findings:
            yield from _finding(code, message, width)
    elif outline.findings is not None:
        yield []
        yield from _paragraph(outline.without_findings, width)
    for section in outline.sections:
        yield []
        if section.title:
            yield from _paragraph(section.title, width, _BOLD)
        if section.grid is not None:
            yield from _table(section.grid, width)
        for sentence in section.lines:
            yield from _paragraph(sentence, width, indent=_GAP)
    if outline.notes:
        yield []
    for note in outline.notes:
        yield from _paragraph(note, width, _DIM)


def as_text(outline: Outline, width: int = WIDEST, *, colour: bool = False) -> str:
    """The outline in lines of at most `width` cells. Only a number that is wider than that runs over."""

    def styled(text: str, style: str) -> str:
        return f"{style}{text}\x1b[0m" if colour and style and text else text

    return "\n".join("".join(styled(*piece) for piece in line).rstrip() for line in _lines(outline, width))
