"""Arithmetic and choices as SQLGlot expressions, the same for every dialect.

Operands are doubles, and are added in the order given, so that an engine rounds as NumPy does. They are shared and not
copied, which lets a formula be measured before it is written out.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

from sqlglot import exp

from cutline import limits
from cutline.counts.rows import Label
from cutline.messages import message

Term = exp.Expression

LARGEST_POWER = 700
"""EXP of this and of its negative are doubles with room to spare. Past a double's range, several engines abort."""
MAY_UNDERFLOW = "may_underflow"
"""Marks a product that can round to 0."""
_MOST_ARGUMENTS = 100
"""SQLite takes 127 arguments in a call, and SQL Server 254."""
_REMEDY = message("Decide these rows with `cutline apply` or in Python instead.")


def check_reads(count: int) -> None:
    """Refuses an expression that would name columns this many times, where that is too many."""
    limits.SQL_READS.check(count, _REMEDY)


def column(name: str) -> Term:
    return exp.Column(this=exp.Identifier(this=name, quoted=True))


def double(value: float) -> Term:
    """A finite number as a double. The exponent makes it one: a bare 0.5 is DECIMAL in most engines."""
    text = repr(abs(float(value)))
    # SQLite rounds twice as it reads, and so can misread a decimal that lies almost midway between two doubles.
    if abs(Fraction(text) - Fraction(float(text))) / Fraction(math.ulp(float(text))) > 0.49:
        text = f"{float(text):.18g}"
    digits, _, power = text.partition("e")
    number = exp.Literal(this=f"{digits.removesuffix('.0')}e{int(power or 0)}", is_string=False)
    return exp.Neg(this=number) if value < 0 else number


def number(value: float) -> Term:
    """A number to compare a column with. A whole one stays an integer, as a double would round those past 2**53."""
    return exp.Literal.number(int(value)) if value == int(value) and abs(value) < 2**63 else double(value)


def as_double(term: Term) -> Term:
    return exp.Cast(this=term, to=exp.DataType(this=exp.DataType.Type.DOUBLE))


def labels(names: Sequence[Label]) -> list[Term]:
    """Classes as literals. A CASE has one type, so where the classes' types differ they are all text."""
    if all(isinstance(name, bool) for name in names):
        return [exp.Boolean(this=name) for name in names]
    if any(isinstance(name, str | bool) for name in names):
        return [exp.Literal.string(name) for name in names]
    return [exp.Literal.number(name) for name in names]


def total(terms: Sequence[Term]) -> Term:
    """The sum from left to right."""
    limits.SQL_SUM.check(len(terms), _REMEDY)
    if len(terms) < 2:
        return terms[0] if terms else double(0)
    addends = [exp.Paren(this=term) if isinstance(term, exp.Add | exp.Sub) else term for term in terms]
    return reduce(lambda left, right: exp.Add(this=left, expression=right), addends)


def difference(left: Term, right: Term) -> Term:
    return exp.Sub(this=left, expression=exp.Paren(this=right) if isinstance(right, exp.Add | exp.Sub) else right)


def product(left: Term, right: Term) -> Term:
    return exp.Mul(this=_bracketed(left), expression=_bracketed(right))


def weighted(probability: Term, weight: Term | float) -> Term:
    """A probability times a weight that is not negative. It never aborts, however small the probability."""
    if not isinstance(weight, Term) and weight >= 1:
        return probability if weight == 1 else product(probability, double(weight))
    term = product(probability, weight if isinstance(weight, Term) else double(weight))
    term.meta[MAY_UNDERFLOW] = True
    return term


def quotient(above: Term, below: Term) -> Term:
    return exp.Div(this=_bracketed(above), expression=_bracketed(below), typed=True)


def share(part: Term, whole: Term, otherwise: float) -> Term:
    """`part / whole`, or `otherwise` where the whole is 0."""
    divided = quotient(part, exp.Nullif(this=whole, expression=number(0)))
    return exp.Coalesce(this=divided, expressions=[double(otherwise)])


def greatest(terms: Sequence[Term]) -> Term:
    return _in_groups(terms, lambda group: exp.Greatest(this=group[0], expressions=list(group[1:])))


def least(terms: Sequence[Term]) -> Term:
    return _in_groups(terms, lambda group: exp.Least(this=group[0], expressions=list(group[1:])))


def clipped(term: Term, low: float, high: float) -> Term:
    return least([greatest([term, double(low)]), double(high)])


def safe_exp(power: Term) -> Term:
    """EXP, with the power held within `LARGEST_POWER` of 0."""
    return exp.Exp(this=clipped(power, -LARGEST_POWER, LARGEST_POWER))


def ln(term: Term) -> Term:
    """The natural logarithm. Engines disagree on that of 0, so clip the term first."""
    return exp.Ln(this=term)


def sigmoid(logit: Term) -> Term:
    return quotient(double(1), total([double(1), safe_exp(exp.Neg(this=_bracketed(logit)))]))


def softmax(logits: Sequence[Term], index: int) -> Term:
    """One class's probability, which is 0 where its logit is more than `LARGEST_POWER` below the greatest.

    The powers are taken from the class's own logit. Taken from the greatest, each would have to repeat the whole row.
    """
    powers = [
        double(1)
        if place == index
        else exp.Exp(this=greatest([difference(logit, logits[index]), double(-LARGEST_POWER)]))
        for place, logit in enumerate(logits)
    ]
    negligible = compared(difference(greatest(logits), logits[index]), ">", double(LARGEST_POWER))
    return case([(negligible, double(0))], quotient(double(1), total(powers)))


def compared(left: Term, operator: str, right: Term) -> Term:
    kinds: dict[str, type[Term]] = {">=": exp.GTE, "<=": exp.LTE, ">": exp.GT, "<": exp.LT, "=": exp.EQ}
    return kinds[operator](this=left, expression=right)


def at_least(term: Term, threshold: float | None) -> Term:
    """Whether a double reaches a threshold. Nothing reaches None."""
    return never() if threshold is None else compared(term, ">=", double(threshold))


def never() -> Term:
    return compared(number(1), "=", number(0))


def all_of(conditions: Sequence[Term]) -> Term:
    def joined(group: Sequence[Term]) -> Term:
        parts = [exp.Paren(this=part) if isinstance(part, exp.Connector) else part for part in group]
        return reduce(lambda left, right: exp.And(this=left, expression=right), parts)

    return _in_groups(conditions, joined)


def case(branches: Sequence[tuple[Term, Term]], otherwise: Term | None = None) -> Term:
    """The outcome of the first condition that holds."""
    ifs = [exp.If(this=condition, true=outcome) for condition, outcome in branches]
    # Engines limit how deeply CASE may nest, but not how long it may be.
    if isinstance(otherwise, exp.Case) and otherwise.this is None:
        return exp.Case(ifs=ifs + otherwise.args["ifs"], default=otherwise.args.get("default"))
    return exp.Case(ifs=ifs, default=otherwise)


def either(condition: Term, if_true: Term, if_false: Term) -> Term:
    """One of two outcomes. The longer CASE among them goes last, where it needs no nesting."""
    if len(if_true.args.get("ifs", ())) > len(if_false.args.get("ifs", ())):
        return case([(exp.Not(this=exp.Paren(this=condition)), if_false)], if_true)
    return case([(condition, if_true)], if_false)


def first_best(values: Sequence[Term], operator: str, outcomes: Sequence[Term]) -> Term:
    """The outcome of the first of the greatest values (`>=`), or of the least (`<=`)."""
    if len(values) == 2:
        return either(compared(values[0], operator, values[1]), *outcomes)
    if len(values) == 3:
        return case(unbeaten(values, operator, outcomes), outcomes[-1])
    ifs = [exp.If(this=value, true=outcome) for value, outcome in zip(values[:-1], outcomes, strict=False)]
    return exp.Case(this=greatest(values) if operator == ">=" else least(values), ifs=ifs, default=outcomes[-1])


def unbeaten(values: Sequence[Term], operator: str, outcomes: Sequence[Term]) -> list[tuple[Term, Term]]:
    """For each value but the last, the condition that no later one beats it, with its outcome."""
    return [
        (all_of([compared(value, operator, later) for later in values[place + 1 :]]), outcomes[place])
        for place, value in enumerate(values[:-1])
    ]


def _bracketed(term: Term) -> Term:
    return exp.Paren(this=term) if isinstance(term, exp.Binary | exp.Neg) else term


def _in_groups(terms: Sequence[Term], combine: Callable[[Sequence[Term]], Term]) -> Term:
    """Combines terms in nested groups, so that no call is too long and no chain too deep."""
    while len(terms) > 1:
        groups = (terms[start : start + _MOST_ARGUMENTS] for start in range(0, len(terms), _MOST_ARGUMENTS))
        terms = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return terms[0]
