from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from notestore.store import Store
from tests.cluster.services import S3, Node


@pytest.fixture
def on_cluster():
    return True


@pytest.fixture(scope="session")
def s3():
    with closing(S3()) as started:
        yield started


@pytest.fixture
def another(settings, clock, tmp_path):
    """Opens a further node in this process."""
    with ExitStack() as held:
        yield lambda name="another", **fields: held.enter_context(
            Store(settings.model_copy(update={"data": tmp_path / name} | fields), clock)
        )


@pytest.fixture
def nodes(database, tmp_path, request):
    """Starts servers at the same time, as a new cluster's do. Their objects are in a folder, or in S3."""
    with ExitStack() as held:

        def start(count, *, s3=False, **env):
            env |= {"NOTESTORE_DATABASE_URL": database, "NOTESTORE_LOCK_SECONDS": "2"}
            env["NOTESTORE_OBJECTS_URL"] = str(tmp_path / "objects")
            if s3:
                service = request.getfixturevalue("s3")
                env |= service.env | {"NOTESTORE_OBJECTS_URL": service.new_bucket()}
            made = [Node(tmp_path / f"server{number}", env) for number in range(count)]
            for node in made:
                held.callback(node.kill)
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(Node.start, made))
            return made, made[0].command.json("key", "create", "--label", "test", "--role", "master")["key"]

        yield start
