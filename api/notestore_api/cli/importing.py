"""notestore import"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from notestore.change import one_line
from notestore.imports.report import Notice, Report, Skipped
from notestore.operations.default_workspace import DEFAULT
from notestore_api.cli.hints import reworded
from notestore_api.cli.options import AsJson, Data, WorkspaceName, examples, folder_option, open_workspace
from notestore_api.cli.output import counted, print_json, print_problem, visible
from notestore_api.cli.progress import progress_bar

app = typer.Typer()

Encoding = Annotated[
    str | None,
    typer.Option(
        help="Of the notes that have no byte order mark, such as windows-1252.", show_default="utf-8"
    ),
]

_LISTED = 20


@app.command(
    "import",
    epilog=examples(
        "notestore import ~/vault", "notestore import old.zip --folder old --encoding windows-1252"
    ),
)
def import_(
    source: Annotated[str, typer.Argument(help="A file, folder, zip, git repository, bundle or git URL.")],
    folder: Annotated[str | None, folder_option("Put everything in this folder.")] = None,
    encoding: Encoding = None,
    update: Annotated[
        bool, typer.Option("--update", help="Replace notes that nobody has changed here.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace even notes that were changed, moved or deleted here.")
    ] = False,
    ignored: Annotated[bool, typer.Option("--ignored", help="Also take the files that git ignores.")] = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Bring in notes and attachments, with their history. Running it again adds what is missing."""
    from notestore.imports.importer import import_from

    with open_workspace(data, workspace) as access, progress_bar() as show:
        report = import_from(
            access,
            source,
            folder=folder,
            encoding=encoding,
            update=update,
            force=force,
            ignored=ignored,
            progress=show,
        )
    if as_json:
        print_json(report)
    else:
        print(visible("\n".join(_lines(report, workspace))), flush=True)
    print_problems(report.problems)
    if report.problems:
        raise typer.Exit(1)


def print_problems(problems: Sequence[Skipped]) -> None:
    for problem in problems:
        print_problem(one_line(f"{problem.path} did not go in. {problem.cause}"), reworded(problem.hint))


def _lines(report: Report, workspace: str) -> Iterator[str]:
    found = f"{counted(report.found.notes, 'note')} and {counted(report.found.attachments, 'attachment')}"
    yield f"Read {found} from {one_line(report.source)}."
    if report.run is None:
        yield f"Nothing was written to {workspace}."
    else:
        commits = f"{counted(report.commits, 'commit')} replayed; " if report.commits else ""
        yield (
            f"{commits}{report.added:,} added, {report.updated:,} updated, {report.moved:,} moved,"
            f" {report.deleted:,} deleted in {workspace}, as the run {report.run}."
        )
    if report.dates_moved:
        yield f"{counted(report.dates_moved, 'date')} had to move, since time in a history only runs forward."
    left = report.left_out
    counts = {
        "dot-file": left.dot_files,
        "dot-folder": left.dot_folders,
        "link": left.links,
        "submodule": left.submodules,
        "special file": left.special_files,
        "git-ignored name": left.ignored,
    }
    if any(counts.values()):
        yield f"Left out: {', '.join(counted(number, what) for what, number in counts.items() if number)}."
    yield from _listed("Worth knowing:", report.notices)
    how = "--update replaces those that nobody changed here, and --force all"
    yield from _listed(f"{len(report.kept):,} left as they are here; {how}:", report.kept)


def _listed(heading: str, notices: Sequence[Notice]) -> Iterator[str]:
    if notices:
        yield heading
    for notice in notices[:_LISTED]:
        yield "  " + one_line(f"{notice.path}: {notice.cause}")
    if len(notices) > _LISTED:
        yield f"  and {len(notices) - _LISTED:,} more, which --json lists."
