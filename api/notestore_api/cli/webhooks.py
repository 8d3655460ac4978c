"""notestore webhook"""

import sys
from typing import Annotated

import typer

from notestore.operations.default_workspace import DEFAULT
from notestore_api.cli.options import AsJson, Data, WorkspaceName, folder_option, open_workspace
from notestore_api.cli.output import print_json, print_table, visible

app = typer.Typer(name="webhook", help="Send a workspace's events to other services.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="The webhook's id, such as wh_7k2m9q4x8c1v.")]


@app.command()
def add(
    url: Annotated[str, typer.Argument(help="Where each event is posted, while notestore serve runs.")],
    folder: Annotated[str | None, folder_option("Only the events in this folder.")] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Send every later event to a URL, and print the secret that signs them."""
    from notestore.webhooks.receivers import add_webhook

    with open_workspace(data, workspace) as access:
        added = add_webhook(access, url=url, folder=folder)
    if as_json:
        print_json(added)
    else:
        print(f"Added {added.id}. Its signing secret is shown only now:\n{added.secret}")
        if added.notice:
            print(visible(added.notice), file=sys.stderr)


@app.command("list")
def list_(workspace: WorkspaceName = DEFAULT, data: Data = None, as_json: AsJson = False) -> None:
    """List the webhooks, how far each has come, and why any is failing."""
    from notestore.webhooks.receivers import list_webhooks

    with open_workspace(data, workspace) as access:
        found = list_webhooks(access)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("id", "url", "folder", "entry", "delivered", "error", "retry"),
            [
                (hook.id, hook.url, hook.folder, hook.position, hook.delivered_at, hook.error, hook.retry_at)
                for hook in found.items
            ],
        )


@app.command()
def retry(id_: Id, workspace: WorkspaceName = DEFAULT, data: Data = None, as_json: AsJson = False) -> None:
    """Have the server try a failing webhook again now."""
    from notestore.webhooks.receivers import retry_webhook

    with open_workspace(data, workspace) as access:
        hook = retry_webhook(access, id=id_)
    if as_json:
        print_json(hook)
    else:
        print(f"{hook.id} no longer waits. notestore webhook list shows how it goes.")


@app.command()
def remove(id_: Id, workspace: WorkspaceName = DEFAULT, data: Data = None, as_json: AsJson = False) -> None:
    """Stop sending to a webhook, including what it has not had yet."""
    from notestore.webhooks.receivers import remove_webhook

    with open_workspace(data, workspace) as access:
        removed = remove_webhook(access, id=id_)
    if as_json:
        print_json(removed)
    else:
        print(f"Removed {removed.id}.")
