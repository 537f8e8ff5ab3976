"""Drives the system's Firefox through Marionette, its own remote protocol. Playwright needs a patched build."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}


class Firefox:
    """A session, with a page open in a frame, as no window gets as narrow as a phone."""

    def __init__(self, stream, folder):
        self._stream, self._folder = stream, folder
        self._receive()
        self.send("NewSession")
        self.send("SetWindowRect", width=1400, height=1000)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        packet = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(packet), packet))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert error is None, error
        return answer

    def open(self, address, *, width, height):
        frame = self._folder / "frame.html"
        frame.write_text(
            f'<body style="margin: 0"><iframe src="{address}" {width=} {height=} style="border: 0"></iframe>'
        )
        self.send("Navigate", url=frame.as_uri())
        self.send("SwitchToFrame", id=0)

    def evaluate(self, function):
        return self.send("ExecuteScript", script=f"return ({function.strip().rstrip(';')})()", args=[])["value"]

    def drag(self, x, y, down):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y + step)} for step in (0, down / 2, down)]
        actions = [moves[0], {"type": "pointerDown", "button": 0}, *moves[1:], {"type": "pointerUp", "button": 0}]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])


@contextmanager
def launched(program, folder):
    """Starts Firefox with its profile in `folder`, where it writes the port that it listens on."""
    settings = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("\n".join(settings))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = folder / "MarionetteActivePort", time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox stopped"
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream, folder)
        finally:
            process.terminate()
