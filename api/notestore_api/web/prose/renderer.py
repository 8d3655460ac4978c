"""Rendering Markdown in other processes.

A few hundred well-chosen bytes can keep a parser or a highlighter busy for hours, in code that holds
the GIL. A thread cannot be stopped; a process can be given a limit on its time and memory.
"""

import atexit
import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, LifoQueue

from cachetools import LRUCache

from notestore_api.web.prose.unlinked import Gap, Unlinked

_WORKERS = 2
_WAIT_SECONDS = 5
_CACHED_CHARS = 16_000_000
_ENTRY_CHARS = 500


class _Worker:
    """Started when first needed, and again after it has been ended for passing a limit."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def render(self, text: str) -> Unlinked | None:
        if self._process and self._process.poll() is not None:
            self.close()
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", "notestore_api.web.prose.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # It imports what we do, and gets none of our secrets.
            env={name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))}
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            # Ctrl-C is for the server. The worker ends when its input does.
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(text).encode() + b"\n")
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
        except (BrokenPipeError, ValueError):
            self.close()
            return None
        return Unlinked(reply[0], [Gap(*each) for each in reply[1]]) if reply else None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


class _Renderer:
    def __init__(self) -> None:
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for _ in range(_WORKERS):
            self._idle.put(worker := _Worker())
            atexit.register(worker.close)
        self._cache = LRUCache[bytes, Unlinked | None](_CACHED_CHARS, getsizeof=_weight)
        self._cache_lock = threading.Lock()

    def render(self, text: str) -> Unlinked | None:
        """None if the text passes a limit, which is remembered, or if no worker comes free."""
        key = hashlib.sha256(text.encode()).digest()
        with suppress(KeyError), self._cache_lock:
            return self._cache[key]
        try:
            worker = self._idle.get(timeout=_WAIT_SECONDS)
        except Empty:
            return None
        try:
            # Whoever had the worker may have been rendering this very text.
            with suppress(KeyError), self._cache_lock:
                return self._cache[key]
            rendered = worker.render(text)
            # ValueError: it is larger than the whole cache.
            with suppress(ValueError), self._cache_lock:
                self._cache[key] = rendered
            return rendered
        finally:
            self._idle.put(worker)


def _weight(rendered: Unlinked | None) -> int:
    return _ENTRY_CHARS + (rendered.size if rendered else 0)


RENDERER = _Renderer()
