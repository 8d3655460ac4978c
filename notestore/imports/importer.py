"""An import: first the source's history, if it has one, then whatever is still missing."""

import os
import secrets
from collections import Counter
from functools import partial
from pathlib import PurePath

from notestore.change import fitted
from notestore.control.fingerprints import Fingerprints
from notestore.errors import InvalidRequest
from notestore.git.packing import repack
from notestore.imports.address import Address, parse_address
from notestore.imports.batches import FileChanges, Loader
from notestore.imports.content import check_encoding
from notestore.imports.name_warnings import name_warnings
from notestore.imports.opening import OpenedSource, Options, opened
from notestore.imports.pipeline import Pipeline
from notestore.imports.planning import Batch, BatchWriter, Ownership, Replaces, Tally
from notestore.imports.report import Found, LeftOut, Notice, Report
from notestore.paths import kind_of
from notestore.progress import Progress, unwatched
from notestore.store import Access
from notestore.workspace.draft import Draft
from notestore.workspace.sealing import digest


def import_from(
    access: Access,
    source: str,
    *,
    folder: str | None = None,
    encoding: str | None = None,
    update: bool = False,
    force: bool = False,
    ignored: bool = False,
    progress: Progress = unwatched,
) -> Report:
    """Bring in a file, folder, zip, repository, bundle or git URL. Only the operator may name one.

    `update` replaces notes that an import wrote last, and `force` all that differ. `ignored` also takes
    the files that git ignores.
    """
    if not source:
        raise InvalidRequest("The source is empty.", hint="Name a file, a folder or a git URL.")
    address, encoding = parse_address(source), check_encoding(encoding)
    inside = access.read(lambda view: view.scope(folder))
    replaces: Replaces = "all" if force else "imported" if update else "none"
    run = f"import-{secrets.token_hex(4)}"
    with (
        opened(
            access.store, address, PurePath(source).name, Options(inside, encoding, ignored), progress
        ) as found,
        access.store.scratch() as scratch,
    ):
        past, present = Loader(access, scratch, encoding), Loader(access, scratch, encoding)
        progress("Waiting for another import", 0, None)
        # Two runs of one history at once would each replay commits that the other has passed.
        with access.store.leases.hold("import", access.record.id):
            replayed = found.history.replay(access, past, run, progress) if found.history else Tally()
            filled = _fill(access, address, found, present, run, replaces, progress)
    if wrote := bool(replayed.ops or filled.ops):
        progress("Packing", 0, None)
        repack(access.workspace.repository.path)

    selection, ops = found.selection, replayed.ops + filled.ops
    failed = present.unread | filled.refused
    kept = {file: why for file, why in replayed.kept.items() if file not in selection.files} | filled.kept
    held = [file for file in selection.files if file not in failed and file not in kept]
    kinds = Counter(map(kind_of, held))
    lost = [
        Notice.of(problem.path, f"An earlier version was left out. {problem.cause}")
        for file, problem in (past.unread | replayed.refused).items()
        if file not in failed
    ]
    cleaned = [
        Notice.of(file, "It holds text that was redacted here, and [redacted] stands in its place.")
        for file in sorted(replayed.cleaned | filled.cleaned)
    ]
    found_kinds = Counter(map(kind_of, selection.files))
    return Report(
        source=address.shown,
        found=Found(notes=found_kinds["note"], attachments=found_kinds["attachment"]),
        notes=kinds["note"],
        attachments=kinds["attachment"],
        commits=replayed.changes,
        added=ops["add"],
        updated=ops["update"] + ops["reload"],
        moved=ops["move"],
        deleted=ops["delete"],
        dates_moved=replayed.dates_moved,
        run=run if wrote else None,
        left_out=LeftOut.model_validate(dict(selection.left_out)),
        kept=[Notice.of(file, why) for file, why in sorted(kept.items())],
        notices=[
            *selection.notices,
            *lost,
            *cleaned,
            *access.read(lambda view: list(name_warnings(held, view))),
        ],
        problems=sorted([*selection.problems, *failed.values()], key=lambda problem: problem.path),
    )


def _fill(
    access: Access,
    address: Address,
    found: OpenedSource,
    loader: Loader,
    run: str,
    replaces: Replaces,
    progress: Progress,
) -> Tally:
    if history := found.history:
        source = history.source("files", history.tip)
        # A note that the line left behind the disk is still on its way in. Any other waits for `update`.
        follows = partial(history.wrote, stages=("part", "commit"))
        ownership = Ownership(history.wrote, follows, replaces, renamed_redacted=history.renamed_redacted)
    else:
        # A keyed hash, since a clone must not tell where things are on this machine.
        source = f"files {digest(access.record.secret, 'source', os.fsencode(address.url))}"
        ownership = Ownership(lambda header: header.source == source, lambda header: False, replaces)
    reason = fitted(f"import {PurePath(address.shown).name}", access.store.settings.max_reason_chars)

    def plan(batch: Batch, draft: Draft) -> Tally:
        draft.begin(reason, run=run, source=source)
        redacted = Fingerprints(access.store.control).of(draft.workspace)
        return BatchWriter(draft, ownership, redacted).write(batch)

    with Pipeline() as pipeline:
        for batch in loader.batches(
            FileChanges(found.selection.files, found.gone, likely_there=True), progress
        ):
            pipeline.submit(access, partial(plan, batch), batch.size)
    return pipeline.tally
