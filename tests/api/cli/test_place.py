"""Which place a command works on, and with whose rights."""

import shlex

import pytest
import typer
from typer.core import TyperGroup

from notestore_api.cli.main import create_app
from tests.library.serving import serving
from tests.support import ok


@pytest.fixture
def url(store):
    with serving(store) as served:
        yield served


def against(url, api):
    return {"NOTESTORE_URL": url, "NOTESTORE_KEY": api.key}


@pytest.mark.parametrize(
    "words",
    [
        "serve --port 0",
        "workspace create a",
        "import .",
        "export out",
        "backup out",
        "recover .",
        "source list",
    ],
)
def test_what_needs_a_data_folder_is_refused_while_a_server_is_named(
    command, data, tmp_path, monkeypatch, words
):
    monkeypatch.chdir(tmp_path)
    refusal = command(*words.split(), env={"NOTESTORE_URL": "http://127.0.0.1:9"}, status=1).stderr
    assert refusal.startswith(
        "notestore: This works only on a data folder, and NOTESTORE_URL names a server."
    )
    assert not data.exists()


def test_every_command_that_takes_a_url_also_takes_data_and_none_takes_a_key():
    def leaves(command):
        is_group = isinstance(command, TyperGroup)
        return (
            [leaf for each in command.commands.values() for leaf in leaves(each)] if is_group else [command]
        )

    for command in leaves(typer.main.get_command(create_app())):
        options = {option for parameter in command.params for option in parameter.opts}
        assert "--key" not in options
        assert "--data" in options or "--url" not in options


def test_only_a_typed_data_option_outranks_the_server(api, command, url, tmp_path):
    env, other = against(url, api), tmp_path / "other"
    command("write", "here", "--data", other, stdin="text", env=env)
    command("write", "there", "-m", "--data", stdin="text", env=env | {"NOTESTORE_DATA": str(other)})
    assert api.paths() == ["there"]
    assert command("--data", other, "ls", env=env).stdout.startswith("here\t")
    assert command("--data", other, "workspace", "list", env=env).stdout.split("\t")[7] == "1"
    assert "two places" in command("--url", url, "ls", "--data", other, env=env, status=1).stderr
    assert "--url is empty" in command("ls", "--url=", status=1).stderr


def test_an_undo_line_names_the_server_and_never_the_key(api, command, url, tmp_path):
    api.write("plan", "text")
    env = {"NOTESTORE_KEY": api.key, "NOTESTORE_DATA": str(tmp_path / "none"), "NOTESTORE_WORKSPACE": "other"}
    said = command("--url", url, "delete", "plan", "-w", "default", env=env).stdout
    assert api.key not in said
    command(*shlex.split(said.partition("To undo: notestore")[2]), "--yes", env=env)
    assert api.text("plan") == "text"


def test_a_key_has_only_its_own_rights_and_is_refused_before_the_editor_opens(api, command, url):
    note = api.write("in/a", "mine")["id"]
    api.write("out", "hidden")
    env = against(url, api.with_key("guest", role="read", folder="in"))
    assert command("read", note, env=env).stdout == "mine"
    assert "limited to the folder in" in command("read", "out", env=env, status=1).stderr
    refusal = command("write", "in/a", "--edit", env=env | {"EDITOR": "echo opened"}, status=1)
    assert refusal.stdout == ""
    completing = {"_NOTESTORE_COMPLETE": "complete_bash", "COMP_WORDS": "notestore read ", "COMP_CWORD": "2"}
    assert command(env=env | completing).stdout.split() == ["in/a"]


def test_a_proposal_does_not_pass_for_a_change(api, command, url):
    api.write("plan", "text\n")
    env = against(url, api.with_key("agent", role="propose")) | {"EDITOR": "sed -i s/text/mine/"}
    said = command("write", "plan", "--edit", env=env).stdout + command("delete", "plan", env=env).stdout
    assert "Wrote" not in said
    assert "To undo" not in said
    assert ok(api.get("/proposals"))["items"][0]["id"] in said
    assert api.text("plan") == "text\n"


def test_piped_text_is_kept_when_the_key_is_wrong(command, url, tmp_path):
    env = {"NOTESTORE_URL": url, "NOTESTORE_KEY": "nsk_wrong"}
    refusal = command("write", "a", stdin="typed", env=env, status=1).stderr
    assert "Set NOTESTORE_KEY" in refusal
    assert "nsk_wrong" not in refusal
    assert [file.read_text() for file in (tmp_path / "tmp").rglob("*.md")] == ["typed"]
