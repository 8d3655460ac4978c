import json
import queue
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from notestore.jobs.loops import running
from notestore.webhooks.delivery import deliver


class Call(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def payload(self):
        return json.loads(self.body)

    @property
    def entry(self):
        return self.payload["data"]["id"]


class Receiver(ThreadingHTTPServer):
    """Answers with the statuses in `answers`, then with 204. It holds each answer while `awake` is clear."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        self.calls = queue.SimpleQueue()
        self.answers = []
        self.headers = {}
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def take(self, count):
        return [self.calls.get(timeout=60) for _ in range(count)]

    def handle_error(self, request, client_address):
        """A sender that is stopped or killed drops its connection."""

    def close(self):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status = self.server.answers.pop(0) if self.server.answers else 204
        holding = not self.server.awake.is_set()
        self.server.calls.put(Call(self.path, dict(self.headers), body))
        if holding:
            self.server.awake.wait()
        self.send_response(status)
        for name, value in (self.server.headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def access(store, key):
    """The operator's, who may name any address."""
    return store.access("default")


@pytest.fixture
def listen():
    with ExitStack() as receivers:

        def start(tls=None):
            receivers.callback((started := Receiver(tls)).close)
            return started

        yield start


@pytest.fixture
def receiver(listen):
    return listen()


@pytest.fixture
def delivering(store):
    """Runs the server's loop for as long as a `with` lasts."""
    return lambda: running(store, [deliver])
