"""The notes that a half-typed wiki link may mean."""

from typing import Annotated

from pydantic import Field

from notestore.index.name_search import paths_containing
from notestore.index.snapshot import NEWEST
from notestore.links.keys import Mention
from notestore.links.resolver import Names, Resolver
from notestore.model import Model
from notestore.operations.operation import query
from notestore.workspace.view import View

_OFFERED = 8
_ENDS_A_NAME = frozenset("#|[]")


class CompleteLink(Model):
    typed: Annotated[str, Field(max_length=200)]
    folder: str
    """Where the note that will hold the link is."""


class Completion(Model):
    path: str
    link: str
    """The shortest of the name, the path and the path from the top that leads to the note."""


class Completions(Model):
    items: list[Completion]


@query("complete_link")
def complete_link(request: CompleteLink, view: View) -> Completions:
    """Find notes by a part of their path, and say how to link to each."""
    resolver = Resolver(Names(view, lambda _: []), NEWEST)
    items = []
    for path in paths_containing(view.index, request.typed, view.caller.folder, _OFFERED):
        for link in (path.rpartition("/")[2], path, f"/{path}"):
            leads_to = resolver.resolve(request.folder, Mention(link, True, False))
            if (leads_to.kind, leads_to.path) == ("note", path) and _ENDS_A_NAME.isdisjoint(link):
                items.append(Completion(path=path, link=link))
                break
    return Completions(items=items)
