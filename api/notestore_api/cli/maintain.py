"""notestore maintain"""

import typer

from notestore.jobs import maintenance
from notestore.model import Model
from notestore_api.cli.options import AsJson, Data, DryRun, examples, open_existing_store
from notestore_api.cli.output import print_json, print_problem, print_table
from notestore_api.cli.progress import progress_bar

app = typer.Typer()


class _Report(Model):
    items: list[maintenance.Maintained]


@app.command(epilog=examples("notestore maintain --dry-run"))
def maintain(dry_run: DryRun = False, data: Data = None, as_json: AsJson = False) -> None:
    """Run the periodic jobs once. Idle expiry, retention, thinning and packing: serve runs them daily."""
    with open_existing_store(data) as store, progress_bar() as show:
        records = store.workspaces.all()
        done: list[maintenance.Maintained] = []
        for record in records:
            show("Maintaining", len(done), len(records))
            done.append(maintenance.maintain(store, record, dry_run=dry_run))
    if as_json:
        print_json(_Report(items=done))
    else:
        columns = ("workspace", "revisions to remove" if dry_run else "revisions removed", "idle")
        print_table(columns, [(each.workspace, each.removed, each.idle) for each in done if not each.error])
    for each in done:
        if each.error:
            print_problem(f"{each.workspace}: {each.error}")
    if any(each.error for each in done):
        raise typer.Exit(1)
