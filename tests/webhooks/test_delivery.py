import base64
import logging
import socket
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.jobs.loops import running
from notestore.jobs.maintenance import maintain
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import write
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from notestore.times import parse_time
from notestore.webhooks.delivery import deliver
from notestore.webhooks.receivers import add_webhook, list_webhooks, remove_webhook, retry_webhook
from tests.imports.hosts import self_signed
from tests.support import git, ok


def once(access, holds):
    """The workspace's first webhook, as soon as something is true of it."""
    deadline = time.monotonic() + 60
    while not holds(hook := list_webhooks(access).items[0]):
        assert time.monotonic() < deadline, hook
        time.sleep(0.01)
    return hook


def entries(calls):
    return [call.entry for call in calls]


def test_signed_events_reach_a_receiver_across_a_kill_and_from_one_of_two_workers(
    command, serve, key, receiver
):
    added = command.json("webhook", "add", receiver.url)
    server = serve()
    server.api(key).write("café", "first")
    (first,) = receiver.take(1)
    receiver.awake.clear()
    server.api(key).write("b", "second")
    (unanswered,) = receiver.take(1)
    server.api(key).write("c", "third")
    server.kill()
    receiver.awake.set()
    api = serve("--workers", 2).api(key)
    api.write("d", "fourth")
    later = receiver.take(3)
    assert entries(later) == [2, 3, 4]
    assert later[0].headers["webhook-id"] == unanswered.headers["webhook-id"] != first.headers["webhook-id"]
    logged = api.activity()[::-1]
    assert all(entry.pop("context")["ip"] and entry.pop("lines") for entry in logged)
    assert [Webhook(added["secret"]).verify(call.body, call.headers) for call in (first, *later)] == [
        {"type": "note.add", "timestamp": entry["createdAt"], "workspace": "default", "data": entry}
        for entry in logged
    ]
    with pytest.raises(WebhookVerificationError):
        Webhook(added["secret"]).verify(first.body + b" ", first.headers)


def test_a_long_backlog_arrives_in_order_and_starts_where_the_webhook_was_added(
    api, access, receiver, delivering
):
    api.write("earlier", "text")
    add_webhook(access, url=receiver.url)
    operations = [{"op": "write", "path": f"n{number}", "content": "text"} for number in range(250)]
    ok(api.post("/batch", {"operations": operations, "reason": "test"}))
    with delivering():
        assert entries(receiver.take(250)) == list(range(2, 252))
        once(access, lambda hook: hook.position == 251)
    assert receiver.calls.empty()


def test_the_wait_doubles_outlasts_a_restart_and_holds_back_later_events(
    api, access, clock, listen, delivering
):
    failing, witness = listen(), listen()
    failing.answers = [500] * 4
    add_webhook(access, url=failing.url)
    api.write("a", "text")
    api.write("b", "text")
    with delivering():
        for failures, seconds in enumerate((1, 2, 4, 8), 1):
            hook = once(access, lambda hook, failures=failures: hook.failures == failures)
            assert seconds * 500 < parse_time(hook.retry_at) - clock.now <= seconds * 1000
            clock.advance(seconds=seconds if failures < 4 else 0)
    assert (entries(failing.take(4)), hook.error) == ([1] * 4, "The receiver answered 500.")
    add_webhook(access, url=witness.url)
    with delivering():
        api.write("c", "text")
        witness.take(1)
        assert failing.calls.empty()
        clock.advance(seconds=8)
        assert entries(failing.take(3)) == [1, 2, 3]
        hook = once(access, lambda hook: hook.position == 3)
    assert (hook.failures, hook.error, hook.retry_at) == (0, None, None)


@pytest.mark.parametrize("ended_by", ["the operator", "a clock that is put back"])
def test_retry_after_is_honoured_up_to_an_hour(api, access, clock, receiver, delivering, ended_by):
    receiver.answers, receiver.headers = [429], {"Retry-After": "999999"}
    add_webhook(access, url=receiver.url)
    api.write("a", "text")
    with delivering():
        hook = once(access, lambda hook: hook.failures)
        assert 3_590_000 < parse_time(hook.retry_at) - clock.now <= 3_600_000
        if ended_by == "the operator":
            retry_webhook(access, id=hook.id)
        else:
            clock.advance(days=-1)
        assert entries(receiver.take(2)) == [1, 1]


def test_a_redirect_is_a_failure_and_is_not_followed(api, access, listen, delivering):
    redirecting, target = listen(), listen()
    redirecting.answers, redirecting.headers = [307], {"Location": target.url}
    add_webhook(access, url=redirecting.url)
    api.write("a", "text")
    with delivering():
        hook = once(access, lambda hook: hook.failures)
    assert (hook.position, hook.error) == (0, "The receiver answered 307, and redirects are not followed.")
    assert target.calls.empty()


def test_receivers_that_hang_hold_up_neither_writes_nor_others(api, access, listen, delivering):
    hanging, healthy = listen(), listen()
    hanging.awake.clear()
    for number in range(40):
        add_webhook(access, url=f"{hanging.url}/{number}")
    add_webhook(access, url=healthy.url)
    with delivering():
        api.write("a", "text")
        hanging.take(40)
        api.write("b", "text")
        assert entries(healthy.take(2)) == [1, 2]
        assert {hook.failures for hook in list_webhooks(access).items} == {0}


def test_an_address_is_used_whole_and_never_logged(api, access, receiver, delivering, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answers = [401]
    url = receiver.url.replace("//", "//user:pass%40word@") + "/path-token?query-token"
    added = add_webhook(access, url=url)
    api.write("a", "text")
    with delivering():
        (call,) = receiver.take(1)
        hook = once(access, lambda hook: hook.failures)
    assert call.path == "/hook/path-token?query-token"
    assert call.headers["Authorization"] == "Basic " + base64.b64encode(b"user:pass@word").decode()
    assert hook.url == url.replace("user:pass%40word", "***")
    assert f"Webhook {added.id} of default: The receiver answered 401." in caplog.text
    for secret in ("%40word", "@word", "-token", added.secret[6:], call.headers["Authorization"]):
        assert secret not in caplog.text


def test_the_list_says_why_a_receiver_cannot_be_reached(api, access, delivering):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        add_webhook(access, url=f"http://127.0.0.1:{unheard.getsockname()[1]}/")
        api.write("a", "text")
        with delivering():
            hook = once(access, lambda hook: hook.failures)
    assert hook.error == "The connection failed: Connection refused."


def test_https_reaches_only_a_receiver_whose_certificate_is_trusted(api, access, listen, serve, tmp_path):
    unknown, trusted = (listen(self_signed(tmp_path / name)) for name in ("unknown.pem", "trusted.pem"))
    for receiver in (unknown, trusted):
        add_webhook(access, url=receiver.url)
    api.write("a", "text")
    serve(env={"SSL_CERT_FILE": str(tmp_path / "trusted.pem")})
    assert trusted.take(1)[0].payload["type"] == "note.add"
    hook = once(access, lambda hook: hook.failures)
    assert hook.error == "The receiver's certificate is not trusted, or is for another name."
    assert unknown.calls.empty()


def test_a_folder_webhook_hears_only_of_its_folder(api, access, receiver, delivering):
    add_webhook(access, url=receiver.url, folder="own")
    api.write("private/a", "text")
    api.move("private/a", "own/a", 1)
    ok(api.put("/files/own/b.png", content=b"bytes", reason="test"))
    api.move("own/a", "private/b", 2)
    with delivering():
        calls = receiver.take(3)
    assert [call.payload["type"] for call in calls] == ["note.add", "attachment.add", "note.delete"]
    assert not any(b"private" in call.body for call in calls)


def test_a_removed_webhook_gets_no_more_of_its_backlog(api, access, listen, delivering):
    removed, witness = listen(), listen()
    removed.awake.clear()
    added = add_webhook(access, url=removed.url)
    api.write("a", "text")
    api.write("b", "text")
    with delivering():
        removed.take(1)
        remove_webhook(access, id=added.id)
        removed.awake.set()
        add_webhook(access, url=witness.url)
        api.write("c", "text")
        witness.take(1)
    assert removed.calls.empty()


def test_a_damaged_or_deleted_workspace_stops_only_its_own_webhooks(
    api, access, store, data, receiver, delivering
):
    for name in ("damaged", "deleted"):
        create_workspace(store, workspace=name)
        add_webhook(store.access(name), url=receiver.url)
        write(store.access(name), path="a", content="text", reason="test")
    (data / "workspaces/damaged.git/refs/heads/main").write_bytes(bytes(41))
    store.delete_workspace(store.workspaces.named("deleted"))
    add_webhook(access, url=receiver.url)
    with delivering():
        hook = once(store.access("damaged"), lambda hook: hook.failures)
        api.write("a", "text")
        assert receiver.take(1)[0].payload["workspace"] == "default"
    assert hook.error == "The log could not be read (corrupt)."


def test_a_workspace_with_nothing_to_send_is_not_opened(api, access, store, data, receiver, delivering):
    create_workspace(store, workspace="idle")
    add_webhook(store.access("idle"), url=receiver.url)
    add_webhook(access, url=receiver.url)
    for file in data.glob("index/idle.*"):
        file.unlink()
    with Store(store.settings) as restarted, running(restarted, [deliver]):
        for name in ("a", "b"):
            api.write(name, "text")
            receiver.take(1)
    assert not list(data.glob("index/idle.*"))


def test_a_position_that_the_log_has_lost_is_told_as_a_resync(
    api, access, store, repository, receiver, delivering
):
    api.write("kept", "text")
    api.write("lost", "text")
    add_webhook(access, url=receiver.url)
    # What recovering from a backup that lacks the second entry comes to.
    git(repository, "update-ref", "refs/heads/main", "main~")
    api.write("new", "text")
    with delivering():
        resync, event = receiver.take(2)
    assert resync.payload["type"] == "workspace.resync"
    assert (resync.payload["data"]["after"], resync.payload["data"]["resumesAfter"]) == (2, 1)
    assert event.entry == api.activity()[0]["id"] > 1000


@pytest.mark.settings(retention_days=30)
def test_purged_entries_are_told_as_a_resync_and_the_rest_follow(
    api, access, store, clock, receiver, delivering
):
    add_webhook(access, url=receiver.url)
    for base in range(3):
        api.write("a", f"text {base}", base)
    clock.advance(days=31)
    assert maintain(store, access.record, trust_clock=True).removed == 2
    with delivering():
        resync, event = receiver.take(2)
    assert (resync.payload["type"], resync.payload["data"]["resumesAfter"]) == ("workspace.resync", 2)
    assert event.entry == 3


@pytest.mark.parametrize(("folder", "owed"), [(None, [1, 3, 4]), ("own", [1, 4])])
def test_kept_entries_before_a_removed_one_are_still_delivered(
    api, access, receiver, delivering, folder, owed
):
    add_webhook(access, url=receiver.url, folder=folder)
    api.write("own/first", "text")
    removed = api.write("own/removed", "secret")
    api.write("other", "text")
    api.write("own/second", "text")
    api.write("own/removed", "more", 1)
    api.write("own/last", "text")
    ok(api.post("/redact", {"noteId": removed["id"], "reason": "test"}))
    with delivering():
        *kept, resync, event = receiver.take(len(owed) + 2)
    assert entries(kept) == owed
    assert (resync.payload["type"], resync.payload["data"]["resumesAfter"]) == ("workspace.resync", 5)
    assert event.entry == 6


def test_a_recovery_is_told_once_as_a_resync_after_what_was_owed(api, access, store, listen, tmp_path):
    level, behind, new = listen(), listen(), listen()
    add_webhook(access, url=behind.url)
    api.write("saved", "text")
    add_webhook(access, url=level.url)
    back_up(store, backup := open_destination(str(tmp_path / "backup")))
    recover(backup, settings := Settings(data=tmp_path / "fresh"))
    with Store(settings) as fresh, running(fresh, [deliver]):
        add_webhook(again := fresh.access("default"), url=new.url)
        assert entries(behind.take(1)) == [1]
        for receiver in (level, behind):
            told = receiver.take(1)[0].payload
            assert (told["type"], told["data"]["resumesAfter"]) == ("workspace.resync", 1)
        once(again, lambda hook: hook.position > 1)
        write(again, path="since", content="text", reason="test")
        for receiver in (level, behind, new):
            assert receiver.take(1)[0].payload["data"]["path"] == "since"


def test_a_retry_does_not_carry_what_was_redacted_meanwhile(api, access, clock, receiver, delivering):
    receiver.answers = [500]
    add_webhook(access, url=receiver.url)
    api.write("a", "the password is hunter2")
    with delivering():
        once(access, lambda hook: hook.failures)
        ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
        clock.advance(seconds=1)
        first, second = receiver.take(2)
    assert first.payload["data"]["diff"][0]["to"] == "the password is hunter2"
    assert second.payload["data"]["diff"][0]["to"] == "the password is [redacted]"


def test_delivery_is_no_use_of_a_workspace_and_carries_its_expiry_warning(store, clock, receiver, delivering):
    create_workspace(store, workspace="idle", plan="free")
    add_webhook(access := store.access("idle"), url=receiver.url)
    write(access, path="a", content="text", reason="test")
    clock.advance(days=59)
    with delivering():
        receiver.take(1)
        clock.advance(days=2)
        maintain(store, access.record, trust_clock=True)
        assert receiver.take(1)[0].payload["type"] == "workspace.expire"
