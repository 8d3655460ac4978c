"""What a source holds, whatever its form, and which of it belongs in a workspace."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from zipfile import ZipInfo

from notestore.errors import Exists, InvalidPath
from notestore.imports.report import Notice, Skipped, spelled
from notestore.paths import MARKDOWN, parse_name, printed
from notestore.paths import note_name as note_name
from notestore.settings import Settings

Form = Literal["file", "dot_files", "dot_folders", "links", "submodules", "special_files", "ignored"]
"""All but the first are left out, and counted under that name."""


class Entry(NamedTuple):
    name: str
    """As the source spells it. Bytes that are not UTF-8 are surrogates."""
    form: Form
    read: Callable[[int], bytes] = lambda limit: b""
    """Given the most bytes that it may hold. Raises a NotestoreError that names the cause."""
    oid: str | None = None
    """Git's id of the bytes, where the source knows it."""
    member: ZipInfo | None = None
    """Where it is in a zip."""


def as_seen(entry: Entry) -> Entry:
    """Mark a dot-file as one, and replace anything inside a dot-folder by that folder."""
    *folders, last = entry.name.split("/")
    if ".." in folders:
        return entry
    for depth, folder in enumerate(folders, 1):
        if is_hidden(folder):
            return Entry("/".join(folders[:depth]), "dot_folders")
    return Entry(entry.name, "dot_files") if entry.form == "file" and last.startswith(".") else entry


def is_hidden(folder: str) -> bool:
    # What macOS adds to a zip holds nothing but dot-files.
    return folder.startswith(".") or folder == "__MACOSX"


def file_for(name: str, folder: str, settings: Settings) -> str:
    if spelled(name) != name:
        raise InvalidPath("The name is not UTF-8.", hint="Rename it; convmv converts many names at once.")
    if name.startswith(("/", "../")) or "/../" in name:
        raise InvalidPath("The name leads out of the source.", hint="Give it a name inside the source.")
    name = note_name(name)
    return parse_name(f"{folder}/{name}" if folder else name, settings)


def precedence(entry: Entry) -> tuple[bool, bool, str]:
    """The sort key that decides which of several names, which stand for one file, is imported."""
    name = entry.name
    return note_name(name) != name, not unicodedata.is_normalized("NFC", name), name


@dataclass
class Selection:
    files: dict[str, Entry] = field(default_factory=dict)
    """By their file in the workspace."""
    left_out: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)
    problems: list[Skipped] = field(default_factory=list)


def select(entries: Iterable[Entry], folder: str, settings: Settings) -> Selection:
    selection = Selection()
    omitted: dict[str, Form] = {}
    for entry in sorted(map(as_seen, entries), key=precedence):
        if entry.form != "file":
            omitted[entry.name] = entry.form
            continue
        try:
            file = file_for(entry.name, folder, settings)
            if (first := selection.files.setdefault(file, entry)) is not entry:
                how = "" if note_name(first.name) == note_name(entry.name) else ", in its NFC spelling"
                raise Exists(
                    f"Another file is stored as {file}{how}.",
                    hint="Rename one of the two.",
                )
            if note_name(entry.name) != entry.name:
                selection.notices.append(Notice.of(entry.name, f"It is the note {printed(file)}."))
        except (InvalidPath, Exists) as error:
            selection.problems.append(Skipped.of(entry.name, error))
    selection.left_out.update(omitted.values())
    selection.notices += [
        Notice.of(name, "Left out, since its name starts with a dot.")
        for name, form in omitted.items()
        if form == "dot_files" and MARKDOWN.search(name)
    ]
    selection.notices += [
        Notice.of(name, "Left out, since git ignores it. --ignored takes it too.")
        for name, form in omitted.items()
        if form == "ignored"
    ]
    return selection
