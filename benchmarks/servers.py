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
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, cycle
from pathlib import Path
from typing import Self
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.load import Timing, drive, request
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


@dataclass
class Sample:
    """Notes to write, by number. Those from `size` on are for measuring new notes."""

    size: int
    path: Callable[[int], str]
    text: Callable[[int], str]

    @classmethod
    def generated(cls, size: int) -> Self:
        return cls(size, spread, text)

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        """The new notes are copies, in folders of their own."""
        files = sorted(file for file in folder.rglob("*.md") if "/." not in f"/{file.relative_to(folder)}")
        paths = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
        texts = [file.read_text() for file in files]

        def path(number: int) -> str:
            copy, place = divmod(number, len(files))
            return f"copy{copy}/{paths[place]}" if copy else paths[place]

        def text(number: int) -> str:
            copy, place = divmod(number, len(files))
            return f"{texts[place]}copy {copy}\n" if copy else texts[place]

        return cls(len(files), path, text)


async def _nothing(_: object) -> Response:
    return Response()


empty_route = Starlette(routes=[Route("/", _nothing)])


@dataclass
class Running:
    port: int
    process: subprocess.Popen

    def drive(self, requests: Iterable[bytes], *, clients: int = 1, seconds: float = 3600) -> Timing:
        before = self.cpu_seconds()
        timing = drive(self.port, requests, clients=clients, seconds=seconds)
        return replace(timing, cpu=self.cpu_seconds() - before)

    def await_rest(self) -> None:
        """Until its background work has ended."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.05:
            before = now
            time.sleep(2)

    def cpu_seconds(self) -> float:
        """Of the process and all that it has started, ended or not."""
        ticks = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                ticks += sum(map(int, fields[11:15])) if int(fields[3]) == self.process.pid else 0
        return ticks / os.sysconf("SC_CLK_TCK")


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

    def __init__(
        self,
        store: Store,
        name: str,
        paths: Iterable[str],
        commits: int = 0,
        text: Callable[[int], str] = text,
    ) -> None:
        self.name = name
        self.key = create_workspace(store, workspace=name).key
        self.revisions = dict.fromkeys(paths, 0)
        # The client shares the machine with the server, so it does as little as it can.
        self._text, self._quoted = lru_cache(4096)(text), lru_cache(4096)(quote)
        self._paths = list(enumerate(self.revisions))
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
        while not index_batch(access):
            pass

    def request(self, method: str, route: str, body: object = None) -> bytes:
        return request(method, f"/api/v0/workspaces/{self.name}{route}", body, self.key)

    def writes(self) -> Iterator[bytes]:
        """Each replaces the next note in turn, so that no two at once are to the same one."""
        while True:
            path, body = self._next_write()
            yield self.request("PUT", f"/notes/{self._quoted(path)}", body)

    def creations(self, path: Callable[[int], str] = spread) -> Iterator[bytes]:
        for number in count(len(self._paths)):
            body = {"content": self._text(number), "reason": "benchmark", "run": f"run-{number // 40}"}
            yield self.request("PUT", f"/notes/{quote(path(number))}", body)

    def gets(self, route: str) -> Iterator[bytes]:
        """`route` may hold {path}, which goes through the notes."""
        return cycle(self.request("GET", route.format(path=quote(path))) for _, path in self._paths)

    def _next_write(self) -> tuple[str, dict[str, object]]:
        turn = next(self._turn)
        number, path = self._paths[turn % len(self._paths)]
        base = self.revisions[path]
        self.revisions[path] += 1
        content = self._text(number) + f"edit {base}\n"
        return path, {
            "content": content,
            "baseRevision": base,
            "reason": "benchmark",
            "run": f"run-{turn // 40}",
        }
