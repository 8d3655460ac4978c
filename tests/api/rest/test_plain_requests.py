"""A plain request passes the application by, and must get the answer that the application would give."""

import json
import re
import socket
import threading
import time
from contextlib import contextmanager

import pytest
import uvicorn

from notestore.operations.keys import create_key, revoke_key
from notestore.operations.listing import list_notes
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.store import Store
from notestore_api.app import create_app
from notestore_api.http.protocol import Protocol
from notestore_api.metrics import Metrics

NOT_PLAIN = "X-Other: 1"
NEW = {"content": "one\n", "reason": "test"}


class Line:
    """One connection. Each request goes out in one piece."""

    def __init__(self, port, reached):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.reached = reached
        """The requests that the application has seen."""
        self._replies = self.socket.makefile("rb")

    def send(self, key, method, path, body=b"", *headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        url = path if path.startswith("/") else f"/api/v0/workspaces/-/notes/{path}"
        head = [f"{method} {url} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {key}", *headers]
        self.socket.sendall("\r\n".join([*head, f"Content-Length: {len(body)}", "", ""]).encode() + body)

    def receive(self):
        status = int(self._replies.readline().split()[1])
        headers = dict(line.decode().strip().split(": ", 1) for line in iter(self._replies.readline, b"\r\n"))
        return status, headers, self._replies.read(int(headers.get("content-length", 0))).decode()

    def ask(self, *request):
        self.send(*request)
        return self.receive()

    def introduce(self, key):
        """A cluster looks a key up in a thread the first time, and again once it has noted the use."""
        for _ in range(2):
            self.ask(key, "GET", "nothing")
        self.reached.clear()

    def close(self):
        self._replies.close()
        self.socket.close()


@contextmanager
def connected(store, **options):
    app, reached = create_app(store), []

    async def watched(scope, receive, send):
        reached.extend([scope["method"]] if scope["type"] == "http" else [])
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(watched, http=Protocol, ws="none", log_config=None, **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        line = Line(listener.getsockname()[1], reached)
        line.server = server
        try:
            yield line
        finally:
            line.close()
            server.should_exit = True
            thread.join()


@pytest.fixture(params=[False, True], ids=["one machine", "cluster"])
def on_cluster(request):
    return request.param


@pytest.fixture
def line(store, settings, clock, key):
    with connected(Store(settings, clock, Metrics())) as line:
        yield line


def test_a_plain_write_edit_and_read_do_not_reach_the_application(line, key):
    line.introduce(key)
    assert line.ask(key, "PUT", "a", NEW)[0] == 201
    assert line.ask(key, "PATCH", "a", {"append": "two\n", "reason": "test"})[0] == 200
    assert line.reached == []
    # The first read opens the index, which may take a while.
    line.ask(key, "GET", "a")
    line.reached.clear()
    assert json.loads(line.ask(key, "GET", "a")[2])["content"] == "one\ntwo\n"
    assert line.reached == []
    line.ask(key, "GET", "a", b"", NOT_PLAIN)
    assert line.reached == ["GET"]


REQUESTS = [
    ("GET", "a"),
    ("PUT", "a", NEW),
    ("PUT", "a", NEW),
    ("GET", "a"),
    ("GET", "a.md", b"", "Accept: */*"),
    ("GET", "a", b"", "Accept: text/markdown"),
    ("GET", "a", b"", "If-None-Match: *"),
    ("GET", "a?maxChars=2"),
    ("PUT", "a", NEW | {"baseRevision": 1}, "Content-Type: application/json"),
    ("PUT", "a", NEW | {"baseRevision": 1}),
    ("PUT", "a", NEW | {"baseRevision": 2}, 'If-Match: "1-x"'),
    ("PUT", "a", NEW | {"overwrite": True}),
    ("PATCH", "a", {"append": "ü\n", "reason": "test"}),
    ("PATCH", "a", {"replace": [{"old": "absent", "new": "x"}], "reason": "test"}),
    ("PUT", "a", NEW | {"baseRevision": 3, "merge": True, "content": "zero\none\n"}),
    ("PUT", "f/%C3%A9%20%3F%0A", NEW),
    ("PUT", "f/%C3%A9%20b", NEW),
    ("GET", "f/e%CC%81%20b"),
    ("PUT", "f/%FF", NEW),
    ("PUT", "f/b", NEW | {"path": "f/b"}),
    ("PUT", "f/c", NEW | {"path": "f/other"}),
    ("PUT", "f/c", NEW | {"workspace": "other"}),
    ("PUT", "f/c", NEW | {"idempotencyKey": "k"}),
    ("PUT", "f/c", NEW | {"idempotencyKey": "k"}),
    ("PUT", "f/d", NEW | {"idempotencyKey": "k"}),
    ("PUT", "f/d", NEW, "Idempotency-Key: k"),
    ("PUT", "f/d", NEW, "Content-Type: text/markdown"),
    ("PUT", "f/d", NEW | {"content": "x" * 5000}),
    ("PUT", "f/d", NEW | {"content": "x" * 500}),
    ("PUT", "f/d", json.dumps(NEW).encode("utf-16")),
    ("PUT", "f/e", b"{"),
    ("PUT", "f/e"),
    ("PUT", "", NEW),
    ("PUT", "/api/v0/workspaces/other/notes/a", NEW),
    ("PUT", "f/e", NEW, "Authorization: Bearer second"),
    ("GET", "f/c"),
]


@pytest.mark.settings(max_body_bytes=4000, max_note_bytes=400)
@pytest.mark.parametrize(
    "rights", [{"role": "write"}, {"role": "read"}, {"role": "propose"}, {"role": "write", "folder": "f"}]
)
def test_every_answer_is_the_one_that_the_application_gives(store, line, rights):
    def answers(name, *more):
        owner = store.authenticate(create_workspace(store, workspace=name).key)
        write(owner, path="f/b", content="there\n", reason="test")
        key = create_key(owner, label="caller", **rights).key
        for method, path, *rest in REQUESTS:
            status, headers, body = line.ask(key, method, path, *(rest or [b""]), *more)
            said = json.dumps([method, path, status, headers | {"date": ""}, body], sort_keys=True)
            yield re.sub(r"\b([a-z]{2,3}_\w+|[0-9a-f]{20,}|[\d-]+T[\d:.]+Z)", "…", said)

    assert list(answers("plain")) == list(answers("usual", NOT_PLAIN))


def test_a_change_records_its_client(line, key, api):
    line.ask(key, "PUT", "a", NEW, "User-Agent: an editor")
    line.ask(key, "PUT", "b", NEW, "User-Agent: an editor", NOT_PLAIN)
    plain, usual = (api.get(f"/activity/{number}").json() for number in (1, 2))
    assert plain["context"] == usual["context"] == {"ip": "127.0.0.1", "userAgent": "an editor"}


def test_a_key_stops_working_once_it_is_revoked(line, access):
    made = create_key(access, label="caller", role="write")
    requests = [("PUT", "a", NEW | {"overwrite": True}), ("GET", "a"), ("GET", "a")]
    assert [line.ask(made.key, *each)[0] for each in requests] == [200, 200, 200]
    revoke_key(access, prefix=made.prefix)
    assert [line.ask(made.key, *each)[0] for each in requests] == [401, 401, 401]


@pytest.mark.settings(requests_per_minute=3)
def test_each_counts_against_the_rate_limit(line, key):
    requests = [("PUT", "a", NEW), ("GET", "a"), ("GET", "a"), ("GET", "a"), ("PUT", "b", NEW)]
    assert [line.ask(key, *each)[0] for each in requests] == [201, 200, 200, 429, 429]


@pytest.mark.settings(operator_key="the operator's key")
def test_each_is_in_the_metrics(line, key):
    assert [line.ask(key, "PUT", "a", NEW)[0] for _ in range(2)] == [201, 409]
    metrics = line.ask("the operator's key", "GET", "/metrics")[2]
    assert re.findall(r'requests_total{operation="write",status="(\d+)"} 1.0', metrics) == ["201", "409"]


@pytest.mark.settings(busy_seconds=0.1)
def test_a_write_that_cannot_start_in_time_is_withdrawn(line, key, access):
    line.introduce(key)
    with access.workspace.repository.log.lock():
        status, headers, _ = line.ask(key, "PUT", "late", NEW)
    assert (status, headers["retry-after"], line.reached) == (503, "1", [])
    while line.ask(key, "PUT", "next", NEW)[0] == 503:
        pass
    assert [item.path for item in list_notes(access).items] == ["next"]


def test_requests_that_are_sent_ahead_are_answered_in_order(line, key):
    for base in range(20):
        line.send(key, "PUT", "a", NEW | {"baseRevision": base}, *[NOT_PLAIN] * (base % 3 == 0))
        line.send(key, "GET", "a")
    assert [json.loads(line.receive()[2])["revision"] for _ in range(40)] == sorted([*range(1, 21)] * 2)


def test_a_connection_is_closed_if_the_request_says_so(line, key):
    status, headers, _ = line.ask(key, "PUT", "a", NEW, "Connection: close")
    assert (status, headers["connection"], line.socket.recv(1)) == (201, "close", b"")


def test_a_write_whose_client_has_left_is_made_without_a_complaint(settings, key, access, caplog):
    with connected(Store(settings)) as line:
        line.introduce(key)
        with access.workspace.repository.log.lock():
            line.send(key, "PUT", "a", NEW)
            line.close()
            time.sleep(0.2)
        deadline = time.monotonic() + 30
        while not list_notes(access).items and time.monotonic() < deadline:
            time.sleep(0.01)
    assert [item.path for item in list_notes(access).items] == ["a"]
    assert caplog.text == ""


def test_a_client_that_sends_ahead_and_leaves_causes_no_complaint(settings, key, caplog):
    with connected(Store(settings)) as line:
        line.introduce(key)
        for name in "abc":
            line.send(key, "PUT", name, NEW, NOT_PLAIN)
        line.close()
        time.sleep(0.5)
    assert caplog.text == ""


def test_a_write_that_outwaits_a_stop_is_withdrawn_and_answered(settings, key, access):
    with connected(Store(settings), timeout_graceful_shutdown=0) as line:
        line.introduce(key)
        with access.workspace.repository.log.lock():
            line.send(key, "PUT", "late", NEW)
            time.sleep(0.3)
            line.server.should_exit = True
            assert (line.receive()[0], line.reached) == (503, [])
    assert list_notes(access).items == []


@pytest.mark.settings(cors_origins="https://app.example.com")
def test_with_cors_every_reply_varies_by_origin(line, key):
    line.introduce(key)
    requests = [("PUT", "a", NEW), ("GET", "a"), ("GET", "a")]
    assert [line.ask(key, *each)[1]["vary"] for each in requests] == ["Origin", *["Accept, Origin"] * 2]
