"""What a caller may change. Every step of every change passes here, by whatever way it came."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from notestore.change import Blob, Op, Revision
from notestore.errors import Forbidden, ReadOnly
from notestore.markdown import front_matter
from notestore.paths import folded, is_inside, kind_of, printed
from notestore.value import value
from notestore.workspace.view import View


@value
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
        return self.previous if self.previous and self.previous.op != "delete" else None

    @property
    def op(self) -> Op:
        if self.blob is None:
            return "delete"
        if (live := self.live) is None:
            return "add"
        return self.replacing if live.file == self.file else "move"


def check_step(view: View, step: Step) -> None:
    files = (step.file, live.file) if (live := step.live) and live.file != step.file else (step.file,)
    for file in files:
        view.permit(file)
        if view.workspace.synced and step.replacing != "redact":
            _check_source(view, file)
    if view.caller.write_paths is not None:
        # A deleted note's own path counts too, or it could be carried off from there by restoring it.
        for file in (step.file, step.previous.file) if step.previous else (step.file,):
            _check_write_paths(view, view.caller.write_paths, file)
    if view.caller.role != "master":
        for file in files:
            _check_path(view, file)
        _check_fields(view, step)


def may_write(view: View, file: str) -> bool:
    """Whether the caller's role, folder and write paths, and the workspace's rules, let it change a file."""
    try:
        view.caller.require("write")
        check_step(view, Step(None, file, None))
    except (Forbidden, ReadOnly):
        return False
    return True


def _check_write_paths(view: View, allowed: Sequence[str], file: str) -> None:
    """Case matters, unlike in a read-only rule: what grants a right must not reach further than it says."""
    if any(path in (file, printed(file)) or is_inside(file, path) for path in allowed):
        return
    view.permit(file)
    raise ReadOnly(
        f"{printed(file)} is read-only for {'you' if view.caller.is_member else 'this key'}.",
        hint=f"Changes are allowed only in: {', '.join(allowed[:20])}{', …' * (len(allowed) > 20)}.",
        path=printed(file),
    )


def _check_source(view: View, file: str) -> None:
    for folder in view.workspace.synced:
        if is_inside(file, folder) and view.caller.actor.kind not in ("sync", "webhook"):
            raise ReadOnly(
                f"{printed(file)} is in a folder that is kept in step with a git repository.",
                hint="Change it in that repository, or add a correction to it here.",
                path=printed(file),
            )


def covers(rule: str, file: str) -> bool:
    """Case does not matter, so that a rule also holds for a folder that is made later and spelt otherwise."""
    rule, file = folded(rule), folded(file)
    return rule in (file, printed(file)) or is_inside(file, rule)


def _check_path(view: View, file: str) -> None:
    for rule in view.workspace.settings.read_only_paths:
        if covers(rule, file):
            raise ReadOnly(
                f"{printed(file)} is read-only.",
                hint="Add a correction to it, or ask someone with a master key.",
                path=printed(file),
            )


def _check_fields(view: View, step: Step) -> None:
    if not view.workspace.settings.read_only_fields or kind_of(step.file) != "note":
        return
    old, new = (_guarded(view, blob) for blob in (step.live.blob if step.live else None, step.blob))
    if changed := [name for name in old if not old[name].allows(new[name])]:
        raise ReadOnly(
            f"The field {changed[0]} of {printed(step.file)} is read-only.",
            hint="Leave that field as it is, or ask someone with a master key.",
            path=printed(step.file),
            fields=changed,
        )


class _Field(NamedTuple):
    """Digests of one read-only field in one text. Each is None where the field is absent."""

    value: bytes | None
    lines: bytes | None
    parses: bool

    def allows(self, new: "_Field") -> bool:
        if self.parses:
            return self.value == new.value and (new.parses or self.lines == new.lines)
        # Only its lines can be compared, and mending the rest must not bring in a value from elsewhere.
        return self.lines == new.lines and (new.value is None or new.lines is not None)


def _guarded(view: View, blob: Blob | None) -> dict[str, _Field]:
    """Remembered, since a batch of a thousand small steps may name the same large texts in each."""
    if blob not in view.guarded_fields:
        text = view.data(blob).decode() if blob else ""
        parsed = front_matter.parse(text)
        view.guarded_fields[blob] = {
            name: _Field(
                _digest(front_matter.nested(parsed.fields, name)),
                _digest([line for each in top_names(name) for line in front_matter.field_source(text, each)]),
                parsed.error is None,
            )
            for name in view.workspace.settings.read_only_fields
        }
    found: dict[str, _Field] = view.guarded_fields[blob]
    return found


def top_names(name: str) -> list[str]:
    """A name such as `meta.owner` is that of a top-level field, or lies in the field `meta`."""
    return list(dict.fromkeys([name, name.partition(".")[0]]))


def _digest(found: list[Any]) -> bytes | None:
    return hashlib.sha256(json.dumps(found, sort_keys=True).encode()).digest() if found else None
