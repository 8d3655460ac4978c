"""A read that was answered a moment ago must still see everything that has happened since."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from notestore.operations.keys import create_key, revoke_key
from notestore.operations.writing import write
from notestore.rewrite.redaction import redact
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


def test_a_note_is_not_read_from_the_index_again_until_it_changes(reader, api, data):
    api.write("other", "text")
    assert reader.text("f/a") == "one"
    with closing(sqlite3.connect(data / "index/default.sqlite")) as index, index:
        index.execute("UPDATE changes SET label = 'from the index'")
    api.write("other", "beside it", 1)
    assert reader.read("f/a")["label"] == "master"
    assert reader.read("f/a", offset=0)["label"] == "from the index"


@pytest.mark.parametrize("others", [0, 300])
def test_a_move_a_delete_and_a_new_note_in_its_place_each_show_at_once(reader, api, others):
    steps = [{"op": "write", "path": f"n{number}", "content": ""} for number in range(others)]
    ok(api.post("/batch", {"operations": [*steps, {"op": "move", "folder": "f", "to": "g"}], "reason": "r"}))
    assert reader.text("g/a") == reader.text("g/a") == "one"
    refused(reader.get("/notes/f/a"), 404, "not_found")
    api.write("f/a", "another")
    assert reader.text("f/a") == "another"
    api.remove("g/a", 2)
    refused(reader.get("/notes/g/a"), 404, "not_found")


def test_a_redaction_shows_at_once_though_it_makes_no_revision(reader, elsewhere):
    elsewhere_as = elsewhere()
    named = elsewhere_as.caller._replace(actor=elsewhere_as.caller.actor._replace(label="a private name"))
    write(replace(elsewhere_as, caller=named), path="f/b", content="text", reason="test")
    assert reader.read("f/b")["label"] == reader.read("f/b")["label"] == "a private name"
    redact(elsewhere(), text="a private name", reason="asked")
    assert reader.read("f/b")["label"] == "[redacted]"


def test_no_reader_in_a_crowd_misses_what_was_acknowledged_before_it_asked(serve, access, key, on_cluster):
    if on_cluster:
        pytest.skip("the server would not be a node of that cluster")
    write(access, path="a", content="1", reason="test")
    secret = create_key(access, label="reader", role="read")
    reader, acknowledged, revoked = serve().api(secret.key), [1], threading.Event()

    def read_until_refused():
        while True:
            least, was_revoked = acknowledged[-1], revoked.is_set()
            if (response := reader.get("/notes/a")).status_code == 401:
                return
            assert not was_revoked
            assert int(ok(response)["content"]) >= least

    assert reader.text("a") == "1"
    with ThreadPoolExecutor(8) as pool:
        crowd = [pool.submit(read_until_refused) for _ in range(8)]
        try:
            for number in range(2, 60):
                write(access, path="a", content=str(number), base_revision=number - 1, reason="test")
                acknowledged.append(number)
                assert reader.text("a") == str(number)
        finally:
            revoke_key(access, prefix=secret.prefix)
            revoked.set()
        for each in crowd:
            each.result()
