"""notestore ls and tags"""

import json
import sys
from typing import Annotated

import typer

from notestore.operations import listing
from notestore_api.cli.clients import AnyWorkspace, Url, all_pages, open_client, wait_for_indexing
from notestore_api.cli.options import AsJson, At, Data, Fresh, Limit, Tags, Where, examples
from notestore_api.cli.output import print_fields_error, print_json, print_notice, print_table
from notestore_api.cli.targets import complete_folder
from notestore_api.times import instant

app = typer.Typer()

Folder = Annotated[
    str | None, typer.Argument(help="Only this folder, at any depth.", autocompletion=complete_folder)
]


@app.command(
    epilog=examples(
        "notestore ls projects --depth 1",
        "notestore ls --tag work --where status=open --sort due --fields due,owner",
        "notestore ls projects --at 3d",
        "notestore ls --deleted",
    )
)
def ls(
    folder: Folder = None,
    tag: Tags = None,
    where: Where = None,
    sort: Annotated[
        str | None, typer.Option(metavar="FIELD", help="A field, at or path. A - before it reverses.")
    ] = None,
    fields: Annotated[
        str | None, typer.Option(metavar="A,B", help="Add a column for each of these fields.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="1", help="Only what is directly in the folder, and its folders.")
    ] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="List what has been deleted.")] = False,
    attachments: Annotated[bool, typer.Option("--attachments", help="List attachments, not notes.")] = False,
    at: At = None,
    fresh: Fresh = False,
    limit: Limit = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List notes, also by their tags and fields."""
    kind = "attachment" if attachments else "note"
    asked: dict[str, object] = {
        "folder": folder,
        "kind": kind,
        "deleted": deleted,
        "at": instant(at),
        "fresh": fresh,
        "tag": tag or [],
        "where": where or [],
        "sort": sort,
        "fields": fields,
        "depth": depth,
    }
    needs_tables = listing.list_notes.parse(asked).needs_tables
    with open_client(url, data, workspace) as client:
        if needs_tables:
            from notestore.search.tables import SEARCH

            wait_for_indexing(client, SEARCH)
        found = all_pages(client, listing.list_notes, limit, **asked)
    if as_json:
        print_json(found)
        return
    _print_listing(found, [] if fields is None else [name.strip() for name in fields.split(",")])
    for item in found.items:
        print_fields_error(item.path, item.fields_error)
    if found.notice:
        print_notice(found.notice)
    elif not (found.items or found.folders) and sys.stdout.isatty():
        print_notice(f"No {'deleted ' if deleted else ''}{kind}s{f' in {folder}' if folder else ''}.")


def _print_listing(found: listing.Listing, names: list[str]) -> None:
    columns = ["path", "rev", "bytes", "changed", "by", *names]
    rows: list[list[object]] = [
        [item.path, item.revision, item.size, item.at, item.label, *(_cell(item, name) for name in names)]
        for item in found.items
    ]
    if found.folders is not None:
        blanks = [None] * (len(columns) - 1)
        folders: list[list[object]] = [[f"{each.path}/", *blanks, each.notes] for each in found.folders]
        columns, rows = [*columns, "holds"], folders + [[*row, None] for row in rows]
    print_table(columns, rows)


def _cell(item: listing.Listed, name: str) -> str:
    value = (item.fields or {}).get(name)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@app.command(epilog=examples("notestore tags", "notestore tags projects"))
def tags(
    folder: Folder = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List the tags, the most used first."""
    from notestore.search.tables import SEARCH

    with open_client(url, data, workspace) as client:
        wait_for_indexing(client, SEARCH)
        found = client(listing.list_tags, folder=folder)
    if as_json:
        print_json(found)
        return
    print_table(("tag", "notes"), [(item.tag, item.count) for item in found.items])
    if found.notice or (not found.items and sys.stdout.isatty()):
        print_notice(found.notice or "No tags.")
