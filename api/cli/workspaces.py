"""notestore workspace"""

import sys
from typing import Annotated

import typer

from api.cli.options import AsJson, Data, open_store
from api.cli.output import print_json, print_table
from notestore.control.workspaces import Plan
from notestore.errors import InvalidRequest
from notestore.operations import workspaces

app = typer.Typer(help="Create, list, change and delete workspaces.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Lowercase letters, digits and hyphens.")]


@app.command()
def create(
    name: Name,
    plan: Plan = "pro",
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
    """List the workspaces."""
    with open_store(data) as store:
        found = workspaces.list_workspaces(store)
    if as_json:
        print_json(found)
    else:
        rows = [(each.workspace, each.plan, each.org, each.created_at) for each in found.items]
        print_table(("workspace", "plan", "org", "created"), rows)


@app.command("set")
def set_(
    name: Name,
    plan: Plan | None = None,
    org: Annotated[str | None, typer.Option(help="The org that it belongs to; '' for none.")] = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Change a workspace's plan or org."""
    with open_store(data) as store:
        changes = {} if org is None else {"org": org or None}
        changed = workspaces.set_workspace(store, workspace=name, plan=plan, **changes)
    if as_json:
        print_json(changed)
    else:
        print(f"{changed.workspace} has the plan {changed.plan} and the org {changed.org or '(none)'}.")


@app.command()
def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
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
