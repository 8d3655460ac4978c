"""notestore audit"""

from typing import Annotated

import typer

from notestore.operations import audit as operations
from notestore_api.cli.clients import AnyWorkspace, Url, all_pages, open_client
from notestore_api.cli.options import AsJson, Data, examples
from notestore_api.cli.output import print_json, print_notice, print_table

app = typer.Typer()


@app.command(epilog=examples("notestore audit --limit 20"))
def audit(
    limit: Annotated[int, typer.Option(min=1, help="The most lines to show.")] = 100,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List who changed access and settings."""
    with open_client(url, data, workspace, existing=True) as client:
        found = all_pages(client, operations.audit, limit)
    if as_json:
        print_json(found)
        return
    print_table(
        ("at", "who", "action", "target", "label", "detail"),
        [
            (each.at, each.label, each.action, each.target, each.target_label, each.detail)
            for each in found.items
        ],
    )
    if found.cursor:
        print_notice("There are older ones. A higher --limit shows them.")
