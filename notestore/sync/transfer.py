"""A synced folder's requests to its workspace. Files are relative to the folder; only here are they not."""

import base64
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from notestore.errors import (
    Busy,
    Corrupt,
    InvalidRequest,
    NotestoreError,
    NotFound,
    RateLimited,
    Resync,
    Thinned,
    TooLarge,
    Unauthorized,
)
from notestore.git.pack import blob_of
from notestore.library.client import Client
from notestore.operations.sync_steps import SyncStep
from notestore.operations.syncing import (
    MOST_WANTED,
    REPLY_BYTES,
    SyncChange,
    SyncChanges,
    apply_steps,
    list_changes,
    read_contents,
)
from notestore.paths import kind_of
from notestore.sync.state import STATE_FOLDER, Base, Head, State

_PAGE = 5000
_RUNS_KEPT = 100
_REASON = "changed in a synced folder"
_ENDS_THE_PASS = (Busy, Corrupt, RateLimited, Unauthorized)


class Content(NamedTuple):
    hash: str | None
    """None if the revision is not kept."""
    data: bytes | None
    """None too for a large attachment."""


class Refusal(NamedTuple):
    code: str
    message: str
    hint: str


class Transfer:
    """For one pass. Making it brings the state's heads up to date."""

    def __init__(self, client: Client, state: State, folder: str | None) -> None:
        self.run: str | None = None
        self.first_pass = False
        self.saw_redaction = False
        self._client, self._state = client, state
        self._folder = folder or state.position.folder or None
        self.workspace = self.refresh()

    def refresh(self) -> SyncChanges:
        """Learn what has changed. The revisions of this folder's own runs become its bases."""
        state, adopted = self._state, set[str]()
        try:
            page = self._client(list_changes, folder=self._folder, cursor=state.position.cursor, limit=_PAGE)
        except Resync:
            page = self._client(list_changes, folder=self._folder, limit=_PAGE)
            self._require_same_place(page)
            state.bases.clear()
            state.heads.clear()
            state.update(cursor=None, runs=(), holding=False)
        if state.position.cursor is None:
            self.first_pass = True
        self._prefix = f"{page.folder}/" if page.folder else ""
        while True:
            for change in page.items:
                self._learn(change, adopted)
            if not page.more:
                break
            page = self._client(list_changes, folder=self._folder, cursor=page.cursor, limit=_PAGE)
        state.update(
            workspace_id=page.workspace_id, workspace=page.workspace, folder=page.folder, cursor=page.cursor
        )
        self.workspace = page
        return page

    def contents(self, wanted: Sequence[Base | Head]) -> Iterator[Content]:
        """In order, fetched as they are needed."""
        done = 0
        while done < len(wanted):
            items = [{"id": each.id, "revision": each.revision} for each in wanted[done : done + MOST_WANTED]]
            for item in self._client(read_contents, items=items).items:
                done += 1
                data = None if item.data is None else base64.b64decode(item.data)
                if item.text is not None:
                    data = item.text.encode()
                yield Content(item.hash if data is None else blob_of(data).oid, data)

    def download(self, head: Head, target: BinaryIO) -> bool:
        """False if the revision is no longer there."""
        try:
            found = self._client.download(
                target, path=f"{self._prefix}{head.file}", id=head.id, seq=head.revision
            )
        except (NotFound, Thinned):
            return False
        return found.size == head.size

    def step(
        self, file: str, note: str | None, base: int | None, data: bytes | None, *, delete: bool
    ) -> SyncStep:
        kind = kind_of(file)
        return SyncStep(
            path=self._prefix + file,
            kind=kind,
            id=note,
            base_revision=base,
            text=data.decode() if data is not None and kind == "note" else None,
            data=base64.b64encode(data).decode() if data is not None and kind != "note" else None,
            delete=delete,
        )

    def room(self) -> int:
        """How many bytes of steps go into one request."""
        return min(REPLY_BYTES, self.workspace.limits.body_bytes * 9 // 10)

    def send(self, steps: list[SyncStep]) -> dict[int, Refusal]:
        """The refusals, by the index of their step."""
        try:
            applied = self._client(apply_steps, steps=steps, reason=_REASON, run=self._recorded_run())
        except _ENDS_THE_PASS:
            raise
        except NotestoreError as error:
            if not isinstance(error, TooLarge) or len(steps) == 1:
                return dict.fromkeys(range(len(steps)), Refusal(error.code, error.message, error.hint))
            # A proxy may have a lower limit than the server.
            half = len(steps) // 2
            return self.send(steps[:half]) | {
                half + index: each for index, each in self.send(steps[half:]).items()
            }
        return {each.index: Refusal(each.code, each.message, each.hint) for each in applied.refused}

    def upload(self, file: str, note: str | None, base: int | None, source: BinaryIO) -> Refusal | None:
        fields = {"path": self._prefix + file, "id": note if base else None, "base_revision": base}
        try:
            self._client.upload(
                source, **fields, refuse_redacted=True, reason=_REASON, run=self._recorded_run()
            )
        except _ENDS_THE_PASS:
            raise
        except NotestoreError as error:
            return Refusal(error.code, error.message, error.hint)
        return None

    def finish(self) -> None:
        """This pass's requests were all answered. One of an interrupted pass may yet arrive."""
        self._state.update(runs=tuple(run for run in self._state.position.runs if run != self.run))
        self._state.commit()

    def _recorded_run(self) -> str:
        """Saved before anything is sent, so that after a crash its changes are known as this folder's own."""
        if self.run is None:
            self.run = f"sync-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"
        if self.run not in (runs := self._state.position.runs):
            self._state.update(runs=(*runs[-_RUNS_KEPT:], self.run))
        self._state.commit()
        return self.run

    def _learn(self, change: SyncChange, adopted: set[str]) -> None:
        """`adopted` collects the notes whose bases were taken from this listing."""
        state = self._state
        base, known = state.bases.rows.get(change.id), state.heads.rows.get(change.id)
        redacted = change.op == "redact" or bool(known and known.redacted)
        if change.op == "redact":
            self.saw_redaction = True
            if base and change.id in adopted and (known or change.revision):
                # Its hash is that of the redacted text, not of what the disk sent.
                state.bases.put(base._replace(hash="", stamp=0))
        if change.revision is None:
            if known:
                state.heads.put(known._replace(redacted=True))
            return
        file = change.file and self._relative(change.file)
        state.heads.put(Head(change.id, file, change.revision, change.hash or "", change.size or 0, redacted))
        own = change.run in state.position.runs
        if file is None and (base is None or (own and change.op == "delete")):
            state.forget(change.id)
        elif file and own:
            adopted.add(change.id)
            # An edit may have gone to a note whose move the disk has not followed yet.
            place = base.file if base and change.op == "update" else file
            state.rebase(
                Base(change.id, place, change.revision, change.hash or "", base.inode if base else 0)
            )

    def _relative(self, file: str) -> str:
        relative = file.removeprefix(self._prefix)
        if "\0" in relative or any(segment[:1] in ("", ".") for segment in relative.split("/")):
            raise Corrupt(f"The workspace names a file {file!r}, which none can hold.", hint="Verify it.")
        return relative

    def _require_same_place(self, page: SyncChanges) -> None:
        position = self._state.position
        if page.workspace_id != position.workspace_id:
            same_name = (
                "another workspace called" if page.workspace == position.workspace else "the workspace"
            )
            message = f"This folder belongs to {same_name} {position.workspace}."
        elif page.folder != position.folder:
            bound, asked = _described(position.folder), _described(page.folder)
            message = f"This folder is synced with {bound}, not with {asked}."
        else:
            return
        raise InvalidRequest(
            f"{message} Nothing was changed.",
            hint="Check --url, --data, --workspace, --folder and the key."
            f" To sync it with this one instead, remove its {STATE_FOLDER} first.",
        )


def _described(folder: str) -> str:
    return f"the folder {folder}" if folder else "the whole workspace"
