"""notestore maintain and mend-times"""

import sys
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.jobs import maintenance
from notestore.model import Model
from notestore.operations.default_workspace import DEFAULT
from notestore.rewrite import mending
from notestore.search.meaning.vectors import embed_batch
from notestore_api.cli.options import (
    AsJson,
    Data,
    DryRun,
    WorkspaceName,
    Yes,
    examples,
    open_existing_store,
    open_existing_workspace,
)
from notestore_api.cli.output import counted, print_json, print_problem, print_table
from notestore_api.cli.progress import progress_bar

app = typer.Typer()


class _Report(Model):
    items: list[maintenance.Maintained]


@app.command(epilog=examples("notestore maintain --dry-run"))
def maintain(
    dry_run: DryRun = False,
    trust_clock: Annotated[
        bool, typer.Option("--trust-clock", help="The clock is right, however long ago the last run was.")
    ] = False,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Run the periodic jobs once. Idle expiry, retention, thinning and packing: serve runs them daily."""
    with open_existing_store(data) as store, progress_bar() as show:
        records = store.workspaces.all()
        done: list[maintenance.Maintained] = []
        for record in records:
            show("Maintaining", len(done), len(records))
            done.append(maintenance.maintain(store, record, dry_run=dry_run, trust_clock=trust_clock))
            if store.settings.embedding_model and not (
                dry_run or done[-1].error or done[-1].idle == "deleted"
            ):
                show(f"Embedding {record.name}", 0, None)
                while not embed_batch(store.unattended(record)):
                    pass
    if as_json:
        print_json(_Report(items=done))
    else:
        removed = "revisions to remove" if dry_run else "revisions removed"
        rows = [
            (
                each.workspace,
                each.removed,
                each.idle,
                each.removed_corrections,
                each.removed_pushes,
                each.removed_proposals,
            )
            for each in done
            if not each.error
        ]
        print_table(("workspace", removed, "idle", "corrections", "pushes", "proposals"), rows)
    for each in done:
        if problem := each.error or each.warning:
            print_problem(f"{each.workspace}: {problem}")
    if any(each.error for each in done):
        raise typer.Exit(1)


@app.command(epilog=examples("notestore mend-times --dry-run", "notestore mend-times --yes"))
def mend_times(
    dry_run: DryRun = False,
    yes: Yes = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Mend the times that a wrong clock gave. The clock must be right now."""
    with open_existing_workspace(data, workspace) as access:
        done = mending.mend_times(access, dry_run=dry_run or not yes)
        if done.changes and not (yes or dry_run):
            if not sys.stdin.isatty():
                raise InvalidRequest("No time was changed.", hint="Look with --dry-run, then add --yes.")
            typer.confirm(f"{_plan(done)} Is the clock right?", abort=True, err=True)
            done = mending.mend_times(access)
    if as_json:
        print_json(done)
    elif done.applied:
        print(f"Mended the times of {counted(done.changes, 'change')}. Clones have to catch up.")
    else:
        print(_plan(done) if done.changes else "No change has a wrong time.")


def _plan(found: mending.Mended) -> str:
    return (
        f"The clock says {found.clock}. By that, {counted(found.changes, 'change')} would be mended for good;"
        f" the first is dated {found.first}."
    )
