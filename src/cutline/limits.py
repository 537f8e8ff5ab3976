"""Stated limits, set well above real use. Input past one is refused before the work starts."""

from typing import NamedTuple

from cutline.messages import InputError, joined, message, message_in


class Limit(NamedTuple):
    what: str
    most: int

    def check(self, amount: float, remedy: str = "") -> None:
        if amount > self.most:
            fault = message(
                "too many {what}: {amount:,.0f}, where the limit is {most:,}.",
                what=self.what,
                amount=amount,
                most=self.most,
            )
            raise InputError(joined([fault, remedy]))


CLASSES = Limit(message_in("too many", "classes"), 1_000_000)
SCORE_COLUMNS = Limit(message_in("too many", "score columns"), 50_000)
SLICES = Limit(message_in("too many", "slices of one column"), 10_000)
BANDS = Limit(message_in("too many", "bands"), 1_000)
COST_MATRIX_CLASSES = Limit(message_in("too many", "classes for a cost matrix"), 2_000)
MODELS = Limit(message_in("too many", "models"), 100)
TREE_DEPTH = Limit(message_in("too many", "levels in the hierarchy"), 64)
RESAMPLES = Limit(message_in("too many", "resamples"), 1_000_000)
REQUIREMENTS = Limit(message_in("too many", "requirements"), 100)
COUNTED_ROWS = Limit(message_in("too many", "rows in all counts together"), 2**53)
LARGEST_COST = 1e100
"""Costs are squared for their intervals."""
SQL_READS = Limit(message_in("too many", "mentions of a column in one SQL expression"), 50_000)
SQL_SUM = Limit(message_in("too many", "terms of one sum in SQL"), 250)
"""A sum keeps its order, so it is as deep as it is long, and engines limit an expression's depth."""
JSON_BYTES = Limit(message_in("too many", "bytes in a policy, hierarchy or cost file"), 256 * 2**20)
"""The largest cost matrix takes up to 128 MB."""
TALLY_BYTES = Limit(message_in("too many", "unpacked bytes in a tally file"), 16 * 2**30)
NPZ_BYTES = Limit(message_in("too many", "unpacked bytes in an npz file"), 16 * 2**30)
XLSX_BYTES = Limit(message_in("too many", "unpacked bytes in an xlsx file"), 2**30)
