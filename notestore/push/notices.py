"""What the pusher should know about a push that was accepted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from unicodedata import is_normalized

from notestore.imports.entries import note_name
from notestore.paths import folded, portable
from notestore.push.inspection import EXECUTABLE
from notestore.push.quarantine import Quarantine
from notestore.push.trees import FOLDER, TreeListing, Walker, decoded
from notestore.settings import Settings


def find_notices(
    quarantine: Quarantine, base: str, pushed: str, ignored: Sequence[str], settings: Settings
) -> list[str]:
    walker = Walker(quarantine.objects.read, settings.max_push_files)
    own = sorted({file.partition("/")[0] for file in ignored})
    notices = [f"{name}: kept as it was, since it is the workspace's own." for name in own]
    for folder in walker.walk(quarantine.commit(pushed).tree, [quarantine.commit(base).tree]):
        folder.new[:] = [item for item in folder.new if not item.name.startswith(".")]
        notices += _about(folder)
    return notices


def _about(folder: TreeListing) -> Iterator[str]:
    alike = Counter(folded(decoded(name)) for name in folder.names)
    for item in folder.new:
        file = folder.prefix + item.name
        if not is_normalized("NFC", item.name):
            yield f"{file}: stored under its composed (NFC) spelling."
        if item.mode != FOLDER and (name := note_name(item.name)) != item.name:
            yield f"{file}: stored as an attachment. To make it a note, rename it to {name}."
        if item.mode == EXECUTABLE:
            yield f"{file}: stored without its executable bit."
        if portable(item.name) != item.name:
            yield f"{file}: kept, but Windows cannot check it out. It could be {portable(item.name)}."
        if alike[folded(item.name)] > 1:
            yield f"{file}: kept, but another name differs only by case, and some disks cannot hold both."
