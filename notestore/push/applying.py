"""A push's net difference as the steps of one change, under the workspace's lock."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from notestore.change import Blob, fitted, one_line
from notestore.errors import ReadOnly
from notestore.paths import kind_of
from notestore.push.difference import Difference
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.refusals import Violation, changed_meanwhile, too_large
from notestore.settings import MIB
from notestore.workspace.draft import Draft
from notestore.workspace.rules import Step, check_step

Contents = Mapping[str, bytes | Blob]
"""For each file that the push fills: a note's text, or a blob that the write path need not read."""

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
            file: quarantine.objects.read(oid) if file in texts else Blob(oid, sizes[oid])
            for file, oid in filled.items()
        }
        try:
            yield contents
        finally:
            contents.clear()


def plan_steps(draft: Draft, difference: Difference, contents: Contents) -> list[Step]:
    """The steps that apply a push to today's notes. A file that both sides changed is a conflict."""
    edits, origins, _ = difference
    heads = {file: head for file in edits if (head := draft.index.at_file(file)) and head.blob}
    now = {file: head.blob.oid for file, head in heads.items() if head.blob}
    if all(now.get(file) == edit.after for file, edit in edits.items()):
        return []
    if changed := [file for file, edit in edits.items() if now.get(file) != edit.before]:
        raise changed_meanwhile(changed)
    leaving = set(origins.values())
    steps = []
    for file in edits:
        staying = None if file in leaving else heads.get(file)
        if staying and (file in origins or file not in contents):
            steps.append(Step(staying, file, None))
        if (content := contents.get(file)) is not None:
            blob = content if isinstance(content, Blob) else draft.stage(content)
            steps.append(Step(heads[origins[file]] if file in origins else staying, file, blob))
    return steps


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


def reason_for(commits: Sequence[PushedCommit], limit: int) -> str:
    """The subjects, oldest first. Those of merges say nothing, and count only if there are no others."""
    telling = [commit for commit in commits if len(commit.parents) < 2] or commits
    subjects = dict.fromkeys(one_line(commit.subject) for commit in telling)
    return fitted("; ".join(filter(None, subjects)) or "git push", limit)
