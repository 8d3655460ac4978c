"""notestore member"""

from typing import Annotated

import typer

from notestore.control.keys import Role
from notestore.library.client import Client
from notestore.operations import members
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.keys import Cascade, WritePath, print_made
from notestore_api.cli.options import (
    AsJson,
    Data,
    examples,
    folder_option,
)
from notestore_api.cli.output import print_json, print_notice, print_table, visible

app = typer.Typer(name="member", help="Manage the people who sign in.", no_args_is_help=True)

Who = Annotated[str, typer.Argument(metavar="MEMBER", help="Their email address, or their id.")]
Folder = Annotated[str | None, folder_option("The only folder that they can see.")]


@app.command(epilog=examples("notestore member add editor@example.com --folder handbook"))
def add(
    email: Annotated[str, typer.Argument(help="The address of their account at the provider.")],
    role: Annotated[Role, typer.Option(help="What they may do.")] = "write",
    folder: Folder = None,
    write_path: WritePath = None,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Let a person sign in. No mail is sent."""
    with open_client(url, data, workspace) as client:
        added = client(
            members.add_member, email=email, role=role, folder=folder, write_paths=write_path or None
        )
    _print_saved("Added", added, as_json)


@app.command("list")
def list_(
    workspace: AnyWorkspace = None, url: Url = None, data: Data = None, as_json: AsJson = False
) -> None:
    """List the members."""
    with open_client(url, data, workspace) as client:
        found = client(members.list_members)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("id", "email", "name", "role", "folder", "writes"),
            [
                (
                    each.id,
                    each.email,
                    each.name if each.joined else "(has not signed in)",
                    each.role,
                    each.folder,
                    ", ".join(each.write_paths or ()) or None,
                )
                for each in found.items
            ],
        )


@app.command("set", epilog=examples("notestore member set editor@example.com --role read"))
def set_(
    member: Who,
    role: Annotated[Role | None, typer.Option(help="What they may do.")] = None,
    folder: Folder = None,
    write_path: WritePath = None,
    unlimited: Annotated[
        bool, typer.Option("--unlimited", help="Take away the folder and write paths that they had.")
    ] = False,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Change a member's rights, and so their assistants'."""
    limits = {"folder": folder, "write_paths": write_path or None}
    sent = {name: value for name, value in limits.items() if value or unlimited}
    with open_client(url, data, workspace, existing=True) as client:
        changed = client(members.change_member, id=_id_of(client, member), role=role, **sent)
    _print_saved("Changed", changed, as_json)


@app.command()
def remove(
    member: Who,
    cascade: Cascade = False,
    workspace: AnyWorkspace = None,
    url: Url = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """End a member's sign-ins and connections, at once."""
    with open_client(url, data, workspace, existing=True) as client:
        removed = client(members.remove_member, id=_id_of(client, member), cascade=cascade)
    if as_json:
        print_json(removed)
    else:
        print(f"Removed {removed.id} ({visible(removed.name)}).")
        print_made(removed.made, f"notestore member remove {removed.id}")


def _id_of(client: Client, typed: str) -> str:
    listed = client(members.list_members).items
    return next((each.id for each in listed if each.email == members.normal_email(typed)), typed)


def _print_saved(verb: str, member: members.SavedMember, as_json: bool) -> None:
    if as_json:
        print_json(member)
    else:
        print(f"{verb} {visible(member.email or '')} ({member.id}), with the role {member.role}.")
    if member.notice:
        print_notice(member.notice)
