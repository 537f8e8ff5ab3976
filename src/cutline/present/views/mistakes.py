"""What is shown of a model's mistakes."""

from typing import Any

from cutline.evaluation.mistakes import MistakesRecord
from cutline.messages import amount, counted, joined, message, plural
from cutline.present.outline import Grid, Outline, Section
from cutline.present.view import View
from cutline.present.views.tables import EVERYTHING

ON_SCREEN = 20
_LONGEST_ON_SCREEN, _LONGEST_IN_DETAIL = 200, 2000
_HEADERS = {
    "row": message("row"),
    "element": message("element"),
    "label": message("label"),
    "predicted": message("predicted"),
    "score": message("score"),
    "predicted_score": message("predicted score"),
    "cost": message("cost"),
    "count": message("count"),
    "weight": message("weight"),
}
_FIGURES = ("row", "element", "score", "predicted_score", "cost", "count", "weight")


class MistakesView(View[MistakesRecord]):
    """How many decisions are wrong, and the worst of them."""

    kind = message("Mistakes")

    def outline(self) -> Outline:
        record, worst = self.record, self.record.worst
        context = [record.rule]
        if "cost" in worst.columns and worst.count:
            context.append(message("They cost {cost:amount} in all.", cost=worst.cost))
        sections = [self._worst()] if worst.count else []
        return Outline(self._headline(), [joined(context)], record.findings or None, sections, list(record.notes))

    def _headline(self) -> str:
        count, rows = self.record.worst.count, counted(self.record.worst.rows, "row")
        if not count:
            return message("No mistakes in {rows}", rows=rows)
        if self.record.task == "multilabel":
            return plural(
                "{count:amount} wrong label in {rows}", "{count:amount} wrong labels in {rows}", count=count, rows=rows
            )
        return plural(
            "{count:amount} mistake in {rows} ({share:percent})",
            "{count:amount} mistakes in {rows} ({share:percent})",
            count=count,
            rows=rows,
            share=count / self.record.worst.rows,
        )

    def _title(self) -> str:
        columns = self.record.worst.columns
        if "cost" in columns:
            return message("The costliest first")
        if "predicted_score" in columns:
            return message("The lowest score for the true class first")
        return message("The most confident first") if "score" in columns else message("In the order of the data")

    def _worst(self) -> Section:
        record, everything = self.record, self.about.everything
        most = record.top or (self.about.longest_list if everything else ON_SCREEN)
        table = record.table if most is None else record.table.head(most)
        longest: int | None = _LONGEST_ON_SCREEN
        if everything:
            longest = _LONGEST_IN_DETAIL if self.about.longest_list else None
        rows = [
            [
                _figure(name, cell) if name in _FIGURES and name not in record.shown else _text(cell, longest)
                for name, cell in row.items()
            ]
            for row in table.iter_rows(named=True)
        ]
        align = "".join("r" if name in _FIGURES and name not in record.shown else "l" for name in table.columns)
        lines: list[str] = [message("Rows count from 0, in the data as given.")]
        if rest := record.worst.listable - len(rows):
            more = plural(
                "{count:,} more is not shown. {--top} sets how many are, and {--output} writes them to a file.",
                "{count:,} more are not shown. {--top} sets how many are, and {--output} writes them to a file.",
                count=rest,
            )
            lines.append(more)
        if longest and any(len(str(cell)) > longest for row in table.iter_rows() for cell in row):
            lines.append(message('A text that ends in "..." is cut short. {how} gives it whole.', how=EVERYTHING))
        headers = [name if name in record.shown else _HEADERS.get(name, name) for name in table.columns]
        return Section("mistakes", self._title(), Grid(headers, rows, align), lines, only_the_top=bool(rest))


def _figure(name: str, value: float) -> str:
    if name == "cost":
        return amount(value)
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def _text(cell: Any, longest: int | None) -> str:
    text = "" if cell is None else str(cell)
    return text if longest is None or len(text) <= longest else text[: longest - 3] + "..."
