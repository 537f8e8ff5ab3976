"""From paths to readers: which files a folder holds, and which format each is in."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from cutline.files import byte_source
from cutline.files.byte_source import File
from cutline.files.delimited import Delimited
from cutline.files.json_lines import JsonLines
from cutline.files.parquet import Parquet
from cutline.files.reader import Hints, Reader
from cutline.files.workbook import Workbook
from cutline.messages import InputError, message

_DATA_FILE = re.compile(r"\.(csv|tsv|parquet|pq|jsonl|ndjson)(\.gz)?$|^part-", re.IGNORECASE)
_HIDDEN = (".", "_")


def find_readers(path: str, hints: Hints) -> list[Reader]:
    """The file at this path, or the data files below it."""
    encoding = hints.encoding and _known_encoding(hints.encoding)
    if path == "-" or not os.path.isdir(path):
        return [_open(File(path, encoding), hints)]
    readers = []
    for found in _data_files(Path(path)):
        # Spark leaves an empty file for an empty partition.
        if (file := File(str(found), encoding)).size:
            readers.append(_open(file, hints))
            readers[-1].partition = _partition(found.relative_to(path))
    if not readers:
        raise InputError(message("the folder {path} holds no CSV, Parquet or JSON Lines file.", path=path))
    for reader in readers:
        if type(reader) is not type(readers[0]):
            raise InputError(
                message(
                    "the folder {path} mixes formats, as in {name} and {other_name}. Name the files to read.",
                    path=path,
                    name=readers[0].file.name,
                    other_name=reader.file.name,
                )
            )
    return readers


def _known_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(
            message(
                'there is no encoding "{encoding}". Try one like {example:--encoding}.',
                encoding=encoding,
                example="gbk",
            )
        ) from None
    return codecs.lookup(encoding).name


def _data_files(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith(_HIDDEN))
    except OSError as error:
        raise InputError(message("cannot read {folder}: {cause}.", folder=folder, cause=error.strerror)) from None
    for entry in entries:
        if entry.is_dir():
            yield from _data_files(entry)
        elif _DATA_FILE.search(entry.name):
            yield entry


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _open(file: File, hints: Hints) -> Reader:
    with file.reading():
        if file.signature.startswith(b"PK\x03\x04"):
            return Workbook(file, hints)
        if hints.sheet is not None:
            raise InputError(
                message(
                    "{name} is not an xlsx workbook, so {sheet:--sheet} does not apply.",
                    name=file.name,
                    sheet=hints.sheet,
                )
            )
        if file.signature.startswith(b"PAR1\x15") or file.name.lower().endswith(".parquet"):
            return Parquet(file)
        if file.signature.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(
                message("{name} is an old or encrypted Excel file. Save it as plain xlsx or CSV.", name=file.name)
            )
        head = next(file.blocks(byte_source.HEAD_BYTES), b"").decode()
        if not head.strip():
            raise InputError(message("{name} is empty.", name=file.name))
        if "\0" in head:
            raise InputError(
                message(
                    "{name} holds NUL bytes, so it is damaged or not text. If it is UTF-16, say so: "
                    "{encoding:--encoding}",
                    name=file.name,
                    encoding="utf-16-le",
                )
            )
        if file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")) or re.match(
            r'\s*(\[\s*\{|\{\s*["}])', head
        ):
            return JsonLines(file, head)
        return Delimited(file, head, hints)
