"""The client of a workspace in a data folder on this machine."""

import sqlite3
import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from notestore.errors import storage_failure
from notestore.library.client import Client, Downloaded, Reply
from notestore.operations.models import Written
from notestore.operations.operation import Operation, Outcome
from notestore.store import Access

if TYPE_CHECKING:
    from notestore.operations.entries import Event

_POLL_SECONDS = 0.2


class LocalClient(Client):
    """Every command starts by importing this, so each method imports what only it needs."""

    def __init__(self, access: Access, *, owns_store: bool = False) -> None:
        self.access = access
        self._owns_store = owns_store
        self._closed = threading.Event()

    def run(
        self,
        operation: Operation[Access, Any, Reply],
        fields: Mapping[str, object],
        *,
        python_names: bool = False,
    ) -> Outcome[Reply]:
        request = operation.parse(fields, python_names=python_names)
        with _storage_failures():
            return operation.run(self.access, request)

    def upload(self, source: BinaryIO, /, **fields: object) -> Written:
        from notestore.git.streaming import PIECE_BYTES
        from notestore.operations.attachments import store_attachment

        return store_attachment(self.access, iter(partial(source.read, PIECE_BYTES), b""), **fields).reply

    def download(self, target: BinaryIO, /, **fields: object) -> Downloaded:
        from notestore.git.streaming import read_blob
        from notestore.operations.attachments import find_attachment

        found = self(find_attachment, **fields)
        for piece in read_blob(self.access.workspace.repository, found.blob):
            target.write(piece)
        return Downloaded(found.id, found.revision, found.blob.size)

    def events(self, after: int) -> Generator["Event", None, None]:
        from notestore.operations.activity import follow

        while not self._closed.is_set():
            page = self(follow, after=after)
            yield from page.items
            after = page.after
            while not page.more and not self._closed.wait(_POLL_SECONDS):
                if self.access.read(lambda view: view.index.state.tip) != page.commit:
                    break

    def close(self) -> None:
        self._closed.set()
        if self._owns_store:
            self.access.store.close()


@contextmanager
def _storage_failures() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise storage_failure(error) from error
