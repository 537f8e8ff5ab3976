"""Which files of a folder are its data."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from cutline.messages import InputError, cause_of, message

_DATA_SUFFIX = re.compile(r"\.(csv|tsv|parquet|pq|jsonl?|ndjson|xlsx|feather|arrow|np[yz])(\.\w+)?$", re.IGNORECASE)
_PAPERS = re.compile(r"(readme|licen[cs]e|notice|changelog|notes)\b|(thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_HIDDEN = (".", "~$")
_NO_DATA_SUFFIXES = {".md", ".rst", ".html", ".pdf", ".png", ".jpg", ".svg", ".py", ".ipynb", ".yaml", ".yml", ".crc"}

# These keep replaced or unfinished rows in their files, and only their logs say which rows count.
_TABLE_FORMATS = {
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie/*",
    "Paimon": "snapshot/snapshot-*",
    "Lance": "_versions/*.manifest",
    "DuckLake": "ducklake-*.parquet",
    "Hive ACID": "delta_[0-9]*_[0-9]*/bucket_*",
    "Spark Structured Streaming": "_spark_metadata/*",
}


def is_delta_table(folder: Path) -> bool:
    return (folder / "_delta_log").is_dir()


def data_files(folder: Path) -> list[Path]:
    """The files at any depth, in order of name, but for those that are known to be no data."""
    try:
        inner = folder.resolve()
        while "=" in inner.name or inner.name == "data":
            inner = inner.parent
            _refuse_table_format(inner)
        return list(_files_below(folder))
    except OSError as error:
        raise InputError(
            message("cannot read {name}: {cause}.", name=error.filename or folder, cause=cause_of(error))
        ) from None


def would_be_read(path: Path) -> bool:
    """Whether reading a folder would meet a file at this path below it as data."""
    *folders, name = path.parts
    if any(part.startswith(_HIDDEN) for part in path.parts) or not all(map(_may_hold_data, folders)):
        return False
    return bool(_DATA_SUFFIX.search(name)) if name.startswith("_") else not _is_no_data(path)


def _may_hold_data(folder_name: str) -> bool:
    return "=" in folder_name or not folder_name.startswith("_")


def partition_of(path: Path) -> dict[str, str | None]:
    """The values that the key=value folders on this path give."""
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _files_below(folder: Path) -> Iterator[Path]:
    _refuse_table_format(folder)
    for entry in sorted(folder.iterdir()):
        name = entry.name
        if name.startswith(_HIDDEN):
            continue
        if entry.is_dir():
            if _may_hold_data(name):
                yield from _files_below(entry)
        elif name.startswith("_") and _DATA_SUFFIX.search(name):
            raise InputError(
                message(
                    "{path} looks like data, but Spark and Hive skip a name that starts with _. "
                    "Rename or move it, or name the files to read.",
                    path=entry,
                )
            )
        elif not name.startswith("_") and not _is_no_data(entry):
            yield entry


def _is_no_data(path: Path) -> bool:
    return path.suffix.lower() in _NO_DATA_SUFFIXES or bool(
        _PAPERS.match(path.name) and not _DATA_SUFFIX.search(path.name)
    )


def _refuse_table_format(folder: Path) -> None:
    if is_delta_table(folder):
        raise InputError(
            message("{folder} is a Delta Lake table, which is read only as a whole. Name that folder.", folder=folder)
        )
    for kind, marker in _TABLE_FORMATS.items():
        if any(folder.glob(marker)):
            raise InputError(
                message(
                    "{folder} is a table in the {kind} format, whose files may hold rows that no longer count. "
                    "Export it as Parquet, or pass it as a Spark frame.",
                    folder=folder,
                    kind=kind,
                )
            )
