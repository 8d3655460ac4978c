"""The FTS5 tables that say where each word stands. They hold no text, which git already has.

Words are indexed as they are spelled, so phrases and prefixes are exact, and a query asks for all forms of
a word. FTS5's own ranking weighs words by the whole workspace, which would tell a key that is limited to a
folder about the others. So only positions are read from it.
"""

import hashlib
import json
import math
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from notestore.control.workspaces import WorkspaceRecord
from notestore.search.query import Term
from notestore.search.stems import STEMMER_VERSION, accented_words, stems
from notestore.search.words import tokens_of
from notestore.sqlite import Connection

NAME_MARK = "†"
"""Starts a second token for each word of a note's path and title. No query folds to it, or to §."""
OFFSET_BITS = 24
LENGTH_BITS = 5
LENGTH_MASK = (1 << LENGTH_BITS) - 1
LENGTHS = [8 * 2 ** (step / 2.5) for step in range(1 << LENGTH_BITS)]
"""A document's rowid is its entry, then the nearest of these lengths. So scoring looks nothing up."""
_ROWID_BITS = 63 - OFFSET_BITS
_CHURN_STEP = 128

STATEMENTS = """
CREATE VIRTUAL TABLE words USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);
CREATE VIRTUAL TABLE instances USING fts5vocab (words, instance);
-- The indexed words that differ from their stem.
CREATE TABLE forms (stem TEXT, word TEXT, PRIMARY KEY (stem, word)) WITHOUT ROWID;
-- How many documents there are of each length.
CREATE TABLE lengths (step INTEGER PRIMARY KEY, documents INTEGER NOT NULL);
-- One row: how many documents were removed since `words` was last merged whole.
CREATE TABLE churn (removed INTEGER);
INSERT INTO churn VALUES (0);
"""

_stemmed: WeakKeyDictionary[Connection, set[str]] = WeakKeyDictionary()
"""The words whose forms each batch has already stored."""


class Document(NamedTuple):
    rowid: int
    tokens: str

    @classmethod
    def of(cls, entry: int, words: list[str], folders: Iterable[str], name: Iterable[str] = ()) -> "Document":
        step = min(LENGTH_MASK, round(2.5 * math.log2(max(1, len(words) / LENGTHS[0]))))
        marks = [*(NAME_MARK + token for token in name), *map(_folder_token, folders)]
        return cls(entry << LENGTH_BITS | step, " ".join([tokens_of(words), *marks]))

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.tokens.encode())


def variant(record: WorkspaceRecord) -> str:
    return f"{record.settings.language} {STEMMER_VERSION} {unicodedata.unidata_version}"


def add(connection: Connection, document: Document, words: list[str], text: str, language: str) -> None:
    connection.execute("INSERT INTO words (rowid, tokens) VALUES (?, ?)", document)
    _count(connection, document, 1)
    known = _stemmed.setdefault(connection, set())
    new = {*words, *accented_words(text)} - known
    known |= new
    forms = [(stem, word) for stem, word in stems(new, language) if stem != word]
    connection.executemany("INSERT OR IGNORE INTO forms VALUES (?, ?)", forms)


def remove(connection: Connection, document: Document) -> None:
    """FTS5 must be given exactly the tokens that it was given before."""
    connection.execute("INSERT INTO words (words, rowid, tokens) VALUES ('delete', ?, ?)", document)
    _count(connection, document, -1)
    connection.execute("UPDATE churn SET removed = removed + 1 WHERE rowid = 1")
    # A removal leaves a mark for each word until all is merged, which FTS5 itself puts off for long.
    (removed,) = connection.execute("SELECT removed FROM churn").fetchone()
    if removed % _CHURN_STEP == 0 and removed > lengths(connection).total():
        connection.execute("INSERT INTO words (words) VALUES ('optimize')")
        connection.execute("UPDATE churn SET removed = 0")


def _count(connection: Connection, document: Document, change: int) -> None:
    # A statement that may write several rows has FTS5 write out what it has gathered. This writes one.
    connection.execute(
        "REPLACE INTO lengths VALUES (:step, :change + coalesce((SELECT documents FROM lengths"
        " WHERE step = :step), 0))",
        {"step": document.rowid & LENGTH_MASK, "change": change},
    )


def forms_of(connection: Connection, stem: str) -> list[str]:
    return [word for (word,) in connection.execute("SELECT word FROM forms WHERE stem = ?", (stem,))]


def in_folder(folder: str) -> str:
    """The expression for the documents in a folder; "" for the whole workspace."""
    return f'"{_folder_token(folder)}"' if folder else ""


def _folder_token(folder: str) -> str:
    return "§" + hashlib.blake2b(folder.encode(), digest_size=12).hexdigest()


def matching(connection: Connection, expression: str) -> list[int]:
    """Rowids, oldest first."""
    query = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?"
    rowids: list[int] = json.loads(connection.execute(query, (expression,)).fetchone()[0])
    return rowids


def count_matching(connection: Connection, expression: str) -> int:
    return int(
        connection.execute("SELECT count(*) FROM words WHERE words MATCH ?", (expression,)).fetchone()[0]
    )


def lengths(connection: Connection) -> Counter[int]:
    return Counter(dict(connection.execute("SELECT step, documents FROM lengths")))


def positions(connection: Connection, term: Term) -> list[int]:
    """Every place of a term, in order: the rowid, then OFFSET_BITS for the number of words before it."""
    place = f"(doc & {(1 << _ROWID_BITS) - 1}) << {OFFSET_BITS} | min(offset, {(1 << OFFSET_BITS) - 1})"
    condition = "term >= :token AND term <= :token || char(1114111)" if term.prefix else "term = :token"
    found: list[int] = []
    for token in term.tokens:
        rows, values = f"FROM instances WHERE {condition}", {"token": token}
        listed, highest = connection.execute(
            f"SELECT json_group_array({place}), max(doc) {rows}", values
        ).fetchone()
        places = json.loads(listed)
        # Entry ids leap after a recovery, and a place then has more bits than SQLite's integers.
        if places and highest >> _ROWID_BITS:
            (listed,) = connection.execute(
                f"SELECT json_group_array(doc >> {_ROWID_BITS}) {rows}", values
            ).fetchone()
            places = [high << 63 | low for high, low in zip(json.loads(listed), places, strict=True)]
        found += places
    found.sort()
    return found
