import shutil
import subprocess
import sys

import pytest

from notestore.backup.checking import verify_backup
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.operations.reading import read
from notestore.operations.workspaces import create_workspace, delete_workspace
from notestore.operations.writing import write
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from tests.backup.scenarios import recovered_notes, redact


@pytest.fixture
def killed(tmp_path, tmp_path_factory):
    """Gives a copy of the test's folder for each point at which the job was killed."""

    def run(job):
        template = shutil.copytree(tmp_path, tmp_path_factory.mktemp("kills") / "template")
        subprocess.run([sys.executable, "-m", "tests.backup.killing", job, template], check=True)
        return sorted(template.parent.glob("[0-9]*"), key=lambda case: int(case.name))[:-1]

    return run


def run_again(case):
    destination = open_destination(str(case / "backup"))
    with Store(Settings(data=case / "data")) as store:
        back_up(store, destination, pruning=True)
    assert len(list(case.glob("backup/workspaces/*/*/*"))) == 1
    assert list(case.glob("backup/running/*")) == list(case.glob("data/scratch/*")) == []


def test_a_first_backup_killed_at_any_point_does_not_block_the_next(api, killed):
    api.write("a", "text")
    cases = killed("backup")
    assert len(cases) > 8
    for case in cases:
        run_again(case)


def test_a_backup_and_prune_killed_at_any_point_leave_a_good_snapshot(store, api, key, destination, killed):
    api.write("a", "hunter2")
    back_up(store, destination)
    redact(api, "hunter2")
    found = []
    for case in killed("backup"):
        source = open_destination(str(case / "backup"))
        assert verify_backup(source) == []
        found.append(recovered_notes(source, case / "fresh", key))
        run_again(case)
    old, new = {"a": "hunter2"}, {"a": "[redacted]"}
    assert (found[0], found[-1]) == (old, new)
    assert found == [old] * found.count(old) + [new] * found.count(new)


def test_a_prune_killed_at_any_point_keeps_a_deleted_workspace(store, api, destination, killed):
    api.write("a", "hunter2")
    create_workspace(store, workspace="gone")
    back_up(store, destination)
    delete_workspace(store, workspace="gone")
    redact(api, "hunter2")
    back_up(store, destination)
    for case in killed("backup"):
        source = open_destination(str(case / "backup"))
        with Store(Settings(data=case / "data")) as again:
            assert back_up(again, source, pruning=True).pruned.deleted_workspaces == ["gone"]
        assert len(list(case.glob("backup/workspaces/*/*/*"))) == 2


def test_a_recovery_killed_at_any_point_leaves_nothing_and_can_be_repeated(
    store, api, key, destination, fresh, killed
):
    api.write("a", "text")
    create_workspace(store, workspace="other")
    back_up(store, destination)
    with Store(Settings(data=fresh)) as unused:
        unused.create_workspace("default")
    cases = killed("recover")
    assert any(case.joinpath("fresh/index/default.sqlite").exists() for case in cases)
    for case in cases:
        with Store(Settings(data=case / "fresh")) as left:
            assert left.workspaces.all() == list(case.glob("fresh/workspaces/*")) == []
        assert recovered_notes(open_destination(str(case / "backup")), case / "fresh", key) == {"a": "text"}


def test_a_recovery_of_one_workspace_killed_at_any_point_leaves_the_store_as_it_was(
    store, api, destination, fresh, killed
):
    api.write("a", "text")
    back_up(store, destination)
    with Store(Settings(data=fresh)) as used:
        used.create_workspace("own")
        write(used.access("own"), path="b", content="mine", reason="test")
    cases = killed("recover-one")
    assert any(case.joinpath("fresh/workspaces/default.git").exists() for case in cases)
    for case in cases:
        with Store(Settings(data=case / "fresh")) as left:
            assert [path.name for path in case.glob("fresh/workspaces/*")] == ["own.git"]
            recover(open_destination(str(case / "backup")), left.settings, workspace="default")
            assert read(left.access("own"), path="b").content == "mine"
            assert read(left.access("default"), path="a").content == "text"
