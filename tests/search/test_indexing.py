import os
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from notestore.derived.tables import peek, with_tables
from notestore.errors import NotFound
from notestore.operations.search import search
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.search.indexing import TABLES, erase, index_batch, keep_indexed
from notestore.search.tables import SEARCH
from tests.support import git, ok


def found(access, q):
    return {item.path: item.revision for item in search(access, q=q, limit=100).items}


def put(access, path, content, base=None):
    return write(access, path=path, content=content, base_revision=base, reason="test")


def on_disk(data, word, workspace="default"):
    """FTS5 leaves out what a word shares with the one before it, so each test's words start differently."""
    return any(word in file.read_bytes() for file in (data / "index").glob(f"{workspace}.*.sqlite"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def file(data):
    return data / "index" / "default.search.sqlite"


def test_a_search_sees_each_kind_of_change_at_once(api, access):
    made = api.write("plan", "first")
    item = {"path": "plan", "id": made["id"], "revision": 1, "snippet": "first", "section": None}
    assert ok(api.get("/search", q="first"))["items"] == [item | {"complete": True, "removedBy": None}]
    api.write("plan", "second", 1)
    assert (found(access, "first"), found(access, "second")) == ({}, {"plan": 2})
    api.move("plan", "roadmap", 2)
    assert (found(access, "plan"), found(access, "second")) == ({}, {"roadmap": 3})
    api.remove("roadmap", 3)
    assert found(access, "second") == found(access, "roadmap") == {}
    restored = api.restore("roadmap", 1, 4)
    assert found(access, "first") == {"roadmap": 5}
    api.rollback(changeId=restored["changeId"])
    assert found(access, "first") == {}


def test_attachments_and_corrections_are_not_searched(api, access):
    api.write("plan", "text")
    ok(api.put("/files/word.txt", content=b"word \xff", reason="test"))
    ok(api.post("/corrections", {"path": "plan", "text": "word"}))
    assert (found(access, "word"), found(access, "text")) == ({}, {"plan": 1})


def _run(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)

    return damage


DAMAGE = {
    "removed": lambda file: file.unlink(),
    "folder removed": lambda file: shutil.rmtree(file.parent),
    "emptied": lambda file: file.write_bytes(b""),
    "not a database": lambda file: file.write_bytes(b"x" * 9000),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:8192]),
    "pages overwritten": lambda file: file.write_bytes(
        file.read_bytes()[:8192].ljust(file.stat().st_size, b"x")
    ),
    "table dropped": _run("DROP TABLE words"),
    "passages lost": _run("DELETE FROM layouts"),
    "another version": _run("PRAGMA user_version = 999"),
    "ahead of the history": _run("UPDATE progress SET entry = 999"),
    "a row of no entry": _run("INSERT INTO words (rowid, tokens) VALUES (9999, 'word')"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_search_file_is_rebuilt_and_gives_the_same_reply(access, file, damage):
    for number in range(5):
        put(access, f"n{number}", "word " * (number % 2 + 1))
    before = search(access, q="word")
    DAMAGE[damage](file)
    assert search(access, q="word") == before


def test_the_search_file_of_the_last_release_is_replaced(access, file):
    put(access, "plan", "word")
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript("CREATE TABLE progress (entry, oid); PRAGMA user_version = 2")
    assert found(access, "word") == {"plan": 1}


def test_a_note_that_was_indexed_with_other_words_leaves_none_of_them_behind(access, file):
    put(access, "plan", "first")
    assert found(access, "first")
    _run("UPDATE layouts SET checksum = 0")(file)
    inode = file.open()
    put(access, "plan", "second", 1)
    with inode:
        assert (found(access, "first"), found(access, "second")) == ({}, {"plan": 2})
        assert os.fstat(inode.fileno()).st_nlink == 0


def test_a_history_that_was_replaced_is_indexed_anew(access, repository, data):
    put(access, "kept", "word")
    put(access, "lost", "word forgotten")
    assert found(access, "word") == {"kept": 1, "lost": 1}
    git(repository, "update-ref", "refs/heads/main", "main~1")
    other = put(access, "other", "word")
    assert found(access, "word") == {"kept": 1, "other": other.revision}
    assert not on_disk(data, b"forgotten")


def test_erase_waits_for_whoever_has_the_file_open_and_leaves_no_text(store, access, data):
    put(access, "keys", "hunter2")
    assert found(access, "hunter2") == {"keys": 1}
    put(access, "keys", "nothing", 1)
    with ThreadPoolExecutor(1) as pool:

        def start_erasing(connection, view):
            erasing = pool.submit(erase, store, access.record)
            with pytest.raises(TimeoutError):
                erasing.result(0.1)
            return erasing

        with_tables(access, SEARCH, start_erasing).result()
    assert not any(file.read_bytes() for file in (data / "index").glob("default.search.*"))
    assert found(access, "nothing") == {"keys": 2}
    assert not on_disk(data, b"hunter2")


def test_a_redacted_secret_is_neither_found_nor_in_the_search_file(api, access, data):
    api.write("keys", "the token is zebra9secret")
    assert found(access, "zebra9secret") == {"keys": 1}
    ok(api.post("/redact", {"text": "zebra9secret", "reason": "test"}))
    assert not on_disk(data, b"zebra9secret")
    assert (found(access, "zebra9secret"), found(access, "token")) == ({}, {"keys": 2})


def test_a_deleted_workspace_leaves_no_search_file(store, access, data):
    put(access, "plan", "word")
    assert found(access, "word")
    store.delete_workspace(access.record)
    for late in (index_batch, lambda access: search(access, q="word")):
        with pytest.raises(NotFound):
            late(access)
    assert list((data / "index").iterdir()) == []


def test_the_background_loop_indexes_every_sound_workspace_without_being_asked(store, access, data):
    create_workspace(store, workspace="broken")
    (data / "workspaces" / "broken.git" / "refs" / "heads" / "main").write_bytes(b"")
    stop = threading.Event()
    loop = threading.Thread(target=keep_indexed, args=(store, stop))
    put(access, "plan", "earlier")
    loop.start()
    try:
        eventually(lambda: on_disk(data, b"earlier"))
        put(store.authenticate(create_workspace(store, workspace="new").key), "plan", "newer")
        put(access, "plan", "afterwards", 1)
        eventually(lambda: on_disk(data, b"afterwards") and on_disk(data, b"newer", "new"))
    finally:
        stop.set()
        loop.join()


def test_a_pass_ends_at_its_entry_and_leaves_a_note_that_was_edited_since(access, data):
    put(access, "calm", "apple")
    put(access, "busy", "banana")
    put(access, "busy", "cherry", 1)
    put(access, "busy", "damson", 2)
    while not index_batch(access, until=3):
        pass
    assert [access.read(partial(peek, tables=each, look=bool))[1] for each in TABLES] == [3, 3, 3]
    held = [word for word in (b"apple", b"banana", b"cherry", b"damson") if on_disk(data, word)]
    # The second is what the third entry took out.
    assert held == [b"apple", b"banana"]
    assert (found(access, "damson"), found(access, "cherry")) == ({"busy": 3}, {})
    assert [item.path for item in search(access, q="cherry", removed=True).items] == ["busy"]


def test_two_processes_each_find_what_the_other_just_wrote_while_the_file_is_erased(
    store, access, key, serve
):
    remote = serve().api(key)

    def exchange(number):
        remote.write(f"remote{number}", f"r{number}")
        assert found(access, f"r{number}") == {f"remote{number}": 1}
        if number % 5 == 0:
            erase(store, access.record)
        put(access, f"local{number}", f"l{number}")
        assert [item["path"] for item in ok(remote.get("/search", q=f"l{number}"))["items"]] == [
            f"local{number}"
        ]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(exchange, range(24)))


def test_a_large_backlog_is_indexed_by_another_process_which_then_ends(store, api, access, data, caplog):
    steps = [{"op": "write", "path": f"n{number}", "content": "some words\n" * 3000} for number in range(100)]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))
    stop, before = threading.Event(), os.times().children_user
    loop = threading.Thread(target=keep_indexed, args=(store, stop))
    loop.start()
    try:
        # A child's time counts once it has ended. Nothing here has searched yet.
        eventually(lambda: os.times().children_user > before + 0.2)
        assert access.read(lambda view: peek(view, SEARCH, lambda connection: None))[1] == 100
        put(access, "plan", "afterwards")
        eventually(lambda: on_disk(data, b"afterwards"))
    finally:
        stop.set()
        loop.join()
    assert "failed" not in caplog.text
    assert len(found(access, "words")) == 100


def test_the_search_file_does_not_grow_with_edits(api, access, file):
    sizes = []
    for base in range(8):
        steps = [
            {"op": "write", "path": f"n{number}", "content": text, "baseRevision": base}
            for number in range(128)
            for text in [" ".join(f"w{(number + at) % 500}" for at in range(200)) + f" edit{base}"]
        ]
        ok(api.post("/batch", {"operations": steps, "reason": "test"}))
        assert found(access, f"edit{base}")
        sizes.append(file.stat().st_size)
    assert sizes[-1] <= sizes[1] * 1.1, sizes


def test_notes_from_before_and_after_a_leap_of_entry_ids_are_ranked_together(store, access):
    text = "# One\n\nother\n\n# Two\n\n"
    put(access, "twice", text + "word word")
    store.workspaces.raise_floor(access.record.id, 1, 0, store.clock())
    put(access, "thrice", text + "word word word")
    put(access, "once", text + "word")
    assert access.read(lambda view: view.index.state.entry) > 1 << 50
    items = search(access, q="word").items
    assert [(item.path, item.section) for item in items] == [
        ("thrice", "Two"),
        ("twice", "Two"),
        ("once", "Two"),
    ]
