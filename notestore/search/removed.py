"""Searching the text that notes no longer have. Each revision is indexed by the lines that it took out."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

from notestore.change import Revision
from notestore.derived.tables import Damaged, Tables
from notestore.markdown.note import ParsedNote
from notestore.paths import folders_of, is_inside
from notestore.search import word_index
from notestore.search.passages import cuts, plain_text, section_name
from notestore.search.query import Term, holds, parse_query
from notestore.search.ranking import Ranking
from notestore.search.snippets import snippet, weight_in
from notestore.search.word_index import Document
from notestore.search.words import fold
from notestore.sqlite import Connection
from notestore.workspace.view import View

Span = tuple[int, int]

_OPS = ("add", "update", "move", "delete")
_LONG_LINE = 1000
"""A longer line counts sentence by sentence, so that a small edit to it indexes little."""
_LINE = re.compile(r"[^\s\ufeff][^\r\n]*")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|\Z)")
_RERANKED = 50
_ASKING = frozenset({"mention", "mentioned", "note", "notes", "said", "say", "something", "used"})
"""How "the notes used to say something about…" is asked. Little is removed, so any word can seem rare."""


class Removal(NamedTuple):
    head: Revision
    last: Revision
    """The last revision that had the text."""
    by: Revision | None
    """The revision that took it out. None if the history no longer says which did."""
    complete: bool
    spans: list[Span]
    """The lines that went, in the text of `last`."""
    weights: dict[Term, float]
    """The terms that they have."""

    def shown(self, view: View) -> tuple[str, str]:
        """The snippet and its section."""
        note = ParsedNote(text := view.text(self.last))
        start, end = max(
            _stretches(note, self.spans), key=lambda span: weight_in(text[slice(*span)], self.weights)
        )
        texts = (plain_text(note, start, end), note.plain(start, end)) if start >= note.body_start else ()
        # The words may be in what a reader does not see, such as front matter or a link's address.
        seen = next((each for each in texts if weight_in(each, self.weights)), text[start:end])
        return snippet(seen, self.weights), section_name(note, start)


@dataclass(frozen=True, kw_only=True)
class _RemovedTables(Tables):
    def fill(self, connection: Connection, view: View, after: int, until: int) -> Iterator[int]:
        # Most edits follow an edit of the same note, whose text has just been read.
        read = lru_cache(8)(partial(_bare_lines, view))
        for entry in view.index.entry_ids("", _OPS, after=after, before=until + 1, newest_first=False):
            revision = view.index.entry(entry)
            if isinstance(revision, Revision) and (last := _before(view, revision)):
                old, new = read(last), read(revision)
                if words := fold(text := "\n".join(line for line in old if line not in new)).split():
                    # Of a note that left a folder, that folder's key must not learn what was then edited.
                    folders = [each for each in folders_of(last.file) if is_inside(revision.file, each)]
                    document = Document.of(entry, words, folders)
                    word_index.add(connection, document, words, text, view.workspace.settings.language)
            yield entry


REMOVED = _RemovedTables(
    name="removed", version=2, statements=word_index.STATEMENTS, variant=word_index.variant
)


def find_removed(
    connection: Connection, view: View, q: str, folder: str, notes: Set[str] | None, *, match_all: bool
) -> Iterator[Removal]:
    """Best first. `notes` limits it to those ids. Lines that the note has again are left out."""
    query = parse_query(
        q, view.workspace.settings.language, partial(word_index.forms_of, connection), _ASKING
    )
    ranking = Ranking(connection, query, folder, match_all=match_all, among=None)
    read = lru_cache(8)(partial(_lines, view))

    def candidates() -> Iterator[tuple[float, Removal]]:
        seen = set()
        for entry in ranking.in_order(ranking.scores):
            revision = view.index.entry(entry)
            if not (
                isinstance(revision, Revision) and (last := _before(view, revision)) and view.sees(last.file)
            ):
                raise Damaged(f"it holds the entry {entry}, which took out no text")
            head = view.index.head(revision.note)
            if not (head and view.sees(head.file) and (notes is None or head.note in notes)):
                continue
            old, new, now = read(last), read(revision), read(head)
            gone = {line: span for line, span in old.items() if line not in new and line not in now}
            words = fold(text := "\n".join(gone)).split()
            folded, complete = "  ".join(words), holds(words, query.whole)
            weights = {term: rarity for term, rarity in ranking.rarities.items() if term.is_in(folded)}
            # Of the changes that took the same lines out of a note, only the newest is of use.
            if (
                not weights
                or not (complete if match_all else holds(words, query.phrases))
                or (head.note, hash(text)) in seen
            ):
                continue
            seen.add((head.note, hash(text)))
            by = revision if view.index.previous(revision) == last else None
            # A line that was only reworded still has the words. Prefer the change that lost them.
            kept = weight_in("\n".join(line for line in new if line not in old), weights) / sum(
                weights.values()
            )
            yield (
                ranking.scores.get(entry, 0) * (2 - kept),
                Removal(head, last, by, complete, list(gone.values()), weights),
            )

    found = candidates()
    best = [each for _, each in zip(range(_RERANKED), found, strict=False)]
    yield from (removal for _, removal in sorted(best, key=lambda each: -each[0]))
    yield from (removal for _, removal in found)


def _before(view: View, revision: Revision) -> Revision | None:
    """The last kept revision before one that is kept, if it has other text."""
    if revision.kind != "note" or revision.thinned:
        return None
    last = next(
        (each for each in view.index.revisions(revision.note, revision.seq) if not each.thinned), None
    )
    return last if last and last.blob and last.blob != revision.blob else None


def _lines(view: View, revision: Revision) -> dict[str, Span]:
    """Each different line with its first place. Indentation and line ends do not count."""
    text = view.data(revision.blob, keep=False).decode() if revision.blob else ""
    lines: dict[str, Span] = {}
    for line in _LINE.finditer(text):
        long = line.end() - line.start() > _LONG_LINE
        for part in _SENTENCE.finditer(text, *line.span()) if long else (line,):
            lines.setdefault(part[0].rstrip(), part.span())
    return lines


def _bare_lines(view: View, revision: Revision) -> dict[str, Any]:
    """The keys of `_lines`, at a third of the cost."""
    text = view.data(revision.blob, keep=False).decode() if revision.blob else ""
    lines = _LINE.findall(text)
    if max(map(len, lines), default=0) > _LONG_LINE:
        return _lines(view, revision)
    return dict.fromkeys(map(str.rstrip, lines))


def _stretches(note: ParsedNote, gone: list[Span]) -> Iterator[Span]:
    """Runs of neighbouring lines under one heading, none longer than a passage."""
    runs: list[Span] = []
    for start, end in gone:
        if (
            runs
            and not note.text[runs[-1][1] : start].strip()
            and (runs[-1][0] < note.body_start) == (start < note.body_start)
            and note.section_at(start) is note.section_at(runs[-1][0])
        ):
            start = runs.pop()[0]
        runs.append((start, end))
    for start, end in runs:
        yield from pairwise([start, *cuts(note.text, start, end), end])
