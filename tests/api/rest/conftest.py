from contextlib import ExitStack
from itertools import count

import pytest

from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store
from tests.api.rest.walk import OPERATOR
from tests.support import Command, Server

NAMES = (f"workspace-{number}" for number in count())


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A store, and two servers on its data folder. Only the second trusts a proxy."""
    data = tmp_path_factory.mktemp("servers") / "data"
    with Store(Settings(data=data)) as store, ExitStack() as running:
        servers = []
        for proxies in ("", "127.0.0.1"):
            env = {"NOTESTORE_TRUSTED_PROXIES": proxies, "NOTESTORE_OPERATOR_KEY": OPERATOR}
            servers.append(Server(Command(data), env=env))
            running.callback(servers[-1].kill)
        yield store, servers


@pytest.fixture
def doors(shared):
    """A new workspace through each of the servers, and through this process."""
    store, servers = shared
    made = create_workspace(store, workspace=next(NAMES))
    return *(server.api(made.key, made.workspace) for server in servers), store.access(made.workspace)
