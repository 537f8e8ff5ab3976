"""The engines that SQL is written for, and how they differ."""

from dataclasses import dataclass

from cutline.messages import InputError, listed, message, suggestion


@dataclass(frozen=True)
class Dialect:
    name: str | None
    """As SQLGlot knows it. None is SQL that every engine either runs alike or refuses."""
    aliases: tuple[str, ...] = ()
    single_test: str | None = None
    """A condition that the column `{0}` holds 4-byte floats. None where no function of the engine's can tell."""
    tells_case: bool = False
    """Two columns' names may differ by case alone."""


PORTABLE = Dialect(None)
DIALECTS = (
    Dialect("sqlite", ("sqlite3",)),
    Dialect("duckdb", single_test="TYPEOF({0}) = 'FLOAT'"),
    Dialect("postgres", ("postgresql", "pg"), "PG_TYPEOF({0}) = CAST('real' AS REGTYPE)", tells_case=True),
    Dialect("mysql", ("mariadb",)),
    Dialect("spark", ("databricks", "pyspark", "sparksql"), "TYPEOF({0}) = 'float'"),
    Dialect("bigquery", ("googlesql",)),
    Dialect("snowflake", tells_case=True),
    Dialect("tsql", ("sqlserver", "mssql", "transactsql"), "SQL_VARIANT_PROPERTY({0}, 'BaseType') = 'real'"),
)
_NAMES = listed([dialect.name for dialect in DIALECTS], len(DIALECTS), quoted=False)


def dialect_named(name: object) -> Dialect:
    """The dialect with this name or alias, whatever its case, spaces and hyphens."""
    if name is None:
        return PORTABLE
    known = {alias: dialect for dialect in DIALECTS for alias in (str(dialect.name), *dialect.aliases)}
    folded = "".join(filter(str.isalnum, str(name).casefold()))
    if folded not in known:
        raise InputError(
            message(
                '{--dialect} cannot be "{name}". The dialects are {names}.{nearest}',
                name=str(name)[:60],
                names=_NAMES,
                nearest=suggestion(folded, known),
            )
        )
    return known[folded]


def needs_dialect(reason: str) -> InputError:
    """The error for a rule that has no portable form. The reason is a sentence."""
    return InputError(
        message("{reason} Name the engine with {--dialect}. The dialects are {names}.", reason=reason, names=_NAMES)
    )
