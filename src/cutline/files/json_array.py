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
_GAP = re.compile(r"\s*([,\]])\s*")


class JsonArray(JsonLines):
    def estimated_rows(self) -> int:
        _, head = next(self._blocks(byte_source.HEAD_BYTES))
        return round(self.file.estimated_size()[0] * len(self._head) / len(head))

    def _blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        """The objects, one a line, each block with the count of those before it."""
        size = size or byte_source.BLOCK_BYTES
        before, length, lines = 0, 0, []
        with self.file.text() as stream:
            try:
                for line in _items(stream, size):
                    lines.append(line)
                    if (length := length + len(line)) >= size:
                        yield before, "\n".join(lines).encode()
                        before, length, lines = before + len(lines), 0, []
            except (json.JSONDecodeError, RecursionError):
                raise InputError(
                    message(
                        "{name} is not one whole JSON array of objects: see object {number:,}. Is it cut short?",
                        name=self.file.name,
                        number=before + len(lines) + 1,
                    )
                ) from None
        if lines:
            yield before, "\n".join(lines).encode()

    def _locate(self, offset: int, row: int) -> str:
        return message("object {number} of {name}", number=offset + row + 1, name=self.file.name)


def _items(stream: IO[str], size: int) -> Iterator[str]:
    """The text of each object on one line. The standard decoder says where each ends."""
    decode = json.JSONDecoder().raw_decode
    text = stream.read(max(size, 2**10))
    start = opening.end() if (opening := _OPENING.match(text)) else 0
    if text[start:].strip() == "]":
        return
    while True:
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
            text, start = (text[start:] + more).lstrip(), 0
            continue
        yield text[start:end].replace("\n", " ")
        start = gap.end()
        if gap[1] == "]":
            if (text[start:] + stream.read(_LONGEST_OBJECT)).strip():
                raise json.JSONDecodeError("text after the array", "", 0)
            return
