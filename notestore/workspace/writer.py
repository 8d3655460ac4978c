"""The one write path: lock, plan, commit, publish, index, answer.

Whoever is waiting when the writer comes free shares one pack and one ref update. Each keeps its own
commit and its own refusal, and nothing waits for company.
"""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import NotestoreError, storage_failure
from notestore.git.repository import Line, Repository
from notestore.index.catch_up import catch_up
from notestore.index.database import IndexFile
from notestore.index.ledger import Ledger
from notestore.monitor import Monitor
from notestore.settings import MIB, Settings
from notestore.sqlite import Connection, is_damage
from notestore.times import Clock
from notestore.workspace.caller import Caller
from notestore.workspace.draft import Draft

T = TypeVar("T")

_GROUP_JOBS = 256
_GROUP_BYTES = 16 * MIB
_IDLE_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Job:
    caller: Caller
    plan: Callable[[Draft], Any]
    future: Future[Any]
    result: Any = None
    refusal: Exception | None = None


class Writer:
    def __init__(
        self,
        repository: Repository,
        index: IndexFile,
        settings: Settings,
        clock: Clock,
        monitor: Monitor,
        record: Callable[[], WorkspaceRecord],
        published: Callable[[], None],
    ) -> None:
        self._repository = repository
        self._index = index
        self._settings = settings
        self._clock = clock
        self._monitor = monitor
        self._record = record
        self._published = published
        self._line = Line(repository)
        self._connection: Connection | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._guard = threading.Lock()
        self._thread: threading.Thread | None = None

    def __del__(self) -> None:
        self._reset()

    def submit(self, caller: Caller, plan: Callable[[Draft], T]) -> Future[T]:
        """Plans run in order. The future is done once the change is durable; cancel it to withdraw."""
        job = _Job(caller, plan, Future())
        with self._guard:
            self._jobs.put(job)
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="notestore-writer", daemon=True)
                self._thread.start()
        return job.future

    def close(self) -> None:
        """Finish what has been submitted, and let go of the files. A later plan opens them again."""
        with self._guard:
            if thread := self._thread:
                self._jobs.put(None)
        if thread:
            thread.join()
        with self._guard:
            if self._thread is None:
                self._reset()

    def _serve(self) -> None:
        while True:
            try:
                first = self._jobs.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                first = None
            if first:
                self._write_group(first)
                # It holds its request, which may be large, and the next may be a while coming.
                del first
                continue
            with self._guard:
                if self._jobs.empty():
                    self._thread = None
                    return

    def _write_group(self, first: _Job) -> None:
        group = [first]
        try:
            with self._repository.head.lock():
                # Up to here a caller that has waited too long can still withdraw.
                if not first.future.set_running_or_notify_cancel():
                    return
                try:
                    self._write(group)
                except sqlite3.Error as error:
                    if not is_damage(error):
                        raise
                    self._reset()
                    self._index.remove()
                    self._write(group)
        except Exception as error:
            self._reset()
            failure = self._explain(error)
            for job in group:
                job.refusal = failure
        for job in group:
            if job.future.running() or job.future.set_running_or_notify_cancel():
                if job.refusal:
                    job.future.set_exception(job.refusal)
                else:
                    job.future.set_result(job.result)

    def _write(self, group: list[_Job]) -> None:
        record = self._record()
        self._repository.objects.check()
        started = time.perf_counter()
        self._connection = catch_up(self._index, self._repository, self._connection)
        self._monitor.caught_up(time.perf_counter() - started)
        self._connection.execute("BEGIN IMMEDIATE")
        ledger = Ledger(self._connection)
        base = ledger.state
        assert base.tip
        self._line.start_at(base.tip)
        with ExitStack() as until_written:
            for job in group:
                self._plan(job, ledger, record, until_written)
                if job is group[-1] and len(group) < _GROUP_JOBS and self._line.pack.size < _GROUP_BYTES:
                    group.extend(self._next_waiting())
            if (tip := ledger.state.tip) and tip != base.tip:
                self._publish(tip, ledger, ledger.state.change - base.change)
            else:
                self._connection.rollback()

    def _next_waiting(self) -> list[_Job]:
        while not self._jobs.empty():
            if (job := self._jobs.get()) is None:
                self._jobs.put(None)
                break
            if job.future.set_running_or_notify_cancel():
                return [job]
        return []

    def _plan(self, job: _Job, ledger: Ledger, record: WorkspaceRecord, until_written: ExitStack) -> None:
        objects, now = self._repository.objects, self._clock()
        draft = Draft(ledger, self._line, objects, record, job.caller, self._settings, now)
        until_written.callback(draft.let_go)
        ledger.connection.execute("SAVEPOINT draft")
        try:
            job.result, job.refusal = job.plan(draft), None
            draft.check()
        except sqlite3.Error:
            raise
        except Exception as refusal:
            job.refusal = refusal
        finally:
            draft.index.close()
        if job.refusal or draft.is_empty:
            draft.let_go()
            ledger.connection.execute("ROLLBACK TO draft")
        else:
            draft.commit()
        ledger.connection.execute("RELEASE draft")

    def _publish(self, tip: str, ledger: Ledger, changes: int) -> None:
        started = time.perf_counter()
        self._line.flush()
        with self._repository.head.publishing():
            # The ref moves last: a crash before this line leaves only unreachable objects.
            self._repository.head.advance(tip)
            durable = time.perf_counter()
            try:
                ledger.commit()
            except sqlite3.Error:
                # The changes are durable, so they are acknowledged. Whoever comes next catches up.
                log.exception("The index of %s could not be updated", self._repository.path.name)
                self._reset()
        self._monitor.published(changes, durable - started, time.perf_counter() - durable)
        self._published()

    def _reset(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._line = Line(self._repository)

    def _explain(self, error: Exception) -> Exception:
        if not isinstance(error, OSError | sqlite3.Error):
            return error
        try:
            # The likeliest cause of a missing file is that the workspace is deleted or damaged.
            self._record()
            self._repository.head.read()
        except NotestoreError as cause:
            return cause
        except (OSError, sqlite3.Error):
            pass
        log.error("A write to %s failed: %s", self._repository.path.name, error)
        return storage_failure(error)
