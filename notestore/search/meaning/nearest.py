"""Finding the passages that are nearest in meaning to a query, and adding that to the scores of words."""

import sqlite3
import threading
from collections.abc import Iterable, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from notestore.derived.files import Progress, TableFile
from notestore.search.meaning.model import EmbeddingModel
from notestore.search.meaning.vectors import hashes_in
from notestore.sqlite import Connection
from notestore.workspace.view import View

_NEAREST = 100
_UNRELATED = 0.25
"""Below this cosine, a note that has none of the words is no result."""
_WEIGHT = 1.0
"""Of the nearest passage, where the best score by words is 1."""
_ROWS_AT_ONCE = 2048
_CACHED_BYTES = 256 << 20


class _Block(NamedTuple):
    """Some notes' vectors in memory: for each, its note's entry, its passage's number and its length."""

    vectors: NDArray[np.int8]
    entries: NDArray[np.int64]
    numbers: NDArray[np.int32]
    norms: NDArray[np.float32]


class _Copy(NamedTuple):
    """A vector file up to an entry. It is never changed, so any number of searches may read it."""

    epoch: bytes
    entry: int
    blocks: list[_Block]

    @property
    def size(self) -> int:
        return min(_CACHED_BYTES, 1 + sum(array.nbytes for block in self.blocks for array in block))


_copies: LRUCache[str, _Copy] = LRUCache(_CACHED_BYTES, getsizeof=lambda copy: copy.size)
_COPYING = threading.Lock()


class Blended(NamedTuple):
    scores: dict[int, float]
    passages: dict[int, int]
    """For the notes that are near in meaning, the number of the nearest passage."""
    embedded: int
    """The entry up to which notes have their vectors."""


def blend(
    scores: dict[int, float],
    q: str,
    model: EmbeddingModel,
    file: TableFile,
    tables: Connection,
    view: View,
    admitted: Set[int] | None,
) -> Blended:
    """Scale the scores by words and the nearness in meaning each to at most 1, and add them."""
    copy = _current(file, model, view)
    nearest = _nearest(copy, model.embed(q), tables, admitted)
    weight, best = _WEIGHT * model.familiarity(q) ** 2, max(scores.values(), default=0) or 1
    # A note whose vectors are still to come is taken to be as near as its words say.
    blended = {entry: score / best * (1 + weight * (entry > copy.entry)) for entry, score in scores.items()}
    cosines = [cosine for cosine, _ in nearest.values()]
    low = cosines[-1] if len(cosines) == _NEAREST else 0
    related = {
        entry: number for entry, (cosine, number) in nearest.items() if cosine >= _UNRELATED and weight
    }
    for entry, (cosine, _) in nearest.items():
        if entry in blended or entry in related:
            nearness = max(0, cosine - low) / (max(cosines[0], 2 * _UNRELATED, low + 0.1) - low)
            blended[entry] = blended.get(entry, 0) + weight * nearness
    return Blended(blended, related, copy.entry)


def _nearest(
    copy: _Copy, query: NDArray[np.float32], tables: Connection, admitted: Set[int] | None
) -> dict[int, tuple[float, int]]:
    """The cosine and number of the best passage of each of the nearest notes, nearest first."""
    if not copy.blocks:
        return {}
    # Not @, which hands the product to threads that spin on every core.
    cosines = np.concatenate(
        [np.einsum("ij,j->i", block.vectors.astype(np.float32), query) / block.norms for block in copy.blocks]
    )
    entries = np.concatenate([block.entries for block in copy.blocks])
    numbers = np.concatenate([block.numbers for block in copy.blocks])
    if admitted is not None:
        rows = np.isin(entries, np.fromiter(admitted, np.int64, len(admitted)))
        cosines, entries, numbers = cosines[rows], entries[rows], numbers[rows]
    nearest, seen = {}, set()
    for row in np.argsort(-cosines, kind="stable"):
        if (entry := int(entries[row])) in seen:
            continue
        seen.add(entry)
        # The copy also has revisions that have since been replaced.
        if tables.execute("SELECT 1 FROM notes WHERE entry = ?", (entry,)).fetchone():
            nearest[entry] = float(cosines[row]), int(numbers[row])
            if len(nearest) == _NEAREST:
                break
    return nearest


def _current(file: TableFile, model: EmbeddingModel, view: View) -> _Copy:
    """It takes no lock on the file, so that no search waits for embedding. Empty if the file is unusable."""
    with _COPYING, suppress(sqlite3.DatabaseError), file.read_only() as connection:
        connection.execute("BEGIN")
        if file.is_usable(connection):
            identity, epoch = connection.execute("SELECT identity, epoch FROM model").fetchone()
            progress = Progress.read(connection)
            # Embedding may have passed a view that was opened a moment ago.
            if identity == model.identity and (
                progress.entry > view.index.state.entry or progress.follows(view)
            ):
                copy = _copies.get(key := str(file.path))
                if copy is None or copy.epoch != epoch:
                    copy = _Copy(epoch, 0, [])
                if copy.entry < progress.entry:
                    copy = _copies[key] = _extended(copy, connection, progress.entry, model.dimensions)
                return copy
    return _Copy(b"", 0, [])


def _extended(copy: _Copy, connection: Connection, entry: int, dimensions: int) -> _Copy:
    blocks, rows = list(copy.blocks), list[tuple[bytes, int, int]]()

    def flush() -> None:
        vectors, entries, numbers = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, dimensions)
        norms = np.linalg.norm(matrix.astype(np.float32), axis=1)
        block = _Block(matrix, np.array(entries, np.int64), np.array(numbers, np.int32), norms)
        if blocks and len(blocks[-1].entries) + len(rows) <= _ROWS_AT_ONCE:
            pairs: Iterable[Any] = zip(_without_replaced(blocks.pop(), connection), block, strict=True)
            block = _Block._make(np.concatenate(pair) for pair in pairs)
        blocks.append(block)
        rows.clear()

    for head, joined in connection.execute("SELECT entry, hashes FROM notes WHERE entry > ?", (copy.entry,)):
        for number, digest in enumerate(hashes_in(joined)):
            if row := connection.execute("SELECT vector FROM vectors WHERE hash = ?", (digest,)).fetchone():
                rows.append((row[0], head, number))
            if len(rows) == _ROWS_AT_ONCE:
                flush()
    if rows:
        flush()
    if copy.blocks and len(blocks) > len(copy.blocks):
        blocks = [kept for each in blocks if len((kept := _without_replaced(each, connection)).entries)]
    return _Copy(copy.epoch, entry, blocks)


def _without_replaced(block: _Block, connection: Connection) -> _Block:
    bounds = int(block.entries[0]), int(block.entries[-1])
    live = [
        entry
        for (entry,) in connection.execute("SELECT entry FROM notes WHERE entry BETWEEN ? AND ?", bounds)
    ]
    rows = np.isin(block.entries, live)
    return block if rows.all() else _Block._make(array[rows] for array in block)
