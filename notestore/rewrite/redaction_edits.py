"""The two edits of a redaction: replacing a text wherever it stands, and removing whole notes."""

import json
from collections import defaultdict
from dataclasses import replace

from notestore.change import Actor, Blob, Change, Header, Remark, Revision
from notestore.control.fingerprints import Fingerprint, blob_fingerprint, note_fingerprint, text_fingerprint
from notestore.errors import InvalidRequest
from notestore.git.pack import blob_of
from notestore.git.program import run_git
from notestore.git.repository import Repository
from notestore.hints import Advice
from notestore.paths import kind_of, printed
from notestore.rewrite.edit import Edit
from notestore.rewrite.secret import Secret
from notestore.workspace.caller import Caller, Context
from notestore.workspace.sealing import seal, unseal


def would_remain(place: str, hint: str, **details: object) -> InvalidRequest:
    return InvalidRequest(f"It would remain in {place}, so nothing was redacted.", hint=hint, **details)


class Redaction(Edit):
    """Applying it to a change also notes what was found there, or refuses."""

    def __init__(self, sealing_secret: bytes, repository: Repository) -> None:
        super().__init__(sealing_secret)
        self.repository = repository
        self.revisions: defaultdict[str, set[int]] = defaultdict(set)
        """By note, the revisions that lose something."""
        self.corrections: defaultdict[str, set[str]] = defaultdict(set)
        self.changes: dict[str, None] = {}
        """The changes whose reason, run or author holds it, in order."""

    def drops_push(self, change: Change) -> bool:
        # Any of them may hold a version that never became a revision.
        return change.pushed is not None

    def fingerprints(self) -> list[Fingerprint]:
        """What recognises the content that the changes applied so far have lost."""
        raise NotImplementedError

    def note_finding(self, entry: Revision | Remark) -> None:
        if isinstance(entry, Revision):
            self.revisions[entry.note].add(entry.seq)
        elif entry.note and entry.correction:
            self.corrections[entry.note].add(entry.correction)

    def clean(self, text: str) -> str:
        return text

    def removes_note(self, note: str) -> bool:
        return False

    def clean_actor(self, actor: Actor) -> Actor:
        """An agent on stdio has its label in its prefix."""
        kind, colon, name = actor.prefix.partition(":")
        return actor._replace(
            label=self.clean(actor.label),
            prefix=kind + colon + self.clean(name),
            via=actor.via and self.clean(actor.via),
        )

    def clean_caller(self, caller: Caller) -> Caller:
        """The redaction is a change too, and must not log what it removes."""
        context = caller.context and Context(*(value and self.clean(value) for value in caller.context))
        return caller._replace(actor=self.clean_actor(caller.actor), context=context)

    def is_elsewhere(self, line: list[str]) -> bool:
        """Whether it is in pushed commits, or in what an interrupted write left."""
        return False


class NoteRemoval(Redaction):
    def __init__(self, sealing_secret: bytes, repository: Repository, heads: list[Revision]) -> None:
        super().__init__(sealing_secret, repository)
        self._notes = {head.note for head in heads}
        # A new tombstone in the place of one would hide a note that was deleted at that path since.
        self._tombstones = {head.entry for head in heads if head.tombstone}
        self._removed: set[Blob] = set()
        self._others: dict[Blob, Revision] = {}
        self._last_entries: dict[str, int] = {}

    def fingerprints(self) -> list[Fingerprint]:
        return [
            *(blob_fingerprint(self.sealing_secret, blob.oid) for blob in self._removed if blob.size),
            *(note_fingerprint(note, entry) for note, entry in self._last_entries.items()),
        ]

    def removes_note(self, note: str) -> bool:
        return note in self._notes

    def thins(self, entry: Revision | Remark) -> bool:
        return entry.note in self._notes and entry.entry not in self._tombstones

    def disowns(self, entry: Revision | Remark) -> bool:
        return entry.thinned or entry.note in self._notes

    def apply(self, change: Change) -> Change:
        for entry in change.entries:
            if not entry.blob:
                continue
            if self.thins(entry):
                self.note_finding(entry)
                self._removed.add(entry.blob)
                self._last_entries[entry.note or ""] = entry.entry
            elif isinstance(entry, Revision):
                self._others[entry.blob] = entry
            if entry.blob.size and entry.blob in self._removed and (copy := self._others.get(entry.blob)):
                raise would_remain(
                    f"revision {copy.seq} of {copy.path}, which has the same content",
                    Advice.REDACT_COPY(id=copy.note),
                    path=copy.path,
                    id=copy.note,
                )
        return super().apply(change)


class TextRedaction(Redaction):
    def __init__(self, sealing_secret: bytes, repository: Repository, secret: Secret) -> None:
        super().__init__(sealing_secret, repository)
        self._secret = secret
        self._blobs: dict[str, Blob] = {}

    def fingerprints(self) -> list[Fingerprint]:
        return [text_fingerprint(self.sealing_secret, each) for each in self._secret.spellings]

    def clean(self, text: str) -> str:
        return self._secret.clean(text)

    def content(self, data: bytes) -> bytes:
        return self._secret.clean_bytes(data)

    def blob(self, entry: Revision | Remark) -> Blob | None:
        if entry.blob is None:
            return None
        is_attachment = isinstance(entry, Revision) and entry.kind == "attachment"
        if entry.blob.oid not in self._blobs:
            data = self.repository.objects.read(entry.blob.oid)
            self._blobs[entry.blob.oid] = (
                blob_of(self.content(data)) if self._secret.is_in(data) else entry.blob
            )
        if (cleaned := self._blobs[entry.blob.oid]) != entry.blob:
            if is_attachment:
                raise would_remain(
                    f"revision {entry.seq} of the attachment {entry.file}",
                    Advice.REDACT_ATTACHMENT(id=entry.note),
                    path=entry.file,
                    id=entry.note,
                )
            self.note_finding(entry)
        return cleaned

    def apply(self, change: Change) -> Change:
        for entry in change.entries:
            if entry.file and self._secret.is_in(entry.file.encode()):
                raise would_remain(
                    f"the path of the {kind_of(entry.file)} {printed(entry.file)}",
                    "Paths stay in the history. Move it, export, and import into a new workspace.",
                    path=printed(entry.file),
                    id=entry.note,
                )
        return super().apply(change)

    def header(self, header: Header) -> Header:
        edited = replace(
            header,
            actor=self.clean_actor(header.actor),
            approved_by=header.approved_by and self.clean_actor(header.approved_by),
            reason=self.clean(header.reason),
            run=header.run and self.clean(header.run),
            rollback=header.rollback and self._clean_selector(header.rollback),
            context=header.context and self._clean_context(header.context),
        )
        if edited != header:
            self.changes[header.id] = None
        return edited

    def is_elsewhere(self, line: list[str]) -> bool:
        path, ours = self.repository.path, set(line)
        listed = run_git(path, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
        commits = []
        for kind, oid in (row.split(" ") for row in listed.decode().splitlines()):
            if kind == "commit" and oid not in ours:
                commits.append(oid)
            elif (
                kind == "blob"
                and oid not in self._blobs
                and self._secret.is_in(self.repository.objects.read(oid))
            ):
                return True
        if not commits:
            return False
        shown = ["log", "--stdin", "--no-walk", "--name-only", "-z", "--format=%an %ae %cn %ce %B"]
        return self._secret.is_in(run_git(path, *shown, stdin="\n".join(commits).encode()))

    def _clean_context(self, sealed: str) -> str:
        values = json.loads(unseal(self.sealing_secret, sealed) or "[]")
        cleaned = [value and self.clean(value) for value in values]
        return sealed if cleaned == values else seal(self.sealing_secret, json.dumps(cleaned).encode())

    def _clean_selector(self, text: str) -> str:
        selector = json.loads(text)
        cleaned = selector | {
            name: self.clean(selector[name]) for name in selector.keys() & {"run", "prefix"}
        }
        return text if cleaned == selector else json.dumps(cleaned)
