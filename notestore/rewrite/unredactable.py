"""The places outside a history that hold text, and that a redaction cannot change."""

from collections.abc import Iterator
from typing import NamedTuple

from notestore.control.audit import Audit
from notestore.control.members import Members
from notestore.control.sources import Sources
from notestore.control.webhooks import Webhooks
from notestore.control.workspaces import WorkspaceRecord
from notestore.rewrite.redaction_edits import would_remain
from notestore.rewrite.secret import Secret
from notestore.store import Store


class _Place(NamedTuple):
    name: str
    texts: list[str | None]
    hint: str
    details: dict[str, str]
    credentials: tuple[str | None, ...] = ()
    """The operator's, which a master key must not be able to spell out a letter at a time."""


def require_nowhere_else(secret: Secret, store: Store, record: WorkspaceRecord) -> None:
    for place in _places(store, record):
        in_text = any(text and secret.is_in(text.encode()) for text in place.texts)
        if in_text or any(each and secret.is_whole_part_of(each) for each in place.credentials):
            raise would_remain(place.name, place.hint, **place.details)


def _places(store: Store, record: WorkspaceRecord) -> Iterator[_Place]:
    for key in store.keys.of(record.id):
        yield _Place(
            f"the label, owner or paths of the {key.kind} {key.prefix}",
            [key.label, key.owner, key.folder, *(key.write_paths or ())],
            "Keys keep their names for good. Redact a longer text that is not part of one.",
            {"prefix": key.prefix},
        )
    for member in Members(store.control).of(record.id):
        hint = "Remove the member first."
        yield _Place(f"the address of the member {member.id}", [member.email], hint, {"member": member.id})
    yield _Place(
        "a name in the audit list",
        [*Audit(store.control, record.id).labels()],
        "The list keeps its names for good. Redact a longer text that is not part of one.",
        {},
    )
    rules = record.settings.read_only_paths + record.settings.read_only_fields
    yield _Place("the read-only settings", [*rules], "Take it out of them first.", {})
    for source in Sources(store.control).of(record.id):
        yield _Place(
            f"the settings or the last report of the source {source.name}",
            [source.name, source.folder, source.branch, source.problems, source.error],
            f"The operator runs notestore source remove {source.name}, and can add it again without it.",
            {"source": source.name},
            (source.url, source.user, source.password, source.secret),
        )
    for hook in Webhooks(store.control).of(record.id):
        yield _Place(
            f"the address, folder or last error of the webhook {hook.id}",
            [hook.folder, hook.error],
            f"The operator runs notestore webhook remove {hook.id}, and can add it again without it.",
            {"webhook": hook.id},
            (hook.url,),
        )
