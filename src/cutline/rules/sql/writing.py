"""Any rule as finished SQL, which gives NULL for a row that cannot be decided."""

import sys
from collections.abc import Sequence

from sqlglot import exp

from cutline import limits
from cutline.rules.rule import DecisionColumn, PolicyRule, ScoreInputs
from cutline.rules.sql import terms
from cutline.rules.sql.dialects import PORTABLE, Dialect, dialect_named
from cutline.rules.sql.quoting import check_distinct, identifier
from cutline.rules.sql.scores import SqlScores
from cutline.rules.sql.spelling import spelt
from cutline.rules.sql.terms import Term
from cutline.rules.sql.top_scores import is_among

Range = tuple[float, float]


def policy_sql(rule: PolicyRule, inputs: ScoreInputs, dialect_name: str | None) -> str:
    """One expression, or a select list for a rule with several outputs."""
    dialect = dialect_named(dialect_name)
    scores, valid = SqlScores(inputs, rule.task, dialect), _score_range(rule, inputs)
    costs = [cost for cost in inputs.costs or () if rule.needs_row_costs and isinstance(cost, str)]
    check_distinct([*inputs.columns, *costs], dialect)
    expressions = []
    for place, decision in enumerate(rule.sql(scores)):
        scored = _scores_needed(rule, scores, place, decision)
        ranges = dict.fromkeys(costs, (0.0, limits.LARGEST_COST)) | dict.fromkeys(scored, valid)
        expressions.append(_guarded(decision, ranges, inputs.predicted, dialect))
    if len(expressions) == 1 and rule.task != "multilabel":
        return expressions[0]
    outputs = zip(expressions, rule.output_columns(inputs), strict=True)
    return ",\n".join(f"{expression} AS {identifier(name, dialect)}" for expression, name in outputs)


def _scores_needed(rule: PolicyRule, scores: SqlScores, place: int, decision: Term) -> Sequence[str]:
    """The score columns that must be valid for the output at this place."""
    columns = scores.inputs.columns
    if rule.task != "binary":
        return [columns[place]] if rule.task == "multilabel" else columns
    # A table need not hold the other classes' scores, unless the decision reads them.
    needed = {columns[scores.positive]} | {column.name for column in decision.find_all(exp.Column)}
    return [column for column in columns if column in needed]


def _score_range(rule: PolicyRule, inputs: ScoreInputs) -> Range:
    """The valid scores. Its ends are finite, so it holds neither infinity nor NaN, wherever an engine sorts that."""
    largest = sys.float_info.max
    stated_as_such = rule.needs_probabilities and not inputs.scale.logits and inputs.calibration is None
    usual = (0, 1) if stated_as_such else (-largest, largest)
    low, high = inputs.score_range or usual
    return max(low, -largest), min(high, largest)


def _guarded(decision: Term, ranges: dict[str, Range], predicted: DecisionColumn | None, dialect: Dialect) -> str:
    """The decision where each column lies in its range and any predicted class is known, and else NULL."""
    conditions: list[Term] = [
        exp.Between(this=terms.column(name), low=terms.number(low), high=terms.number(high))
        for name, (low, high) in ranges.items()
    ]
    if predicted is not None:
        conditions.append(is_among(predicted, [*predicted.positive, *predicted.negative]))
    if dialect.name == "tsql" and isinstance(decision, exp.Predicate | exp.Connector):
        # A condition is no value in T-SQL.
        decision = terms.case([(decision, terms.number(1))], terms.number(0))
    if dialect is PORTABLE and _gives_wide_text(decision):
        # SQL Server would turn the text into question marks. It has no TRUE, so this makes it refuse instead.
        conditions.append(exp.true())
    return spelt(terms.case([(terms.all_of(conditions), decision)]), dialect)


def _gives_wide_text(outcome: Term | None) -> bool:
    """Whether any outcome is text beyond ASCII."""
    if isinstance(outcome, exp.Case):
        outcomes = [*(branch.args["true"] for branch in outcome.args["ifs"]), outcome.args.get("default")]
        return any(map(_gives_wide_text, outcomes))
    return isinstance(outcome, exp.Literal) and not outcome.name.isascii()
