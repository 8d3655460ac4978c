"""Where a command works: on a server if one is named, else in a data folder."""

import os
from pathlib import Path
from typing import Annotated

import typer

from notestore.errors import InvalidRequest

_typed: set[str] = set()
"""Which of `data` and `url` stand on the command line, before or after the command."""


def filled(option: str, typed: str, what: str = "folder") -> str:
    """An unset shell variable must not stand for the whole workspace, or for the default place."""
    if not typed:
        raise InvalidRequest(f"{option} is empty.", hint=f"Name a {what}, or leave it out.")
    return typed


def _note_if_typed(ctx: typer.Context, param: typer.CallbackParam, value: object) -> object:
    if param.name and (source := ctx.get_parameter_source(param.name)) and source.name == "COMMANDLINE":
        _typed.add(param.name)
    return value


Data = Annotated[
    Path | None,
    typer.Option(
        "--data",
        envvar="NOTESTORE_DATA",
        metavar="FOLDER",
        parser=lambda typed: Path(filled("--data", typed)),
        callback=_note_if_typed,
        show_default=False,
        help="The data folder. The default is notestore in your user data folder.",
    ),
]
Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="NOTESTORE_URL",
        metavar="URL",
        parser=lambda typed: filled("--url", typed, "server"),
        callback=_note_if_typed,
        help="Work on this server, with the key in NOTESTORE_KEY.",
    ),
]


def data_is_typed() -> bool:
    return "data" in _typed


def server_for(url: str | None) -> str | None:
    """The server to work on, or None for the data folder. `--data` outranks NOTESTORE_URL."""
    if _typed == {"data", "url"}:
        raise InvalidRequest("--data and --url name two places.", hint="Leave out one of them.")
    return None if data_is_typed() else url or os.environ.get("NOTESTORE_URL") or None


def require_no_server() -> None:
    """Every way to a data folder passes here, so that none is taken by someone who means a server."""
    if server_for(None):
        raise InvalidRequest(
            f"This works only on a data folder, and {'--url' if _typed else 'NOTESTORE_URL'} names a server.",
            hint="Run it where the server's data is. For a data folder on this machine, give --data FOLDER.",
        )
