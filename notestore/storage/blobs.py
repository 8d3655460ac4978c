"""A place for backups or for a cluster's packs: named files that appear whole or not at all."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from notestore.errors import InvalidRequest
from notestore.storage.encryption import Encryption


class Stored(NamedTuple):
    name: str
    size: int
    modified: float
    """In seconds, by the destination's own clock."""


class Destination(Protocol):
    """Names are relative, with slashes. `str` gives the address as the operator would type it."""

    encryption: Encryption
    """For its pieces. `read` and `write` themselves take bytes as they are stored."""

    def top(self) -> list[str]:
        """The files and folders at the top."""

    def files(self, folder: str) -> list[Stored]:
        """At any depth, in name order."""

    def read(self, name: str) -> Iterator[bytes]:
        """Raises FileNotFoundError."""

    def write(self, name: str, chunks: Iterable[bytes], size: int) -> None:
        """The file is durable when this returns."""

    def remove(self, names: Iterable[str]) -> None:
        """Those that are there. They are gone for good when this returns."""


def open_destination(address: str, encryption: Encryption | None = None) -> Destination:
    if address.lower().startswith("s3://"):
        from notestore.storage.s3 import Bucket

        return Bucket(address, encryption)
    if not address or re.match(r"[A-Za-z][\w+.-]*://", address):
        raise InvalidRequest(
            f"{address!r} is neither a folder nor an S3 address.",
            hint="Give a folder's path, or s3://BUCKET/PREFIX.",
        )
    from notestore.storage.blob_folder import FolderDestination

    return FolderDestination(Path(address), encryption)
