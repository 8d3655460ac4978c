"""notestore read"""

import sys
from contextlib import suppress
from typing import Annotated, NamedTuple

import typer

from notestore.errors import InvalidRequest, NotFound
from notestore.hints import Advice
from notestore.library.client import Client
from notestore.operations import reading
from notestore.times import format_time, parse_time
from notestore_api.cli.clients import AnyWorkspace, Url, open_client, wait_for_indexing
from notestore_api.cli.options import AsJson, At, Data, Fresh, Section, examples
from notestore_api.cli.output import print_fields_error, print_json, print_notice, print_table, print_text
from notestore_api.cli.targets import NOT_THERE, Head, Target, complete_path, find_head
from notestore_api.times import instant

app = typer.Typer()


class _Asked(NamedTuple):
    at: str | None
    fresh: bool
    section: str | None
    outline: bool
    run: str | None


@app.command(
    epilog=examples(
        "notestore read plan",
        "notestore read plan --outline",
        "notestore read plan --section 'Budget > Travel'",
        "notestore read --link '[[plan#Budget]]' --from projects/index",
        "notestore read plan --rev 3 > old.md",
        "notestore read plan --at 2h",
    )
)
def read(
    path: Target,
    outline: Annotated[bool, typer.Option("--outline", help="List its headings instead.")] = False,
    section: Section = None,
    link: Annotated[bool, typer.Option("--link", help="PATH is a link, such as [[name#Heading]].")] = False,
    from_: Annotated[
        str | None,
        typer.Option("--from", help="With --link: the note that holds it.", autocompletion=complete_path),
    ] = None,
    rev: Annotated[int | None, typer.Option(help="This revision, even of a deleted note.")] = None,
    at: At = None,
    fresh: Fresh = False,
    run: Annotated[
        str | None, typer.Option(help="For a key that proposes: with what this run proposed.")
    ] = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Print a note, a section or an attachment. Open corrections go to standard error."""
    if rev is not None and (at is not None or section is not None or outline):
        raise InvalidRequest("--rev does not go with --at, --section or --outline.", hint="Give one of them.")
    if link and (fresh or (rev, at, section) != (None, None, None)):
        message = "--link does not go with --rev, --at, --section or --fresh."
        raise InvalidRequest(message, hint="For a section, end the link with #Heading.")
    if from_ is not None and not link:
        raise InvalidRequest("--from goes with --link.", hint="Add --link, or leave it out.")
    asked = _Asked(at=instant(at), fresh=fresh, section=section, outline=outline, run=run)
    with open_client(url, data, workspace) as client:
        if rev is not None:
            if fresh:
                with suppress(*NOT_THERE):
                    client(reading.read, path=path, fresh=True, max_chars=1)
            _print_revision(client, find_head(client, path), rev, as_json)
            return
        note = _linked(client, path, from_, outline) if link else _read(client, path, asked, as_json)
    if note and as_json:
        print_json(note)
    elif note:
        _print_note(note)


def _linked(client: Client, link: str, holder: str | None, outline: bool) -> reading.Note:
    from notestore.links.tables import LINKS
    from notestore.operations.links import read_link

    wait_for_indexing(client, LINKS)
    return client(read_link, link=link, from_=holder, outline=outline)


def _read(client: Client, typed: str, asked: _Asked, as_json: bool) -> reading.Note | None:
    """Read a note, which is tried first since it takes one request. Or print an attachment, and give None."""
    at, wants_text = asked.at, as_json or asked.outline or asked.section is not None
    try:
        return client(reading.read, path=typed, **asked._asdict())
    except NOT_THERE as refusal:
        if at is not None and not (wants_text or sys.stdout.isatty()):
            # The attachment that stood there then may have moved since.
            with suppress(*NOT_THERE):
                client.download(sys.stdout.buffer, path=typed, at=at)
                return None
        try:
            head = find_head(client, typed)
        except NOT_THERE:
            raise refusal from None
        if head.kind == "note" and head.id != typed:
            raise
    if head.tombstone and at is None:
        # Its path may be another's by now.
        raise NotFound(f"{head.path} has been deleted.", hint=Advice.DELETED(revision=head.revision))
    path = _path_at(client, head, at) if at is not None and head.id == typed else head.path
    if head.kind == "note":
        return client(reading.read, path=path, **asked._asdict())
    _require_pipe(head, wants_text)
    client.download(sys.stdout.buffer, path=path, **({"at": at} if at else {"id": head.id}))
    return None


def _path_at(client: Client, head: Head, at: str) -> str:
    from notestore.operations.activity import activity

    found = client(activity, note_id=head.id, until=format_time(parse_time(at) + 1), limit=200)
    last = next((entry for entry in found.items if entry.revision), None)
    if last is None or last.path is None or last.op == "delete":
        raise NotFound(f"{head.path} did not exist at that time.", hint="See notestore history.")
    return last.path


def _print_revision(client: Client, head: Head, rev: int, as_json: bool) -> None:
    from notestore.operations.history import OldRevision, history

    if head.kind == "attachment":
        _require_pipe(head, as_json)
        client.download(sys.stdout.buffer, path=head.path, id=head.id, seq=rev)
        return
    old = client(history, id=head.id, view="revision", seq=rev)
    assert isinstance(old, OldRevision)
    if as_json:
        print_json(old)
        return
    print_text(old.content)
    if old.tombstone:
        print_notice(f"Revision {old.seq} is the deletion of {old.path}.")


def _require_pipe(head: Head, wants_text: bool) -> None:
    if wants_text or sys.stdout.isatty():
        raise InvalidRequest(f"{head.path} is an attachment.", hint="Send its bytes to a file with > FILE.")


def _print_note(note: reading.Note) -> None:
    if note.outline is None:
        print_text(note.content)
    else:
        rows = [(each.line, each.level, each.chars, each.section) for each in note.outline]
        print_table(("line", "level", "chars", "section"), rows)
        if not rows:
            print_notice(f"{note.path} has no headings.")
    if note.notice:
        print_notice(note.notice)
    print_fields_error(note.path, note.fields_error)
    for each in note.corrections:
        print_notice(f"Correction of revision {each.revision} by {each.label} at {each.at}: {each.text}")
