"""Keeping a reply within what a model can take in."""

from collections.abc import Iterable
from typing import NamedTuple

from notestore.model import Model
from notestore.operations.models import Count, Positive
from notestore_api.text_form.framing import Body, Row


class Page(NamedTuple):
    parts: list[str]
    next_offset: int | None


class Window(Model):
    offset: Count = 0
    """To go on with a truncated reply: its nextOffset."""
    max_chars: Positive = 50_000
    """Where to cut a long reply."""

    def cut(self, parts: Iterable[str]) -> Page:
        """Count through the rows and the body. A row goes whole to the page on which it starts.

        The other lines say what the reply is about, so every page has them.
        """
        end = self.offset + self.max_chars
        kept: list[str] = []
        position, more = 0, False
        for part in parts:
            if isinstance(part, Body):
                if position < end:
                    kept.append(Body(part[max(self.offset - position, 0) : end - position]))
                position += len(part)
                more = more or position > end
            elif isinstance(part, Row):
                if self.offset <= position < end:
                    kept.append(part)
                more = more or position >= end
                position += len(part)
            else:
                kept.append(part)
        return Page(kept, end if more else None)
