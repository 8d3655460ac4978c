"""notestore history, diff and restore"""

import sys
from typing import Annotated

import typer

from notestore.change import Revision
from notestore.errors import InvalidRequest
from notestore.operations import history as histories
from notestore.operations import restoring
from notestore.operations.trash import last_content
from notestore.operations.workspaces import DEFAULT
from notestore.store import Access
from notestore.text.lines import split_lines
from notestore.workspace.view import View
from notestore_api.cli.options import AsJson, Base, Data, Reason, Run, WorkspaceName, examples, open_workspace
from notestore_api.cli.output import (
    print_diff,
    print_json,
    print_notice,
    print_table,
    print_text,
    styled,
    visible,
)
from notestore_api.cli.targets import Target, find_head, short_change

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
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List a note's revisions, newest first. It follows moves, and works on deleted notes."""
    if rev is not None and not blame:
        raise InvalidRequest("--rev goes with --blame.", hint="For a revision's text: notestore read --rev")
    with open_workspace(data, workspace) as access:
        head = find_head(access, path)
        if blame:
            _blame(access, head, rev, as_json)
            return
        found = _revisions(access, head, limit)
    if as_json:
        print_json(found)
        return
    print_table(
        ("rev", "op", "when", "by", "change", "path", "reason"),
        [
            (row.seq, row.op, row.at, row.label, short_change(row.change_id), row.path, row.reason)
            for row in found.revisions
        ],
    )
    if found.thinned:
        print_notice("Some revisions have been removed from this history.")


def _revisions(access: Access, head: Revision, limit: int | None) -> histories.Revisions:
    rows: list[histories.Row] = []
    cursor = None
    while True:
        size = min(_PAGE, limit - len(rows)) if limit else _PAGE
        page = histories.history(access, id=head.note, limit=size, cursor=cursor)
        assert isinstance(page, histories.Revisions)
        rows += page.revisions
        if (cursor := page.cursor) is None or len(rows) == limit:
            return page.model_copy(update={"revisions": rows})


def _blame(access: Access, head: Revision, rev: int | None, as_json: bool) -> None:
    if rev is None:
        rev = access.read(lambda view: view.require_live(head)).seq
    blame = histories.history(access, id=head.note, view="blame", seq=rev)
    if as_json:
        print_json(blame)
        return
    revision = histories.history(access, id=head.note, view="revision", seq=rev)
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
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Show the difference between two revisions of a note."""
    with open_workspace(data, workspace) as access:
        found = histories.history(
            access, id=find_head(access, path).note, view="diff", seq=rev, from_seq=from_
        )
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
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Bring back an earlier revision as a new one. The revisions between are kept."""
    with open_workspace(data, workspace) as access:
        head = find_head(access, path)
        seq = access.read(lambda view: _last_text(view, head)) if rev is None else rev
        restored = restoring.restore(
            access,
            path=None if path == head.note else head.file,
            id=head.note,
            kind=head.kind,
            seq=seq,
            base_revision=head.seq if base is None else base,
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


def _last_text(view: View, head: Revision) -> int:
    if head.tombstone and (last := last_content(view, head)):
        return last.seq
    raise InvalidRequest(
        f"Which revision of {head.path} should come back?",
        hint="Give it with --rev; notestore history lists them.",
    )
