"""notestore activity"""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from notestore.change import Op
from notestore.errors import InvalidRequest
from notestore.operations import activity as log
from notestore.operations.entries import Entry
from notestore.operations.workspaces import DEFAULT
from notestore.store import Access
from notestore_api.cli.options import AsJson, Data, WorkspaceName, examples, open_workspace
from notestore_api.cli.output import print_json, print_notice, print_table
from notestore_api.cli.targets import FolderOption, complete_path, find_head, short_change
from notestore_api.times import TIME_HELP, instant

app = typer.Typer()

_PAGE = 200
_POLL_SECONDS = 0.2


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
    workspace: WorkspaceName = DEFAULT,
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
    with open_workspace(data, workspace) as access:
        filters = {"folder": folder, "run": run, "prefix": prefix, "op": op}
        filters |= {"since": instant(since), "until": instant(until)}
        filters["note_id"] = None if path is None else find_head(access, path).note
        if follow:
            _follow(access, filters, limit, after, as_json)
        found = _pages(access, filters, limit, before=before, after=after)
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
    access: Access,
    filters: Mapping[str, object],
    limit: int,
    *,
    before: int | None = None,
    after: int | None = None,
) -> log.Entries:
    """Up to `limit` entries, from as many pages as that takes."""
    items: list[Entry] = []
    while True:
        page = log.activity(
            access, limit=min(_PAGE, limit - len(items)), before=before, after=after, **filters
        )
        items += page.items
        before, after = page.next_before, page.next_after
        if not (before or page.more) or len(items) == limit:
            return page.model_copy(update={"items": items})


def _follow(
    access: Access, filters: Mapping[str, object], limit: int, after: int | None, as_json: bool
) -> None:
    """Print entries as they come, until Ctrl-C or a failure."""
    entries, heading = [], True
    if after is None:
        after = log.follow(access).after
        entries = _pages(access, filters, limit, before=after + 1).items[::-1]
    while True:
        if as_json:
            for entry in entries:
                print_json(entry)
        else:
            _print_entries(entries, heading=heading)
        sys.stdout.flush()
        if not entries:
            time.sleep(_POLL_SECONDS)
        heading = heading and not entries
        page = log.activity(access, limit=_PAGE, after=after, **filters)
        entries, after = page.items, page.next_after


def _print_entries(entries: Sequence[Entry], *, heading: bool = True) -> None:
    # Scripts count columns from the left, so new ones come last.
    columns = ("when", "op", "path", "rev", "by", "prefix", "run", "change", "reason", "entry", "lines")
    rows = [
        (
            *(entry.created_at, entry.op, entry.path, entry.revision, entry.actor.name, entry.actor.id),
            *(entry.run, short_change(entry.change_id), entry.reason, entry.id),
            entry.lines and f"+{entry.lines.added} -{entry.lines.removed}",
        )
        for entry in entries
    ]
    print_table(columns, rows, heading=heading)
