import shutil

import pytest

from notestore.backup.checking import verify_backup
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.control.sign_ins import SignIns
from notestore.control.view_links import Links
from notestore.control.webhooks import Webhooks
from notestore.errors import Corrupt, Exists, NotFound
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store
from notestore.times import parse_time
from notestore.verify.data_folder import verify
from notestore.webhooks.receivers import add_webhook, remove_webhook
from tests.backup.scenarios import contents, flip_a_byte, live_a_little, opened, recovered_notes, redact
from tests.support import Api, Clock, fsck, holders, ok, refused


def test_keys_history_activity_and_replays_come_back(store, api, key, destination, repository, fresh):
    live_a_little(api)
    ok(api.put("/files/logo.png", content=b"\x89PNG\0", reason="test"))
    scribe, retired = api.with_key("scribe", folder="plans"), api.with_key("retired")
    assert api.delete(f"/keys/{retired.prefix}").is_success
    ok(api.patch("/settings", {"readOnlyPaths": ["b"]}))
    request = {"content": "text", "reason": "test", "idempotencyKey": "again"}
    reply = ok(scribe.put("/notes/plans/q2", request))
    back_up(store, destination)
    recover(destination, Settings(data=fresh))

    with opened(fresh, key) as again:
        assert again.notes() == api.notes()
        assert again.activity(limit=200) == api.activity(limit=200)
        assert again.history("plans/q1") == api.history("plans/q1")
        assert again.read("plans/q1") == api.read("plans/q1")
        assert again.get("/files/logo.png").content == b"\x89PNG\0"
        assert ok(again.get("/keys")) == ok(api.get("/keys"))
        assert ok(again.get("/"))["settings"] == ok(api.get("/"))["settings"]
        replay = Api(again.client, scribe.key).put("/notes/plans/q2", request)
        assert (ok(replay), replay.headers["Idempotent-Replayed"]) == (reply, "true")
        refused(Api(again.client, retired.key).get("/notes"), 401, "unauthorized")
    recovered = fresh / "workspaces/default.git"
    fsck(recovered)
    assert (recovered / "config").read_text() == (repository / "config").read_text()
    assert [file for file in (fresh, *fresh.iterdir(), recovered) if file.stat().st_mode & 0o077] == []


def test_every_row_of_every_control_table_comes_back(store, api, destination, fresh):
    create_workspace(store, workspace="other", plan="free", org="acme")
    for record in store.workspaces.all():
        store.workspaces.save(record._replace(storage_cap=10**9))
    store.control.connection.execute("INSERT INTO orgs VALUES ('acme', 30)")
    back_up(store, destination)
    recover(destination, Settings(data=fresh))
    with Store(Settings(data=fresh)) as again:
        again.control.connection.execute("UPDATE workspaces SET entry_floor = 0")
        assert list(again.control.connection.iterdump()) == list(store.control.connection.iterdump())


def test_at_takes_the_last_snapshot_begun_by_then(store, api, key, clock, destination, fresh):
    api.write("a", "first")
    first = parse_time(back_up(store, destination).at)
    api.write("a", "second", 1)
    back_up(store, destination)
    with pytest.raises(NotFound, match="no snapshot that early"):
        recover(destination, Settings(data=fresh), at=first - 1)
    assert recovered_notes(destination, fresh, key, at=first) == {"a": "first"}


@pytest.mark.parametrize("now", ["2026-02-01", "1970-01-02"])
def test_no_recovery_issues_an_entry_id_that_another_machine_did(store, api, key, destination, tmp_path, now):
    api.write("a", "backed up")
    back_up(store, destination)
    api.write("a", "lost", 1)
    issued, clock = [api.activity()[0]["id"]], Clock(now)
    for attempt in ("one", "two"):
        clock.advance(seconds=5)
        recover(destination, Settings(data=tmp_path / attempt), clock=clock)
        with opened(tmp_path / attempt, key) as again:
            again.write("a", attempt, 1)
            refused(again.get("/events", headers={"Last-Event-ID": str(issued[-1])}), 410, "resync")
            issued.append(again.activity()[0]["id"])
            assert ok(again.get(f"/activity/{issued[-1]}"))["before"]["content"] == "backed up"
    lost, one, two = issued
    assert lost + 10**12 < min(one, two) < max(one, two) < 2**53
    assert two - one > 10**6 if now > "2026" else two != one


@pytest.mark.parametrize(
    "held", ["a note", "a tombstone", "an unowned repository", "an unreadable repository"]
)
def test_a_folder_that_has_held_a_note_is_refused_untouched(store, api, destination, repository, fresh, held):
    back_up(store, destination)
    api.write("a", "text")
    data = store.data
    if held == "a tombstone":
        api.remove("a", 1)
    elif held == "an unowned repository":
        shutil.copytree(repository, (data := fresh) / "workspaces/stray.git")
    elif held == "an unreadable repository":
        (repository / "refs/heads/main").write_bytes(bytes(41))
    before = contents(data / "workspaces")
    with pytest.raises(Exists, match="has held notes"):
        recover(destination, Settings(data=data))
    assert contents(data / "workspaces") == before


def test_a_folder_that_is_being_served_and_has_held_no_note_is_filled(store, api, key, destination, fresh):
    api.write("a", "text")
    back_up(store, destination)
    with Store(Settings(data=fresh)) as unused:
        own_key = create_workspace(unused, workspace="default").key
        create_workspace(unused, workspace="spare")
    with opened(fresh, own_key) as served:
        assert served.notes() == {}
        recover(destination, Settings(data=fresh))
        refused(served.get("/notes"), 401, "unauthorized")
        again = Api(served.client, key)
        again.write("b", "more")
        assert again.notes() == {"a": "text", "b": "more"}
    assert [path.name for path in (fresh / "workspaces").iterdir()] == ["default.git"]


@pytest.mark.parametrize(
    "harm", [flip_a_byte, lambda file: file.unlink(), lambda file: file.write_bytes(b"")]
)
@pytest.mark.parametrize("pattern", ["workspaces/zebra/*/*", "control/*"])
def test_a_damaged_or_missing_piece_is_named_and_nothing_is_left(
    store, api, destination, folder, fresh, pattern, harm
):
    api.write("a", "text")
    create_workspace(store, workspace="zebra")
    back_up(store, destination)
    (file,) = folder.glob(pattern)
    harm(file)
    name = str(file.relative_to(folder))
    with pytest.raises(Corrupt, match=name):
        recover(destination, Settings(data=fresh))
    assert not fresh.exists()
    assert [problem.file for problem in verify_backup(destination)] == [name]


def test_a_damaged_newest_snapshot_is_named_and_not_passed_over(store, api, key, destination, folder, fresh):
    api.write("a", "text")
    first = back_up(store, destination)
    back_up(store, destination)
    flip_a_byte(newest := max(folder.glob("snapshots/*")))
    with pytest.raises(Corrupt, match=newest.name):
        recover(destination, Settings(data=fresh))
    assert [problem.file for problem in verify_backup(destination)] == [f"snapshots/{newest.name}"]
    assert recovered_notes(destination, fresh, key, at=parse_time(first.at)) == {"a": "text"}
    assert back_up(store, destination, pruning=True).pruned.snapshots == 2
    assert verify_backup(destination) == []


def test_verifying_a_backup_reads_the_pieces_that_only_older_snapshots_need(store, key, destination, folder):
    back_up(store, destination)
    (old,) = folder.rglob("*.bundle")
    back_up(store, destination, full=True)
    flip_a_byte(old)
    assert [problem.file for problem in verify_backup(destination)] == [str(old.relative_to(folder))]


@pytest.mark.parametrize("path", ["backed up", "made since"])
def test_no_revision_number_of_a_lost_machine_is_given_again(store, api, key, destination, tmp_path, path):
    base = api.write("backed up", "first")["revision"] if path == "backed up" else None
    back_up(store, destination)
    lost = [api.write(path, "lost", base)["revision"]]
    for machine in ("one", "two"):
        recover(destination, Settings(data=tmp_path / machine))
        with opened(tmp_path / machine, key) as again:
            newer = again.write(path, "newer", base)["revision"]
            for number in lost:
                stale = {"content": "stale", "baseRevision": number, "reason": "r"}
                refused(again.put(f"/notes/{path}", stale), 409, "conflict")
            assert again.text(path) == "newer"
            lost += [newer, again.write(path, "lost too", newer)["revision"]]


def test_what_was_ended_after_the_snapshot_stays_ended(
    store, api, key, clock, command, destination, folder, fresh
):
    api.write("a", "text")
    leaked, kept = api.with_key("leaked"), api.with_key("kept")
    link = ok(api.post("/links", {"path": "a"}))
    hook = add_webhook(store.access("default"), url="http://127.0.0.1/old")
    browser = SignIns(store.control).begin(kept.prefix, clock())
    first = back_up(store, destination)
    assert api.delete(f"/keys/{leaked.prefix}").is_success
    assert api.delete(f"/links/{link['id']}").is_success
    remove_webhook(store.access("default"), id=hook.id)
    SignIns(store.control).end(browser)
    last = back_up(store, destination)

    said = command("recover", folder, "--at", first.at, "--data", fresh).stdout

    assert leaked.prefix in said
    assert f"The backup knows nothing after {last.at}" in said
    with Store(Settings(data=fresh)) as again:
        workspace = again.workspaces.named("default").id
        assert [each.is_valid(clock()) for each in Links(again.control).of(workspace)] == [False]
        assert Webhooks(again.control).of(workspace) == []
        assert SignIns(again.control).prefix_of(browser, clock()) is None
    with opened(fresh, key) as again:
        refused(Api(again.client, leaked.key).get("/notes"), 401, "unauthorized")
        assert Api(again.client, kept.key).notes() == {"a": "text"}


def test_what_was_redacted_after_the_snapshot_is_redacted_again(store, api, key, destination, fresh):
    api.write("a", "the token is hunter2\n")
    note = api.write("b", "not ours to keep")["id"]
    first = back_up(store, destination)
    redact(api, "hunter2")
    ok(api.post("/redact", {"noteId": note, "reason": "test"}))
    back_up(store, destination)
    (withdrawn,) = recover(destination, Settings(data=fresh), at=parse_time(first.at)).withdrawn
    assert (withdrawn.redacted, withdrawn.problems) == (True, ())
    assert holders(fresh, "hunter2") == holders(fresh, "not ours to keep") == []
    with opened(fresh, key) as again:
        assert again.notes() == {"a": "the token is [redacted]\n"}


def test_a_later_snapshot_that_is_damaged_is_named(store, key, destination, folder, fresh):
    first = back_up(store, destination)
    back_up(store, destination)
    flip_a_byte(newest := max(folder.glob("snapshots/*")))
    recovered = recover(destination, Settings(data=fresh), at=parse_time(first.at))
    assert (recovered.unread, recovered.withdrawn[0].known_until) == ([f"snapshots/{newest.name}"], first.at)


def test_a_deleted_workspace_comes_back_into_the_store_that_is_serving(
    store, api, client, command, destination, folder
):
    gone = Api(client, create_workspace(store, workspace="gone", org="acme").key, "gone")
    live_a_little(gone)
    before = gone.notes(), gone.activity()
    back_up(store, destination)
    command("workspace", "delete", "gone", "--yes")
    api.write("a", "written since")
    newer = api.with_key("newer")
    back_up(store, destination)

    assert command.json("recover", folder, "--workspace", "gone")["workspaces"] == ["gone"]

    assert (gone.notes(), gone.activity()) == before
    assert gone.write("new", "works")["revision"] > 10**12
    assert newer.notes() == {"a": "written since"}
    assert "never writes over" in command("recover", folder, "--workspace", "gone", status=1).stderr
    assert "holds the workspace nil" in command("recover", folder, "--workspace", "nil", status=1).stderr
    assert gone.text("new") == "works"
    assert verify(store) == []


@pytest.mark.parametrize(("org_there", "days"), [("acme", None), ("other", 7)])
def test_one_workspace_moves_to_another_store_and_changes_nothing_else(
    store, api, destination, fresh, org_there, days
):
    moved = create_workspace(store, workspace="moved", org="acme").key
    store.orgs.set_retention_days("acme", 7)
    back_up(store, destination)
    with Store(Settings(data=fresh)) as other:
        own = create_workspace(other, workspace="default", org=org_there).key
        rows = set(other.control.connection.iterdump())
        recover(destination, Settings(data=fresh), workspace="moved")
        assert rows <= set(other.control.connection.iterdump())
        assert [other.authenticate(each).record.name for each in (own, moved)] == ["default", "moved"]
        assert other.keys.by_secret(api.key) is None
        assert other.orgs.retention_days("acme") == days
        assert verify(other) == []


def test_one_workspace_is_not_recovered_over_a_repository_that_none_owns(
    store, key, destination, repository, fresh
):
    back_up(store, destination)
    shutil.copytree(repository, fresh / "workspaces/default.git")
    before = contents(fresh / "workspaces")
    with pytest.raises(Exists):
        recover(destination, Settings(data=fresh), workspace="default")
    assert contents(fresh / "workspaces") == before
