"""notestore org"""

from typing import Annotated

import typer

from notestore.operations import orgs
from notestore_api.cli.options import AsJson, Data, DryRun, open_store, or_none
from notestore_api.cli.output import print_json, print_table
from notestore_api.cli.workspaces import print_will_remove

app = typer.Typer(name="org", help="Show and set what all workspaces of an org share.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The org.")]


@app.command()
def show(name: Name, data: Data = None, as_json: AsJson = False) -> None:
    """Show an org's retention and its workspaces."""
    with open_store(data) as store:
        org = orgs.get_org(store, org=name)
    if as_json:
        print_json(org)
    else:
        print_table(
            ("org", "retention days", "workspaces"), [(org.org, org.retention_days, " ".join(org.workspaces))]
        )


@app.command("set")
def set_(
    name: Name,
    retention_days: Annotated[
        str, typer.Option(metavar="DAYS|none", help="For workspaces that set none themselves.")
    ],
    dry_run: DryRun = False,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Set how long an org's workspaces keep a replaced revision."""
    with open_store(data) as store:
        org = orgs.set_org(store, org=name, retention_days=or_none(retention_days), dry_run=dry_run)
    if as_json:
        print_json(org)
    else:
        print_will_remove(org, dry_run=dry_run)
