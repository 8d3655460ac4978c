import random

import pytest

from notestore.git.packing import repack
from notestore.operations.attachments import store_attachment
from tests.support import fsck, ok, refused

MIB = 1 << 20
NOISE = random.Random(1).randbytes(3 * MIB + 17)
SIZES = {"small": NOISE[:5000], "large": NOISE}
sizes = pytest.mark.parametrize("content", SIZES.values(), ids=SIZES)


def put(api, path, content, **options):
    return api.put(f"/files/{path}", content=content, **{"reason": "test", **options})


def files_in(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00\r\n", NOISE[:MIB], NOISE[: MIB + 1], NOISE, b"text " * MIB],
    ids=["empty", "binary", "largest held", "smallest spooled", "noise", "text"],
)
def test_the_bytes_come_back_as_they_were_sent(api, repository, data, content):
    made = ok(put(api, "a/b.bin", content), 201)
    got = api.get("/files/a/b.bin")
    assert got.content == content
    assert (made["path"], made["revision"], made["tombstone"]) == ("a/b.bin", 1, False)
    assert got.headers["content-length"] == str(len(content))
    assert (got.headers["note-id"], got.headers["note-revision"]) == (made["id"], "1")
    assert [item["size"] for item in api.items(kind="attachment")] == [len(content)]
    assert api.paths() == []
    assert not list(data.glob("scratch/*"))
    fsck(repository)


def test_large_files_outlive_packing(api, repository):
    for name, content in (("a", NOISE), ("copy", NOISE), ("edited", NOISE + b"more")):
        ok(put(api, f"{name}.bin", content))
    repack(repository)
    assert api.get("/files/copy.bin").content == NOISE
    assert api.get("/files/edited.bin").content == NOISE + b"more"
    fsck(repository)


def test_the_library_stores_an_attachment_from_pieces(api, access):
    outcome = store_attachment(access, [NOISE[:MIB], NOISE[MIB:]], path="a.bin", reason="test")
    assert outcome.reply.revision == 1
    assert api.get("/files/a.bin").content == NOISE


@sizes
def test_a_refused_upload_leaves_nothing(api, repository, data, content):
    ok(put(api, "Pics/a.png", b"first"))
    ok(api.patch("/settings", {"readOnlyPaths": ["fixed"]}))
    reader, writer = api.with_key("reader", role="read"), api.with_key("writer")
    limited = api.with_key("limited", folder="own")
    before = files_in(repository)
    refused(put(api, "Pics/a.png", content), 409, "exists")
    refused(put(api, "pics/b.png", content), 409, "exists")
    refused(put(api, "Pics/a.png", content, baseRevision=2), 409, "conflict")
    refused(put(api, "Pics/a.png", content, baseRevision=1, id="nt_other"), 409, "conflict")
    for path in ("a.md", ".git/config", "why?.png", "a/"):
        refused(put(api, path, content), 400, "invalid_path")
    for fields in ({"reason": None}, {"reason": " "}, {"kind": "note"}):
        refused(put(api, "b.png", content, **fields), 400, "invalid_request")
    refused(put(reader, "b.png", content), 403, "forbidden")
    refused(put(limited, "b.png", content), 403, "forbidden")
    refused(put(writer, "fixed/b.png", content), 403, "read_only")
    assert files_in(repository) == before
    assert not list(data.glob("scratch/*"))


@pytest.mark.parametrize(
    "header",
    [
        {"Content-Type": "multipart/form-data; boundary=x"},
        {"Content-Encoding": "gzip"},
        {"Content-Range": "bytes 5-9/10"},
    ],
)
def test_a_body_that_is_not_the_bare_file_is_refused(api, header):
    refused(put(api, "a.bin", b"12345", headers=header), 400, "invalid_request")


@pytest.mark.settings(max_attachment_bytes=2 * MIB, max_note_bytes=10, max_body_bytes=10)
def test_only_the_attachment_limit_holds(api, data):
    ok(put(api, "fits.bin", NOISE[: 2 * MIB]))
    for body in (NOISE[: 2 * MIB + 1], iter([NOISE])):
        assert refused(put(api, "over.bin", body), 413, "too_large")["details"] == {"limit": 2 * MIB}
    assert api.paths(kind="attachment") == ["fits.bin"]
    assert not list(data.glob("scratch/*"))


@sizes
def test_an_idempotency_key_covers_the_bytes(api, content):
    header = {"Idempotency-Key": "k"}
    first = ok(put(api, "a.bin", content, headers=header), 201)
    ok(put(api, "a.bin", b"later", baseRevision=1), 200)
    again = put(api, "a.bin", iter([content]), idempotencyKey="k")
    assert (ok(again, 201), again.headers["idempotent-replayed"]) == (first, "true")
    refused(put(api, "a.bin", content[:-1] + b"?", headers=header), 409, "idempotency_mismatch")
    assert api.get("/files/a.bin").content == b"later"


@sizes
def test_a_range_gives_exactly_those_bytes(api, content):
    ok(put(api, "a.bin", content))
    size = len(content)
    for asked, start, stop in [
        ("0-0", 0, 1),
        ("10-19", 10, 20),
        (f"{size // 3}-{size // 2}", size // 3, size // 2 + 1),
        ("4000-", 4000, size),
        ("-7", size - 7, size),
        (f"-{size * 2}", 0, size),
        (f"{size - 1}-{size * 2}", size - 1, size),
    ]:
        got = api.get("/files/a.bin", headers={"Range": f"bytes={asked}"})
        assert (got.status_code, got.headers["content-range"]) == (206, f"bytes {start}-{stop - 1}/{size}")
        assert (got.content, got.headers["content-length"]) == (content[start:stop], str(stop - start))


def test_a_range_that_cannot_be_served_gives_all_or_416(api):
    ok(put(api, "a.bin", b"0123456789"))
    for asked in ("bytes=0-1,4-5", "bytes=5-2", "lines=1-2", "bytes=x", "bytes=" + "9" * 5000 + "-"):
        got = api.get("/files/a.bin", headers={"Range": asked})
        assert (got.status_code, got.content) == (200, b"0123456789")
    for asked in ("bytes=10-", "bytes=-0", "bytes=" + "9" * 30 + "-"):
        got = api.get("/files/a.bin", headers={"Range": asked})
        refused(got, 416, "invalid_request")
        assert got.headers["content-range"] == "bytes */10"


def test_an_etag_holds_until_the_next_revision(api):
    ok(put(api, "a.bin", b"first"))
    head = api.request("HEAD", "/files/a.bin")
    assert (head.content, head.headers["content-length"]) == (b"", "5")
    known = {"If-None-Match": head.headers["etag"]}
    resumed = {"If-Range": head.headers["etag"], "Range": "bytes=2-"}
    assert api.get("/files/a.bin", headers=known).status_code == 304
    assert api.get("/files/a.bin", headers=resumed).content == b"rst"
    ok(put(api, "a.bin", b"second", baseRevision=1))
    assert api.get("/files/a.bin", headers=known).content == b"second"
    assert api.get("/files/a.bin", headers=resumed).content == b"second"


def test_the_openapi_document_describes_the_upload(client):
    route = client.get("/openapi.json").json()["paths"]["/api/v0/workspaces/{workspace}/files/{path}"]
    assert set(route) == {"get", "put", "delete"}
    in_query = {each["name"] for each in route["put"]["parameters"] if each["in"] == "query"}
    assert in_query == {"id", "baseRevision", "reason", "run", "idempotencyKey", "refuseRedacted"}
    assert list(route["put"]["requestBody"]["content"]) == ["application/octet-stream"]


@pytest.mark.settings(pro_storage_cap_bytes=4 * MIB)
def test_a_large_upload_counts_against_the_storage_cap(api):
    ok(put(api, "a.bin", NOISE))
    refused(put(api, "b.bin", NOISE[::-1]), 507, "storage_full")
    assert api.get("/files/a.bin").content == NOISE
