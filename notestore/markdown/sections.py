"""A note's sections, and finding one by the name that a caller or a link gives it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

_SEPARATOR = " > "
_SIGNS = re.compile(r"(#{1,6})[ \t]*(.*)", re.DOTALL)


@dataclass(slots=True, eq=False)
class Section:
    """A heading and all that follows it, up to the next heading of the same or a higher level."""

    heading: str
    """As it is written, without its # signs."""
    title: str
    """The heading as plain text."""
    level: int
    line: int
    start: int
    body: int
    """The offset of the line after the heading."""
    end: int
    parent: "Section | None"

    @property
    def trail(self) -> "list[Section]":
        """The sections that it stands in, outermost first, and then itself."""
        return [*self.parent.trail, self] if self.parent else [self]


def slug(heading: str) -> str:
    """The name that code hosts give a heading, so that links written for them work."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def unique_names(sections: Sequence[Section]) -> list[str]:
    """For each section, the shortest name that `matching` finds it alone by, if there is one."""
    choices = [list(_names(section)) for section in sections]
    uses = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-2]) for names in choices]


def _names(section: Section) -> Iterator[str]:
    headings = [_exact(each.heading) for each in section.trail]
    for first in reversed(range(len(headings))):
        yield _SEPARATOR.join(headings[first:])
    yield f"{'#' * section.level} {headings[-1]}"


def matching(sections: Sequence[Section], name: str) -> list[Section]:
    """The sections that `Heading`, `## Heading` or `Parent > Child` names, by the strictest reading."""
    name = _exact(name)
    if found := [each for each in sections if name in _names(each)]:
        return found
    for form in (_exact, _caseless, _words):
        for parts in ([name], name.split(_SEPARATOR)):
            signed = [_SIGNS.fullmatch(part) for part in parts]
            bare = [form(signs[2] if signs else part) for part, signs in zip(parts, signed, strict=True)]
            found = _under(sections, bare, form)
            if found := [each for each in found if _has_signs(each, name)] if form is _words else found:
                level = len(signed[-1][1]) if signed[-1] else 0
                return [each for each in found if each.level == level] or found
    return []


def at_anchor(sections: Sequence[Section], anchor: str) -> Section | None:
    """The first section that a link's `Heading`, `A#B` or `a-slug` leads to."""
    parts = [part for part in anchor.split("#") if part.strip()]
    for form in (_exact, slug, _words):
        if parts and (found := _under(sections, [form(part) for part in parts], form)):
            return found[0]
    # A page numbers the headings that repeat: notes, notes-1, notes-2.
    if numbered := re.fullmatch(r"(.+)-([0-9]{1,6})", anchor):
        return next(iter(_under(sections, [slug(numbered[1])], slug)[int(numbered[2]) :]), None)
    return None


def _under(sections: Sequence[Section], parts: list[str], form: Callable[[str], str]) -> list[Section]:
    """The sections called by the last part that stand, at any depth, under those called by the others."""
    if not all(parts):
        return []
    forms = {each: (form(each.heading), form(each.title)) for each in sections}

    def fits(section: Section) -> bool:
        above = iter(section.trail[:-1])
        return all(any(part in forms[each] for each in above) for part in parts[:-1])

    return [each for each in sections if parts[-1] in forms[each] and fits(each)]


def _exact(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _caseless(text: str) -> str:
    return _exact(text).casefold()


def _words(text: str) -> str:
    """Without emoji and punctuation, except the signs that tell C, C++ and C# apart."""
    kept = (each if each.isalnum() or each in "+#" or _is_mark(each) else " " for each in _caseless(text))
    return " ".join(re.findall(r"[^ +#]+[+#]*", "".join(kept)))


def _is_mark(character: str) -> bool:
    """Such as a vowel of Hindi or Thai. The selectors that follow emoji are none."""
    return unicodedata.category(character) in ("Mn", "Mc") and not "\ufe00" <= character <= "\ufe0f"


def _has_signs(section: Section, name: str) -> bool:
    """A name may leave a heading's signs out, but ❌ Tasks is not ✅ Tasks, and 1-2 is not 1.2."""
    headings = " ".join(each.heading for each in section.trail)
    emoji = (each for each in name if unicodedata.category(each) == "So")
    return all(sign in headings for sign in {*emoji, *re.findall(r"[0-9][^\w\s][0-9]", name)})
