"""The rules that every pushed commit must meet, since each is kept and handed to later clones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from notestore.errors import InvalidPath
from notestore.git.layout import FIRST_FILES
from notestore.git.pack import blob_of
from notestore.paths import kind_of, parse_name
from notestore.push.quarantine import PushedCommit, Quarantine
from notestore.push.refusals import LISTED, Violation
from notestore.push.trees import FOLDER, Item, TreeListing, Walker, decoded
from notestore.settings import Settings

OURS = ".notestore/"
IGNORE_FILE = ".gitignore"
EXECUTABLE = b"100755"

_FILE_MODES = (b"100644", EXECUTABLE)
_LINK, _SUBMODULE = b"120000", b"160000"
_LONG_NAME = 4096
_ENOUGH = 1000
"""Problems, counting a file once for each commit that has it."""


def find_problems(
    quarantine: Quarantine, commits: Sequence[PushedCommit], settings: Settings
) -> list[Violation]:
    """One for each file at fault, stopping soon after there are more than a refusal lists."""
    problems: dict[str, Violation] = {}
    for problem in islice(_problems(quarantine, commits, settings), _ENOUGH):
        problems.setdefault(problem.file, problem)
        if len(problems) > LISTED:
            break
    return list(problems.values())


def _problems(
    quarantine: Quarantine, commits: Sequence[PushedCommit], settings: Settings
) -> Iterator[Violation]:
    walker = Walker(quarantine.objects.read, settings.max_push_files)
    trees = {commit.oid: commit.tree for commit in commits}
    files: list[tuple[str, str]] = []
    for commit in commits:
        for parent in set(commit.parents) - trees.keys():
            trees[parent] = quarantine.commit(parent).tree
        for folder in walker.walk(commit.tree, [trees[parent] for parent in commit.parents]):
            sound = []
            for item in folder.new:
                file = folder.prefix + item.name
                if problem := _name_problem(file, item, settings) or _mode_problem(file, item):
                    yield problem
                else:
                    sound.append(item)
            folder.new[:] = sound
            yield from _collisions(folder)
            files += [(folder.prefix + item.name, item.oid) for item in sound if item.mode != FOLDER]
    yield from _content_problems(quarantine, files, settings)


def _name_problem(file: str, item: Item, settings: Settings) -> Violation | None:
    if f"{file}/" == OURS and item.mode == FOLDER:
        return None
    if file == IGNORE_FILE:
        if item.oid == blob_of(FIRST_FILES[IGNORE_FILE]).oid:
            return None
        return Violation(file, "This file is the workspace's own.", "Put your patterns in .git/info/exclude.")
    if any("\udc80" <= character <= "\udcff" for character in item.name):
        return Violation(file, "The name is not UTF-8.", "Rename it.")
    if item.name.startswith("."):
        return Violation(file, "The name starts with a dot.", "Leave it out, or rename it.")
    try:
        parse_name(file.removeprefix(OURS), settings)
    except InvalidPath as error:
        return Violation(file, error.message, error.hint)
    return None


def _mode_problem(file: str, item: Item) -> Violation | None:
    if item.mode == _LINK:
        return Violation(file, "It is a symbolic link.", "Commit a copy of what it points to.")
    if item.mode == _SUBMODULE:
        return Violation(file, "It is a submodule.", "Commit its files, without their .git.")
    if item.mode != FOLDER and item.mode not in _FILE_MODES:
        return Violation(file, f"It has the mode {item.mode.decode()}.", "Add it again as a plain file.")
    return None


def _collisions(folder: TreeListing) -> Iterator[Violation]:
    unusual = [decoded(name) for name in folder.names if not name.isascii()]
    if not (respelled := [spelled for name in unusual if (spelled := _nfc(name)) != name]):
        return
    counts = Counter(respelled) + Counter(map(decoded, folder.names))
    for item in folder.new:
        if counts[_nfc(item.name)] > 1:
            yield Violation(
                folder.prefix + item.name,
                "Another name in its folder is the same after Unicode normalisation (NFC).",
                "Keep one of the two, or rename one.",
            )


def _nfc(name: str) -> str:
    """Normalising is slow on a long run of accents, and a name that long is refused anyway."""
    return normalize("NFC", name) if len(name) < _LONG_NAME else name


def _content_problems(
    quarantine: Quarantine, files: Sequence[tuple[str, str]], settings: Settings
) -> Iterator[Violation]:
    sizes = quarantine.sizes({oid for _, oid in files})
    text: set[str] = set()
    for file, oid in files:
        kind = kind_of(file)
        limit = settings.max_note_bytes if kind == "note" else settings.max_attachment_bytes
        if sizes[oid] > limit and file != IGNORE_FILE:
            cause = f"The {kind} is {sizes[oid]:,} bytes; the limit is {limit:,}."
            yield Violation(file, cause, "Split it, or leave it out.")
        elif kind == "note" and oid not in text:
            try:
                quarantine.objects.read(oid, sizes[oid]).decode()
            except UnicodeDecodeError as error:
                yield Violation(file, f"It is not UTF-8, at byte {error.start}.", "Save it as UTF-8.")
            else:
                text.add(oid)
