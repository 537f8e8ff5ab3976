"""One JSON array of objects, read a block at a time as if it were JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import IO

from cutline.files import byte_source
from cutline.files.json_lines import JsonLines
from cutline.messages import InputError, message

_LONGEST_OBJECT = 2**26
_OPENING = re.compile(r"[\s\ufeff]*\[\s*")
_FIRST_KEY = re.compile(r'\{\s*"[^"]*"')
_GAP = re.compile(r"\s*([,\]])\s*")


class JsonArray(JsonLines):
    def estimated_rows(self) -> int:
        _, head = next(self._blocks(byte_source.HEAD_BYTES))
        return round(self.file.estimated_size()[0] * len(self._head) / len(head))

    def _blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        """The objects, one a line, each block with the count of those before it."""
        size = size or byte_source.BLOCK_BYTES
        before, count, length, held = 0, 0, 0, []
        with self.file.text() as stream:
            try:
                for lines in _items(stream, size):
                    held.append(lines)
                    count, length = count + lines.count(b"\n") + 1, length + len(lines)
                    if length >= size:
                        yield before, b"\n".join(held)
                        before, length, held = count, 0, []
            except (json.JSONDecodeError, RecursionError):
                raise InputError(
                    message(
                        "{name} is not one whole JSON array of objects: see object {number:,}. Is it cut short?",
                        name=self.file.name,
                        number=count + 1,
                    )
                ) from None
        if held:
            yield before, b"\n".join(held)

    def _locate(self, offset: int, row: int) -> str:
        return message("object {number} of {name}", number=offset + row + 1, name=self.file.name)


def _items(stream: IO[str], size: int) -> Iterator[bytes]:
    """The text of each object on one line, one or many at a time. The standard decoder takes any that are in doubt."""
    decode = json.JSONDecoder().raw_decode
    text = stream.read(max(size, 2**10))
    start = opening.end() if (opening := _OPENING.match(text)) else 0
    if text[start:].strip() == "]":
        return
    is_fresh = True
    while True:
        if is_fresh and (many := _leading_objects(text, start)):
            lines, start = many
            yield lines
        is_fresh = False
        try:
            item, end = decode(text, start)
            gap = _GAP.match(text, end)
            if not gap or not isinstance(item, dict):
                raise json.JSONDecodeError("expected an object and a comma", "", 0)
        except json.JSONDecodeError:
            # The object may only be cut off by the end of what has been read.
            waiting = len(text) - start
            if waiting > _LONGEST_OBJECT or not (more := stream.read(max(size, waiting))):
                raise
            text, start, is_fresh = (text[start:] + more).lstrip(), 0, True
            continue
        yield text[start:end].replace("\n", " ").encode()
        start = gap.end()
        if gap[1] == "]":
            if (text[start:] + stream.read(_LONGEST_OBJECT)).strip():
                raise json.JSONDecodeError("text after the array", "", 0)
            return


def _leading_objects(text: str, start: int) -> tuple[bytes, int] | None:
    """The objects up to the last one that opens as the first does, a line each, and where that last one starts.

    The cut is a guess, which holds if all before it is strict JSON.
    """
    import msgspec

    opening = _FIRST_KEY.match(text, start)
    end = text.rfind(opening[0], start) if opening else start
    objects = text[start:end].rstrip()
    if not objects.endswith(","):
        return None
    try:
        items = msgspec.json.decode(f"[{objects[:-1]}]", type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        return None
    # JSON holds no bare NUL, so that can mark the ends while the objects' own line breaks go.
    lines = b"\0".join(items).replace(b"\n", b" ").replace(b"\0", b"\n")
    return (lines, end) if lines.count(b"\n{") == lines.count(b"\n") == len(items) - 1 else None
