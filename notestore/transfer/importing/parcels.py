"""Cutting a source's files into changes small enough to hold in memory, and to keep no writer waiting."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from notestore.errors import NotestoreError
from notestore.settings import MIB, Settings
from notestore.transfer.importing.content import load
from notestore.transfer.importing.entries import Entry
from notestore.transfer.importing.landing import Arrival, Parcel
from notestore.transfer.importing.report import Problem

_FILES = 5000
_BYTES = 16 * MIB


@dataclass
class Shipment:
    """What is to happen to a workspace's files."""

    files: Mapping[str, Entry] = field(default_factory=dict)
    gone: list[str] = field(default_factory=list)
    origins: Mapping[str, str] = field(default_factory=dict)
    """For each of `files` that is renamed, the file that it was."""


class Loader:
    def __init__(self, encoding: str | None, settings: Settings) -> None:
        self.unread: dict[str, Problem] = {}
        self._encoding = encoding
        self._settings = settings
        self._bytes = min(_BYTES, settings.max_change_bytes)

    def parcels(
        self, shipment: Shipment, loaded: Callable[[int], None] = lambda count: None
    ) -> Iterator[Parcel]:
        """At least one. Deletes come first and renames next, so that they make room for the rest."""
        gone = shipment.gone
        while len(gone) > _FILES:
            yield Parcel(gone[:_FILES], [], 0, last=False)
            gone = gone[_FILES:]
        arrivals: list[Arrival] = []
        size = 0
        for count, file in enumerate(sorted(shipment.files, key=lambda file: file not in shipment.origins)):
            loaded(count)
            entry = shipment.files[file]
            try:
                content = load(file, entry, self._encoding, self._settings)
            except NotestoreError as error:
                content = None
                self.unread[file] = Problem.of(entry.name, error)
            more = len(content.data) if content else 0
            if arrivals and (size + more > self._bytes or len(arrivals) == _FILES):
                yield Parcel(gone, arrivals, size, last=False)
                gone, arrivals, size = [], [], 0
            arrivals.append(Arrival(file, content, shipment.origins.get(file)))
            size += more
        yield Parcel(gone, arrivals, size, last=True)
