"""The conflicts of a merge as the editor shows them, each with the choice that the writer sent."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from notestore.operations.entries import excerpt
from notestore.operations.timeline import Moment, timeline
from notestore.text.merge import MergeConflict, Side, later_edit
from notestore_api.web.pages.browsing import text_of
from notestore_api.web.textarea import as_shown
from notestore_api.web.visit import Visit
from notestore_api.web.word_diff import Piece, marked

_SHOWN = 20
_SHOWN_CHARS = 4000
_REVISIONS_READ = 20
_THE_REST = "keep-rest"
_SIDES: dict[str, Side] = {"ours": "ours", "theirs": "theirs"}


class Choice(NamedTuple):
    field: str
    conflict: MergeConflict
    ours: list[list[Piece]]
    theirs: list[list[Piece]]
    by: Moment | None
    """Their edit, unless it is too far back to find."""


def _field(index: int, conflict: MergeConflict) -> str:
    """Named by its lines, so that a choice cannot pass to another conflict when the text is edited."""
    lines = repr((conflict.base, conflict.ours, conflict.theirs, conflict.base_line))
    return f"keep-{sha256(lines.encode()).hexdigest()[:12]}" if index < _SHOWN else _THE_REST


def chosen_sides(visit: Visit, conflicts: Sequence[MergeConflict]) -> list[Side] | None:
    """None until the writer has chosen in every conflict that has a choice."""
    sent = [visit[_field(at, each)] if each.has_choice else "ours" for at, each in enumerate(conflicts)]
    return [_SIDES[side] for side in sent] if _SIDES.keys() >= set(sent) else None


def choices(visit: Visit, note: str, since: range, conflicts: Sequence[MergeConflict]) -> list[Choice]:
    """`since` holds the revisions from the one that the writer started with to the newest that is merged."""
    if not conflicts:
        return []
    rows = timeline(visit.access, id=note, before=since.stop, limit=_REVISIONS_READ).rows
    moments = [row.moment for row in reversed(rows) if row.moment.seq in since and not row.moment.tombstone]
    versions = [text_of(visit, note, each.seq) for each in moments]
    if moments[0].seq != since.start:
        versions.insert(0, text_of(visit, note, since.start))
    found = []
    for index, conflict in enumerate(conflicts[:_SHOWN]):
        later = later_edit(conflict, versions)
        by = moments[later - len(versions)] if later > 1 or len(versions) == len(moments) else None
        ours, theirs = (
            marked(_lines(conflict.base), _lines(side))[1] for side in (conflict.ours, conflict.theirs)
        )
        found.append(Choice(_field(index, conflict), conflict, ours, theirs, by))
    return found


def _lines(text: str) -> list[str]:
    return as_shown(excerpt(text, _SHOWN_CHARS)).removesuffix("\n").split("\n") if text else []
