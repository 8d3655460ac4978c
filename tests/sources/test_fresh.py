import pytest

from notestore.operations.source_registry import add_source
from tests.imports.hosts import silent_host
from tests.support import refused


def test_a_fresh_read_syncs_first_even_for_a_read_key(api, source, upstream):
    reader = api.with_key("reader", role="read", folder="docs/sub")
    upstream.commit({"sub/new.md": "new"})
    refused(reader.get("/notes/docs/sub/new"), 404, "not_found")
    assert reader.text("docs/sub/new", fresh=True) == "new"
    assert api.activity()[0]["actor"]["trigger"] == "on-demand"


@pytest.mark.parametrize("folder", [None, "docs", "docs/sub"])
def test_a_fresh_list_syncs_the_sources_that_it_covers(api, source, upstream, folder):
    upstream.commit({"sub/new.md": "new"})
    assert "docs/sub/new" in api.paths(folder=folder, fresh=True)


def test_fresh_leaves_other_sources_alone(api, source, upstream):
    api.write("mine/a", "mine")
    upstream.commit({"a.md": "2"})
    assert api.text("mine/a", fresh=True) == "mine"
    assert api.with_key("limited", folder="mine").paths(fresh=True) == ["mine/a"]
    assert api.text("docs/a") == "1"


def test_a_fresh_read_fails_rather_than_pass_off_old_text(api, source, upstream):
    upstream.path.rename(upstream.path.with_name("away"))
    refused(api.get("/notes/docs/a", fresh=True), 503, "busy")
    assert api.text("docs/a") == "1"


@pytest.mark.settings(busy_seconds=1)
def test_a_fresh_read_does_not_wait_for_good_on_a_source_that_hangs(api, operator):
    with silent_host() as (_, url):
        add_source(operator, "docs", url)
        assert "still going on" in refused(api.get("/notes", fresh=True), 503, "busy")["message"]
