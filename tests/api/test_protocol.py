"""A reply's head is held back for its body, and must never be left waiting."""

import re
import socket
import struct
import sys
from urllib.parse import urlsplit

import pytest

from notestore.operations.writing import write

DATA_SEGMENTS_IN = 152
"""Its offset in Linux's struct tcp_info."""


@pytest.fixture
def ask(serve, access, key):
    write(access, path="a", content="the text", reason="test")
    with socket.create_connection(("127.0.0.1", urlsplit(serve().url).port), timeout=60) as connection:

        def encoded(method, header, body):
            start = f"{method} /api/v0/workspaces/-/notes/a HTTP/1.1\r\nAuthorization: Bearer {key}"
            return f"{start}\r\n{header}\r\n\r\n{body}".encode()

        def ask(method, *headers, then=()):
            first = method, "\r\n".join(["Host: localhost", *headers]), ""
            connection.sendall(b"".join(encoded(*each) for each in (first, *then)))
            return connection

        yield ask


@pytest.mark.skipif(sys.platform != "linux", reason="counts packets as Linux does")
def test_a_small_reply_is_one_packet(ask):
    connection, reply = ask("GET"), b""
    while not reply.endswith(b"}"):
        reply += connection.recv(4096)
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
    assert b"the text" in reply
    assert struct.unpack_from("I", info, DATA_SEGMENTS_IN) == (1,)


def test_a_head_that_no_body_follows_is_sent(ask):
    assert ask("HEAD").recv(4096).startswith(b"HTTP/1.1 200")
    assert ask("PUT", "Expect: 100-continue", "Content-Length: 2").recv(4096).startswith(b"HTTP/1.1 100")


def test_a_head_is_sent_before_its_connection_closes(ask):
    assert ask("HEAD", "Connection: close").recv(4096).startswith(b"HTTP/1.1 200")


def test_a_read_that_is_sent_behind_a_write_sees_it(ask):
    body = '{"content": "newer", "baseRevision": 1, "reason": "test"}'
    replies = b""
    connection = ask(
        "GET", then=[("PUT", f"Content-Length: {len(body)}", body), ("GET", "Connection: close", "")]
    )
    while piece := connection.recv(4096):
        replies += piece
    assert re.findall(rb'"content":"([^"]*)"', replies) == [b"the text", b"newer"]
