"""Making a snapshot. Pieces go first and its own file last, so a run that is cut short adds none."""

from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from notestore.backup.chains import extend_chain
from notestore.backup.known_folders import remember, require_still_there
from notestore.backup.last_backup import record_backup
from notestore.backup.lease import announced, backup_lease
from notestore.backup.ownership import claim
from notestore.backup.pieces import send_control, stored_sizes
from notestore.backup.pruning import Pruned, prune
from notestore.backup.snapshots import (
    History,
    Piece,
    Snapshot,
    read_snapshot,
    snapshot_names,
    time_of,
    write_snapshot,
)
from notestore.clocks import TOLERANCE
from notestore.control.database import ControlFile
from notestore.control.identity import identity
from notestore.control.workspaces import Workspaces
from notestore.errors import Busy, Corrupt, InvalidRequest, NotFound
from notestore.model import Model
from notestore.progress import Progress, unwatched
from notestore.storage.blobs import Destination
from notestore.store import Store
from notestore.times import format_time
from notestore.verify.databases import check_control
from notestore.verify.finding import Finding
from notestore.workspace.view import View


class Saved(Model):
    at: str
    workspaces: list[str]
    bytes_written: int
    new_chains: list[str]
    """The workspaces that were in the snapshot before, and were written whole all the same."""
    problems: list[Finding]
    """One for each workspace that could not be read. The others are saved."""
    pruned: Pruned | None = None


def back_up(
    store: Store,
    destination: Destination,
    *,
    full: bool = False,
    pruning: bool = False,
    keep_days: int | None = None,
    progress: Progress = unwatched,
) -> Saved:
    """The snapshot holds every write that was acknowledged before this call."""
    if pruning and destination.encryption.recipients:
        destination.encryption.require_identity()
    with backup_lease(store.data, progress) as runner:
        if not full:
            require_still_there(store.data, destination)
        claim(store, destination, runner)
        with announced(destination, runner, alone=pruning), store.scratch() as scratch:
            saved = _save(store, destination, scratch, full, progress)
            remember(store.data, destination)
            if pruning and not saved.problems:
                pruned = prune(destination, keep_days, partial(_redaction_times, store), scratch, progress)
                return saved.model_copy(update={"pruned": pruned})
            return saved


def _redaction_times(store: Store, workspace: str) -> list[int]:
    def times(view: View) -> list[int]:
        entries = map(view.index.entry, view.index.entry_ids("", ["redact"]))
        return [view.header(entry).time for entry in entries if entry]

    try:
        return store.unattended(store.workspaces.get(workspace)).read(times)
    except NotFound:
        return []


def _save(store: Store, destination: Destination, scratch: Path, full: bool, progress: Progress) -> Saved:
    names = snapshot_names(destination)
    # A clock that has gone back must not hide this snapshot behind an older one.
    now = store.clock()
    at = max([now, *(time_of(name) + 1 for name in names[-1:])])
    before: dict[str, History] = {}
    recipients = earlier_recipients = destination.encryption.recipients
    for name in reversed(names):
        with suppress(Corrupt):
            previous = read_snapshot(destination, name)
            earlier_recipients = previous.recipients
            if name == names[-1]:
                before = {history.id: history for history in previous.workspaces}
            break
    if earlier_recipients and not recipients:
        raise InvalidRequest(
            f"The backup in {destination} is encrypted, and this run would not be.",
            hint="Add --recipient, or choose another destination.",
        )
    sizes = stored_sizes(destination)
    whole = {
        id_: history
        for id_, history in before.items()
        if recipients == earlier_recipients and _all_stored(history.bundles, sizes)
    }

    # This comes before the refs are read, so that nothing in it, such as a webhook's place, is ahead of git.
    control = _copy_control(store, scratch / "copy" / "control.sqlite")
    histories, problems = [], []
    for record in Workspaces(control).all():
        base = whole.get(record.id)
        try:
            histories.append(extend_chain(store, record, None if full else base, destination, at, progress))
        except Corrupt as error:
            if record.id in {each.id for each in store.workspaces.all()}:
                problems.append(Finding.of(error).model_copy(update={"workspace": record.name}))
                histories += [base] if base else []
    # One that was deleted meanwhile may have had another's repository under its name.
    existing = {record.id for record in store.workspaces.all()}
    histories = [history for history in histories if history.id in existing]
    failed = tuple(problem.workspace or "" for problem in problems)
    read = [history.name for history in histories if history.name not in failed]
    if problems and not read:
        # A snapshot with today's date and none of today's notes would only hide the last good one.
        first = problems[0]
        raise Corrupt(f"Nothing was backed up. {first.message}", hint=first.hint, file=first.file)

    snapshot = Snapshot(
        at=format_time(at),
        clock=format_time(now) if now < at - TOLERANCE else None,
        identity=identity(store.control),
        recipients=recipients,
        control=send_control(control, {history.id for history in histories}, destination, progress),
        workspaces=tuple(histories),
        failed=failed,
    )
    if not _all_stored(snapshot.pieces(), stored_sizes(destination)):
        raise Busy(f"Files were removed from {destination} during the backup.", hint="Run it again.")
    sent = [piece for piece in snapshot.pieces() if piece is snapshot.control or piece.file not in sizes]
    _, size = write_snapshot(destination, snapshot)
    if not problems:
        record_backup(store, now)
    return Saved(
        at=snapshot.at,
        workspaces=read,
        bytes_written=size + sum(piece.size for piece in sent),
        new_chains=[each.name for each in histories if before.get(each.id, each).chain != each.chain],
        problems=problems,
    )


def _all_stored(pieces: Collection[Piece], sizes: dict[str, int]) -> bool:
    return all(sizes.get(piece.file) == piece.size for piece in pieces)


def _copy_control(store: Store, to: Path) -> ControlFile:
    # Opening it locks its folder, which therefore cannot be the scratch folder itself.
    to.parent.mkdir()
    with closing(store.control.copy_to(to)) as copy:
        check_control(copy)
    return ControlFile(to)
