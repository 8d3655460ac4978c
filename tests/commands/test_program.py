import re
import socket

import pytest
import typer

from api.cli.main import MODULES, create_app
from api.cli.times import instant
from notestore.errors import InvalidRequest
from notestore.times import parse_time, system_clock
from tests.support import Api, refused

EVERYDAY = "ls read write move delete history diff restore search activity rollback"


def test_help_lists_the_commands_that_the_table_of_modules_names(command):
    listed = re.findall(r"^  ([a-z]+)  ", command("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    assert set(EVERYDAY.split()) < set(listed) <= {name for names in MODULES.values() for name in names}


@pytest.mark.parametrize("name", EVERYDAY.split())
def test_every_example_uses_only_options_that_its_command_has(name):
    found = typer.main.get_command(create_app(name)).commands[name]
    assert f"notestore {name}" in found.epilog
    options = {option for parameter in found.params for option in parameter.opts}
    assert set(re.findall(r" (--?[a-z][a-z-]*)", found.epilog)) <= options


def test_a_command_loads_neither_the_server_nor_the_other_commands(command):
    loaded = set(re.findall(r"import '([\w.]+)'", command("ls", env={"PYTHONVERBOSE": "1"}).stderr))
    assert "api.cli.notes" in loaded
    assert not loaded & {"starlette", "mcp", "rich", "yaml", "cryptography", "api.cli.backup"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "search a --limit 101",
            "--limit: Input should be less than or equal to 100.\nSee: notestore search --help",
        ),
        ("key create --label a --expires soon", "--expires: this is not a time"),
        ("key create --label a --expires 2001-01-01", "--expires has passed.\nGive a time in the future."),
        ("rollback --at 2h --folder=", "--folder is empty."),
        ("ls -w nowhere", "There is no workspace nowhere."),
        ("read \udcff", "The path holds the character"),
        ("write a missing.md", "missing.md: No such file or directory."),
        ("rollback --run a --at 2h", "What should be undone?"),
    ],
)
def test_a_mistake_gets_one_message_in_the_words_of_the_command_line(command, arguments, message):
    done = command(*arguments.split(), status=1)
    assert done.stderr.startswith(f"notestore: {message}")
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("typed", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5d ago", 129600), ("now", 0)]
)
def test_a_span_means_that_long_ago(typed, seconds):
    earliest = system_clock()
    assert earliest <= parse_time(instant(typed)) + seconds * 1000 <= system_clock()


@pytest.mark.parametrize("typed", ["", "2", "2y", "yesterday", "2026-09-09T14:02"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(InvalidRequest):
        instant(typed)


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
