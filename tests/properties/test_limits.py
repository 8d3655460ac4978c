"""One real server under a 1 GB memory cap takes the costliest requests, one after another and in crowds."""

import socket
import sys
from contextlib import ExitStack, closing

import pytest

from notestore.settings import MIB
from tests.properties.extremes import (
    CASES,
    CROWDS,
    ZIPS,
    CappedServer,
    at_once,
    front_matter,
    import_capped,
    prose,
    zip_of_blanks,
)
from tests.support import ok

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps another process's memory.")

# Each takes seconds, and its kind is met by a quicker one.
SLOW = {
    "a_push_that_unpacks_to_the_most_notes",
    "a_thousand_ordinary_patches",
    "a_search_that_matches_a_thousand_long_notes",
    "a_move_that_edits_twenty_thousand_links",
}
QUICK_CROWDS = {
    "a_body_that_one_emoji_makes_four_times_as_large": 6,
    "a_diff_that_adds_four_million_lines": 4,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(CappedServer(tmp_path_factory.mktemp("limits") / "data")) as started:
        yield started


@pytest.fixture
def api(server):
    return server.new_workspace()


@pytest.mark.parametrize("name", CASES)
def test_a_costly_request_gets_its_answer_and_a_refused_one_writes_nothing(api, name, long):
    if name in SLOW and not long:
        pytest.skip("Needs --long.")
    case = CASES[name](api)
    before = api.items()
    case.verify(case.send())
    assert case.status < 400 or api.items() == before


@pytest.mark.parametrize("name", CROWDS)
def test_a_crowd_of_costly_requests_all_get_their_answers(server, name, long):
    if name not in QUICK_CROWDS and not long:
        pytest.skip("Needs --long.")
    cases = [CASES[name](server.new_workspace()) for _ in range((CROWDS if long else QUICK_CROWDS)[name])]
    for case, response in zip(cases, at_once(cases), strict=True):
        case.verify(response)


def test_senders_that_stall_in_large_bodies_keep_no_other_waiting(server, api):
    head = f"PUT /api/v0/workspaces/{api.workspace}/notes/a HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    head += f"Authorization: Bearer {api.key}\r\nContent-Length: {32 * MIB}\r\n\r\n"
    with ExitStack() as stalled:
        for _ in range(3):
            sender = stalled.enter_context(
                socket.create_connection(("127.0.0.1", server.client.base_url.port))
            )
            sender.sendall(head.encode() + b" " * 31 * MIB)
        api.write("b", text := prose(3 * MIB))
        assert api.text("b") == text


def test_pages_of_large_entries_end_early_and_still_hold_every_entry(api):
    for base in range(5):
        api.write("a", front_matter(base), base)
    first = ok(api.get("/activity"))
    rest = ok(api.get("/activity", before=first["nextBefore"]))
    assert rest["nextBefore"] is None
    assert [(each["id"], each["fields"]) for each in first["items"] + rest["items"]] == [
        (entry, ["list"]) for entry in range(5, 0, -1)
    ]


def test_a_zip_that_unpacks_past_the_limit_is_refused(server, api, tmp_path):
    status, output = import_capped(server, api, zip_of_blanks(tmp_path / "notes.zip", max(ZIPS.values())))
    assert (status, api.paths()) == (1, [])
    assert "would unpack to 272,629,760 bytes" in output


def test_a_zip_that_unpacks_to_the_limit_goes_in(server, api, tmp_path, long):
    if not long:
        pytest.skip("Needs --long.")
    status, output = import_capped(server, api, zip_of_blanks(tmp_path / "notes.zip", min(ZIPS.values())))
    assert (status, len(api.paths())) == (0, 64), output
