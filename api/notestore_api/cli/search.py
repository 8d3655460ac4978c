"""notestore search"""

import sys
from typing import Annotated

import typer

from notestore.library.client import Client
from notestore.operations import search as searching
from notestore.search.removed import REMOVED
from notestore.search.tables import SEARCH
from notestore_api.cli.clients import AnyWorkspace, Url, open_client, undo_command, wait_for_indexing
from notestore_api.cli.options import AsJson, Data, Tags, Where, examples
from notestore_api.cli.output import print_json, print_notice, print_table
from notestore_api.cli.targets import FolderOption

app = typer.Typer()

_COLUMNS = ("path", "rev", "text", "section", "words")
_OF_REMOVED = ("removed", "by", "reason", "undo")


@app.command(
    epilog=examples(
        "notestore search when is the harbour inspected",
        "notestore search '\"agreed plan\"' 'inspect*' --all --folder projects",
        "notestore search budget --tag work --where status=open",
        "notestore search door code --removed",
    )
)
def search(
    words: Annotated[
        list[str], typer.Argument(help='Keywords or a question. "A phrase" and a prefix* work too.')
    ],
    all_words: Annotated[bool, typer.Option("--all", help="Only notes that have every word.")] = False,
    removed: Annotated[
        bool, typer.Option("--removed", help="Search replaced lines and deleted notes, and show each undo.")
    ] = False,
    folder: FolderOption = None,
    tag: Tags = None,
    where: Where = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="At most this many, up to 100.")] = 20,
    offset: Annotated[int, typer.Option(help="Skip this many.")] = 0,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Find notes by their words, best first."""
    asked: dict[str, object] = {
        "q": " ".join(words),
        "match": "all" if all_words else "best",
        "removed": removed,
        "folder": folder,
        "tag": tag or [],
        "where": where or [],
        "limit": limit,
        "offset": offset,
    }
    # A mistake is refused before the wait.
    searching.search.parse(asked)
    with open_client(url, data, workspace) as client:
        if tag or where or not removed:
            wait_for_indexing(client, SEARCH)
        if removed:
            wait_for_indexing(client, REMOVED)
        found = client(searching.search, **asked)
        if as_json:
            print_json(found)
            return
        columns = [*_COLUMNS, *(_OF_REMOVED if removed else ())]
        if sys.stdout.isatty():
            # The long ones get a line to themselves.
            columns.sort(key=lambda name: name in ("text", "undo"))
        rows = [_row(client, item) for item in found.items]
        print_table(columns, [[row.get(name) for name in columns] for row in rows])
    if found.notice:
        print_notice(found.notice)
    if found.more:
        print_notice(f"There are more: add --offset {offset + len(found.items)}.")
    if found.meaning_pending:
        print_notice(
            "Some notes were ranked by their words alone, until serve or maintain has embedded them."
        )


def _row(client: Client, item: searching.Match) -> dict[str, object]:
    found = (item.path, item.revision, item.snippet, item.section, None if item.complete else "some")
    row: dict[str, object] = dict(zip(_COLUMNS, found, strict=True))
    if (by := item.removed_by) is None:
        return row | {"reason": "by a change that is no longer kept"}
    undo = undo_command(client, by.change_id, "--path", item.id)
    return row | dict(zip(_OF_REMOVED, (by.at, by.label, by.reason, undo), strict=True))
