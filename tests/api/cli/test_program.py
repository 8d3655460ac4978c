import re
import socket
import tomllib
from pathlib import Path

import pytest
import typer
from typer.core import TyperGroup

from notestore.errors import InvalidRequest
from notestore.times import parse_time, system_clock
from notestore_api.cli.main import MODULES, create_app
from notestore_api.times import deadline, instant
from tests.support import Api, refused

COMMANDS = [name for names in MODULES.values() for name in names]


def test_help_lists_the_commands_that_the_table_of_modules_names(command):
    listed = command("--help").stdout.partition("Commands:")[2]
    assert sorted(re.findall(r"^  ([a-z-]+)  ", listed, re.MULTILINE)) == sorted(COMMANDS)
    assert "..." not in listed


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help_and_every_example_uses_only_options_of_its_command(name):
    found = typer.main.get_command(create_app(name)).commands[name]
    if not isinstance(found, TyperGroup):
        assert f"notestore {name}" in found.epilog
    for each in found.commands.values() if isinstance(found, TyperGroup) else [found]:
        assert [parameter.name for parameter in each.params if not parameter.help] == []
        options = {option for parameter in each.params for option in parameter.opts}
        own = " ".join(re.findall(r".*notestore(.*)", each.epilog or ""))
        assert set(re.findall(r" (--?[a-z][a-z-]*)", own)) <= options


def test_a_command_loads_neither_the_server_nor_the_other_commands(command):
    loaded = set(re.findall(r"import '([\w.]+)'", command("ls", env={"PYTHONVERBOSE": "1"}).stderr))
    assert "notestore_api.cli.listing" in loaded
    assert not loaded & {"starlette", "mcp", "rich", "yaml", "cryptography", "notestore_api.cli.backup"}


def test_reading_one_note_gives_its_bytes_without_loading_libgit2(command):
    command("write", "a", stdin=(text := "blob 3\n\0é\n\n"))
    done = command("read", "a", env={"PYTHONVERBOSE": "1"})
    assert done.stdout == text
    assert "import 'notestore.git.objects'" in done.stderr
    assert "import 'pygit2'" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "search a --limit 101",
            "--limit: Input should be less than or equal to 100.\nSee: notestore search --help",
        ),
        (
            "key create --label a --expires soon",
            "Cannot use 'soon': this is not a time.\nGive a time such as 12h",
        ),
        ("ls --at 2026-09-09T14:02", "Cannot use '2026-09-09T14:02': this time has no offset.\n"),
        ("key create --label a --expires 2001-01-01", "--expires has passed.\nGive a time in the future."),
        ("rollback --at 2h --folder=", "--folder is empty."),
        ("webhook add http://127.0.0.1/ --folder=", "--folder is empty."),
        ("export out --folder=", "--folder is empty."),
        ("ls --data /dev/null/notes", "Cannot use the data folder: /dev/null is a file.\nName a folder"),
        ("ls --data=", "--data is empty."),
        ("--data= ls", "--data is empty."),
        ("ls -w nowhere", "There is no workspace nowhere."),
        ("read \udcff", "path: Input should be a valid string"),
        ("write a missing.md", "missing.md: No such file or directory."),
        ("rollback --run a --at 2h", "What should be undone?"),
    ],
)
def test_a_mistake_gets_one_message_in_the_words_of_the_command_line(
    command, arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = command(*arguments.split(), status=1)
    assert done.stderr.startswith(f"notestore: {message}")
    assert done.stdout == ""


@pytest.mark.parametrize("arguments", ["redact secret --yes", "rollback --run job", "maintain", "export out"])
def test_a_mistyped_data_folder_does_not_pass_for_one_with_nothing_to_do(command, data, arguments):
    assert "not a data folder" in command(*arguments.split(), status=1).stderr
    assert not data.exists()


@pytest.mark.parametrize(
    ("typed", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5d ago", 129600), ("now", 0)]
)
def test_a_span_means_that_long_ago(typed, seconds):
    earliest = system_clock()
    assert earliest <= parse_time(instant(typed)) + seconds * 1000 <= system_clock()


def test_for_an_expiry_a_span_means_that_long_from_now():
    earliest = system_clock()
    assert earliest <= parse_time(deadline("30d")) - 30 * 86_400_000 <= system_clock()
    assert deadline("999999999w") == "9999-01-01T00:00:00.000Z"
    with pytest.raises(InvalidRequest):
        deadline("30d ago")


@pytest.mark.parametrize("typed", ["", "2", "2y", "yesterday", "2026-09-09T14:02"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(InvalidRequest):
        instant(typed)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("NOTESTORE_PUBLIC_URL", "notes.example.com", "give a whole address"),
        ("NOTESTORE_TRUSTED_PROXIES", "127.0.0.1,proxy", "'proxy' does not appear to be"),
    ],
)
def test_a_setting_that_could_not_work_stops_the_program(command, name, value, message):
    assert command("ls", env={name: value}, status=1).stderr.startswith(f"notestore: {name}: {message}")


def test_the_shell_completes_paths_that_need_no_quotes(api, command, tmp_path):
    for path in ("plans/a", "plans/b", "plans/$(date)", "other"):
        api.write(path, "text")
    asking = {"_NOTESTORE_COMPLETE": "complete_bash", "COMP_WORDS": "notestore read pl", "COMP_CWORD": "2"}
    assert command(env=asking).stdout.split() == ["plans/a", "plans/b"]
    assert command(env=asking | {"NOTESTORE_DATA": str(tmp_path / "none")}).stdout.split() == []
    assert not (tmp_path / "none").exists()


def test_a_workspace_is_created_changed_and_deleted_only_on_purpose(command, client, data, tmp_path):
    made = command.json("workspace", "create", "team", "--plan", "free")
    Api(client, made["key"], "team").write("plan", "text")
    elsewhere = {"NOTESTORE_DATA": str(tmp_path / "elsewhere")}
    assert command("--data", data, "read", "plan", "-w", "team", env=elsewhere).stdout == "text"
    command("workspace", "set", "team", "--org", "acme")
    assert "--yes" in command("workspace", "delete", "team", status=1).stderr
    assert command("workspace", "list").stdout.split("\t")[:3] == ["team", "free", "acme"]
    command("workspace", "delete", "team", "--yes")
    assert not (data / "workspaces" / "team.git").exists()


def test_a_key_works_until_it_is_revoked_and_is_never_shown_again(command, client):
    made = command.json("key", "create", "--label", "agent", "--folder", "in")
    agent = Api(client, made["key"])
    agent.write("in/a", "text")
    listed = command("key", "list").stdout
    assert listed.split("\t")[:4] == [made["prefix"], "agent", "write", "in"]
    assert made["key"] not in listed
    command("key", "revoke", made["prefix"])
    refused(agent.get("/notes"), 401, "unauthorized")


def test_serve_prints_a_working_master_key_the_first_time_only(serve):
    key = re.search(r"nsk_\S+", serve().stop())[0]
    again = serve()
    assert again.api(key).write("hello", "text")["revision"] == 1
    assert "nsk_" not in again.stop()


def test_serve_says_when_its_port_is_taken(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in command("serve", "--port", taken.getsockname()[1], status=1).stderr


def test_version_is_that_of_the_project(command):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert command("--version").stdout == f"notestore {project['version']}\n"
