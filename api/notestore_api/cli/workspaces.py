"""notestore workspace"""

import sys
from typing import Annotated

import typer

from notestore.control.workspaces import Plan
from notestore.errors import InvalidRequest
from notestore.operations import retention, workspaces
from notestore_api.cli.options import AsJson, Data, DryRun, Yes, examples, open_store, or_none
from notestore_api.cli.output import print_json, print_table

app = typer.Typer(name="workspace", help="Create, list, change and delete workspaces.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Lowercase letters, digits and hyphens.")]

_COLUMNS = ("workspace", "plan", "org", "created", "retention days", "cap bytes", "idle")
_PLANS = "pro keeps everything; free thins old revisions, and expires when idle."


@app.command(
    epilog=examples("notestore workspace create team", "notestore workspace create trial --plan free")
)
def create(
    name: Name,
    plan: Annotated[Plan, typer.Option(help=_PLANS)] = "pro",
    org: Annotated[str | None, typer.Option(help="The org that it belongs to.")] = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Create a workspace, and print its master key."""
    with open_store(data) as store:
        made = workspaces.create_workspace(store, workspace=name, plan=plan, org=org)
    if as_json:
        print_json(made)
    else:
        print(f"Created {made.workspace}. Its master key is shown only now:\n{made.key}")


@app.command("list")
def list_(data: Data = None, as_json: AsJson = False) -> None:
    """List the workspaces, with their notes, size and last use."""
    with open_store(data) as store:
        found = workspaces.list_workspaces(store)
    if as_json:
        print_json(found)
    else:
        print_table(
            (*_COLUMNS, "notes", "bytes", "last used"),
            [(*_row(each), each.notes, each.storage_bytes, each.last_used_at) for each in found.items],
        )


@app.command(
    "set",
    epilog=examples(
        "notestore workspace set team --retention-days 90 --dry-run",
        "notestore workspace set team --storage-cap-bytes none",
    ),
)
def set_(
    name: Name,
    plan: Annotated[Plan | None, typer.Option(help=_PLANS)] = None,
    org: Annotated[str | None, typer.Option(help="The org that it belongs to; '' for none.")] = None,
    retention_days: Annotated[
        str | None, typer.Option(metavar="DAYS|none", help="How long a replaced revision is kept.")
    ] = None,
    storage_cap_bytes: Annotated[
        str | None, typer.Option(metavar="BYTES|none", help="The most that it may hold on disk.")
    ] = None,
    dry_run: DryRun = False,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Change a workspace's plan, org, retention or storage cap."""
    numbers = {"retention_days": retention_days, "storage_cap_bytes": storage_cap_bytes}
    changes = {field: or_none(value) for field, value in numbers.items() if value is not None}
    if org is not None:
        changes["org"] = org or None
    with open_store(data) as store:
        changed = workspaces.set_workspace(store, workspace=name, plan=plan, dry_run=dry_run, **changes)
    if as_json:
        print_json(changed)
    else:
        print_table(_COLUMNS, [_row(changed)])
        print_will_remove(changed, dry_run=dry_run)


@app.command()
def reactivate(name: Name, data: Data = None, as_json: AsJson = False) -> None:
    """Make a workspace that expired on the free plan writable again."""
    with open_store(data) as store:
        done = retention.reactivate(store.access(name))
    if as_json:
        print_json(done)
    else:
        print(f"{name} is active.")


def print_will_remove(removal: retention.Removal, *, dry_run: bool) -> None:
    verb = "would" if dry_run else "will"
    print(f"Revisions that the next maintenance {verb} remove: {removal.will_remove:,}")
    if removal.warning:
        print(f"{'If this is set: ' if dry_run else ''}{removal.warning}")


def _row(each: workspaces.Summary) -> tuple[object, ...]:
    return (
        *(each.workspace, each.plan, each.org, each.created_at, each.retention_days),
        *(each.storage_cap_bytes, each.idle and each.idle.state),
    )


@app.command()
def delete(
    name: Name,
    yes: Yes = False,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Delete a workspace with all its notes, history and keys. This cannot be undone."""
    with open_store(data) as store:
        store.workspaces.named(name)
        question = f"This deletes {name} and its whole history, for good. Type its name to go on"
        if not yes and not (sys.stdin.isatty() and typer.prompt(question, err=True) == name):
            raise InvalidRequest("Nothing was deleted.", hint="Type the name when asked, or add --yes.")
        deleted = workspaces.delete_workspace(store, workspace=name)
    if as_json:
        print_json(deleted)
    else:
        print(f"Deleted {name}.")
