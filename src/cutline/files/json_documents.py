"""Small JSON files beside the data: policies and hierarchies."""

import json
import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

from cutline import limits
from cutline.messages import InputError, cause_of, message


def read_json(path: str | os.PathLike[str], kind: str) -> Any:
    try:
        with Path(path).open("rb") as file:
            content = file.read(limits.JSON_BYTES.most + 1)
    except (OSError, ValueError) as error:
        raise InputError(
            message(
                "cannot read the {kind} {path}: {cause}.",
                kind=kind,
                path=path,
                cause=cause_of(error),
            )
        ) from None
    limits.JSON_BYTES.check(len(content))
    return parse_json(content, message("the {kind} {path}", kind=kind, path=path))


def parse_json(content: bytes, title: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise ValueError(
                message('"{name}" appears twice', name=Counter(name for name, _ in pairs).most_common(1)[0][0])
            )
        return members

    def finite(text: str) -> float:
        if not math.isfinite(value := float(text)):
            raise ValueError(message("{text} is no finite number", text=text[:40]))
        return value

    try:
        return json.loads(content, object_pairs_hook=without_repeats, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError) as error:
        raise InputError(
            message("{title} is damaged or is not JSON: {error}.", title=title, error=cause_of(error))
        ) from None
