import random

import pytest

from tests.support import fsck, ok, refused

LARGE = random.Random(2).randbytes(1_500_000)


def put(api, path, content, base=None, **fields):
    return ok(api.put(f"/files/{path}", content=content, baseRevision=base, reason="test", **fields))


def get(api, path, **query):
    response = api.get(f"/files/{path}", **query)
    assert response.status_code == 200, response.text
    return response.content


def delete(api, path, base):
    return ok(api.delete(f"/files/{path}", baseRevision=base, reason="test"))


def test_old_revisions_are_found_by_number_and_by_time_across_a_move(api, clock):
    before = clock.mark()
    put(api, "a.bin", LARGE)
    then = clock.mark()
    put(api, "a.bin", b"second", 1)
    api.move("a.bin", "b.bin", 2, kind="attachment")
    assert [get(api, "b.bin", seq=seq) for seq in (1, 2, 3)] == [LARGE, b"second", b"second"]
    assert get(api, "a.bin", at=then) == LARGE
    history = api.history("b.bin", kind="attachment")["revisions"]
    assert [row["op"] for row in history] == ["move", "update", "add"]
    refused(api.get("/files/a.bin"), 404, "not_found")
    refused(api.get("/files/a.bin", at=before), 404, "not_found")
    refused(api.get("/files/b.bin", seq=4), 404, "not_found")
    refused(api.get("/files/b.bin", seq=1, at=then), 400, "invalid_request")


def test_a_deleted_attachment_can_be_read_by_number_and_restored(api, repository):
    made = put(api, "a.bin", LARGE)
    tombstone = delete(api, "a.bin", 1)
    assert delete(api, "a.bin", 1) == tombstone
    assert refused(api.get("/files/a.bin"), 404, "not_found")["details"]["head"]["revision"] == 2
    refused(api.get("/files/a.bin", seq=2), 404, "not_found")
    assert get(api, "a.bin", seq=1) == LARGE
    assert api.restore("a.bin", 1, 2, kind="attachment")["id"] == made["id"]
    assert get(api, "a.bin") == LARGE
    fsck(repository)


def test_an_id_reaches_an_earlier_attachment_at_the_path_and_never_a_note(api):
    earlier, note = put(api, "a.bin", b"earlier"), api.write("a", "text")
    delete(api, "a.bin", 1)
    assert put(api, "a.bin", b"later")["revision"] == 3
    assert get(api, "a.bin", id=earlier["id"], seq=1) == b"earlier"
    refused(api.get("/files/a.bin", id=note["id"]), 404, "not_found")


def test_a_note_and_an_attachment_of_one_name_are_apart(api):
    api.write("a.png", "a note about it")
    put(api, "a.png", b"the picture")
    delete(api, "a.png", 1)
    assert api.text("a.png") == "a note about it"
    refused(api.delete("/files/a.png.md", baseRevision=1, reason="test"), 400, "invalid_path")


@pytest.mark.parametrize("by", ["at", "run"])
def test_a_rollback_brings_attachments_back(api, clock, by):
    put(api, "replaced.bin", LARGE)
    put(api, "deleted.bin", b"kept")
    selectors = {"at": clock.mark(), "run": "job"}
    put(api, "replaced.bin", b"wrong", 1, run="job")
    put(api, "added.bin", b"wrong", run="job")
    ok(api.delete("/files/deleted.bin", baseRevision=1, reason="test", run="job"))
    api.rollback(**{by: selectors[by]})
    found = {path: get(api, path) for path in api.paths(kind="attachment")}
    assert found == {"deleted.bin": b"kept", "replaced.bin": LARGE}


def test_a_folder_key_gets_no_bytes_from_outside_its_folder(api, clock):
    made, outside = put(api, "private/a.bin", b"secret"), put(api, "private/b.bin", b"secret")
    then = clock.mark()
    put(api, "private/a.bin", b"public", 1)
    api.move("private/a.bin", "own/a.bin", 2, kind="attachment")
    limited = api.with_key("limited", folder="own")
    assert get(limited, "own/a.bin") == b"public"
    refused(limited.get("/files/own/a.bin", seq=1), 404, "not_found")
    refused(limited.get("/files/own/a.bin", seq=1, id=made["id"]), 404, "not_found")
    assert "private" not in str(refused(limited.get("/files/own/a.bin", id=outside["id"]), 404, "not_found"))
    refused(limited.get("/files/private/a.bin", at=then), 403, "forbidden")


def test_markdown_that_is_uploaded_as_an_attachment_is_pointed_out(api):
    replies = {
        name: api.put(f"/files/{name}", content=b"text", reason="test").json()
        for name in ("A.MD", "b.markdown", "c.txt")
    }
    assert replies["A.MD"]["notice"].endswith("the note A.")
    assert replies["b.markdown"]["notice"].endswith("the note b.")
    assert "notice" not in replies["c.txt"]


def test_reading_an_attachment_as_a_note_says_what_it_is(api):
    ok(api.put("/files/img/map.png", content=b"png", reason="test"))
    hint = refused(api.get("/notes/img/map.png"), 404, "not_found")["hint"]
    assert hint == "img/map.png is an attachment, not a note."
