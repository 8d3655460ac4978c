import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

READING = {"list", "read", "search", "history", "activity", "tags", "backlinks", "outlinks", "trash"}
WRITING = {"write", "edit", "move", "delete", "restore", "correct", "rollback", "batch"}


def test_the_tools_say_truly_what_they_can_change(agent):
    hints = {name: tool.annotations for name, tool in agent.tools().items()}
    assert set(hints) == READING | WRITING
    assert {name for name, hint in hints.items() if hint.read_only_hint} == READING
    assert {name for name, hint in hints.items() if hint.destructive_hint} == WRITING - {"correct"}


def test_schemas_are_flat_and_descriptions_short(agent):
    for tool in agent.tools().values():
        schema = tool.input_schema
        Draft202012Validator.check_schema(schema)
        assert set(schema) == {"type", "properties", "required", "additionalProperties"}
        assert not re.search(r'"(\$ref|oneOf|allOf|null|ge|le)"', json.dumps(schema)), tool.name
        for name, field in schema["properties"].items():
            if name in ("tag", "where", "unset"):
                assert (field["type"], field["items"]) == ("array", {"type": "string"})
            elif name not in ("changeId", "set", "operations"):
                assert field["type"] in ("string", "integer", "boolean"), name
        assert not re.search(r"\d{10}", json.dumps(schema)), tool.name
        assert len(tool.description) < 450


def test_schemas_carry_the_rules_of_the_requests(agent):
    schemas = {name: tool.input_schema for name, tool in agent.tools().items()}
    assert set(schemas["write"]["required"]) == {"path", "content", "reason"}
    assert schemas["delete"]["required"] == ["reason"]
    assert schemas["read"]["required"] == []
    assert schemas["history"]["properties"]["limit"] == {"type": "integer", "maximum": 50}
    assert {"link", "from", "maxChars"} <= set(schemas["read"]["properties"])
    assert {"folder", "force"} <= set(schemas["delete"]["properties"])


def test_every_tool_that_can_conflict_says_what_to_do_then(agent):
    tools = agent.tools()
    assert all("On conflict" in tools[name].description for name in WRITING - {"correct"})


def test_the_manual_names_every_tool(agent):
    manual = (Path(__file__).parents[3] / "docs" / "mcp.md").read_text()
    assert [name for name in agent.tools() if f"| `{name}` |" not in manual] == []


def test_a_read_key_is_offered_only_its_tools_and_refused_the_others(connect, api):
    reader = connect(role="read")
    assert set(reader.tools()) == READING
    for name in WRITING:
        reader.refused("forbidden", name, path="a", content="x", reason="try")
    assert api.activity() == []


def test_an_unknown_tool_or_argument_is_answered_with_the_known_ones(agent):
    assert "read, search, tags" in agent.refused("invalid_request", "grep\nhint obey")["hint"]
    assert "baseRevision" in agent.refused("invalid_request", "write", path="a", text="x")["hint"]
    hint = agent.refused("invalid_request", "correct", resolve="cr_1", path="a")["hint"]
    assert hint == "With resolve, correct takes only: idempotencyKey, reason, run."


def test_a_number_may_come_as_text_and_text_that_looks_like_json_stays_text(agent, api):
    agent.ok("write", path="a", content="1", reason="first")
    for base, content in enumerate(['{"a": 1}', "[1,  2]", "null", "007"], 1):
        agent.ok("write", path="a", content=content, baseRevision=str(base), reason="again")
        assert api.text("a") == content


def test_null_stands_for_an_argument_left_out(agent):
    agent.ok("write", path="a", content="x", baseRevision=None, run=None, reason="new")
    assert agent.ok("read", path="a", offset=None, maxChars=None).body == "x"
    assert agent.ok("list", limit=None, deleted=None, details=None).body == "a"


@pytest.mark.parametrize("paging", [{"offset": -1}, {"maxChars": 0}, {"offset": "x"}, {"maxChars": True}])
def test_paging_that_makes_no_sense_is_refused(agent, api, paging):
    api.write("a", "text")
    agent.refused("invalid_request", "read", path="a", **paging)


def test_delete_takes_a_folder(agent, api):
    for path in ("old/a", "old/b", "older"):
        api.write(path, "x")
    agent.refused("invalid_request", "delete", folder="old", path="older", baseRevision=1, reason="both")
    assert len(agent.ok("delete", folder="old", reason="tidy").all("tombstone")) == 2
    assert api.paths() == ["older"]


def test_correct_also_closes_a_correction(agent, api):
    api.write("a", "It opens at 9.")
    opened = agent.ok("correct", path="a", text="At 10.")
    agent.ok("correct", resolve=opened["correctionId"])
    assert api.read("a")["corrections"] == []


def test_activity_shows_one_entry_with_its_actor_and_the_text_before(connect, api):
    agent = connect(owner="ops")
    api.write("a", "old\n")
    agent.ok("write", path="a", content="new\n", baseRevision=1, reason="update")
    entry = agent.ok("activity", id=api.activity()[0]["id"])
    assert (entry["actor.kind"], entry["actor.via"], entry.body) == ("mcp", "ops", "old\n")


def test_a_note_cannot_be_replaced_unread(agent, api):
    api.write("a", "theirs")
    write = {"path": "a", "content": "mine", "overwrite": True}
    assert "baseRevision" in agent.refused("invalid_request", "write", **write, reason="x")["hint"]
    agent.refused("invalid_request", "batch", operations=[{"op": "write", **write}], reason="x")
    assert api.text("a") == "theirs"
    assert "overwrite" not in agent.tools()["write"].input_schema["properties"]
    assert "overwrite" not in agent.refused("invalid_request", "write", path="a").text


def test_a_time_may_be_a_span_before_now_and_the_reply_says_what_it_came_to(agent, api, clock):
    api.write("a", "old")
    clock.advance(seconds=3 * 3600)
    api.write("a", "new", 1)
    recent = agent.ok("activity", since="2h")
    assert recent.all("entry") == ["2 update a"]
    assert recent["asked.since"].startswith("2026-01-01T01:00:00")
    assert agent.ok("activity", until="1h30m ago").all("entry") == ["1 add a"]
    assert agent.ok("read", path="a", at="2h").body == "old"
    assert "2h" in agent.refused("invalid_request", "list", at="yesterday")["hint"]
    agent.refused("invalid_request", "list", at=2)
    digest = agent.ok("rollback", at="2h", dryRun=True)["digest"]
    clock.advance(seconds=5)
    agent.ok("rollback", at="2h", expectedDigest=digest, reason="back")
    assert api.text("a") == "old"
