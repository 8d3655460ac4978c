"""Which notes of a rollback cannot go back to their paths."""

from collections import Counter, defaultdict
from functools import cache

from notestore.operations.rollback.fate import Fate
from notestore.paths import folders_of
from notestore.workspace.names import spelling, stood_at
from notestore.workspace.view import View


def mark_taken_paths(view: View, acting: list[Fate]) -> None:
    """A note that cannot arrive stays where it is, and so may be in the way of another in turn."""
    moving = [fate for fate in acting if fate.step.op != "update"]
    leaving = {fate.head.file for fate in moving if not fate.head.tombstone}
    arriving = [fate for fate in moving if fate.blob]
    wanted = Counter(fate.file for fate in arriving)

    @cache
    def rivals(name: str, is_folder: bool) -> dict[str, bool]:
        """What has this name in any case, and whether all of it is leaving."""
        if is_folder and view.index.has_folder(name):
            return {}
        files = [file for _, file in view.index.files_named_like(name)]
        found: dict[str, bool] = {}
        for file in (*files, *view.index.files_in_folders_like(name)):
            rival = spelling(file, name)
            found[rival] = found.get(rival, True) and file in leaving
        return found

    blocked = []
    waiting: defaultdict[str, list[Fate]] = defaultdict(list)
    for fate in arriving:
        folders = list(folders_of(fate.file))
        if wanted[fate.file] > 1 or any(folder in wanted for folder in folders):
            blocked.append(fate)
        for name in (*folders, fate.file):
            for rival, leaves in rivals(name, name != fate.file).items():
                if rival == name or not stood_at(view, rival, fate.last_there):
                    (waiting[rival] if leaves else blocked).append(fate)
    while blocked:
        fate = blocked.pop()
        fate.conflict = "path_taken"
        if not fate.head.tombstone:
            for name in (*folders_of(fate.head.file), fate.head.file):
                blocked += waiting.pop(name, [])
