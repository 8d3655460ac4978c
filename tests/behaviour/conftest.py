"""Every test in this folder runs four times: against the library, local and connected, REST and MCP."""

from contextlib import ExitStack

import pytest

import notestore
from notestore.library.local import LocalClient
from tests.api.mcp.agents import Agents
from tests.behaviour.doors import Library, Mcp, Notes, Rest
from tests.library.serving import serving


@pytest.fixture(params=["library", "connect", "rest", "mcp"])
def notes_for(request, store, api):
    """Makes a key, and opens the door under test with it."""
    with ExitStack() as held:

        def with_key(label, **fields):
            keyed = api.with_key(label, **fields)
            match request.param:
                case "library":
                    door = Library(notestore.Notes(LocalClient(store.authenticate(keyed.key))))
                case "connect":
                    url = held.enter_context(serving(store))
                    door = Library(held.enter_context(notestore.connect(url, keyed.key)))
                case "rest":
                    door = Rest(keyed)
                case "mcp":
                    door = Mcp(held.enter_context(Agents()).over_http(keyed.key, app=api.client.app))
            return Notes(door, keyed.prefix)

        yield with_key


@pytest.fixture
def notes(notes_for):
    return notes_for("planner")


@pytest.fixture
def other(notes_for):
    return notes_for("scribe")
