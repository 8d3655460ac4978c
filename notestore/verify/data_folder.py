"""Checking a data folder: objects, trailers, trees and index against one another.

Every check runs on a copy from one moment, so writes, packing and rewrites go on beside it and cannot be
mistaken for damage. Nothing is repaired.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from notestore.control.database import ControlFile
from notestore.control.proposals import Proposals
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import RECOVERY_HINT, Corrupt
from notestore.git.repository import Repository
from notestore.index.catch_up import last_entry
from notestore.index.database import IndexFile
from notestore.index.rows import State, read_state
from notestore.index.times import mending_hint
from notestore.pinning import pin_workspace
from notestore.progress import Progress, unwatched
from notestore.sqlite import Connection, copy_database, is_damage
from notestore.storage.log import BRANCH
from notestore.store import Store
from notestore.times import format_time
from notestore.verify.databases import check_control, damage, disagreements
from notestore.verify.finding import Finding
from notestore.verify.history import HistoryCheck
from notestore.verify.objects import check_objects
from notestore.verify.proposals import check_proposals
from notestore.workspace.workspace import index_path

MAX_PROBLEMS = 50
"""For one workspace. One lost pack can mean a million missing objects."""

_COMMITS_A_STEP = 500


def verify(store: Store, progress: Progress = unwatched) -> list[Finding]:
    """Empty if all is well."""
    try:
        if isinstance(store.control, ControlFile):
            check_control(store.control.connection)
    except Corrupt as error:
        return [Finding.of(error)]
    problems = []
    for record in store.workspaces.all():
        with store.scratch() as scratch:
            found = list(islice(_check_workspace(store, record, scratch, progress), MAX_PROBLEMS))
        # The files of a workspace that was deleted meanwhile are meant to be missing.
        if found and record.id in {each.id for each in store.workspaces.all()}:
            problems += [problem.model_copy(update={"workspace": record.name}) for problem in found]
    return problems


def check_repository(repository: Repository, progress: Progress, now: int | None = None) -> Iterator[Finding]:
    """Objects, trailers and trees, in a repository that is not changing. With `now`, also its times."""
    doing = f"Checking {repository.path.stem}"
    progress(doing, 0, None)
    if problems := list(islice(check_objects(repository.path), MAX_PROBLEMS)):
        yield from problems
        return
    try:
        repository.check_format(tip := repository.log.head())
        commits = repository.line(tip) or []
        history = HistoryCheck(repository, now)
        for start in range(0, len(commits), _COMMITS_A_STEP):
            progress(doing, start, len(commits))
            yield from history.check(commits[start : start + _COMMITS_A_STEP])
        if times := history.misdated:
            name = repository.path.name
            message = (
                f"{name}: a clock is or was wrong. Changes that are dated later than it read: {len(times)},"
                f" the first of them {format_time(times[0])}."
            )
            yield Finding(file=name, message=message, hint=mending_hint(repository.path.stem))
    except Corrupt as error:
        yield Finding.of(error)


def _check_workspace(
    store: Store, record: WorkspaceRecord, scratch: Path, progress: Progress
) -> Iterator[Finding]:
    name = record.name
    yield from check_proposals(Proposals(store.control, record.id))
    index, copy = index_path(store.data, name), scratch / "found.sqlite"
    # The index is copied before the ref is read, so that the copy can only be behind.
    state = _copy_index(index, copy)
    if isinstance(state, str):
        # An index that is being replaced can look damaged for a moment.
        state = _copy_index(index, copy := scratch / "again.sqlite")
    if isinstance(state, str):
        yield _index_problem(index, f"is damaged: {state}")
    for tables in sorted(index.parent.glob(f"{name}.*.sqlite")):
        # One that is being replaced can look damaged for a moment.
        if _derived_damage(tables, scratch) and (cause := _derived_damage(tables, scratch)):
            yield _index_problem(tables, f"is damaged: {cause}")
    try:
        repository = pin_workspace(store, record, scratch, from_copy=False)
    except Corrupt as error:
        yield Finding.of(error)
        return
    if problems := list(islice(check_repository(repository, progress, store.clock()), MAX_PROBLEMS)):
        yield from problems
    elif isinstance(state, State) and state.tip:
        if repository.line(repository.log.head(), after=state.tip) is not None:
            progress(f"Checking the index of {name}", 0, None)
            repository.log.set_head(state.tip)
            for fault in disagreements(copy, repository, scratch / "rebuilt.sqlite"):
                yield _index_problem(index, f"disagrees with git: {fault}")
        elif state.entry > (last := last_entry(repository)):
            # Otherwise it is from before a rewrite, which keeps entry ids, and the next request rebuilds it.
            file = f"{repository.path.name}/{BRANCH}"
            message = f"{file} ends at the entry {last}, but the index has seen the entry {state.entry}."
            hint = f"The branch has gone back: it was at the commit {state.tip}. {RECOVERY_HINT}"
            yield Finding(file=file, message=message, hint=hint)


def _copy_index(index: Path, to: Path) -> State | str | None:
    """How far the copy has come, or the damage. None where there is no index of this version to check."""
    try:
        if (live := IndexFile(index).connect()) is None:
            # That is also the answer for a damaged file. This look leaves the journals alone.
            with closing(sqlite3.connect(f"{index.as_uri()}?immutable=1&mode=ro", uri=True)) as unread:
                unread.execute("SELECT count(*) FROM sqlite_master")
            return None
        with closing(live), closing(copy_database(live, to)) as copy:
            return damage(copy) or read_state(copy)
    except sqlite3.Error as error:
        if is_damage(error):
            return str(error)
        if error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN and not to.exists():
            return None
        raise


def _derived_damage(file: Path, scratch: Path) -> str | None:
    """For the search and link tables. They are copied first, so that filling them waits only for that."""
    copied = scratch / file.name
    try:
        with (
            closing(
                sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=10, factory=Connection)
            ) as live,
            closing(copy_database(live, copied)) as copy,
        ):
            return damage(copy)
    except sqlite3.Error as error:
        # It may also be gone, or wait for its owner to roll back what a crash left.
        return str(error) if is_damage(error) else None
    finally:
        copied.unlink(missing_ok=True)


def _index_problem(index: Path, fault: str) -> Finding:
    file = f"{index.parent.name}/{index.name}"
    hint = f"No note is lost. Stop the server and delete {file}*; the next request rebuilds it from git."
    return Finding(file=file, message=f"{file} {fault}.", hint=hint)
