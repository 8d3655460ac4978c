"""notestore key"""

from typing import Annotated

import typer

from notestore.control.keys import Role
from notestore.operations import keys
from notestore.operations.workspaces import DEFAULT
from notestore_api.cli.options import AsJson, Data, WorkspaceName, examples, folder_option, open_workspace
from notestore_api.cli.output import print_json, print_notice, print_table, visible
from notestore_api.times import DEADLINE_HELP, deadline

app = typer.Typer(name="key", help="Create, list and revoke a workspace's keys.", no_args_is_help=True)


@app.command(
    epilog=examples(
        "notestore key create --label planner",
        "notestore key create --label guest --role read --folder handbook --expires 30d",
    )
)
def create(
    label: Annotated[str, typer.Option(help="Who or what will use it, as history will show.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "write",
    folder: Annotated[str | None, folder_option("The only folder that it can see.")] = None,
    owner: Annotated[str | None, typer.Option(help="The person who answers for it.")] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"When it stops working, {DEADLINE_HELP}.")
    ] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it."""
    with open_workspace(data, workspace) as access:
        made = keys.create_key(
            access, label=label, role=role, folder=folder, owner=owner, expires_at=deadline(expires)
        )
    if as_json:
        print_json(made)
    else:
        print(f"Created a {made.role} key for {visible(made.label)}. It is shown only now:\n{made.key}")
    if made.notice:
        print_notice(made.notice)


@app.command("list")
def list_(workspace: WorkspaceName = DEFAULT, data: Data = None, as_json: AsJson = False) -> None:
    """List the keys."""
    with open_workspace(data, workspace) as access:
        found = keys.list_keys(access)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("prefix", "label", "role", "folder", "owner", "expires", "revoked"),
            [
                (key.prefix, key.label, key.role, key.folder, key.owner, key.expires_at, key.revoked_at)
                for key in found.items
            ],
        )


@app.command()
def revoke(
    prefix: Annotated[str, typer.Argument(help="The key's prefix, such as nsk_a1b2c3d4.")],
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Stop a key from working, at once."""
    with open_workspace(data, workspace) as access:
        revoked = keys.revoke_key(access, prefix=prefix)
    if as_json:
        print_json(revoked)
    else:
        print(f"Revoked {revoked.prefix} ({visible(revoked.label)}).")
