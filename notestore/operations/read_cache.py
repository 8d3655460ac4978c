"""Whole notes, read and encoded once, and dropped one by one as entries about them arrive.

A hit needs a look at the log's head that began after its request arrived, so it sees every write of every
process. Requests that arrive together share that look.
"""

import hashlib
import threading
import time
from dataclasses import dataclass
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


@dataclass(slots=True)
class _Level:
    """The commit that a workspace's cached notes are true of."""

    tip: str | None
    progress: Progress
    series: object
    """Part of every key, so that a new one drops them all."""
    looked: float
    """No write that was acknowledged before this time is missing from it."""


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
    if level and _is_fresh(level, access) and (kept := _kept(level, access.caller.folder, path)):
        return kept
    return access.glance(partial(_read, path, time.monotonic()))


def _is_fresh(level: _Level, access: Access) -> bool:
    if access.store.cluster:
        return level.tip == access.latest
    if level.looked <= access.arrived:
        looked = time.monotonic()
        if level.tip != access.workspace.repository.log.head():
            return False
        level.looked = looked
    return True


def _kept(level: _Level, folder: str, path: str) -> EncodedNote | None:
    if (place := _places.get((level.series, folder, path))) is None:
        return None
    kept = _notes.get((level.series, place[0]))
    return kept[1] if kept and kept[0] == place[1] else None


def _read(path: str, looked: float, view: View) -> EncodedNote:
    with _guard:
        level = _levelled(view, looked)
        if kept := _kept(level, view.caller.folder, path):
            return kept
        note = read.function(read.parse({"path": path}), view)
        encoded = EncodedNote.of(note)
        # Which corrections a key sees depends on its folder.
        if not view.index.open_corrections(note.id):
            _places.put((level.series, view.caller.folder, path), (note.id, note.path))
            _notes.put((level.series, note.id), (note.path, encoded))
        return encoded


def _levelled(view: View, looked: float) -> _Level:
    """Drop the notes that have changed between the cache's commit and the view's."""
    level, state = _levels.get(view.workspace.id), view.index.state
    if level and level.tip == state.tip:
        level.looked = looked
        return level
    series = object()
    if level and 0 <= state.entry - level.progress.entry <= _MOST_ENTRIES and level.progress.follows(view):
        series = level.series
        for number in range(level.progress.entry + 1, state.entry + 1):
            if (entry := view.index.entry(number)) and entry.note:
                _notes.drop((series, entry.note))
    level = _Level(state.tip, Progress.at(view, state.entry), series, looked)
    _levels.put(view.workspace.id, level)
    return level
