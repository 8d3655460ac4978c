"""`Notes`, and the two ways to get one."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import date
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from notestore.errors import Exists, InvalidRequest, NotFound
from notestore.library.binding import with_times_as_text
from notestore.library.client import Client, Downloaded
from notestore.library.local import LocalClient
from notestore.library.methods import Methods
from notestore.library.remote import RemoteClient
from notestore.operations.default_workspace import DEFAULT
from notestore.operations.entries import Event
from notestore.operations.models import Written
from notestore.settings import Settings
from notestore.store import Store

_BYTES = (bytes, bytearray, memoryview)


class File(NamedTuple):
    """One revision of an attachment."""

    id: str
    revision: int
    content: bytes


class Notes(Methods):
    """One workspace. Threads may share it. Close it, or use it in a `with`."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.client.close()

    def upload(
        self,
        path: str,
        body: bytes | BinaryIO,
        *,
        reason: str,
        base_revision: int | None = None,
        id: str | None = None,
        refuse_redacted: bool = False,
        run: str | None = None,
        idempotency_key: str | None = None,
    ) -> Written:
        """Create an attachment from bytes or an open file, or with base_revision replace it."""
        if isinstance(body, io.TextIOBase) or not (isinstance(body, _BYTES) or hasattr(body, "read")):
            raise InvalidRequest(
                "body is neither bytes nor a binary file.", hint='Open the file with the mode "rb".'
            )
        return self.client.upload(
            io.BytesIO(body) if isinstance(body, _BYTES) else body,
            path=path,
            reason=reason,
            base_revision=base_revision,
            id=id,
            refuse_redacted=refuse_redacted,
            run=run,
            idempotency_key=idempotency_key,
        )

    def download(
        self, path: str, *, at: str | date | None = None, seq: int | None = None, id: str | None = None
    ) -> File:
        """Get an attachment, in memory."""
        found = self.download_to(content := io.BytesIO(), path, at=at, seq=seq, id=id)
        return File(found.id, found.revision, content.getvalue())

    def download_to(
        self,
        target: BinaryIO,
        path: str,
        *,
        at: str | date | None = None,
        seq: int | None = None,
        id: str | None = None,
    ) -> Downloaded:
        """Write an attachment to an open file, piece by piece."""
        return self.client.download(
            target, **with_times_as_text({"path": path, "at": at, "seq": seq, "id": id})
        )

    def events(self, after: int | None = None) -> Iterator[Event]:
        """Every entry after one, by default from this call on. It waits for new ones."""
        return self.client.events(self.list(limit=1).as_of if after is None else after)


def open(data: str | os.PathLike[str] | Settings | None = None, workspace: str = DEFAULT) -> Notes:
    """Open a workspace in a data folder, with a master's rights. Both are made if they are missing.

    The default folder is that of the `notestore` command. `Settings` give the folder and the limits.
    """
    if data == "":
        raise InvalidRequest("The data folder's name is empty.", hint="Name a folder, or leave it out.")
    if not isinstance(data, Settings):
        data = Settings() if data is None else Settings(data=Path(data))
    with ExitStack() as on_failure:
        store = on_failure.enter_context(Store(data))
        try:
            access = store.access(workspace)
        except NotFound:
            # Another process may be making it too.
            with suppress(Exists):
                store.create_workspace(workspace)
            access = store.access(workspace)
        on_failure.pop_all()
    return Notes(LocalClient(access, owns_store=True))


def connect(
    url: str, key: str, workspace: str | None = None, *, timeout: float = 120, retry_seconds: float = 30
) -> Notes:
    """Use the key's workspace on a server, with the key's rights. With `workspace`, any other is refused.

    `timeout` is how long one request may wait for data. What is safe to repeat is tried again for
    `retry_seconds`.
    """
    return Notes(RemoteClient(url, key, workspace, timeout=timeout, retry_seconds=retry_seconds))
