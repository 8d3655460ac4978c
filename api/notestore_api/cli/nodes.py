"""notestore nodes"""

from typing import Annotated

import typer

from notestore.operations import nodes as cluster_nodes
from notestore_api.cli.options import AsJson, Data, examples, open_store
from notestore_api.cli.output import print_json, print_table

app = typer.Typer()


@app.command(epilog=examples("notestore nodes", "notestore nodes --forget old-host:/var/cache/notestore"))
def nodes(
    forget: Annotated[
        str | None, typer.Option(metavar="NODE", help="Its disk is gone, so stop waiting for it.")
    ] = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List the caches of a cluster's nodes."""
    with open_store(data) as store:
        found = cluster_nodes.list_nodes(store, forget=forget)
    if as_json:
        print_json(found)
    else:
        rows = [(each.node, each.workspaces, each.outdated) for each in found.items]
        print_table(("node", "workspaces", "outdated"), rows)
