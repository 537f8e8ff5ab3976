"""The command line: parse, call the API, print."""

import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from contextvars import copy_context
from typing import NoReturn

from cutline import lazy_scipy
from cutline.cli.dispatch import BAD_INPUT, dispatch
from cutline.cli.flags import LANGUAGE
from cutline.cli.parsing import take_flags
from cutline.cli.printing import PipeClosed
from cutline.messages import (
    SHELL,
    Infeasible,
    InputError,
    cause_of,
    command,
    message,
    message_of,
    shell_word,
    speaking,
    worded,
)
from cutline.present.terminal import blank_like, printable

FAILED = 1
# As a shell reports a program that these signals ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def _complain(kind: str, text: str) -> None:
    lead = worded(kind, SHELL)
    first, *rest = map(printable, worded(text, SHELL).split("\n"))
    with suppress(OSError):
        print(lead + first, *(blank_like(lead) + line for line in rest), sep="\n", file=sys.stderr)


def _unquoted(arguments: Sequence[str]) -> list[str]:
    """The words as a POSIX shell would pass them. cmd.exe keeps single quotes as text, and splits between them."""
    words, waiting = [], list(arguments)
    while waiting:
        flag, opening, text = waiting[0].partition("'")
        closing = next((place for place, word in enumerate([text, *waiting[1:]]) if word.endswith("'")), None)
        if (
            not opening
            or not re.fullmatch(r"(--[a-z-]+=)?", flag)
            or closing is None
            or os.path.exists(waiting[0])
            or any(word.startswith(("--", "'")) for word in waiting[1 : closing + 1])
        ):
            words.append(waiting.pop(0))
        else:
            words.append(flag + " ".join([text, *waiting[1 : closing + 1]])[:-1])
            del waiting[: closing + 1]
    return words


def _run(arguments: Sequence[str]) -> int:
    arguments = _unquoted(arguments)
    command.set(" ".join(["cutline", *map(shell_word, arguments)]))
    with ExitStack() as until_the_end:
        try:
            # The language is settled first, as it is also that of any complaint about the other words.
            chosen, arguments = take_flags(arguments, LANGUAGE)
            until_the_end.enter_context(speaking(chosen["lang"]))
            return dispatch(arguments)
        except PipeClosed:
            return PIPE_CLOSED
        except SystemExit as finished:
            return int(finished.code or 0)
        except KeyboardInterrupt:
            return INTERRUPTED
        except Infeasible as error:
            _complain(message("infeasible: "), message_of(error))
            return FAILED
        except (InputError, MemoryError, OSError) as error:
            _complain(message("error: "), _reason(error))
            return BAD_INPUT


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return message("out of memory. Try {--stream}, or fewer rows.")
    if not isinstance(error, OSError):
        return message_of(error)
    if error.filename is None:
        return message("cannot write to standard output: {cause}.", cause=cause_of(error))
    return message("cannot use {path}: {cause}.", path=error.filename, cause=cause_of(error))


def run(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    return copy_context().run(_run, arguments)


def main() -> NoReturn:
    # As with Ctrl-C, unwinding is what removes a half-written file.
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and `nohup` has asked for it to be ignored.
        if (ending := getattr(signal, name, None)) and signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    # Most of a short run is imports, whose objects the collector would walk again and again.
    gc.freeze()
    gc.set_threshold(500_000)
    # NumPy's BLAS threads would otherwise spin while they wait for work, on cores that imports and our threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    lazy_scipy.allow_shortcut()
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try the flush again at exit, and print its failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
