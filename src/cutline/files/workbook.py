"""A sheet of an xlsx workbook."""

from __future__ import annotations

import zipfile
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from cutline.files.byte_source import File
from cutline.files.header_row import HEAD_ROWS, find_header, has_header, looks_like_data, numbered_columns
from cutline.files.lazy_polars import pl
from cutline.files.number_spelling import decimal_marks
from cutline.files.reader import Hints, Piece, Reader
from cutline.limits import XLSX_BYTES
from cutline.messages import InputError, listed, message, suggestion

_AS_A_NUMBER_PRINTS = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?$"


class Workbook(Reader):
    def __init__(self, file: File, hints: Hints) -> None:
        import fastexcel

        self.file = file
        try:
            with zipfile.ZipFile(file.path) as archive:
                XLSX_BYTES.check(
                    sum(member.file_size for member in archive.infolist()), message("Save the sheet as CSV.")
                )
            # Given a path, fastexcel goes by its suffix, and a copy of standard input has none.
            with open(file.path, "rb") as stream:
                self._book = fastexcel.read_excel(stream.read())
        except (zipfile.BadZipFile, NotImplementedError, fastexcel.FastExcelError):
            raise InputError(
                message("{name} is a damaged workbook, or a zip archive that needs unpacking.", name=file.name)
            ) from None
        self._sheet, text = self._choose_sheet(hints)
        place = find_header(_head(text), hints.names).place
        header = _head(text)[place]
        if has_header(header, hints):
            self.header, self.starts_with_data, self._text = header, looks_like_data(header), text[place + 1 :]
        else:
            self.header, self.numbered, self._text = numbered_columns(len(header)), True, text
        # Numbers stored as text follow the habits of whoever typed them.
        if "," in decimal_marks(pl.Series([cell for row in _head(self._text) for cell in row], dtype=pl.String)):
            self.decimal_comma = None

    def _choose_sheet(self, hints: Hints) -> tuple[str, pl.DataFrame]:
        sheets, sheet, names = self._book.sheet_names, hints.sheet, hints.names
        if sheet is not None:
            named = [name for name in sheets if name.strip().casefold() == sheet.strip().casefold()]
            if not named:
                nearest = suggestion(sheet, sheets) or message(" It has {sheets}.", sheets=listed(sheets, 12))
                raise InputError(
                    message(
                        '{name} has no sheet "{sheet}".{nearest}', name=self.file.name, sheet=sheet, nearest=nearest
                    )
                )
            sheets = named
        filled = {name: text for name in sheets if len(text := self._filled_rows(name))}
        if not filled:
            raise InputError(message("{name} has nothing in {sheets}.", name=self.file.name, sheets=listed(sheets)))
        held = {name: find_header(_head(text), names).names_held for name, text in filled.items()}
        numbered = not any(has_header(row, hints) for text in filled.values() for row in _head(text))
        best = [name for name in held if numbered or held[name] == max(held.values())]
        if len(best) > 1 and (numbered or 0 < len(names) == held[best[0]]):
            raise InputError(
                message(
                    "{name} has these columns in the sheets {best}. Name one: {first:--sheet}",
                    name=self.file.name,
                    best=listed(best),
                    first=best[0],
                )
            )
        longest = max(best, key=lambda name: len(filled[name]))
        return longest, filled[longest]

    def _load(self, sheet: str, kind: Literal["string", "float"]) -> pl.DataFrame:
        import fastexcel

        try:
            return self._book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        except fastexcel.FastExcelError:
            raise InputError(
                message('the sheet "{sheet}" of {name} is damaged.', sheet=sheet, name=self.file.name)
            ) from None

    def _filled_rows(self, sheet: str) -> pl.DataFrame:
        """The rows that are not empty, as text, after a column of their indexes."""
        text = self._load(sheet, "string")
        filled = pl.any_horizontal(pl.exclude("index").str.strip_chars() != "")
        return text.with_row_index().filter(filled) if text.width else text

    def estimated_rows(self) -> int:
        return len(self._text)

    def pieces(self, wanted: Sequence[int], numeric: Collection[int], rows: int | None) -> Iterator[Piece]:
        indexes, *texts = self._text.get_columns()
        floats = self._load(self._sheet, "float")[indexes].get_columns()
        columns = [_typed(texts[position], floats[position], self.decimal_comma) for position in wanted]
        yield Piece(
            columns,
            lambda row: message(
                'row {row} of sheet "{sheet}" in {name}',
                row=indexes[row] + 1,
                sheet=self._sheet,
                name=self.file.name,
            ),
        )


def _head(text: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row[1:]] for row in text.head(HEAD_ROWS).rows()]


def _typed(text: pl.Series, floats: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """A column in its own type, from its readings as text and as floats.

    Left to infer, fastexcel turns "NA" into null and TRUE beside numbers into 1; as text, it keeps nine decimals.
    """
    if not text.count():
        return text
    if floats.count() == text.count() and text.is_in(["true", "false"]).all():
        return floats != 0
    is_number = text.str.contains(_AS_A_NUMBER_PRINTS) & floats.is_not_null()
    if is_number.all() and (floats == floats.floor()).all():
        return floats.cast(pl.Int64)
    if is_number.all() and (decimal_comma is False or decimal_marks(text)):
        return floats
    times = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    if times.count() == text.count():
        return times.dt.date() if (times == times.dt.truncate("1d")).all() else times
    rounded = is_number & (text.cast(pl.Float64, strict=False) != floats)
    return floats.cast(pl.String).zip_with(rounded.fill_null(False), text)
