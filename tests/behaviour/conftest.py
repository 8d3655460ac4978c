"""Every test in this folder runs three times: against the library, REST and MCP."""

from contextlib import ExitStack

import pytest

from tests.api.mcp.agents import Agents
from tests.behaviour.doors import Library, Mcp, Notes, Rest


@pytest.fixture(params=["library", "rest", "mcp"])
def notes_for(request, store, api):
    """Makes a key, and opens the door under test with it."""
    with ExitStack() as held:

        def with_key(label, **fields):
            keyed = api.with_key(label, **fields)
            match request.param:
                case "library":
                    door = Library(store.authenticate(keyed.key))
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
