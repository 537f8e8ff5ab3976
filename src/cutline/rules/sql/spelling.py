"""An expression as the text of one dialect."""

from sqlglot import exp

from cutline import limits
from cutline.messages import message
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import PORTABLE, Dialect, needs_dialect
from cutline.rules.sql.quoting import identifier, string
from cutline.rules.sql.terms import Term

_NEGLIGIBLE = 1e-300


def spelt(term: Term, dialect: Dialect) -> str:
    """The SQL for a term, unless it would be too long."""
    terms.check_reads(_reads(term, pairwise=False))
    if dialect is PORTABLE and _reads(term, pairwise=True) > limits.SQL_READS.most:
        raise needs_dialect(message("with this many classes, the SQL needs functions that differ by engine."))
    names: dict[str, str] = {}
    root = exp.Paren(this=term.copy())
    # Children come first, since a replacement may share them.
    for node in reversed(list(root.this.bfs())):
        parent, key, index = node.parent, node.arg_key, node.index
        if isinstance(node, exp.Identifier):
            if node.name not in names:
                names[node.name] = identifier(node.name, dialect)
            parent.set(key, exp.Var(this=names[node.name]), index)
        elif (replacement := _adapted(node, dialect)) is not None:
            parent.set(key, replacement, index)
    # The portable form takes PostgreSQL's name for a double, which is the standard's.
    return str(root.this.sql(dialect.name or "postgres", copy=False))


def _adapted(node: Term, dialect: Dialect) -> Term | None:
    """What stands for a node in this dialect, where SQLGlot's own choice would change a decision."""
    if isinstance(node, exp.Literal):
        if node.is_string:
            return exp.Var(this=string(node.name, dialect))
        return _typed(node.name, dialect) if "e" in node.name else None
    if isinstance(node, exp.Greatest | exp.Least):
        return _extreme(node, dialect)
    if isinstance(node, exp.Case) and node.this is not None and dialect.name in ("duckdb", "spark"):
        return _looked_up(node, dialect)
    if isinstance(node, exp.Boolean) and dialect.name == "tsql":
        return terms.number(node.this)
    if isinstance(node, exp.Mul) and dialect.name == "postgres" and node.meta.get(terms.MAY_UNDERFLOW):
        # PostgreSQL aborts where a product rounds to 0.
        negligible = terms.compared(node.this, "<", terms.double(_NEGLIGIBLE))
        return terms.case([(negligible, terms.number(0))], exp.Mul(this=node.this, expression=node.expression))
    return None


def _typed(digits: str, dialect: Dialect) -> Term | None:
    """A double literal for the two engines that read even 0.5e0 as a decimal."""
    if dialect.name not in ("postgres", "snowflake"):
        return None
    return terms.as_double(exp.Literal(this=digits.removesuffix("e0"), is_string=dialect.name == "snowflake"))


def _extreme(node: exp.Greatest | exp.Least, dialect: Dialect) -> Term:
    values, is_greatest = [node.this, *node.expressions], isinstance(node, exp.Greatest)
    if dialect is PORTABLE:
        return terms.case(terms.unbeaten(values, ">=" if is_greatest else "<=", values), values[-1])
    # By name, as SQLGlot would repeat every argument to test it for NULL, which the guard has ruled out.
    greatest, least = ("MAX", "MIN") if dialect.name == "sqlite" else ("GREATEST", "LEAST")
    return exp.Anonymous(this=greatest if is_greatest else least, expressions=values)


def _looked_up(case: exp.Case, dialect: Dialect) -> Term:
    """`CASE x WHEN ...` as a search in a list, for the two engines that would work x out again for every WHEN."""

    def call(name: str, *arguments: Term) -> Term:
        return exp.Anonymous(this=name, expressions=list(arguments))

    list_of, item = ("LIST_VALUE", "LIST_EXTRACT") if dialect.name == "duckdb" else ("ARRAY", "ELEMENT_AT")
    branches = case.args["ifs"]
    position = call("ARRAY_POSITION", call(list_of, *(branch.this for branch in branches)), case.this)
    # Where x is not in the list, DuckDB's position is NULL and Spark's is 0. Either leads to the ELSE.
    place = terms.total([call("COALESCE", position, terms.number(0)), terms.number(1)])
    outcomes = call(list_of, case.args["default"], *(branch.args["true"] for branch in branches))
    return call(item, outcomes, exp.Cast(this=place, to=exp.DataType(this=exp.DataType.Type.INT)))


def _reads(term: Term, *, pairwise: bool) -> int:
    """How often the SQL would name a column. `pairwise` is with comparisons in place of GREATEST and LEAST."""
    reads: dict[int, int] = {}
    waiting = [term]
    while waiting:
        node = waiting[-1]
        children = list(node.iter_expressions())
        if unmeasured := [child for child in children if id(child) not in reads]:
            waiting += unmeasured
            continue
        repeats = len(children) if pairwise and isinstance(node, exp.Greatest | exp.Least) else 1
        reads[id(waiting.pop())] = isinstance(node, exp.Column) + repeats * sum(reads[id(child)] for child in children)
    return reads[id(term)]
