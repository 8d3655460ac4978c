"""Changing a part of a note: a piece of its text, a section, or fields of its front matter."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, WithJsonSchema, model_validator

from notestore.change import Revision, fitted
from notestore.control.fingerprints import REDACTED
from notestore.errors import InvalidPatch, InvalidRequest
from notestore.markdown import front_matter
from notestore.markdown.field_edits import as_spelled, change_fields
from notestore.markdown.note import ParsedNote
from notestore.markdown.section_edits import append_to_section, find_section, replace_section
from notestore.markdown.sections import matching
from notestore.model import Model
from notestore.operations.base_revision import behind, earlier_base, is_redacted_since
from notestore.operations.models import Positive, Tag
from notestore.text.edit import AnchorMismatch, append, replace_once
from notestore.text.patch import apply_patch
from notestore.workspace.view import View

_MOST_FIELDS = 1000


class PartialEdit(Model):
    base_revision: Positive | None = None
    """The revision that you read. Only append may leave it out."""
    expect: Tag | None = None
    """Text that stands in the note, or in the section, exactly once."""
    replace: str | None = None
    """What takes the place of expect, or else of all that is under the section's heading."""
    patch: str | None = None
    """A unified diff. Its file headers are optional."""
    append: Tag | None = None
    """Text to add at the end of the note or the section, on a new line."""
    create: bool = False
    """With append: create the note if it is missing."""
    section: Tag | None = None
    """A heading's text, or Parent > Child."""
    set: (
        Annotated[dict[Tag, Annotated[JsonValue, WithJsonSchema({})]], Field(max_length=_MOST_FIELDS)] | None
    ) = None
    """Front matter fields, and the values to give them."""
    unset: Annotated[list[Tag], Field(max_length=_MOST_FIELDS, fail_fast=True)] | None = None
    """Front matter fields to remove."""

    @model_validator(mode="after")
    def _one_kind_of_edit(self) -> Self:
        kinds = 3 - [self.replace, self.patch, self.append].count(None)
        if self.expect is not None and self.replace is None:
            raise ValueError("expect and replace go together")
        if self.replace is not None and self.expect is None and self.section is None:
            raise ValueError("replace goes with expect or section")
        if kinds > 1 or not (kinds or self._field_names):
            raise ValueError("send one of replace, patch and append, or fields to set or unset")
        if self.section is not None and self.replace is None and self.append is None:
            raise ValueError("section goes with replace or append")
        if self.create and (self.append is None or self.section is not None):
            raise ValueError("create goes with append, and without section")
        if any(name in (self.set or {}) for name in self.unset or ()):
            raise ValueError("a field is in both set and unset")
        if self.base_revision is None and (self.append is None or self._field_names):
            raise ValueError("baseRevision is required, except with append alone")
        return self

    @property
    def _field_names(self) -> list[str]:
        return [*(self.set or ()), *(self.unset or ())]

    def on_current(self, text: str) -> str:
        try:
            return self._edited(text, rebasing=False)
        except AnchorMismatch as mismatch:
            if self.patch is not None:
                raise InvalidPatch(
                    mismatch.message, hint="Read the note, and make the patch against it."
                ) from None
            hint = "Add some of the text around it." if mismatch.matches else "Copy it exactly from the note."
            message = (
                mismatch.message.replace("the note", "the section") if self.section else mismatch.message
            )
            raise InvalidRequest(message, hint=hint, matches=mismatch.matches) from None

    def rebased(self, view: View, head: Revision, seq: int) -> str:
        base, text = earlier_base(view, head, seq), view.text(head)
        before = None if base.thinned else view.text(base)
        try:
            if before is not None:
                # An anchor that stood twice then, and once now, may have lost the place that was meant.
                self._edited_text(before, rebasing=True)
            changed = self._changed_meanwhile(before, text)
            if not changed and before and is_redacted_since(view, base):
                changed = self._redacted_part(before)
            if not changed:
                return self._edited(text, rebasing=True)
        except AnchorMismatch:
            changed = "the edit no longer has one place in it"
        message = f"{head.path} is at revision {head.seq}, and {changed}."
        raise behind(view, head, seq, message, "anchor_changed")

    def warnings(self, view: View, made: Revision) -> list[str]:
        """What the caller may not have expected of the revision that this edit made."""
        if made.op == "add":
            last = view.index.revision_at(made.file, made.seq - 1)
            head = last and view.index.head(last.note)
            if head and not head.tombstone and head.file != made.file and view.sees(head.file):
                return [f"This is a new note. The one that was there has moved to {head.path}."]
        dotted = [name for name in self.set or () if "." in name]
        had = front_matter.fields(view.text(view.index.previous(made))) if self.unset or dotted else {}
        missing = (name for name in self.unset or () if not front_matter.spellings(had, name))
        beside = (
            name
            for name in dotted
            if not front_matter.spellings(had, name) and front_matter.nested(had, name)
        )
        return [f"There was no field {fitted(name, 100)}." for name in missing] + [
            f"{fitted(name, 100)} is a new top-level field. The nested one is unchanged." for name in beside
        ]

    def _changed_meanwhile(self, before: str | None, now: str) -> str | None:
        """Which section or field this edit would replace without its writer having read it."""
        if self.section is not None:
            then, current = (_section_text(each, self.section) for each in (before or "", now))
            if current is None or (self.replace is not None and self.expect is None and current != then):
                return f"the section {fitted(self.section, 200)} has changed"
        if names := self._field_names:
            fields = front_matter.fields(now)
            changed = (
                names if before is None else front_matter.changed_keys(front_matter.fields(before), fields)
            )
            unlike = front_matter.changed_keys(fields, as_spelled(list(fields), self.set or {}))
            differing = {key.casefold() for key in changed} & {key.casefold() for key in unlike}
            if name := next((name for name in names if name.casefold() in differing), None):
                return f"the field {fitted(name, 200)} has changed"
        return None

    def _redacted_part(self, before: str) -> str | None:
        """Which section or field this edit would replace, of those that have lost text to a redaction."""
        replaced = self.section if self.replace is not None and self.expect is None else None
        if replaced is not None and REDACTED in (_section_text(before, replaced) or ""):
            return f"the section {fitted(replaced, 200)} has changed"
        for name in self.set or ():
            if any(REDACTED in line for line in front_matter.field_source(before, name)):
                return f"the field {fitted(name, 200)} has changed"
        return None

    def _edited(self, text: str, *, rebasing: bool) -> str:
        text = self._edited_text(text, rebasing=rebasing)
        return change_fields(text, self.set or {}, self.unset or ()) if self._field_names else text

    def _edited_text(self, text: str, *, rebasing: bool) -> str:
        if self.section is not None:
            section = find_section(note := ParsedNote(text), self.section)
            if self.append is not None:
                return append_to_section(note, section, self.append)
            if self.expect is None:
                return replace_section(note, section, self.replace or "")
            inside = replace_once(text[section.start : section.end], self.expect, self.replace or "")
            return text[: section.start] + inside + text[section.end :]
        if self.patch is not None:
            return apply_patch(text, self.patch, rebasing=rebasing)
        if self.append is not None:
            return append(text, self.append)
        return text if self.expect is None else replace_once(text, self.expect, self.replace or "")


def _section_text(text: str, name: str) -> str | None:
    found = matching(ParsedNote(text).sections, name)
    return text[found[0].start : found[0].end].rstrip() if len(found) == 1 else None
