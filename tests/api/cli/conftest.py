import fcntl
import os
import pty
import select
import shlex
import struct
import subprocess
import sys
import termios
from contextlib import ExitStack

import pytest

from tests.library.serving import serving
from tests.support import COMMAND


class Terminal:
    """The command on a pseudo-terminal."""

    def __init__(self, arguments, env, columns):
        self._screen, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        self.process = subprocess.Popen(
            [*COMMAND, *arguments], stdin=child, stdout=child, stderr=child, env=env
        )
        os.close(child)
        self._shown = b""

    def wait_for(self, text):
        while text.encode() not in self._shown:
            assert self._read(), self._shown

    def type(self, text):
        os.write(self._screen, text.encode())

    def finish(self, status=0):
        """All that it showed."""
        while self._read():
            pass
        assert self.process.wait() == status, self._shown
        return self._shown.decode().replace("\r\n", "\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def _read(self):
        assert select.select([self._screen], [], [], 120)[0], self._shown
        try:
            piece = os.read(self._screen, 65536)
        except OSError:
            return False
        self._shown += piece
        return bool(piece)


@pytest.fixture
def command(command, tmp_path):
    """With none of the user's preferences, and with kept text going to the test's own folder."""
    for name in ("VISUAL", "EDITOR", "NO_COLOR", "COLUMNS"):
        command.env.pop(name, None)
    (tmp_path / "tmp").mkdir()
    command.env |= {"TERM": "xterm", "TMPDIR": str(tmp_path / "tmp")}
    return command


@pytest.fixture(params=["folder", "server"])
def both_ways(request, command, store, key, tmp_path):
    """Runs a test on the data folder, and again against a server, from a machine with no data folder."""
    if request.param == "folder":
        yield
        return
    elsewhere = tmp_path / "another machine"
    with serving(store) as url:
        command.env |= {"NOTESTORE_URL": url, "NOTESTORE_KEY": key, "NOTESTORE_DATA": str(elsewhere)}
        yield
    assert not elsewhere.exists()


@pytest.fixture
def terminal(command):
    with ExitStack() as terminals:

        def start(*arguments, env=None, columns=200):
            started = Terminal(arguments, command.env | (env or {}), columns)
            terminals.callback(started.close)
            return started

        yield start


@pytest.fixture
def editor():
    """The environment for an editor that replaces text, and then waits for Enter."""

    def environment(old, new, status=0):
        script = (
            "import pathlib, sys; file = pathlib.Path(sys.argv[1]);"
            f"file.write_bytes(file.read_bytes().replace({old.encode()!r}, {new.encode()!r}));"
            f"input('editing'); sys.exit({status})"
        )
        return {"EDITOR": shlex.join([sys.executable, "-S", "-c", script])}

    return environment
