import pytest

from notestore.operations.source_registry import add_source, list_sources
from tests.imports.repositories import Upstream
from tests.support import ok


@pytest.fixture
def operator(store, key):
    return store.access("default")


@pytest.fixture
def upstream(tmp_path):
    made = Upstream(tmp_path / "upstream")
    made.commit({"a.md": "1"})
    return made


@pytest.fixture
def source(operator, upstream, api):
    """Keeps the folder docs, and has been synced once."""
    added = add_source(operator, "docs", upstream.url)
    ok(api.post("/sources/docs/sync"))
    return added


@pytest.fixture
def listed(operator):
    return lambda name="docs": next(each for each in list_sources(operator).items if each.name == name)
