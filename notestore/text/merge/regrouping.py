"""For the matching: which lines have another section only because a heading was added or removed.

`twin` leads from a node of either version to the same node in the other, as far as that is known.
"""

from collections.abc import Mapping

from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.sequences import unique_pairs

Twins = Mapping[Node, Node]


def splits(heading: Node, section: Node, twin: Twins) -> bool:
    """Whether a heading stands among the lines that a section of the other version begins with."""
    if not (heading.before and section.after) or heading.before not in twin or section.after not in twin:
        return False
    return twin[heading.before].section is section and twin[section.after].index < heading.index


def regrouped_lines(
    old: list[Node], new: list[Node], outlines: tuple[Outline, Outline], twin: Twins
) -> list[tuple[Node, Node]]:
    """Of lines without a twin, the equal ones that follow the same line, where one has a heading more."""
    if not old or not new:
        return []
    base = outlines[0]
    above: dict[Node, Node] = {}
    for outline in outlines:
        last = base.root
        for node in outline.lines:
            if node in twin:
                last = node if outline is base else twin[node]
            above[node] = last
    keys = ([(above[node], node.text) for node in each] for each in (old, new))
    pairs = ((old[at], new[to]) for at, to in unique_pairs(*keys))
    return [(one, other) for one, other in pairs if (one.section in twin) != (other.section in twin)]


def joined_sections(base: Outline, twin: Twins) -> dict[Node, list[Node]]:
    """For each section whose twin also has the lines of sections without a twin, the children of them all."""
    wholes: dict[Node, Node] = {}
    for node in base.lines:
        if (new := twin.get(node)) and node.kind is not Kind.HEADING:
            for one, other in ((node.section, new.section), (new.section, node.section)):
                if one not in twin and other in twin:
                    wholes.setdefault(one, twin[other])
    parts: dict[Node, list[Node]] = {}
    for part, whole in wholes.items():
        parts.setdefault(whole, list(whole.children)).extend(part.children)
    return {whole: sorted(set(each), key=lambda node: node.index) for whole, each in parts.items()}
