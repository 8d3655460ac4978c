"""The rules of clone and fetch: who may, which objects they get, and what an outdated clone is told."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from notestore.errors import Forbidden, NotFound
from notestore.git.reachability import reached
from notestore.git.repository import Repository
from notestore.index.rows import THINNED
from notestore.operations.activity import OPS
from notestore.pinning import read_pinned
from notestore.store import Access
from notestore.workspace.caller import Caller
from notestore.workspace.view import View

_REWRITTEN = [
    "The workspace's history was rewritten since this clone last had it. Do not merge the two.",
    "git pull --rebase keeps your unpushed commits and lets go of the old history.",
    "If your git cannot rebase, clone afresh and copy in the files that you changed.",
]
_RECOVERED = [
    "The workspace was recovered from a backup since this clone last had it.",
    'If git says "forced update", this clone has notes that the server lost, and a rebase drops them.',
    "Rebased or not, these commands bring them back:",
    "    git merge --no-edit 'origin/main@{1}'",
    "    git merge --no-edit origin/main",
    "    git push",
]


class Fetch(NamedTuple):
    repository: Path
    """Where git is to read. It keeps its objects, whatever is packed or rewritten meanwhile."""
    known: set[str]
    """The named commits that main reaches. Git must not hear of any other, or it would send from it."""
    advice: list[str]
    """Lines for the clone's user, whose git will not push before it has fetched."""


@contextmanager
def vetted_fetch(access: Access, wanted: Sequence[str], held: set[str]) -> Iterator[Fetch]:
    """Check a request for the commits `wanted`, from a clone that has the commits `held`.

    Git would hand out any object whose id it is given, such as one that a crash or a rewrite left.
    """
    require_whole_workspace(access.caller)
    with ExitStack() as pinned:
        repository = access.workspace.repository
        if wanted:
            _, repository = pinned.enter_context(read_pinned(access, lambda view: None))
        known = reached(repository.path, repository.log.head(), held.union(wanted))
        if unknown := [oid for oid in wanted if oid not in known]:
            hint = "Fetch main, or try again if it was just rewritten."
            raise NotFound(f"{unknown[0]} is not a commit of main.", hint=hint)
        yield Fetch(repository.path, known, _advice(access, repository, held & known, held - known))


def require_whole_workspace(caller: Caller) -> None:
    if caller.folder:
        raise Forbidden(
            f"This key is limited to the folder {caller.folder}, and git would hand it everything.",
            hint="Use a key without a folder, or keep that folder in step with notestore sync.",
        )


def _advice(access: Access, repository: Repository, shared: set[str], unknown: set[str]) -> list[str]:
    if bool(unknown) and access.read(lambda view: any(view.index.is_retired(oid, None) for oid in unknown)):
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
