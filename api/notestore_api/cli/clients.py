"""Where a command works: on a server if one is named, else in the data folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from notestore.errors import InvalidRequest, Unauthorized
from notestore.library.client import Client
from notestore.library.local import LocalClient
from notestore.operations.workspaces import DEFAULT
from notestore_api.cli.options import open_workspace

_KEY_HINT = "Set NOTESTORE_KEY to a key of the workspace, from: notestore key create --label NAME"

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="NOTESTORE_URL",
        metavar="URL",
        help="Work on this server, with the key in NOTESTORE_KEY.",
    ),
]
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
    url: str | None, data: Path | None, workspace: str | None, *, retry_seconds: float = 5
) -> Iterator[Client]:
    """`--data` outranks NOTESTORE_URL. No option takes the key, since others can read a command line."""
    typed = {word.partition("=")[0] for word in sys.argv}
    if {"--data", "--url"} <= typed:
        raise InvalidRequest("--data and --url name two places.", hint="Leave out one of them.")
    if url is None or "--data" in typed:
        with open_workspace(data, workspace or DEFAULT) as access, LocalClient(access) as local:
            yield local
        return
    from notestore.library.remote import RemoteClient

    if not (key := os.environ.get("NOTESTORE_KEY")):
        raise Unauthorized("NOTESTORE_KEY is not set.", hint=_KEY_HINT)
    try:
        with RemoteClient(url, key, workspace, retry_seconds=retry_seconds) as remote:
            yield remote
    except Unauthorized as error:
        raise Unauthorized(error.message, hint=_KEY_HINT) from None
