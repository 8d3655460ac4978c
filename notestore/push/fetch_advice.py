"""What to tell a clone as it fetches, since its own git will not let it push before then."""

from notestore.git.reachability import reached
from notestore.git.repository import Repository
from notestore.index.rows import THINNED
from notestore.operations.activity import OPS
from notestore.store import Access
from notestore.workspace.view import View

_REWRITTEN = [
    "The workspace's history was rewritten since this clone last had it. Do not merge the two.",
    "git pull --rebase keeps your unpushed commits and lets go of the old history.",
]
_RECOVERED = [
    "The workspace was recovered from a backup since this clone last had it.",
    'If git says "forced update", this clone has notes that the server lost, and a rebase drops them.',
    "Rebased or not, these commands bring them back:",
    "    git merge --no-edit 'origin/main@{1}'",
    "    git merge --no-edit origin/main",
    "    git push",
]


def advice_for(access: Access, repository: Repository, shared: set[str], strange: set[str]) -> list[str]:
    """The clone has named commits that main reaches, and others."""
    if bool(strange) and access.read(lambda view: any(view.index.is_retired(oid, None) for oid in strange)):
        return _REWRITTEN
    if shared and access.record.entry_floor:
        recovered = access.read(lambda view: _recovered_commit(view, access.workspace.repository))
        # A rewrite since the fetch began may have made that a commit which this repository lacks.
        if repository.objects.has(recovered) and shared == reached(repository.path, recovered, shared):
            return _RECOVERED
    return []


def _recovered_commit(view: View, repository: Repository) -> str:
    index = view.index
    since = index.entry_ids("", (*OPS, THINNED), after=view.workspace.entry_floor, newest_first=False)
    if first := index.entry(next(since, 0)):
        return repository.commit(index.change_of(first).oid).parents[0]
    assert index.state.tip
    return index.state.tip
