"""notestore redact"""

import sys
from contextlib import redirect_stdout
from getpass import getpass
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.rewrite import redaction
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.decoding import decoded
from notestore_api.cli.options import (
    AsJson,
    Data,
    DryRun,
    Reason,
    Yes,
    examples,
)
from notestore_api.cli.output import print_json, print_notice, print_table

app = typer.Typer()


@app.command(
    epilog=examples("notestore redact --dry-run", "notestore redact --yes -m 'leaked token' < token.txt")
)
def redact(
    text: Annotated[
        str | None,
        typer.Argument(
            help="The text. Leave it out to type or pipe it, and keep it out of your shell's history."
        ),
    ] = None,
    note_id: Annotated[
        list[str] | None,
        typer.Option("--note-id", help="Remove this note's whole history instead. Repeatable."),
    ] = None,
    reason: Reason = "redacted",
    dry_run: DryRun = False,
    yes: Yes = False,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Remove a text, or a whole note, for good. It goes from every revision and from the disk."""
    if text is not None and note_id:
        raise InvalidRequest("A text and --note-id do not go together.", hint="Give one of them.")
    if text is None and not note_id:
        text = _ask_for_text()
    asking = not (yes or dry_run)
    if asking and not sys.stdin.isatty():
        raise InvalidRequest("Nothing was redacted.", hint="Look with --dry-run, then add --yes.")
    fields = {"text": text, "note_id": note_id or None, "reason": reason}
    with open_client(url, data, workspace, existing=True) as client:
        done = client(redaction.redact, **fields, dry_run=not yes or dry_run)
        if asking or not as_json:
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                _print_places(done)
        if asking and (done.notes or done.changes or done.proposals or done.elsewhere):
            typer.confirm("Remove it for good?", abort=True, err=True)
            done = client(redaction.redact, **fields)
    if as_json:
        print_json(done)
    elif done.applied:
        print(f"Redacted. {done.warning}")
        if done.pending_nodes:
            print_notice(
                f"These nodes may still have it in their caches: {', '.join(done.pending_nodes)}."
                " Each removes it before it serves again. Erase the cache of one that never will."
            )


def _ask_for_text() -> str:
    """Without the blanks around it: with them, it would not be found where it stands among other words."""
    if sys.stdin.isatty():
        # Typer would show its prompt before it hides what is typed.
        text = getpass("Text: ")
    else:
        text = decoded(sys.stdin.buffer.read(), None, hint="Save it as UTF-8.")
    if text.strip():
        return text.strip()
    raise InvalidRequest("There is no text on standard input.", hint="Pipe it in, or give --note-id.")


def _print_places(found: redaction.Redacted) -> None:
    rows = [(note.path, note.id, len(note.revisions), len(note.corrections)) for note in found.notes]
    print_table(("path", "id", "revisions", "corrections"), rows)
    if found.changes:
        print(f"Changes that have it in their reason, run or author: {len(found.changes)}")
    if found.proposals:
        print(f"Proposals that hold it: {', '.join(found.proposals)}")
    if found.elsewhere:
        print("It is only in commits that were pushed, or in what an interrupted write left.")
    if not (rows or found.changes or found.proposals or found.elsewhere):
        print("It is nowhere in this workspace.")
