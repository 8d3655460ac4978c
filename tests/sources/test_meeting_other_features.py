"""A source at the storage cap, on an expired workspace, and beside a rewrite."""

import pytest

from notestore.control.idleness import Idleness
from notestore.sources.syncing import sync
from tests.imports.repositories import long_text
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
