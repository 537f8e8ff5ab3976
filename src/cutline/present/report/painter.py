"""Draws a page's charts as SVG in a second process.

vl-convert holds the interpreter lock while it starts and draws, which takes as long as building the charts does.
In a process of its own, the two overlap.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

Paint = Callable[[dict[str, Any]], "Future[str]"]

# The empty chart starts the JavaScript engine before the first real one is ready.
_PROGRAM = """
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = json.loads(sys.argv[1])
import vl_convert
vl_convert.vegalite_to_svg({"mark": "point"})
for line in sys.stdin:
    print(json.dumps(vl_convert.vegalite_to_svg(line)), flush=True)
"""


@contextmanager
def painter() -> Iterator[Paint]:
    """Gives a function from a Vega-Lite specification to its coming SVG."""
    command = [sys.executable, "-P", "-c", _PROGRAM, json.dumps(list(map(str, sys.path)))]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor(1) as courier,
    ):

        def paint(specification: dict[str, Any]) -> str:
            assert process.stdin is not None
            assert process.stdout is not None
            print(json.dumps(specification), file=process.stdin, flush=True)
            return str(json.loads(process.stdout.readline()))

        try:
            yield lambda specification: courier.submit(paint, specification)
        finally:
            courier.shutdown(cancel_futures=True)
            process.kill()
