import json
import shutil

import pytest
from starlette.testclient import TestClient

from notestore.operations.batch import batch
from notestore.store import Store
from notestore_api.app import create_app
from tests.support import Api, git, ok, refused

REQUESTS = [
    ("PUT", "/notes/new", {"content": "x"}),
    ("PATCH", "/notes/f/n", {"append": "x"}),
    ("DELETE", "/notes/f/n", {"baseRevision": 1}),
    ("DELETE", "/folders/f", {}),
    ("POST", "/move", {"path": "f/n", "to": "m", "baseRevision": 1}),
    ("POST", "/move", {"folder": "f", "to": "g"}),
    ("POST", "/restore", {"path": "f/n", "seq": 1, "baseRevision": 1}),
    ("POST", "/batch", {"operations": [{"op": "edit", "path": "f/n", "append": "x"}]}),
    ("POST", "/corrections", {"path": "f/n", "text": "x"}),
    ("POST", "/rollback", {"at": "2020-01-01"}),
]


@pytest.mark.parametrize(("method", "route", "fields"), REQUESTS)
def test_every_write_is_replayed_however_far_the_notes_have_moved_on(api, method, route, fields):
    api.write("f/n", "x")
    request = fields | {"reason": "r", "idempotencyKey": "k"}
    first = api.request(method, route, request)
    api.rollback(at="2020-01-01")
    entries = api.activity()
    again = api.request(method, route, request)
    assert (again.status_code, again.json()) == (first.status_code, ok(first))
    assert (first.headers.get("Idempotent-Replayed"), again.headers["Idempotent-Replayed"]) == (None, "true")
    refused(api.request(method, route, request | {"reason": "other"}), 409, "idempotency_mismatch")
    assert api.activity() == entries


def test_the_header_bare_or_quoted_is_the_same_key_as_the_field(api):
    first = api.write("n", "x", idempotencyKey="k")
    body = {"reason": "test", "content": "x"}
    for header in ("k", '"k"'):
        assert ok(api.put("/notes/n", body, headers={"Idempotency-Key": header}), 201) == first
    refused(api.put("/notes/m", body, headers={"Idempotency-Key": "k"}), 409, "idempotency_mismatch")
    both = api.put("/notes/m", body | {"idempotencyKey": "a"}, headers={"Idempotency-Key": "b"})
    refused(both, 400, "invalid_request")


def test_a_key_belongs_to_its_caller_and_a_refusal_does_not_use_it_up(api):
    refused(api.patch("/notes/n", {"append": "x", "reason": "r", "idempotencyKey": "k"}), 404, "not_found")
    api.write("n", "x", idempotencyKey="k")
    assert api.with_key("other").edit("n", append="y", idempotencyKey="k")["revision"] == 2


def test_a_reply_outlives_the_server_and_its_index_and_a_clone_cannot_read_the_key(
    settings, data, key, store, repository
):
    store.close()
    replies = []
    for _ in range(3):
        with TestClient(create_app(Store(settings))) as client:
            replies.append(Api(client, key).write("n", "x", idempotencyKey="ticket-4711"))
        if len(replies) == 2:
            shutil.rmtree(data / "index")
    assert replies == [replies[0]] * 3
    assert "ticket-4711" not in git(repository, "log", "--format=%B")


@pytest.mark.parametrize("repeats", [1, 40_000])
def test_a_request_of_any_size_has_the_digest_that_the_storage_format_describes(repeats):
    text = '"é😀\\\n' * repeats
    fields = {
        "reason": "test",
        "operations": [{"path": name, "op": "write", "content": text} for name in "ba"],
    }
    request = batch.parse(fields | {"idempotencyKey": "k"})
    assert batch.payload(request) == json.dumps(["batch", fields], sort_keys=True).encode()
