"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from cutline.messages import InputError, cause_of, message


class _Draft(NamedTuple):
    """A temporary file, and the file that it is to become."""

    temporary: Path
    target: Path


_drafts: ContextVar[list[_Draft] | None] = ContextVar("drafts", default=None)


@contextmanager
def all_or_none() -> Iterator[list[_Draft]]:
    """Holds back each file that `replacing` writes in the block, until the whole block has ended without an error."""
    if (drafts := _drafts.get()) is not None:
        yield drafts
        return
    token = _drafts.set(drafts := [])
    try:
        yield drafts
        for temporary, target in drafts:
            with reporting_failure(target):
                temporary.replace(target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            with suppress(OSError):
                draft.temporary.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` when the block ends without an error.

    Devices and pipes cannot be replaced, so they are yielded as they are.
    """
    with all_or_none() as drafts, reporting_failure(path):
        if _is_stream(Path(path)):
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(message("cannot write {path}: it is a folder. Name a file.", path=path))
        # The suffix stays, since some writers choose their format by it.
        temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        drafts.append(_Draft(temporary, target))
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary


@contextmanager
def reporting_failure(destination: object) -> Iterator[None]:
    """Names the destination of a failed write. A closed pipe is no failure, so it passes through."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            message("cannot write {destination}: {cause}.", destination=destination, cause=cause_of(error))
        ) from None


def _is_stream(path: Path) -> bool:
    # A shell's `>` makes /dev/stdout a link to a regular file, which the shell holds open.
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
