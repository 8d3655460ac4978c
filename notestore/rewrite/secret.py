"""Text that is to be redacted, in all the spellings that it may have been stored in."""

import re
import unicodedata

from notestore.change import one_line
from notestore.control.fingerprints import REDACTED
from notestore.errors import InvalidRequest


class Secret:
    def __init__(self, text: str) -> None:
        lf = text.replace("\r\n", "\n")
        ends = {
            text,
            lf,
            lf.replace("\n", "\r\n"),
            text if one_line(text) == text.strip() else one_line(text) or text,
        }
        spellings = ends | {unicodedata.normalize(form, each) for each in ends for form in ("NFC", "NFD")}
        # The longest first, so that none is left half replaced by another.
        self.spellings = sorted((each.encode() for each in spellings), key=lambda each: (-len(each), each))
        if not text.strip() or self.is_in(REDACTED.encode()):
            raise _too_short()

    def is_in(self, data: bytes) -> bool:
        return any(spelling in data for spelling in self.spellings)

    def is_whole_part_of(self, address: str) -> bool:
        """Whether it is all of a credential, or stands in an address from one separator to another."""
        either = b"|".join(map(re.escape, self.spellings))
        return bool(re.search(rb"(?<![^/:@?&=#])(?:%s)(?![^/:@?&=#])" % either, address.encode()))

    def clean_bytes(self, data: bytes) -> bytes:
        for spelling in self.spellings:
            data = data.replace(spelling, REDACTED.encode())
        if self.is_in(data):
            raise _too_short()
        return data

    def clean(self, text: str) -> str:
        return self.clean_bytes(text.encode()).decode()


def _too_short() -> InvalidRequest:
    return InvalidRequest(
        f"That text is blank, or would still be there with {REDACTED} in its place.",
        hint="Give the whole secret.",
        field="text",
    )
