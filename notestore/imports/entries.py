"""What a source holds, whatever its form, and which of it belongs in a workspace."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from notestore.errors import Exists, InvalidPath
from notestore.imports.report import Notice, Skipped, spelled
from notestore.paths import parse_name
from notestore.settings import Settings

Form = Literal["file", "dot_files", "dot_folders", "links", "submodules", "special_files"]
"""All but the first are left out, and counted under that name."""


class Entry(NamedTuple):
    name: str
    """As the source spells it. Bytes that are not UTF-8 are surrogates."""
    form: Form
    read: Callable[[int], bytes] = lambda limit: b""
    """Given the most bytes that it may hold. Raises a NotestoreError that names the cause."""
    oid: str | None = None
    """Git's id of the bytes, where the source knows it."""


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
    return parse_name(f"{folder}/{name}" if folder else name, settings)


def precedence(entry: Entry) -> tuple[bool, str]:
    """The sort key that decides which of several names, equal under NFC, is imported."""
    return not unicodedata.is_normalized("NFC", entry.name), entry.name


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
            if selection.files.setdefault(file, entry) is not entry:
                raise Exists(
                    "Another file has the same name, once accents are spelled in one way (NFC).",
                    hint="Rename one of the two.",
                )
        except (InvalidPath, Exists) as error:
            selection.problems.append(Skipped.of(entry.name, error))
    selection.left_out.update(omitted.values())
    selection.notices += [
        Notice.of(name, "Left out, since its name starts with a dot.")
        for name, form in omitted.items()
        if form == "dot_files" and name.endswith(".md")
    ]
    return selection
