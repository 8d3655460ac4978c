"""Whole notes, read and encoded once, and dropped one by one as entries about them arrive.

A hit costs one look at the log's head, so it sees every write of every process.
"""

import hashlib
import threading
from functools import partial
from typing import NamedTuple, Self

from notestore.cache import Cache
from notestore.derived.files import Progress
from notestore.operations.reading import Note, read
from notestore.settings import MIB
from notestore.store import Access
from notestore.workspace.view import NotQuick, View

_MOST_ENTRIES = 256
"""After more new entries than this, starting afresh costs less than looking at each."""


class EncodedNote(NamedTuple):
    revision: int
    json: bytes
    digest: str

    @classmethod
    def of(cls, note: Note) -> Self:
        json = read.replies.dump_json(note)
        return cls(note.revision, json, hashlib.sha1(json).hexdigest()[:20])


class _Level(NamedTuple):
    """The commit that a workspace's cached notes are true of."""

    tip: str | None
    progress: Progress
    series: object
    """Part of every key, so that a new one drops them all."""


_levels: Cache[str, _Level] = Cache(4 * MIB, lambda level: 256)
_places: Cache[tuple[object, str, str], tuple[str, str]] = Cache(8 * MIB, lambda place: 8 * len(place[1]))
"""The note and the file that a path gave, to a key with some folder."""
_notes: Cache[tuple[object, str], tuple[str, EncodedNote]] = Cache(32 * MIB, lambda kept: len(kept[1].json))
_guard = threading.Lock()


def read_encoded(access: Access, path: str) -> EncodedNote:
    """For an event loop: raises NotQuick where a read would take any time."""
    if access.caller.role == "propose":
        raise NotQuick
    level = _levels.get(access.record.id)
    if level and level.tip == access.latest_at_hand() and (kept := _kept(level, access.caller.folder, path)):
        return kept
    return access.glance(partial(_read, path))


def _kept(level: _Level, folder: str, path: str) -> EncodedNote | None:
    if (place := _places.get((level.series, folder, path))) is None:
        return None
    kept = _notes.get((level.series, place[0]))
    return kept[1] if kept and kept[0] == place[1] else None


def _read(path: str, view: View) -> EncodedNote:
    with _guard:
        level = _levelled(view)
        if kept := _kept(level, view.caller.folder, path):
            return kept
        note = read.function(read.parse({"path": path}), view)
        encoded = EncodedNote.of(note)
        # Which corrections a key sees depends on its folder.
        if not view.index.open_corrections(note.id):
            _places.put((level.series, view.caller.folder, path), (note.id, note.path))
            _notes.put((level.series, note.id), (note.path, encoded))
        return encoded


def _levelled(view: View) -> _Level:
    """Drop the notes that have changed between the cache's commit and the view's."""
    level, state = _levels.get(view.workspace.id), view.index.state
    if level and level.tip == state.tip:
        return level
    series = object()
    if level and 0 <= state.entry - level.progress.entry <= _MOST_ENTRIES and level.progress.follows(view):
        series = level.series
        for number in range(level.progress.entry + 1, state.entry + 1):
            if (entry := view.index.entry(number)) and entry.note:
                _notes.drop((series, entry.note))
    _levels.put(view.workspace.id, level := _Level(state.tip, Progress.at(view, state.entry), series))
    return level
