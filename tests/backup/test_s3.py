import os
import random
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from notestore.backup.checking import verify_backup
from notestore.backup.listing import list_snapshots
from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.errors import Busy, Corrupt, Exists, InvalidRequest, NotFound
from notestore.settings import MIB, Settings
from notestore.storage.blobs import open_destination
from notestore.storage.s3 import check_environment
from notestore.store import Store
from tests.backup.scenarios import opened, recovered_notes, redact
from tests.support import ok

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}


@pytest.fixture(scope="module", autouse=True)
def _server(tmp_path_factory):
    """The environment names this server and dummy credentials alone, so that nothing else is ever called."""
    log = tmp_path_factory.mktemp("s3") / "log"
    with pytest.MonkeyPatch.context() as environment, log.open("w") as output:
        for name in [
            name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")
        ]:
            environment.delenv(name)
        for name, value in CREDENTIALS.items():
            environment.setenv(name, value)
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                while not (found := re.search(r"(http://127\.0\.0\.1:\d+)\s", log.read_text())):
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.05)
                environment.setenv("AWS_ENDPOINT_URL", found[1])
                httpx2.put(f"{found[1]}/backups", timeout=120, trust_env=False).raise_for_status()
                yield
            finally:
                server.kill()


@pytest.fixture
def destination(tmp_path):
    return open_destination(f"s3://backups/my notes/{tmp_path.name}/")


def test_backups_in_a_bucket_are_listed_pruned_checked_and_recovered(store, api, key, destination, fresh):
    api.write("leak", "hunter2")
    back_up(store, destination)
    redact(api, "hunter2")
    second = back_up(store, destination)
    api.write("b", "more")
    third = back_up(store, destination, pruning=True)
    assert [each.at for each in list_snapshots(destination).items] == [second.at, third.at]
    assert (len(destination.files("workspaces")), destination.files("running")) == (2, [])
    assert verify_backup(destination) == []
    assert recovered_notes(destination, fresh, key) == {"leak": "[redacted]", "b": "more"}


def test_a_large_bundle_goes_in_parts_and_comes_back(store, api, key, destination, fresh):
    film = random.Random(1).randbytes(9 * MIB)
    ok(api.put("/files/film.bin", content=film, reason="test"))
    back_up(store, destination)
    recover(destination, Settings(data=fresh))
    with opened(fresh, key) as again:
        assert again.get("/files/film.bin").content == film


def test_a_missing_piece_is_named_and_another_data_folder_is_refused(store, key, destination, fresh):
    back_up(store, destination)
    (bundle,) = destination.files("workspaces")
    destination.remove([bundle.name])
    with pytest.raises(Corrupt, match=f"{bundle.name} in the backup is missing"):
        recover(destination, Settings(data=fresh))
    with Store(Settings(data=fresh)) as other, pytest.raises(Exists):
        back_up(other, destination)


def test_an_empty_prefix_and_an_unknown_bucket_are_told_apart(store, destination):
    with pytest.raises(NotFound, match="no finished backup"):
        list_snapshots(destination)
    with pytest.raises(Busy, match="NoSuchBucket"):
        back_up(store, open_destination("s3://absent"))


def test_a_prefix_that_s3_cannot_have_is_refused():
    with pytest.raises(InvalidRequest):
        open_destination("s3://backups/a/../b")


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ({}, "no S3 credentials"),
        ({"AWS_ACCESS_KEY_ID": "testing"}, "no S3 credentials"),
        (CREDENTIALS | {"AWS_ENDPOINT_URL": "s3.example.com"}, "not a URL"),
        (CREDENTIALS | {"AWS_ENDPOINT_URL": "https://s3.example.com:99999"}, "not a URL"),
        (CREDENTIALS | {"AWS_ACCESS_KEY_ID": "testing\r"}, "AWS_ACCESS_KEY_ID is empty, or holds"),
        (CREDENTIALS | {"AWS_REGION": "eu west"}, "AWS_REGION is empty, or holds"),
        (CREDENTIALS | {"AWS_ENDPOINT_URL": "http://s3.example.com"}, "unencrypted"),
    ],
)
def test_an_unfit_environment_is_refused_before_there_is_a_client(environment, said):
    with pytest.raises(InvalidRequest, match=said):
        check_environment(environment)


def test_the_command_backs_up_to_a_bucket(api, command):
    api.write("a", "text")
    assert command.json("backup", "s3://backups/by-command")["workspaces"] == ["default"]
    assert verify_backup(open_destination("s3://backups/by-command/")) == []


@pytest.fixture
def awkward(monkeypatch):
    """Stands before the S3 server. It has no bulk delete, and answers SlowDown until `slow_until`."""
    upstream = httpx2.Client(base_url=os.environ["AWS_ENDPOINT_URL"], trust_env=False, timeout=60)

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if time.monotonic() < server.slow_until:
                reply = httpx2.Response(503, content=b"<Error><Code>SlowDown</Code></Error>")
            elif self.path.endswith(("?delete", "?delete=")):
                reply = httpx2.Response(501, content=b"<Error><Code>NotImplemented</Code></Error>")
            else:
                reply = upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.slow_until = 0
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_a_store_with_no_bulk_delete_is_backed_up_to_and_pruned(store, key, awkward):
    destination = open_destination("s3://backups/no-bulk-delete")
    back_up(store, destination)
    assert back_up(store, destination, full=True, pruning=True).pruned.snapshots == 1
    assert (len(destination.files("workspaces")), destination.files("running")) == (1, [])


def test_a_store_that_asks_to_slow_down_is_waited_for(store, key, awkward):
    destination = open_destination("s3://backups/slow")
    awkward.slow_until = time.monotonic() + 10
    assert back_up(store, destination).workspaces == ["default"]
