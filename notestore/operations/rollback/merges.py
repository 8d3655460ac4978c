"""The text merges of one rollback. They are made before the lock is taken, and reused under it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, overload

from notestore.change import Revision
from notestore.git.pack import blob_of
from notestore.operations.merging_ahead import MergesAhead
from notestore.text.insertions import gather
from notestore.text.undo import Undone, undo_edits
from notestore.text.work_budget import spend_on_bytes
from notestore.workspace.view import View

_TEXTS_HELD = 4


class _Merged(NamedTuple):
    versions: list[Revision]
    chosen: set[int]
    undone: Undone


class Merges:
    def __init__(self) -> None:
        self.ahead = MergesAhead()
        self._by_note: dict[str, _Merged] = {}

    def undo(self, view: View, versions: list[Revision], chosen: set[int]) -> Undone:
        """The text of the last of `versions`, without the edits that made those at the `chosen` indexes."""
        note = versions[0].note
        known = self._by_note.get(note)
        # Revisions hold their texts' ids, so a merge from before a redaction is never reused.
        if known and known.chosen == chosen and known.versions == versions[: len(known.versions)]:
            if len(versions) == len(known.versions):
                return known.undone
            if not known.undone.conflicts:
                # Others have written since. One more merge takes the same edits out of their text.
                texts = [known.undone.text, view.text(known.versions[-1]), view.text(versions[-1])]
                with self.ahead.limit():
                    caught_up = undo_edits(texts, {1})
                if not caught_up.conflicts:
                    return caught_up
        with self.ahead.limit():
            undone = _undo(view, versions, chosen)
        self._by_note[note] = _Merged(versions, chosen, undone)
        return undone


def _undo(view: View, versions: list[Revision], chosen: set[int]) -> Undone:
    texts = _Texts(view, versions)
    shorter: list[Revision | str] = []
    taken_out: list[bool] = []
    at = 0
    for span in gather(texts, chosen):
        shorter += [*versions[at : span.first + 1], span.without, versions[span.last]]
        taken_out += [*(index in chosen for index in range(at, span.first + 1)), False, True]
        at = span.last + 1
    if shorter:
        shorter += versions[at:]
        taken_out += (index in chosen for index in range(at, len(versions)))
        undone = undo_edits(_Texts(view, shorter), {index for index, out in enumerate(taken_out) if out})
        later = [
            each for conflict in undone.conflicts if isinstance(each := shorter[conflict.later], Revision)
        ]
        # A conflict with one of the gathered edits could not name its author.
        if len(later) == len(undone.conflicts):
            named = zip(undone.conflicts, later, strict=True)
            return Undone(undone.text, [replace(each, later=versions.index(by)) for each, by in named])
    return undo_edits(texts, chosen)


class _Texts(Sequence[str]):
    """Texts, of which those of revisions are read when they are asked for."""

    def __init__(self, view: View, versions: Sequence[Revision | str]) -> None:
        self._versions = versions
        newest = versions[-1]
        data = (newest if isinstance(newest, str) else view.text(newest)).encode()
        self._read = lru_cache(_TEXTS_HELD)(partial(_text, view, data))

    def __len__(self) -> int:
        return len(self._versions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self._read(each) for each in self._versions[index]]
        return self._read(self._versions[index])


def _text(view: View, newest: bytes, version: Revision | str) -> str:
    if isinstance(version, str):
        return version
    assert version.blob
    # In a note that is only appended to, each text is the start of the newest. Proving that by its id
    # is several times quicker than unpacking it.
    data = newest[: version.blob.size]
    if blob_of(data) == version.blob:
        spend_on_bytes(len(data))
        return data.decode()
    return view.data(version.blob, keep=False).decode()
