"""What the pusher should know about a push that was accepted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from unicodedata import is_normalized

from notestore.change import Revision
from notestore.errors import Guardrail
from notestore.operations.move_effects import refuse_lifting_rules
from notestore.paths import folded, note_name, portable
from notestore.push.inspection import EXECUTABLE
from notestore.push.quarantine import Quarantine
from notestore.push.trees import FOLDER, TreeListing, Walker, decoded
from notestore.settings import Settings
from notestore.workspace.draft import Draft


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


def lifted_rules(draft: Draft, revisions: Sequence[Revision]) -> list[str]:
    """A push has no way to say `force`, so what a move would be refused for is only told."""
    try:
        refuse_lifting_rules(draft, [each for each in revisions if each.origin])
    except Guardrail as error:
        return [
            f"{rule}: its read-only rule does not follow the move, so write keys can change those notes now."
            for rule in error.details["rules"]
        ]
    return []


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
