"""The search tables for the current text of notes: its words, passages, tags and fields."""

from itertools import pairwise
from typing import NamedTuple

from pydantic_core import from_json, to_json

from notestore.change import Revision
from notestore.derived.tables import Damaged, NoteTables
from notestore.markdown.note import ParsedNote
from notestore.paths import folders_of
from notestore.search import filters, word_index
from notestore.search.passages import Passage, passages_of, title_of
from notestore.search.word_index import NAME_MARK, Document
from notestore.search.words import fold, tokens_of
from notestore.sqlite import Connection
from notestore.workspace.view import View

_STATEMENTS = """
CREATE TABLE layouts (entry INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, layout BLOB NOT NULL);
"""


class Layout(NamedTuple):
    """What lets a note's passages be scored without reading it."""

    names: int
    """How many different words its path and title have."""
    offsets: list[int]
    """The number of words before each passage, and after the last."""
    starts: list[int]
    """The same in characters."""
    sections: list[str | None]
    """None where a passage has the section of the one before."""
    in_code: list[int]

    @classmethod
    def of(cls, names: int, offsets: list[int], passages: list[Passage]) -> "Layout":
        sections = [passages[0].section] + [
            None if each.section == last.section else each.section for last, each in pairwise(passages)
        ]
        starts = [*(each.start for each in passages), passages[-1].end]
        return cls(names, offsets, starts, sections, [at for at, each in enumerate(passages) if each.in_code])

    def passage(self, number: int) -> Passage:
        section = next(each for each in self.sections[number::-1] if each is not None)
        return Passage(self.starts[number], self.starts[number + 1], section, number in self.in_code)


def layout_of(connection: Connection, entry: int) -> Layout:
    if (row := connection.execute("SELECT layout FROM layouts WHERE entry = ?", (entry,)).fetchone()) is None:
        raise Damaged(f"it has words for the entry {entry}, which is no note")
    try:
        return Layout(*from_json(row[0]))
    except (TypeError, ValueError) as error:
        raise Damaged(f"the passages of the entry {entry} cannot be read") from error


def _read(head: Revision, note: ParsedNote) -> tuple[Document, list[str], Layout]:
    path = fold(head.path).split()
    name = sorted({*tokens_of(path).split(), *tokens_of(fold(title_of(note)).split()).split()})
    # The mark keeps a phrase from running from the path into the text.
    words = [*path, NAME_MARK, *fold(note.text[: note.body_start]).split()]
    offsets, passages = [len(words)], passages_of(note)
    for passage in passages:
        words += fold(note.text[passage.start : passage.end]).split()
        offsets.append(len(words))
    return (
        Document.of(head.entry, words, folders_of(head.file), name),
        words,
        Layout.of(len(name), offsets, passages),
    )


def _add(connection: Connection, view: View, head: Revision, text: str) -> None:
    note = ParsedNote(text)
    document, words, layout = _read(head, note)
    word_index.add(connection, document, words, f"{head.path} {text}", view.workspace.settings.language)
    connection.execute(
        "INSERT INTO layouts VALUES (?, ?, ?)", (head.entry, document.checksum, to_json(layout))
    )
    filters.add(connection, head.entry, note)


def _remove(connection: Connection, view: View, entry: int) -> None:
    head = revision_of(view, entry)
    assert head.blob
    note = ParsedNote(view.data(head.blob, keep=False).decode())
    document, _, _ = _read(head, note)
    query = "DELETE FROM layouts WHERE entry = ? AND checksum = ?"
    if not connection.execute(query, (entry, document.checksum)).rowcount:
        raise Damaged(f"the entry {entry} was indexed with other words than it has")
    word_index.remove(connection, document)
    filters.remove(connection, entry, note)


def revision_of(view: View, entry: int) -> Revision:
    found = view.index.entry(entry)
    if not (isinstance(found, Revision) and found.blob):
        raise Damaged(f"it holds the entry {entry}, which has no text")
    return found


SEARCH = NoteTables(
    name="search",
    version=4,
    statements=word_index.STATEMENTS + _STATEMENTS + filters.STATEMENTS,
    variant=word_index.variant,
    add=_add,
    remove=_remove,
)
