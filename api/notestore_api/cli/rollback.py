"""notestore rollback"""

import sys
from collections import Counter
from contextlib import redirect_stdout
from typing import Annotated, Literal

import typer

from notestore.errors import InvalidRequest, NotFound
from notestore.library.client import Client
from notestore.operations.rollback import plan as planning
from notestore.operations.rollback.models import (
    Conflicting,
    ConflictReason,
    Plan,
    Planned,
    RolledBack,
    SkipReason,
)
from notestore.operations.rollback.report import MOST_DELETED, MOST_TOUCHED
from notestore_api.cli.clients import AnyWorkspace, Url, open_client, undo_command
from notestore_api.cli.options import (
    AsJson,
    Data,
    Reason,
    Yes,
    examples,
)
from notestore_api.cli.output import (
    counted,
    print_diff,
    print_json,
    print_table,
    styled,
    visible,
)
from notestore_api.cli.targets import FolderOption, complete_path, find_head
from notestore_api.times import TIME_HELP, instant

app = typer.Typer()

OnConflict = Literal["fail", "skip", "overwrite"]

WHY: dict[ConflictReason | SkipReason, str] = {
    "same_lines": "someone else has changed the same words",
    "edited": "someone else has changed it too",
    "replaced": "someone else has written a new text in place of the deleted one",
    "moved": "someone else has moved it",
    "path_taken": "its path is taken",
    "too_large": "it would be larger than a note may be",
    "thinned": "its earlier text has been removed from the history",
    "read_only": "it is read-only",
    "outside_folder": "it has crossed the edge of the folder",
    "deleted": "someone else has deleted it",
    "correction": "a correction is added or resolved, not undone",
    "redaction": "a redaction cannot be undone",
}


@app.command(
    epilog=examples(
        "notestore rollback --run nightly-tidy",
        "notestore rollback --prefix nsk_a1b2c3d4 --since 2h",
        "notestore rollback --change 8f3c01d2 --yes",
        "notestore rollback --at 3d --folder projects --dry-run",
    )
)
def rollback(
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"Go back to this time, {TIME_HELP}.")
    ] = None,
    entry: Annotated[
        int | None, typer.Option(metavar="ID", help="Go back to just after this entry of the activity.")
    ] = None,
    change: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Undo this change; its first digits will do. May be repeated."),
    ] = None,
    run: Annotated[str | None, typer.Option(help="Undo what this run did.")] = None,
    prefix: Annotated[str | None, typer.Option(help="Undo what the key with this prefix did.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --run or --prefix: from then.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --run or --prefix: to then.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(help="Only this note: a path or an id.", autocompletion=complete_path)
    ] = None,
    folder: FolderOption = None,
    on_conflict: Annotated[
        OnConflict, typer.Option(help="Where others changed the same words: refuse, leave the note, or win.")
    ] = "fail",
    force: Annotated[
        bool,
        typer.Option("--force", help=f"Allow over {MOST_DELETED} deletions or {MOST_TOUCHED} notes."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    expect: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="Refuse unless it is the plan of that dry run.")
    ] = None,
    reason: Reason = "rolled back from the command line",
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Undo a run or a change, or go back to a time.

    --prefix undoes a key's work. It shows the plan and asks. An undo keeps everyone else's work.
    A rollback is one change, and can itself be undone.
    """
    if [at, entry, change or None, run or prefix].count(None) != 3:
        raise InvalidRequest(
            "What should be undone?", hint="Give one of --at, --entry, --change, or --run or --prefix."
        )
    if (since or until) and not (run or prefix):
        raise InvalidRequest("--since and --until go with --run or --prefix.", hint="For a time, use --at.")
    if path is not None and folder is not None:
        raise InvalidRequest("--path and --folder do not go together.", hint="Give one of them.")
    with open_client(url, data, workspace, existing=True) as client:
        fields: dict[str, object] = {
            "at": instant(at),
            "entry": entry,
            "since": instant(since),
            "until": instant(until),
            "run": run,
            "prefix": prefix,
            "folder": folder,
            **_scope(client, path),
            "on_conflict": on_conflict,
            "force": force,
            "reason": reason,
            "change_id": change or None,
        }
        done = client(planning.rollback, dry_run=True, **fields)
        plan = done.plan
        refused = (plan.conflicts and on_conflict == "fail") or (plan.guardrails and not force)
        asking = bool(plan.notes) and not (yes or dry_run or refused)
        if asking or not as_json:
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                _print_plan(plan, on_conflict)
                _print_links(done)
        if asking:
            _ask(plan)
        if not dry_run:
            # A plan that will be refused is sent all the same, so that the refusal is the operation's own.
            done = client(
                planning.rollback, expected_digest=plan.digest if expect is None else expect, **fields
            )
        undo = done.change_id and undo_command(client, done.change_id)
    if as_json:
        print_json(done)
    elif undo:
        print(f"Rolled back {counted(len(plan.notes), 'note')}. To undo: {undo}")
    elif dry_run and (plan.notes or plan.conflicts):
        print(f"This was a dry run. To apply just this plan, give --expect {plan.digest}.")
    elif done.notice:
        print(visible(done.notice))
    elif plan.conflicts or plan.unrestorable:
        print("Nothing was rolled back: the notes above were left as they are.")
    else:
        print(f"There is nothing to undo: {counted(plan.selected, 'change')} matched, all undone already.")


def _scope(client: Client, path: str | None) -> dict[str, object]:
    if path is None:
        return {}
    try:
        head = find_head(client, path)
    except NotFound:
        # With --at, a path that is empty now may have held a note then.
        return {"path": path}
    return {"note_id": path} if path == head.id else {"path": head.path, "kind": head.kind}


def _ask(plan: Plan) -> None:
    sys.stdout.flush()
    if not sys.stdin.isatty():
        raise InvalidRequest("Nothing was changed: there is no terminal to ask on.", hint="Add --yes.")
    print(f"Roll back {counted(len(plan.notes), 'note')}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise InvalidRequest("Nothing was changed.", hint="")


def _print_plan(plan: Plan, on_conflict: OnConflict) -> None:
    """The summary comes last, next to the question."""
    print_diff("".join(note.diff or "" for note in plan.notes))
    for conflict in plan.conflicts:
        for hunk in conflict.hunks:
            print(styled(f"Conflict in {conflict.path}:", "yellow"))
            for name, text in (("before", hunk.before), ("written", hunk.written), ("now", hunk.current)):
                for line in text.removesuffix("\n").split("\n"):
                    print(f"  {styled(f'{name:7}', 'dim')}  {styled(line, None)}")
    rows: list[tuple[str, str, str]] = [(note.action, note.path, _remarks(note)) for note in plan.notes]
    verdict = "conflict" if on_conflict == "fail" else on_conflict
    rows += [(verdict, note.path, _cause(note)) for note in plan.conflicts]
    undone = Counter((each.id, each.path) for each in plan.already_undone)
    rows += [
        ("none", path, f"{counted(count, 'change')} already undone") for (_, path), count in undone.items()
    ]
    rows += [("skip", note.path, WHY[note.reason]) for note in plan.unrestorable]
    print_table(("action", "path", "why"), rows)
    for each in plan.guardrails:
        print(styled(f"This {each.rule} {each.count:,} notes; over {each.limit} needs --force.", "yellow"))


def _print_links(reply: RolledBack) -> None:
    for link in reply.broken_links or ():
        print(styled(f"This breaks the link in {link.path} to {link.to}.", "yellow"))
    for warning in reply.warnings or ():
        print(styled(warning, "yellow"))


def _remarks(note: Planned) -> str:
    if note.open_corrections:
        return f"it has {counted(note.open_corrections, 'open correction')}"
    return f"from {note.moved_from}" if note.moved_from else ""


def _cause(conflict: Conflicting) -> str:
    cause = f"{conflict.in_the_way.path} is in its way" if conflict.in_the_way else WHY[conflict.reason]
    edits = "; ".join(f"{edit.label} at {edit.at}: {edit.reason}" for edit in conflict.later_edits)
    return f"{cause} ({edits})" if edits else cause
