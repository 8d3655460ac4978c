"""Backups and redactions of the first release, which kept no fingerprints and wrote no floor."""

import pytest

from notestore.backup.listing import list_snapshots
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.backup.snapshots import read_snapshot, snapshot_names, write_snapshot
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.times import parse_time
from tests.backup.scenarios import redact


@pytest.fixture
def times(store, api, destination):
    """Of a snapshot that holds a secret, and of one after its redaction."""
    create_workspace(store, workspace="other")
    api.write("leak", "hunter2")
    before = back_up(store, destination)
    redact(api, "hunter2")
    with store.control.transaction() as connection:
        connection.execute("DELETE FROM fingerprints")
        connection.execute("UPDATE workspaces SET redactions = 0")
    after = back_up(store, destination)
    for name in snapshot_names(destination):
        snapshot = read_snapshot(destination, name)
        histories = tuple(each.model_copy(update={"floor": None}) for each in snapshot.workspaces)
        write_snapshot(destination, snapshot.model_copy(update={"workspaces": histories}))
        destination.remove([name])
    return before.at, after.at


def test_pruning_takes_the_workspace_out_of_the_snapshots_before_the_redaction(store, destination, times):
    pruned = back_up(store, destination, full=True, pruning=True, keep_days=9999).pruned
    assert pruned.taken_out == ["default"]
    assert [len(each.workspaces) for each in list_snapshots(destination).items] == [1, 2, 2]


def test_a_recovery_from_before_the_redaction_names_the_workspace(destination, times, tmp_path):
    replies = [
        recover(destination, Settings(data=tmp_path / f"{number}"), at=parse_time(at))
        for number, at in enumerate(times)
    ]
    assert [each.rewritten for each in replies] == [["default"], []]
