"""A destination on a mounted disk. It holds keys and sealing secrets, so only its owner may read it."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from notestore.durable import sync_folder, write_synced
from notestore.errors import InvalidRequest
from notestore.settings import MIB
from notestore.storage.blobs import Stored
from notestore.storage.encryption import Encryption

PARTIAL = r"\.[0-9a-f]{16}\.partial"
"""Follows the name of a file that is being written, or was when its writer was killed."""


def chunks_of(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while chunk := stream.read(MIB):
            yield chunk


class FolderDestination:
    def __init__(self, path: Path, encryption: Encryption | None = None) -> None:
        self.encryption = encryption or Encryption()
        self.path = Path(os.path.expanduser(path)).resolve()
        if self.path.exists() and not self.path.is_dir():
            raise InvalidRequest(f"{self} is a file.", hint="Give the backup's folder.")

    def __str__(self) -> str:
        return str(self.path)

    def top(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.path.exists() else []

    def files(self, folder: str) -> list[Stored]:
        found = []
        with suppress(FileNotFoundError), os.scandir(self.path / folder) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}"
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        found += self.files(name)
                    else:
                        found.append(Stored(name, entry.stat().st_size, entry.stat().st_mtime))
        return sorted(found)

    def read(self, name: str) -> Iterator[bytes]:
        return chunks_of(self.path / name)

    def write(self, name: str, chunks: Iterable[bytes], size: int) -> None:
        file = self.path / name
        _make(file.parent)
        partial = file.with_name(f"{file.name}.{secrets.token_hex(8)}.partial")
        try:
            write_synced(partial, chunks, exclusive=True)
            partial.replace(file)
        except OSError as error:
            # A full disk is reported without a name, and would be taken for the data folder's.
            error.filename = error.filename or str(file)
            raise
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(file.parent)

    def remove(self, names: Iterable[str]) -> None:
        folders = set()
        for name in names:
            with suppress(FileNotFoundError):
                (self.path / name).unlink()
                folders.add((self.path / name).parent)
        for folder in folders:
            sync_folder(folder)
        for folder in folders:
            # The folders at the top stay, since another run may be about to write there.
            with suppress(OSError):
                while self.path not in (folder, folder.parent):
                    folder.rmdir()
                    folder = folder.parent

    def make_private(self) -> None:
        """A folder that is someone else's keeps its mode; all that we put in it is private anyway."""
        with suppress(PermissionError):
            self.path.chmod(0o700)


def _make(folder: Path) -> None:
    if not folder.is_dir():
        _make(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)
