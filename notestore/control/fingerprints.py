"""Recognising content that was redacted, without keeping it.

A text is kept as its length, a keyed hash, and one keyed bit for each of its first sixteen bytes.
The bits let a search run at the speed of `bytes.find`, and hash only the few places that match them.
"""

import hmac
import unicodedata
from collections.abc import Iterable, Iterator, Set
from itertools import chain, product
from typing import Literal, NamedTuple

from notestore.change import Remark, Revision
from notestore.control.database import Control
from notestore.control.workspaces import WorkspaceRecord
from notestore.git.pack import blob_of

REDACTED = "[redacted]"
RESAVED_BYTES = 8 * 1024 * 1024
"""Up to this size, a text that was redacted whole is recognised however it is saved."""

_PATTERN_BYTES = 16


class Fingerprint(NamedTuple):
    kind: Literal["text", "blob", "note"]
    value: str


def text_fingerprint(secret: bytes, text: bytes) -> Fingerprint:
    pattern = text[:_PATTERN_BYTES].translate(_bits(secret)).decode()
    return Fingerprint("text", f"{len(text)} {pattern} {_digest(secret, text)}")


def blob_fingerprint(secret: bytes, oid: str) -> Fingerprint:
    return Fingerprint("blob", _digest(secret, oid.encode()))


def note_fingerprint(note: str, last_entry: int) -> Fingerprint:
    """What is written over the note's tombstone after that entry is new content."""
    return Fingerprint("note", f"{note} {last_entry}")


class Recogniser:
    """Finds one workspace's redacted content. It is false if nothing was ever redacted there."""

    def __init__(self, secret: bytes, fingerprints: Iterable[Fingerprint]) -> None:
        self.fingerprints = frozenset(fingerprints)
        self._secret = secret
        self._bits = _bits(secret)
        self._texts: list[tuple[int, bytes, str]] = []
        self._notes: dict[str, int] = {}
        for kind, value in sorted(self.fingerprints):
            if kind == "text":
                length, pattern, digest = value.split()
                self._texts.append((int(length), pattern.encode(), digest))
            elif kind == "note":
                note, entry = value.split()
                self._notes[note] = max(int(entry), self._notes.get(note, 0))

    def __bool__(self) -> bool:
        return bool(self.fingerprints)

    def texts_in(self, data: bytes) -> Iterator[bytes]:
        """Each redacted text that stands in the data, once."""
        bits = data.translate(self._bits) if self._texts else b""
        for length, pattern, digest in self._texts:
            start = bits.find(pattern)
            while 0 <= start <= len(data) - length:
                if _digest(self._secret, text := data[start : start + length]) == digest:
                    yield text
                    break
                start = bits.find(pattern, start + 1)

    def texts_in_pieces(self, pieces: Iterable[bytes]) -> set[bytes]:
        """Like `texts_in`, for data that is too large to hold."""
        found: set[bytes] = set()
        longest, data = max((length for length, _, _ in self._texts), default=0), b""
        for piece in pieces if longest else ():
            data = data[-longest:] + piece
            found.update(self.texts_in(data))
        return found

    def is_in(self, data: bytes) -> bool:
        return any(self.texts_in(data))

    def clean(self, data: bytes) -> bytes:
        """The data with each redacted text replaced, as the redaction did."""
        for text in sorted(self.texts_in(data), key=len, reverse=True):
            data = data.replace(text, REDACTED.encode())
        return data

    @property
    def notes(self) -> Set[str]:
        """The ids of those that were redacted whole."""
        return self._notes.keys()

    def is_removed_blob(self, oid: str, data: bytes = b"") -> bool:
        """Whether it is a revision of a note that was redacted whole, or with `data` one saved anew."""
        oids = chain([oid], (blob_of(each).oid for each in _saved_forms(data)))
        return bool(self._notes) and any(
            blob_fingerprint(self._secret, each) in self.fingerprints for each in oids
        )

    def is_removed_entry(self, entry: Revision | Remark) -> bool:
        return entry.blob is not None and entry.entry <= self._notes.get(entry.note or "", 0)


class Fingerprints:
    def __init__(self, control: Control) -> None:
        self._control = control

    def of(self, record: WorkspaceRecord) -> Recogniser:
        query = "SELECT kind, value FROM fingerprints WHERE workspace = ?"
        rows = self._control.connection.execute(query, (record.id,))
        return Recogniser(record.secret, map(Fingerprint._make, rows))

    def add(self, workspace: str, fingerprints: Iterable[Fingerprint]) -> None:
        """This counts as one more redaction of the workspace."""
        with self._control.transaction() as connection:
            connection.executemany(
                "INSERT INTO fingerprints (workspace, kind, value) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                [(workspace, *each) for each in fingerprints],
            )
            connection.execute("UPDATE workspaces SET redactions = redactions + 1 WHERE id = ?", (workspace,))


def _saved_forms(data: bytes) -> Iterator[bytes]:
    """A text with either line ends and form of accents, and with or without a mark and a final line end."""
    if len(data) > RESAVED_BYTES or not data.strip():
        return
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return
    for form in {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}:
        bare = form.rstrip("\n")
        for mark, body, end in product(("", "\ufeff"), {form, bare, f"{bare}\n"}, ("\n", "\r\n")):
            yield (mark + body.replace("\n", end)).encode()


def _digest(secret: bytes, data: bytes) -> str:
    return hmac.digest(secret, b"redacted\0" + data, "sha256")[:16].hex()


def _bits(secret: bytes) -> bytes:
    """A table for `bytes.translate` that gives each byte the digit 0 or 1."""
    return f"{int.from_bytes(hmac.digest(secret, b'bits', 'sha256')):0256b}".encode()
