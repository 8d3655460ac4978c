"""What happens to a workspace, for good and ill, around a backup."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from starlette.testclient import TestClient

from notestore.backup.recovery import recover
from notestore.operations.writing import write
from notestore.settings import Settings
from notestore.store import Store
from notestore.verify.data_folder import verify
from notestore_api.app import create_app
from tests.support import Api, ok


def live_a_little(api):
    api.write("plans/q1", "---\nstatus: open\n---\nfirst\n", idempotencyKey="once")
    api.edit("plans/q1", append="second", run="job")
    api.write("北京", "明天\r\n")
    api.move("北京", "trips/北京", 1)
    api.write("gone", "soon")
    api.remove("gone", 1)
    ok(api.post("/corrections", {"path": "plans/q1", "text": "out of date", "reason": "test"}))
    steps = [{"op": "write", "path": "b", "content": "1"}, {"op": "edit", "path": "b", "append": "2"}]
    ok(api.post("/batch", {"operations": steps, "reason": "test"}))
    api.rollback(run="job")


@contextmanager
def busy_writers(access, count):
    """Gives the list of the paths acknowledged so far. Each note's text is its path."""
    acknowledged, stop, started = [], threading.Event(), threading.Event()

    def keep_writing(writer):
        number = 0
        while not stop.wait(0.01):
            path = f"busy/{writer}/{(number := number + 1)}"
            write(access, path=path, content=path, reason="busy")
            acknowledged.append(path)
            started.set()

    with ThreadPoolExecutor(count) as pool:
        writers = [pool.submit(keep_writing, writer) for writer in range(count)]
        try:
            assert started.wait(60)
            yield acknowledged
        finally:
            stop.set()
    for writer in writers:
        writer.result()


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.chmod(0o600)
    file.write_bytes(content)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@contextmanager
def opened(data, key):
    with (
        Store(Settings(data=data)) as store,
        TestClient(create_app(store), base_url="http://127.0.0.1") as client,
    ):
        assert verify(store) == []
        yield Api(client, key)


def recovered_notes(source, data, key, **options):
    recover(source, Settings(data=data), **options)
    with opened(data, key) as api:
        return api.notes()


def redact(api, text):
    ok(api.post("/redact", {"text": text, "reason": "leaked"}))
