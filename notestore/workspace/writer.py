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
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from notestore.control.workspaces import Workspaces
from notestore.errors import NotestoreError, storage_failure
from notestore.git.packing import Packer
from notestore.git.repository import Line, Repository
from notestore.index.catch_up import catch_up, catch_up_copy
from notestore.index.database import IndexFile
from notestore.index.ledger import Ledger
from notestore.index.rows import State
from notestore.monitor import Monitor
from notestore.settings import MIB, Settings
from notestore.sqlite import is_damage
from notestore.times import Clock
from notestore.workspace.caller import Caller
from notestore.workspace.draft import Draft

T = TypeVar("T")

_GROUP_JOBS = 256
_GROUP_BYTES = 16 * MIB
_IDLE_SECONDS = 1.0
_ROWS_KEPT_AT_REST = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Alone(Generic[T]):
    """A plan that gets a group of its own, since it writes to the control database what it has seen.

    In company it could see a change that then fails to become durable.
    """

    plan: Callable[[Draft], T]

    def __call__(self, draft: Draft) -> T:
        return self.plan(draft)


@dataclass(slots=True)
class _Job:
    caller: Caller
    plan: Callable[[Draft], Any]
    future: Future[Any]
    result: Any = None
    refusal: Exception | None = None

    def answer(self) -> None:
        if self.refusal:
            self.future.set_exception(self.refusal)
        else:
            self.future.set_result(self.result)


class Writer:
    def __init__(
        self,
        repository: Repository,
        index: IndexFile,
        settings: Settings,
        clock: Clock,
        monitor: Monitor,
        records: Workspaces,
        workspace: str,
        background: Executor,
    ) -> None:
        self._repository = repository
        self._index = index
        self._settings = settings
        self._clock = clock
        self._monitor = monitor
        self._record = partial(records.remembered, workspace)
        self._raise_floor = partial(records.raise_floor, workspace)
        repository.log.on_packs = Packer(repository.path, background, monitor).count_packs
        self._line = Line(repository)
        self._ledger: Ledger | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._put_off: _Job | None = None
        """Taken from the queue for a group that it may not join."""
        self._guard = threading.Lock()
        self._thread: threading.Thread | None = None
        self._resting = False

    def __del__(self) -> None:
        self._reset()

    def submit(self, caller: Caller, plan: Callable[[Draft], T]) -> Future[T]:
        """Plans run in order. The future is done once the change is durable; cancel it to withdraw."""
        job = _Job(caller, plan, Future())
        with self._guard:
            self._resting = False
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

    def rest(self) -> None:
        """Have the thread end once it is idle, and free large trees and the caches. The index stays open."""
        with self._guard:
            self._resting = True
            if self._thread:
                self._jobs.put(None)
            else:
                self._shrink()

    def _shrink(self) -> None:
        if self._line.rows_held() > _ROWS_KEPT_AT_REST:
            self._line = Line(self._repository)
        if self._ledger:
            self._ledger.forget()
            self._ledger.connection.execute("PRAGMA shrink_memory")

    def _serve(self) -> None:
        while True:
            try:
                first, self._put_off = self._put_off or self._jobs.get(timeout=_IDLE_SECONDS), None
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
                    if self._resting:
                        self._shrink()
                    return

    def _write_group(self, first: _Job) -> None:
        group = [first]
        try:
            if self._repository.log.is_shared and self._ledger is None:
                # The first download and index can take long, and need not hold up the other nodes.
                catch_up_copy(self._index, self._repository)
            with self._repository.log.lock():
                # Up to here a caller that has waited too long can still withdraw.
                if not first.future.set_running_or_notify_cancel():
                    return
                try:
                    self._write(group)
                except sqlite3.Error as error:
                    if not _is_damage(error):
                        raise
                    self._reset()
                    self._index.remove()
                    self._write(group)
                for job in group:
                    job.answer()
                self._tidy()
        except Exception as error:
            self._reset()
            failure = self._explain(error)
            for job in group:
                # It may have been withdrawn, or answered.
                with suppress(InvalidStateError):
                    job.future.set_exception(failure)

    def _write(self, group: list[_Job]) -> None:
        record = self._record()
        self._repository.log.pull()
        self._repository.objects.check()
        if (ledger := self._start_if_level()) is None:
            ledger = self._catch_up()
            record = self._record()
        connection, base = ledger.connection, ledger.state
        assert base.tip
        self._line.start_at(base.tip)
        drafts: list[Draft] = []
        try:
            for job in group:
                repository, now = self._repository, self._clock()
                drafts.append(Draft(ledger, self._line, repository, record, job.caller, self._settings, now))
                _plan(job, drafts[-1], ledger)
                if job is group[-1] and len(group) < _GROUP_JOBS and self._line.pack.size < _GROUP_BYTES:
                    group.extend([] if isinstance(job.plan, Alone) else self._next_waiting())
            if (tip := ledger.state.tip) and tip != base.tip:
                self._publish(tip, ledger, ledger.state.change - base.change)
            else:
                connection.rollback()
        finally:
            for draft in drafts:
                draft.let_go()

    def _start_if_level(self) -> Ledger | None:
        if (ledger := self._ledger) and self._index.is_current(ledger.connection):
            tip = self._repository.log.head()
            ledger.start()
            if ledger.state.tip == tip:
                return ledger
            ledger.connection.rollback()
        return None

    def _catch_up(self) -> Ledger:
        def went_back(seen: State) -> None:
            log.warning("%s has lost its last changes: it was at %s", self._repository.path.name, seen.tip)
            self._raise_floor(seen.entry, seen.time, self._clock())

        started = time.perf_counter()
        kept = self._ledger.connection if self._ledger else None
        ledger = self._ledger = Ledger(catch_up(self._index, self._repository, kept, went_back))
        self._monitor.caught_up(time.perf_counter() - started)
        ledger.start()
        return ledger

    def _next_waiting(self) -> list[_Job]:
        while not (self._put_off or self._jobs.empty()):
            if (job := self._jobs.get()) is None:
                self._jobs.put(None)
                break
            if isinstance(job.plan, Alone):
                self._put_off = job
            elif job.future.set_running_or_notify_cancel():
                return [job]
        return []

    def _publish(self, tip: str, ledger: Ledger, changes: int) -> None:
        started = time.perf_counter()
        # If the rows meet damage during the flush, the group can still be planned again on a new index.
        with self._repository.log.append(tip, self._line.take_pack(), ledger.prepare):
            durable = time.perf_counter()
            self._commit_index(ledger)
        self._monitor.published(changes, durable - started, time.perf_counter() - durable)

    def _commit_index(self, ledger: Ledger) -> None:
        try:
            ledger.connection.commit()
        except sqlite3.Error:
            # The changes are durable, so they are acknowledged. Whoever comes next catches up.
            log.exception("The index of %s could not be updated", self._repository.path.name)
            self._reset()

    def _tidy(self) -> None:
        try:
            if self._ledger:
                self._ledger.settle_if_due()
        except sqlite3.Error as error:
            log.warning("The index of %s could not be tidied: %s", self._repository.path.name, error)
            self._reset()
            if _is_damage(error):
                self._index.remove()

    def _reset(self) -> None:
        if self._ledger:
            self._ledger.connection.close()
        self._ledger = None
        self._line = Line(self._repository)

    def _explain(self, error: Exception) -> Exception:
        if not isinstance(error, OSError | sqlite3.Error):
            return error
        try:
            # The likeliest cause of a missing file is that the workspace is deleted or damaged.
            self._record()
            self._repository.log.head()
        except NotestoreError as cause:
            return cause
        except (OSError, sqlite3.Error):
            pass
        log.error("A write to %s failed: %s", self._repository.path.name, error)
        return storage_failure(error)


def _is_damage(error: sqlite3.Error) -> bool:
    """A row that is in the way of ours is damage too, since all numbers come from the index itself."""
    return is_damage(error) or isinstance(error, sqlite3.IntegrityError)


def _plan(job: _Job, draft: Draft, ledger: Ledger) -> None:
    finished = None
    try:
        job.result, job.refusal = job.plan(draft), None
        finished = draft.finish()
    except sqlite3.Error:
        raise
    except Exception as refusal:
        job.refusal = refusal
    finally:
        draft.index.close()
    if finished:
        draft.commit(*finished)
    else:
        draft.let_go()
        ledger.take_back()
