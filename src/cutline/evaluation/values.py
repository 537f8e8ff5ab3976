"""What the rows' values mean for how much a sample can tell."""

from cutline.messages import message
from cutline.uncertainty.cells import Cells


def unevenness(cells: Cells) -> str:
    """A sentence on how few rows the positives' value rests on; nothing where that is over half of them."""
    if cells.by_value is None or not cells.by_value.counts.positives > 0:
        return ""
    rows, equal_rows = float(cells.rows[0]), float(cells.by_value.rows[0])
    if 2 * equal_rows > rows:
        return ""
    return message(
        "A few large amounts hold much of the value, so the positives tell only as much of it as {rows:amount} of "
        "equal value would.",
        rows=max(1, round(equal_rows)),
    )
