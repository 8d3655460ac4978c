"""The text merges of one rollback. They are made before the lock is taken, and reused under it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, overload

from notestore.change import Revision
from notestore.git.pack import blob_of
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
                if not (caught_up := undo_edits(texts, {1})).conflicts:
                    return caught_up
        undone = undo_edits(_Texts(view, versions), chosen)
        self._by_note[note] = _Merged(versions, chosen, undone)
        return undone


class _Texts(Sequence[str]):
    """The texts of revisions, read when they are asked for."""

    def __init__(self, view: View, versions: list[Revision]) -> None:
        self._view = view
        self._versions = versions
        self._newest = view.text(versions[-1]).encode()
        self._read = lru_cache(_TEXTS_HELD)(self._text)

    def _text(self, revision: Revision) -> str:
        assert revision.blob
        # In a note that is only appended to, each text is the start of the newest. Proving that by its id
        # is several times quicker than unpacking it.
        data = self._newest[: revision.blob.size]
        if blob_of(data) == revision.blob:
            spend_on_bytes(len(data))
            return data.decode()
        return self._view.data(revision.blob, keep=False).decode()

    def __len__(self) -> int:
        return len(self._versions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        found = self._versions[index]
        return [self._read(each) for each in found] if isinstance(found, list) else self._read(found)
