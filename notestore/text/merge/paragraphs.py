"""Matching the lines of three versions, where a paragraph may have been wrapped anew."""

from notestore.text.merge.items import BASE
from notestore.text.merge.matching import Matching
from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.words import is_rewrapped


def match_lines(pieces: list[list[str]]) -> tuple[Matching, Matching]:
    """Identify the lines. A paragraph that both sides edited and one wrapped anew counts as one line."""
    outlines = base, ours, theirs = [Outline(each) for each in pieces]
    matchings = Matching(base, ours), Matching(base, theirs)
    paragraphs = [_paragraphs(outline) for outline in outlines]
    by_words = [_by_words(each) for each in paragraphs]
    joined: list[dict[Node, list[Node]]] = [{}, {}, {}]
    for first, lines in paragraphs[BASE].items():
        if first is not lines[0]:
            continue
        found, words = [lines], _words(lines)
        for matching, own, same in zip(matchings, paragraphs[1:], by_words[1:], strict=True):
            twins = (matching.twin.get(line) for line in lines)
            # Wrapping anew can make a short line that another paragraph had, and so mislead the matching.
            whole = by_words[BASE][words] and same.get(words)
            found.append(whole or next((own[twin] for twin in twins if twin in own), []))
        old, one, other = ([line.text for line in each] for each in found)
        if one and other and one != old != other and (is_rewrapped(old, one) or is_rewrapped(old, other)):
            for chosen, each in zip(joined, found, strict=True):
                chosen[each[0]] = each
    if not joined[BASE]:
        return matchings
    base, ours, theirs = map(Outline, map(Outline.pieces, outlines, joined))
    return Matching(base, ours), Matching(base, theirs)


def _by_words(paragraphs: dict[Node, list[Node]]) -> dict[str, list[Node]]:
    """Equal paragraphs have an empty list."""
    found: dict[str, list[Node]] = {}
    for first, lines in paragraphs.items():
        if first is lines[0]:
            words = _words(lines)
            found[words] = [] if words in found else lines
    return found


def _words(lines: list[Node]) -> str:
    return "".join(word for line in lines for word in line.text.split())


def _paragraphs(outline: Outline) -> dict[Node, list[Node]]:
    found: dict[Node, list[Node]] = {}
    for node in outline.lines:
        if node.kind is Kind.PROSE and not node.gap and node.before in found:
            found[node] = found[node.before]
            found[node].append(node)
        elif node.kind in (Kind.PROSE, Kind.ITEM):
            found[node] = [node]
    return found
