"""Starting what is measured, and filling it with generated notes."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.load import request
from notestore.git.packing import repack
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import Write, write
from notestore.search.indexing import index_batch
from notestore.store import Store

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=1 + n % 4)) for n in range(5000)]
_LINES = [" ".join(random.Random(n).choices(_WORDS, k=10)) + "\n" for n in range(20_000)]


def text(seed: int) -> str:
    """About 1 KB, like a typical note."""
    return f"# Note {seed}\n\n" + "".join(random.Random(seed).choices(_LINES, k=16))


def spread(number: int) -> str:
    """A path in a tree of 100 notes to a folder."""
    return f"area{number // 3000}/topic{number // 100}/note{number}"


async def _nothing(_: object) -> Response:
    return Response()


empty_route = Starlette(routes=[Route("/", _nothing)])


@dataclass
class Running:
    port: int
    process: subprocess.Popen


@contextmanager
def listening(command: Callable[[int], Sequence[object]], **options: object) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [str(argument) for argument in command(port)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            _await_port(port, process)
            yield Running(port, process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def _await_port(port: int, process: subprocess.Popen) -> None:
    for _ in range(1200):
        if process.poll() is not None:
            break
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args[0]} did not start")


def notestore(data: Path, **options: object):
    return listening(
        lambda port: [sys.executable, "-m", "notestore_api.cli", "serve", "--data", data, "--port", port],
        **options,
    )


def empty():
    uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.servers:empty_route", "--log-level", "warning"]
    return listening(lambda port: [*uvicorn, "--no-access-log", "--no-proxy-headers", "--port", port])


class Notes:
    """A workspace, and requests to it. It keeps count of each note's revision."""

    def __init__(self, store: Store, name: str, paths: Iterable[str], commits: int = 0) -> None:
        self.name = name
        self.key = create_workspace(store, workspace=name).key
        self.revisions = dict.fromkeys(paths, 0)
        self._paths = list(self.revisions)
        random.Random(0).shuffle(self._paths)
        self._turn = count()
        access, pending = store.authenticate(self.key), deque()
        for _ in range(max(commits, len(self._paths))):
            path, body = self._next_write()
            pending.append(write.submit(access, Write(path=path, **body)))
            if len(pending) > 1000:
                pending.popleft().result()
        for future in pending:
            future.result()
        repack(access.workspace.repository.path)
        while index_batch(access) is None:
            pass

    def request(self, method: str, route: str, body: object = None) -> bytes:
        return request(
            method, f"/api/v0/workspaces/{self.name}{route}", body, {"Authorization": f"Bearer {self.key}"}
        )

    def writes(self) -> Iterator[bytes]:
        """Each replaces the next note in turn, so that no two at once are to the same one."""
        while True:
            path, body = self._next_write()
            yield self.request("PUT", f"/notes/{path}", body)

    def creations(self) -> Iterator[bytes]:
        for number in count(len(self._paths)):
            body = {"content": text(number), "reason": "benchmark", "run": f"run-{number // 40}"}
            yield self.request("PUT", f"/notes/{spread(number)}", body)

    def gets(self, route: str) -> Iterator[bytes]:
        """`route` may hold {path}, which goes through the notes."""
        for turn in count():
            yield self.request("GET", route.format(path=self._paths[turn % len(self._paths)]))

    def _next_write(self) -> tuple[str, dict[str, object]]:
        turn = next(self._turn)
        path = self._paths[turn % len(self._paths)]
        base = self.revisions[path]
        self.revisions[path] += 1
        content = text(turn % len(self._paths)) + f"edit {base}\n"
        return path, {
            "content": content,
            "baseRevision": base,
            "reason": "benchmark",
            "run": f"run-{turn // 40}",
        }
