"""Keeping a clone from bringing back history that retention or redaction has removed."""

from collections.abc import Sequence

from notestore.errors import Conflict
from notestore.push.quarantine import PushedCommit
from notestore.push.refusals import LISTED
from notestore.workspace.view import View


def refuse_retired(view: View, commits: Sequence[PushedCommit]) -> None:
    """`commits` are those that main does not reach, parents first."""
    old = {commit.oid for commit in commits if view.index.is_retired(commit.oid, commit.change_id)}
    if not old:
        return
    below: set[str] = set()
    for commit in reversed(commits):
        if commit.oid in old or commit.oid in below:
            below.update(commit.parents)
    newest = " ".join(sorted(old - below))
    old |= below
    own = [commit for commit in commits if commit.oid not in old]
    commands = ["git fetch origin", "git reset --keep origin/main"]
    # Not a rebase: after a merging pull, that would replay the rewritten commits too.
    if any(len(commit.parents) < 2 for commit in own):
        options = "--no-merges --topo-order --keep-redundant-commits"
        commands += [f"git cherry-pick {options} {commits[-1].oid} --not origin/main {newest}", "git push"]
    merges = [commit.oid for commit in own if len(commit.parents) > 1]
    raise Conflict(
        # Some clients show this line alone.
        "The workspace's history was rewritten, and this push would bring back what was removed."
        " If your git cannot rebase or cherry-pick, clone afresh and copy in the files that you changed.",
        hint="On the branch that you pushed, these commands replay only your own unpushed commits:",
        problems=[f"Edits made in the merge {oid} itself are not replayed." for oid in merges[-LISTED:]],
        commands=commands,
    )
