import pytest

from notestore.storage.blobs import open_destination


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def destination(folder):
    return open_destination(str(folder))


@pytest.fixture
def fresh(tmp_path):
    """Where to recover to."""
    return tmp_path / "fresh"
