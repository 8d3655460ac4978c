"""notestore mcp"""

import signal
import sys
from typing import Annotated, Literal

import typer

from notestore.operations.workspaces import DEFAULT
from notestore.workspace.draft import checked_line
from notestore_api.cli.options import Data, WorkspaceName, examples, folder_option, open_workspace
from notestore_api.cli.output import print_notice

app = typer.Typer()


@app.command(
    epilog=examples(
        'claude mcp add --scope user notestore -- "$(which notestore)" mcp',
        "notestore mcp --role read --folder handbook",
    )
)
def mcp(
    label: Annotated[
        str | None, typer.Option(help="The agent's name in the history.", show_default="the client's name")
    ] = None,
    role: Annotated[Literal["read", "write"], typer.Option(help="What the agent may do.")] = "write",
    folder: Annotated[str | None, folder_option("The only folder that the agent can see.")] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
) -> None:
    """Serve an agent over MCP on standard input and output. No server is needed.

    An MCP client starts this command.
    """
    with open_workspace(data, workspace) as user:
        settings = user.store.settings
        label = None if label is None else checked_line(label, "label", settings.max_label_chars)
        if notice := user.read(lambda view: view.unmatched(folder)):
            print_notice(notice)
        folder = user.read(lambda view: view.scope(folder))
        # The SDK reads in a thread that nothing can interrupt. A change survives a kill whole, or not at all.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if sys.stdin.isatty():
            print_notice("Waiting for an MCP client to speak. Ctrl-C ends this; --help says more.")

        import asyncio

        from notestore_api.mcp.stdio import serve_stdio

        try:
            asyncio.run(serve_stdio(user, role, folder, label))
        except* BrokenPipeError:
            pass  # The client has gone, which is how a connection ends.
