"""The entries of a zip. Nothing is unpacked to a disk, and no size that it states is believed."""

import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import webencodings

from notestore.errors import InvalidRequest, TooLarge
from notestore.imports.content import too_large
from notestore.imports.entries import Entry
from notestore.imports.report import Notice
from notestore.settings import MIB, Settings

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075
_MS_DOS = 0
# Windows writes a zip's names in the DOS code page that goes with that of its text files.
_DOS_PAGES = {"windows-1250": "cp852", "windows-1251": "cp866", "windows-1252": "cp850"}
_HARMLESS_BYTES = 256 * MIB
_GREATEST_RATIO = 100
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError, struct.error)
_UNPACK = "Unpack the zip yourself, and import the folder."


def open_zip(path: Path, settings: Settings) -> ZipFile:
    try:
        archive = ZipFile(path)
    except _DAMAGE as error:
        raise InvalidRequest(
            f"{path.name} cannot be read as a zip: {error}.", hint="Make or download it again."
        ) from None
    largest = max(settings.max_attachment_bytes, settings.max_note_bytes)
    size = sum(info.file_size for info in archive.infolist() if info.file_size <= largest)
    if size > max(_HARMLESS_BYTES, _GREATEST_RATIO * path.stat().st_size):
        archive.close()
        raise TooLarge(
            f"{path.name} would unpack to {size:,} bytes, over {_GREATEST_RATIO} times its size.",
            hint=f"If you trust it: {_UNPACK.lower()}",
        )
    return archive


def zip_entries(archive: ZipFile, encoding: str | None, notices: list[Notice]) -> Iterator[Entry]:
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
            yield Entry(name, "file", partial(_read, archive, info))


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
    if info.flag_bits & _ENCRYPTED:
        raise InvalidRequest("It is encrypted.", hint=_UNPACK)
    # For the other methods, zipfile cannot bound what a few bytes unpack to.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidRequest("It is compressed by another method than deflate.", hint=_UNPACK)
    try:
        with archive.open(info) as stream:
            return stream.read(info.file_size + 1)
    except _DAMAGE as error:
        raise InvalidRequest(f"It is damaged: {error}.", hint="Make or download the zip again.") from None
