import pytest

from notestore.jobs.maintenance import maintain
from notestore.operations.workspaces import set_workspace
from notestore.rewrite.mending import mend_times
from notestore.verify.data_folder import verify
from tests.support import fsck, ok, refused


@pytest.fixture
def job(store, api):
    api.write("a", "one")
    api.write("a", "two", 1)
    ok(api.patch("/settings", {"retentionDays": 30}))
    return lambda: maintain(store, store.workspaces.named("default"))


def test_runs_with_the_clock_a_year_ahead_destroy_nothing(job, api, clock):
    clock.advance(days=365)
    for _ in range(5):
        done = job()
        assert (done.removed, "--trust-clock" in done.warning) == (0, True)
        clock.advance(days=1)
    clock.advance(days=-369)
    done = job()
    assert (done.removed, done.warning) == (0, None)
    assert api.history("a", view="revision", seq=1)["content"] == "one"


@pytest.mark.parametrize(("every", "removed_on"), [(1, 31), (7, 42), (31, 62)])
def test_retention_works_however_seldom_the_jobs_run(job, clock, every, removed_on):
    for day in range(every, 100, every):
        clock.advance(days=every, seconds=-1)
        assert job().removed == (day == removed_on)


def test_a_run_with_the_clock_ahead_warns_no_workspace_that_is_in_use(job, store, api, clock):
    set_workspace(store, workspace="default", plan="free")
    clock.advance(days=365)
    assert job().idle == "active"
    clock.advance(days=-365)
    assert [entry["op"] for entry in api.activity()] == ["update", "add"]


def test_the_command_removes_after_a_long_pause_only_when_told_that_the_clock_is_right(job, command, clock):
    assert "The clock has jumped" in command("maintain").stderr
    assert command.json("maintain", "--trust-clock")["items"][0]["removed"] == 1


def test_a_write_with_the_clock_behind_makes_nothing_look_old(api, clock, store):
    ok(api.patch("/settings", {"retentionDays": 30}))
    api.write("a", "one")
    clock.advance(days=-365)
    api.write("a", "two", 1)
    clock.advance(days=365 + 40)
    assert maintain(store, store.workspaces.named("default"), trust_clock=True).removed == 0
    mend_times(store.access("default"))
    assert maintain(store, store.workspaces.named("default"), trust_clock=True).removed == 0


@pytest.mark.parametrize("noticed_after_days", [0, 400])
def test_after_a_write_with_the_clock_ahead_a_rollback_by_time_is_refused_until_times_are_mended(
    api, store, clock, repository, noticed_after_days
):
    early = clock.mark()
    api.write("before", "x")
    clock.advance(days=365)
    api.write("ahead", "x")
    clock.advance(days=-365)
    api.write("older", "x")
    clock.advance(seconds=10)
    at = clock.mark()
    api.write("newer", "x")
    clock.advance(days=noticed_after_days)

    for response in (api.post("/rollback", {"at": at, "reason": "r"}), api.get("/notes", at=at)):
        assert "mend-times" in refused(response, 409, "conflict")["hint"]
    assert api.paths(at=early) == []
    (finding,) = verify(store)
    assert "mend-times" in finding.hint

    assert mend_times(store.access("default")).changes == 3
    assert verify(store) == []
    fsck(repository)
    api.rollback(at=at)
    assert api.paths() == ["ahead", "before", "older"]


def test_the_command_mends_times_only_when_told_to(api, clock, command):
    clock.advance(days=36500)
    api.write("ahead", "x")
    assert "notestore mend-times" in command("verify", status=1).stderr
    assert "--yes" in command("mend-times", status=1).stderr
    assert command.json("mend-times", "--dry-run")["applied"] is False
    assert "Mended the times of 1 change." in command("mend-times", "--yes").stdout
    command("verify")
    assert "No change has a wrong time." in command("mend-times").stdout
