"""What a count or a total is a count of: the rows themselves, their weights, or rows in production."""

from cutline.uncertainty.cells import Cells
from cutline.wording import amount, percent


def counts_rows(cells: Cells) -> bool:
    """Whether the counts are those of the rows as they are, which `apply` would reproduce."""
    return cells.squares is None


def basis(cells: Cells, plain: str = "on this sample") -> str:
    """A phrase that says what the figures are for. It is `plain` where no row is re-weighted."""
    counts = cells.counts
    if cells.stratified:
        return f"per {amount(counts.total)} production rows, at {percent(counts.positives / counts.total)} positive"
    return plain if counts_rows(cells) else f"by weight, out of {amount(counts.total)} in all"


def opening_basis(cells: Cells, plain: str = "on this sample") -> str:
    """The same, to begin a sentence or a title."""
    phrase = basis(cells, plain)
    return phrase[:1].upper() + phrase[1:]
