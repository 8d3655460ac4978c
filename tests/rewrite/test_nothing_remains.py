"""Redaction beside everything else that keeps text in a data folder."""

import pytest

from notestore.change import Actor
from notestore.git.pack import ObjectType, PackBuilder
from notestore.jobs.maintenance import maintain
from notestore.operations.source_registry import add_source, remove_source
from notestore.operations.writing import write
from notestore.webhooks.receivers import add_webhook, remove_webhook
from notestore.workspace.caller import Caller
from tests.imports.repositories import Upstream
from tests.support import holders, ok, refused

SECRET = "hunter2-c0rrect-h0rse"


@pytest.fixture
def redact(api):
    return lambda **options: api.post("/redact", {"text": SECRET, "reason": "leaked"}, **options)


@pytest.fixture
def operator(store, key):
    return store.access("default")


def test_a_webhooks_address_is_named_and_once_removed_leaves_nothing(api, operator, redact, data):
    hook = add_webhook(operator, url=f"http://127.0.0.1/services/{SECRET}")
    api.write("a", SECRET)
    assert hook.id in refused(redact(), 400, "invalid_request")["message"]
    remove_webhook(operator, id=hook.id)
    ok(redact())
    assert holders(data, SECRET) == []


def test_a_dry_run_cannot_spell_out_the_operators_credentials(api, operator):
    add_webhook(operator, url=f"http://127.0.0.1/services/{SECRET}")
    for guess in ("http://127.0.0.1/services/h", "http://127.0.0.1/services/x", SECRET[:-1]):
        assert ok(api.post("/redact", {"text": guess, "dryRun": True}))["notes"] == []


@pytest.mark.parametrize("place", ["address", "problem"])
def test_a_source_is_named_and_once_removed_leaves_nothing(api, operator, redact, data, tmp_path, place):
    upstream = Upstream(tmp_path / (SECRET if place == "address" else "upstream"))
    upstream.commit({"a.md": "1", f"{SECRET}.md": b"\xff"} if place == "problem" else {"a.md": "1"})
    add_source(operator, "docs", upstream.url)
    ok(api.post("/sources/docs/sync"))
    api.write("a", SECRET)
    assert "the source docs" in refused(redact(), 400, "invalid_request")["message"]
    remove_source(operator, "docs")
    ok(redact())
    assert holders(data, SECRET) == []


def test_a_setting_that_was_taken_out_as_the_hint_says_leaves_nothing(api, redact, data):
    api.write("a", SECRET)
    ok(api.patch("/settings", {"readOnlyFields": [SECRET]}))
    refused(redact(), 400, "invalid_request")
    ok(api.patch("/settings", {"readOnlyFields": []}))
    ok(redact())
    assert holders(data, SECRET) == []


def test_the_prefix_that_a_clients_name_made_loses_it_too(api, store, redact, data):
    agent = store.access("default", Caller(Actor("mcp", SECRET, f"mcp:{SECRET}"), "write"))
    write(agent, path="a", content="text", reason="test")
    ok(redact())
    assert holders(data, SECRET) == []


def test_the_request_that_redacts_does_not_log_it_in_its_own_context(api, redact):
    agent = {"User-Agent": f"client {SECRET}"}
    ok(api.put("/notes/a", {"content": "text", "reason": "test"}, headers=agent))
    ok(redact(headers=agent))
    assert [entry["context"]["userAgent"] for entry in api.activity()] == ["client [redacted]"] * 2


def test_a_pack_that_a_crash_left_without_its_index_goes_too(api, redact, data, repository, tmp_path):
    pack = PackBuilder()
    pack.add(ObjectType.BLOB, SECRET.encode())
    pack.write(tmp_path)
    (file,) = tmp_path.glob("*.pack")
    file.rename(repository / "objects" / "pack" / file.name)
    assert holders(data, SECRET)
    assert ok(redact())["applied"]
    assert holders(data, SECRET) == []


def test_scratch_that_a_killed_upload_left_goes_even_if_no_note_holds_it(api, redact, data):
    (left := data / "scratch" / "killed").mkdir(parents=True)
    (left / "upload").write_text(SECRET)
    ok(redact())
    assert holders(data, SECRET) == []


def test_a_reason_loses_a_secret_whose_tab_became_a_space(api, data):
    api.write("a", "root\thunter2", reason="set root\thunter2")
    ok(api.post("/redact", {"text": "root\thunter2", "reason": "leaked"}))
    assert holders(data, "hunter2") == []


def test_an_edit_is_not_rebased_onto_a_note_written_anew_once_that_write_is_thinned(api, store, clock):
    api.write("a", "old plan")
    api.remove("a", 1)
    api.write("a", "another plan", 2)
    api.edit("a", append="more")
    ok(api.patch("/settings", {"retentionDays": 1}))
    clock.advance(days=2)
    assert maintain(store, store.workspaces.named("default"), trust_clock=True).removed == 3
    edit = {"baseRevision": 1, "expect": "plan", "replace": "idea", "reason": "test"}
    assert refused(api.patch("/notes/a", edit), 409, "conflict")["details"]["reason"] == "replaced"


def test_the_tables_of_links_and_of_search_lose_it_too(api, redact, data):
    # The links of only a little text would be kept in memory.
    api.write("b", "text " * 20_000)
    api.write("a", f"[[b|{SECRET}]] and [[{SECRET}]]")
    ok(api.get("/backlinks", path="b"))
    ok(api.get("/search", q="text"))
    assert any(file.name == "default.links.sqlite" for file in holders(data, SECRET))
    ok(redact())
    assert holders(data, SECRET) == []
