"""Finding what a backup still holds of the content that has been redacted since."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from notestore.backup.loading import load_control, unbundle
from notestore.backup.snapshots import History, Snapshot
from notestore.change import Blob, Remark
from notestore.control.database import ControlFile
from notestore.control.fingerprints import Fingerprints, Recogniser
from notestore.control.proposals import Proposals
from notestore.control.workspaces import WorkspaceRecord, Workspaces
from notestore.git.commits import parse_commit
from notestore.git.program import run_git
from notestore.git.repository import Repository, empty_repository
from notestore.git.trailers import parse_message
from notestore.progress import Progress
from notestore.storage.blobs import Destination
from notestore.workspace.sealing import unseal

CHECKED = "pruning/checked"


class Hit(NamedTuple):
    """One of the two is set."""

    text: bytes | None = None
    note: str | None = None


def find_redacted(
    repository: Repository, tip: str, clean: Collection[str], secret: bytes, redacted: Recogniser
) -> Iterator[Hit]:
    """In all that `tip` reaches and the `clean` commits do not, pushed commits too."""
    revisions = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in clean)]).encode()
    listing = ["rev-list", "--objects", "--no-object-names", "--stdin"]
    for oid in run_git(repository.path, *listing, stdin=revisions).decode().split():
        data = repository.objects.read(oid)
        if data.startswith(b"tree "):
            # A pushed commit, or a note that starts so, is no change of ours.
            with suppress(ValueError):
                change = parse_message(parse_commit(data).message)
                yield from (Hit(note=each.note) for each in change.entries if redacted.is_removed_entry(each))
                if change.header.context:
                    data += unseal(secret, change.header.context) or b""
        yield from map(Hit, redacted.texts_in(data))


class _Latest(NamedTuple):
    """A workspace, as the newest snapshot that holds it has it."""

    record: WorkspaceRecord
    chain: str
    redacted: Recogniser
    settings: set[str]
    proposed: set[str]


class RedactionCheck:
    """Takes snapshots newest first. It notes clean pieces at the destination, to read each just once."""

    def __init__(self, destination: Destination, scratch: Path, progress: Progress) -> None:
        self._destination = destination
        self._scratch = scratch
        self._progress = progress
        self._latest: dict[str, _Latest] = {}
        self._verdicts: dict[str, bool] = {}
        self._clean_before: set[str] = set()
        with suppress(FileNotFoundError):
            self._clean_before = set(b"".join(destination.read(CHECKED)).decode(errors="replace").split())

    def holds_redacted(self, snapshot: Snapshot, history: History) -> bool:
        if history.id not in self._latest:
            self._learn(snapshot)
        latest = self._latest[history.id]
        if not latest.redacted:
            return False
        # The latest chain leads to the history as the redactions left it.
        if history.chain != latest.chain and self._in_bundles(history, latest):
            return True
        if self._verdict(key := _key(latest, snapshot.control.file)) is None:
            with TemporaryDirectory(dir=self._scratch) as folder:
                control = load_control(self._destination, snapshot, Path(folder), self._progress)
                with closing(control.connection):
                    gone = _settings(control, history.id) - latest.settings
                    proposed = _proposed(control, history.id, latest.redacted) - latest.proposed
            self._verdicts[key] = bool(proposed) or any(latest.redacted.is_in(text.encode()) for text in gone)
        return self._verdicts[key]

    def save(self) -> None:
        if (clean := {key for key, holds in self._verdicts.items() if not holds}) != self._clean_before:
            content = "".join(f"{key}\n" for key in sorted(clean)).encode()
            self._destination.write(CHECKED, [content], len(content))

    def _verdict(self, key: str) -> bool | None:
        if key in self._clean_before:
            self._verdicts[key] = False
        return self._verdicts.get(key)

    def _learn(self, snapshot: Snapshot) -> None:
        with TemporaryDirectory(dir=self._scratch) as folder:
            control = load_control(self._destination, snapshot, Path(folder), self._progress)
            with closing(control.connection):
                for history in snapshot.workspaces:
                    record = Workspaces(control).get(history.id)
                    redacted = Fingerprints(control).of(record)
                    settings = _settings(control, record.id) if redacted else set()
                    proposed = _proposed(control, record.id, redacted) if redacted else set()
                    self._latest.setdefault(
                        record.id, _Latest(record, history.chain, redacted, settings, proposed)
                    )

    def _in_bundles(self, history: History, latest: _Latest) -> bool:
        keys = [_key(latest, bundle.file) for bundle in history.bundles]
        known = [self._verdict(key) for key in keys]
        if any(known) or None not in known:
            return any(known)
        with TemporaryDirectory(dir=self._scratch) as folder:
            repository = empty_repository(Path(folder) / f"{history.name}.git")
            clean: list[str] = []
            for bundle, key in zip(history.bundles, keys, strict=True):
                unbundle(self._destination, bundle, repository, self._progress)
                if key not in self._verdicts:
                    hits = find_redacted(repository, bundle.tip, clean, latest.record.secret, latest.redacted)
                    self._verdicts[key] = any(hits)
                if self._verdicts[key]:
                    return True
                clean.append(bundle.tip)
        return False


def _key(latest: _Latest, piece: str) -> str:
    """Names a verdict. It changes with each redaction or recovery of the workspace."""
    record = latest.record
    about = f"{record.id} {record.entry_floor} {record.redactions} {piece}"
    return hashlib.sha256(about.encode()).hexdigest()[:32]


def _settings(control: ControlFile, workspace: str) -> set[str]:
    """The texts of the control database that must be taken out before a text that they hold is redacted."""
    settings = Workspaces(control).get(workspace).settings
    texts = {*settings.read_only_paths, *settings.read_only_fields}
    for table in ("sources", "webhooks"):
        for row in control.connection.execute(f"SELECT * FROM {table} WHERE workspace = ?", (workspace,)):
            texts.update(value for value in row if isinstance(value, str))
    return texts


def _proposed(control: ControlFile, workspace: str, redacted: Recogniser) -> set[str]:
    """Digests of the parts of proposals that hold redacted content."""
    proposals, found = Proposals(control, workspace), set()
    for record in proposals.all():
        parts = [text.encode() for text in (record.run, record.verdict) if text]
        for item in proposals.items(record.id):
            texts, _ = proposals.texts(record.id, item.note) or ((), True)
            if redacted.is_removed_entry(Remark(0, "redact", item.note, blob=Blob("", 0))):
                found.add(
                    hashlib.sha256(b"".join([record.id.encode(), item.note.encode(), *texts])).hexdigest()
                )
            parts += filter(
                redacted.is_in, (*texts, *(text.encode() for text in (*item.files, *item.reasons)))
            )
        found.update(
            hashlib.sha256(record.id.encode() + part).hexdigest() for part in parts if redacted.is_in(part)
        )
    return found
