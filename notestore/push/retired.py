"""Keeping a clone from bringing back history that retention or redaction has removed."""

from collections.abc import Sequence
from posixpath import join

from notestore.control.fingerprints import Recogniser
from notestore.errors import Conflict
from notestore.git.pack import blob_of
from notestore.push.base import Base
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.refusals import LISTED, Violation, bad_files
from notestore.push.trees import decoded, names_in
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


def refuse_redacted(
    quarantine: Quarantine, commits: Sequence[PushedCommit], tip: str, base: Base, redacted: Recogniser
) -> None:
    """Refuse new commits that hold what a redaction removed, as a rebase of the old ones makes."""
    pushed = commits[-1].oid
    if not (holders := _holders(quarantine, redacted, pushed, f"^{tip}")):
        return
    cause = ("It holds content that was redacted here.", "Take that out.")
    lasting = _holders(quarantine, redacted, commits[-1].tree, f"^{quarantine.commit(base.commit).tree}")
    raise bad_files(
        [Violation(name, *cause) for name in holders],
        [Violation(name, *cause) for name in lasting],
        base.in_clone,
        # The last commit's message may be what holds it.
        None,
    )


def _holders(quarantine: Quarantine, redacted: Recogniser, *revisions: str) -> list[str]:
    """The files and commits, among the objects of some revisions, that hold redacted content."""
    holders: dict[str, None] = {}
    for row in quarantine.git("rev-list", "--objects", *revisions).split(b"\n")[:-1]:
        oid, has_name, name = decoded(row).partition(" ")
        data = quarantine.objects.read(oid)
        if not (redacted.is_removed_blob(oid, data) or redacted.is_in(data)):
            continue
        if not has_name:
            holders[f"commit {oid}"] = None
        elif blob_of(data).oid == oid:
            holders[name] = None
        else:
            names = (join(name, decoded(each)) for each in names_in(data) if redacted.is_in(each))
            holders |= dict.fromkeys(names)
    return list(holders)
