import json
import subprocess

import pytest

from tests.support import COMMAND

pytestmark = pytest.mark.usefixtures("both_ways")

SECRET = "tökén-abc123"


@pytest.fixture(autouse=True)
def leak(api):
    api.write("plan", f"Use {SECRET}, for now.")


@pytest.mark.parametrize(
    "saved",
    [f"{SECRET}\r\n".encode("utf-8-sig"), f"{SECRET}\r\n".encode("utf-16"), f"\n {SECRET} \n \n".encode()],
    ids=["byte order mark", "UTF-16", "blanks"],
)
def test_a_piped_secret_is_found_however_its_file_was_saved(api, command, saved):
    subprocess.run([*COMMAND, "redact", "--yes"], input=saved, env=command.env, check=True)
    assert api.text("plan") == "Use [redacted], for now."


def test_a_dry_run_changes_nothing_even_with_yes(api, command):
    assert command("redact", SECRET, "--yes", "--dry-run").stdout.startswith("plan\t")
    assert SECRET in api.text("plan")


def test_a_typed_secret_is_not_shown_and_goes_only_after_a_yes(api, terminal):
    for answer, status in (("n", 1), ("y", 0)):
        assert SECRET in api.text("plan")
        screen = terminal("redact", "--json")
        screen.wait_for("Text:")
        screen.type(f"{SECRET} \n")
        screen.wait_for("for good?")
        screen.type(f"{answer}\n")
        shown = screen.finish(status)
        assert SECRET not in shown
    assert json.loads(shown.splitlines()[-1])["applied"]
    assert api.text("plan") == "Use [redacted], for now."
