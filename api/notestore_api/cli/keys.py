"""notestore key"""

from typing import Annotated

import typer

from notestore.control.keys import Role
from notestore.operations import keys
from notestore.operations.revocation import Made
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, examples, folder_option
from notestore_api.cli.output import print_json, print_notice, print_table, visible
from notestore_api.times import DEADLINE_HELP, deadline

app = typer.Typer(name="key", help="Create, list and revoke a workspace's keys.", no_args_is_help=True)

WritePath = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH", help="A note or folder that may be changed, while the rest is only read. Repeatable."
    ),
]
Cascade = Annotated[
    bool, typer.Option("--cascade", help="Also end the keys, members, view links and webhooks that it made.")
]


@app.command(
    epilog=examples(
        "notestore key create --label planner",
        "notestore key create --label guest --role read --folder handbook --expires 30d",
        "notestore key create --label scribe --write-path inbox --write-path log",
    )
)
def create(
    label: Annotated[str, typer.Option(help="Who or what will use it, as history will show.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "write",
    folder: Annotated[str | None, folder_option("The only folder that it can see.")] = None,
    write_path: WritePath = None,
    owner: Annotated[str | None, typer.Option(help="The person who answers for it.")] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"When it stops working, {DEADLINE_HELP}.")
    ] = None,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it."""
    with open_client(url, data, workspace) as client:
        made = client(
            keys.create_key,
            label=label,
            role=role,
            folder=folder,
            write_paths=write_path or None,
            owner=owner,
            expires_at=deadline(expires),
        )
    if as_json:
        print_json(made)
    else:
        print(f"Created a {made.role} key for {visible(made.label)}. It is shown only now:\n{made.key}")
    if made.notice:
        print_notice(made.notice)


@app.command("list")
def list_(
    workspace: AnyWorkspace = None, url: Url = None, data: Data = None, as_json: AsJson = False
) -> None:
    """List the keys, and assistants' connections."""
    with open_client(url, data, workspace) as client:
        found = client(keys.list_keys)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("prefix", "label", "role", "folder", "writes", "owner", "expires", "revoked"),
            [
                (
                    key.prefix,
                    key.label,
                    key.role,
                    key.folder,
                    ", ".join(key.write_paths or ()) or None,
                    key.owner,
                    key.expires_at,
                    key.revoked_at,
                )
                for key in found.items
            ],
        )


@app.command()
def revoke(
    prefix: Annotated[str, typer.Argument(help="The key's prefix, such as nsk_a1b2c3d4.")],
    cascade: Cascade = False,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Stop a key and its connections from working, at once."""
    with open_client(url, data, workspace) as client:
        revoked = client(keys.revoke_key, prefix=prefix, cascade=cascade)
    if as_json:
        print_json(revoked)
    else:
        print(f"Revoked {revoked.prefix} ({visible(revoked.label)}).")
        print_made(revoked.made, f"notestore key revoke {revoked.prefix}")


def print_made(made: list[Made], command: str) -> None:
    for each in made:
        label = f" ({visible(each.label)})" if each.label else ""
        is_proposal = each.kind == "proposal"
        states = ("is still open", "is rejected") if is_proposal else ("still works", "has ended too")
        print(f"The {each.kind} {each.id}{label} {states[each.ended]}.")
    if not all(each.ended for each in made):
        print(f"To end them all, run {command} again with --cascade.")
