"""Refusals in the pages' words. Operations speak of JSON fields, which nobody at a form can send."""

from typing import NamedTuple

from pydantic.alias_generators import to_snake

from notestore.errors import NotestoreError
from notestore.hints import Advice, worded

WORDINGS = {
    Advice.STALE: "Someone has changed it meanwhile. Look at it again.",
    Advice.REPLACE: "Choose another path, or edit that note.",
    Advice.CREATE: "Check the address.",
    Advice.DELETED: "It can be restored from the trash.",
    Advice.FIND: "Check the spelling, or search for it.",
    Advice.FIND_CHANGE: "Choose one in the activity.",
    Advice.BLANK: "Give a few words.",
    Advice.OTHER_PATH: "Choose another path.",
    Advice.FREE_PATH: "Choose a free path, or move that one first.",
    Advice.NOT_AN_ATTACHMENT: "Check the address.",
    Advice.AN_ATTACHMENT: "Check the address.",
    Advice.NOT_TEXT: "Check the address.",
    Advice.FORCE: "{check}.",
    Advice.NO_RELINKING: "Move less at a time.",
    Advice.SKIP_THINNED: "Choose another time.",
    Advice.RETRY: "Try again. If this lasts, check the {what}.",
}
"""For the hints that a page can meet."""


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
    return Refusal(error.code, message, worded(error.hint, WORDINGS))


def _words(field: str) -> str:
    name = to_snake(field.partition(".")[0])
    return "expiry" if name == "expires_at" else name.replace("_", " ")
