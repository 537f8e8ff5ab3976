"""Files that cutline does not read, each named for what it is."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress

from cutline.files.byte_source import File
from cutline.messages import InputError, message

_CONTROL = re.compile(rb"[\x02-\x08\x0e-\x19\x1c-\x1f]")
_TEXT_SIGNATURES = {
    "PDF": rb"%PDF-",
    "Stata": rb"<stata_dta>",
    "SAS": rb"HEADER RECORD\*{7}",
    "RDS": rb"A\n[23]\n\d{6}\n",
}
_SIGNATURES = {
    "PyTorch": rb"\x80\x02\x8a\nl\xfc\x9cF",
    "pickle": rb"\x80[\x02-\x05]",
    "HDF5": rb"\x89HDF",
    "MATLAB": rb"MATLAB \d",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "safetensors": rb'.{4}\0{4}\{"',
    "ORC": rb"ORC",
    "Avro": rb"Obj\x01",
    "Feather 1": rb"FEA1",
    "SQLite": rb"SQLite format 3",
    "DuckDB": rb".{8}DUCK",
    "RDS": rb"X\n\0\0\0",
    "RData": rb"RD[XAB][23]\n",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"[\x68-\x73][\x01\x02]\x01\0",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II\*\0|MM\0\*",
    "WebP": rb"RIFF.{4}WEBP",
    "BMP": rb"BM.{4}\0{4}",
    "tar": rb".{257}ustar",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "LZ4": rb"\x04\x22\x4d\x18",
    "Snappy": rb"\xff\x06\0\0sNaPpY",
    "zlib": rb"\x78[\x01\x5e\x9c\xda]",
}
# Hadoop's codecs and the oldest pickles have no signature.
_SUFFIXES = {".snappy": "Snappy", ".lz4": "LZ4", ".pkl": "pickle", ".pickle": "pickle", ".joblib": "pickle"}
_ZIP_MEMBERS = {"data.pkl": "PyTorch", "word/document.xml": "Word", "ppt/presentation.xml": "PowerPoint"}


def refuse_foreign(file: File) -> None:
    """Raise an error unless the file may be text."""
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            message("{name} is an old or encrypted Excel file. Save it as plain xlsx or CSV.", name=file.name)
        )
    binary = _is_binary(file)
    signatures = [*_TEXT_SIGNATURES.items(), *(_SIGNATURES.items() if binary else ())]
    kinds = [kind for suffix, kind in _SUFFIXES.items() if file.name.lower().endswith(suffix)]
    kinds += [kind for kind, signature in signatures if re.match(signature, file.start, re.DOTALL)]
    if kinds:
        raise _refusal(file, kinds[0])
    if binary:
        raise InputError(
            message(
                "{name} is a binary file of a kind that cutline does not know. Export the table as Parquet or CSV.",
                name=file.name,
            )
        )


def zip_refusal(file: File, members: Sequence[str]) -> InputError:
    kinds = (
        kind for ending, kind in _ZIP_MEMBERS.items() if any(f"/{name}".endswith(f"/{ending}") for name in members)
    )
    return _refusal(file, next(kinds, "zip"))


def _refusal(file: File, kind: str) -> InputError:
    if kind in ("pickle", "PyTorch"):
        remedy = message("Loading one can run any code. Save the arrays with numpy.savez, or the table as Parquet.")
    elif kind in ("HDF5", "MATLAB", "NetCDF", "safetensors"):
        remedy = message("Save the arrays with numpy.savez, or the table as Parquet.")
    elif kind in ("zip", "tar", "7z", "RAR", "LZ4", "Snappy", "zlib"):
        remedy = message("Unpack it first.")
    elif kind in ("PDF", "Word", "PowerPoint", "PNG", "JPEG", "GIF", "TIFF", "WebP", "BMP"):
        remedy = message("Give the predictions as a table, such as a CSV file.")
    else:
        remedy = message("Export the table as Parquet or CSV.")
    return InputError(
        message(
            "{name} is in the {kind} format, which cutline does not read. {remedy}",
            name=file.name,
            kind=kind,
            remedy=remedy,
        )
    )


def _is_binary(file: File) -> bool:
    """Whether the file starts with bytes that no text has. UTF-16 and UTF-32 have NULs, and are text all the same."""
    if file.start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return False
    if nuls := file.start.count(0):
        if 10 * nuls < len(file.start) and _is_text(file.start.replace(b"\0", b""), file.encoding):
            return False  # Damaged text.
        return not any(_is_text(file.start, encoding) for encoding in (file.encoding, "utf-16-le", "utf-16-be"))
    return bool(_CONTROL.search(file.start)) and not _decoded(file.start, file.encoding)


def _is_text(start: bytes, encoding: str) -> bool:
    text = _decoded(start, encoding)
    return bool(re.search(r"[\n,;\t]", text)) and "".join(text.split()).isprintable()


def _decoded(start: bytes, encoding: str) -> str:
    with suppress(UnicodeError):
        return codecs.getincrementaldecoder(encoding)().decode(start)
    return ""
