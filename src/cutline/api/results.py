"""What every result that users hold can do: print, plot, give tables and save itself."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutline.files import replacing
from cutline.files.lazy_polars import pl
from cutline.files.writing import write_frame
from cutline.messages import InputError, listed, message, suggestion
from cutline.present.charts import named_chart
from cutline.present.outline import About, Outline
from cutline.present.terminal import WIDEST, as_text
from cutline.present.view import View
from cutline.present.views import view_of
from cutline.progress import stage
from cutline.request.values import number, switch, text, whole_number
from cutline.uncertainty.estimate import Estimate

if TYPE_CHECKING:
    pass

Tables = dict[str, Callable[[], "pl.DataFrame"]]
REPORT_FORMATS, TABLE_FORMATS = (".html", ".htm", ".md", ".json"), (".csv", ".tsv")
_LEAST_DPI, _MOST_DPI = 36, 2400
TESTED_FIELDS = ("value", "low", "high", "std_error", "p_value", "method", "reason")
_FIELDS = ("value", "low", "high", "std_error", "method", "reason")


def report_format(path: str | os.PathLike[str], table: str | None = None) -> str:
    """The suffix of a report's path. One that is no report's, or that cannot hold just the `table`, is refused."""
    if (suffix := Path(path).suffix.lower()) not in REPORT_FORMATS + TABLE_FORMATS:
        raise InputError(
            message("a report is .html, .md or .json, or .csv for one table, and {path} is none of them.", path=path)
        )
    if table is not None and suffix not in TABLE_FORMATS:
        raise InputError(
            message("{--table} names the table for a .csv or .tsv file, and {path} is neither.", path=path)
        )
    return suffix


def _title(title: str | None) -> str:
    return "" if title is None else " ".join(text("title", title).split())


class Result(ABC):
    """What every result can do: print, convert, draw and save itself."""

    record: Any
    about: About

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""

    @abstractmethod
    def _tables(self) -> Tables:
        """What makes each of the result's tables, by its name. The main one comes first."""

    def to_frame(self, of: str | None = None) -> "pl.DataFrame":
        """One of the result's [tables](tables.md#any-table-as-csv) by its name, or else the main one."""
        makers = self._tables()
        if of is None:
            return next(iter(makers.values()))()
        if not isinstance(of, str) or of not in makers:
            raise InputError(
                message(
                    'there is no table called "{name}".{hint} This kind of result has {names}.',
                    name=str(of)[:80],
                    hint=suggestion(str(of), makers),
                    names=listed(list(makers), len(makers)),
                )
            )
        return makers[of]()

    @property
    def _view(self) -> View[Any]:
        return view_of(self.record, self.about)

    def outline(self, *, everything: bool = False) -> Outline:
        """The result as headings, sentences and tables, before any layout."""
        view = self._view.showing(everything=switch("everything", everything))
        return view.outline().in_voice(view.about.voice)

    def to_json(self) -> str:
        """`to_dict()` as strict JSON text."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)

    def to_text(self, *, everything: bool = False, width: int = WIDEST) -> str:
        """The screen, in lines of at most `width` columns. With `everything`, no table or list is cut short."""
        return as_text(self.outline(everything=everything), whole_number("width", width, least=20))

    def to_markdown(self, *, everything: bool = False, title: str | None = None) -> str:
        """The summary as Markdown, under any `title`. With `everything`, tables are as long as there is room for.

        It always fits the 65,536 characters of a comment on GitHub, and says what it leaves out.
        """
        from cutline.present.markdown import as_markdown

        return as_markdown(self.outline(everything=everything), _title(title))

    def to_html(self, *, everything: bool = False, title: str | None = None) -> str:
        """One page that works offline. A `title` heads it and names its tab. With `everything`, tables are whole."""
        from cutline.present.report import page

        return page(self._view.showing(everything=switch("everything", everything)), _title(title))

    def plot(self, name: str, path: str | os.PathLike[str] | None = None, *, dpi: float = 300, **choices: Any) -> Any:
        """An Altair chart. With a path, it is also saved there as PDF or SVG, or as PNG with `dpi` dots to the inch."""
        from cutline.present.charts.export import rendered

        if not _LEAST_DPI <= (dpi := number("dpi", dpi)) <= _MOST_DPI:
            raise InputError(
                message(
                    "{--dpi} must lie between {least} and {most:,}, but is {dpi:g}.",
                    least=_LEAST_DPI,
                    most=_MOST_DPI,
                    dpi=dpi,
                )
            )
        of = choices.pop("of", None)
        drawn = named_chart(self._view.charts(None if of is None else str(of)), name, self.about.voice, choices)
        if path is not None:
            content = rendered(drawn, Path(path).suffix, dpi)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        return drawn

    @stage(message("Writing the report"))
    def save(
        self,
        path: str | os.PathLike[str],
        table: str | None = None,
        *,
        title: str | None = None,
        everything: bool = False,
    ) -> None:
        """Writes a report as .html, .md or .json, or a `table` of `to_frame` as .csv or .tsv, by the path's suffix.

        A `title` heads an .html or .md report, and `everything` keeps its tables whole.
        """
        suffix = report_format(path, table)
        if title is not None and suffix in (".json", *TABLE_FORMATS):
            raise InputError(message("{--title} heads an .html or .md report, and {path} is neither.", path=path))
        if suffix in TABLE_FORMATS:
            write_frame(self.to_frame(table), path)
            return
        if suffix == ".json":
            content = self.to_json()
        else:
            content = (self.to_markdown if suffix == ".md" else self.to_html)(everything=everything, title=title)
        with replacing(path) as temporary:
            temporary.write_text(content, encoding="utf-8", errors="backslashreplace")

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from cutline.present.report import fragment

        return fragment(self._view)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def estimate_frame(keys: list[str], rows: list[tuple[Any, ...]], fields: tuple[str, ...] = _FIELDS) -> "pl.DataFrame":
    """A frame from rows that each hold their keys and then an Estimate."""
    schema = dict.fromkeys(keys, pl.String) | {
        name: pl.String if name in ("method", "reason") else pl.Float64 for name in fields
    }
    return pl.DataFrame(
        [(*row[:-1], *(getattr(row[-1], name) for name in fields)) for row in rows], schema, orient="row"
    )


def flat_figures(prefix: str, estimates: dict[str, Estimate], *, intervals: bool) -> dict[str, float]:
    from cutline.api.flat_keys import flat_key

    suffixes = {"value": ""} | ({"low": "_low", "high": "_high"} if switch("intervals", intervals) else {})
    pairs = (
        (flat_key(prefix, name, suffix), getattr(estimate, field))
        for name, estimate in estimates.items()
        for field, suffix in suffixes.items()
    )
    return {name: value for name, value in pairs if isfinite(value)}
