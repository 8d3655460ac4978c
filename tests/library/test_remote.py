import io
import logging
import random
import socket
import threading
from itertools import count

import pytest

import notestore
from tests.library.serving import once


@pytest.fixture
def notes(network, key):
    with notestore.connect(network.url, key) as connected:
        yield connected


def test_a_write_whose_reply_is_lost_is_made_once(notes, network):
    notes.write("log", "one\n", reason="test")
    network.on_reply = once(lambda piece: True)
    assert notes.edit("log", append="two\n", reason="test").revision == 2
    assert network.on_reply.fired
    assert notes.read("log").content == "one\ntwo\n"


def test_an_upload_whose_reply_is_lost_is_made_once(notes, network):
    network.on_reply = once(lambda piece: True)
    assert notes.upload("a.png", b"bytes", reason="test").revision == 1
    assert network.on_reply.fired


def test_a_key_whose_reply_is_lost_is_made_once(notes, network):
    network.on_reply = once(lambda piece: True)
    made = notes.create_key("agent")
    assert [key.prefix for key in notes.list_keys().items if key.label == "agent"] == [made.prefix]


def test_a_request_that_cannot_be_repeated_safely_is_not(notes, network):
    network.on_reply = once(lambda piece: True)
    with pytest.raises(notestore.Unreachable):
        notes.change_settings(read_only_paths=["a"])


def test_a_download_goes_on_after_a_cut_with_the_revision_that_it_began(notes, network, api):
    content = random.Random(1).randbytes(2_000_000)
    notes.upload("a.bin", content, reason="test")
    pieces = count()

    def replace_midway(piece):
        return (
            next(pieces) == 10
            and api.put("/files/a.bin", content=b"new", baseRevision=1, reason="x").is_success
        )

    network.on_reply = once(replace_midway)
    assert notes.download("a.bin").content == content
    assert network.on_reply.fired


def test_events_go_on_after_a_cut_with_no_gap_or_repeat(notes, network, api):
    events = notes.events()
    api.write("first", "text")
    assert next(events).path == "first"
    network.cut()
    api.write("second", "text")
    assert next(events).path == "second"


def test_events_end_with_the_reason_when_the_key_is_revoked(notes, url):
    made = notes.create_key("agent")
    with notestore.connect(url, made.key) as agent:
        events = agent.events()
        notes.write("first", "text", reason="test")
        next(events)
        notes.revoke_key(made.prefix)
        with pytest.raises(notestore.Unauthorized):
            next(events)


def test_a_server_that_is_away_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with (
            notestore.connect(url, "key", retry_seconds=0.2) as notes,
            pytest.raises(notestore.Unreachable, match=url),
        ):
            notes.list()


def test_an_address_with_another_path_is_not_an_empty_workspace(url, key):
    with (
        notestore.connect(f"{url}/other", key, retry_seconds=0) as notes,
        pytest.raises(notestore.NotestoreError),
    ):
        notes.list()


def test_the_key_is_in_no_log_error_or_repr(url, key, caplog):
    caplog.set_level(logging.DEBUG)
    with notestore.connect(url, f"{key}\n") as notes:
        notes.write("plan", "text", reason="test")
        shown = repr(vars(notes.client))
    for arguments in ((key, url), (url, f"{key}\nmore"), (url.replace("//", f"//me:{key}@"), key)):
        with pytest.raises(notestore.NotestoreError) as raised:
            notestore.connect(*arguments)
        shown += f"{raised.value!r} {raised.value.hint}"
    assert "PUT" in caplog.text
    assert key not in shown + caplog.text


def test_closing_ends_a_wait_for_events_though_the_server_says_nothing_more(notes, network, api):
    events, released = notes.events(), threading.Event()
    api.write("plan", "text")
    assert next(events).path == "plan"
    network.on_reply = lambda piece: not released.wait(60)
    (waiting := threading.Thread(target=list, args=(events,), daemon=True)).start()
    waiting.join(0.2)
    notes.close()
    waiting.join(20)
    is_still_waiting = waiting.is_alive()
    released.set()
    assert not is_still_waiting


@pytest.mark.parametrize("body", ["photo.png", io.StringIO("text")])
def test_an_upload_of_what_is_not_bytes_is_refused(notes, body):
    with pytest.raises(notestore.InvalidRequest, match="neither bytes nor a binary file"):
        notes.upload("a.png", body, reason="test")
