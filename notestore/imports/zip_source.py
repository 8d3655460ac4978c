"""The entries of a zip. Nothing is unpacked under its own name, and no stated size is believed."""

import errno
import shutil
import stat
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import webencodings

from notestore.errors import InvalidRequest, TooLarge
from notestore.imports.content import too_large
from notestore.imports.entries import Entry, as_seen, note_name
from notestore.imports.report import Notice, spelled
from notestore.paths import kind_of
from notestore.settings import MIB
from notestore.store import Store

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075
_MS_DOS = 0
# Windows writes a zip's names in the DOS code page that goes with that of its text files.
_DOS_PAGES = {"windows-1250": "cp852", "windows-1251": "cp866", "windows-1252": "cp850"}
_HARMLESS_BYTES = 256 * MIB
_GREATEST_RATIO = 100
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError, struct.error)
_UNPACK = "Unpack the zip yourself, and import the folder."


class Zips:
    """Opens the zips of one source, within one limit on what they unpack to."""

    def __init__(self, store: Store, encoding: str | None, held: ExitStack) -> None:
        self.notices: list[Notice] = []
        self._store = store
        self._encoding = encoding
        self._held = held
        self._packed = self._unpacked = 0

    def entries(self, path: Path) -> list[Entry]:
        """What a zip holds. If that is only zips of notes, as Notion exports, then what those hold."""
        self._packed += path.stat().st_size
        archive = self._open(path, path.name)
        entries = list(_entries(archive, self._encoding, self.notices))
        return self.unwrapped(entries, partial(self._part, archive))

    def unwrapped(self, entries: list[Entry], open_part: Callable[[Entry], list[Entry]]) -> list[Entry]:
        """If all the files are zips, and they hold notes, put their contents in their place."""
        parts = [entry for entry in entries if as_seen(entry).form == "file"]
        if not all(part.name.lower().endswith(".zip") for part in parts):
            return entries
        inner = [entry for part in parts for entry in open_part(part)]
        if not any(kind_of(note_name(entry.name)) == "note" for entry in inner):
            return entries
        self.notices += [Notice.of(part.name, "What it holds went in, in its place.") for part in parts]
        return inner + [entry for entry in entries if as_seen(entry).form != "file"]

    def _part(self, outer: ZipFile, entry: Entry) -> list[Entry]:
        """Copied out first, since a zip cannot be read from the middle of a compressed stream."""
        assert entry.member
        self._count(entry.member.file_size, entry.name)
        copy = self._held.enter_context(self._store.scratch()) / "part.zip"
        try:
            with _opened(outer, entry.member) as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
        except InvalidRequest as error:
            raise InvalidRequest(f"{spelled(entry.name)}: {error.message}", hint=error.hint) from None
        return list(_entries(self._open(copy, entry.name), self._encoding, self.notices))

    def _open(self, path: Path, name: str) -> ZipFile:
        try:
            archive = self._held.enter_context(ZipFile(path))
        except _DAMAGE as error:
            message = f"{spelled(name)} cannot be read as a zip: {error}."
            raise InvalidRequest(message, hint="Make or download it again.") from None
        settings = self._store.settings
        largest = max(settings.max_attachment_bytes, settings.max_note_bytes)
        self._count(sum(info.file_size for info in archive.infolist() if info.file_size <= largest), name)
        return archive

    def _count(self, size: int, name: str) -> None:
        self._unpacked += size
        if self._unpacked > max(_HARMLESS_BYTES, _GREATEST_RATIO * self._packed):
            raise TooLarge(
                f"{spelled(name)} would unpack to {self._unpacked:,} bytes,"
                f" over {_GREATEST_RATIO} times its size.",
                hint=f"If you trust it: {_UNPACK.lower()}",
            )


def _entries(archive: ZipFile, encoding: str | None, notices: list[Notice]) -> Iterator[Entry]:
    for info in archive.infolist():
        if (name := _stated_name(info)) is None:
            name = _legacy_name(info, encoding)
            if encoding is None:
                cause = "The zip does not say how this name is encoded. If it reads wrongly, use --encoding."
                notices.append(Notice.of(name, cause))
        if info.create_system == _MS_DOS:
            name = name.replace("\\", "/")
        name = name.removeprefix("./")
        form = stat.S_IFMT(info.external_attr >> 16)
        if not name or name.endswith("/") or form == stat.S_IFDIR:
            continue
        if form == stat.S_IFLNK:
            yield Entry(name, "links")
        else:
            yield Entry(name, "file", partial(_read, archive, info), member=info)


def _stated_name(info: ZipInfo) -> str | None:
    if info.flag_bits & _UTF8_NAME:
        return info.orig_filename
    raw, extra = info.orig_filename.encode("cp437"), info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH and extra[5:9] == struct.pack("<I", zlib.crc32(raw)):
            raw = extra[9 : 4 + size]
        extra = extra[4 + size :]
    # macOS and Info-ZIP write UTF-8 without saying so.
    with suppress(UnicodeDecodeError):
        return raw.decode()
    return None


def _legacy_name(info: ZipInfo, encoding: str | None) -> str:
    if encoding is None:
        return info.orig_filename
    dos_page = _DOS_PAGES.get(encoding) if info.create_system == _MS_DOS else None
    raw = info.orig_filename.encode("cp437")
    try:
        return raw.decode(dos_page or webencodings.lookup(encoding).codec_info.name)
    except (UnicodeDecodeError, LookupError):
        return raw.decode(errors="surrogateescape")


def _read(archive: ZipFile, info: ZipInfo, limit: int) -> bytes:
    if info.file_size > limit:
        raise too_large(limit)
    with _opened(archive, info) as stream:
        return stream.read(info.file_size + 1)


@contextmanager
def _opened(archive: ZipFile, info: ZipInfo) -> Iterator[IO[bytes]]:
    if info.flag_bits & _ENCRYPTED:
        raise InvalidRequest("It is encrypted.", hint=_UNPACK)
    # For the other methods, zipfile cannot bound what a few bytes unpack to.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidRequest("It is compressed by another method than deflate.", hint=_UNPACK)
    try:
        with archive.open(info) as stream:
            yield stream
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InvalidRequest(f"It is damaged: {error}.", hint="Make or download the zip again.") from None
