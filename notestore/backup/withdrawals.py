"""Keeping a recovery from bringing back what later snapshots show as revoked, removed or redacted."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from notestore.backup.loading import load_control
from notestore.backup.redacted import find_redacted
from notestore.backup.snapshots import read_snapshot, snapshot_names
from notestore.change import Actor
from notestore.control.audit import Audit
from notestore.control.connections import Connections
from notestore.control.database import Control, ControlFile
from notestore.control.fingerprints import Fingerprint, Fingerprints, Recogniser
from notestore.control.keys import Keys
from notestore.control.members import Members
from notestore.control.proposals import Proposals
from notestore.control.sources import Sources
from notestore.control.view_links import Links
from notestore.control.webhooks import Webhooks
from notestore.control.workspaces import Workspaces
from notestore.errors import Corrupt, InvalidRequest, WorkspaceExpired
from notestore.git.repository import Repository
from notestore.model import Model
from notestore.progress import Progress
from notestore.rewrite.proposals import redact_proposals
from notestore.rewrite.redaction import MOST_NOTES, redact
from notestore.rewrite.redaction_edits import Redaction
from notestore.storage.blobs import Destination
from notestore.store import Store

_REASON = "redacted after the snapshot that was recovered"


class Withdrawn(Model):
    """Of one workspace."""

    workspace: str
    known_until: str
    """When the last snapshot of it was begun. The backup knows of nothing that was withdrawn after that."""
    keys: tuple[str, ...] = ()
    """With the members and the connections."""
    links: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    redacted: bool = False
    problems: tuple[str, ...] = ()
    """What was redacted later, and is back because it could not be redacted here."""


class _RedactedSince(Redaction):
    """For proposals, which may hold what the snapshot's history never did."""

    def __init__(self, secret: bytes, repository: Repository, since: Iterable[Fingerprint]) -> None:
        super().__init__(secret, repository)
        self._redacted = Recogniser(secret, since)

    def clean(self, text: str) -> str:
        return self.content(text.encode()).decode()

    def content(self, data: bytes) -> bytes:
        return self._redacted.clean(data)

    def removes_note(self, note: str) -> bool:
        return note in self._redacted.notes


def withdraw_again(
    source: Destination, name: str, at: str, staged: Store, progress: Progress
) -> tuple[list[Withdrawn], list[str]]:
    """`staged` was loaded from the snapshot `name`. Also gives the later snapshots that could not be read."""
    waiting = {record.id: record.name for record in staged.workspaces.all()}
    done, unread = [], []
    # Nothing that is withdrawn comes back, so the last snapshot of a workspace knows all that the others do.
    for later in reversed([each for each in snapshot_names(source) if each > name]):
        if not waiting:
            break
        with TemporaryDirectory(dir=staged.data) as folder:
            try:
                snapshot = read_snapshot(source, later)
                if not (ids := [each.id for each in snapshot.workspaces if each.id in waiting]):
                    continue
                control = load_control(source, snapshot, Path(folder), progress)
            except Corrupt:
                unread.append(later)
                continue
            with closing(control.connection):
                for id_ in ids:
                    progress(f"Applying later revocations to {waiting.pop(id_)}", 0, None)
                    done.append(_withdraw(staged, control, id_, snapshot.at))
    done += [Withdrawn(workspace=each, known_until=at) for each in waiting.values()]
    return sorted(done, key=lambda each: each.workspace), unread


def _withdraw(staged: Store, later: ControlFile, id_: str, at: str) -> Withdrawn:
    control, record, last = staged.control, staged.workspaces.get(id_), Workspaces(later).get(id_)
    revoked_keys = {key.prefix: key.revoked for key in Keys(later).of(id_) if key.revoked is not None}
    keys = [key.prefix for key in staged.keys.of(id_) if key.revoked is None and key.prefix in revoked_keys]
    revoked_links = {link.id: link.revoked for link in Links(later).of(id_) if link.revoked is not None}
    links = [link.id for link in Links(control).of(id_) if link.revoked is None and link.id in revoked_links]
    kept = {hook.id for hook in Webhooks(later).of(id_)} | {source.id for source in Sources(later).of(id_)}
    hooks = [hook.id for hook in Webhooks(control).of(id_) if hook.id not in kept]
    sources = [source for source in Sources(control).of(id_) if source.id not in kept]
    query = "SELECT s.hash FROM sign_ins s JOIN keys k ON k.prefix = s.key WHERE k.workspace = ?"
    signed_out = set(control.connection.execute(query, (id_,))) - set(later.connection.execute(query, (id_,)))
    with control.transaction() as connection:
        for prefix in keys:
            staged.keys.revoke(id_, prefix, revoked_keys[prefix])
        for link in links:
            Links(control).revoke(id_, link, revoked_links[link])
        for hook in hooks:
            Webhooks(control).remove(hook)
        for source in sources:
            Sources(control).remove(source)
        connection.executemany("DELETE FROM sign_ins WHERE hash = ?", signed_out)
        changed = _take_later_rights(control, later, id_)
        Members(control).forget_removed()
        _copy_audit(control, later, id_, {*keys, *links, *hooks, *changed})
    redacted, problems = False, list[str]()
    fingerprints = Fingerprints(later).of(last).fingerprints
    since = fingerprints - Fingerprints(control).of(record).fingerprints
    if last.redactions != record.redactions or since:
        Fingerprints(control).add(id_, fingerprints)
        redacted, problems = _redact_again(staged, record.name)
        edit = _RedactedSince(record.secret, staged.open(record).repository, since)
        redacted |= bool(redact_proposals(Proposals(control, id_), edit, staged.clock()))
    return Withdrawn(
        workspace=record.name,
        known_until=at,
        keys=tuple(keys),
        links=tuple(links),
        webhooks=tuple(hooks),
        sources=tuple(source.name for source in sources),
        redacted=redacted,
        problems=tuple(problems),
    )


def _take_later_rights(control: Control, later: ControlFile, id_: str) -> list[str]:
    """A member keeps the rights and the account last known, and a connection its last refresh token.

    Returns the members whose rights differed.
    """
    keys, changed = Keys(control), []
    for last in Keys(later).of(id_):
        if last.kind == "key" or (key := keys.by_prefix(last.prefix)) is None:
            continue
        keys.save(last)
        if (key.role, key.folder, key.write_paths) != (last.role, last.folder, last.write_paths):
            changed.append(key.prefix)
        if (member := Members(later).get(key.prefix)) and member.issuer and member.subject:
            Members(control).bind(member.id, member.issuer, member.subject)
        if connection := Connections(later).get(key.prefix):
            Connections(control).catch_up(connection)
    return changed


def _copy_audit(control: Control, later: ControlFile, id_: str, targets: set[str]) -> None:
    """So that the recovered list says who withdrew each."""
    audit = Audit(control, id_)
    known = set(audit.newest())
    for each in reversed(Audit(later, id_).newest()):
        if each.target in targets and each not in known:
            audit.add(
                each.created, Actor("user", each.label, each.prefix), each.action, each.target, each.detail
            )


def _redact_again(staged: Store, name: str) -> tuple[bool, list[str]]:
    access = staged.unattended(record := staged.workspaces.named(name))
    repository, redacted = access.workspace.repository, Fingerprints(staged.control).of(record)
    hits = set(find_redacted(repository, repository.log.head(), (), record.secret, redacted))
    notes = sorted(hit.note for hit in hits if hit.note)
    texts = sorted((hit.text.decode() for hit in hits if hit.text), key=len, reverse=True)
    # Whole notes go first, since a text cannot be redacted while an attachment holds it.
    targets: list[tuple[list[str] | None, str | None]] = [
        *((notes[start : start + MOST_NOTES], None) for start in range(0, len(notes), MOST_NOTES)),
        *((None, text) for text in texts),
    ]
    applied, problems = False, []
    for ids, text in targets:
        try:
            applied |= redact(access, note_id=ids, text=text, reason=_REASON).applied
        except (InvalidRequest, WorkspaceExpired) as error:
            problems.append(redacted.clean(error.message.encode()).decode())
    return applied, problems
