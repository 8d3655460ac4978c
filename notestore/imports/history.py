"""Replaying a repository's first-parent line, from where an earlier run stopped.

A change's `source` says how far that was: `git <stage> <commit> <folder>/`. The stage is `commit`,
or `part` for a commit that goes on in the next change, or `files` for what came in after the line.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from notestore.change import Actor, Header, fitted
from notestore.control.fingerprints import Fingerprints
from notestore.errors import InvalidPath
from notestore.imports.batches import FileChanges, Loader
from notestore.imports.clone import Clone, FileDiff, SourceCommit
from notestore.imports.content import cleaned
from notestore.imports.entries import Entry, as_seen, file_for, precedence
from notestore.imports.pipeline import Pipeline
from notestore.imports.planning import Batch, BatchWriter, Ownership, Tally, departure
from notestore.progress import Progress
from notestore.settings import Settings
from notestore.store import Access
from notestore.workspace.draft import Draft
from notestore.workspace.view import View

Stage = Literal["part", "commit", "files"]


class History:
    def __init__(self, clone: Clone, tip: str, folder: str) -> None:
        self.clone = clone
        self.tip = tip
        self._folder = folder
        self._line = clone.line(tip)
        self._commits = set(self._line)
        self.renamed_redacted: frozenset[str] = frozenset()
        """As `Ownership` has it, at the commit that the replay has reached."""

    def source(self, stage: Stage, commit: str) -> str:
        return f"git {stage} {commit} {self._folder}/"

    def wrote(self, header: Header, stages: tuple[Stage, ...] = ("part", "commit", "files")) -> bool:
        words = (header.source or "").split(" ", 3)
        return (
            len(words) == 4
            and words[2] in self._commits
            and any(header.source == self.source(stage, words[2]) for stage in stages)
        )

    def replay(self, access: Access, loader: Loader, run: str, progress: Progress) -> Tally:
        done = access.read(self._replayed)
        after = self._line[done - 1] if done else None
        tree = _Tree(self._folder, access.store.settings)
        fingerprints = Fingerprints(access.store.control)
        redacted = fingerprints.of(access.record)
        if after and redacted.notes:
            # An earlier run may have passed the rename, and it left no mark.
            for commit in self.clone.commits(after, None):
                self._follow_renames(access, tree.advance(commit.differences), redacted.notes)
        elif after:
            tree.advance(FileDiff(None, entry) for entry in self.clone.entries(after))
        with Pipeline() as pipeline:
            for count, commit in enumerate(self.clone.commits(self.tip, after)):
                progress("Replaying commits", count, len(self._line) - done)
                label = (
                    fitted(cleaned(redacted, commit.author), access.store.settings.max_label_chars)
                    or "unnamed"
                )
                caller = access.caller._replace(actor=Actor("user", label, access.caller.actor.prefix))
                changes = tree.advance(commit.differences)
                self._follow_renames(access, changes, redacted.notes)
                ownership = Ownership(self.wrote, self.wrote, renamed_redacted=self.renamed_redacted)
                for batch in loader.batches(changes):
                    plan = partial(self._plan, fingerprints, ownership, commit, batch, run)
                    pipeline.submit(replace(access, caller=caller), plan, batch.size)
        return pipeline.tally

    def _follow_renames(self, access: Access, changes: FileChanges, notes: Set[str]) -> None:
        def was_redacted(origin: str, view: View) -> bool:
            left = departure(view.index, origin)
            return origin in self.renamed_redacted or bool(left and left.note in notes)

        if notes:
            origins = changes.origins
            renamed = {file for file in origins if access.read(partial(was_redacted, origins[file]))}
            self.renamed_redacted = self.renamed_redacted - {*changes.gone, *origins.values()} | renamed

    def _replayed(self, view: View) -> int:
        """A commit that changed nothing here left no mark, so only the newest mark counts."""
        for count in range(len(self._line), 0, -1):
            for stage in ("commit", "files"):
                if view.index.has_source(self.source(stage, self._line[count - 1])):
                    return count
        return 0

    def _plan(
        self,
        fingerprints: Fingerprints,
        ownership: Ownership,
        commit: SourceCommit,
        batch: Batch,
        run: str,
        draft: Draft,
    ) -> Tally:
        redacted = fingerprints.of(draft.workspace)
        reason = (
            fitted(cleaned(redacted, commit.subject), draft.settings.max_reason_chars)
            or f"commit {commit.oid[:10]}"
        )
        source = self.source("commit" if batch.last else "part", commit.oid)
        header = draft.begin(reason, run=run, time=commit.time, source=source)
        tally = BatchWriter(draft, ownership, redacted).write(batch)
        tally.changes = int(tally.changes and batch.last)
        tally.dates_moved = int(tally.changes and header.time != commit.time)
        return tally


class _Tree:
    """The source's files as of the commit reached. Several names can stand for one file, under NFC."""

    def __init__(self, folder: str, settings: Settings) -> None:
        self._folder = folder
        self._settings = settings
        self._names: defaultdict[str, dict[str, Entry]] = defaultdict(dict)

    def advance(self, differences: Iterable[FileDiff]) -> FileChanges:
        before: dict[str, Entry | None] = {}
        renames: dict[str, str] = {}
        for gone, come in differences:
            origin = self._set(gone, None, before) if gone else None
            file = self._set(come.name, come if come.form == "file" else None, before) if come else None
            if origin and file:
                renames[file] = origin
        after = {file: self._entry(file) for file in before}
        files = {file: entry for file, entry in after.items() if entry and entry is not before[file]}
        origins = {file: origin for file, origin in renames.items() if file in files and not after[origin]}
        moved = set(origins.values())
        gone_files = [file for file in before if before[file] and not after[file] and file not in moved]
        return FileChanges(files, gone_files, origins)

    def _set(self, name: str, entry: Entry | None, before: dict[str, Entry | None]) -> str | None:
        with suppress(InvalidPath):
            if as_seen(Entry(name, "file")).form == "file":
                file = file_for(name, self._folder, self._settings)
                before.setdefault(file, self._entry(file))
                if entry:
                    self._names[file][name] = entry
                else:
                    self._names[file].pop(name, None)
                return file
        return None

    def _entry(self, file: str) -> Entry | None:
        return min(self._names[file].values(), key=precedence, default=None)
