"""One file of a table, whatever its format: its bytes, and the errors of reading them."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from cutline.files.lazy_polars import pl
from cutline.messages import InputError, message

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**23


class File:
    """A file that can be read again and again. Standard input and pipes are copied to a temporary one."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = "standard input" if path == "-" else path
        self.path = os.path.abspath(path)  # Polars takes no absolute path for a URL.
        self.encoding = encoding or "utf-8"
        with self.reading():
            if path == "-":
                self._spool(sys.stdin.buffer)
            elif not os.path.isfile(path):
                with open(path, "rb") as pipe:
                    self._spool(pipe)
            with open(self.path, "rb") as stream:
                self.signature = stream.read(8)
            self.size = os.path.getsize(self.path)
        self.compressed = self.signature.startswith(b"\x1f\x8b")

    def _spool(self, stream: IO[bytes]) -> None:
        handle, self.path = tempfile.mkstemp(prefix="cutline-")
        weakref.finalize(self, os.unlink, self.path)
        with open(handle, "wb") as copy:
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns whatever a bad file raises into an error that names it."""
        try:
            yield
        except UnicodeError:
            likely = "utf-16" if self.signature.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "gbk"
            raise InputError(
                message(
                    "{name} is not {encoding} text. Name its encoding, such as {likely:--encoding} or "
                    "{western:--encoding}.",
                    name=self.name,
                    encoding=self.encoding,
                    western="cp1252",
                    likely=likely,
                )
            ) from None
        except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(message("cannot read {name}: {cause}.", name=self.name, cause=cause)) from None

    def blocks(self, size: int) -> Iterator[bytes]:
        """The text as UTF-8 without a byte-order mark, in blocks of whole lines."""
        with self.reading(), self._open() as stream:
            start = stream.read(HEAD_BYTES)
            stream.seek(0)
            lone_returns = b"\r" in start and b"\n" not in start
            if self.encoding == "utf-8" and not lone_returns:
                stream.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
                while block := self._whole_lines(stream, size):
                    yield block
                return
            with io.TextIOWrapper(stream, self.encoding, newline=None if lone_returns else "\n") as text:
                lines = text.read(1).removeprefix("\ufeff")
                while lines := lines + text.read(size) + text.readline():
                    yield lines.encode()
                    lines = ""

    def _whole_lines(self, stream: IO[bytes], size: int) -> bytes:
        if self.compressed:
            return stream.read(size) + stream.readline()
        # Finding the end first spares a copy of the block.
        start = stream.tell()
        stream.seek(start + size)
        size += len(stream.readline())
        stream.seek(start)
        return stream.read(size)

    def _open(self) -> IO[bytes]:
        return cast("IO[bytes]", gzip.open(self.path) if self.compressed else open(self.path, "rb"))

    def block_at(self, offset: int) -> tuple[int, bytes]:
        """The number of the line that starts this many bytes into `blocks`, and a whole block or more from there."""
        line, blocks = 1, self.blocks(BLOCK_BYTES)
        for block in blocks:
            line += block.count(b"\n", 0, offset)
            if offset < len(block):
                return line, block[offset:] + next(blocks, b"")
            offset -= len(block)
        return line, b""

    def line(self, number: int) -> str:
        return f"line {number} of {self.name}"

    def estimated_lines(self) -> int:
        with self.reading(), open(self.path, "rb") as stream:
            text = stream.read(HEAD_BYTES)
            share = len(text) / self.size
            if self.compressed:
                inflater = zlib.decompressobj(wbits=31)
                text = inflater.decompress(text)
                share -= len(inflater.unused_data) / self.size
        return round((text.count(b"\n") or text.count(b"\r")) / share)
