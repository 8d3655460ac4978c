"""The client through which a command reaches its workspace, in a data folder or on a server."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from notestore.errors import Corrupt, Unauthorized
from notestore.library.client import Client
from notestore.library.local import LocalClient
from notestore.model import Model
from notestore.operations.default_workspace import DEFAULT
from notestore.operations.operation import Operation
from notestore.store import Access
from notestore_api.cli.options import open_existing_workspace, open_workspace
from notestore_api.cli.output import short_change, visible
from notestore_api.cli.place import Url as Url
from notestore_api.cli.place import data_is_typed, server_for
from notestore_api.cli.progress import progress_bar

if TYPE_CHECKING:
    from notestore.derived.tables import Tables

Page = TypeVar("Page", bound=Model)

RETRY_SECONDS = 5
_KEY_HINT = "Set NOTESTORE_KEY to a key of the workspace, from: notestore key create --label NAME"
_PAGE = 1000

AnyWorkspace = Annotated[
    str | None,
    typer.Option(
        "--workspace",
        "-w",
        envvar="NOTESTORE_WORKSPACE",
        help="The workspace. On a server it is the key's own, and otherwise default.",
    ),
]


@contextmanager
def open_client(
    url: str | None,
    data: Path | None,
    workspace: str | None,
    *,
    retry_seconds: float = RETRY_SECONDS,
    existing: bool = False,
    agent_run: str | None = None,
) -> Iterator[Client]:
    """With `existing`, no data folder is created. No option takes the key: others can read a command line."""
    if (server := server_for(url)) is None:
        opener = open_existing_workspace if existing else open_workspace
        with opener(data, workspace or DEFAULT) as access, LocalClient(access) as local:
            yield local
        return
    from notestore.library.remote import RemoteClient

    if not (key := os.environ.get("NOTESTORE_KEY")):
        raise Unauthorized("NOTESTORE_KEY is not set.", hint=_KEY_HINT)
    try:
        with RemoteClient(server, key, workspace, retry_seconds=retry_seconds, agent_run=agent_run) as remote:
            yield remote
    except Unauthorized as error:
        raise Unauthorized(error.message, hint=_KEY_HINT) from None


def all_pages(
    client: Client, operation: Operation[Access, Any, Page], limit: int | None, **fields: object
) -> Page:
    """Up to `limit` items of a list with cursors, in the first page's reply. Its cursor is the last one's."""
    first, cursor = None, None
    items: list[object] = []
    while True:
        size = min(_PAGE, limit - len(items)) if limit else _PAGE
        page = client(operation, limit=size, cursor=cursor, **fields)
        first = first or page
        items += dict(page)["items"]
        if (cursor := dict(page)["cursor"]) is None or len(items) == limit:
            return first.model_copy(update={"items": items, "cursor": cursor})


def wait_for_indexing(client: Client, tables: "Tables") -> None:
    """However long it takes, where a request would be told to come back. A server indexes by itself."""
    if not isinstance(client, LocalClient):
        return
    from notestore.derived.tables import bring_level, fill_batch, peek

    access = client.access
    # A batch reports a damaged file. `bring_level` builds it anew.
    with suppress(Corrupt):
        if fill_batch(access, tables):
            return
        with progress_bar() as show:
            while not fill_batch(access, tables):
                reached = access.read(lambda view: (peek(view, tables, bool)[1], view.index.state.entry))
                show("Indexing the notes", *reached)
    bring_level(access, tables)


def undo_command(client: Client, change: str, *scope: str) -> str:
    """It names the server, the data folder and the workspace, unless any shell would find them anyway."""
    words = ["notestore", "rollback"]
    if isinstance(client, LocalClient):
        if data_is_typed():
            words += ["--data", str(client.access.store.data)]
        if {client.access.record.name, os.environ.get("NOTESTORE_WORKSPACE") or DEFAULT} != {DEFAULT}:
            words += ["-w", client.access.record.name]
    else:
        from notestore.library.remote import RemoteClient

        assert isinstance(client, RemoteClient)
        words += ["--url", client.url]
        if os.environ.get("NOTESTORE_WORKSPACE"):
            words += ["-w", _own_workspace(client)]
    return visible(shlex.join([*words, *scope, "--change", short_change(change)]))


@cache
def _own_workspace(client: Client) -> str:
    from notestore.operations.settings import describe

    return client(describe).workspace
