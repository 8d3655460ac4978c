"""A source at the storage cap, on an expired workspace, and beside a rewrite."""

import pytest

from notestore.control.idleness import Idleness
from notestore.operations.source_registry import add_source
from notestore.sources.syncing import sync
from tests.imports.hosts import silent_host
from tests.imports.repositories import Upstream, long_text
from tests.support import holders, ok, refused


@pytest.mark.parametrize(
    ("obstacle", "status", "code"),
    [
        ({"storage_cap": 1}, 507, "storage_full"),
        ({"plan": "free", "idleness": Idleness(0, "expired")}, 403, "workspace_expired"),
    ],
)
def test_a_refused_sync_is_shown_and_made_up_later(
    api, store, source, upstream, listed, obstacle, status, code
):
    upstream.commit({"a.md": None, "b.md": "2"})
    store.workspaces.save((free := store.workspaces.named("default"))._replace(**obstacle))
    error = refused(api.post("/sources/docs/sync"), status, code)
    assert (api.notes(), listed().error.startswith(error["message"])) == ({"docs/a": "1"}, True)
    store.workspaces.save(free)
    ok(api.post("/sources/docs/sync"))
    assert (api.notes(), listed().error) == ({"docs/b": "2"}, None)


def test_a_sync_beside_a_redaction_keeps_its_rename_and_brings_no_secret_back(
    api, store, source, upstream, data
):
    for text in ("hunter2", long_text("clean")):
        upstream.commit({"a.md": text})
        ok(api.post("/sources/docs/sync"))
    before = api.read("docs/a")["id"]
    upstream.commit({"a.md": None, "b.md": long_text("clean")})

    def redact_before_it_lands(task, done, total):
        if (task, done) == ("Reading files", 0):
            assert ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))["applied"]

    assert sync(store, source, "manual", progress=redact_before_it_lands).moved == 1
    assert api.read("docs/b")["id"] == before
    assert holders(data, "hunter2") == []


def test_a_source_that_brings_redacted_text_again_has_it_replaced(api, source, upstream, data):
    api.write("leak", "hunter2")
    ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
    upstream.commit({"b.md": "key hunter2", "hunter2.md": "x"}, "add hunter2")
    ok(api.post("/sources/docs/sync"))
    assert (api.text("docs/b"), holders(data, "hunter2")) == ("key [redacted]", [])


def test_a_sha_256_source_keeps_a_renamed_notes_id(api, operator, tmp_path):
    (wide := Upstream(tmp_path / "wide", "--object-format=sha256")).commit({"a.markdown": long_text("a")})
    add_source(operator, "wide", wide.url)
    ok(api.post("/sources/wide/sync"))
    before = api.read("wide/a")["id"]
    wide.commit({"a.markdown": None, "b.markdown": long_text("a")})
    assert ok(api.post("/sources/wide/sync"))["moved"] == 1
    assert api.read("wide/b")["id"] == before


def test_a_stored_url_with_a_query_is_not_given_to_git(api, store, source, listed):
    with silent_host() as (_, url):
        store.control.connection.execute("UPDATE sources SET url = ?", (f"{url}?token=s3cret",))
        refused(api.post("/sources/docs/sync"), 503, "busy")
    assert "list of processes" in listed().error
    assert "s3cret" not in listed().model_dump_json()
