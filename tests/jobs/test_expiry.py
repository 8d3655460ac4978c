import pytest

from notestore.operations.activity import activity
from notestore.operations.reading import read
from notestore.operations.workspaces import list_workspaces, set_workspace
from tests.support import ok, refused


@pytest.fixture
def free(api, store):
    set_workspace(store, workspace="default", plan="free")
    api.write("a", "text")
    return api


@pytest.fixture
def days(clock, run_jobs):
    """Let days pass, with the jobs running on each, and say which stage that ends in."""

    def wait(count):
        for _ in range(count):
            clock.advance(days=1)
            stage = run_jobs().idle
        return stage

    return wait


def test_an_unused_workspace_is_warned_then_frozen_then_deleted(free, days, store, data):
    assert days(59) == "active"
    assert days(1) == "warned"
    assert list_workspaces(store).items[0].idle.state == "warned"
    warning = activity(store.unattended(store.workspaces.named("default"))).items[0]
    assert (warning.op, warning.path) == ("expire", None)
    assert "read-only from 2026-04-01 and deleted from 2026-05-01" in warning.reason
    assert days(29) == "warned"
    assert days(1) == "expired"
    refused(free.put("/notes/b", {"content": "", "reason": "r"}), 403, "workspace_expired")
    refused(free.delete("/notes/a", baseRevision=1, reason="r"), 403, "workspace_expired")
    assert days(29) == "expired"
    assert days(1) == "deleted"
    refused(free.get("/notes/a"), 401, "unauthorized")
    assert list((data / "workspaces").iterdir()) == list((data / "index").iterdir()) == []


def test_an_expired_workspace_that_is_still_read_stays_read_only_and_is_not_deleted(free, days):
    assert days(119) == "expired"
    assert free.text("a") == "text"
    refused(free.put("/notes/b", {"content": "", "reason": "r"}), 403, "workspace_expired")
    assert days(29) == "expired"
    assert days(1) == "deleted"


def test_a_pro_workspace_never_expires(api, days):
    assert days(130) == "active"
    assert ok(api.get(""))["idle"] is None


@pytest.mark.parametrize("way", ["rest", "library"])
def test_any_use_restarts_the_count_even_after_the_warning(free, days, store, way):
    embedded = store.access("default")
    assert days(80) == "warned"
    assert (free.text("a") if way == "rest" else read(embedded, path="a").content) == "text"
    assert days(59) == "active"


def test_a_wrong_key_is_not_a_use(free, days, client):
    days(59)
    assert client.get("/api/v0/workspaces/default/notes/a").status_code == 401
    assert days(1) == "warned"


def test_reading_costs_no_write_to_the_control_database(free, store, clock):
    clock.advance(days=1)
    free.text("a")
    version = store.control.connection.execute("PRAGMA data_version").fetchone()
    for _ in range(20):
        clock.advance(seconds=60)
        free.text("a")
    assert store.control.connection.execute("PRAGMA data_version").fetchone() == version


def test_a_master_key_reactivates(free, days):
    agent = free.with_key("agent")
    assert days(100) == "expired"
    assert ok(free.get(""))["idle"]["state"] == "expired"
    refused(agent.post("/reactivate"), 403, "forbidden")
    assert ok(free.post("/reactivate"))["idle"]["state"] == "active"
    agent.write("b", "works again")
    assert days(59) == "active"


def test_moving_to_pro_ends_the_expiry(free, days, store):
    assert days(95) == "expired"
    set_workspace(store, workspace="default", plan="pro")
    assert free.write("b", "works again")["revision"] == 1


@pytest.mark.parametrize(("before", "stage"), [(1, "warned"), (61, "warned"), (91, "expired")])
def test_months_with_the_server_off_delete_nothing(free, days, clock, run_jobs, before, stage):
    days(before)
    clock.advance(days=400)
    assert [run_jobs().idle for _ in range(40)] == [stage] * 40
    assert days(20) == stage


def test_a_dry_run_announces_nothing(free, clock, run_jobs, store):
    clock.advance(days=70)
    assert run_jobs(dry_run=True).idle == "warned"
    assert list_workspaces(store).items[0].idle.state == "active"
