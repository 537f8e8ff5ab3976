"""Building a frozen spec from a call's arguments, with each argument checked once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from typing import Any, TypeVar

from cutline.messages import InputError, message, option

S = TypeVar("S")


def parsed(parse: Callable[[str, Any], Any], default: Any = None) -> Any:
    """A spec's field. `parse` takes the option's name and a value that was given, and returns it checked."""
    return field(default=default, metadata={"parse": parse})


def as_given(name: str, value: Any) -> Any:
    """Leaves a value for the loader, which alone can tell a column's name from its values."""
    return value


@cache
def _parsers(spec: Any) -> dict[str, Callable[[str, Any], Any]]:
    return {declared.name: declared.metadata["parse"] for declared in fields(spec) if declared.metadata}


def build(spec: type[S], arguments: Mapping[str, Any]) -> S:
    """The spec, from those of a call's arguments that it has a field for. None leaves a field at its default."""
    parsers = _parsers(spec).items()  # type: ignore[arg-type]
    return spec(**{name: parse(name, arguments[name]) for name, parse in parsers if arguments.get(name) is not None})


def given(spec: Any) -> list[str]:
    """The options of a spec that are not at their defaults."""
    defaults = {declared.name: declared.default for declared in fields(spec) if declared.metadata}
    values = {name: getattr(spec, name) for name in defaults}
    return [
        name
        for name, default in defaults.items()
        if (values[name] is not None if default is None else values[name] != default)
    ]


def refuse(names: Iterable[str], because: str) -> None:
    """Refuses the first of some options, which would otherwise be ignored."""
    for name in names:
        raise InputError(message("{because}, so {option} does not apply.", because=because, option=option(name)))
