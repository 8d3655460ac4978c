"""A source that two nodes sync at once, since one of them hung and lost its lease."""

from contextlib import suppress

from notestore.control.sources import Sources
from notestore.errors import Busy
from notestore.operations.source_registry import add_source
from notestore.sources.syncing import sync
from tests.cluster.services import sql
from tests.imports.repositories import Upstream
from tests.support import ok


def test_a_node_that_wakes_does_not_write_an_older_commit_over_a_newer(api, store, database, tmp_path):
    (upstream := Upstream(tmp_path / "upstream")).commit({"a.md": "old"})
    add_source(store.access("default"), "docs", upstream.url)
    (source,) = Sources(store.control).of(store.workspaces.named("default").id)

    def hang_once_it_is_fetched(step, *_):
        if step == "Reading files":
            sql(database, "DELETE FROM leases")
            upstream.commit({"a.md": "new"})
            ok(api.post("/sources/docs/sync"))

    with suppress(Busy):
        sync(store, source, "scheduled", progress=hang_once_it_is_fetched)
    assert api.text("docs/a") == "new"
