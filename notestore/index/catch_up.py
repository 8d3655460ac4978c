"""Bringing the index to the commit that the branch points at."""

import sqlite3
from collections.abc import Callable

from notestore.git.repository import Repository
from notestore.index.database import IndexFile
from notestore.index.ledger import Ledger
from notestore.index.rows import State, read_state
from notestore.sqlite import Connection, is_damage


def catch_up(
    index: IndexFile,
    repository: Repository,
    connection: Connection | None = None,
    went_back: Callable[[State], None] | None = None,
) -> Connection:
    """Return a connection to an index that is level with git. The caller holds the workspace's lock.

    If git has lost entries, `went_back` is told how far the index had come, before the index forgets.
    """
    tip = repository.log.head()
    if connection and not index.is_current(connection):
        connection.close()
        connection = None
    connection = connection or index.connect()
    reached = read_state(connection).tip if connection else None
    if connection and reached == tip:
        return connection
    repository.check_format(tip)
    # What we index, we may acknowledge.
    repository.log.sync()
    commits = repository.line(tip, after=reached)
    if connection is None or commits is None:
        if connection:
            if went_back and (seen := read_state(connection)).entry > last_entry(repository):
                went_back(seen)
            connection.close()
        index.create()
        return catch_up(index, repository)
    ledger = Ledger(connection)
    ledger.start()
    with connection:
        for oid, change in repository.changes(commits):
            ledger.record(oid, change)
        ledger.prepare()
    ledger.settle_if_due()
    return connection


def last_entry(repository: Repository) -> int:
    commits = repository.line(repository.log.head()) or []
    changes = (change for _, change in repository.changes(commits[::-1]))
    return next((change.entries[-1].entry for change in changes if change.entries), 0)


def catch_up_copy(index: IndexFile, repository: Repository) -> None:
    """Pull, and index what came, without waiting for the writers of other machines."""
    with repository.log.lock_copy():
        repository.log.pull()
        repository.objects.check()
        try:
            index.give_back(catch_up(index, repository, index.borrow()))
        except sqlite3.Error as error:
            if not (is_damage(error) or isinstance(error, sqlite3.IntegrityError)):
                raise
            index.remove()
            index.give_back(catch_up(index, repository))
