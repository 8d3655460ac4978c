"""Reading a query. Any text is one: what is not a word, a quote or a final * only separates words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.search.stems import accented_words, function_words, stems
from notestore.search.words import BREAK, fold, is_unspaced, token_width, tokens_of

MAX_WORDS = 64

_PIECE = re.compile(r'["“”„]([^"“”„]*)["“”„](\*?)|([^\s"“”„,、。]+)')
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_WEIGHT_OF_A_CHARACTER = 0.5
"""A Chinese character may be a word or half of one, so it counts alone as well as in its pairs."""


class Piece(NamedTuple):
    """Folded words that were typed together or in quotes."""

    words: list[str]
    quoted: bool
    prefix: bool
    """The last word may go on."""

    @property
    def tokens(self) -> tuple[list[str], bool]:
        """The tokens that stand in a row wherever a note holds the words, and whether the last may go on."""
        tokens = tokens_of(self.words).split()
        if not is_unspaced(tokens[-1]):
            return tokens, self.prefix
        # In a note, the last tokens take along characters that the query does not know.
        while len(tokens) > 1 and is_unspaced(tokens[-2]) and tokens[-2][1:] == tokens[-1]:
            tokens.pop()
        return tokens, len(tokens[-1]) < token_width(tokens[-1][0])


class Term(NamedTuple):
    """Any of some tokens, which are the forms of one word. In a phrase, the only token has spaces."""

    tokens: tuple[str, ...]
    prefix: bool = False
    weight: float = 1.0

    def expression(self, mark: str = "") -> str:
        """For FTS5. Tokens hold no quotes, so nothing in them is syntax."""
        star = "*" if self.prefix else ""
        return "(" + " OR ".join(f'"{mark}{token}"{star}' for token in self.tokens) + ")"

    def is_in(self, folded: str) -> bool:
        return next(self.places(folded), None) is not None

    def places(self, folded: str) -> Iterator[int]:
        """Its offsets in folded text."""
        padded = f" {folded} "
        for token in self.tokens:
            needle = f" {'  '.join(token) if is_unspaced(token) else token}{'' if self.prefix else ' '}"
            at = -1
            while (at := padded.find(needle, at + 1)) >= 0:
                yield at


class Query(NamedTuple):
    terms: list[Term]
    """In the order typed."""
    minor: list[Term]
    """Words such as "the" and "how". They find no note, and count only in a note's name."""
    phrases: list[Term]
    """What every result must have."""
    whole: list[Term]
    """What a note has if it has every word."""
    spelled: list[Term]
    """Each token only as it was typed."""


def split_query(text: str) -> list[Piece]:
    pieces = [
        Piece(words, bool(phrase), bool(star) or (phrase or bare).endswith("*"))
        for phrase, star, bare in _PIECE.findall(text)
        if (words := fold(phrase or bare).split())
    ]
    distinct = {tuple(piece.words) for piece in pieces}
    if sum(not is_unspaced(word) and word != BREAK for words in distinct for word in words) > MAX_WORDS:
        message = f"The query has over {MAX_WORDS} words."
        raise TooLarge(message, hint="Search for a few of its rarest words.", limit=MAX_WORDS)
    return pieces


def parse_query(
    text: str, language: str, forms_of: Callable[[str], Iterable[str]], filler: Set[str] = frozenset()
) -> Query:
    """`forms_of` gives the indexed words that have a stem. `filler` counts as little as "the" does."""
    pieces = split_query(text)
    forms: defaultdict[str, set[str]] = defaultdict(set)
    for stem, word in stems(
        {word for piece in pieces for word in piece.words} | accented_words(text), language
    ):
        forms[word].update((stem, *forms_of(stem)))
    terms: dict[Term, bool] = {}
    phrases, whole, spelled = [], [], []
    for piece in pieces:
        tokens, prefix = piece.tokens
        for at, token in enumerate(tokens, start=1):
            if prefix and at == len(tokens):
                term, minor = Term((token,), prefix=True), False
            elif piece.quoted:
                term, minor = Term((token,)), False
            else:
                term = Term(tuple(sorted({token, *forms[token]})))
                minor = token in function_words(language) or token in filler
            spelled.append(Term((token,), term.prefix))
            # A shorter token only repeats the end of the one before it.
            if token != BREAK and not (at > 1 and is_unspaced(token) and tokens[at - 2][1:] == token):
                terms[term] = terms.get(term, True) and minor
        whole.append(term if len(tokens) == 1 else Term((" ".join(tokens),), prefix))
        if piece.quoted:
            phrases.append(whole[-1])
    for character in (word for piece in pieces for word in piece.words if _HAN.match(word)):
        if Term((character,), prefix=True) not in terms:
            terms[Term((character,), prefix=True, weight=_WEIGHT_OF_A_CHARACTER)] = False
    major = [term for term, minor in terms.items() if not minor] or list(terms)
    return Query(major, [term for term in terms if term not in major], phrases, whole, spelled)


def all_of(terms: Iterable[Term], mark: str = "") -> str:
    return " AND ".join(dict.fromkeys(term.expression(mark) for term in terms))


def holds(words: list[str], terms: Iterable[Term]) -> bool:
    """Whether folded words have all the terms, as FTS5 would find."""
    tokens = f" {tokens_of(words)} "
    return all(
        any(f" {each}{'' if term.prefix else ' '}" in tokens for each in term.tokens) for term in terms
    )
