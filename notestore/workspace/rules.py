"""What a caller may change. Every step of every change passes here, by whatever way it came."""

import hashlib
import json
from dataclasses import dataclass

from notestore.change import Blob, Op, Revision
from notestore.errors import ReadOnly
from notestore.markdown import front_matter
from notestore.paths import is_inside, kind_of, printed
from notestore.workspace.view import View


@dataclass(frozen=True, slots=True)
class Step:
    """A revision that is planned, and has no number yet."""

    previous: Revision | None
    """The note's head; None makes a new note."""
    file: str
    blob: Blob | None
    """None deletes."""
    restored: int | None = None
    undoes: tuple[int, ...] = ()
    replacing: Op = "update"
    """The entry's op if the note stays where it is."""

    @property
    def live(self) -> Revision | None:
        return self.previous if self.previous and not self.previous.tombstone else None

    @property
    def op(self) -> Op:
        if self.blob is None:
            return "delete"
        if self.live is None:
            return "add"
        return self.replacing if self.live.file == self.file else "move"


def check_step(view: View, step: Step) -> None:
    files = {step.file, step.live.file} if step.live else {step.file}
    for file in files:
        view.permit(file)
        if step.replacing != "redact":
            _check_source(view, file)
    if view.caller.role != "master":
        for file in files:
            _check_path(view, file)
        _check_fields(view, step)


def _check_source(view: View, file: str) -> None:
    for folder in view.workspace.synced:
        if is_inside(file, folder) and view.caller.actor.kind not in ("sync", "webhook"):
            raise ReadOnly(
                f"{printed(file)} is in a folder that is kept in step with a git repository.",
                hint="Change it in that repository, or add a correction to it here.",
                path=printed(file),
            )


def _check_path(view: View, file: str) -> None:
    for rule in view.workspace.settings.read_only_paths:
        if rule in (file, printed(file)) or is_inside(file, rule):
            raise ReadOnly(
                f"{printed(file)} is read-only.",
                hint="Add a correction to it, or ask someone with a master key.",
                path=printed(file),
            )


def _check_fields(view: View, step: Step) -> None:
    if not view.workspace.settings.read_only_fields or kind_of(step.file) != "note":
        return
    old, new = (_guarded_values(view, blob) for blob in (step.live.blob if step.live else None, step.blob))
    if changed := [field for field in old | new if old.get(field) != new.get(field)]:
        raise ReadOnly(
            f"The field {changed[0]} of {printed(step.file)} is read-only.",
            hint="Leave that field as it is, or ask someone with a master key.",
            path=printed(step.file),
            fields=changed,
        )


def _guarded_values(view: View, blob: Blob | None) -> dict[str, bytes]:
    """Remembered, since a batch of a thousand small steps may name the same large texts in each."""
    if blob is None:
        return {}
    if blob not in view.guarded_values:
        view.guarded_values[blob] = {
            field: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
            for field, value in front_matter.fields(view.data(blob).decode()).items()
            if field in view.workspace.settings.read_only_fields
        }
    return view.guarded_values[blob]
