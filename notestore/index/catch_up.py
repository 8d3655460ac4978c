"""Bringing the index to the commit that the branch points at."""

import sqlite3

from notestore.git.repository import Repository
from notestore.index.database import IndexFile
from notestore.index.ledger import Ledger
from notestore.index.rows import read_state
from notestore.sqlite import Connection, is_damage


def catch_up(index: IndexFile, repository: Repository, connection: Connection | None = None) -> Connection:
    """Return a connection to an index that is level with git. The caller holds the workspace's lock."""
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
            connection.close()
        index.create()
        return catch_up(index, repository)
    ledger = Ledger(connection)
    ledger.start()
    with connection:
        for oid, change in repository.changes(commits):
            ledger.record(oid, change)
        ledger.commit()
    ledger.settle_if_due()
    return connection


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
