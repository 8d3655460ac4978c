"""The options that most commands share, and the store that they lead to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from notestore.operations.workspaces import DEFAULT, create_default
from notestore.settings import Settings
from notestore.store import Access, Store

Data = Annotated[
    Path | None,
    typer.Option(
        "--data",
        envvar="NOTESTORE_DATA",
        show_default=False,
        help="The data folder. The default is notestore in your user data folder.",
    ),
]
WorkspaceName = Annotated[
    str, typer.Option("--workspace", "-w", envvar="NOTESTORE_WORKSPACE", help="The workspace.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Reason = Annotated[str, typer.Option("--reason", "-m", help="Why, in a line. It goes into the history.")]
Run = Annotated[
    str | None, typer.Option("--run", help="A tag for one job, so that its changes can be undone together.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Base = Annotated[int | None, typer.Option("--base", help="Refuse unless the note is still at this revision.")]


def examples(*lines: str) -> str:
    """The end of a command's help. The first character keeps the lines from being joined."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def or_none(value: str) -> str | None:
    """For an option that `none` unsets."""
    return None if value.lower() == "none" else value


def settings_for(data: Path | None) -> Settings:
    return Settings() if data is None else Settings(data=data)


def open_store(data: Path | None) -> Store:
    return Store(settings_for(data))


@contextmanager
def open_workspace(data: Path | None, name: str) -> Iterator[Access]:
    """As the OS user. In a new data folder, `default` is there for whichever command comes first."""
    with open_store(data) as store:
        if name == DEFAULT:
            create_default(store)
        yield store.access(name)
