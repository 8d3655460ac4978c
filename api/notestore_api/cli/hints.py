"""Refusals in the command line's words. Operations speak of JSON fields; here those are options."""

import re
from collections.abc import Mapping, Sequence

import typer
from typer.core import TyperGroup

from notestore.errors import InvalidRequest, NotestoreError
from notestore.hints import Advice, worded

_OPTIONS = {
    "baseRevision": "--base",
    "changeId": "--change",
    "expectedDigest": "--expect",
    "expiresAt": "--expires",
    "fromSeq": "--from",
    "seq": "--rev",
}
"""The fields whose option is not just their name with hyphens."""

WORDINGS = {
    Advice.STALE: "See what changed with notestore diff. To go ahead all the same, give --base {revision}.",
    Advice.REPLACE: "To replace that revision, add --base {revision}; to replace whatever is there, --force.",
    Advice.CREATE: "To create a note here, use write without --base.",
    Advice.DELETED: "It is deleted. To bring it back, use notestore restore.",
    Advice.FIND: "Find its {what} with notestore ls, or notestore search. Add --json for ids.",
    Advice.SEE_HISTORY: "notestore history lists the revisions that it has.",
    Advice.FIND_CHANGE: "Take one from notestore activity or notestore history.",
    Advice.BLANK: "Give a few words with --{field}.",
    Advice.OTHER_PATH: "Give another destination.",
    Advice.FREE_PATH: "Give a free path with --to, or move that one first.",
    Advice.RESTORE_BY_ID: "Give that id in place of the path, and a free path with --to.",
    Advice.NOT_AN_ATTACHMENT: "Give the attachment a name that does not end in .md.",
    Advice.AN_ATTACHMENT: "Give its path without .md.",
    Advice.NOT_TEXT: "List its revisions with notestore history.",
    Advice.FORCE: "{check}, then add --force.",
    Advice.NO_RELINKING: "Move less at a time, or add --no-update-links.",
    Advice.PLAN_CHANGED: "Nothing was changed. Run it again to see the plan as it is now.",
    Advice.SKIP: "Add --on-conflict skip to leave those notes alone.",
    Advice.SKIP_OR_MOVE: "Move the note that is in the way, or add --on-conflict skip to leave those alone.",
    Advice.SKIP_OR_OVERWRITE: (
        "Add --on-conflict skip to leave those notes alone, or --on-conflict overwrite to replace what"
        " conflicts."
    ),
    Advice.SKIP_THINNED: "Choose another time, or export the rest with --skip-thinned.",
    Advice.RETRY: "Try again. If this lasts, check the {what}.",
    Advice.NOT_FRESH: "{first} Without --fresh, reads give what was last synced.",
    Advice.REDACT_ATTACHMENT: "Redact that whole attachment first, with --note-id {id}.",
    Advice.REDACT_COPY: "Add --note-id {id}, or redact the text itself.",
}


def for_command_line(error: NotestoreError, app: typer.Typer, words: Sequence[str]) -> tuple[str, str]:
    """The message and the hint. `words` are the arguments from the command's name on."""
    if isinstance(error, InvalidRequest) and (problems := error.details.get("problems")):
        name, options = _invoked(app, words)
        message = "; ".join(
            f"{_option(each['field'], options)}: {each['problem']}" if each["field"] else each["problem"]
            for each in problems
        )
        return f"{message}.", f"See: {name} --help"
    message, field = error.message, error.details.get("field")
    if isinstance(field, str) and message.startswith(f"{field} "):
        message = _option(field, _invoked(app, words)[1]) + message.removeprefix(field)
    if error.details.get("reason") == "overlap":
        message += "".join(map(_hunk, error.details["hunks"]))
    return message, reworded(error.hint)


def _hunk(hunk: Mapping[str, object]) -> str:
    """Both sides of a place that could not be merged."""
    lines = [f"Line {hunk['line']}, changed by {hunk['label']} in revision {hunk['revision']}:"]
    for name, side in (("before", "base"), ("yours", "yours"), ("now", "current")):
        lines += [f"  {name:6}  {line}" for line in str(hunk[side]).splitlines() or [""]]
    return "".join(f"\n{line}" for line in lines)


def reworded(hint: str) -> str:
    return worded(hint, WORDINGS)


def _invoked(app: typer.Typer, words: Sequence[str]) -> tuple[str, set[str]]:
    command, name = typer.main.get_command(app), "notestore"
    for word in words:
        if not isinstance(command, TyperGroup) or word not in command.commands:
            break
        command, name = command.commands[word], f"{name} {word}"
    return name, {option for parameter in command.params for option in parameter.opts}


def _option(field: str, options: set[str]) -> str:
    """A field that no option sets is an argument, and is named in plain words."""
    field = field.partition(".")[0]
    hyphenated = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", field).replace("_", "-")
    camel = re.sub("-(.)", lambda letter: letter[1].upper(), hyphenated)
    for option in (_OPTIONS.get(camel), f"--{hyphenated}"):
        if option in options:
            return option
    return "the query" if field == "q" else hyphenated.replace("-", " ")
