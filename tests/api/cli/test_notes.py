import shlex
import subprocess

import pytest

from notestore.operations.batch import batch
from tests.support import COMMAND, git, ok

pytestmark = pytest.mark.usefixtures("both_ways")

NASTY = "\x1b]0;title\x07[red]\u202e"


def rows(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def test_ls_goes_through_every_page_and_stops_quietly_when_its_reader_leaves(access, command):
    paths = [f"{'long-' * 20}/{number:04}" for number in range(1200)]
    for part in (paths[:600], paths[600:]):
        batch(
            access, operations=[{"op": "write", "path": path, "content": "x"} for path in part], reason="test"
        )
    assert [row[:3] for row in rows(command("ls"))] == [[path, "1", "1"] for path in paths]
    assert [item["path"] for item in command.json("ls", "-n", 1001)["items"]] == paths[:1001]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "ls"], env=command.env, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ls_and_read_look_into_the_past(api, command, clock):
    api.write("a/gone", "old text")
    api.write("b", "other")
    then = clock.mark()
    api.remove("a/gone", 1)
    assert [row[0] for row in rows(command("ls", "a", "--at", then))] == ["a/gone"]
    assert [row[0] for row in rows(command("ls", "--deleted"))] == ["a/gone"]
    assert command("read", "a/gone", "--at", then).stdout == "old text"
    assert command("read", "a/gone", "--rev", 1).stdout == "old text"
    assert "use notestore restore" in command("read", "a/gone", status=1).stderr


def test_read_takes_an_id_and_keeps_corrections_out_of_the_text(api, command):
    note = api.write("plan", "text")["id"]
    ok(api.post("/corrections", {"path": "plan", "text": "out of date"}))
    done = command("read", note)
    assert done.stdout == "text"
    assert done.stderr.endswith(": out of date\n")
    assert command.json("read", "plan") == api.read("plan")


def test_an_attachment_is_read_into_a_pipe_and_never_onto_a_terminal(api, command, terminal):
    ok(api.put("/files/logo.png", content=b"\x89PNG\r\n", reason="test"))
    done = subprocess.run([*COMMAND, "read", "logo.png"], env=command.env, capture_output=True)
    assert done.stdout == b"\x89PNG\r\n"
    assert "is an attachment" in terminal("read", "logo.png").finish(1)


def test_fresh_syncs_a_source_before_reading(command, tmp_path):
    (origin := tmp_path / "origin").mkdir()
    git(origin, "init")

    def commit(text):
        (origin / "a.md").write_text(text)
        git(origin, "add", ".")
        git(origin, "commit", "-m", text)

    commit("old")
    command("source", "add", "docs", origin, "--data", command.data)
    commit("new")
    assert command("read", "docs/a", "--fresh").stdout == "new"


def test_move_takes_notes_attachments_and_folders(api, command):
    api.write("a", "note")
    api.write("a/inner", "inner")
    ok(api.put("/files/logo.png", content=b"\x89PNG", reason="test"))
    assert command("move", "a", "kept/").stdout == "Moved a to kept/a, revision 2.\n"
    command("move", "logo.png", "a/logo.png")
    assert command("move", "a", "b").stdout == "Moved 2 files from a/ to b/.\n"
    assert (api.paths(), api.paths(kind="attachment")) == (["b/inner", "kept/a"], ["b/logo.png"])
    assert "exists" in command("move", "b/inner", "kept/a", status=1).stderr


def test_a_folder_is_deleted_only_on_purpose_and_the_printed_command_undoes_it(api, command):
    api.write("drafts/a", "one")
    api.write("drafts/b", "two")
    assert "--recursive" in command("delete", "drafts", status=1).stderr
    undo = command("delete", "-r", "drafts").stdout.partition("To undo: notestore ")[2]
    assert api.notes() == {}
    command(*undo.split(), "--yes")
    assert api.notes() == {"drafts/a": "one", "drafts/b": "two"}


def test_restore_brings_back_a_deleted_note_or_the_revision_named(api, command):
    api.write("plan", "first")
    api.write("plan", "second", 1)
    assert "--base 2" in command("delete", "plan", "--base", 1, status=1).stderr
    command("delete", "plan")
    assert command("restore", "plan").stdout == "Restored revision 2 of plan as revision 4.\n"
    assert "--rev" in command("restore", "plan", status=1).stderr
    command("restore", "plan", "--rev", 1)
    assert api.text("plan") == "first"


def test_a_note_whose_path_is_taken_is_restored_as_the_hints_say(api, command):
    earlier = api.write("plan", "earlier")["id"]
    api.remove("plan", 1)
    api.write("plan", "later")
    refusal = command("restore", "plan", "--rev", 1, status=1).stderr
    assert earlier in refusal
    assert "--to" in refusal
    command("restore", earlier, "--to", "old")
    assert api.notes() == {"old": "earlier", "plan": "later"}


def test_history_lists_every_revision_and_blame_names_the_author_of_each_line(api, command):
    api.write("log", "start\n")
    for _ in range(54):
        api.edit("log", append="more\n")
    api.with_key("scribe").write("log", "start\nend\n", 55, reason="tidy")
    listed = rows(command("history", "log"))
    assert [int(row[0]) for row in listed] == list(range(56, 0, -1))
    assert (listed[0][3], listed[0][6]) == ("scribe", "tidy")
    blamed = [
        (number, seq, by, text) for number, seq, _, by, text in rows(command("history", "log", "--blame"))
    ]
    assert blamed == [("1", "1", "master", "start"), ("2", "56", "scribe", "end")]


def test_a_diff_in_a_pipe_is_one_that_git_applies(api, command, tmp_path):
    api.write("plan", "one\n")
    api.write("plan", "one\ntwo\n", 1)
    api.write("plan", f"one\n{NASTY}", 2)
    (tmp_path / "plan.md").write_text("one\n")
    git(tmp_path, "init")
    git(tmp_path, "apply", stdin=command("diff", "plan", "--from", 1).stdout.encode())
    assert (tmp_path / "plan.md").read_text() == f"one\n{NASTY}"


def test_a_diff_on_a_terminal_is_coloured_unless_the_user_wants_no_colour(api, terminal):
    api.write("plan", "-- old\n")
    api.write("plan", "new\n", 1)
    assert "\x1b[31m--- old\x1b[0m\n\x1b[32m+new\x1b[0m\n" in terminal("diff", "plan").finish()
    assert "\x1b" not in terminal("diff", "plan", env={"NO_COLOR": "1"}).finish()


def test_stored_escapes_and_markup_reach_a_terminal_as_text(api, terminal):
    api.with_key("[red]\u202e").write("plan", f"word {NASTY}\n", reason=NASTY, run="job")
    commands = ["ls", "read plan", "read plan --json", "diff plan", "history plan", "history plan --blame"]
    commands += ["search word", "activity", "rollback --run job --dry-run"]
    for screen in [terminal(*words.split(), env={"NO_COLOR": "1"}) for words in commands]:
        shown = screen.finish()
        assert "[red]\\u202e" in shown
        assert not set(shown) & set("\x1b\x07\u202e")


def test_a_table_lines_up_wide_characters_and_never_breaks_a_value(api, terminal):
    api.write("北京", "word one word")
    api.write("a-longer-path", "word " + "x" * 30)
    plain = {"NO_COLOR": "1"}
    assert terminal("search", "word", env=plain).finish().splitlines() == [
        "path           rev  text",
        "北京           1    word one word",
        f"a-longer-path  1    word {'x' * 30}",
    ]
    assert terminal("search", "longer", env=plain, columns=40).finish().splitlines() == [
        "path           rev",
        "  text",
        "a-longer-path  1",
        f"  word {'x' * 30}",
    ]


def test_search_answers_as_the_route_does(api, command):
    api.write("a/x", "harbour inspection")
    api.write("b/y", "harbour inspection")
    found = command.json("search", "inspect*", "harbour", "--folder", "a")
    assert found == ok(api.get("/search", q="inspect* harbour", folder="a"))
    assert [item["path"] for item in found["items"]] == ["a/x"]


def test_a_write_meant_for_a_note_that_moved_away_is_not_told_to_overwrite_its_successor(api, command):
    api.write("plan", "mine")
    api.move("plan", "old-plan", 1)
    api.write("plan", "theirs")
    said = command("write", "plan", "--base", 1, stdin="mine, edited", status=1).stderr
    assert "plan is not the note that you read.\nRead what is there now" in said
    assert "--base" not in said


def test_the_undo_that_a_delete_prints_works_whatever_the_environment_names(api, command, data):
    api.write("plan", "text")
    env = {"NOTESTORE_WORKSPACE": "other", "NOTESTORE_DATA": str(data.with_name("other"))}
    said = command("delete", "plan", "-w", "default", "--data", data, env=env).stdout
    command(*shlex.split(said.partition("To undo: notestore")[2]), "--yes", env=env)
    assert api.text("plan") == "text"
