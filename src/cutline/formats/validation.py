"""Checking a stored document's keys and types. msgspec is imported with the first one."""

import re
from collections.abc import Mapping
from typing import Any

from cutline.messages import InputError, message


def layout(name: str, required: Mapping[str, Any], optional: Mapping[str, Any]) -> Any:
    """The type of a JSON object that has these keys and no others. An optional key that is absent reads as None."""
    import msgspec

    keys: list[Any] = [*required.items(), *((key, kind, None) for key, kind in optional.items())]
    return msgspec.defstruct(name, keys, kw_only=True, forbid_unknown_fields=True)


def validated(document: object, expected: Any) -> Any:
    """The document as an object with its keys as attributes, if it has the expected `layout`."""
    import msgspec

    try:
        return msgspec.convert(document, expected)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        fault = _fault(str(error).replace("`$.", "`").replace("`", '"')[:300])
        raise InputError(message("{fault}.", fault=fault)) from ValueError(fault)


def _fault(text: str) -> str:
    """What msgspec found wrong, as a message where it is one of the usual faults."""
    fault, _, place = text.partition(" - at ")
    if found := re.fullmatch(r"Object missing required field (.*)", fault):
        fault = message("Object missing required field {name}", name=found[1])
    elif found := re.fullmatch(r"Object contains unknown field (.*)", fault):
        fault = message("Object contains unknown field {name}", name=found[1])
    elif found := re.fullmatch(r"Expected (.*), got (.*)", fault):
        fault = message("Expected {wanted}, got {found}", wanted=found[1], found=found[2])
    elif found := re.fullmatch(r"Invalid enum value (.*)", fault):
        fault = message("Invalid enum value {value}", value=found[1])
    return message("{fault} - at {place}", fault=fault, place=place) if place else fault


def fields_of(stored: Any) -> dict[str, Any]:
    """The keys and values of a validated object; none for an optional one that was absent."""
    return {} if stored is None else {name: getattr(stored, name) for name in stored.__struct_fields__}
