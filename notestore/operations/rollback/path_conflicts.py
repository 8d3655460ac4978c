"""Which notes of a rollback cannot go back to their paths.

Names that differ only by case clash too, unless they stood side by side before, as imported ones may.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations

from notestore.change import Revision
from notestore.index.snapshot import NEWEST
from notestore.operations.rollback.note_plan import NotePlan
from notestore.paths import folded, folders_of, spelling
from notestore.workspace.names import stood_at
from notestore.workspace.view import View


def blocked_notes(view: View, acting: list[NotePlan]) -> dict[NotePlan, Revision | None]:
    """The plans whose path is taken, each with the note in its way, unless two plans want one path.

    A note that cannot arrive stays where it is, and so may be in the way of another in turn.
    """
    moving = [note for note in acting if note.step.op != "update"]
    leaving = {note.head.file for note in moving if not note.head.tombstone}
    arriving = [note for note in moving if note.blob]

    @cache
    def rivals(name: str, is_folder: bool) -> dict[str, str | None]:
        """Each spelling that this name has now, with a file under it that is not leaving, if any."""
        if is_folder and view.index.has_folder(name):
            return {}
        files = [file for _, file in view.index.files_named_like(name)]
        found: dict[str, str | None] = {}
        for file in (*files, *view.index.files_in_folders_like(name)):
            rival = spelling(file, name)
            found[rival] = found.get(rival) or (None if file in leaving else file)
        return found

    blocked: dict[NotePlan, Revision | None] = {}
    waiting: defaultdict[str, list[NotePlan]] = defaultdict(list)

    def block(stuck: list[tuple[NotePlan, Revision | None]]) -> None:
        while stuck:
            note, in_the_way = stuck.pop()
            blocked.setdefault(note, in_the_way)
            if not note.head.tombstone:
                for name in _names(note.head.file):
                    stuck += ((behind, note.head) for behind in waiting.pop(name, []))

    taken = []
    for note in arriving:
        for name in _names(note.file):
            for rival, staying in rivals(name, name != note.file).items():
                if rival != name and stood_at(view, rival, note.last_there):
                    continue
                if staying:
                    taken.append((note, view.index.at_file(staying)))
                else:
                    waiting[rival].append(note)
    block(taken)
    block([(note, None) for note in _colliding(view, [note for note in arriving if note not in blocked])])
    return blocked


def _names(file: str) -> list[str]:
    return [*folders_of(file), file]


def _colliding(view: View, arriving: list[NotePlan]) -> Iterator[NotePlan]:
    """The plans that want paths which exclude each other. Neither gets its path."""
    wanted = Counter(note.file for note in arriving)
    alike: defaultdict[str, defaultdict[str, list[NotePlan]]] = defaultdict(lambda: defaultdict(list))
    for note in arriving:
        if wanted[note.file] > 1 or any(folder in wanted for folder in folders_of(note.file)):
            yield note
        for name in _names(note.file):
            alike[folded(name)][name].append(note)
    for spellings in alike.values():
        for one, other in combinations(spellings, 2):
            both = spellings[one] + spellings[other]
            moments = {NEWEST, *(note.last_there for note in both)}
            if not any(stood_at(view, one, entry) and stood_at(view, other, entry) for entry in moments):
                yield from both
