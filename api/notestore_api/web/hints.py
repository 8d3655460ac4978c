"""Refusals in the pages' words. Operations speak of JSON fields, which nobody at a form can send."""

import re
from typing import NamedTuple

from pydantic.alias_generators import to_snake

from notestore.errors import NotestoreError

REWORDED = {
    r"To replace it, read it and send baseRevision \d+\.": "Choose another path, or edit that note.",
    r"(It is there already\. )?Send another path as to\.": r"\1Choose another path.",
    r"(It is deleted\. )?To bring it back, restore .*": r"\1It can be restored from the trash.",
    r"List the notes to find its \w+\.": "Check the spelling, or search for it.",
    r"Take a changeId from .*": "Choose one in the activity.",
    r"Use (/notes|view=list).*": "Check the address.",
    r"Try again, with the same idempotency key if you sent one\. (.*)": r"Try again. \1",
    r"Send a few words as \w+\.": "Give a few words.",
    r"Send ((?:an?|the) .*)": r"Give \1",
}


class Refusal(NamedTuple):
    code: str
    message: str
    hint: str


def for_page(error: NotestoreError) -> Refusal:
    if problems := error.details.get("problems"):
        message = "; ".join(
            f"{_words(each['field'])}: {each['problem']}" if each["field"] else each["problem"]
            for each in problems
        )
        return Refusal(error.code, f"{message[0].upper()}{message[1:]}.", "")
    message, field = error.message, error.details.get("field")
    if isinstance(field, str) and message.startswith(f"{field} "):
        message = f"The {_words(field)}{message.removeprefix(field)}"
    return Refusal(error.code, message, _reworded(error.hint))


def _reworded(hint: str) -> str:
    for pattern, wording in REWORDED.items():
        if found := re.fullmatch(pattern, hint):
            return found.expand(wording)
    return hint


def _words(field: str) -> str:
    name = to_snake(field.partition(".")[0])
    return "expiry" if name == "expires_at" else name.replace("_", " ")
