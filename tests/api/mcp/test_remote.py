"""`notestore mcp --url`: standard input and output here, the notes on a server."""

import pytest

from tests.api.mcp.test_tools import READING
from tests.support import Command, ok


@pytest.fixture
def elsewhere(tmp_path):
    """The command on a machine that has no data folder."""
    yield (command := Command(tmp_path / "none"))
    assert not command.data.exists()


def test_it_is_an_agent_with_its_keys_rights(key, serve, agents, elsewhere):
    server = serve()
    api = server.api(key)
    api.write("private", "secret")
    api.write("team/long", text := "# Top\n\n" + "A line.\n" * 500 + "\nThe end. ^last\n")
    scribe = api.with_key("scribe", folder="team", owner="ops")
    elsewhere.env |= {"NOTESTORE_KEY": scribe.key, "NOTESTORE_URL": server.url}
    agent = agents.over_stdio(elsewhere)
    assert "team/" in agent.client.instructions

    write = {"path": "team/a", "content": "[[long]]\n", "reason": "new", "idempotencyKey": "k"}
    first = agent.ok("write", **write)
    assert first["run"] in agent.client.instructions
    [entry] = api.activity(limit=1)
    assert entry["actor"] == {"kind": "mcp", "id": scribe.prefix, "name": "scribe", "via": "ops"}
    assert entry["run"] == first["run"]
    agent.ok("edit", path="team/a", append="More.\n", reason="add")
    assert agents.over_stdio(elsewhere).ok("write", **write).lines == first.lines

    agent.refused("guardrail", "write", path="team/long", content="short", baseRevision=1, reason="x")
    agent.refused("forbidden", "read", path="private")
    assert (
        "+More."
        in agent.refused("conflict", "write", **write | {"idempotencyKey": None}, baseRevision=1).body
    )
    assert "".join(page.body for page in agent.pages("read", path="team/long", maxChars=3000)) == text
    assert agent.ok("read", link="[[long#^last]]").body.startswith("The end.")
    assert len(agent.ok("activity", since="2h").all("entry")) == 3
    step = {"op": "edit", "path": "team/a", "baseRevision": 2, "set": {"due_at": None}}
    agent.ok("batch", operations=[step], reason="set")
    assert api.read("team/a")["fields"] == {"due_at": None}
    agent.ok("rollback", run=first["run"], reason="undo")
    assert api.paths() == ["private", "team/long"]

    ok(api.delete(f"/keys/{scribe.prefix}"))
    agent.refused("unauthorized", "list")


def test_it_offers_what_the_key_may_do_and_refuses_what_it_cannot_honour(key, serve, agents, elsewhere):
    server = serve()
    assert "NOTESTORE_KEY" in elsewhere("mcp", "--url", server.url, status=1).stderr
    elsewhere.env["NOTESTORE_KEY"] = server.api(key).with_key("reader", role="read").key
    assert set(agents.over_stdio(elsewhere, "--url", server.url).tools()) == READING
    for option, value in {"--role": "read", "--folder": "team", "--label": "x"}.items():
        done = elsewhere("mcp", "--url", server.url, option, value, status=1)
        assert (option in done.stderr, done.stdout) == (True, "")
