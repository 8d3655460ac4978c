"""What the change of a push needs besides its steps: the contents, the reason, and the rules' verdict."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from posixpath import dirname

from notestore.change import Blob, one_line
from notestore.errors import ReadOnly
from notestore.paths import kind_of
from notestore.push.difference import Difference, files_by_commit
from notestore.push.merging import Contents
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.refusals import Violation, too_large
from notestore.settings import MIB
from notestore.workspace.draft import Draft
from notestore.workspace.reasons import join_subjects
from notestore.workspace.rules import Step, check_step

_MUCH_TEXT = 32 * MIB
_ONE_LARGE_PUSH = threading.Lock()


@contextmanager
def holding_contents(quarantine: Quarantine, difference: Difference, limit: int) -> Iterator[Contents]:
    """Read before the workspace's lock is taken, so that other writers do not wait for it.

    A small pack can unpack to the whole limit, so pushes of much text take turns at holding it.
    """
    edits, origins, _ = difference
    filled = {file: edit.after for file, edit in edits.items() if edit.after}
    sizes = quarantine.sizes(set(filled.values()))
    moved_as_is = {file for file, origin in origins.items() if edits[origin].before == filled[file]}
    texts = {file for file in filled if kind_of(file) == "note"} - moved_as_is
    if (total := sum(sizes[filled[file]] for file in texts)) > limit:
        raise too_large(f"The push would write over {limit:,} bytes of notes at once.", limit)
    with _ONE_LARGE_PUSH if total > _MUCH_TEXT else nullcontext():
        contents = {
            file: quarantine.objects.read(oid, sizes[oid]) if file in texts else Blob(oid, sizes[oid])
            for file, oid in filled.items()
        }
        try:
            yield contents
        finally:
            contents.clear()


def read_only_problems(draft: Draft, steps: Sequence[Step]) -> list[Violation]:
    """Every step that a read-only rule forbids. The draft itself reports only the first."""
    problems = []
    for step in steps:
        try:
            check_step(draft, step)
        except ReadOnly as error:
            files = dict.fromkeys([step.live.file, step.file] if step.live else [step.file])
            problems += [Violation(file, error.message, error.hint) for file in files]
    return problems


def reason_for(
    quarantine: Quarantine, commits: Sequence[PushedCommit], difference: Difference, limit: int
) -> tuple[str, str | None]:
    """The reason and source of the change. The subjects of merges count only if there are no others."""
    changed = {dirname(file) for file in difference.edits}
    telling = [commit for commit in commits if len(commit.parents) < 2]
    touched = files_by_commit(quarantine, telling)
    folders: dict[str, set[str]] = {}
    for commit in telling or commits:
        if subject := one_line(commit.subject):
            files = touched[commit.oid] & difference.edits.keys() if telling else difference.edits
            folders.setdefault(subject, set()).update(map(dirname, files))
    return join_subjects(folders, changed, limit)
