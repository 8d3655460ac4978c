import os
import signal
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings as hypothesis_settings
from starlette.testclient import TestClient

from notestore.jobs.maintenance import maintain
from notestore.jobs.node import keep_cache
from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from notestore.store import Store
from notestore.verify.data_folder import verify
from notestore_api.app import create_app
from tests.cluster.services import InTurn, Postgres, postgres_programs
from tests.support import Api, Clock, Command, Server

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

for _name in [name for name in os.environ if name.startswith("NOTESTORE_")]:
    del os.environ[_name]


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def settings(request, data, on_cluster):
    """Change any with `@pytest.mark.settings(max_note_bytes=10)`."""
    marker = request.node.get_closest_marker("settings")
    fields = marker.kwargs if marker else {}
    if on_cluster:
        where = {
            "database_url": request.getfixturevalue("database"),
            "objects_url": str(data.parent / "objects"),
        }
        fields = where | fields
    return Settings(data=data, **fields)


@pytest.fixture
def on_cluster(request):
    """Whether the store under test is a cluster of three nodes."""
    return request.config.getoption("--cluster")


@pytest.fixture(scope="session")
def postgres():
    if postgres_programs() is None and "CI" not in os.environ:
        pytest.skip("needs PostgreSQL")
    with closing(Postgres()) as started:
        yield started


@pytest.fixture
def database(postgres):
    """The URL of an empty one."""
    yield postgres.url("postgres")
    postgres.clear()


@pytest.fixture
def store(settings, clock):
    with Store(settings, clock) as opened:
        yield opened


@pytest.fixture
def key(store):
    """The master key of the workspace `default`."""
    return create_workspace(store, workspace="default").key


@pytest.fixture
def access(store, key):
    return store.authenticate(key)


@pytest.fixture
def repository(data, key):
    return data / "workspaces" / "default.git"


@pytest.fixture
def client(store):
    """In a cluster, each request goes to another node."""
    with ExitStack() as held:
        stores = [store]
        for number in (2, 3) if store.cluster else ():
            stores.append(
                Store(
                    store.settings.model_copy(update={"data": store.data.with_name(f"node{number}")}),
                    store.clock,
                )
            )
        apps = [create_app(each, [keep_cache] if each.cluster else []) for each in stores]
        clients = [held.enter_context(TestClient(app, base_url="http://127.0.0.1")) for app in apps]
        yield InTurn(clients) if store.cluster else clients[0]


@pytest.fixture
def api(client, key):
    return Api(client, key)


@pytest.fixture
def command(data):
    return Command(data)


@pytest.fixture
def serve(command):
    """Starts real servers on the data folder, and kills those left at the end."""
    with ExitStack() as servers:

        def start(*arguments, **options):
            server = Server(command, *arguments, **options)
            servers.callback(server.kill)
            return server

        yield start


@pytest.fixture
def run_jobs(store):
    """One run of the periodic jobs on `default`, which must leave it sound."""

    def run(**options):
        done = maintain(store, store.workspaces.named("default"), trust_clock=True, **options)
        assert done.error is None
        return done

    yield run
    assert verify(store) == []


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="Make the store of each test a cluster.")
    parser.addoption(
        "--long", action="store_true", help="Run the seeded crash and property tests far longer."
    )


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")
