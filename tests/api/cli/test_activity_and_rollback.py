import json
import signal
import subprocess

import pytest

from notestore.times import system_clock
from tests.support import COMMAND

pytestmark = pytest.mark.usefixtures("both_ways")


@pytest.fixture
def job(api):
    """A run that changed one note and made another, and then someone else's work."""
    api.write("plan", "one\n")
    agent = api.with_key("agent")
    agent.edit("plan", append="bad\n", run="job")
    agent.write("junk", "junk\n", run="job")
    api.edit("plan", append="good\n")
    return api.notes()


def test_activity_takes_spans_of_time_and_says_when_there_is_more(api, command, clock):
    clock.now = system_clock() - 3 * 86_400_000
    api.write("old", "text")
    clock.advance(days=2)
    api.write("recent", "text")
    api.write("newest", "text")
    assert [line.split("\t")[2] for line in command("activity", "--until", "2d").stdout.splitlines()] == [
        "old"
    ]
    done = command("activity", "--since", "1d12h", "-n", 1)
    assert done.stdout.split("\t")[1:5] == ["add", "newest", "1", "master"]
    before = done.stderr.split("--before ")[1].split(",")[0]
    assert command.json("activity", "--since", "36h", "--before", before)["items"] == api.activity(
        path="recent"
    )


def test_follow_prints_each_matching_entry_once_and_in_order(api, command):
    api.write("in/0", "text")
    arguments = [*COMMAND, "activity", "--follow", "--folder", "in", "--json"]
    env = command.env | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            paths = [json.loads(process.stdout.readline())["path"]]
            api.write("out", "text")
            steps = [{"op": "write", "path": f"in/{number}", "content": ""} for number in range(1, 250)]
            api.post("/batch", {"operations": steps, "reason": "test"})
            paths += [json.loads(process.stdout.readline())["path"] for _ in steps]
            api.write("in/250", "text")
            paths.append(json.loads(process.stdout.readline())["path"])
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert paths == [f"in/{number}" for number in range(251)]


def test_rollback_shows_the_plan_asks_and_keeps_the_work_of_others(api, job, terminal):
    screen = terminal("rollback", "--run", "job", env={"NO_COLOR": "1"})
    screen.wait_for("\r\n-bad\r\n")
    screen.wait_for("delete  junk\r\nmerge   plan\r\nRoll back 2 notes? [y/N] ")
    assert api.notes() == job
    screen.type("y\n")
    short = screen.finish().split()[-1]
    assert api.notes() == {"plan": "one\ngood\n"}
    assert len(short) == 8
    terminal("rollback", "--change", short, "--yes").finish()
    assert api.notes() == job


def test_nothing_is_rolled_back_without_a_yes(api, job, terminal, command):
    screen = terminal("rollback", "--run", "job")
    screen.type("\n")
    assert "Nothing was changed." in screen.finish(1)
    assert "--yes" in command("rollback", "--run", "job", status=1).stderr
    assert command.json("rollback", "--run", "job", "--dry-run") == api.rollback(run="job", dryRun=True)
    assert api.notes() == job


def test_the_digest_of_a_dry_run_applies_that_plan_and_no_other(api, job, command):
    def digest():
        return command("rollback", "--run", "job", "--dry-run").stdout.split()[-1].removesuffix(".")

    old = digest()
    api.write("more", "never shown", run="job")
    done = command("rollback", "--run", "job", "--expect", old, "--yes", status=1)
    assert "nothing was rolled back" in done.stderr
    assert api.notes() == job | {"more": "never shown"}
    command("rollback", "--run", "job", "--expect", digest(), "--yes")
    assert "more" not in api.notes()


def test_a_plan_that_changes_while_the_question_is_open_is_not_applied(api, job, terminal):
    screen = terminal("rollback", "--run", "job")
    screen.wait_for("[y/N]")
    api.write("more", "never shown", run="job")
    screen.type("y\n")
    assert "nothing was rolled back" in screen.finish(1)
    assert api.notes() == job | {"more": "never shown"}


def test_a_conflict_is_shown_and_its_hint_leads_on(api, job, command):
    api.edit("plan", 3, expect="bad", replace="better")
    done = command("rollback", "--run", "job", "--yes", status=1)
    assert "conflict\tplan\tsomeone else has changed the same words (master at 2026-" in done.stdout
    assert "--on-conflict skip" in done.stderr
    assert command.json("rollback", "--run", "job", "--yes", "--on-conflict", "skip")["applied"]
    assert api.notes() == {"plan": "one\nbetter\ngood\n"}


def test_a_wide_rollback_needs_force(api, command, clock):
    then = clock.mark()
    for number in range(21):
        api.write(f"n{number}", "text")
    assert "add --force" in command("rollback", "--at", then, "--yes", status=1).stderr
    assert "Rolled back 21 notes." in command("rollback", "--at", then, "--yes", "--force").stdout
    assert api.notes() == {}


def test_the_activity_goes_on_after_an_entry_and_rollback_goes_back_to_one(api, job, command):
    done = command("activity", "--after", 1, "-n", 2)
    assert [line.split("\t")[9:11] for line in done.stdout.splitlines()] == [["2", "+1 -0"], ["3", "+1 -0"]]
    assert "--after 3" in done.stderr
    command("rollback", "--entry", 2, "--yes")
    assert api.notes() == {"plan": "one\nbad\n"}


def test_rollback_tells_nothing_matched_from_already_undone(api, job, command):
    api.rollback(run="job")
    assert "none\tplan\t1 change already undone\n" in command("rollback", "--run", "job").stdout
    assert command("rollback", "--run", "jbo").stdout.startswith("Nothing matched.")


def test_the_trash_is_searched_and_a_folder_that_comes_back_in_part_says_so(api, command):
    for path in ("f/a", "f/b"):
        api.write(path, f"text of {path[-1] * 3}")
        api.remove(path, 1)
    assert [line.split("\t")[1] for line in command("trash", "AAA").stdout.splitlines()] == ["f/a"]
    api.write("f/b", "new")
    assert "f/b stays in the trash" in command("restore-folder", "f", status=1).stderr
    assert api.notes() == {"f/a": "text of aaa", "f/b": "new"}
