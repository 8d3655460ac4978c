import pytest

pytestmark = pytest.mark.usefixtures("both_ways")

NOTE = "# Plan\n## Budget\nten\n\n## Dates\nsoon\n"


def test_fields_are_set_as_typed_and_the_rest_stays(api, command):
    api.write("plan", "---\n# why\nold: 1\n---\ntext\n")
    typed = [
        "n=2",
        "done=true",
        "version=1.10",
        "zip=012",
        "see=[[a]]",
        'tags=["a"]',
        'text="2"',
        "t=a: #b=c",
    ]
    done = command("edit", "plan", *(f"--set={each}" for each in typed), "--unset", "old", "--unset", "odl")
    assert done.stderr == "There was no field odl.\n"
    assert api.read("plan")["fields"] == {
        "n": 2,
        "done": True,
        "version": "1.10",
        "zip": "012",
        "see": "[[a]]",
        "tags": ["a"],
        "text": "2",
        "t": "a: #b=c",
    }
    assert "# why\n" in api.text("plan")
    assert "is not JSON" in command("edit", "plan", "--set", "tags=[a, b]", status=1).stderr


def test_a_section_is_added_to_freely_and_replaced_only_by_someone_who_has_read_it(api, command):
    api.write("plan", NOTE)
    command("edit", "plan", "--section", "Budget", "--append", "more")
    assert "--base" in command("write", "plan", "--section", "Budget", stdin="none\n", status=1).stderr
    assert "--base" in command("edit", "plan", "--section", "Budget", "--replace", "none", status=1).stderr
    command("write", "plan", "--section", "Budget", "--base", 1, stdin="none\n", status=1)
    command("write", "plan", "--section", "Dates", "--base", 1, stdin="## Dates\nlater\n")
    command("edit", "plan", "--expect", "ten", "--replace", "nine")
    assert api.text("plan") == "# Plan\n## Budget\nnine\nmore\n\n## Dates\nlater\n"


def test_the_editor_opens_one_section_with_its_heading(api, terminal, editor):
    api.write("plan", NOTE)
    screen = terminal("write", "plan", "--section", "Budget", env=editor("Budget\nten\n\n", "Costs\nnine"))
    screen.wait_for("editing")
    api.edit("plan", append="theirs\n")
    screen.type("\n")
    screen.finish()
    assert api.text("plan") == NOTE.replace("Budget\nten\n\n", "Costs\nnine\n") + "theirs\n"


def test_merge_keeps_both_changes_or_shows_the_words_that_clash(api, command):
    api.write("plan", "We sail on Monday.\nBring tea.\n")
    api.with_key("agent").edit("plan", 1, expect="Monday", replace="Friday")
    clash = command(
        "write", "plan", "--base", 1, "--merge", stdin="We sail on Sunday.\nBring tea.\n", status=1
    )
    assert "  yours   We sail on Sunday.\n  now     We sail on Friday.\n" in clash.stderr
    command("write", "plan", "--base", 1, "--merge", stdin="We sail on Monday.\nBring rum.\n")
    assert api.text("plan") == "We sail on Friday.\nBring rum.\n"


def test_move_says_whose_links_it_updated_unless_told_to_leave_them(api, command):
    api.write("plan", "text")
    api.write("index", "[[plan]]")
    assert command("move", "plan", "roadmap").stdout.endswith("Updated the links in 1 note:\n  index\n")
    command("move", "roadmap", "route", "--no-update-links")
    assert api.text("index") == "[[roadmap]]"


def test_rules_are_added_one_by_one_and_a_move_out_from_under_one_needs_force(api, command):
    api.write("handbook/a", "text")
    command("settings", "--read-only-path", "handbook/", "--language", "german")
    done = command("settings", "--read-only-path", "to-come", "--read-only-field", "owner")
    assert done.stdout.splitlines() == [
        *("language\tgerman", "read-only path\thandbook", "read-only path\tto-come", "read-only field\towner")
    ]
    assert "There is no note or folder to-come" in done.stderr
    refusal = command("move", "handbook", "book", status=1).stderr
    assert "rule for handbook does not follow" in refusal
    assert "add --force" in refusal
    assert "rule for handbook does not follow" in command("move", "handbook", "book", "--force").stderr
    assert "no read-only rule" in command("settings", "--writable-path", "book", status=1).stderr
    assert command.json("settings", "--writable-path", "handbook")["readOnlyPaths"] == ["to-come"]
