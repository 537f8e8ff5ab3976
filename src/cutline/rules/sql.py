"""Pieces of standard SQL that the rules share."""

from cutline.counts.rows import Label
from cutline.rules.rule import ScoreInputs


def quoted(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def literal(value: Label) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).upper()


def compared(expression: str, operator: str, threshold: float | None) -> str:
    """A comparison with a threshold, which is never true where there is none."""
    return "1 = 0" if threshold is None else f"{expression} {operator} {threshold!r}"


def class_chances(inputs: ScoreInputs) -> dict[str, str]:
    """Terms in proportion to each class's probability."""
    form = "EXP({})" if inputs.scale.logits else "{}"
    return {str(name): form.format(quoted(column)) for name, column in zip(inputs.classes, inputs.columns, strict=True)}


def positive_score(inputs: ScoreInputs) -> str:
    """The score of a binary rule's positive class."""
    if len(inputs.columns) == 1:
        return quoted(inputs.columns[0])
    chances = class_chances(inputs)
    positive = chances[str(inputs.positive)]
    return f"({positive} / ({' + '.join(chances.values())}))" if inputs.scale.logits else positive


def first_best(values: list[str], operator: str, outcomes: list[str]) -> str:
    """The outcome of the first value that no later one beats."""
    cases = [
        f"WHEN {' AND '.join(f'{value} {operator} {later}' for later in values[index + 1 :])} THEN {outcomes[index]}"
        for index, value in enumerate(values[:-1])
    ]
    return "CASE " + "\n     ".join([*cases, f"ELSE {outcomes[-1]} END"])
