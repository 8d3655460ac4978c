from contextlib import ExitStack

import pytest

from notestore.library.local import LocalClient
from notestore.library.remote import RemoteClient
from notestore.sync import reading
from tests.library.serving import Network, serving
from tests.sync.folders import Folder


@pytest.fixture
def hasty(monkeypatch):
    """No waiting for editors, in the tests that are not about them."""
    for name in ("_QUIET_SECONDS", "_MISSING_SECONDS", "_NEW_AND_EMPTY_SECONDS"):
        monkeypatch.setattr(reading, name, 0)


@pytest.fixture
def network(store):
    with serving(store) as url, Network(url) as relay:
        yield relay


@pytest.fixture
def folders(tmp_path, store, key, request):
    """Makes a folder, which syncs with the master key unless it is given another."""
    with ExitStack() as held:

        def make(name, secret=key, *, remote=False, folder=None):
            if remote:
                url = request.getfixturevalue("network").url
                client = held.enter_context(RemoteClient(url, secret, retry_seconds=0))
            else:
                client = held.enter_context(LocalClient(store.authenticate(secret)))
            return Folder(tmp_path / name, client, folder)

        yield make


@pytest.fixture
def vault(folders):
    return folders("vault")
