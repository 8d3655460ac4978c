"""notestore proposal"""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.library.client import Client
from notestore.operations.proposals.deciding import accept_proposal, reject_proposal
from notestore.operations.proposals.showing import Proposal, ProposalSummary, list_proposals, show_proposal
from notestore.operations.settings import describe
from notestore_api.cli.clients import AnyWorkspace, Url, open_client
from notestore_api.cli.options import AsJson, Data, Yes, examples
from notestore_api.cli.output import counted, print_diff, print_json, print_notice, print_table, visible

app = typer.Typer(name="proposal", help="Review the changes that wait.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="The proposal, from: notestore proposal list")]

_PAGE = 200


@app.command("list", epilog=examples("notestore proposal list", "notestore proposal list --state rejected"))
def list_(
    state: Annotated[str, typer.Option(help="open, accepted, rejected, withdrawn or all.")] = "open",
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List proposals, newest first."""
    items: list[ProposalSummary] = []
    cursor = None
    with open_client(url, data, workspace) as client:
        while True:
            page = client(list_proposals, state=None if state == "all" else state, cursor=cursor, limit=_PAGE)
            items += page.items
            if (cursor := page.cursor) is None:
                break
    if as_json:
        print_json(page.model_copy(update={"items": items}))
        return
    rows = [
        (each.id, each.state, each.updated_at, each.label, each.run, each.count, "; ".join(each.reasons))
        for each in items
    ]
    print_table(("id", "state", "updated", "by", "run", "notes", "reason"), rows)
    if not items:
        print_notice(f"There are no {'' if state == 'all' else f'{state} '}proposals.")


@app.command(epilog=examples("notestore proposal show pr_4c8w0h2r7mzd"))
def show(
    id_: Id, url: Url = None, workspace: AnyWorkspace = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Show what accepting a proposal would do to today's notes."""
    with open_client(url, data, workspace) as client:
        shown = client(show_proposal, id=id_)
    if as_json:
        print_json(shown)
        return
    _print(shown)
    if shown.may_decide:
        print_notice(f"To accept exactly this: notestore proposal accept {shown.id} --digest {shown.digest}")


def _print(shown: Proposal) -> None:
    via = f" for {shown.actor.via}" if shown.actor.via else ""
    run = f", run {shown.run}" if shown.run else ""
    print(visible(f"{shown.id} is {shown.state}. By {shown.label}{via}{run}: {'; '.join(shown.reasons)}"))
    if shown.state != "open":
        by = f" by {shown.closed_by.name}" if shown.closed_by else ""
        print(visible(f"Closed{by} at {shown.updated_at}{f': {shown.reason}' if shown.reason else ''}"))
    conflicts = {each.id: each for each in shown.conflicts}
    for note in shown.notes:
        origin = f" from {note.from_}{', updating links' * note.relinks}" if note.from_ else ""
        left_out = " (rejected)" if shown.state == "accepted" and not note.accepted else ""
        print(visible(f"\n{note.action} {note.path}{origin}{left_out}"))
        if conflict := conflicts.get(note.id):
            by = f" The last change is by {conflict.head['label']}." if conflict.head else ""
            print(visible(f"Conflict: {conflict.message}{by}"))
        if note.diff:
            print_diff(note.diff)
        elif note.kind == "note":
            print("Its diff cannot be shown." if note.diff is None else "It is as proposed already.")


@app.command(
    epilog=examples(
        "notestore proposal accept pr_4c8w0h2r7mzd",
        "notestore proposal accept pr_4c8w0h2r7mzd --path policy -m 'The rest is out of date'",
    )
)
def accept(
    id_: Id,
    path: Annotated[
        list[str] | None, typer.Option("--path", help="Accept only this, and reject the rest. Repeatable.")
    ] = None,
    digest: Annotated[
        str | None, typer.Option(help="Accept what show gave this digest for, without asking.")
    ] = None,
    reason: Annotated[str | None, typer.Option("--reason", "-m", help="Why the rest is rejected.")] = None,
    yes: Yes = False,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Show a proposal, ask, and merge it as one change."""
    with open_client(url, data, workspace) as client:
        if digest is None and not yes:
            digest = _agreed_digest(client, id_, path, as_json=as_json)
        done = client(accept_proposal, id=id_, paths=path or None, expected_digest=digest, reason=reason)
    if as_json:
        print_json(done)
        return
    for each in (
        *(f"Rejected {each}." for each in done.rejected),
        *(f"Updated the links in {each}." for each in done.relinked),
        *(f"A link in {each} now leads elsewhere." for each in done.broken),
        *done.warnings,
    ):
        print_notice(each)
    if done.change_id:
        print(f"Accepted {counted(len(done.notes), 'note')}, as the change {done.change_id}.")
    else:
        print("Accepted. The notes were as proposed already.")


def _agreed_digest(client: Client, id_: str, paths: list[str] | None, *, as_json: bool) -> str:
    if not sys.stdin.isatty():
        hint = f"Look with notestore proposal show {id_}, then add its --digest, or --yes."
        raise InvalidRequest("Nothing was accepted.", hint=hint)
    shown = client(show_proposal, id=id_)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        _print(shown)
    if shown.may_decide:
        what = f"{', '.join(paths)}, and reject the rest" if paths else "all of it"
        typer.confirm(visible(f"Accept {what}?"), abort=True, err=True)
    return shown.digest


@app.command(epilog=examples("notestore proposal reject pr_4c8w0h2r7mzd -m 'The old limit stays'"))
def reject(
    id_: Id,
    reason: Annotated[str, typer.Option("--reason", "-m", help="Why, for the proposer to read.")],
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Reject a proposal."""
    with open_client(url, data, workspace) as client:
        _print_closed(client(reject_proposal, id=id_, reason=reason), as_json=as_json)


@app.command(epilog=examples("notestore proposal withdraw pr_4c8w0h2r7mzd --url https://notes.example.com"))
def withdraw(
    id_: Id, url: Url = None, workspace: AnyWorkspace = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Withdraw a proposal that this key made."""
    with open_client(url, data, workspace) as client:
        if client(show_proposal, id=id_).actor.id != client(describe).key.prefix:
            hint = f"To reject it: notestore proposal reject {id_} -m REASON"
            raise InvalidRequest("Only the key that made a proposal can withdraw it.", hint=hint)
        _print_closed(client(reject_proposal, id=id_), as_json=as_json)


def _print_closed(closed: ProposalSummary, *, as_json: bool) -> None:
    if as_json:
        print_json(closed)
    else:
        print(f"{closed.id} is {closed.state}.")
