"""Making a pass whenever the folder or the workspace changes, through lost networks and sleeps."""

import os
import queue
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import watchfiles

from notestore.errors import Busy, NotestoreError, RateLimited, StorageFull
from notestore.paths import is_inside
from notestore.progress import Progress, unwatched
from notestore.sync.folder import FolderAway, SyncedFolder
from notestore.sync.report import Report

_TICK_SECONDS = 2
_FULL_PASS_SECONDS = 600
"""Catches what the system did not announce, as on a network drive."""
_LONGEST_PAUSE = 30
_EVENTS_SKIPPED = 200
_PASSING = (Busy, RateLimited, StorageFull, FolderAway)


class _Touched(NamedTuple):
    """Names on the disk that may have changed."""

    names: set[str]


class _Entered(NamedTuple):
    """A new entry in the workspace."""

    id: int


class _Failed:
    """A listener has stopped. The pass that this causes meets the same failure, or starts it again."""


_Signal = _Touched | _Entered | _Failed


def watch(
    folder: SyncedFolder,
    stop: threading.Event | None = None,
    *,
    force: bool = False,
    progress: Progress = unwatched,
) -> Generator[Report | NotestoreError, None, None]:
    """Yields each pass's report, or a failure that may pass by itself. `force` holds for the first pass."""
    stop = stop or threading.Event()
    signals: queue.SimpleQueue[_Signal] = queue.SimpleQueue()
    disk, events = _Disk(folder, signals.put), _Events(folder, signals.put)
    pause, full_at = 0.5, 0.0
    try:
        while not stop.is_set():
            try:
                if disk.start() or time.time() >= full_at:
                    folder.forget()
                    full_at = time.time() + _FULL_PASS_SECONDS
                report = folder.sync_known(force=force, progress=progress)
            except _PASSING as error:
                yield error
                disk.stop()
                stop.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
                continue
            # Forced deletions wait a moment like any others.
            force, pause = force and bool(report.waiting) and (folder.again_in or 0) <= 1, 0.5
            events.follow(report.folder or "")
            yield report
            due = full_at if folder.again_in is None else min(full_at, time.time() + folder.again_in)
            if _slept_while_waiting(folder, signals, due, stop):
                events.abandon()
                full_at = 0
    finally:
        disk.stop()
        events.abandon()


def _slept_while_waiting(
    folder: SyncedFolder, signals: queue.SimpleQueue[_Signal], due: float, stop: threading.Event
) -> bool:
    """Wait for a reason to make a pass. True if that is a sleep of the machine, which loses signals."""
    wanted = False
    while not stop.is_set():
        before = time.time()
        try:
            signal = signals.get(timeout=0 if wanted else max(0, min(_TICK_SECONDS, due - before)))
        except queue.Empty:
            if abs(time.time() - before) > 5 * _TICK_SECONDS:
                return True
            if wanted or time.time() >= due:
                break
        else:
            wanted |= _is_news(folder, signal)
    return False


def _is_news(folder: SyncedFolder, signal: _Signal) -> bool:
    """False for the echo of a pass's own change."""
    match signal:
        case _Touched(names):
            folder.tree.forget(news := [name for name in names if not folder.tree.is_current(name)])
            return bool(news)
        case _Entered(id):
            return id > folder.as_of
    return True


class _Disk:
    """Passes on the names that the system says have changed."""

    def __init__(self, folder: SyncedFolder, signal: Callable[[_Signal], None]) -> None:
        self._root, self._signal = folder.root, signal
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._failure: Exception | None = None

    def start(self) -> bool:
        """Whether it had to start, so that changes may have been missed. From its return on, none is."""
        if self._thread and not self._failure:
            return False
        self.stop()
        self._stop, self._failure, ready = threading.Event(), None, threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(ready,), daemon=True)
        self._thread.start()
        ready.wait()
        if self._failure and self._root.is_dir():
            hint = "On Linux, raise fs.inotify.max_user_watches, or set WATCHFILES_FORCE_POLLING=true."
            raise Busy(f"{self._root} cannot be watched: {self._failure}.", hint=hint)
        return True

    def stop(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()
        self._thread = None

    def _watch(self, ready: threading.Event) -> None:
        try:
            for changes in watchfiles.watch(
                self._root,
                watch_filter=None,
                debounce=400,
                stop_event=self._stop,
                rust_timeout=200,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                ready.set()
                names = {os.path.relpath(path, self._root) for _, path in changes}
                if "." in names and not self._root.is_dir():
                    raise FileNotFoundError("it is gone")
                if names := {name for name in names if "/." not in f"/{name}"}:
                    self._signal(_Touched(names))
        except Exception as error:
            self._failure = error
            self._signal(_Failed())
        finally:
            ready.set()


class _Events:
    """Passes on the ids of the workspace's new entries."""

    def __init__(self, folder: SyncedFolder, signal: Callable[[_Signal], None]) -> None:
        self._folder, self._signal = folder, signal
        self._following: object | None = None

    def follow(self, inside: str) -> None:
        if self._following is None:
            self._following = token = object()
            threading.Thread(target=self._listen, args=(token, inside), daemon=True).start()

    def abandon(self) -> None:
        """Its thread ends with the next event, or with its connection."""
        self._following = None

    def _listen(self, token: object, inside: str) -> None:
        try:
            while self._following is token:
                with closing(self._folder.client.events(self._folder.as_of)) as events:
                    for event in events:
                        if event.op == "move" or is_inside(event.path or "", inside):
                            self._signal(_Entered(event.id))
                        # After a large pass, it is cheaper to subscribe anew than to hear all of it.
                        if self._following is not token or event.id + _EVENTS_SKIPPED < self._folder.as_of:
                            break
                    else:
                        return
        except Exception:
            time.sleep(1)
            if self._following is token:
                self._following = None
                self._signal(_Failed())
