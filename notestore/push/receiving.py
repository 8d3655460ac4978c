"""A push, from the client's pack to one ordinary change."""

import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.change import Op
from notestore.errors import Exists, InvalidRequest, NotestoreError, ReadOnly
from notestore.git.commits import parse_commit
from notestore.git.reachability import commits_among, descends, reached
from notestore.push import refusals
from notestore.push.applying import holding_contents, plan_steps, read_only_problems, reason_for
from notestore.push.difference import find_difference
from notestore.push.inspection import find_problems
from notestore.push.notices import find_notices
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.retired import refuse_retired
from notestore.storage.log import BRANCH
from notestore.store import Access
from notestore.workspace.draft import Draft

NO_COMMIT = "0" * 40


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


def receive(access: Access, push: Push, pack: BinaryIO, scratch: Path) -> Accepted:
    """`pack` is a real file that stands at the pack's start. Nothing leaves `scratch` unless all is well."""
    access.caller.require("write")
    update = _only_main(push.updates)
    repository = access.workspace.repository
    tip = repository.log.head()
    known = reached(repository.path, tip, [update.old, *push.shallow])
    if update.old not in known:
        raise refusals.changed_meanwhile()
    quarantine = Quarantine(scratch / "push.git", repository.path)
    cut_at = set(push.shallow) - known
    try:
        quarantine.take(pack, cut_at, access.store.settings)
        commits = _new_commits(access, quarantine, update, tip, cut_at)
        if not commits:
            return Accepted(None, Counter(), [])
        return _accept(access, quarantine, update, commits, tip, push.run)
    except (NotestoreError, subprocess.CalledProcessError):
        # Whatever seemed wrong, the cause may be a rewrite that took objects from under the checks.
        if not reached(repository.path, repository.log.head(), [tip]):
            raise refusals.changed_meanwhile() from None
        raise


def _only_main(updates: Sequence[Update]) -> Update:
    if others := [update.ref for update in updates if update.ref != BRANCH]:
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
    if not descends(quarantine.path, update.new, update.old):
        raise refusals.forced()
    for commit in commits:
        if commit.oid in cut_at and parse_commit(quarantine.objects.read(commit.oid)).parents:
            raise InvalidRequest(
                f"The clone is shallow at {commit.oid}, and the workspace lacks the commits below it.",
                hint="Run git fetch --unshallow from where that commit came, or fold your commits into one:",
                commands=[
                    f"git reset --soft {update.old}",
                    f"git commit --reuse-message={update.new}",
                    "git push",
                ],
            )
    return commits


def _accept(
    access: Access,
    quarantine: Quarantine,
    update: Update,
    commits: Sequence[PushedCommit],
    tip: str,
    run: str | None,
) -> Accepted:
    settings, base, pushed = access.store.settings, update.old, update.new
    if problems := find_problems(quarantine, commits, settings):
        lasting = find_problems(quarantine, [commits[-1]._replace(parents=[base])], settings)
        raise refusals.bad_files(problems, lasting, base, pushed)
    difference = find_difference(quarantine, base, commits)
    notices = find_notices(quarantine, base, pushed, difference.ignored, settings)
    pack = quarantine.pack(pushed, tip)
    reason = reason_for(commits, settings.max_reason_chars)
    checked = quarantine.commit(tip)

    def plan(draft: Draft) -> Accepted:
        # The pack leaves out what `tip` reaches, and a rewrite since then may have removed some of that.
        if draft.index.is_retired(checked.oid, checked.change_id):
            raise refusals.changed_meanwhile()
        refuse_retired(draft, commits)
        draft.begin(reason, run=run)
        draft.adopt(pack)
        draft.merge(pushed)
        steps = plan_steps(draft, difference, contents)
        try:
            revisions = draft.revise_all(steps)
        except ReadOnly:
            guarded = read_only_problems(draft, steps)
            raise refusals.bad_files(guarded, guarded, base, pushed) from None
        except Exists as error:
            # The pushed tree is sound in itself, so what is in the way came after it.
            raise Exists(
                error.message,
                hint="Bring it in, rename one of the two, and push again:",
                commands=refusals.PULL_AND_PUSH,
            ) from None
        return Accepted(draft.change_id, Counter(revision.op for revision in revisions), notices)

    with holding_contents(quarantine, difference, settings.max_change_bytes) as contents:
        return access.write(plan)
