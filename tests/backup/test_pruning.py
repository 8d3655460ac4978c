import gzip
import hashlib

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
from tests.support import git, ok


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
        for keep_days in (None, 9999):
            assert back_up(older, destination, pruning=True, keep_days=keep_days).pruned.snapshots == 0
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

    for taken_out in (["default"], []):
        pruned = back_up(store, destination, pruning=True).pruned
        assert (pruned.snapshots, pruned.taken_out, pruned.deleted_workspaces) == (0, taken_out, ["gone"])
    listed = list_snapshots(destination).items[1]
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


def held(destination):
    return [each.workspaces for each in list_snapshots(destination).items]


@pytest.mark.parametrize("what", ["text", "note", "reason", "user agent", "text that retention removed"])
def test_only_the_workspace_that_holds_redacted_content_goes_early(
    store, api, key, clock, run_jobs, destination, folder, tmp_path, fresh, what
):
    create_workspace(store, workspace="other")
    api.write("a", "harmless")
    clean = back_up(store, destination)
    body = {"content": "text", "reason": "hunter2" if what == "reason" else "test"}
    body |= {"content": "the hunter2 token"} if what.startswith(("text", "note")) else {}
    agent = {"User-Agent": "hunter2"} if what == "user agent" else {}
    note = ok(api.put("/notes/leak", body, headers=agent))["id"]
    back_up(store, destination)
    if what == "text that retention removed":
        api.write("leak", "replaced", 1)
        ok(api.patch("/settings", {"retentionDays": 1}))
        clock.advance(days=2)
        assert run_jobs().removed == 1
    ok(api.post("/redact", {"reason": "r"} | ({"noteId": note} if what == "note" else {"text": "hunter2"})))

    back_up(store, destination, pruning=True, keep_days=90)

    assert held(destination) == [["default", "other"], ["other"], ["default", "other"]]
    assert "hunter2" not in everything_in_the_bundles(folder, tmp_path / "after")
    assert verify_backup(destination) == []
    assert recovered_notes(destination, fresh, key, at=parse_time(clean.at)) == {"a": "harmless"}


def test_what_was_found_clean_is_read_again_only_after_another_redaction(store, api, destination):
    api.write("a", "first-secret")
    back_up(store, destination)
    api.write("b", "second-secret")
    back_up(store, destination, full=True)
    redact(api, "second-secret")
    assert back_up(store, destination, pruning=True, keep_days=90).pruned.snapshots == 1
    steps = []
    back_up(store, destination, pruning=True, keep_days=90, progress=lambda doing, *_: steps.append(doing))
    assert "Unpacking default" not in steps
    redact(api, "first-secret")
    assert back_up(store, destination, pruning=True, keep_days=90).pruned.snapshots == 3


def test_a_removed_webhook_that_held_a_redacted_text_goes_too(store, api, destination, folder):
    hook = add_webhook(store.access("default"), url="http://127.0.0.1/hunter2")
    back_up(store, destination)
    remove_webhook(store.access("default"), id=hook.id)
    redact(api, "hunter2")
    assert back_up(store, destination, pruning=True, keep_days=90).pruned.snapshots == 1
    assert not any(b"hunter2" in gzip.decompress(file.read_bytes()) for file in folder.glob("control/*"))


def test_keep_days_keeps_the_chains_that_retention_has_replaced(store, api, clock, run_jobs, destination):
    ok(api.patch("/settings", {"retentionDays": 1}))
    for day in range(3):
        api.write("a", f"day {day}", day)
        clock.advance(days=1.5)
        run_jobs()
        assert back_up(store, destination, pruning=True, keep_days=90).pruned.snapshots == 0
    assert back_up(store, destination, pruning=True).pruned.snapshots == 2


@pytest.mark.parametrize("wrong", ["backup", "prune", "both"])
def test_a_clock_that_is_a_year_ahead_prunes_nothing(store, api, clock, destination, wrong):
    api.write("a", "first")
    back_up(store, destination)
    for step in ("backup", "prune"):
        ahead = 365 if wrong in (step, "both") else 0
        clock.advance(days=ahead)
        saved = back_up(store, destination, pruning=step == "prune", keep_days=90)
        clock.advance(days=-ahead)
    assert (saved.pruned.snapshots, saved.pruned.aged_until is None) == (0, wrong == "backup")
    assert len(times(destination)) == 3


def test_snapshots_after_one_with_the_clock_ahead_are_chosen_and_aged_by_their_real_times(
    store, api, key, clock, destination, fresh
):
    back_up(store, destination)
    clock.advance(days=365)
    back_up(store, destination)
    clock.advance(days=-365)
    marks = []
    for day in range(3):
        api.write("a", f"day {day}", day)
        back_up(store, destination)
        marks.append(clock())
        clock.advance(days=1)
    assert recovered_notes(destination, fresh, key, at=marks[1], clock=clock) == {"a": "day 1"}
    clock.advance(days=-0.5)
    assert back_up(store, destination, pruning=True, keep_days=2).pruned.snapshots == 3


def test_a_snapshot_of_a_newer_format_stops_the_pruning(store, key, destination, folder):
    back_up(store, destination)
    content = b'{"format": 2}'
    name = f"snapshots/20250101T000000.000Z-{hashlib.sha256(content).hexdigest()[:16]}.json"
    (folder / name).write_bytes(content)
    with pytest.raises(Corrupt, match="not in the format"):
        back_up(store, destination, pruning=True)
    assert (folder / name).exists()
