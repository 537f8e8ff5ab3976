"""Draws charts as SVG in a second process.

vl-convert holds the interpreter lock while it starts and draws, which takes as long as building the charts does.
In a process of its own, the two overlap. Its JavaScript engine also aborts its whole process under a limit on address
space, and hangs in a forked one.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from cutline.messages import InputError, message

Paint = Callable[[dict[str, Any]], "Future[str]"]

# Python may print lines of its own as it starts, so each answer is marked.
_ANSWER = "cutline-answer:"
# The empty chart starts the JavaScript engine before the first real one is ready.
_PROGRAM = f"""
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = json.loads(sys.argv[1])

def answer(specification):
    try:
        import vl_convert
        return dict(svg=vl_convert.vegalite_to_svg(specification))
    except Exception as error:
        return dict(failure=str(error))

answer(dict(mark="point"))
for line in sys.stdin:
    print("\\n{_ANSWER}" + json.dumps(answer(line)), flush=True)
"""


@contextmanager
def painter() -> Iterator[Paint]:
    """Gives a function from a Vega-Lite specification to its coming SVG."""
    command = [sys.executable or "", "-P", "-c", _PROGRAM, json.dumps(list(map(str, sys.path)))]
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise _not_drawn(str(error)) from None
    courier = ThreadPoolExecutor(1)
    try:
        yield lambda specification: courier.submit(_paint, process, specification)
    finally:
        process.kill()
        courier.shutdown(cancel_futures=True)
        # Closing the pipe writes what a stopped process never took.
        with suppress(OSError), process:
            pass


def _paint(process: "subprocess.Popen[bytes]", specification: dict[str, Any]) -> str:
    assert process.stdin is not None
    assert process.stdout is not None
    # A process that has stopped is found below, by its missing answer.
    with suppress(OSError):
        process.stdin.write(json.dumps(specification).encode() + b"\n")
        process.stdin.flush()
    for line in process.stdout:
        if line.startswith(_ANSWER.encode()):
            answer = json.loads(line[len(_ANSWER) :])
            if "failure" in answer:
                raise _not_drawn(answer["failure"].partition("\n")[0])
            return str(answer["svg"])
    raise InputError(
        message(
            "the process that draws the charts stopped. It reserves far more address space than it uses, so a limit "
            "such as `ulimit -v` stops it. Lift the limit, or write a .md or .json report, which has no charts."
        )
    )


def _not_drawn(cause: str) -> InputError:
    return InputError(message("cannot draw the charts: {cause}. A .md or .json report needs none.", cause=cause))
