"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cutline.messages import InputError, message


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` when the block ends without an error.

    Devices and pipes cannot be replaced, so they are yielded as they are.
    """
    with reporting_failure(path):
        if _is_stream(Path(path)):
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(message("cannot write {path}: it is a folder. Name a file.", path=path))
        # The suffix stays, since some writers choose their format by it.
        temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def reporting_failure(destination: object) -> Iterator[None]:
    """Names the destination of a failed write. A closed pipe is no failure, so it passes through."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            message("cannot write {destination}: {cause}.", destination=destination, cause=error.strerror or error)
        ) from None


def _is_stream(path: Path) -> bool:
    # A shell's `>` makes /dev/stdout a link to a regular file, which the shell holds open.
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
