import gzip

import pytest

from notestore.backup.checking import verify_backup
from notestore.backup.listing import list_snapshots
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.errors import Corrupt
from notestore.operations.reading import read
from notestore.operations.workspaces import create_workspace, delete_workspace
from notestore.operations.writing import write
from notestore.settings import Settings
from notestore.store import Store
from notestore.times import parse_time
from notestore.webhooks.receivers import add_webhook, remove_webhook
from tests.backup.scenarios import flip_a_byte, recovered_notes, redact
from tests.support import git


def times(destination):
    return [each.at for each in list_snapshots(destination).items]


def everything_in_the_bundles(folder, scratch):
    git(folder, "init", "--quiet", "--bare", scratch)
    for bundle in sorted(folder.rglob("*.bundle*")):
        git(scratch, "fetch", "--quiet", "--force", bundle, "main:main")
    objects = git(scratch, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    texts = "".join(f"{line[:40]}\n" for line in objects if " tree " not in line)
    return git(scratch, "cat-file", "--batch", stdin=texts.encode())


def test_after_a_redaction_pruning_takes_the_old_text_out_of_the_destination(
    store, api, key, destination, folder, tmp_path, fresh
):
    api.write("a", "harmless")
    back_up(store, destination)
    api.write("leak", "hunter2")
    back_up(store, destination)
    redact(api, "hunter2")
    kept = back_up(store, destination)
    assert kept.new_chains == ["default"]
    assert "hunter2" in everything_in_the_bundles(folder, tmp_path / "before")
    bundle = max(min(folder.glob("workspaces/default/*")).iterdir())
    bundle.with_name(f"{bundle.name}.0123456789abcdef.partial").write_bytes(bundle.read_bytes())

    last = back_up(store, destination, pruning=True)
    assert last.pruned.snapshots == 2
    assert times(destination) == [kept.at, last.at]
    assert "hunter2" not in everything_in_the_bundles(folder, tmp_path / "after")
    assert len(list(folder.glob("workspaces/default/*"))) == 1
    assert verify_backup(destination) == []
    assert recovered_notes(destination, fresh, key) == {"a": "harmless", "leak": "[redacted]"}


def test_a_folder_recovered_from_an_older_snapshot_leaves_the_later_ones(
    store, api, key, destination, tmp_path
):
    first = back_up(store, destination)
    api.write("a", "later")
    second = back_up(store, destination)
    recover(destination, Settings(data=tmp_path / "older"), at=parse_time(first.at))
    with Store(Settings(data=tmp_path / "older")) as older:
        assert back_up(older, destination).new_chains == ["default"]
    assert recovered_notes(destination, tmp_path / "later", key, at=parse_time(second.at)) == {"a": "later"}


def test_without_a_rewrite_pruning_removes_no_snapshot_and_no_file_of_anothers(
    store, api, destination, folder
):
    first = back_up(store, destination)
    (mine := folder / "workspaces/README").write_text("mine")
    api.write("a", "text")
    last = back_up(store, destination, pruning=True)
    assert times(destination) == [first.at, last.at]
    assert mine.exists()


def test_a_deleted_workspace_stays_until_its_snapshots_are_too_old(store, key, clock, destination, folder):
    create_workspace(store, workspace="gone")
    back_up(store, destination)
    delete_workspace(store, workspace="gone")
    clock.advance(days=6)
    second = back_up(store, destination, pruning=True, keep_days=7)
    assert second.pruned.deleted_workspaces == ["gone"]
    clock.advance(days=2)
    third = back_up(store, destination, pruning=True, keep_days=7)
    assert times(destination) == [second.at, third.at]
    assert not (folder / "workspaces/gone").exists()
    assert verify_backup(destination) == []


def test_a_deleted_workspace_outlasts_the_pruning_of_anothers_chain(
    store, api, destination, folder, tmp_path, fresh
):
    create_workspace(store, workspace="gone")
    api.write("leak", "hunter2")
    hook = add_webhook(store.access("default"), url="http://127.0.0.1/hunter2")
    back_up(store, destination)
    write(store.access("gone"), path="a", content="wanted", reason="test")
    last = back_up(store, destination)
    delete_workspace(store, workspace="gone")
    remove_webhook(store.access("default"), id=hook.id)
    redact(api, "hunter2")

    for removed in (1, 0):
        pruned = back_up(store, destination, pruning=True).pruned
        assert (pruned.snapshots, pruned.deleted_workspaces) == (removed, ["gone"])
    listed = list_snapshots(destination).items[0]
    assert (listed.at, listed.workspaces, listed.problem) == (last.at, ["gone"], "Pruned of default.")
    assert "hunter2" not in everything_in_the_bundles(folder, tmp_path / "after")
    assert not any(b"hunter2" in gzip.decompress(file.read_bytes()) for file in folder.glob("control/*"))
    assert verify_backup(destination) == []
    assert recover(destination, Settings(data=fresh), at=parse_time(last.at)).pruned == ["default"]
    with Store(Settings(data=fresh)) as recovered:
        assert read(recovered.access("gone"), path="a").content == "wanted"


def test_nothing_is_pruned_unless_the_new_snapshot_can_be_recovered(store, api, destination, folder):
    api.write("a", "text")
    back_up(store, destination)
    flip_a_byte(*folder.rglob("*.bundle"))
    with pytest.raises(Corrupt, match="Nothing was pruned"):
        back_up(store, destination, pruning=True, keep_days=0)
    assert len(times(destination)) == 2
    assert back_up(store, destination, full=True, pruning=True).pruned.snapshots == 2
    assert verify_backup(destination) == []
