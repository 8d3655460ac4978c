"""The line of plain text that a result shows."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import islice

from notestore.change import one_line
from notestore.markdown import front_matter
from notestore.markdown.note import ParsedNote
from notestore.search.passages import Passage, plain_text
from notestore.search.query import Term, split_query
from notestore.search.stems import accented_words, function_words, stems
from notestore.search.words import UNSPACED, compose, fold, is_unspaced

LENGTH = 300

_BEFORE = 60
_PLACES = 8
_READ_WHOLE = 20_000
_LONGEST_PASSAGE = 8192
_SENTENCE_END = re.compile(r"[.!?:] |[。！？]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}](?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])*")


def passage_snippet(text: str, passage: Passage, weights: Mapping[Term, float]) -> str:
    """From the passage, or from the front matter if only that has words of the query."""
    end = min(passage.end, passage.start + _LONGEST_PASSAGE)
    if len(text) <= _READ_WHOLE:
        # What follows the passage matters only if it defines links.
        note, start = ParsedNote(text if "]:" in text else text[:end]), passage.start
    else:
        # Reading all of a long note would only serve to resolve the passage's reference links.
        note, start = ParsedNote(("~" * 80 if passage.in_code else "") + "\n" + text[passage.start : end]), 0
        end = len(note.text)
    plain = plain_text(note, start, end) or note.plain(start, end)
    if (body := front_matter.body_start(text)) > 1 and not weight_in(note.text[start:end], weights):
        matter = "\n".join(text[: min(body, _LONGEST_PASSAGE)].splitlines()[1:-1])
        if weight_in(matter, weights):
            return snippet(matter, weights)
    line = snippet(plain, weights)
    before = "…" if _cuts_a_sentence(text, passage.start) and not line.startswith("…") else ""
    return before + line + ("…" if _cuts_a_sentence(text, passage.end) and not line.endswith("…") else "")


def _cuts_a_sentence(text: str, at: int) -> bool:
    return 1 < at < len(text) and text[at - 1] not in "\r\n" and not _SENTENCE_END.search(text, at - 2, at)


def weight_in(text: str, weights: Mapping[Term, float]) -> float:
    """The sum for the terms that a text has."""
    folded = fold(text)
    return sum(weight for term, weight in weights.items() if term.is_in(folded))


def snippet(plain: str, weights: Mapping[Term, float]) -> str:
    """Plain text as one line, cut to the stretch that has most of the query."""
    line = " ".join(one_line(compose(plain)).split())
    return line if len(line) <= LENGTH else _around(line, _best_place(line, weights))


def _best_place(line: str, weights: Mapping[Term, float]) -> int:
    folded = fold(line)
    places = sorted((at, term) for term in weights for at in islice(term.places(folded), _PLACES))
    starts = [at for at, _ in places]
    reach = (LENGTH - _BEFORE) * len(folded) // len(line)

    def worth(first: int) -> float:
        near = {term for _, term in places[first : bisect_right(starts, starts[first] + reach)]}
        return round(sum(weights[term] for term in near), 6)

    if not places:
        return 0
    best = starts[max(range(len(places)), key=worth)]
    if len(folded) == len(line) and line.isascii():
        return best
    return bisect_right(range(len(line)), best, key=lambda end: len(fold(line[: end + 1])))


def _around(line: str, at: int) -> str:
    start = max(0, min(at - _BEFORE, len(line) - LENGTH))
    if start and (sentence := _SENTENCE_END.search(line, start, at)):
        start = sentence.end()
    elif start and (space := line.find(" ", start, at)) != -1:
        start = space + 1
    end = start + LENGTH
    if end < len(line) and (space := line.rfind(" ", end - _BEFORE // 2, end)) != -1:
        end = space
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def marked(text: str, q: str, language: str) -> Iterator[tuple[str, bool]]:
    """A short text in parts, with whether each is a word of the query or a form of one."""
    pieces = split_query(q)
    typed = {word for piece in pieces for word in piece.words}
    words = (typed - function_words(language)) or typed
    wanted = {stem for stem, word in stems(words | accented_words(q), language) if word in words}
    prefixes = tuple(piece.words[-1] for piece in pieces if piece.prefix and not is_unspaced(piece.words[-1]))
    shown = 0
    for found in _WORD.finditer(text):
        word = fold(found[0]).strip()
        forms = stems({word, *accented_words(found[0])}, language)
        if word in words or word.startswith(prefixes) or any(stem in wanted for stem, _ in forms):
            yield from ((text[shown : found.start()], False), (found[0], True))
            shown = found.end()
    yield text[shown:], False
