"""One sync: making a folder what the source's branch holds now.

The source is fetched into a scratch folder each time. A lasting copy would hold text that a redaction
has promised is gone from the data folder.
"""

import logging
import sqlite3
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from notestore.change import Actor, Header, fitted
from notestore.control.fingerprints import Fingerprints
from notestore.control.sources import SourceRecord, Sources, no_such_source
from notestore.errors import Busy, Conflict, Corrupt, NotestoreError, storage_failure
from notestore.git.reachability import descends
from notestore.imports.address import Address
from notestore.imports.batches import FileChanges, Loader
from notestore.imports.clone import Clone, FileDiff, is_sha1, open_clone
from notestore.imports.content import cleaned
from notestore.imports.entries import select
from notestore.imports.pipeline import Pipeline
from notestore.imports.planning import Batch, BatchWriter, Ownership, Tally
from notestore.imports.remote import Ref, Remote, Unreachable
from notestore.imports.report import Skipped
from notestore.model import Model
from notestore.paths import note_name
from notestore.pinning import read_pinned
from notestore.progress import Progress, unwatched
from notestore.store import Access, Store
from notestore.workspace.caller import Caller, Context
from notestore.workspace.draft import Draft
from notestore.workspace.view import View

Trigger = Literal["scheduled", "manual", "on-demand", "hook"]

PROBLEMS = TypeAdapter(list[Skipped])

# Enough to reach the last synced commit nearly always, without fetching the whole history.
_RECENT_COMMITS = 32

log = logging.getLogger(__name__)


class Synced(Model):
    name: str
    folder: str
    commit: str
    """The commit that the folder now mirrors."""
    added: int
    updated: int
    moved: int
    deleted: int
    problems: list[Skipped]
    """The files that could not go in. An earlier version of one stays as it was."""


def is_by_a_source(header: Header) -> bool:
    return header.actor.kind in ("sync", "webhook")


_EVERYTHING = Ownership(is_by_a_source, follows=lambda header: True, replaces="all", op="reload")


def address_of(source: SourceRecord) -> Address:
    return Address(source.url, source.user, source.password)


def sync(
    store: Store,
    source: SourceRecord,
    trigger: Trigger,
    *,
    context: Context | None = None,
    force: bool = False,
    progress: Progress = unwatched,
) -> Synced:
    """`force` follows a branch whose history was rewritten. A failure is recorded, then raised."""
    sources, prefix = Sources(store.control), f"source:{source.name}"
    actor = (
        Actor("webhook", source.name, prefix)
        if trigger == "hook"
        else Actor("sync", source.name, prefix, trigger=trigger)
    )
    access = Access(store, store.workspaces.get(source.workspace), Caller(actor, "master", context=context))
    try:
        # Held from before the fetch, so that an older commit can never land after a newer one.
        with store.leases.hold(f"source-{source.name}", source.workspace):
            source, tally = _sync(access, sources.get(source.id), force, progress)
            sources.record_sync(source, store.clock())
    except Exception as error:
        failure = _explained(error)
        sources.record_failure(source, f"{failure.message} {failure.hint}", store.clock())
        raise failure from None
    assert source.tip
    return Synced(
        name=source.name,
        folder=source.folder,
        commit=source.tip,
        added=tally.ops["add"],
        updated=tally.ops["reload"],
        moved=tally.ops["move"],
        deleted=tally.ops["delete"],
        problems=PROBLEMS.validate_json(source.problems),
    )


def _explained(error: Exception) -> NotestoreError:
    if isinstance(error, NotestoreError):
        return error
    if isinstance(error, OSError | sqlite3.Error):
        return storage_failure(error)
    log.error("A sync failed", exc_info=error)
    return Corrupt("The sync met a fault of its own.", hint="The log has the details. Please report it.")


def _sync(
    access: Access, source: SourceRecord, force: bool, progress: Progress
) -> tuple[SourceRecord, Tally]:
    newest_entry, address = partial(_newest_entry, source.folder), address_of(source)
    with access.store.scratch() as scratch:
        progress("Fetching", 0, None)
        remote = Remote(address, scratch, access.store.settings.fetch_seconds, progress)
        if (ref := remote.find(source.branch)) is None:
            raise Unreachable(f"{address.shown} has no commits.", hint="Push to it, or check the URL.")
        # The entry tells a folder that a recovery has set back from one that is still in step.
        if (ref.oid, access.read(newest_entry)) == (source.tip, source.entry) and not force:
            return source, Tally()
        onward = source.tip is not None and not force
        tip = _fetch_onward(remote, ref, source) if onward else remote.fetch(ref, 1)
        with open_clone(remote.repository) as clone:
            last = source.tip if onward else None
            tally, problems = _mirror(access, source, clone, last, tip, scratch, progress)
    stored = PROBLEMS.dump_json(problems).decode()
    return replace(source, tip=tip, entry=access.read(newest_entry), problems=stored), tally


def _newest_entry(folder: str, view: View) -> int:
    return next(view.index.entry_ids(f"{folder}/", ["add", "reload", "update", "move", "delete"]), 0)


def _fetch_onward(remote: Remote, ref: Ref, source: SourceRecord) -> str:
    assert source.tip
    for depth in (_RECENT_COMMITS, None):
        tip = remote.fetch(ref, depth)
        if descends(remote.repository, tip, source.tip):
            return tip
    raise Conflict(
        f"The source was force-pushed: it no longer has the commit {source.tip[:10]}. Nothing was changed.",
        hint=f"To follow it anyway, the operator runs: notestore source sync {source.name} --force",
        reason="force_pushed",
    )


def _mirror(
    access: Access,
    source: SourceRecord,
    clone: Clone,
    last: str | None,
    tip: str,
    scratch: Path,
    progress: Progress,
) -> tuple[Tally, list[Skipped]]:
    settings, folder = access.store.settings, source.folder
    selection = select(clone.entries(tip), folder, settings)
    held = access.read(lambda view: {head.file: head.blob for head in view.index.descendants(folder)})
    files = {
        file: entry
        for file, entry in selection.files.items()
        if (blob := held.get(file)) is None or blob.oid != entry.oid
    }
    gone = held.keys() - selection.files.keys()
    origins: dict[str, str] = {}
    if gone and (new := {entry.name: file for file, entry in files.items() if file not in held}):
        for name, come in _differences(access, folder, clone, last, tip):
            if name and come and come.name in new and (origin := f"{folder}/{note_name(name)}") in gone:
                origins[new[come.name]] = origin
    subject = f"sync to {tip[:10]}: {clone.subject(tip)}"

    def plan(batch: Batch, draft: Draft) -> Tally:
        if folder not in draft.workspace.synced:
            raise no_such_source()
        # A node of a cluster that hangs loses its lease, and what it has fetched may be old by now.
        if Sources(access.store.control).get(source.id).tip not in (source.tip, tip):
            raise Busy("Another node has synced this source meanwhile.", hint="Try again.", retryAfter=1)
        redacted = Fingerprints(access.store.control).of(draft.workspace)
        reason = fitted(cleaned(redacted, subject), settings.max_reason_chars)
        draft.begin(reason, source=f"sync {tip}")
        return BatchWriter(draft, _EVERYTHING, redacted).write(batch)

    loader = Loader(access, scratch, source.encoding)
    changes = FileChanges(files, sorted(gone - set(origins.values())), origins)
    with Pipeline() as pipeline:
        for batch in loader.batches(changes, progress):
            pipeline.submit(access, partial(plan, batch), batch.size)
    return pipeline.tally, [*selection.problems, *loader.unread.values(), *pipeline.tally.refused.values()]


def _differences(access: Access, folder: str, clone: Clone, last: str | None, tip: str) -> list[FileDiff]:
    """Compare the folder's own tree with the source's, so that a rename needs none of its history."""
    if not is_sha1(tip):
        # Git cannot compare trees of two hash functions.
        return clone.differences(last, tip) if last else []
    with (
        read_pinned(access, lambda view: view.index.state.tip) as (commit, ours),
        clone.borrowing(ours.path),
    ):
        return clone.differences(f"{commit}:{folder}", tip)
