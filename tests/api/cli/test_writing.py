import re
import subprocess
from pathlib import Path

import pytest

from tests.support import COMMAND

pytestmark = pytest.mark.usefixtures("both_ways")

LINES = "".join(f"line {number}\n" for number in range(1, 13))


def kept(output):
    return Path(re.search(r"Your text is kept in (.*)", output)[1]).read_text()


def test_text_goes_in_and_comes_out_byte_for_byte_in_any_locale(command):
    text = "\ufeff# café 北京\r\n\x1b[2J\x00 no end".encode()
    options = {"env": command.env | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}, "check": True}
    subprocess.run([*COMMAND, "write", "a/b"], input=text, capture_output=True, **options)
    assert subprocess.run([*COMMAND, "read", "a/b.md"], capture_output=True, **options).stdout == text


def test_a_note_is_replaced_only_with_its_revision_or_by_force(api, command):
    api.write("plan", "first")
    api.write("plan", "second", 1)
    refusal = command("write", "plan", stdin="mine", status=1).stderr
    assert "add --base 2" in refusal
    assert kept(refusal) == "mine"
    assert "give --base 2" in command("write", "plan", "--base", 1, stdin="mine", status=1).stderr
    assert api.text("plan") == "second"
    written = command.json("write", "plan", "-", "--base", 2, "-m", "why", "--run", "job", stdin="third")
    (entry,) = api.activity(run="job")
    assert (written["revision"], entry["reason"], entry["actor"]["id"]) == (
        3,
        "why",
        command.env.get("NOTESTORE_KEY", "local")[:12],
    )
    assert command("write", "plan", "--force", stdin="fourth").stdout == "Wrote plan, revision 4.\n"


def test_append_creates_the_note_and_then_adds_lines(api, command):
    command("write", "log", "--append", stdin="one")
    command("write", "log", "--append", stdin="two\n")
    assert api.text("log") == "one\ntwo\n"


def test_a_file_that_is_not_utf8_needs_a_mark_or_its_encoding_named(api, command, tmp_path):
    (file := tmp_path / "note.md").write_bytes("café".encode("cp1252"))
    assert "--encoding" in command("write", "a", file, status=1).stderr
    command("write", "a", file, "--encoding", "windows-1252")
    file.write_bytes("café".encode("utf-16"))
    command("write", "b", file)
    assert api.notes() == {"a": "café", "b": "café"}


def test_an_empty_pipe_does_not_blank_a_note(api, command):
    api.write("plan", "text")
    assert "no text on standard input" in command("write", "plan", "--force", status=1).stderr
    assert api.text("plan") == "text"


def test_endless_input_is_refused(api, command):
    assert "the limit for a note" in command("write", "a", "/dev/zero", status=1).stderr


def test_the_editor_changes_a_note_and_leaves_no_file(api, terminal, editor, tmp_path):
    api.write("plan", "one\r\ntwo")
    screen = terminal("write", "plan", env=editor("two", "2"))
    screen.type("\n")
    assert "Wrote plan, revision 2." in screen.finish()
    assert api.text("plan") == "one\r\n2"
    assert list((tmp_path / "tmp").iterdir()) == []


def test_an_editor_that_changes_nothing_writes_nothing(api, command):
    api.write("plan", "text")
    assert "Nothing was changed" in command("write", "plan", "--edit", env={"EDITOR": "true"}).stderr
    assert api.read("plan")["revision"] == 1


def test_a_path_that_will_be_refused_is_refused_before_the_editor_opens(api, terminal, editor):
    shown = terminal("write", "why?", env=editor("", "text")).finish(1)
    assert shown == "notestore: Windows could not check out why?.\nUse why- instead.\n"


def test_a_change_made_elsewhere_in_the_note_meanwhile_is_kept(api, terminal, editor):
    api.write("plan", LINES)
    screen = terminal("write", "plan", env=editor("line 2\n", "mine\n"))
    screen.wait_for("editing")
    api.edit("plan", 1, expect="line 12", replace="theirs")
    screen.type("\n")
    assert "both changes are kept" in screen.finish()
    assert api.text("plan") == LINES.replace("line 2\n", "mine\n").replace("line 12", "theirs")


@pytest.mark.parametrize(
    ("path", "meanwhile"),
    [
        ("plan", lambda api: api.edit("plan", 1, expect="line 2\n", replace="theirs\n")),
        ("plan", lambda api: api.remove("plan", 1)),
        ("new", lambda api: api.write("new", "theirs")),
    ],
    ids=["same line", "deleted", "created"],
)
def test_on_a_conflict_neither_text_is_lost(api, terminal, editor, path, meanwhile):
    api.write("plan", LINES)
    screen = terminal("write", path, env=editor("line 2\n" if path == "plan" else "", "mine\n"))
    screen.wait_for("editing")
    meanwhile(api)
    theirs = api.notes()
    screen.type("\n")
    shown = screen.finish(1)
    assert "mine\n" in kept(shown)
    assert "baseRevision" not in shown
    assert api.notes() == theirs


def test_an_editor_that_fails_writes_nothing_and_its_text_is_kept(api, terminal, editor):
    screen = terminal("write", "plan", env=editor("", "typed", status=3))
    screen.type("\n")
    assert kept(screen.finish(1)) == "typed"
    assert api.notes() == {}


def test_writing_to_an_attachments_path_makes_no_note_that_would_hide_it(api, command):
    assert api.put("/files/data.csv", content=b"a,b\n", reason="test").status_code == 201
    assert "data.csv is an attachment" in command("write", "data.csv", stdin="c,d\n", status=1).stderr
    assert api.paths() == []
    command("write", "data.csv.md", stdin="About the data.")
    assert api.notes() == {"data.csv": "About the data."}


def test_an_appended_file_leaves_its_byte_order_mark_behind(api, command):
    api.write("log", "one\n")
    command("write", "log", "--append", stdin="\ufefftwo\n")
    assert api.text("log") == "one\ntwo\n"
