"""From a path to readers: which format each file is in."""

import codecs
import io
import os
import re
import zipfile
from pathlib import Path

from cutline.files import byte_source
from cutline.files.byte_source import File
from cutline.files.columnar import ArrowStream, Feather, Parquet
from cutline.files.delimited import Delimited
from cutline.files.delta import Delta
from cutline.files.folders import data_files, is_delta_table, partition_of
from cutline.files.foreign import refuse_foreign, zip_refusal
from cutline.files.json_array import JsonArray
from cutline.files.json_lines import JsonLines
from cutline.files.numpy_arrays import Npy, Npz
from cutline.files.reader import Hints, Reader
from cutline.files.workbook import Workbook
from cutline.messages import InputError, message

_PARQUET, _FEATHER, _ARROW_STREAM = b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff"
_NPY, _ZIP = b"\x93NUMPY", (b"PK\x03\x04", b"PK\x05\x06")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)


def find_readers(path: str, hints: Hints) -> list[Reader]:
    """A reader of the file at this path, or one for each data file below it."""
    encoding = hints.encoding and _known_encoding(hints.encoding)
    if path == "-" or not os.path.isdir(path):
        return [_open(File(path, encoding), hints)]
    if is_delta_table(Path(path)):
        return [Delta(File(path, encoding))]
    readers = []
    for member in data_files(Path(path)):
        # Spark leaves an empty file for an empty partition.
        if (file := File(str(member), encoding)).start:
            readers.append(_open(file, hints))
            readers[-1].partition = partition_of(member.relative_to(path))
    if not readers:
        raise InputError(message("the folder {path} holds no data file.", path=path))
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


def _open(file: File, hints: Hints) -> Reader:
    if file.compression and file.start.startswith((_PARQUET, _FEATHER, _ARROW_STREAM, _NPY, *_ZIP)):
        raise InputError(
            message(
                "{name} is a binary file packed with {compression}. Unpack it first.",
                name=file.name,
                compression=file.compression.name,
            )
        )
    with file.reading():
        if file.start.startswith(_ZIP):
            return _open_zip(file, hints)
        if file.start.startswith(_FEATHER):
            return Feather(file)
        if file.start.startswith(_ARROW_STREAM):
            return ArrowStream(file)
        if file.start.startswith(_NPY):
            return Npy(file, hints)
        if file.start.startswith(_PARQUET) or file.name.lower().endswith(".parquet"):
            return Parquet(file)
        refuse_foreign(file)
        return _open_text(file, hints)


def _open_zip(file: File, hints: Hints) -> Reader:
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError(message("{name} is a damaged workbook, npz file or zip archive.", name=file.name)) from None
    if members and all(name.endswith(".npy") for name in members):
        return Npz(file, hints)
    if any(name.startswith(("xl/", "xl\\")) or name == "content.xml" for name in members):
        return Workbook(file, hints)
    raise zip_refusal(file, members)


def _open_text(file: File, hints: Hints) -> Reader:
    # An array may be one line of any length, so it is told before a line is read.
    opening = file.start.decode(file.encoding, errors="ignore").lstrip("\ufeff \t\r\n")
    named_json = _JSON_NAME.search(file.name)
    if re.match(r"\[\s*\{", opening) or (named_json and opening.startswith("[")):
        return JsonArray(file)
    head = next(file.blocks(byte_source.HEAD_BYTES), b"").decode()
    if not head.strip():
        raise InputError(message("{name} is empty.", name=file.name))
    if "\0" in head:
        raise InputError(
            message(
                "{name} holds NUL bytes, so it is damaged or not text. If it is UTF-16, say so: {encoding:--encoding}",
                name=file.name,
                encoding="utf-16-le",
            )
        )
    if named_json or re.match(r'\s*\{\s*["}]', head):
        return JsonLines(file)
    return Delimited(file, head, hints)
