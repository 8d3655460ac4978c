"""Finding the Obsidian canvases that a move leaves pointing at old paths. No move edits an attachment."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from notestore.change import Revision
from notestore.index.snapshot import NEWEST
from notestore.links.keys import folder_of
from notestore.links.relinking import Moves
from notestore.links.resolver import Names, Resolver
from notestore.links.tables import mention_of
from notestore.markdown.note import ParsedNote
from notestore.paths import folded, folders_of
from notestore.workspace.view import View

_MOST_BYTES = 4 * 1024 * 1024
_LEAST_BYTES = 4 * 1024
"""What a smaller canvas counts as, since finding and opening it takes time too."""
_MOST_NAMES_SOUGHT = 100
_CANVASES = """
SELECT note, file FROM stays INDEXED BY stays_canvases
WHERE kind = 'attachment' AND deleted = 0 AND until IS NULL AND path LIKE '%.canvas' ORDER BY path
"""


def canvas_warnings(view: View, revisions: Sequence[Revision], moves: Sequence[Moves]) -> list[str]:
    """`revisions` are all that the change has made so far."""
    notes = [note for note, file in view.index.connection.execute(_CANVASES).fetchall() if view.sees(file)]
    if not notes:
        return []
    check = _Check(view, revisions, moves)
    warnings, read, unread = [], 0, 0
    for done, note in enumerate(notes):
        # The workspace's other writers wait meanwhile.
        if max(read, done * _LEAST_BYTES) + _LEAST_BYTES > _MOST_BYTES:
            unread += len(notes) - done
            break
        head = view.find_id(note)
        assert head.blob
        if read + head.blob.size > _MOST_BYTES:
            unread += 1
            continue
        read += max(head.blob.size, _LEAST_BYTES)
        if old := next(check.old_files(head, view.data(head.blob, keep=False)), None):
            warnings.append(f"The canvas {head.path} still points at {old}, and does not follow the move.")
    if unread:
        warnings.append(
            f"No canvas follows a move, and there were too many bytes to check {unread:,} of them."
        )
    return warnings


class _Check:
    def __init__(self, view: View, revisions: Sequence[Revision], moves: Sequence[Moves]) -> None:
        self._names = names = Names(view, lambda alias: [], revisions)
        self._start = start = moves[0].revisions[0].entry - 1
        self._before, self._after = Resolver(names, start), Resolver(names, NEWEST)
        moved = {each.note for some in moves for each in some.revisions}
        ends = ((names.file_of(note, start), names.file_of(note, NEWEST)) for note in moved)
        self._moved = {folded(old): new for old, new in ends if old and new}
        self._old_names = {old.rpartition("/")[2].removesuffix(".md") for old in self._moved}

    def old_files(self, canvas: Revision, data: bytes) -> Iterator[str]:
        """The files that it led to, and no longer finds at their new paths."""
        origin = self._names.file_of(canvas.note, self._start) or canvas.file
        for node in _nodes(data):
            for path in (node.get("file"), node.get("background")):
                if isinstance(path, str):
                    found = set(map(folded, _from_any_top(canvas.file, path)))
                    for old in _from_any_top(origin, path):
                        if (new := self._moved.get(folded(old))) and folded(new) not in found:
                            yield old
            text = node.get("text")
            if isinstance(text, str) and ("[[" in text or "](" in text) and self._may_name_one(text):
                for mention in map(mention_of, ParsedNote(text).links):
                    was = self._before.resolve(folder_of(origin), mention)
                    new = self._moved.get(folded(was.file)) if was.is_file else None
                    if new and self._after.resolve(folder_of(canvas.file), mention).file != new:
                        yield was.file

    def _may_name_one(self, text: str) -> bool:
        """Whether a card could hold the old name of something that moved. It spares parsing most cards."""
        if len(self._old_names) > _MOST_NAMES_SOUGHT or any(sign in text for sign in "%&\\"):
            return True
        plain = folded(unicodedata.normalize("NFC", text))
        return any(name in plain for name in self._old_names)


def _from_any_top(canvas: str, path: str) -> list[str]:
    """A canvas's paths start at the top of its vault, which may be any folder above it."""
    return [path, *(f"{folder}/{path}" for folder in folders_of(canvas))]


def _nodes(data: bytes) -> list[dict[str, Any]]:
    try:
        canvas = json.loads(data)
        # JSON can spell half of a surrogate pair, which no path holds.
        json.dumps(canvas, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return []
    nodes = canvas.get("nodes") if isinstance(canvas, dict) else None
    return [each for each in nodes if isinstance(each, dict)] if isinstance(nodes, list) else []
