import pytest

from tests.support import ok, refused

WRITES = {
    "PUT": {"content": "mine", "reason": "r"},
    "PATCH": {"append": "mine", "reason": "r"},
    "DELETE": {"reason": "r"},
}


@pytest.mark.parametrize("base", [{}, {"baseRevision": 1}, {"baseRevision": 2}])
@pytest.mark.parametrize("method", WRITES)
def test_a_stale_if_match_is_412_and_writes_nothing(api, method, base):
    api.write("plan", "first\n")
    stale = {"If-Match": api.get("/notes/plan").headers["ETag"]}
    api.write("plan", "second\n", 1)
    refused(api.request(method, "/notes/plan", WRITES[method] | base, headers=stale), 412, "conflict")
    assert api.text("plan") == "second\n"


@pytest.mark.parametrize("method", WRITES)
def test_a_current_if_match_stands_for_the_base_and_its_retry_is_replayed(api, method):
    api.write("plan", "first\n")
    headers = {"If-Match": api.get("/notes/plan").headers["ETag"], "Idempotency-Key": "k"}
    first, again = (api.request(method, "/notes/plan", WRITES[method], headers=headers) for _ in range(2))
    assert ok(first) == ok(again)
    assert ok(first)["revision"] == 2


def test_attachments_take_if_match_too(api):
    ok(api.put("/files/a.png", content=b"1", reason="r"))
    tag = {"If-Match": api.get("/files/a.png").headers["ETag"]}
    ok(api.put("/files/a.png", content=b"2", reason="r", headers=tag))
    refused(api.put("/files/a.png", content=b"3", reason="r", baseRevision=2, headers=tag), 412, "conflict")
    assert api.get("/files/a.png").content == b"2"


def test_a_star_asks_only_whether_the_note_exists(api):
    refused(api.put("/notes/plan", WRITES["PUT"], headers={"If-Match": "*"}), 412, "conflict")
    ok(api.put("/notes/plan", WRITES["PUT"], headers={"If-None-Match": "*"}))
    refused(api.patch("/notes/plan", WRITES["PATCH"], headers={"If-None-Match": "*"}), 412, "conflict")
    ok(api.patch("/notes/plan", WRITES["PATCH"], headers={"If-Match": "*"}))


def test_a_tag_that_is_not_ours_matches_nothing(api):
    api.write("plan", "first\n")
    junk = {"If-Match": '"junk"'}
    refused(api.patch("/notes/plan", WRITES["PATCH"], headers=junk), 412, "conflict")
    move = {"path": "plan", "to": "b", "baseRevision": 1, "reason": "r"}
    refused(api.post("/move", move, headers=junk), 412, "conflict")
