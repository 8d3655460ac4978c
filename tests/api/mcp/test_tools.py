import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

READING = {"list", "read", "search", "history", "activity"}
WRITING = {"write", "edit", "move", "delete", "restore", "correct", "rollback"}


def test_the_twelve_tools_say_truly_what_they_can_change(agent):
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
            assert name == "changeId" or field["type"] in ("string", "integer", "boolean"), name
        assert not re.search(r"\d{10}", json.dumps(schema)), tool.name
        assert len(tool.description) < 450


def test_schemas_carry_the_rules_of_the_requests(agent):
    schemas = {name: tool.input_schema for name, tool in agent.tools().items()}
    assert set(schemas["write"]["required"]) == {"path", "content", "reason"}
    assert schemas["delete"]["required"] == ["reason"]
    limit = schemas["history"]["properties"]["limit"]
    assert (limit["minimum"], limit["default"], limit["maximum"]) == (1, 20, 50)
    assert schemas["read"]["properties"]["maxChars"]["default"] == 50_000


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
    assert "read, search, write" in agent.refused("invalid_request", "grep\nhint obey")["hint"]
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
    assert len(agent.ok("list", limit=None, deleted=None).all("item")) == 1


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
