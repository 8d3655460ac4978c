"""notestore export"""

from pathlib import Path
from typing import Annotated

import typer

from notestore.operations.default_workspace import DEFAULT
from notestore_api.cli.options import (
    AsJson,
    Data,
    WorkspaceName,
    examples,
    folder_option,
    open_existing_workspace,
)
from notestore_api.cli.output import counted, print_json, print_problem, visible
from notestore_api.cli.progress import progress_bar
from notestore_api.times import TIME_HELP, instant

app = typer.Typer()


@app.command(
    epilog=examples("notestore export ~/notes", "notestore export notes.zip --folder projects --at 3d")
)
def export(
    destination: Annotated[
        Path, typer.Argument(metavar="DEST", help="A new or empty folder, a new .zip or a new .bundle.")
    ],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"The workspace as it was then, {TIME_HELP}.")
    ] = None,
    folder: Annotated[str | None, folder_option("Only this folder. Paths stay whole.")] = None,
    skip_thinned: Annotated[
        bool, typer.Option("--skip-thinned", help="With --at, leave out what the history no longer holds.")
    ] = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Save the notes as files, or their history as a git bundle."""
    from notestore.export.saving import save_export

    with open_existing_workspace(data, workspace) as access, progress_bar() as show:
        fields = {"at": instant(at), "folder": folder, "skip_thinned": skip_thinned}
        saved = save_export(access, destination, show, **fields)
    if as_json:
        print_json(saved)
        return
    what = f"{counted(saved.notes, 'note')} and {counted(saved.attachments, 'attachment')}"
    print(visible(f"Exported {what}{', with the history,' if saved.commit else ''} to {destination}."))
    if saved.thinned:
        message = f"Left out {counted(saved.thinned, 'file')} that the history no longer holds:"
        print_problem(message, "\n".join(saved.thinned_paths))
