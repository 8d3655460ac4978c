"""What the links of a page lead to, many at a time."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from notestore.index.snapshot import NEWEST
from notestore.links import keys
from notestore.links.resolver import Destination, Names, Resolver
from notestore.links.tables import LinkTables, catch_up, with_links
from notestore.model import Model
from notestore.operations.operation import action
from notestore.paths import Kind
from notestore.store import Access
from notestore.workspace.view import View


class Mention(Model):
    name: str
    wiki: bool
    """Written as [[name]], which is also looked for at the top, in any folder, and among aliases."""
    embed: bool = False
    """An image, which is also looked for at the top and in any folder."""


class Targets(Model):
    folder: str
    """Where the note that holds the links is."""
    mentions: list[Mention]


class Target(Model):
    path: str
    kind: Kind | Literal["folder", "missing"]


class Resolved(Model):
    items: list[Target | None]
    """Null for a link that leaves what the caller can see."""


@action("targets", "read")
def targets(request: Targets, access: Access) -> Resolved:
    """Find each link's note, attachment or folder."""
    mentions = [keys.Mention(each.name, each.wiki, each.embed) for each in request.mentions]

    sought: set[str] = set()

    def resolve(view: View, aliased: Callable[[str], list[str]]) -> list[Destination]:
        resolver = Resolver(Names(view, aliased), NEWEST)
        return [resolver.resolve(request.folder, mention) for mention in mentions]

    def no_alias(key: str) -> list[str]:
        sought.add(key)
        return []

    def with_aliases(view: View, tables: LinkTables) -> list[Destination]:
        return resolve(view, tables.aliased) if any(map(tables.aliased, sought)) else found

    found = access.read(lambda view: resolve(view, no_alias))
    # Only aliases need the link tables, and a page does not wait for those to be rebuilt.
    if sought and catch_up(access, wait=False):
        found = access.read(lambda view: with_links(view, partial(with_aliases, view)))
    return Resolved(
        items=[None if to.kind == "unseen" else Target(path=to.path, kind=to.kind) for to in found]
    )
