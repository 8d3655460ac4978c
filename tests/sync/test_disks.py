"""Editors that save at the wrong moment, and disks that ignore case or fill up."""

import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import count

import pytest

from notestore.sync import atomic
from tests.api.rest.imported import put_as_imported
from tests.support import COMMAND
from tests.sync.folders import did_nothing

_FILE_CALLS = ("rename", "_rename", "lexists", "fstat", "_is_as_seen", "_spare_reading", "_hash_at")


@pytest.fixture
def synced(vault):
    vault.write("plan.md", "first\n")
    vault.write("other.md", "other\n")
    vault.sync()
    return vault


def ops(api):
    return [(entry["op"], entry["path"]) for entry in api.activity()[:-2]]


@pytest.mark.parametrize(
    "spare", ["plan.md~", "plan.md.tmp.1234.5678", ".plan.md.swp", "plan.md___jb_old___"]
)
def test_a_save_through_a_temporary_file_is_one_update(synced, api, spare):
    synced.move("plan.md", spare)
    saving = threading.Timer(0.3, synced.write, ["plan.md", "second\n"])
    saving.start()
    synced.sync()
    saving.join()
    assert (ops(api), api.text("plan")) == ([("update", "plan")], "second\n")


def test_a_file_that_is_emptied_before_it_is_written_is_one_update(synced, api):
    with (synced / "plan.md").open("w") as saving:
        assert synced.attempt().waiting == ["plan.md"]
        saving.write("second\n")
    synced.sync()
    assert (ops(api), api.text("plan")) == ([("update", "plan")], "second\n")


def test_a_file_that_stays_empty_is_sent(synced, api):
    synced.write("plan.md", "")
    os.utime(synced / "plan.md", (time.time() - 60,) * 2)
    synced.sync()
    assert api.text("plan") == ""


@pytest.mark.usefixtures("hasty")
def test_an_edit_that_keeps_the_size_and_the_time_is_seen(synced, api):
    before = (synced / "plan.md").stat()
    time.sleep(0.06)
    synced.sync()
    synced.write("plan.md", "fIRST\n")
    os.utime(synced / "plan.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    synced.sync()
    assert api.text("plan") == "fIRST\n"


@contextmanager
def at_call(point, action):
    """Act just before the n-th call that looks at a file or renames one."""
    calls = count()

    def watch(frame, event, function):
        called = function.__name__ if event == "c_call" else frame.f_code.co_name
        if event in ("call", "c_call") and called in _FILE_CALLS and next(calls) == point:
            action()
            fired.append(point)

    fired = []
    sys.setprofile(watch)
    try:
        yield fired
    finally:
        sys.setprofile(None)


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize("change", ["edit", "delete", "move"])
@pytest.mark.parametrize("save", ["in place", "by renaming"])
def test_a_save_at_any_instant_of_a_replacement_is_kept(folders, api, save, change):
    for point in count():
        vault = folders(top := f"at{point}", folder=top)
        vault.write("plan.md", "first\n")
        vault.write("other.md", "other\n")
        vault.sync()
        if change == "edit":
            api.write(f"{top}/plan", "theirs\n", 1)
        elif change == "move":
            api.move(f"{top}/plan", f"{top}/moved", 1)
        else:
            api.remove(f"{top}/plan", 1)

        def saving(vault=vault):
            vault.write("plan.md" if save == "in place" else ".new", "mine\n")
            if save == "by renaming":
                vault.move(".new", "plan.md")

        with at_call(point, saving) as fired:
            vault.attempt()
        if not fired:
            break
        vault.sync()
        assert "mine\n" in vault.files().values(), point
        assert sorted(vault.files().values()) == sorted(map(api.text, api.paths(folder=top)))
        if change == "edit":
            assert api.history(f"{top}/plan", view="revision", seq=2)["content"] == "theirs\n"
    assert point >= 2


@pytest.mark.usefixtures("hasty")
def test_a_program_that_held_the_file_open_loses_nothing(synced, api):
    api.write("plan", "theirs\n", 1)
    with (synced / "plan.md").open("a") as log:
        synced.sync()
        log.write("late\n")
    synced.sync()
    assert sorted(api.notes().values()) == ["first\nlate\n", "other\n", "theirs\n"]


@pytest.fixture
def caseless(monkeypatch, tmp_path):
    """Has the system calls that take a name ignore its case, as macOS does."""

    def resolved(path):
        path = os.fspath(path)
        if not isinstance(path, str) or not path.startswith(f"{tmp_path}/vault/"):
            return path
        folder, name = resolved(os.path.dirname(path)), os.path.basename(path)
        names = os.listdir(folder) if os.access(f"{folder}/.", os.F_OK) else []
        return os.path.join(folder, next((each for each in names if each.lower() == name.lower()), name))

    def target(source, path):
        respelled = os.path.join(resolved(os.path.dirname(path)), os.path.basename(path))
        return respelled if resolved(path) == resolved(source) else resolved(path)

    for name in ("stat", "lstat", "open", "mkdir", "rmdir"):
        call = getattr(os, name)
        monkeypatch.setattr(
            os,
            name,
            lambda path, *more, call=call, **named: call(
                path if isinstance(path, int) else resolved(path), *more, **named
            ),
        )
    rename = os.rename
    monkeypatch.setattr(os, "rename", lambda source, path: rename(resolved(source), target(source, path)))
    monkeypatch.setattr(atomic, "_rename", lambda *arguments: False)


@pytest.mark.usefixtures("hasty", "caseless")
def test_twins_on_a_disk_that_ignores_case_make_no_loop_and_lose_nothing(vault, api):
    twins = {"Plan": "upper\n", "plan": "lower\n", "Docs/a": "one\n", "docs/b": "two\n"}
    put_as_imported(vault.client.access, {f"{path}.md": each.encode() for path, each in twins.items()})
    for _ in range(3):
        report = vault.attempt(force=True)
        assert [problem.path for problem in report.problems] == ["docs/b.md", "plan.md"]
    assert did_nothing(report)
    assert vault.files() == {"Plan.md": "upper\n", "Docs/a.md": "one\n"}
    assert api.notes() == twins


@pytest.mark.usefixtures("hasty", "caseless")
def test_a_change_of_case_in_the_workspace_reaches_a_disk_that_ignores_case(vault, api):
    vault.write("Plan.md", "one\n")
    vault.write("Docs/a.md", "two\n")
    vault.write("Docs/.DS_Store", "")
    vault.sync()
    api.move("Plan", "plan", 1)
    api.post("/move", {"folder": "Docs", "to": "docs", "reason": "test"})
    assert vault.sync().run is None
    assert vault.files() == {"plan.md": "one\n", "docs/a.md": "two\n"}


def test_a_full_disk_is_named_and_the_next_pass_goes_on(synced, api, key, network, command):
    api.write("plan", large := "theirs\n" * 100_000, 1)
    synced.write("other.md", "mine\n")
    done = subprocess.run(
        [*COMMAND, "sync", synced.root, "--url", network.url],
        env=command.env | {"NOTESTORE_KEY": key},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, f"The disk that holds {synced.root} is full." in done.stderr) == (1, True)
    assert synced.files() == {"plan.md": "first\n", "other.md": "mine\n"}
    synced.sync()
    assert synced.files() == {"plan.md": large, "other.md": "mine\n"}
