"""Telling which files are known ones under another name."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from posixpath import splitext

from notestore.paths import kind_of
from notestore.sync.reading import Reader, Seen
from notestore.sync.state import Base
from notestore.sync.transfer import Transfer

_ALL_PAIRS = 2500
"""With more pairs than this, only files that kept their inode or their last name are compared."""
_LIKENESS = 0.5

Allowed = Callable[[Base, Seen], bool]


def find_displaced(edited: list[tuple[Base, Seen]], new: list[Seen], allowed: Allowed) -> dict[str, Seen]:
    """By id, the files of the notes that only look edited: they were renamed, and another took their name."""
    by_inode = {(seen.hash, seen.found.inode): seen for seen in (*new, *(seen for _, seen in edited))}
    # A new file with another inode is a copy, made before an edit.
    by_hash = {seen.hash: seen for _, seen in edited}
    arriving: dict[str, tuple[Base, Seen]] = {}
    for base, _ in edited:
        seen = by_inode.get((base.hash, base.inode)) or by_hash.get(base.hash)
        # With another ending it is an editor's backup.
        if seen and splitext(seen.file)[1] == splitext(base.file)[1] and allowed(base, seen):
            arriving.setdefault(seen.file, (base, seen))
    leaving = {base.id for base, _ in arriving.values()}
    staying = [base for base, _ in edited if base.id not in leaving]
    while staying:
        # What was saved over a note that stays is an edit of that note.
        if blocked := arriving.pop(staying.pop().file, None):
            staying.append(blocked[0])
    return {base.id: seen for base, seen in arriving.values()}


def find_renames(
    missing: list[Base], new: list[Seen], allowed: Allowed, reader: Reader, transfer: Transfer
) -> dict[str, Seen]:
    """The new file of each note that has one, by id. A note may have been edited too, an attachment not."""
    found: dict[str, Seen] = {}
    taken: set[str] = set()

    def pair(base: Base, seen: Seen) -> bool:
        free = base.id not in found and seen.file not in taken
        if fits := free and kind_of(base.file) == kind_of(seen.file) and allowed(base, seen):
            found[base.id] = seen
            taken.add(seen.file)
        return fits

    # Among files of equal content, each goes to the one that it most plausibly is.
    for clue in (lambda file, inode: inode, lambda file, inode: _last_name(file), lambda file, inode: None):
        alike = defaultdict(list)
        for seen in new:
            if seen.file not in taken:
                alike[seen.hash, clue(seen.file, seen.found.inode)].append(seen)
        for base in missing:
            candidates = alike.get((base.hash, clue(base.file, base.inode)))
            if candidates and pair(base, candidates[-1]):
                candidates.pop()

    bases = [base for base in missing if base.id not in found and kind_of(base.file) == "note"]
    files = [seen for seen in new if seen.file not in taken and kind_of(seen.file) == "note"]
    for _, base, seen in sorted(_similar(bases, files, reader, transfer), key=lambda each: -each[0]):
        pair(base, seen)
    return found


def _similar(
    bases: list[Base], files: list[Seen], reader: Reader, transfer: Transfer
) -> list[tuple[float, Base, Seen]]:
    related: defaultdict[object, list[Seen]] = defaultdict(list)
    for seen in files:
        related[seen.found.inode].append(seen)
        related[_last_name(seen.file)].append(seen)

    def relatives(base: Base) -> list[Seen]:
        return related[base.inode][:10] + related[_last_name(base.file)][:10]

    few = len(bases) * len(files) <= _ALL_PAIRS
    bases = [base for base in bases if files and (few or relatives(base))]
    phrases: dict[str, set[int]] = {}
    pairs = []
    for base, content in zip(bases, transfer.contents(bases), strict=True):
        if content.data is None:
            pairs += [(_LIKENESS, base, seen) for seen in relatives(base)]
            continue
        old = _phrases(content.data)
        if not few:
            phrases.clear()
        for seen in files if few else relatives(base):
            if seen.file not in phrases:
                phrases[seen.file] = _phrases(reader.read(seen) or b"")
            likeness = 2 * len(old & phrases[seen.file]) / (len(old) + len(phrases[seen.file]) or 1)
            # A redacted base hides the likeness, and its file must not pass for a new one.
            if likeness >= _LIKENESS or (content.hash != base.hash and seen in relatives(base)):
                pairs.append((likeness, base, seen))
    return pairs


def _phrases(text: bytes) -> set[int]:
    return set(map(hash, pairwise([b"", *text.split()])))


def _last_name(file: str) -> str:
    return file.rpartition("/")[2]
