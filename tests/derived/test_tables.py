import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from notestore.derived import tables
from notestore.derived.tables import NoteTables, bring_level, peek, with_tables
from notestore.errors import Corrupt, NotestoreError
from notestore.operations.writing import write


def sizes(statement="INSERT INTO sizes VALUES (?, ?)", calls=None):
    def add(connection, view, head, text):
        if calls is not None:
            calls.append(head.path)
        connection.execute(statement, (head.entry, len(text)))

    def remove(connection, view, entry):
        connection.execute("DELETE FROM sizes WHERE entry = ?", (entry,))

    statements = "CREATE TABLE sizes (entry INTEGER PRIMARY KEY, size NOT NULL);"
    return NoteTables(name="sizes", version=1, statements=statements, add=add, remove=remove)


def rows(connection, view=None):
    return connection.execute(
        "SELECT path, size FROM notes JOIN sizes USING (entry) ORDER BY path"
    ).fetchall()


def test_tables_hold_each_live_note_and_read_only_what_changed(api, access):
    tables = sizes(calls=(calls := []))
    for path in "abc":
        api.write(path, "x")
    bring_level(access, tables)
    api.write("a", "xx", 1)
    api.write("a", "xxx", 2)
    api.remove("b", 1)
    assert with_tables(access, tables, rows) == [("a", 3), ("c", 1)]
    assert calls == ["a", "b", "c", "a"]


def test_a_statement_that_this_sqlite_does_not_know_is_an_error_and_rebuilds_nothing(api, access):
    tables = sizes("INSERT INTO sizes VALUES (?, ?) FROM THE FUTURE", calls := [])
    api.write("a", "x")
    with pytest.raises(NotestoreError, match="syntax error"):
        bring_level(access, tables)
    assert calls == ["a"]


def test_damage_that_a_rebuild_does_not_cure_is_an_error_after_one_rebuild(api, access):
    tables = sizes("INSERT INTO sizes VALUES (?, nullif(?, 1))", calls := [])
    api.write("a", "x")
    with pytest.raises(Corrupt, match=r"default\.sizes\.sqlite"):
        bring_level(access, tables)
    assert calls == ["a", "a"]


def test_a_write_can_read_the_tables_as_far_as_they_have_come(api, access, data):
    tables = sizes()
    api.write("a", "x")
    assert access.write(lambda draft: peek(draft, tables, rows)) == (None, 0)
    bring_level(access, tables)
    reached = api.activity()[0]["id"]
    api.write("b", "x")
    assert access.write(lambda draft: peek(draft, tables, rows)) == ([("a", 1)], reached)
    connection = sqlite3.connect(data / "index" / "default.sizes.sqlite", isolation_level=None)
    connection.execute("UPDATE progress SET oid = 'of another history'")
    connection.close()
    assert access.write(lambda draft: peek(draft, tables, rows)) == (None, 0)


def test_a_workspace_is_filled_while_a_long_fill_of_another_is_stuck(store, access, monkeypatch):
    monkeypatch.setattr(tables, "_BATCH_SECONDS", 0)
    monkeypatch.setattr(tables, "_TURN_SECONDS", 0.01)
    other = store.access(store.create_workspace("other").name)
    for door, name in product((access, other), "abc"):
        write(door, path=name, content="x" * 600_000, reason="test")
    stuck, freed = threading.Event(), threading.Event()

    class Calls(list):
        def append(self, path):
            if path == "b":
                stuck.set()
                freed.wait()

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(with_tables, other, sizes(calls=Calls()), rows)
        try:
            assert stuck.wait(30)
            assert with_tables(access, sizes(), rows) == [(name, 600_000) for name in "abc"]
        finally:
            freed.set()
        assert len(slow.result()) == 3
