"""What a count or a total is a count of: the rows themselves, their weights, or rows in production."""

from cutline.messages import message
from cutline.uncertainty.cells import Cells

_SAMPLE, _OPENING_SAMPLE = message("on this sample"), message("On this sample")


def counts_rows(cells: Cells) -> bool:
    """Whether the counts are those of the rows as they are, which `apply` would reproduce."""
    return cells.squares is None


def basis(cells: Cells, plain: str = _SAMPLE) -> str:
    """A phrase that says what the figures are for. It is `plain` where no row is re-weighted."""
    total = cells.counts.total
    if cells.stratified:
        share = cells.counts.positives / total
        return message("per {total:amount} production rows, at {share:percent} positive", total=total, share=share)
    return plain if counts_rows(cells) else message("by weight, out of {total:amount} in all", total=total)


def opening_basis(cells: Cells, plain: str = _OPENING_SAMPLE) -> str:
    """The same phrase, to begin a sentence or a title."""
    total = cells.counts.total
    if cells.stratified:
        share = cells.counts.positives / total
        return message("Per {total:amount} production rows, at {share:percent} positive", total=total, share=share)
    return plain if counts_rows(cells) else message("By weight, out of {total:amount} in all", total=total)
