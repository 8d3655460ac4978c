"""Which notes of a rollback cannot go back to their paths.

Names that differ only by case clash too, unless they stood side by side before, as imported ones may.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations

from notestore.index.snapshot import NEWEST
from notestore.operations.rollback.note_plan import NotePlan
from notestore.paths import folded, folders_of, spelling
from notestore.workspace.names import stood_at
from notestore.workspace.view import View


def mark_taken_paths(view: View, acting: list[NotePlan]) -> None:
    """A note that cannot arrive stays where it is, and so may be in the way of another in turn."""
    moving = [fate for fate in acting if fate.step.op != "update"]
    leaving = {fate.head.file for fate in moving if not fate.head.tombstone}
    arriving = [fate for fate in moving if fate.blob]

    @cache
    def rivals(name: str, is_folder: bool) -> dict[str, bool]:
        """What has this name now, in any case, and whether all of it is leaving."""
        if is_folder and view.index.has_folder(name):
            return {}
        files = [file for _, file in view.index.files_named_like(name)]
        found: dict[str, bool] = {}
        for file in (*files, *view.index.files_in_folders_like(name)):
            rival = spelling(file, name)
            found[rival] = found.get(rival, True) and file in leaving
        return found

    waiting: defaultdict[str, list[NotePlan]] = defaultdict(list)

    def block(blocked: list[NotePlan]) -> None:
        while blocked:
            fate = blocked.pop()
            fate.conflict = "path_taken"
            if not fate.head.tombstone:
                for name in _names(fate.head.file):
                    blocked += waiting.pop(name, [])

    in_the_way: list[NotePlan] = []
    for fate in arriving:
        for name in _names(fate.file):
            for rival, leaves in rivals(name, name != fate.file).items():
                if rival == name or not stood_at(view, rival, fate.last_there):
                    (waiting[rival] if leaves else in_the_way).append(fate)
    block(in_the_way)
    block(list(_colliding(view, [fate for fate in arriving if fate.conflict != "path_taken"])))


def _names(file: str) -> list[str]:
    return [*folders_of(file), file]


def _colliding(view: View, arriving: list[NotePlan]) -> Iterator[NotePlan]:
    """Those that are in one another's way. Neither has the better claim."""
    wanted = Counter(fate.file for fate in arriving)
    alike: defaultdict[str, defaultdict[str, list[NotePlan]]] = defaultdict(lambda: defaultdict(list))
    for fate in arriving:
        if wanted[fate.file] > 1 or any(folder in wanted for folder in folders_of(fate.file)):
            yield fate
        for name in _names(fate.file):
            alike[folded(name)][name].append(fate)
    for spellings in alike.values():
        for one, other in combinations(spellings, 2):
            both = spellings[one] + spellings[other]
            moments = {NEWEST, *(fate.last_there for fate in both)}
            if not any(stood_at(view, one, entry) and stood_at(view, other, entry) for entry in moments):
                yield from both
