"""Sections, fields, merging, and the guardrails for agents."""

from dataclasses import replace

import pytest

from notestore.errors import Guardrail
from notestore.operations.moving import delete_folder
from notestore.operations.writing import write
from tests.support import ok, refused

NOTE = "---\na: 1\n---\n# Trip\n\nintro\n\n## Plan\n\nold\n\n### Notes\nsub\n\n## Costs\n### Notes\n- 1\n"


def edit(api, base=1, **fields):
    return api.patch("/notes/n", {"baseRevision": base, "reason": "test", **fields})


def put(api, content, base, **fields):
    return api.put("/notes/n", {"content": content, "baseRevision": base, "reason": "test", **fields})


def test_the_outline_names_each_section_so_that_it_can_be_read_alone(api):
    api.write("n", NOTE)
    note = api.read("n", outline=True)
    assert note["content"] == ""
    assert [(each["section"], each["level"], each["line"]) for each in note["outline"]] == [
        ("Trip", 1, 4),
        ("Plan", 2, 8),
        ("Plan > Notes", 3, 12),
        ("Costs", 2, 15),
        ("Costs > Notes", 3, 16),
    ]
    assert [len(api.text("n", section=each["section"])) for each in note["outline"]] == [
        each["chars"] for each in note["outline"]
    ]
    assert api.text("n", section="## Plan") == "## Plan\n\nold\n\n### Notes\nsub\n\n"
    assert api.text("n", section="## Costs > ### notes", offset=10) == "- 1\n"


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("## A\nold\n## B\nb", {"replace": "new"}, "## A\nnew\n## B\nb"),
        ("## A\n\nold\n\n## B\n", {"replace": "## A\nnew\n"}, "## A\n\nnew\n\n## B\n"),
        ("## 🚀 <b>A</b>\nold\n", {"replace": "new"}, "## 🚀 <b>A</b>\nnew\n"),
        ("\ufeff## A\r\nold\r\n\r\n## B", {"replace": "x\ny"}, "\ufeff## A\r\nx\r\ny\r\n\r\n## B"),
        ("A\n-\nold\n## B\n", {"replace": ""}, "A\n-\n## B\n"),
        ("## A\nB\n-\n", {"replace": "new"}, "## A\nnew\n\nB\n-\n"),
        ("## A", {"replace": "new"}, "## A\nnew"),
        ("## A\n- 1\n\n## B\n", {"append": "- 2"}, "## A\n- 1\n- 2\n\n## B\n"),
        ("## A\n\n## B\n", {"append": "## A\n- 1"}, "## A\n- 1\n\n## B\n"),
        ("## A\n### C\n1", {"append": "### D\n2"}, "## A\n### C\n1\n### D\n2"),
        ("## B\nx\n## A\nx\n", {"expect": "x", "replace": "y"}, "## B\nx\n## A\ny\n"),
    ],
)
def test_a_section_is_changed_in_place(api, text, fields, expected):
    api.write("n", text)
    ok(edit(api, section="A", **fields))
    assert api.text("n") == expected


def test_a_section_that_is_read_and_sent_back_changes_nothing(api):
    api.write("n", NOTE)
    for base, name in enumerate(["Trip", "Plan", "Costs > Notes"], 1):
        ok(edit(api, base, section=name, replace=api.text("n", section=name)))
    assert api.text("n") == NOTE


@pytest.mark.parametrize(
    ("text", "new", "headings"),
    [
        ("# X\n## A\n# Y\n## A\n", "new", ["X", "X > A", "Y", "Y > A"]),
        ("# X\n```\n## A\n```\n", "new", ["X"]),
        ("## A\n## B\n", "```\nopen", None),
    ],
)
def test_a_section_that_is_missing_or_doubled_or_would_swallow_the_next_is_refused(api, text, new, headings):
    api.write("n", text)
    error = refused(edit(api, section="A", replace=new), 400, "invalid_request")
    assert (error["details"].get("headings"), api.read("n")["revision"]) == (headings, 1)


def test_edits_to_other_sections_and_fields_are_kept_and_to_the_same_ones_conflict(api):
    api.write("n", NOTE)
    ok(edit(api, section="Costs", replace="free", set={"a": 2}))
    assert ok(edit(api, section="Plan", replace="new", set={"b": 3}))["rebased"]
    for fields in ({"section": "Costs", "replace": "dear"}, {"set": {"a": 5}}, {"unset": ["a"]}):
        refused(edit(api, **fields), 409, "conflict")
    assert api.text("n") == "---\na: 2\nb: 3\n---\n# Trip\n\nintro\n\n## Plan\n\nnew\n\n## Costs\nfree\n"


def test_fields_are_not_set_in_front_matter_that_does_not_parse(api):
    api.write("n", "---\ntitle: Fwd: hints\n---\n")
    assert refused(edit(api, set={"a": 1}), 400, "invalid_request")["details"]["fieldsError"]["line"] == 2


def test_unsetting_a_field_that_is_not_there_says_so(api):
    api.write("n", NOTE)
    assert ok(edit(api, unset=["a", "b"]))["warnings"] == ["There was no field b."]


@pytest.mark.parametrize(
    ("yaml", "cause"), [("title: Fwd: hints", "colon"), ("date: {{date}}", "quotes"), ("\t- item", "tab")]
)
def test_front_matter_that_does_not_parse_is_named_by_the_write_and_by_every_read(api, yaml, cause):
    text = f"---\na: 1\nlist:\n{yaml}\n---\n"
    error = api.write("n", text)["fieldsError"]
    assert (error["line"], cause in error["cause"]) == (4, True)
    operations = [{"op": "write", "path": "m", "content": text}]
    [in_batch] = ok(api.post("/batch", {"operations": operations, "reason": "test"}))["notes"]
    assert [each["fieldsError"] for each in (api.read("n"), api.edit("n", append="x"), in_batch)] == [
        error
    ] * 3


def test_append_with_create_makes_the_note_once(api):
    refused(edit(api, None, append="one"), 404, "not_found")
    replies = [api.edit("n", append=line, create=True) for line in ("one", "two")]
    assert ([each["revision"] for each in replies], api.text("n")) == ([1, 2], "one\ntwo")


def test_overwrite_replaces_whatever_is_there(api):
    assert [api.write("n", text, overwrite=True)["revision"] for text in ("one", "two")] == [1, 2]
    refused(put(api, "three", 2, overwrite=True), 400, "invalid_request")


def test_a_stale_write_with_merge_keeps_both_changes_or_says_who_changed_the_same_words(api):
    api.write("n", "Monday\n\nhotel\n\ncoat\n")
    api.with_key("editor", role="write").write("n", "Friday\n\nhotel\n\ncoat\n", 1, reason="new date")
    assert ok(put(api, "Monday\n\nhotel\n\nhat\n", 1, merge=True))["merged"]
    error = refused(put(api, "Sunday\n\nhotel\n\ncoat\n", 1, merge=True), 409, "conflict")
    [hunk] = error["details"]["hunks"]
    assert [hunk[name].strip() for name in ("base", "yours", "current")] == ["Monday", "Sunday", "Friday"]
    assert (hunk["revision"], hunk["label"], hunk["reason"]) == (2, "editor", "new date")
    assert api.text("n") == "Friday\n\nhotel\n\nhat\n"
    assert not ok(put(api, "other", 3, merge=True))["merged"]


def test_merge_does_not_reach_across_a_delete(api):
    api.write("n", "one\n")
    api.remove("n", 1)
    refused(put(api, "one\ntwo\n", 1, merge=True), 409, "conflict")
    api.write("n", "another text\n", 2)
    refused(put(api, "one\ntwo\n", 1, merge=True), 409, "conflict")


@pytest.fixture
def agent(access):
    return replace(access, caller=access.caller._replace(actor=access.caller.actor._replace(kind="mcp")))


def test_an_agent_needs_force_to_cut_a_long_note_to_under_half(api, agent):
    api.write("n", text := "A line of text.\n" * 2000)
    with pytest.raises(Guardrail):
        write(agent, path="n", content=text[:500], base_revision=1, reason="test")
    write(agent, path="n", content=text[:16_000], base_revision=1, reason="test")
    write(agent, path="n", content=text[:5000], base_revision=2, force=True, reason="test")
    api.write("n", text[:2000], 3)
    assert write(agent, path="n", content="", base_revision=4, reason="test").revision == 5


def test_an_agent_needs_force_to_delete_a_folder_of_over_twenty_notes(api, agent):
    paths = [f"{folder}/{number}" for folder, count in (("a", 20), ("b", 21)) for number in range(count)]
    operations = [{"op": "write", "path": path, "content": ""} for path in paths]
    ok(api.post("/batch", {"operations": operations, "reason": "test"}))
    assert len(delete_folder(agent, folder="a", reason="test").notes) == 20
    with pytest.raises(Guardrail):
        delete_folder(agent, folder="b", reason="test")
    assert len(delete_folder(agent, folder="b", force=True, reason="test").notes) == 21


@pytest.mark.parametrize(
    ("heading", "same", "other"),
    [("✅ Tasks", "tasks", "❌ Tasks"), ("⚠️ 1.2 Risks", "1.2 risks:", "1-2 Risks"), ("काम!", "काम", "कीम")],
)
def test_a_name_may_leave_out_a_headings_signs_but_not_have_others(api, heading, same, other):
    api.write("n", f"## {heading}\nold\n")
    refused(edit(api, section=other, replace="wrong"), 400, "invalid_request")
    ok(edit(api, section=same, replace="new"))
    assert api.text("n") == f"## {heading}\nnew\n"


def test_a_rule_that_is_appended_to_a_section_makes_no_heading_of_the_text_above(api):
    api.write("n", "## Log\r\nMonday\r\n## End\r\n")
    ok(edit(api, section="Log", append="---\nTuesday"))
    assert api.text("n") == "## Log\r\nMonday\r\n\r\n---\r\nTuesday\r\n## End\r\n"


@pytest.mark.parametrize("text", ["---\na: 1\ntext\n", "\n---\na: 1\n---\n"])
def test_front_matter_that_is_left_open_or_starts_late_does_not_get_a_second_above_it(api, text):
    api.write("n", text)
    refused(edit(api, set={"a": 2}), 400, "invalid_request")
    assert api.text("n") == text
