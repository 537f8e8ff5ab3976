"""One file of a table, whatever its format: its bytes, and the errors of reading them."""

from __future__ import annotations

import codecs
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

from cutline.files.compression import Compression, compression_of
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, cause_of, message

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**23
_START_BYTES = 2**10
_SAMPLE_BYTES = 2**22


class File:
    """A file that can be read again and again. Standard input and pipes are copied to a temporary one.

    A folder that is read as a whole is a File too, with no bytes of its own.
    """

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = message("standard input") if path == "-" else path
        self.path = os.path.abspath(path)  # Polars takes no absolute path for a URL.
        self.encoding = encoding or "utf-8"
        self.compression: Compression | None = None
        self.start = b""  # The first bytes, once unpacked.
        if path != "-" and os.path.isdir(path):
            return
        with self.reading():
            if path == "-":
                self._spool(sys.stdin.buffer)
            elif not os.path.isfile(path):
                with open(path, "rb") as pipe:
                    self._spool(pipe)
            with open(self.path, "rb") as stream:
                self.compression = compression_of(stream.read(16))
            with self._open() as stream:
                self.start = stream.read(_START_BYTES)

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
            likely = "utf-16" if self.start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "gbk"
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
        except self._failures() as error:
            cause = cause_of(error)
            raise InputError(message("cannot read {name}: {cause}.", name=self.name, cause=cause)) from None

    def _failures(self) -> tuple[type[BaseException], ...]:
        unpacking = self.compression.errors() if self.compression else ()
        return OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException, *unpacking

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text, for a format that need not have lines."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.reading(), self._open() as stream, io.TextIOWrapper(stream, encoding) as text:
            yield text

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
        if self.compression:
            return stream.read(size) + stream.readline()
        # Finding the end first spares a copy of the block.
        start = stream.tell()
        stream.seek(start + size)
        size += len(stream.readline())
        stream.seek(start)
        return stream.read(size)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") as stored, self._unpacked(stored) as stream:
            yield stream

    def _unpacked(self, stored: IO[bytes]) -> IO[bytes]:
        return self.compression.open(stored) if self.compression else stored

    def block_at(self, offset: int, size: int | None = None) -> tuple[int, bytes]:
        """The number of the line that starts this many bytes into `blocks`, and a whole block or more from there."""
        line, blocks = 1, self.blocks(size or BLOCK_BYTES)
        for block in blocks:
            line += block.count(b"\n", 0, offset)
            if offset < len(block):
                return line, block[offset:] + next(blocks, b"")
            offset -= len(block)
        return line, b""

    def line(self, number: int) -> str:
        return message("line {number} of {name}", number=number, name=self.name)

    def row(self, start: int, row: int) -> str:
        """Where a row stands, in a piece that has `start` rows before it."""
        return message("row {number} of {name}", number=start + row + 1, name=self.name)

    def estimated_size(self) -> tuple[int, bytes]:
        """About how many bytes the file has once unpacked, and the first of them."""
        with self.reading(), open(self.path, "rb") as stored, self._unpacked(stored) as stream:
            sample = stream.read(_SAMPLE_BYTES if self.compression else HEAD_BYTES)
            return round(len(sample) * os.path.getsize(self.path) / max(stored.tell(), 1)), sample

    @cached_property
    def estimated_lines(self) -> int:
        size, sample = self.estimated_size()
        return round((sample.count(b"\n") or sample.count(b"\r")) * size / max(len(sample), 1))
