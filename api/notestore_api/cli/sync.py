"""notestore sync"""

import gc
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from typing import Annotated

import typer

from notestore.change import one_line
from notestore.errors import InvalidRequest, NotestoreError
from notestore.progress import Progress, unwatched
from notestore.sync.folder import SyncedFolder
from notestore.sync.report import Counts, Problem, Report
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, examples, folder_option
from notestore_api.cli.output import counted, print_json, print_notice, print_problem, visible
from notestore_api.cli.progress import progress_bar

app = typer.Typer()

_LISTED = 20


@app.command(
    epilog=examples(
        "notestore sync ~/vault --watch",
        "notestore sync ~/work --folder work --url https://notes.example.com",
    )
)
def sync(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="The folder on this machine.")],
    folder: Annotated[str | None, folder_option("Sync it with only this folder of the workspace.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow every change.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Delete the notes whose files are gone, however many.")
    ] = False,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Keep a plain folder and a workspace the same, both ways."""
    if not directory:
        raise InvalidRequest("DIR is empty.", hint="Name a folder.")
    # A large folder is a few lasting objects for each file, which the collector need not go through so often.
    gc.set_threshold(100_000)
    with open_client(url, data, workspace) as client:
        if watch:
            _watch(SyncedFolder(directory, client, folder), force=force, as_json=as_json)
            return
        with SyncedFolder(directory, client, folder) as synced, progress_bar() as show:
            report = synced.sync(force=force, progress=show)
    if as_json:
        print_json(report)
    else:
        print(visible("\n".join([*_changes(report), *_standing(report)])), flush=True)
    _print_problems(report.problems)
    if report.problems or report.waiting:
        raise typer.Exit(1)


def _watch(synced: SyncedFolder, *, force: bool, as_json: bool) -> None:
    """Tells of each pass that did something, and of a problem or failure only when it is new."""
    from notestore.sync.watching import watch

    signal.signal(signal.SIGTERM, _exit)
    problems: list[Problem] = []
    failure, is_first = None, True
    show: Progress = unwatched
    with synced, closing(watch(synced, force=force, progress=lambda *state: show(*state))) as passes:
        while True:
            with progress_bar() if is_first else nullcontext(unwatched) as show:
                outcome = next(passes)
            if isinstance(outcome, NotestoreError):
                if failure != (failure := outcome.message):
                    print_problem(outcome.message, f"{outcome.hint} This keeps trying.")
                continue
            if failure:
                print_notice("Syncing again.")
            lines = [*_changes(outcome), *(_standing(outcome) if is_first else ())]
            if as_json and (lines or outcome.problems != problems):
                print_json(outcome)
            elif not as_json and lines:
                print(visible(f"{time.strftime('%H:%M:%S')} " + "\n".join(lines)))
            sys.stdout.flush()
            told = set(problems)
            _print_problems([problem for problem in outcome.problems if problem not in told])
            problems, failure, is_first = outcome.problems, None, False


def _exit(*_: object) -> None:
    sys.exit(0)


def _changes(report: Report) -> Iterator[str]:
    if sent := _counts(report.sent):
        yield f"Sent {sent}, as the run {report.run}."
    if received := _counts(report.received):
        yield f"Received {received}."
    yield from _listed("Merged:", report.merged)
    cause = "Changed on both sides"
    if report.first_pass:
        cause = "Different at a first pass, which also follows a recovery from a backup"
    yield from _listed(
        f"{cause}. The workspace's text has the name, and yours is in:",
        [conflict.copy_path for conflict in report.conflicts],
    )


def _standing(report: Report) -> Iterator[str]:
    place = f"{report.folder} in {report.workspace}" if report.folder else report.workspace
    yield one_line(f"{counted(report.files, 'file')} synced with {place}.")
    yield from _listed("Still being written or only just gone, so left for the next pass:", report.waiting)
    yield from _listed("Left out as links, special or temporary files:", report.left_out)


def _counts(counts: Counts) -> str:
    return ", ".join(f"{number:,} {action}" for action, number in counts if number)


def _listed(heading: str, names: list[str]) -> Iterator[str]:
    if names:
        yield heading
    yield from (f"  {one_line(name)}" for name in names[:_LISTED])
    if len(names) > _LISTED:
        yield f"  and {len(names) - _LISTED:,} more, which --json lists."


def _print_problems(problems: list[Problem]) -> None:
    for problem in problems:
        where = "" if problem.path == "." else f"{problem.path}: "
        print_problem(one_line(where + problem.cause), problem.hint)
