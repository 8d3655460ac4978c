import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from notestore.backup.chains import MAX_BUNDLES
from notestore.backup.checking import verify_backup
from notestore.backup.last_backup import last_backup
from notestore.backup.listing import list_snapshots
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.backup.snapshots import choose_snapshot, read_snapshot
from notestore.errors import Busy, Corrupt, Exists, InvalidRequest
from notestore.git.packing import repack
from notestore.git.program import git_environment
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from notestore.times import parse_time
from tests.backup.scenarios import (
    busy_writers,
    contents,
    flip_a_byte,
    live_a_little,
    recovered_notes,
    redact,
)
from tests.support import git


def noise(size):
    return random.Random(size).randbytes(size).hex()


def test_a_backup_beside_sixteen_writers_holds_all_that_was_acknowledged(
    store, access, key, destination, fresh
):
    with busy_writers(access, 16) as acknowledged:
        back_up(store, destination)
        before = list(acknowledged)
        back_up(store, destination)
    recover(destination, Settings(data=fresh))
    files = git(fresh / "workspaces/default.git", "ls-tree", "-r", "--name-only", "main").split()
    assert {f"{path}.md" for path in before} <= set(files)


def test_a_second_backup_writes_only_what_is_new_and_says_how_much(store, api, destination, folder):
    api.write("large", noise(300_000))
    first = back_up(store, destination)
    before = contents(folder)
    for number in range(10):
        api.edit("large", append=f"line {number}")
    second = back_up(store, destination)
    after = contents(folder)
    added = sum(len(after[name]) for name in after.keys() - before.keys())
    assert added <= second.bytes_written < first.bytes_written / 20
    assert before.items() <= after.items()
    assert second.new_chains == []


def test_a_backup_of_an_unchanged_store_adds_only_its_snapshot(store, api, destination, folder):
    api.write("a", "text")
    back_up(store, destination)
    before = contents(folder)
    back_up(store, destination)
    assert [name.split("/")[0] for name in contents(folder).keys() - before.keys()] == ["snapshots"]


def test_many_backups_keep_a_short_chain_without_resending_its_start(store, api, key, destination, fresh):
    api.write("large", noise(100_000))
    back_up(store, destination)
    for number in range(MAX_BUNDLES + 1):
        api.write(f"n{number}", "text")
        assert back_up(store, destination).bytes_written < 40_000
    assert len(read_snapshot(destination, choose_snapshot(destination, None)).workspaces[0].bundles) == 3
    assert recovered_notes(destination, fresh, key) == api.notes()


@pytest.mark.parametrize("default_hash", ["sha1", "sha256"])
def test_git_alone_gets_the_notes_out_by_the_commands_in_the_docs(
    store, api, destination, folder, repository, default_hash
):
    create_workspace(store, workspace="default-too")
    api.write("mistake", "taken out")
    back_up(store, destination)
    redact(api, "taken out")
    back_up(store, destination)
    live_a_little(api)
    back_up(store, destination)
    page = (Path(__file__).parents[2] / "docs/backup.md").read_text()
    script = re.search(r"## With git alone\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    environment = git_environment() | {
        "BACKUP": str(folder),
        "WORKSPACE": "default",
        "GIT_DEFAULT_HASH": default_hash,
    }
    subprocess.run(
        ["sh", "-euc", script], cwd=folder.parent, env=environment, check=True, capture_output=True
    )
    clone = folder.parent / "notes"
    found = {name[:-3]: text.decode() for name, text in contents(clone).items() if name.endswith(".md")}
    assert found == api.notes()
    assert git(clone, "rev-parse", "HEAD") == git(repository, "rev-parse", "main")


def test_only_its_owner_can_read_a_backup(store, key, destination, folder):
    folder.mkdir(mode=0o755)
    back_up(store, destination)
    assert [file for file in (folder, *folder.rglob("*")) if file.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("marked", [True, False])
def test_another_data_folder_is_refused_and_writes_nothing(store, key, destination, folder, fresh, marked):
    back_up(store, destination)
    if not marked:
        (folder / "notestore-owner").unlink()
    before = contents(folder)
    with Store(Settings(data=fresh)) as other, pytest.raises(Exists, match="another data folder"):
        back_up(other, destination, pruning=True)
    assert contents(folder) == before
    back_up(store, destination)
    assert (folder / "notestore-owner").exists()


def test_a_recovered_folder_carries_on_the_same_chain(store, api, destination, fresh):
    api.write("a", "text")
    back_up(store, destination)
    recover(destination, Settings(data=fresh))
    with Store(Settings(data=fresh)) as recovered:
        assert back_up(recovered, destination).new_chains == []


def test_a_folder_that_holds_other_things_is_refused(store, key, destination, folder):
    folder.mkdir()
    (folder / "taxes.pdf").write_text("mine")
    with pytest.raises(Exists, match=r"taxes\.pdf"):
        back_up(store, destination)
    assert os.listdir(folder) == ["taxes.pdf"]


@pytest.mark.parametrize("address", ["", "gs://bucket", "s3://", "{data}/inside", "{data}/control.sqlite"])
def test_an_address_that_cannot_keep_a_backup_is_refused(store, address):
    with pytest.raises(InvalidRequest):
        back_up(store, open_destination(address.format(data=store.data)))


def test_runs_at_once_take_turns(store, api, destination):
    api.write("a", "text")
    with ThreadPoolExecutor(3) as pool:
        times = list(
            pool.map(lambda pruning: back_up(store, destination, pruning=pruning).at, [False, True, False])
        )
    assert [each.at for each in list_snapshots(destination).items] == sorted(times)
    assert verify_backup(destination) == []


def test_two_machines_may_add_at_once_but_neither_prunes_beside_the_other(store, key, destination, fresh):
    back_up(store, destination)
    recover(destination, Settings(data=fresh))
    outcomes = {}

    def meanwhile(outer):
        def run_the_other(doing, done, total):
            if doing == "Writing control":
                for inner in (False, True):
                    try:
                        outcomes[outer, inner] = bool(back_up(other, destination, pruning=inner))
                    except Busy:
                        outcomes[outer, inner] = False

        return run_the_other

    with Store(Settings(data=fresh)) as other:
        for pruning in (False, True):
            back_up(store, destination, pruning=pruning, progress=meanwhile(pruning))
    assert [both for both, went in outcomes.items() if went] == [(False, False)]
    assert len(outcomes) == 4
    assert verify_backup(destination) == []


def test_the_notice_of_a_machine_that_died_expires(store, key, destination, folder):
    back_up(store, destination)
    (notice := folder / "running/0123-4.alone").touch()
    with pytest.raises(Busy):
        back_up(store, destination)
    os.utime(notice, (0, notice.stat().st_mtime - 16 * 60))
    back_up(store, destination, pruning=True)
    assert os.listdir(folder / "running") == []


def test_a_clock_that_went_back_does_not_hide_the_newest_snapshot(store, api, key, clock, destination, fresh):
    back_up(store, destination)
    api.write("a", "newest")
    clock.advance(days=-3)
    back_up(store, destination)
    assert recovered_notes(destination, fresh, key) == {"a": "newest"}


def test_a_chain_that_lost_a_piece_is_started_again(store, api, key, destination, folder, fresh):
    api.write("a", "text")
    back_up(store, destination)
    shutil.rmtree(folder / "workspaces")
    assert back_up(store, destination).new_chains == ["default"]
    assert recovered_notes(destination, fresh, key) == {"a": "text"}


def test_a_damaged_workspace_keeps_its_last_backup_and_stops_no_other(
    store, api, key, destination, repository, fresh
):
    api.write("a", "safe")
    back_up(store, destination)
    api.write("b", noise(50_000))
    repack(repository)
    flip_a_byte(*repository.glob("objects/pack/*.pack"))
    with pytest.raises(Corrupt, match="Nothing was backed up"):
        back_up(store, destination)
    assert len(list_snapshots(destination).items) == 1
    for name in ("new", "stillborn"):
        create_workspace(store, workspace=name)
    (store.data / "workspaces/stillborn.git/refs/heads/main").write_bytes(bytes(41))
    saved = back_up(store, destination, pruning=True, keep_days=0)
    assert [problem.workspace for problem in saved.problems] == ["default", "stillborn"]
    assert (saved.workspaces, saved.pruned) == (["new"], None)
    assert list_snapshots(destination).items[-1].problem == "Could not read default, stillborn."
    assert recovered_notes(destination, fresh, key) == {"a": "safe"}


def test_the_last_backup_is_the_last_that_saved_every_workspace(store, key, clock, destination):
    assert last_backup(store) is None
    whole = parse_time(back_up(store, destination).at)
    create_workspace(store, workspace="damaged")
    (store.data / "workspaces/damaged.git/refs/heads/main").write_bytes(bytes(41))
    clock.advance(days=1)
    assert back_up(store, destination).problems
    assert last_backup(store) == whole


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_a_folder_whose_disk_is_not_mounted_is_refused(store, api, destination, folder, mount_point_stays):
    api.write("a", "text")
    back_up(store, destination)
    folder.rename(folder.with_name("unmounted"))
    if mount_point_stays:
        folder.mkdir()
    with pytest.raises(InvalidRequest, match="now empty or missing"):
        back_up(store, destination)
    assert list(folder.glob("*")) == []
    assert back_up(store, destination, full=True).workspaces == ["default"]
