"""A push, from the client's pack to one ordinary change."""

import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.change import Op
from notestore.control.fingerprints import Fingerprints
from notestore.errors import Exists, InvalidRequest, NotestoreError, ReadOnly
from notestore.git.commits import parse_commit
from notestore.git.reachability import commits_among, descends, reached
from notestore.operations.merging_ahead import MergesAhead
from notestore.push import refusals
from notestore.push.applying import holding_contents, read_only_problems, reason_for
from notestore.push.base import find_base, landmarks
from notestore.push.difference import find_difference
from notestore.push.inspection import find_problems
from notestore.push.merging import PushMerge
from notestore.push.notices import find_notices, lifted_rules
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.retired import refuse_redacted, refuse_retired
from notestore.storage.log import BRANCH
from notestore.store import Access
from notestore.workspace.draft import Draft

NO_COMMIT = "0" * 40
FOR_MAIN = "refs/for/main"
"""Never exists, so git sends a push to it however far behind the clone is."""


class Update(NamedTuple):
    """The client asks to move `ref` from `old`, where it saw it, to `new`."""

    old: str
    new: str
    ref: str


class Push(NamedTuple):
    updates: Sequence[Update]
    shallow: Sequence[str] = ()
    """The commits whose parents the client does not have."""
    run: str | None = None


class Accepted(NamedTuple):
    change_id: str | None
    """None if main already had every commit."""
    counts: Counter[Op]
    notices: list[str]


def advertised(access: Access) -> tuple[str, list[str]]:
    """For a clone that is about to push: the tip of main, and earlier commits that it need not send."""
    earlier = access.read(lambda view: list(dict.fromkeys(landmarks(view))))
    return access.workspace.repository.log.head(), earlier


def receive(access: Access, push: Push, pack: BinaryIO, scratch: Path) -> Accepted:
    """`pack` is a real file that stands at the pack's start. Nothing leaves `scratch` unless all is well."""
    access.caller.require("write")
    update = _only_main(push.updates)
    repository = access.workspace.repository
    tip = repository.log.head()
    known = reached(repository.path, tip, [update.old, *push.shallow])
    if update.ref == BRANCH and update.old not in known:
        raise refusals.changed_meanwhile()
    quarantine = Quarantine(scratch / "push.git", repository.path)
    cut_at = set(push.shallow) - known
    try:
        quarantine.take(pack, cut_at, access.store.settings)
        commits = _new_commits(access, quarantine, update, tip, cut_at)
        if not commits:
            return Accepted(None, Counter(), [])
        return _accept(access, quarantine, commits, tip, push.run)
    except (NotestoreError, subprocess.CalledProcessError):
        # Whatever seemed wrong, the cause may be a rewrite that took objects from under the checks.
        if not reached(repository.path, repository.log.head(), [tip]):
            raise refusals.changed_meanwhile() from None
        raise


def _only_main(updates: Sequence[Update]) -> Update:
    if others := [update.ref for update in updates if update.ref not in (BRANCH, FOR_MAIN)]:
        raise InvalidRequest(
            f"{others[0]} is refused: a workspace has the branch main, and no other branches or tags.",
            hint="Push your work to main alone:",
            commands=["git push --no-follow-tags origin HEAD:main"],
        )
    if len(updates) > 1:
        raise InvalidRequest("The push names main more than once.", hint="Name it once.")
    if updates[0].new == NO_COMMIT:
        raise InvalidRequest("main cannot be deleted.", hint="To delete notes, git rm them, commit and push.")
    return updates[0]


def _new_commits(
    access: Access, quarantine: Quarantine, update: Update, tip: str, cut_at: set[str]
) -> list[PushedCommit]:
    if not commits_among(quarantine.path, [update.new]):
        raise refusals.malformed(f"{update.new} is not a commit that the push holds.")
    commits = quarantine.commits(update.new, tip)
    access.read(lambda view: refuse_retired(view, commits))
    if update.ref == BRANCH and not descends(quarantine.path, update.new, update.old):
        raise refusals.forced()
    for commit in commits:
        if commit.oid in cut_at and parse_commit(quarantine.objects.read(commit.oid)).parents:
            raise InvalidRequest(
                f"The clone is shallow at {commit.oid}, and the workspace lacks the commits below it.",
                hint="Run git fetch --unshallow from where that commit came, or fold your commits into one:",
                commands=[
                    f"git reset --soft {update.old if update.ref == BRANCH else 'origin/main'}",
                    f"git commit --reuse-message={update.new}",
                    "git push",
                ],
            )
    return commits


def _accept(
    access: Access,
    quarantine: Quarantine,
    commits: Sequence[PushedCommit],
    tip: str,
    run: str | None,
) -> Accepted:
    settings, pushed = access.store.settings, commits[-1].oid
    base = find_base(quarantine, access.workspace.repository, pushed, tip)
    if problems := find_problems(quarantine, commits, settings):
        lasting = find_problems(quarantine, [commits[-1]._replace(parents=[base.commit])], settings)
        raise refusals.bad_files(problems, lasting, base.in_clone, pushed)
    record = access.read(lambda view: view.workspace)
    if redacted := Fingerprints(access.store.control).of(record):
        refuse_redacted(quarantine, commits, tip, base, redacted)
    difference = find_difference(quarantine, base.commit, commits)
    notices = find_notices(quarantine, base.commit, pushed, difference.ignored, settings)
    pack = quarantine.pack(pushed, tip)
    reason, source = reason_for(quarantine, commits, difference, settings.max_reason_chars)
    checked = quarantine.commit(tip)
    merges = MergesAhead()

    def plan(draft: Draft) -> Accepted:
        # The pack leaves out what `tip` reaches, and a rewrite since then may have removed some of that.
        rewritten = draft.index.is_retired(checked.oid, checked.change_id)
        if rewritten or draft.workspace.redactions != record.redactions:
            raise refusals.changed_meanwhile()
        refuse_retired(draft, commits)
        draft.begin(reason, run=run, source=source)
        draft.adopt(pack)
        draft.merge(pushed)
        merge = PushMerge(draft, quarantine, base, difference, contents, merges)
        steps = merge.steps()
        try:
            revisions = draft.revise_all(steps)
        except ReadOnly:
            guarded = read_only_problems(draft, steps)
            raise refusals.bad_files(guarded, guarded, base.in_clone, pushed) from None
        except Exists as error:
            # The pushed tree is sound in itself, so what is in the way came after it.
            raise Exists(
                error.message,
                hint="Bring it in, rename one of the two, and push again:",
                commands=refusals.PULL_AND_PUSH,
            ) from None
        merged = [f"{file}: merged with later edits." for file in merge.merged]
        counts = Counter(revision.op for revision in revisions)
        told = (lifted_rules(draft, revisions), notices, merged)
        return Accepted(draft.change_id, counts, [line for each in told for line in refusals.shortened(each)])

    with holding_contents(quarantine, difference, settings.max_change_bytes) as contents:
        merges.rehearse(
            access, lambda view: PushMerge(view, quarantine, base, difference, contents, merges).steps()
        )
        return access.write(plan)
