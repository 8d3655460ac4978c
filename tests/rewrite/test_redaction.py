import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.operations.history import history
from notestore.operations.reading import read
from notestore.operations.writing import edit, write
from notestore.rewrite.redaction import redact
from notestore.verify.data_folder import verify
from tests.support import fsck, git, holders, ok, refused

SECRET = "hunter2-c0rrect-h0rse"


def redacted(api, **fields):
    return ok(api.post("/redact", {"reason": "leaked", **fields}))


@pytest.fixture
def leaky(api):
    api.write("clean", "nothing here")
    api.write("a", f"token {SECRET}\n")
    api.edit("a", append="more")
    api.write("b", f"once {SECRET}, twice {SECRET}")
    api.write("b", "tidied", 1, reason=f"drop {SECRET}", run=f"job-{SECRET}")
    ok(api.post("/corrections", {"path": "clean", "text": f"use {SECRET}"}))
    ok(api.get("/search", q="token"))
    return api


def test_a_dry_run_lists_where_the_text_stands_and_changes_nothing(leaky, repository):
    tip = git(repository, "rev-parse", "main")
    found = ok(leaky.post("/redact", {"text": SECRET, "dryRun": True}))
    places = [(note["path"], note["revisions"], len(note["corrections"])) for note in found["notes"]]
    assert places == [("a", [1, 2], 0), ("b", [1], 0), ("clean", [], 1)]
    assert found["changes"] == [leaky.history("b")["revisions"][0]["changeId"]]
    assert found["applied"] is False
    assert git(repository, "rev-parse", "main") == tip


def test_redacted_text_is_nowhere_in_the_data_folder(leaky, data, store, repository):
    assert holders(data, SECRET)
    done = redacted(leaky, text=SECRET, reason=f"{SECRET} leaked")
    assert "backups" in done["warning"]
    assert holders(data, SECRET) == holders(data, "h0rse") == []
    assert leaky.text("a") == "token [redacted]\nmore"
    assert leaky.history("b", view="revision", seq=1)["content"] == "once [redacted], twice [redacted]"
    assert leaky.history("b")["revisions"][0]["reason"] == "drop [redacted]"
    assert leaky.read("clean")["corrections"][0]["text"] == "use [redacted]"
    logged = leaky.activity(op="redact")
    assert {(entry["path"], entry["reason"], entry["changeId"]) for entry in logged} == {
        (path, "[redacted] leaked", done["changeId"]) for path in ("a", "b", "clean")
    }
    assert ok(leaky.get("/search", q="h0rse"))["items"] == []
    assert [item["path"] for item in ok(leaky.get("/search", q="token"))["items"]] == ["a"]
    assert [item["revision"] for item in leaky.items()] == [3, 2, 1]
    assert verify(store) == []
    fsck(repository)


def test_a_writer_who_holds_the_old_text_meets_a_conflict(leaky):
    note = leaky.read("a")
    redacted(leaky, text=SECRET)
    body = {"content": note["content"], "baseRevision": note["revision"], "reason": "save"}
    refused(leaky.put("/notes/a", body), 409, "conflict")


def test_a_text_that_is_nowhere_changes_no_commit(leaky, repository):
    tip = git(repository, "rev-parse", "main")
    for text in ("no such text", git(repository, "rev-parse", "main~1")[:8]):
        assert redacted(leaky, text=text)["applied"] is False
    assert git(repository, "rev-parse", "main") == tip


def test_a_secret_is_found_whatever_its_line_ends_and_accents(api, data):
    api.write("lf", "BEGIN\ncl\u00e9-one\nEND")
    api.write("crlf", "BEGIN\r\ncle\u0301-one\r\nEND")
    api.write("c", "x", reason="pasted BEGIN\ncl\u00e9-one\nEND")
    redacted(api, text="BEGIN\ncl\u00e9-one\nEND")
    assert api.notes() == {"lf": "[redacted]", "crlf": "[redacted]", "c": "x"}
    assert holders(data, "-one") == []


def test_text_that_a_batch_wrote_and_replaced_at_once_is_redacted_too(api, data):
    steps = [
        {"op": "write", "path": "a", "content": SECRET},
        {"op": "write", "path": "a", "content": "", "baseRevision": 1},
    ]
    ok(api.post("/batch", {"operations": steps, "reason": "r"}))
    redacted(api, text=SECRET)
    assert api.history("a", view="revision", seq=1)["content"] == "[redacted]"
    assert holders(data, SECRET) == []


def test_the_sealed_parts_of_a_commit_lose_it_too(api):
    api.write("a", "fine\n")
    body = {"content": SECRET, "baseRevision": 1, "reason": "r", "run": SECRET}
    ok(api.put("/notes/a", body, headers={"User-Agent": f"tool/{SECRET}"}))
    api.rollback(run=SECRET, idempotencyKey="k")
    redacted(api, text=SECRET)
    assert SECRET not in api.get("/activity").text
    assert api.rollback(run=SECRET, idempotencyKey="k")["plan"]["notes"][0]["diff"] is None


@pytest.mark.parametrize("place", ["path", "attachment", "key"])
def test_where_it_would_remain_the_request_is_refused_and_names_the_place(leaky, repository, place):
    if place == "path":
        leaky.write(SECRET, "x")
        leaky.move(SECRET, "harmless", 1)
    elif place == "attachment":
        ok(leaky.put("/files/dump.bin", content=f"\0{SECRET}".encode(), reason="r"))
    else:
        leaky.with_key(SECRET)
    tip = git(repository, "rev-parse", "main")
    error = refused(leaky.post("/redact", {"text": SECRET, "reason": "r"}), 400, "invalid_request")
    assert place in error["message"]
    assert git(repository, "rev-parse", "main") == tip


@pytest.mark.parametrize(
    "body",
    [
        {"reason": "r"},
        {"text": SECRET},
        {"text": SECRET, "reason": " "},
        {"text": " ", "reason": "r"},
        {"text": "redact", "reason": "r"},
        {"text": SECRET, "noteId": "nt_x", "reason": "r"},
    ],
)
def test_a_bad_request_redacts_nothing(leaky, body):
    refused(leaky.post("/redact", body), 400, "invalid_request")
    assert SECRET in leaky.text("a")


def test_only_a_master_may_redact_or_look(leaky):
    refused(leaky.with_key("agent").post("/redact", {"text": SECRET, "dryRun": True}), 403, "forbidden")


def test_a_whole_note_can_be_removed_with_its_history(api, data, store):
    note = api.write("diary", "private-one", reason="private-reason")["id"]
    api.write("other", "stays")
    api.write("diary", "private-two", 1)
    ok(api.post("/corrections", {"path": "diary", "text": "private-remark"}))
    assert redacted(api, noteId=note)["notes"][0]["revisions"] == [1, 2]
    assert holders(data, "private-") == []
    assert api.notes() == {"other": "stays"}
    refused(api.get("/history", id=note, view="revision", seq=2), 410, "thinned")
    refused(
        api.put("/notes/diary", {"content": "private-two", "baseRevision": 2, "reason": "r"}), 409, "conflict"
    )
    assert [entry["op"] for entry in api.activity(noteId=note)] == ["redact", "delete"]
    assert api.write("diary", "anew")["revision"] == 4
    assert redacted(api, noteId=note)["applied"] is False
    assert verify(store) == []


def test_a_deleted_attachment_can_be_removed_while_another_holds_its_path(api, data, store):
    first = ok(api.put("/files/scan.png", content=b"private-bytes", reason="r"))["id"]
    ok(api.delete("/files/scan.png", baseRevision=1, reason="r"))
    ok(api.put("/files/scan.png", content=b"public", reason="r"))
    redacted(api, noteId=first)
    assert holders(data, "private-bytes") == []
    assert api.get("/files/scan.png").content == b"public"
    assert verify(store) == []


def test_removing_a_deleted_note_does_not_hide_one_deleted_there_later(api, data, store):
    first = api.write("a", "private-text")["id"]
    api.remove("a", 1, reason="private-reason")
    second = api.write("a", "public")["id"]
    api.remove("a", 3)
    redacted(api, noteId=first)
    assert holders(data, "private-") == []
    assert [(row["seq"], row["tombstone"]) for row in api.history(id=first)["revisions"]] == [(2, True)]
    assert [entry["op"] for entry in api.activity(noteId=first)] == ["redact", "delete"]
    assert api.history("a")["id"] == second
    api.restore("a", 3, 4)
    assert api.notes() == {"a": "public"}
    assert verify(store) == []


def test_naming_a_removed_note_again_keeps_its_tombstone_and_the_record_of_its_removal(api):
    one, two = (api.write(path, f"private {path}")["id"] for path in ("one", "two"))
    redacted(api, noteId=one)
    record = api.activity(noteId=one)
    assert [note["id"] for note in redacted(api, noteId=[one, two])["notes"]] == [two]
    assert api.activity(noteId=one) == record
    assert [row["seq"] for row in api.history("one")["revisions"]] == [2]


def test_removing_a_note_is_refused_while_a_copy_would_keep_its_bytes(api, data):
    one, two = (api.write(path, "private-text")["id"] for path in ("one", "two"))
    error = refused(api.post("/redact", {"noteId": one, "reason": "r"}), 400, "invalid_request")
    assert error["details"]["id"] == two
    redacted(api, noteId=[one, two])
    assert holders(data, "private-text") == []


def test_writes_made_meanwhile_are_kept_and_readers_see_no_error(access, store, data):
    for number in range(150):
        write(access, path=f"old/{number}", content=f"{number} {SECRET}", reason="r")
    stop = threading.Event()

    def keep_writing(path):
        write(access, path=path, content="", reason="r")
        count = 0
        while not stop.is_set():
            edit(access, path=path, append=str(count), reason="r")
            count += 1
        return count

    def keep_reading():
        while not stop.is_set():
            for number in range(0, 150, 7):
                assert read(access, path=f"old/{number}").content.startswith(f"{number} ")
                assert history(access, path=f"old/{number}", view="blame", seq=1).spans

    with ThreadPoolExecutor(4) as pool:
        writers = {path: pool.submit(keep_writing, path) for path in ("w1", "w2", "w3")}
        reader = pool.submit(keep_reading)
        try:
            assert len(redact(access, text=SECRET, reason="leaked").notes) == 150
        finally:
            stop.set()
        reader.result()
    for path, writer in writers.items():
        assert read(access, path=path).content.split() == [str(count) for count in range(writer.result())]
    store.close()
    assert holders(data, SECRET) == []
    assert verify(store) == []


def test_the_command_takes_the_text_from_a_pipe_and_never_acts_unasked(leaky, command, data):
    assert "--yes" in command("redact", stdin=SECRET, status=1).stderr
    assert command("redact", "--dry-run", stdin=f"{SECRET}\n").stdout.startswith("a\tnt_")
    assert SECRET in leaky.text("a")
    assert "backups" in command("redact", "--yes", stdin=f"{SECRET}\n").stdout
    assert leaky.text("a") == "token [redacted]\nmore"
    assert holders(data, SECRET) == []
