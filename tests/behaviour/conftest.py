"""Every test here runs against the library, local and connected, REST, MCP, and REST on a cluster."""

from contextlib import ExitStack

import pytest

import notestore
from notestore.library.local import LocalClient
from tests.api.mcp.agents import Agents
from tests.behaviour.doors import Library, Mcp, Notes, Rest
from tests.library.serving import serving


@pytest.fixture(params=["library", "connect", "rest", "mcp", "cluster"])
def way_in(request):
    return request.param


@pytest.fixture
def on_cluster(way_in, on_cluster):
    return on_cluster or way_in == "cluster"


@pytest.fixture
def notes_for(way_in, store, api):
    """Makes a key, and opens the door under test with it."""
    with ExitStack() as held:

        def with_key(label, **fields):
            keyed = api.with_key(label, **fields)
            match way_in:
                case "library":
                    door = Library(notestore.Notes(LocalClient(store.authenticate(keyed.key))))
                case "connect":
                    url = held.enter_context(serving(store))
                    door = Library(held.enter_context(notestore.connect(url, keyed.key)))
                case "rest" | "cluster":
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
