"""Merging a whole text, written against an earlier revision, with what has been written since."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import overload

from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.operations.base_revision import conflict, earlier_base, is_redacted_since, stale
from notestore.operations.change_limits import one_change
from notestore.text.merge import MergeConflict, later_edit, merge
from notestore.times import format_time
from notestore.workspace.view import View

_HUNKS_SHOWN = 20
_HUNK_CHARS = 4000


def merged_with_head(view: View, head: Revision, seq: int, text: str) -> str:
    base = earlier_base(view, head, seq)
    if base.thinned:
        message = (
            f"Revision {seq} of {head.path} has been removed from the history, so nothing can be merged."
        )
        raise conflict(view, head, message, "stale")
    if is_redacted_since(view, base):
        raise stale(view, head, seq)
    with _quickly(view, head):
        result = merge(view.text(base), text, view.text(head))
        if not result.conflicts:
            return result.text
        since = [head]
        for revision in view.revisions(head.note, below=head.seq):
            if revision.seq < seq:
                break
            if not revision.tombstone:
                since.append(revision)
        versions = _Texts(view, since[::-1])
        hunks = [_hunk(view, each, versions) for each in result.conflicts[:_HUNKS_SHOWN]]
    first = hunks[0]
    what = "the same words" if result.conflicts[0].has_choice else "the same part"
    message = (
        f"{first['label']} changed {what} of {head.path} at {first['at']} ({first['reason']}),"
        " so nothing was written."
    )
    raise conflict(view, head, message, "overlap", hunks=hunks, conflicts=len(result.conflicts))


@contextmanager
def _quickly(view: View, head: Revision) -> Iterator[None]:
    """This runs under the workspace's lock. What would take long is the caller's to merge."""
    try:
        with one_change():
            yield
    except TooLarge:
        message = f"{head.path} and your text differ in too many places to merge, so nothing was written."
        raise conflict(view, head, message, "stale") from None


class _Texts(Sequence[str]):
    """The texts of some revisions, each read only if it is asked for."""

    def __init__(self, view: View, revisions: list[Revision]) -> None:
        self._view = view
        self.revisions = revisions

    def __len__(self) -> int:
        return len(self.revisions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return _Texts(self._view, self.revisions[index])
        return self._view.text(self.revisions[index])


def _hunk(view: View, found: MergeConflict, versions: _Texts) -> dict[str, object]:
    later = versions.revisions[later_edit(found, versions)]
    header = view.header(later)
    texts = {"base": found.base, "yours": found.ours, "current": found.theirs}
    return {
        "line": found.theirs_line,
        **{name: text[:_HUNK_CHARS] for name, text in texts.items()},
        "truncated": any(len(text) > _HUNK_CHARS for text in texts.values()),
        "revision": later.seq,
        "label": header.actor.label,
        "at": format_time(header.time),
        "reason": header.reason,
    }
