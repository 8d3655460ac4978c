"""Reading a query. Any text is one: what is not a word, a quote or a final * only separates words."""

import re
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.search.words import fold

MAX_WORDS = 64

_PIECE = re.compile(r'["“”„]([^"“”„]*)["“”„](\*?)|([^\s"“”„,、。]+)')


class Term(NamedTuple):
    """Words that must stand together, in this order."""

    words: tuple[str, ...]
    prefix: bool
    """The last word may go on."""

    @property
    def expression(self) -> str:
        """For FTS5. Folded words hold no quotes, so nothing in them is syntax."""
        return f'"{" ".join(self.words)}"{"*" if self.prefix else ""}'

    @property
    def pattern(self) -> re.Pattern[str]:
        """For folded text. It starts with a literal, which `re` finds far faster than a look-behind."""
        first, *rest = map(re.escape, self.words)
        start = f"{first}(?<![^ ]{first})"
        return re.compile(" +".join([start, *rest]) + ("" if self.prefix else "(?![^ ])"))


def parse_query(query: str) -> list[Term]:
    """A note must hold every term."""
    terms: dict[Term, None] = {}
    for phrase, star, bare in _PIECE.findall(query):
        if words := fold(phrase or bare).split():
            terms[Term(tuple(words), bool(star) or (phrase or bare).endswith("*"))] = None
    if sum(len(term.words) for term in terms) > MAX_WORDS:
        message = f"The query has over {MAX_WORDS} words."
        raise TooLarge(message, hint="Search for a few of its rarest words.", limit=MAX_WORDS)
    return list(terms)
