"""notestore backup, recover and verify"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from notestore.errors import InvalidRequest
from notestore.model import Model
from notestore.times import parse_time
from notestore.verify.finding import Finding
from notestore_api.cli.options import AsJson, Data, examples, open_existing_store, settings_for
from notestore_api.cli.output import counted, print_json, print_problem, print_table, visible
from notestore_api.cli.progress import progress_bar
from notestore_api.times import TIME_HELP, instant

if TYPE_CHECKING:
    from notestore.backup.recovery import Recovered
    from notestore.backup.saving import Saved
    from notestore.storage.blobs import Destination

app = typer.Typer()

_WHERE = "A folder, or s3://BUCKET/PREFIX."

Identities = Annotated[
    list[Path] | None,
    typer.Option("--identity", metavar="FILE", help="The age identity that reads an encrypted backup."),
]


class Verdict(Model):
    ok: bool
    problems: list[Finding]


@app.command(
    epilog=examples(
        "notestore backup /mnt/backup", "notestore backup s3://bucket/notes --prune --keep-days 90"
    )
)
def backup(
    dest: Annotated[str, typer.Argument(help=_WHERE)],
    list_: Annotated[bool, typer.Option("--list", help="Only list the snapshots that are there.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Write every workspace whole, as a new chain.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Then remove redacted text, and replaced chains or old snapshots.")
    ] = False,
    keep_days: Annotated[
        int | None, typer.Option(min=0, help="With --prune, keep snapshots for this long, and no longer.")
    ] = None,
    recipient: Annotated[
        list[str] | None, typer.Option(metavar="AGE1…", help="Encrypt to this age public key. Repeatable.")
    ] = None,
    identity: Identities = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Add a snapshot to a backup. It holds every workspace, key and setting. Writes may go on."""
    from notestore.backup.saving import back_up

    if list_ and (full or prune or recipient or keep_days is not None):
        raise InvalidRequest("--list only lists.", hint="Leave out --list, or the other options.")
    if keep_days is not None and not prune:
        raise InvalidRequest("--keep-days removes snapshots, so it needs --prune.", hint="Add --prune.")
    if list_:
        _list(dest, as_json)
        return
    destination = _open(dest, identity, recipient)
    with open_existing_store(data) as store, progress_bar() as show:
        saved = back_up(store, destination, full=full, pruning=prune, keep_days=keep_days, progress=show)
    if as_json:
        print_json(saved)
    else:
        _describe(saved, str(destination))
    if saved.problems:
        _print_problems(saved.problems)
        names = ", ".join(problem.workspace or "" for problem in saved.problems)
        print_problem(f"Not backed up: {names}.{' Nothing was pruned.' if prune else ''}")
        raise typer.Exit(1)


@app.command(
    epilog=examples("notestore recover /mnt/backup --data ./drill", "notestore recover /mnt/backup --at 3d")
)
def recover(
    source: Annotated[str, typer.Argument(help=_WHERE)],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help=f"Take the last snapshot at or before a time, {TIME_HELP}."),
    ] = None,
    workspace: Annotated[
        str | None,
        typer.Option("--workspace", "-w", metavar="NAME", help="Only this one, into a store that is in use."),
    ] = None,
    identity: Identities = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Fill a new data folder from a backup. Or bring one workspace back into a store that is in use."""
    from notestore.backup import recovery

    latest = parse_time(typed) if (typed := instant(at)) else None
    with progress_bar() as show:
        recovered = recovery.recover(
            _open(source, identity), settings_for(data), at=latest, workspace=workspace, progress=show
        )
    if as_json:
        print_json(recovered)
    else:
        what = counted(len(recovered.workspaces), "workspace")
        print(visible(f"Recovered {what} into {recovered.data} from the snapshot of {recovered.at}."))
        _describe_withdrawn(recovered)
    for name in recovered.failed:
        state = "older than the rest" if name in recovered.workspaces else "not in it"
        print_problem(f"{name} could not be read when this snapshot was made, and is {state}.")
    for name in recovered.pruned:
        print_problem(f"{name} is not in this snapshot: pruning took it out.")
    for name in recovered.unread:
        print_problem(f"{name} is damaged, so what it knew of revocations and redactions is unknown.")
    for name in recovered.rewritten:
        print_problem(
            f"{name} was rewritten after this snapshot, by a release that kept no record of redactions.",
            "If something was redacted since, it is back: redact it again.",
        )
    for each in recovered.withdrawn:
        for problem in each.problems:
            print_problem(
                f"{each.workspace} holds content that was redacted later. {problem}", "Redact it again."
            )


@app.command(epilog=examples("notestore verify", "notestore verify --backup /mnt/backup"))
def verify(
    source: Annotated[
        str | None,
        typer.Option("--backup", metavar="SOURCE", help=f"Check a backup, not the data folder. {_WHERE}"),
    ] = None,
    identity: Identities = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Name what is damaged. It checks objects, trailers and the index against one another."""
    from notestore.backup.checking import verify_backup
    from notestore.verify import data_folder as checks

    with progress_bar() as show:
        if source is None:
            with open_existing_store(data) as store:
                where, problems = str(store.data), checks.verify(store, show)
        else:
            destination = _open(source, identity)
            where, problems = str(destination), verify_backup(destination, show)
    if as_json:
        print_json(Verdict(ok=not problems, problems=problems))
    else:
        _print_problems(problems)
        print(
            visible(f"Found {counted(len(problems), 'problem') if problems else 'no problems'} in {where}.")
        )
    if problems:
        raise typer.Exit(1)


def _open(
    address: str, identities: list[Path] | None = None, recipients: list[str] | None = None
) -> "Destination":
    from notestore.storage.blobs import open_destination
    from notestore.storage.encryption import Encryption

    return open_destination(address, Encryption(recipients or (), identities or ()))


def _list(source: str, as_json: bool) -> None:
    from notestore.backup.listing import list_snapshots

    listing = list_snapshots(_open(source))
    if as_json:
        print_json(listing)
    else:
        rows = [(each.at, len(each.workspaces), _size(each.bytes), each.problem) for each in listing.items]
        print_table(("snapshot", "workspaces", "size", ""), rows)


def _describe(saved: "Saved", destination: str) -> None:
    what, size = counted(len(saved.workspaces), "workspace"), _size(saved.bytes_written)
    print(visible(f"Backed up {what} to {destination} as the snapshot of {saved.at}, writing {size}."))
    if saved.new_chains:
        rest = "" if saved.pruned else " The older ones keep their text until you run this with --prune."
        print(f"Started a new chain for {', '.join(saved.new_chains)}.{rest}")
    if pruned := saved.pruned:
        snapshots = counted(pruned.snapshots, "snapshot") if pruned.snapshots else "no snapshots"
        print(f"Pruned {snapshots}, removing {_size(pruned.bytes_removed)}.")
        if pruned.taken_out:
            print(f"Took {', '.join(pruned.taken_out)} out of snapshots that stay for other workspaces.")
        if pruned.aged_until:
            print(f"The clock has jumped, so ages were counted up to {pruned.aged_until} for now.")
        if names := ", ".join(pruned.deleted_workspaces):
            print(
                f"Older snapshots still hold these deleted workspaces, until --keep-days ends them: {names}."
            )


def _describe_withdrawn(recovered: "Recovered") -> None:
    for each in recovered.withdrawn:
        kinds = {"keys": each.keys, "links": each.links, "webhooks": each.webhooks, "sources": each.sources}
        for kind, ended in kinds.items():
            if ended:
                print(visible(f"{each.workspace}: {kind} that stay revoked or removed: {', '.join(ended)}"))
        if each.redacted:
            print(f"{each.workspace}: what was redacted later has been redacted again.")
    for until in sorted({each.known_until for each in recovered.withdrawn}):
        names = [each.workspace for each in recovered.withdrawn if each.known_until == until]
        where = "" if len(names) == len(recovered.withdrawn) else f" of {', '.join(names)}"
        print(
            f"The backup knows nothing{where} after {until}. Do again what was done since: revoking keys and"
            " links, removing members, webhooks and sources, and redacting."
        )
    print(f"Settings, such as read-only rules and retention, are as they were at {recovered.at}.")


def _print_problems(problems: Sequence[Finding]) -> None:
    """A hint that several share is printed once, after the last of them."""
    hints = [problem.hint for problem in problems]
    for problem, following in zip(problems, [*hints[1:], None], strict=False):
        print_problem(problem.message, None if problem.hint == following else problem.hint)


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
