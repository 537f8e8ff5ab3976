"""Compressed text: gzip, bzip2, xz and zstd."""

import re
import sys
from importlib import import_module
from typing import IO, NamedTuple, cast

from cutline.messages import InputError, message


class Compression(NamedTuple):
    name: str
    signature: bytes
    module: str
    error: str | None = None  # What the module raises on damage, where that is no OSError.

    def open(self, packed: IO[bytes]) -> IO[bytes]:
        try:
            return cast("IO[bytes]", import_module(self.module).open(packed, "rb"))
        except ImportError:
            raise InputError(
                message("this Python cannot unpack {compression} files. Unpack them first.", compression=self.name)
            ) from None

    def errors(self) -> tuple[type[Exception], ...]:
        module = sys.modules.get(self.module)
        return (getattr(module, self.error),) if module and self.error else ()


_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b", "gzip"),
    Compression("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "bz2"),
    Compression("xz", rb"\xfd7zXZ\x00", "lzma", "LZMAError"),
    Compression("zstd", rb"\x28\xb5\x2f\xfd", _ZSTD, "ZstdError"),
)


def compression_of(start: bytes) -> Compression | None:
    return next((kind for kind in _COMPRESSIONS if re.match(kind.signature, start)), None)
