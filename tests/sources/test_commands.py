import time

from notestore.operations.source_registry import add_source
from tests.imports.hosts import guarded_host, silent_host


def test_a_source_is_added_synced_listed_and_removed_without_showing_its_password(command, api, upstream):
    with guarded_host(upstream, "login", "s3cret") as host:
        added = command.json("source", "add", "docs", f"http://login:s3cret@{host}/.git", "--every", "1h30m")
        assert (added["url"], added["every"], added["error"]) == (f"http://{host}/.git", "90m", None)
        assert api.text("docs/a") == "1"
        upstream.commit({"a.md": "2"})
        assert "0 added, 1 updated" in command("source", "sync", "docs").stdout
    failed = command("source", "sync", status=1).stderr
    listed = command("source", "list").stdout
    assert f"error: http://{host}/.git could not be fetched" in listed
    assert "s3cret" not in failed + listed + str(added)
    assert added["secret"] not in listed
    command("source", "remove", "docs")
    assert api.write("docs/a", "mine", base=2)["revision"] == 3


def test_a_source_whose_first_sync_fails_is_added_and_the_command_fails(command, tmp_path):
    done = command("source", "add", "docs", (tmp_path / "missing").as_uri(), status=1)
    assert "its first sync failed" in done.stderr
    assert command("source", "list").stdout.startswith("docs")


def test_a_server_syncs_on_schedule_while_another_source_hangs(serve, key, operator, upstream, listed):
    with silent_host() as (_, url):
        add_source(operator, "a-hanging", url)
        add_source(operator, "by-hand", upstream.url, every="never")
        add_source(operator, "docs", upstream.url, every="1s")
        api = serve().api(key)
        for text in ("2", "3"):
            upstream.commit({"a.md": text})
            deadline = time.monotonic() + 50
            while api.get("/notes/docs/a").json().get("content") != text:
                assert time.monotonic() < deadline
                time.sleep(0.1)
    assert {(entry["actor"]["kind"], entry["actor"]["trigger"]) for entry in api.activity()} == {
        ("sync", "scheduled")
    }
    assert listed("by-hand").tried_at is None
