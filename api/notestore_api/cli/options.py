"""The options that most commands share, and the store that they lead to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from notestore.errors import NotFound
from notestore.operations.default_workspace import DEFAULT, create_default
from notestore.settings import Settings
from notestore.store import Access, Store
from notestore_api.cli.place import Data as Data
from notestore_api.cli.place import filled, require_no_server
from notestore_api.times import TIME_HELP


def folder_option(help_: str, autocompletion: Callable[..., list[str]] | None = None) -> object:
    parser = partial(filled, "--folder")
    return typer.Option(
        "--folder", metavar="FOLDER", help=help_, parser=parser, autocompletion=autocompletion
    )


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
At = Annotated[str | None, typer.Option(metavar="TIME", help=f"As it was at this time, {TIME_HELP}.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="First sync the sources that it comes from.")]
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=1, help="At most this many.")]
Section = Annotated[
    str | None, typer.Option(metavar="HEADING", help="Only this section: a heading, or Parent > Child.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Only notes with this tag. Repeatable.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="Such as status=open or 'due<2027-01-01'. Repeatable."),
]


def examples(*lines: str) -> str:
    """The end of a command's help. The first character keeps the lines from being joined."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def or_none(value: str) -> str | None:
    """For an option that `none` unsets."""
    return None if value.lower() == "none" else value


def settings_for(data: Path | None) -> Settings:
    require_no_server()
    return Settings() if data is None else Settings(data=data)


def open_store(data: Path | None) -> Store:
    return Store(settings_for(data))


def open_existing_store(data: Path | None) -> Store:
    """For the commands to which a mistyped --data would pass for a store with nothing to do or to fear."""
    settings = settings_for(data)
    if not settings.database_url and not (settings.data.expanduser() / "control.sqlite").exists():
        raise NotFound(
            f"{settings.data} has no control.sqlite, so it is not a data folder, or no longer a whole one.",
            hint="Check --data or NOTESTORE_DATA.",
        )
    return Store(settings)


@contextmanager
def open_workspace(data: Path | None, name: str) -> Iterator[Access]:
    """As the OS user. In a new data folder, `default` is there for whichever command comes first."""
    with open_store(data) as store:
        if name == DEFAULT:
            create_default(store)
        yield store.access(name)


@contextmanager
def open_existing_workspace(data: Path | None, name: str) -> Iterator[Access]:
    with open_existing_store(data) as store:
        yield store.access(name)
