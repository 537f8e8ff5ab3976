"""What a count or a total is a count of: the rows themselves, their weights, or rows in production."""

from cutline.messages import message
from cutline.uncertainty.cells import Cells


def counts_rows(cells: Cells) -> bool:
    """Whether the counts are those of the rows as they are, which `apply` would reproduce."""
    return cells.squares is None


def basis(cells: Cells, plain: str = "on this sample") -> str:
    """A phrase that says what the figures are for. It is `plain` where no row is re-weighted."""
    counts = cells.counts
    if cells.stratified:
        return message(
            "per {total:amount} production rows, at {positives:percent} positive",
            total=counts.total,
            positives=counts.positives / counts.total,
        )
    return plain if counts_rows(cells) else message("by weight, out of {total:amount} in all", total=counts.total)


def opening_basis(cells: Cells, plain: str = "on this sample") -> str:
    """The same, to begin a sentence or a title."""
    phrase = basis(cells, plain)
    return phrase[:1].upper() + phrase[1:]
