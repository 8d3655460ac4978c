"""What needs real processes and sockets: races, event streams, addresses and bodies that never end."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import islice

import pytest

from notestore.operations.writing import write
from tests.api.rest.imported import put_as_imported
from tests.support import ok, refused


@contextmanager
def events(api, after=None):
    headers = {"Authorization": f"Bearer {api.key}"} | (
        {} if after is None else {"Last-Event-ID": str(after)}
    )
    with api.client.stream("GET", f"/api/v0/workspaces/{api.workspace}/events", headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield parsed(response.iter_lines())


def parsed(lines):
    fields = {}
    for line in lines:
        if line:
            fields.update([line.split(": ", 1)])
        elif "data" in fields:
            event = json.loads(fields.pop("data"))
            assert fields.pop("id") == str(event["id"])
            yield event


def race(doors, request):
    with ThreadPoolExecutor(16) as threads:
        return list(threads.map(lambda number: request(doors[number % 2], number), range(16)))


def test_of_sixteen_writers_with_one_base_revision_one_wins(doors):
    doors[0].write("n", "start")
    responses = race(
        doors,
        lambda api, number: api.put("/notes/n", {"content": str(number), "baseRevision": 1, "reason": "r"}),
    )
    statuses = [response.status_code for response in responses]
    assert sorted(statuses) == [200] + [409] * 15
    assert doors[1].text("n") == str(statuses.index(200))


def test_racing_copies_of_one_request_make_one_change(doors):
    request = {"content": "x", "reason": "r", "idempotencyKey": "k"}
    responses = race(doors, lambda api, _: api.put("/notes/n", request))
    assert len({(response.status_code, response.text) for response in responses}) == 1
    assert sum("Idempotent-Replayed" in response.headers for response in responses) == 15
    assert len(doors[0].activity()) == 1


def test_the_rate_limit_counts_the_requests_to_all_workers(serve, key):
    server = serve("--workers", 2, env={"NOTESTORE_REQUESTS_PER_MINUTE": "1"})
    api = server.api(key)
    responses = race([api, api], lambda api, _: api.get("/notes", headers={"Connection": "close"}))
    assert sorted(response.status_code for response in responses) == [200] + [429] * 15


def test_characters_that_mean_something_in_a_url_are_ordinary_in_a_path(doors):
    api = doors[0]
    paths = ["50%", "a%20b", "a b", "a+b", "C#", "\U0001f4a1 idea", "می\u200cخواهم", "-rf", "a;b=c&d"]
    for path in paths:
        api.write(path, path)
        assert api.history(path)["path"] == path
    assert api.notes() == {path: path for path in paths}
    for path in ("a%0A", "a%FF", "a/%2E%2E/b", ""):
        url, headers = (
            f"/api/v0/workspaces/{api.workspace}/notes/{path}",
            {"Authorization": f"Bearer {api.key}"},
        )
        refused(
            api.client.put(url, json={"content": "", "reason": "r"}, headers=headers), 400, "invalid_path"
        )


def test_a_forwarded_address_counts_only_from_a_named_proxy(doors):
    for number, api in enumerate(doors[:2]):
        forwarded = {"X-Forwarded-For": "192.0.2.1, 203.0.113.9"}
        ok(api.put(f"/notes/{number}", {"content": "x", "reason": "r"}, headers=forwarded))
    assert [entry["context"]["ip"] for entry in doors[0].activity()] == ["203.0.113.9", "127.0.0.1"]


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (f"Content-Length: {32 * 1024 * 1024 + 1}", b"{"),
        ("Content-Type: text/markdown\r\nTransfer-Encoding: chunked", b"500000\r\n" + b"x" * 0x400001),
    ],
    ids=["declared", "chunked"],
)
def test_a_body_over_its_limit_is_refused_before_it_ends(doors, header, start):
    api = doors[0]
    request = f"PUT /api/v0/workspaces/{api.workspace}/notes/n?reason=r HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    with socket.create_connection(("127.0.0.1", api.client.base_url.port), timeout=120) as connection:
        connection.sendall(f"{request}Authorization: Bearer {api.key}\r\n{header}\r\n\r\n".encode() + start)
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_events_are_the_new_entries_of_every_process_without_their_context(doors):
    here, there, local = doors
    here.write("before", "x")
    with events(here) as stream:
        here.write("a", "x")
        there.write("b", "x")
        write(local, path="c", content="x", reason="r")
        heard = list(islice(stream, 3))
    entries = reversed(here.activity(limit=3))
    assert heard == [
        {name: value for name, value in each.items() if name not in ("context", "lines")} for each in entries
    ]


def test_events_continue_a_list_or_an_earlier_stream_with_no_gap_or_repeat(doors):
    here, there, local = doors
    here.write("listed", "x")
    as_of = ok(here.get("/notes"))["asOf"]
    paths = [f"{number:03}" for number in range(250)]
    put_as_imported(local, {f"{path}.md": b"x" for path in paths})
    with events(here, as_of) as stream:
        heard = list(islice(stream, 30))
    with events(there, heard[-1]["id"]) as stream:
        here.write("live", "x")
        heard += islice(stream, 221)
    assert [event["path"] for event in heard] == [*paths, "live"]


def test_an_id_that_was_never_issued_here_asks_for_a_resync(doors):
    refused(doors[0].get("/events", headers={"Last-Event-ID": "7"}), 410, "resync")
    refused(doors[0].get("/events", headers={"Last-Event-ID": "seven"}), 400, "invalid_request")


def test_revoking_a_key_in_one_process_ends_its_stream_in_another(doors):
    here, there, _ = doors
    reader = here.with_key("reader", role="read")
    with events(reader) as stream:
        ok(there.delete(f"/keys/{reader.prefix}"))
        there.write("after", "x")
        assert list(stream) == []
    refused(reader.get("/notes"), 401, "unauthorized")


def test_a_folder_key_hears_a_move_in_as_an_add_and_a_move_out_as_a_delete(doors):
    api = doors[0]
    with events(api.with_key("limited", folder="f")) as stream:
        api.write("hidden/a", "x")
        api.move("hidden/a", "f/a", 1)
        api.move("f/a", "hidden/b", 2)
        api.write("hidden/b", "y", 3)
        api.write("f/last", "x")
        heard = list(islice(stream, 3))
    assert [(each["op"], each["path"]) for each in heard] == [
        ("add", "f/a"),
        ("delete", "f/a"),
        ("add", "f/last"),
    ]
    assert "hidden" not in str(heard)


def test_a_reader_that_never_reads_holds_up_no_writer(doors):
    api, _, local = doors
    text = f"---\nlong: {'x' * 60_000}\n---\n".encode()
    with events(api):
        put_as_imported(local, {f"{number}.md": text for number in range(200)})
        assert [api.write("n", "x", base)["revision"] for base in range(5)] == [1, 2, 3, 4, 5]


def test_a_head_request_for_events_leaves_the_connection_usable(doors):
    api = doors[0]
    with closing(HTTPConnection("127.0.0.1", api.client.base_url.port, timeout=10)) as connection:
        for route in ("events", "notes"):
            url = f"/api/v0/workspaces/{api.workspace}/{route}"
            connection.request("HEAD", url, headers={"Authorization": f"Bearer {api.key}"})
            with connection.getresponse() as response:
                assert (response.status, response.read()) == (200, b"")
