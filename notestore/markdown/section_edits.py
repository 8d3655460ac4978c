"""Choosing a section by name, and changing what stands under its heading."""

import re

from notestore.change import fitted
from notestore.errors import InvalidRequest
from notestore.markdown.note import ParsedNote
from notestore.markdown.sections import Section, matching, unique_names
from notestore.text.lines import is_open, line_end, with_line_ends

_HEADINGS_LISTED = 100
_HEADINGS_IN_A_HINT = 20
_UNDERLINE = re.compile(r" {0,3}(?:-+|=+)[ \t\r]*+$", re.MULTILINE)
_BLANK_LINES = re.compile(r"(?:[ \t]*+\r?\n)*+")


def find_section(note: ParsedNote, name: str) -> Section:
    found = matching(note.sections, name)
    if len(found) == 1:
        return found[0]
    raise no_such_section(note, name, found)


def no_such_section(note: ParsedNote, name: str, found: list[Section]) -> InvalidRequest:
    """The refusal of a name that fits no section, or the several that were `found`."""
    names = dict(zip(note.sections, unique_names(note.sections), strict=True))
    offered = [fitted(names[each], 200) for each in (found or note.sections)[:_HEADINGS_IN_A_HINT]]
    if found:
        lines = ", ".join(str(each.line) for each in found[:_HEADINGS_IN_A_HINT])
        message = f"The heading {fitted(name, 200)} stands in the note {len(found)} times, at lines {lines}."
    else:
        message = f"The note has no heading {fitted(name, 200)}."
    if not offered:
        hint = "It has no headings. Leave out section."
    elif found and len(set(offered)) < len(offered):
        hint = "Read the note by offset, and change it with expect and replace."
    else:
        hint = f"Give one of these as section: {'; '.join(offered)}"
    headings = [fitted(each, 200) for each in list(names.values())[:_HEADINGS_LISTED]]
    return InvalidRequest(message, hint=hint, matches=len(found), headings=headings)


def replace_section(note: ParsedNote, section: Section, new: str) -> str:
    """The blank lines around the old text stay, unless the new text brings its own."""
    old_lead, _, old_trail = _framed(note.text[section.body : section.end])
    lead, content, trail = _framed(_without_heading(note, section, new))
    _refuse_other_sections(note, section, content)
    body = (lead or old_lead) + content if content else ""
    return _spliced(note, section, section.body, body, trail or old_trail)


def append_to_section(note: ParsedNote, section: Section, new: str) -> str:
    """The text goes after the section's last line, subsections included, and before the blank ones."""
    old_lead, old, old_trail = _framed(note.text[section.body : section.end])
    lead, content, trail = _framed(_without_heading(note, section, new))
    if not content:
        raise InvalidRequest("There is nothing to append.", hint="Give the text that goes under the heading.")
    if old and not lead and _UNDERLINE.match(content):
        # Directly below a line of text, a rule would make a heading of it.
        lead = "\n"
    return _spliced(note, section, section.body + len(old_lead + old), lead + content, old_trail or trail)


def _refuse_other_sections(note: ParsedNote, section: Section, new: str) -> None:
    """Text that holds more of the note than the section would make those parts stand twice."""
    trail = section.trail
    others = {
        (each.level, each.heading): each
        for each in note.sections
        if each is not section and (each.parent is None or each.parent in trail[:-1])
    }
    for each in ParsedNote(f"\n{new}").sections:
        if each.level <= section.level and (twin := others.get((each.level, each.heading))):
            raise InvalidRequest(
                f"The new text has the heading {fitted(each.heading, 200)}, which the note has outside"
                f" this section, at line {twin.line}.",
                hint="Give only what goes under this section's heading, and change the other by itself.",
            )


def _framed(text: str) -> tuple[str, str, str]:
    """The blank lines at the start, the lines with content, and the blank lines at the end."""
    if not (size := len(text.rstrip(" \t\r\n"))):
        return "", "", text
    start = blank.end() if (blank := _BLANK_LINES.match(text)) else 0
    end = text.find("\n", size) + 1 or len(text)
    return text[:start], text[start:end], text[end:]


def _without_heading(note: ParsedNote, section: Section, new: str) -> str:
    # The line before it keeps a leading --- from being read as front matter.
    parsed = ParsedNote(f"\n{new}")
    if not parsed.sections or parsed.text[: parsed.sections[0].start].strip():
        return new
    first = parsed.sections[0]
    if not matching([section], first.heading):
        return new
    children = [each for each in note.sections if each.parent is section]
    is_child = first.level > section.level and (
        first.heading != section.heading or matching(children, first.heading)
    )
    return new if is_child else parsed.text[first.body :]


def _spliced(note: ParsedNote, section: Section, start: int, content: str, trail: str) -> str:
    """The note with `content` and then blank lines in place of its section from `start` on."""
    text = note.text
    before, after = text[:start], text[section.end :]
    end = line_end(text, section.start) or "\n"
    if content and is_open(before):
        before += end
    if is_open(content) and (after or trail or not is_open(text)):
        content += end
    if trail != text[section.end - len(trail) : section.end]:
        trail = with_line_ends(trail, end)
    before += with_line_ends(content, end) + trail
    # An underlined heading needs a blank line before it, or it would take in the new text.
    for gap in ("", end):
        result = before + gap + after
        if not after or any(each.start == len(result) - len(after) for each in ParsedNote(result).sections):
            return result
    raise InvalidRequest(
        "The new text leaves a code fence or an HTML block open, which would swallow the next section.",
        hint="Close it.",
    )
