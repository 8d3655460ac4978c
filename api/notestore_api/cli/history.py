"""notestore history, diff and restore"""

import sys
from typing import Annotated

import typer

from notestore.errors import InvalidRequest, NotFound
from notestore.library.client import Client
from notestore.operations import history as histories
from notestore.operations import restoring
from notestore.text.lines import split_lines
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Base, Data, Reason, Run, examples
from notestore_api.cli.output import (
    print_diff,
    print_json,
    print_notice,
    print_table,
    print_text,
    short_change,
    styled,
    visible,
)
from notestore_api.cli.targets import Head, Target, find_head

app = typer.Typer()

_PAGE = 50


@app.command(epilog=examples("notestore history plan", "notestore history plan --blame"))
def history(
    path: Target,
    blame: Annotated[bool, typer.Option("--blame", help="Show who wrote each line.")] = False,
    rev: Annotated[int | None, typer.Option(help="With --blame: of this revision.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="Only the newest so many.")
    ] = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List a note's revisions, newest first. It follows moves, and works on deleted notes."""
    if rev is not None and not blame:
        raise InvalidRequest("--rev goes with --blame.", hint="For a revision's text: notestore read --rev")
    with open_client(url, data, workspace) as client:
        head = find_head(client, path)
        if blame:
            _blame(client, head, rev, as_json)
            return
        found = _revisions(client, head, limit)
    if as_json:
        print_json(found)
        return
    print_table(
        ("rev", "op", "when", "by", "change", "path", "reason", "approved"),
        [
            (
                *(row.seq, row.op, row.at, row.label, short_change(row.change_id), row.path, row.reason),
                row.approved_by and row.approved_by.name,
            )
            for row in found.revisions
        ],
    )
    if found.thinned:
        print_notice("Some revisions have been removed from this history.")


def _revisions(client: Client, head: Head, limit: int | None) -> histories.Revisions:
    rows: list[histories.Row] = []
    cursor = None
    while True:
        size = min(_PAGE, limit - len(rows)) if limit else _PAGE
        page = client(histories.history, id=head.id, limit=size, cursor=cursor)
        assert isinstance(page, histories.Revisions)
        rows += page.revisions
        if (cursor := page.cursor) is None or len(rows) == limit:
            return page.model_copy(update={"revisions": rows})


def _blame(client: Client, head: Head, rev: int | None, as_json: bool) -> None:
    if rev is None and head.tombstone:
        raise NotFound(f"{head.path} has been deleted.", hint="Name an earlier revision with --rev.")
    rev = head.revision if rev is None else rev
    blame = client(histories.history, id=head.id, view="blame", seq=rev)
    if as_json:
        print_json(blame)
        return
    revision = client(histories.history, id=head.id, view="revision", seq=rev)
    assert isinstance(blame, histories.Blame)
    assert isinstance(revision, histories.OldRevision)
    lines, terminal = split_lines(revision.content), sys.stdout.isatty()
    authors = [f"{span.seq:>{len(str(rev))}} {span.at[:10]} {visible(_author(span))}" for span in blame.spans]
    width = max(map(len, authors), default=0)
    for span, author in zip(blame.spans, authors, strict=True):
        for number in range(span.start, span.start + span.lines):
            if terminal:
                margin = styled(f"{author:{width}} {number:>{len(str(len(lines)))}}  ", "dim")
            else:
                margin = visible(f"{number}\t{span.seq}\t{span.at}\t{_author(span)}\t")
            sys.stdout.write(margin)
            print_text(lines[number - 1].removesuffix("\n") + "\n")
    if any(span.thinned for span in blame.spans):
        print_notice("Where the author is ?, the revisions that would name one have been removed.")


def _author(span: histories.Span) -> str:
    return "?" if span.thinned else span.label


@app.command(
    epilog=examples(
        "notestore diff plan                    # the last change",
        "notestore diff plan --rev 4            # what revision 4 changed",
        "notestore diff plan --from 2           # everything since revision 2",
    )
)
def diff(
    path: Target,
    rev: Annotated[int | None, typer.Option(help="The newer side.", show_default="the head")] = None,
    from_: Annotated[
        int | None, typer.Option("--from", help="The older side.", show_default="the one before")
    ] = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Show the difference between two revisions of a note."""
    with open_client(url, data, workspace) as client:
        found = client(histories.history, id=find_head(client, path).id, view="diff", seq=rev, from_seq=from_)
    assert isinstance(found, histories.Diff)
    if as_json:
        print_json(found)
    elif found.diff:
        print_diff(found.diff)
    elif sys.stdout.isatty():
        print_notice(f"Revisions {found.from_seq} and {found.seq} are the same.")


@app.command(
    epilog=examples(
        "notestore restore plan --rev 3",
        "notestore restore plan                 # bring back a deleted note",
        "notestore restore nt_7k2m9q4x8c1v --to old-plan",
    )
)
def restore(
    path: Target,
    rev: Annotated[
        int | None, typer.Option(help="The revision to bring back. For a deleted note, its last by default.")
    ] = None,
    to: Annotated[str | None, typer.Option(help="Where to put it, if not where it is or was.")] = None,
    base: Base = None,
    reason: Reason = "restored from the command line",
    run: Run = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Bring back an earlier revision as a new one. The revisions between are kept."""
    with open_client(url, data, workspace) as client:
        head = find_head(client, path)
        seq = _last_text(client, head) if rev is None else rev
        restored = client(
            restoring.restore,
            path=None if path == head.id else head.path,
            id=head.id,
            kind=head.kind,
            seq=seq,
            base_revision=head.revision if base is None else base,
            to=to,
            reason=reason,
            run=run,
        )
    if as_json:
        print_json(restored)
    elif restored.tombstone:
        print(visible(f"{restored.path} is deleted, as it was at revision {seq}."))
    else:
        print(visible(f"Restored revision {seq} of {restored.path} as revision {restored.revision}."))


def _last_text(client: Client, head: Head) -> int:
    from notestore.operations.activity import activity
    from notestore.operations.trash import trash

    for deletion in client(activity, note_id=head.id, op="delete", limit=1).items if head.tombstone else ():
        for deleted in client(trash, before=deletion.id + 1, limit=1).items:
            if deleted.id == head.id and deleted.last_seq:
                return deleted.last_seq
    raise InvalidRequest(
        f"Which revision of {head.path} should come back?",
        hint="Give it with --rev; notestore history lists them.",
    )
