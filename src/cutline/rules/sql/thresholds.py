"""A threshold on a column as it is stored, compared in the column's own type."""

import math

from sqlglot import exp

from cutline.counts.scale import Scale
from cutline.messages import message, threshold_text
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import PORTABLE, Dialect, needs_dialect
from cutline.rules.sql.quoting import identifier
from cutline.rules.sql.terms import Term


def column_reaches(name: str, operator: str, threshold: float, dialect: Dialect) -> Term:
    """Whether a column reaches a threshold.

    A float32 0.7 passes 0.7, though it widens to 0.69999999. That is the only value on which the two types disagree,
    so it is let through where the column holds 4-byte floats.
    """
    column, single = terms.column(name), Scale("float32").rounded(threshold)
    reached = terms.compared(column, operator, terms.number(threshold))
    falls_short = single < threshold if operator == ">=" else single > threshold
    if not falls_short or not math.isfinite(single):
        return reached
    if (is_single := single_test(name, threshold, single, dialect)) is None:
        return reached
    rounded_short = terms.all_of([terms.compared(column, "=", terms.double(single)), is_single])
    return exp.Or(this=reached, expression=exp.Paren(this=rounded_short))


def single_test(name: str, threshold: float, single: float, dialect: Dialect) -> Term | None:
    """Whether a column whose value is about `single` holds 4-byte floats. None where the engine has none."""
    if dialect is PORTABLE:
        test: str | None = _portable_single_test(threshold, single)
    else:
        test = _mysql_single_test(single) if dialect.name == "mysql" else dialect.single_test
    return None if test is None else exp.Var(this=test.format(identifier(name, dialect)))


def _mysql_single_test(single: float) -> str:
    """A FLOAT is printed in 6 digits, so it alone changes when it is printed and read back."""
    if float(f"{single:.6g}") != single:
        return "CONCAT({0}) + 0e0 <> {0}"
    # For a value such as 0.5, only MariaDB can tell: its IF takes on the column's type, and prints in that. The first
    # IF rules out DOUBLE, and the second the integers.
    printed = "CONCAT(IF(FALSE, {0}, CAST(0.1 AS FLOAT)), ' ', IF(FALSE, {0}, 1) / 2)"
    return f"LOCATE('MariaDB', VERSION()) > 0 AND {printed} = '0.1 0.5'"


def _portable_single_test(threshold: float, single: float) -> str:
    """Tells the types apart by how `single` is printed: in at most 9 digits as a 4-byte float, and else in more."""
    longest = len(f"{single:#.9g}")
    # Outside this range, the engines' notations differ too much in length.
    if not 1e-7 <= abs(single) < 1e6 or len(f"{single:.15g}") <= longest:
        raise needs_dialect(
            message(
                "the threshold {threshold} decides differently on REAL and DOUBLE columns, and each engine has its "
                "own way to tell them apart.",
                threshold=threshold_text(threshold),
            )
        )
    return f"LENGTH(CAST({{0}} AS CHAR(32))) <= {longest}"
