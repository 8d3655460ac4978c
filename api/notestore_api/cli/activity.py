"""notestore activity"""

import sys
from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from notestore.change import Op
from notestore.errors import InvalidRequest
from notestore.library.client import Client
from notestore.operations import activity as log
from notestore.operations.entries import Entry
from notestore_api.cli.clients import RETRY_SECONDS, AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, examples
from notestore_api.cli.output import print_json, print_notice, print_table, short_change
from notestore_api.cli.targets import FolderOption, complete_path, find_head
from notestore_api.times import TIME_HELP, instant

app = typer.Typer()

_PAGE = 200
_FOLLOW_RETRY_SECONDS = 60


@app.command(
    epilog=examples(
        "notestore activity --since 2h",
        "notestore activity --run nightly-tidy",
        "notestore activity --folder projects --follow",
    )
)
def activity(
    path: Annotated[
        str | None, typer.Option(help="Only this note: a path or an id.", autocompletion=complete_path)
    ] = None,
    folder: FolderOption = None,
    run: Annotated[str | None, typer.Option(help="Only what this run did.")] = None,
    prefix: Annotated[str | None, typer.Option(help="Only what the key with this prefix did.")] = None,
    op: Annotated[Op | None, typer.Option(metavar="OP", help=f"Only one of: {', '.join(log.OPS)}.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"From this time, {TIME_HELP}.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")] = None,
    before: Annotated[int | None, typer.Option(help="Only entries with an id below this.")] = None,
    after: Annotated[int | None, typer.Option(help="What followed this entry, oldest first.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="At most this many.")] = 50,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Oldest first, then each new entry as it comes.")
    ] = False,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List who changed what, when and why, newest first."""
    if path is not None and folder is not None:
        raise InvalidRequest("--path and --folder do not go together.", hint="Give one of them.")
    if follow and (until, before) != (None, None):
        raise InvalidRequest("--follow does not go with --until or --before.", hint="Leave them out.")
    if None not in (before, after):
        raise InvalidRequest("--before and --after do not go together.", hint="Give one of them.")
    with open_client(
        url, data, workspace, retry_seconds=_FOLLOW_RETRY_SECONDS if follow else RETRY_SECONDS
    ) as client:
        filters = {"folder": folder, "run": run, "prefix": prefix, "op": op}
        filters |= {"since": instant(since), "until": instant(until)}
        filters["note_id"] = None if path is None else find_head(client, path).id
        if follow:
            _follow(client, filters, limit, after, as_json)
        found = _pages(client, filters, limit, before=before, after=after)
    if as_json:
        print_json(found)
        return
    _print_entries(found.items)
    if found.next_before:
        print_notice(f"There are older entries: add --before {found.next_before}, or a higher --limit.")
    elif found.more:
        print_notice(f"There are newer entries: add --after {found.next_after}, or a higher --limit.")
    elif found.notice:
        print_notice(found.notice)
    elif not found.items and sys.stdout.isatty():
        print_notice("No entries.")


def _pages(
    client: Client,
    filters: Mapping[str, object],
    limit: int,
    *,
    before: int | None = None,
    after: int | None = None,
) -> log.Entries:
    """Up to `limit` entries, from as many pages as that takes."""
    items: list[Entry] = []
    while True:
        page = client(
            log.activity, limit=min(_PAGE, limit - len(items)), before=before, after=after, **filters
        )
        items += page.items
        before, after = page.next_before, page.next_after
        if not (before or page.more) or len(items) == limit:
            return page.model_copy(update={"items": items})


def _follow(
    client: Client, filters: Mapping[str, object], limit: int, after: int | None, as_json: bool
) -> None:
    """Print entries as they come, until Ctrl-C or a failure."""
    from notestore.operations.listing import list_notes

    heading = True

    def show(entries: Sequence[Entry]) -> None:
        nonlocal heading
        if as_json:
            for entry in entries:
                print_json(entry)
        else:
            _print_entries(entries, heading=heading)
        sys.stdout.flush()
        heading = heading and not entries

    if after is None:
        after = client(list_notes, limit=1).as_of
        first = _pages(client, filters, limit, before=after + 1)
        show(first.items[::-1])
    else:
        first = client(log.activity, limit=_PAGE, after=after, **filters)
        show(first.items)
        after = first.next_after or after
    if first.notice:
        print_notice(first.notice)
    # An event only says that there is news. It is neither filtered nor a whole entry.
    for event in client.events(after):
        while event.id > after:
            page = client(log.activity, limit=_PAGE, after=after, **filters)
            show(page.items)
            after = page.next_after or event.id


def _print_entries(entries: Sequence[Entry], *, heading: bool = True) -> None:
    # Scripts count columns from the left, so new ones come last.
    columns = (
        "when",
        "op",
        "path",
        "rev",
        "by",
        "prefix",
        "run",
        "change",
        "reason",
        "entry",
        "lines",
        "approved",
    )
    rows = [
        (
            *(entry.created_at, entry.op, entry.path, entry.revision, entry.actor.name, entry.actor.id),
            *(entry.run, short_change(entry.change_id), entry.reason, entry.id),
            entry.lines and f"+{entry.lines.added} -{entry.lines.removed}",
            entry.approved_by and entry.approved_by.name,
        )
        for entry in entries
    ]
    print_table(columns, rows, heading=heading)
