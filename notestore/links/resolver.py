"""Where a link leads. Only what the caller can see is ever found."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

from notestore.change import Revision
from notestore.index.browsing import files_called
from notestore.links.keys import Lookup, Mention, name_key, path_key
from notestore.paths import Kind, folded, folders_of, kind_of, note_name, printed
from notestore.text.work_budget import spend
from notestore.workspace.view import View

_EFFORT_OF_A_LINK = 25


class Destination(NamedTuple):
    kind: Kind | Literal["folder", "missing", "unseen"]
    """An unseen one lies outside the caller's folder, and may or may not exist."""
    file: str
    """Or the folder; or the path that was tried first, which is empty if that is above the workspace."""
    by_path: bool = True
    """False if it was found by a search of names or aliases."""

    @property
    def path(self) -> str:
        return self.file if self.kind == "folder" else printed(self.file)

    @property
    def is_file(self) -> bool:
        return self.kind in ("note", "attachment")


class Names:
    """The files that a view's caller sees, by name: as they are, or at any entry of a change under way."""

    def __init__(
        self,
        view: View,
        aliased: Callable[[str], list[str]],
        revisions: Sequence[Revision] = (),
        *,
        planned: bool = False,
    ) -> None:
        """`planned` revisions are ones that the view does not show yet."""
        self.view = view
        self._aliased = cache(aliased)
        self._like = cache(lambda file: [each for _, each in view.index.files_named_like(file)])
        self._called = cache(lambda name: files_called(view.index, name))
        self._stays: dict[str, list[tuple[int, str | None]]] = {}
        """For each note in the change: where it stood from which entry on, with None for nowhere."""
        for each in revisions:
            if each.note not in self._stays:
                before = view.index.previous(each)
                self._stays[each.note] = [(0, before.file if before and not before.tombstone else None)]
            if (file := None if each.tombstone else each.file) != self._stays[each.note][-1][1]:
                self._stays[each.note].append((each.entry, file))
        self._changed_files = {stays[0 if planned else -1][1] for stays in self._stays.values()}
        self._visitors: dict[str, set[str]] = defaultdict(set)
        """Those notes, under each name and path that they have had, and each `folder/` they have been in."""
        for note, stays in self._stays.items():
            for file in filter(None, (file for _, file in stays)):
                folders = (f"{folder}/" for folder in folders_of(file))
                for key in (folded(f"/{file}"), folded(file.rpartition("/")[2]), *folders):
                    self._visitors[key].add(note)

    def like(self, file: str, entry: int) -> list[str]:
        """The files that are `file` in any case."""
        key = folded(f"/{file}")
        return sorted(each for each in self._as_of(self._like(file), key, entry) if folded(f"/{each}") == key)

    def called(self, name: str, entry: int) -> list[str]:
        """The files in any folder whose own name is this folded one."""
        return list(self._as_of(self._called(name), name, entry))

    def aliased(self, key: str, entry: int) -> list[str]:
        files = (self.file_of(note, entry) for note in self._aliased(key))
        return [file for file in files if file and self.view.sees(file)]

    def has_folder(self, folder: str, entry: int) -> bool:
        if not (visitors := self._visitors.get(f"{folder}/")):
            return self.view.index.has_folder(folder)
        return any((self.file_of(note, entry) or "").startswith(f"{folder}/") for note in visitors) or any(
            head.note not in self._stays for head in self.view.index.descendants(folder)
        )

    def file_of(self, note: str, entry: int) -> str | None:
        if note in self._stays:
            return next(file for since, file in reversed(self._stays[note]) if since <= entry)
        head = self.view.index.head(note)
        return head.file if head and not head.tombstone else None

    def last_file(self, file: str, entry: int) -> str | None:
        """Where the note that stood at a file as of an entry is now. None if it has been deleted."""
        visitors = self._visitors.get(folded(f"/{file}"), ())
        note = next((each for each in visitors if self.file_of(each, entry) == file), None)
        return self._stays[note][-1][1] if note else file

    def _as_of(self, now: Iterable[str], key: str, entry: int) -> Iterator[str]:
        files = {file for file in now if file not in self._changed_files}
        files.update(filter(None, (self.file_of(note, entry) for note in self._visitors.get(key, ()))))
        return filter(self.view.sees, files)


class Resolver:
    """Resolves links among the names as of one entry. Case counts only where it tells two files apart."""

    def __init__(self, names: Names, entry: int) -> None:
        self._names = names
        self._view = names.view
        self._entry = entry
        # Caching a method would make a cycle, and leave all of this to a long pause of the collector.
        self._resolved: dict[tuple[str, Mention], Destination] = {}
        self._endings = cache(partial(_files_by_ending, names, entry))

    def resolve(self, folder: str, mention: Mention) -> Destination:
        if (found := self._resolved.get((folder, mention))) is None:
            found = self._resolved[folder, mention] = self._resolve(folder, mention)
        return found

    def lookups(self, file: str, aliases: Iterable[str]) -> Iterator[Lookup]:
        """Where the link tables have all the links that can lead to a file."""
        yield from map(Lookup, (path_key(file), *aliases))
        ending, namesakes = folded(file), self._endings(folded(file.rpartition("/")[2]))
        while ending:
            # Of a thousand notes called index, only one is found by that name from other folders.
            files = namesakes.get(ending, [""])
            if folded(files[0]) == folded(file):
                nearer = (each for each in files if folded(each) not in (ending, folded(file)))
                yield Lookup(
                    name_key(ending), {each.rsplit("/", ending.count("/") + 1)[0] for each in nearer}
                )
            ending = ending.partition("/")[2]

    def _resolve(self, folder: str, mention: Mention) -> Destination:
        spend(_EFFORT_OF_A_LINK)
        if len(mention.name) > self._view.settings.max_path_bytes:
            return Destination("unseen", "")
        tried = mention.places(folder)
        places = [place for place in tried if self._view.sees(f"{place}/")]
        for place in places:
            for file in dict.fromkeys((f"{place}.md", place, note_name(place))):
                if like := self._names.like(file, self._entry):
                    by_path = mention.wiki or place == tried[0]
                    return Destination(kind_of(file := file if file in like else like[0]), file, by_path)
        if mention.searches and (found := self._search(mention)):
            return Destination(kind_of(found), found, by_path=False)
        if not places:
            return Destination("unseen", tried[0] if tried else "")
        return Destination(
            "folder" if self._names.has_folder(places[0], self._entry) else "missing", places[0]
        )

    def _search(self, mention: Mention) -> str | None:
        for ending in map(
            folded, dict.fromkeys((f"{mention.name}.md", mention.name, note_name(mention.name)))
        ):
            if files := self._endings(ending.rpartition("/")[2]).get(ending):
                return files[0]
        aliased = self._names.aliased(name_key(mention.name), self._entry) if mention.wiki else []
        return min(aliased, key=_least_deep, default=None)


def _least_deep(file: str) -> tuple[int, str]:
    return file.count("/"), file


def _files_by_ending(names: Names, entry: int, name: str) -> dict[str, list[str]]:
    """The files of one name, least deep first, under each of `name`, `folder/name` and so on."""
    found: dict[str, list[str]] = {}
    for file in sorted(names.called(name, entry), key=_least_deep):
        ending = folded(file)
        while ending:
            found.setdefault(ending, []).append(file)
            ending = ending.partition("/")[2]
    spend(len(found))
    return found
