"""notestore links and backlinks"""

import sys
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.links.tables import LINKS
from notestore.operations import links as linking
from notestore_api.cli.clients import AnyWorkspace, Url, all_pages, open_client, wait_for_indexing
from notestore_api.cli.options import AsJson, Data, Limit, examples
from notestore_api.cli.output import print_json, print_notice, print_table
from notestore_api.cli.targets import FolderOption, Target, complete_path, find_live

app = typer.Typer()


@app.command(epilog=examples("notestore links plan", "notestore links --broken --folder projects"))
def links(
    path: Annotated[
        str | None, typer.Argument(help="A path, or an id.", show_default="all", autocompletion=complete_path)
    ] = None,
    folder: FolderOption = None,
    broken: Annotated[bool, typer.Option("--broken", help="Only the links that lead nowhere.")] = False,
    limit: Limit = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List the links in notes, and where each leads."""
    if path is not None and folder is not None:
        raise InvalidRequest("A path and --folder do not go together.", hint="Give one of them.")
    with open_client(url, data, workspace) as client:
        path = None if path is None else find_live(client, path).path
        wait_for_indexing(client, LINKS)
        found = all_pages(client, linking.outlinks, limit, path=path, folder=folder, broken=broken)
    if as_json:
        print_json(found)
        return
    print_table(
        ("path", "line", "link", "to"), [(item.path, item.line, item.target, item.to) for item in found.items]
    )
    if found.notice or (not found.items and sys.stdout.isatty()):
        print_notice(found.notice or f"No {'broken ' if broken else ''}links.")


@app.command(epilog=examples("notestore backlinks plan", "notestore backlinks images/harbour.png"))
def backlinks(
    path: Target,
    limit: Limit = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List the lines that link to a note or an attachment."""
    with open_client(url, data, workspace) as client:
        head = find_live(client, path)
        wait_for_indexing(client, LINKS)
        found = all_pages(client, linking.backlinks, limit, path=head.path, kind=head.kind)
    if as_json:
        print_json(found)
        return
    print_table(("path", "line", "text"), [(item.path, item.line, item.text) for item in found.items])
    if not found.items and sys.stdout.isatty():
        print_notice(f"Nothing links to {head.path}.")
