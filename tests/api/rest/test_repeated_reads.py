"""A read that was answered a moment ago must still see everything that has happened since."""

import pytest

from notestore.operations.keys import revoke_key
from notestore.operations.writing import write
from notestore.store import Store
from notestore.times import format_time
from tests.support import Api, ok, refused


@pytest.fixture
def reader(api):
    api.write("f/a", "one")
    reader = api.with_key("reader", role="read")
    assert reader.text("f/a") == reader.text("f/a") == "one"
    return reader


@pytest.fixture
def elsewhere(settings, clock):
    """The data folder as another process has it open."""
    with Store(settings, clock) as other:
        yield lambda: other.access("default")


def test_a_write_by_another_process_shows_at_once(reader, elsewhere):
    write(elsewhere(), path="f/a", content="two", base_revision=1, reason="test")
    assert reader.text("f/a") == "two"


def test_a_correction_shows_at_once(reader, api):
    ok(api.post("/corrections", {"path": "f/a", "text": "wrong"}))
    assert [each["text"] for each in reader.read("f/a")["corrections"]] == ["wrong"]


def test_a_revocation_by_another_process_counts_at_once(reader, elsewhere):
    revoke_key(elsewhere(), prefix=reader.prefix)
    refused(reader.get("/notes/f/a"), 401, "unauthorized")


def test_an_expiry_counts_at_once(reader, api, clock):
    brief = api.with_key("brief", expiresAt=format_time(clock.now + 5000))
    assert brief.text("f/a") == brief.text("f/a") == "one"
    clock.advance(seconds=5)
    refused(brief.get("/notes/f/a"), 401, "unauthorized")


def test_no_other_key_gets_the_reply(reader, api):
    outsider = api.with_key("outsider", folder="g")
    reader.text("f/a")
    refused(outsider.get("/notes/f/a"), 403, "forbidden")
    refused(Api(api.client, "wrong").get("/notes/f/a"), 401, "unauthorized")


def test_each_form_of_the_reply_is_its_own(reader):
    tag = reader.get("/notes/f/a").headers["etag"]
    for _ in range(2):
        assert reader.get("/notes/f/a", headers={"Accept": "text/markdown"}).text == "one"
        assert reader.get("/notes/f/a", headers={"If-None-Match": tag}).status_code == 304
        assert reader.text("f/a") == "one"
    assert len({reader.get("/notes/f/a", headers={"Accept": "text/plain"}).text for _ in range(3)}) == 3


@pytest.mark.settings(requests_per_minute=5)
def test_every_repeat_counts_against_a_rate_limit(reader):
    assert [reader.get("/notes/f/a").status_code for _ in range(4)] == [200, 200, 200, 429]
