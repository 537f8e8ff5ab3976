"""Refuses an output that is one of a command's inputs, or that would be one the next time."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from cutline.files.folders import data_files, is_delta_table, would_be_read
from cutline.messages import InputError, message


def refuse_overwriting(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Checks the named outputs, and the file that standard output leads to. None is an option that was not given."""
    targets, sources = list(filter(None, outputs)), list(filter(None, inputs))
    real = [os.path.realpath(target) for target in targets]
    if repeated := [path for path in real if real.count(path) > 1]:
        raise InputError(message("two outputs are the same file, {targets}.", targets=repeated[0]))
    existing = {target: own for target in targets if target != "-" and (own := _identity(target))}
    printed_to = _identity(sys.stdout)
    for name, own in _input_files(sources) if existing or printed_to else ():
        for target in (target for target, other in existing.items() if other == own):
            raise InputError(
                message("{target} is an input, so it cannot also be the output.", target=os.path.realpath(target))
            )
        if own == printed_to:
            raise InputError(
                message("standard output leads to {name}, which is read as an input. Send it elsewhere.", name=name)
            )
    for folder in filter(os.path.isdir, sources):
        for target in (target for target in targets if target != "-" and _joins(target, Path(folder))):
            raise InputError(
                message(
                    "{path} is inside the input folder {folder}, so it would be read as data from now on. "
                    "Write it elsewhere.",
                    path=target,
                    folder=folder,
                )
            )


def _identity(file: str | Path | TextIO | None) -> tuple[int, int] | None:
    """What all names of one regular file share. Anything else, such as a terminal, may be both read and written."""
    try:
        status = os.stat(file if isinstance(file, str | Path) else file.fileno()) if file else None
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else None


def _input_files(sources: Sequence[str]) -> Iterator[tuple[str | Path, tuple[int, int]]]:
    for source in sources:
        is_plain_folder = source != "-" and os.path.isdir(source) and not is_delta_table(Path(source))
        names: Sequence[str | Path] = data_files(Path(source)) if is_plain_folder else [source]
        for name in names:
            if own := _identity(sys.stdin if name == "-" else name):
                yield name, own


def _joins(target: str, folder: Path) -> bool:
    """Whether a file written at `target` would be part of the table in this folder."""
    for path in (Path(os.path.realpath(target)), Path(os.path.abspath(target))):
        for above in path.parents:
            if os.path.isdir(above) and above.samefile(folder):
                below = path.relative_to(above)
                if would_be_read(below) or below.parts[0] == "_delta_log":
                    return True
    return False
