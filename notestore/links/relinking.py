"""Keeping every link pointing where it did, after the moves of one change."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from notestore.change import Revision
from notestore.errors import InvalidRequest, ReadOnly, TooLarge
from notestore.hints import Advice
from notestore.index.snapshot import NEWEST
from notestore.links.keys import Lookup, Mention, folder_of, name_key, path_key
from notestore.links.resolver import Destination, Names, Resolver
from notestore.links.tables import LinkTables, mention_of, with_links
from notestore.markdown.links import Link
from notestore.markdown.note import ParsedNote
from notestore.paths import folders_of, is_inside
from notestore.text.work_budget import OverBudget, budget
from notestore.workspace.draft import Draft
from notestore.workspace.rules import Step, may_write

# About a minute, during which the workspace's other writers wait.
_MOST_EFFORT = 30_000_000


@dataclass
class Moves:
    """Moves that follow each other in a change, with no other operation between them."""

    revisions: list[Revision] = field(default_factory=list)
    folders: list[tuple[str, str]] = field(default_factory=list)
    """The old and the new name of each folder that moved whole."""
    edited: set[str] = field(default_factory=set)
    """The notes whose move also gives them a new text."""


class Relinked(NamedTuple):
    revisions: list[Revision]
    broken: list[str]
    """The paths of the notes with a link that could not be kept right."""


Astray = list[tuple[Revision, dict[Mention, Destination]]]
"""The notes with links that have gone astray, and where each of those must lead."""


class _Respelling(NamedTuple):
    link: Link
    name: str | None
    """None if no name that this link can hold leads to its destination."""


def relink(draft: Draft, revisions: Sequence[Revision], moves: Sequence[Moves]) -> Relinked:
    """Edit the links that `moves` led astray. `revisions` are all that the change has made so far."""
    return relink_found(draft, lambda tables: _Planner(draft, tables, revisions, moves).plan())


def relink_found(draft: Draft, find: Callable[[LinkTables], Astray], *, refusing: bool = True) -> Relinked:
    """Without `refusing`, a link that cannot hold its new name leaves its note as broken."""
    try:
        with budget(_MOST_EFFORT):
            planned = with_links(draft, find)
    except OverBudget:
        hint = Advice.NO_RELINKING()
        raise TooLarge("The move would have to check too many links for one change.", hint=hint) from None
    relinked = Relinked([], [])
    resolver = Resolver(Names(draft, lambda alias: []), NEWEST)
    for head, wanted in planned:
        note = ParsedNote(draft.text(head))
        respellings = [
            _Respelling(link, _new_name(draft, resolver, link, folder_of(head.file), wanted[mention]))
            for link in note.links
            if (mention := mention_of(link)) in wanted
        ]
        if not may_write(draft, head.file):
            relinked.broken.append(head.path)
            continue
        if refusing and _respelled(note, respellings) is None:
            raise _cannot_hold(head, note, respellings, wanted)
        # A link in a read-only field must not keep those in the body from being mended.
        in_body = [each for each in respellings if each.link.start >= note.body_start]
        done: list[_Respelling] = []
        for attempt in (respellings, in_body):
            if attempt and (revision := _revised(draft, head, _respelled(note, attempt))):
                relinked.revisions.append(revision)
                done = attempt
                break
        if len(done) < len(respellings):
            relinked.broken.append(head.path)
    return relinked


def _respelled(note: ParsedNote, respellings: list[_Respelling]) -> str | None:
    """The note's new text. None if a link has no name, or it would be read as Markdown or YAML syntax."""
    pieces, at = [], 0
    for link, name in respellings:
        if name is None:
            return None
        pieces += [note.text[at : link.start], link.spell(name) or ""]
        at = link.end
    after = ParsedNote("".join(pieces) + note.text[at:])
    names = dict(respellings)
    if [link.name for link in after.links] != [names.get(link, link.name) for link in note.links]:
        return None
    in_fields = any(link.start < note.body_start for link in names)
    return None if in_fields and after.front_matter.error and not note.front_matter.error else after.text


def _cannot_hold(
    head: Revision, note: ParsedNote, respellings: list[_Respelling], wanted: dict[Mention, Destination]
) -> InvalidRequest:
    link, name = next((each for each in respellings if each.name is None), respellings[0])
    if name is None:
        path = wanted[mention_of(link)].path
        message = f"The link in {head.path} at line {note.line(link.start)} could not lead to {path}."
        hint = "Choose a path without #, [, ] and |, which [[…]] cannot hold. Or first change that link."
    else:
        message = f"In a link of {head.path}, the new name would be read as Markdown or YAML."
        hint = 'Choose a plainer name. Or, if the link is in front matter, first put it in quotes: "[[…]]".'
    return InvalidRequest(f"{message} Nothing was moved.", hint=hint, path=head.path)


def _revised(draft: Draft, head: Revision, text: str | None) -> Revision | None:
    """None if the caller may not write that text."""
    if text is None or len(data := text.encode()) > draft.settings.max_note_bytes:
        return None
    try:
        return draft.revise(Step(head, head.file, draft.stage(data)))
    except ReadOnly:
        return None


class _Planner:
    def __init__(
        self, draft: Draft, tables: LinkTables, revisions: Sequence[Revision], moves: Sequence[Moves]
    ) -> None:
        self._draft = draft
        self._tables = tables
        self._moves = moves
        self._names = Names(draft, tables.aliased, revisions)
        self._at = cache(partial(Resolver, self._names))
        self._mentions = cache(partial(_mentions_in, draft))
        self._rewritten = {each.note for each in revisions if each.op != "move"}
        self._rewritten.update(note for each in moves for note in each.edited)

    def plan(self) -> Astray:
        planned = []
        for file, suspects in sorted(self._suspects().items()):
            head = self._draft.find(file)
            wanted = {
                each: to for each in suspects if (to := self._lost_destination(head, each, suspects[each]))
            }
            if wanted:
                planned.append((head, wanted))
        return planned

    def _suspects(self) -> dict[str, dict[Mention, set[int]]]:
        """For each file, the links that may have changed their destination, and in which of the moves."""
        suspects: dict[str, dict[Mention, set[int]]] = defaultdict(lambda: defaultdict(set))
        moved_notes = {each.note for moves in self._moves for each in moves.revisions}
        heads = {note: head for note in moved_notes if (head := self._draft.index.head(note))}
        mentions = {note: set(self._tables.mentions_in(head)) for note, head in heads.items()}
        # The tables file a link by the folder where its note ends up, which a later move may decide.
        travelling: dict[str, set[tuple[str, Mention]]] = defaultdict(set)
        for moved in (each for moves in self._moves[1:] for each in moves.revisions):
            for mention in mentions[moved.note]:
                for key in mention.keys(folder_of(moved.origin or "")):
                    travelling[key].add((heads[moved.note].file, mention))
        for index, moves in enumerate(self._moves):
            for moved in moves.revisions:
                for mention in mentions[moved.note]:
                    suspects[heads[moved.note].file][mention].add(index)
            for lookup in self._lookups(moves, heads):
                filed = ((row.file, row.mention) for row in self._tables.linking(lookup))
                for file, mention in chain(travelling.get(lookup.key, ()), filed):
                    if self._draft.sees(file):
                        suspects[file][mention].add(index)
        return suspects

    def _lookups(self, moves: Moves, heads: dict[str, Revision]) -> Iterator[Lookup]:
        """For the links that led to what moved, and for those that its new names capture."""
        before, after = self._at(moves.revisions[0].entry - 1), self._at(moves.revisions[-1].entry)
        folders: set[str] = set()
        for moved in moves.revisions:
            yield from before.lookups(moved.origin or "", self._tables.aliases(heads[moved.note]))
            yield from after.lookups(moved.file, ())
            folders.update(folders_of(moved.origin or ""))
        for folder in folders:
            if _moved(folder, moves) != folder:
                yield from (Lookup(path_key(folder)), Lookup(name_key(folder)))

    def _lost_destination(self, head: Revision, mention: Mention, moves: set[int]) -> Destination | None:
        """Where a link must lead, if it no longer does."""
        now = self._at(NEWEST).resolve(folder_of(head.file), mention)
        for index in sorted(moves):
            first, last = self._moves[index].revisions[0].entry, self._moves[index].revisions[-1].entry
            # A link that a batch wrote after a move already speaks of the new names, unless it finds none.
            if now.kind != "missing" and not self._held(head, mention, first - 1):
                continue
            before, after = (self._names.file_of(head.note, each) or head.file for each in (first - 1, last))
            was = self._at(first - 1).resolve(folder_of(before), mention)
            became = self._at(last).resolve(folder_of(after), mention)
            if was.is_file:
                file = self._names.last_file(was.file, first - 1)
                kept = became.is_file and self._names.last_file(became.file, last) == file
                if kept and not _only_by_search(mention, was, became):
                    continue
                right = now.is_file and now.file == file and not _only_by_search(mention, was, now)
                return None if right or file is None else was._replace(file=file)
            place = was.file
            for later in self._moves[index:]:
                place = _moved(place, later)
            if was.kind == "missing":
                # It stays as it is, unless its note's move has made it find something else.
                strayed = now.is_file and not mention.searches and path_key(now.file) != path_key(place)
                if strayed and folder_of(before) != folder_of(after):
                    return was._replace(file=place)
            elif (was.file or was.kind == "folder") and (now.is_file or now.file != place):
                return was._replace(file=place)
        return None

    def _held(self, head: Revision, mention: Mention, entry: int) -> bool:
        """Whether a note had a link as of an entry."""
        if head.note not in self._rewritten or head.entry <= entry:
            return True
        return mention in self._mentions(self._draft.index.head(head.note, entry))


def _mentions_in(draft: Draft, revision: Revision | None) -> set[Mention]:
    return set(map(mention_of, ParsedNote(draft.text(revision)).links))


def _new_name(draft: Draft, resolver: Resolver, link: Link, folder: str, to: Destination) -> str | None:
    mention = mention_of(link)
    for name in _spellings(link, folder, to, sees_all=not draft.caller.folder):
        found = resolver.resolve(folder, mention._replace(name=name))
        if link.spell(name) and found.file == to.file and not _only_by_search(mention, to, found):
            return name
    return None


def _only_by_search(mention: Mention, was: Destination, now: Destination) -> bool:
    """Only our pages and Obsidian search for an image, so a path that worked everywhere stays a path."""
    return not mention.wiki and was.by_path and not now.by_path


def _moved(path: str, moves: Moves) -> str:
    for old, new in moves.folders:
        if is_inside(f"{path}/", old):
            path = new + path[len(old) :]
    return path


def _spellings(link: Link, folder: str, to: Destination, *, sees_all: bool) -> Iterator[str]:
    """Names for a destination, with those in the link's own style first."""
    paths = [to.file]
    if to.kind == "note":
        paths.insert(1 if link.name.lower().endswith(".md") else 0, to.file.removesuffix(".md"))
    slash = "/" if link.name.endswith("/") else ""
    for path in paths:
        relative = posixpath.relpath(f"/{path}", f"/{folder}") + slash
        if link.name.startswith("./") and not relative.startswith("."):
            relative = f"./{relative}"
        if link.name.startswith("/"):
            yield f"/{path}{slash if path else ''}"
        elif link.name.startswith(".") or (not link.wiki and to.by_path):
            yield relative
        elif "/" not in link.name and (sees_all or folder_of(path) == folder):
            # A short name might find another note first, outside what this caller sees.
            yield path.rpartition("/")[2]
        yield from (path, f"/{path}") if link.wiki else (relative,)
        if link.wiki:
            # A folder such as C# cannot stand in the link, but a shorter name may find the note.
            yield relative
            if sees_all:
                yield from (path.split("/", depth)[-1] for depth in range(1, path.count("/") + 1))
