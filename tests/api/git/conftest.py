"""The tests here share one real server, with small limits. Each has a workspace of its own on it."""

import secrets
from contextlib import contextmanager
from itertools import count

import pytest

from notestore.git.packing import packing_lock
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store
from tests.api.git.clones import Clone
from tests.support import Command, Server, fsck, git

LIMITS = {
    "NOTESTORE_MAX_NOTE_BYTES": "50000",
    "NOTESTORE_MAX_ATTACHMENT_BYTES": "3000000",
    "NOTESTORE_MAX_PUSH_BYTES": "5000000",
    "NOTESTORE_MAX_PUSH_FILES": "2000",
}


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    with Store(Settings(data=tmp_path_factory.mktemp("git") / "data")) as opened:
        yield opened


@pytest.fixture(scope="session")
def shared_server(shared_store):
    server = Server(Command(shared_store.data), env=LIMITS)
    yield server
    server.kill()


@pytest.fixture
def api(shared_store, shared_server):
    name = f"w{secrets.token_hex(6)}"
    return shared_server.api(create_workspace(shared_store, workspace=name).key, name)


@pytest.fixture
def access(shared_store, api):
    return shared_store.authenticate(api.key)


@pytest.fixture
def repository(access):
    return access.workspace.repository.path


@pytest.fixture
def clone(tmp_path, api):
    numbers = count()
    return lambda *options, by=api: Clone(tmp_path / f"clone{next(numbers)}", by, *options)


@pytest.fixture
def nothing_written(repository, shared_store):
    """Around a push that must leave no trace."""

    @contextmanager
    def check():
        # The server's maintenance may be about to pack the new workspace.
        with packing_lock(repository):
            before = sorted(repository.rglob("*")), git(repository, "rev-parse", "main")
            # The server keeps one for as long as it runs.
            scratch = set(shared_store.data.glob("scratch/*"))
            yield
            assert (sorted(repository.rglob("*")), git(repository, "rev-parse", "main")) == before
        assert set(shared_store.data.glob("scratch/*")) <= scratch
        fsck(repository)

    return check
