import asyncio
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notestore_api.web.textarea import as_shown, as_stored
from tests.api.web.visitor import Visitor
from tests.support import ok


def test_a_new_note_is_written_by_a_user_with_a_reason(api, owner):
    page = owner.open("/new?folder=a").submit("/edit", path="a/b", content="\none\n", reason="start")
    assert (page.path, api.text("a/b")) == ("/notes/a/b", "\none\n")
    entry = api.activity()[0]
    assert (entry["actor"], entry["reason"]) == (
        {"kind": "user", "id": api.prefix, "name": "master"},
        "start",
    )
    page.follow("Undo").submit("/undo")
    assert api.paths() == []


@pytest.mark.parametrize(
    ("stored", "old", "new", "expected"),
    [
        ("a\r\nb\nc\r\n", "b", "x", "a\r\nx\nc\r\n"),
        ("a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n"),
        ("\n\ra\x00\rb\n", "b", "x", "\n\ra\x00\rx\n"),
        ("\ufeffa\x0c\u2028\r\nb", "b", "b\nc", "\ufeffa\x0c\u2028\r\nb\r\nc"),
        ("a\r\nb\nc\nd\n", "a\nb\nc\n", "b\nc\na\n", "b\nc\na\r\nd\n"),
        ("</textarea>&amp;\nb", "\nb", "\nx", "</textarea>&amp;\nx"),
    ],
)
def test_saving_changes_only_the_bytes_of_touched_lines(api, owner, stored, old, new, expected):
    api.write("a", stored)
    editor = owner.open("/edit/a")
    assert "nothing to change" in editor.submit("/edit", reason="r").text
    editor.submit("/edit", content=editor.form("/edit")[1]["content"].replace(old, new), reason="r")
    assert (api.text("a"), api.read("a")["revision"]) == (expected, 2)


@given(st.text("ab\r\n\x00"), st.text("ab\n"), st.sampled_from([0, 10**6]))
def test_what_is_stored_reads_as_what_was_typed(original, typed, budget):
    assert as_stored(original, as_shown(original), budget) == original
    assert as_shown(as_stored(original, typed, budget)) == typed


def test_a_conflict_keeps_the_typed_text_and_can_merge_or_overwrite(api, owner):
    api.write("a", "one\r\ntwo\r\n")
    editor = owner.open("/edit/a")
    api.with_key("agent").write("a", "ONE\r\ntwo\r\n", 1, reason="shout")
    conflict = editor.submit("/edit", content="one\ntwo, mine\n", reason="mine", status=409)
    assert conflict.form("/edit")[1]["content"] == "one\ntwo, mine\n"
    assert "agent shout" in conflict.text
    assert conflict.inside("del") == ["ONE"]
    merged = conflict.submit("/edit", merge="1")
    assert api.read("a")["revision"] == 2
    merged.submit("/edit")
    assert api.text("a") == "ONE\r\ntwo, mine\r\n"
    conflict.submit("/edit", status=409).submit("/edit")
    assert api.text("a") == "one\r\ntwo, mine\r\n"


def test_an_edit_follows_a_move_and_never_lands_on_a_successor(api, owner):
    api.write("a", "one")
    editor = owner.open("/edit/a")
    api.move("a", "b", 1)
    editor.submit("/edit", content="mine", reason="r", status=409).submit("/edit")
    editor = owner.open("/edit/b")
    api.remove("b", 3)
    api.write("b", "successor")
    orphan = editor.submit("/edit", content="mine again", reason="r", status=409)
    orphan.submit("/edit", status=409).submit("/edit", path="c")
    assert api.notes() == {"b": "successor", "c": "mine again"}


def test_an_edit_of_a_note_that_was_deleted_meanwhile_keeps_its_bytes_as_a_new_note(api, owner):
    api.write("a", "one\x00\r\ntwo\r\n")
    editor = owner.open("/edit/a")
    api.remove("a", 1)
    assert "has been deleted since" in owner.open(str(editor.response.url)).text
    editor.submit("/edit", content="one\ufffd\nmine\n", reason="r", status=409).submit("/edit")
    assert api.notes() == {"a": "one\x00\r\nmine\r\n"}


@pytest.mark.settings(max_note_bytes=20)
@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"path": "why?"}, 400),
        ({"reason": " "}, 400),
        ({"content": "x" * 21}, 413),
        ({"path": "locked"}, 403),
    ],
)
def test_a_refused_save_comes_back_with_its_text(api, client, fields, status):
    ok(api.patch("/settings", {"readOnlyPaths": ["locked"]}))
    typed = {"path": "a", "content": "typed", "reason": "r"} | fields
    page = Visitor(client).sign_in(api.with_key("w").key).open("/new").submit("/edit", status=status, **typed)
    assert typed.items() <= page.form("/edit")[1].items()
    assert api.paths() == []


def test_a_read_only_note_says_so_before_anything_is_typed(api, client):
    api.write("locked", "text")
    ok(api.patch("/settings", {"readOnlyPaths": ["locked"]}))
    assert (
        "locked is read-only" in Visitor(client).sign_in(api.with_key("w").key).open("/edit/locked", 403).text
    )


def test_notes_and_folders_are_moved_and_deleted(api, owner):
    api.write("a/one", "1")
    api.write("a/two", "2")
    moving = owner.note("a/one").follow("Move or rename")
    assert moving.submit("/move", to="a/two", reason="r", status=409).form("/move")[1]["to"] == "a/two"
    assert moving.submit("/move", to="b/c/one", reason="r").path == "/notes/b/c/one"
    assert (
        owner.open("/folders/a").follow("Move or rename").submit("/move", to="z", reason="r").path
        == "/folders/z"
    )
    deleting = owner.note("b/c/one").follow("Delete")
    api.edit("b/c/one", append="more")
    assert deleting.submit("/delete", reason="r", status=409).submit("/delete").path == "/"
    assert api.paths() == ["z/two"]
    owner.open("/folders/z").follow("Delete the folder").submit("/delete", reason="r")
    assert api.paths() == []


def test_a_correction_is_added_and_resolved(api, owner):
    api.write("a", "text")
    page = owner.note("a").follow("Add a correction").submit("/correct", text="Wrong.\nVery.")
    assert [each["text"] for each in api.read("a")["corrections"]] == ["Wrong.\nVery."]
    page.submit("/resolve")
    assert api.read("a")["corrections"] == []


def test_uploads_become_notes_and_attachments_and_replace_only_when_told(api, owner):
    form, large = owner.open("/upload?folder=a"), bytes(range(256)) * 8000
    files = [("p.bin", large), ("n.md", b"one\r\n"), ("latin.md", b"caf\xe9")]
    assert "latin.md was not uploaded" in form.submit("/upload", files=files, reason="r", status=400).text
    assert (api.notes(), api.get("/files/a/p.bin").content) == ({"a/n": "one\r\n"}, large)
    again = [("p.bin", b"new"), ("n.md", "two".encode("utf-16"))]
    form.submit("/upload", files=again, reason="r", status=409)
    assert api.text("a/n") == "one\r\n"
    form.submit("/upload", files=again, reason="r", replace="1")
    assert (api.notes(), api.get("/files/a/p.bin").content) == ({"a/n": "two"}, b"new")


def test_an_upload_waits_in_the_data_folder_and_leaves_nothing_there(api, owner, data, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(data / "no-such-folder"))
    large = bytes(range(256)) * 8000
    owner.open("/upload").submit("/upload", files=[("p.bin", large), ("empty.txt", b"")], reason="r")
    assert [api.get(f"/files/{name}").content for name in ("p.bin", "empty.txt")] == [large, b""]
    assert list((data / "scratch").iterdir()) == []


def test_an_upload_goes_to_the_top_of_the_keys_folder_and_says_when_the_sign_in_has_ended(api, client):
    limited = api.with_key("limited", folder="team")
    form = Visitor(client).sign_in(limited.key).open("/upload")
    form.submit("/upload", files=[("n.md", b"text")], folder="", reason="r")
    many = [(f"{number}.md", b"") for number in range(101)]
    assert "at most 100 files" in form.submit("/upload", files=many, reason="r", status=400).text
    ok(api.delete(f"/keys/{limited.prefix}"))
    assert "not signed in" in form.submit("/upload", files=[("m.md", b"")], reason="r", status=401).text
    assert api.notes() == {"team/n": "text"}


@pytest.mark.settings(busy_seconds=0.2)
def test_a_large_edit_waits_its_turn_among_the_large_bodies(api, owner, client):
    async def fill_the_room(task_status):
        await client.app.state.room.take(2**40)
        task_status.started()
        await asyncio.Event().wait()

    editor, large = owner.open("/new"), "x" * 2_000_000
    filling, _ = client.portal.start_task(fill_the_room)
    try:
        editor.submit("/edit", path="small", content="x", reason="r")
        editor.submit("/edit", path="large", content=large, reason="r", status=503)
    finally:
        filling.cancel()
    assert api.paths() == ["small"]


def test_a_form_that_is_cut_short_saves_nothing(api, owner):
    api.write("a", "text")
    fields = owner.open("/edit/a").form("/edit")[1] | {"reason": "r"}
    del fields["content"]
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    body = "".join(part.format(*each) for each in (*fields.items(), ("content", "te")))
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert owner.client.post("/edit", content=body, headers=headers).status_code == 400
    assert api.text("a") == "text"
