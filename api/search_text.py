"""The text form of a search. Importing this module registers it."""

from collections.abc import Iterator

from api.text_form import lines
from notestore.operations.search import Matches


@lines.register
def _matches(reply: Matches) -> Iterator[str]:
    yield f"matches {len(reply.items)}"
    for item in reply.items:
        yield f"item {item.id} rev {item.revision} path {item.path}"
        yield f"snippet {item.snippet}"
