import pytest

from tests.api.mcp.agents import Agents


@pytest.fixture
def agents():
    with Agents() as opened:
        yield opened


@pytest.fixture
def connect(api, agents):
    """Makes a key, and connects an agent with it over HTTP."""

    def with_key(label="scribe", mode="auto", **fields):
        return agents.over_http(api.with_key(label, **fields).key, app=api.client.app, mode=mode)

    return with_key


@pytest.fixture
def agent(connect):
    return connect()
