import pytest

from notestore.imports.importer import import_from
from tests.imports.repositories import Upstream


@pytest.fixture
def bring(store, key):
    return lambda source, **options: import_from(store.access("default"), str(source), **options)


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


@pytest.fixture
def upstream(tmp_path):
    return Upstream(tmp_path / "upstream")
