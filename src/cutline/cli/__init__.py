"""The command line: parse, call the API, print."""

import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import NoReturn

from cutline.cli.dispatch import BAD_INPUT, dispatch
from cutline.cli.printing import PipeClosed
from cutline.messages import SHELL, Infeasible, InputError, command, message, message_of, shell_word, worded
from cutline.present.terminal import printable

FAILED = 1
# As a shell reports a program that these signals ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def _complain(kind: str, text: str) -> None:
    first, *rest = map(printable, worded(text, SHELL).split("\n"))
    with suppress(OSError):
        print(f"{kind}: {first}", *(" " * (len(kind) + 2) + line for line in rest), sep="\n", file=sys.stderr)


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
    try:
        return dispatch(arguments)
    except PipeClosed:
        return PIPE_CLOSED
    except SystemExit as finished:
        return int(finished.code or 0)
    except InputError as error:
        _complain("error", message_of(error))
    except Infeasible as error:
        _complain("infeasible", message_of(error))
        return FAILED
    except MemoryError:
        _complain("error", "out of memory. Try --stream, or fewer rows.")
    except OSError as error:
        _complain(
            "error",
            message("cannot write to standard output: {reason}.", reason=error.strerror)
            if error.filename is None
            else str(error),
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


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
    gc.set_threshold(50_000)
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try the flush again at exit, and print its failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
