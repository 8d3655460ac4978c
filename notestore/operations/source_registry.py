"""Adding, listing and removing sources. Only the operator may, since a source names an address to call."""

import re
import secrets
import unicodedata

from notestore.change import one_line
from notestore.control.sources import SourceRecord, Sources
from notestore.control.workspaces import check_name
from notestore.errors import Exists, InvalidRequest
from notestore.imports.address import parse_address
from notestore.imports.content import check_encoding
from notestore.imports.report import Skipped, spelled
from notestore.model import Model
from notestore.paths import folders_of
from notestore.sources.syncing import PROBLEMS, address_of, is_by_a_source
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_no_twin, require_portable

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NEVER = "never"
_SHORTEST_SECRET = 16


class Source(Model):
    name: str
    folder: str
    url: str
    """Without credentials."""
    branch: str | None
    every: str
    commit: str | None
    synced_at: str | None
    tried_at: str | None
    error: str | None
    """Why the last try failed, if it did."""
    problems: list[Skipped]
    hook: str
    """The route for the git host to call."""


class NewSource(Source):
    secret: str
    """Signs the hook. It is shown only now."""


class SourceList(Model):
    items: list[Source]


def add_source(
    access: Access,
    folder: str,
    url: str,
    *,
    name: str | None = None,
    every: str = "15m",
    branch: str | None = None,
    encoding: str | None = None,
    secret: str | None = None,
) -> SourceRecord:
    """From now on the folder is read-only to others. Nothing is fetched yet."""
    address = parse_address(url)
    if any(one_line(spelled(text)) != text for text in (address.url, branch or "", secret or "")):
        raise InvalidRequest("The URL, branch and secret must be plain text.", hint="Check what was pasted.")
    if secret is not None and len(secret) < _SHORTEST_SECRET:
        message = f"The secret is under {_SHORTEST_SECRET} characters."
        raise InvalidRequest(message, hint="Leave it out to have one made.")
    folder = access.read(lambda view: view.folder(folder))
    source = SourceRecord(
        id=secrets.token_hex(8),
        workspace=access.record.id,
        name=check_name(_name_for(folder) if name is None else name, "source"),
        folder=folder,
        url=address.url,
        user=address.user,
        password=address.password,
        branch=branch,
        encoding=check_encoding(encoding),
        every=_parse_interval(every),
        secret=secret or secrets.token_urlsafe(32),
    )

    def claim(draft: Draft) -> None:
        _require_free(draft, folder)
        Sources(access.store.control).add(source)

    # Under the workspace's lock, so that no note can arrive between the check and the claim.
    access.write(claim)
    return source


def remove_source(access: Access, name: str) -> Source:
    """Its notes stay, and can be changed like any others."""
    source, sources = find_source(access, name), Sources(access.store.control)
    sources.remove(source)
    return describe(access, source)


def list_sources(access: Access) -> SourceList:
    found = Sources(access.store.control).of(access.record.id)
    return SourceList(items=[describe(access, source) for source in found])


def find_source(access: Access, name: str) -> SourceRecord:
    """By its name, else by its folder."""
    sources = Sources(access.store.control)
    names = {source.folder: source.name for source in sources.of(access.record.id)}
    wanted = name if name in names.values() else names.get(unicodedata.normalize("NFC", name).rstrip("/"))
    return sources.named(access.record.id, wanted or name)


def describe(access: Access, source: SourceRecord) -> Source:
    return Source(
        name=source.name,
        folder=source.folder,
        url=address_of(source).shown,
        branch=source.branch,
        every=_format_interval(source.every),
        commit=source.tip,
        synced_at=format_time(source.synced) if source.synced else None,
        tried_at=format_time(source.tried) if source.tried else None,
        error=source.error,
        problems=PROBLEMS.validate_json(source.problems),
        hook=f"/api/v0/workspaces/{access.record.name}/sources/{source.name}/hook",
    )


def _require_free(draft: Draft, folder: str) -> None:
    """A sync deletes what its repository lacks, so it may only take over what a source left."""
    require_portable(draft, folder)
    require_no_twin(draft, f"{folder}/")
    for name in folders_of(f"{folder}/"):
        if (head := draft.index.at_file(name)) and not head.tombstone:
            raise Exists(f"The file {name} is in the way of {folder}.", hint="Choose another folder.")
    for head in draft.index.descendants(folder):
        if not is_by_a_source(draft.header(head)):
            raise Exists(
                f"The folder {folder} holds {head.path}, which a sync would replace or delete.",
                hint="Choose an empty folder, or move what is in this one first.",
            )


def _name_for(folder: str) -> str:
    plain = unicodedata.normalize("NFKD", folder).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:63] or f"source-{secrets.token_hex(2)}"


def _parse_interval(text: str) -> int | None:
    if text == _NEVER:
        return None
    if not re.fullmatch(r"(?:[0-9]{1,6}[dhms]){1,4}", text) or not re.search("[1-9]", text):
        raise InvalidRequest(f"{text[:40]!a} is not an interval.", hint="Write 30s, 15m, 1h30m, 1d or never.")
    return sum(int(number) * _UNITS[unit] for number, unit in re.findall("([0-9]+)(.)", text))


def _format_interval(seconds: int | None) -> str:
    if seconds is None:
        return _NEVER
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)
