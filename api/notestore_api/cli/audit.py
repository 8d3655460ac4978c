"""notestore audit"""

from typing import Annotated

import typer

from notestore.operations import audit as operations
from notestore.operations.workspaces import DEFAULT
from notestore_api.cli.options import AsJson, Data, WorkspaceName, examples, open_existing_workspace
from notestore_api.cli.output import print_json, print_notice, print_table

app = typer.Typer()


@app.command(epilog=examples("notestore audit --limit 20"))
def audit(
    limit: Annotated[int, typer.Option(help="The most lines to show.")] = 100,
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier page.")] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List who changed keys, members, links, webhooks and settings."""
    with open_existing_workspace(data, workspace) as access:
        found = operations.audit(access, limit=limit, cursor=cursor)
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
        print_notice(f"There are older ones: --cursor {found.cursor}")
