"""Refusals in the command line's words. Operations speak of JSON fields; here those are options.

Hints are known by their wording. tests/api/cli/test_hints.py holds the table below against every hint in the
library, so one that is reworded or added fails there.
"""

import re
from collections.abc import Sequence

import typer
from typer.core import TyperGroup

from notestore.errors import InvalidRequest, NotestoreError

_OPTIONS = {
    "baseRevision": "--base",
    "changeId": "--change",
    "expectedDigest": "--expect",
    "expiresAt": "--expires",
    "fromSeq": "--from",
    "seq": "--rev",
}
"""The fields whose option is not just their name with hyphens."""

_DELETED = "It is deleted. To bring it back, use notestore restore."
REWORDED = {
    r"To replace it, read it and send baseRevision (\d+)\.": (
        r"To replace that revision, add --base \1; to replace whatever is there, --force."
    ),
    r"Read it again, redo your change on what it says now, and send baseRevision (\d+)\.": (
        r"See what changed with notestore diff. To go ahead all the same, give --base \1."
    ),
    r"(It is deleted\. )?To bring it back, restore .* with baseRevision \d+\.": _DELETED,
    r"To create a note here, write without .*": "To create a note here, use write without --base.",
    r"Make a new dry run with the same onConflict, .*": "Run it again to see the plan as it is now.",
    r"List the notes to find its id\.": "Find it with notestore ls --json, or notestore activity --json.",
    r"List the notes to find its (\w+)\.": r"Find its \1 with notestore ls, or notestore search.",
    r"Its history lists (.*)": r"notestore history lists \1",
    r"(It is there already\. )?Send another path as to\.": r"\1Give another destination.",
    r"Send a free path as to, (.*)": r"Give a free path with --to, \1",
    r"Restore it by id, without path\..*": "Give that id in place of the path, and a free path with --to.",
    r"Use view=list\..*": "List its revisions with notestore history.",
    r"Send a few words as (\w+)\.": r"Give a few words with --\1.",
    r"Take a changeId from .*": "Take one from notestore activity or notestore history.",
    r"Send onConflict skip .*": (
        "Add --on-conflict skip to leave those notes alone, or --on-conflict overwrite to replace what"
        " conflicts."
    ),
    r"Check it with dryRun, then send force true\.": "If that is what you mean, add --force.",
    r"Look at a new dry run, .*": "Nothing was changed. Run it again to see the plan as it is now.",
    r"Try again, with the same idempotency key if you sent one\. (.*)": r"Try again. \1",
    r"(.*)Without fresh, (.*)": r"\1Without --fresh, \2",
    r"(.*) with skipThinned=true \((.*)\)\.": r"\1 with \2.",
    r"Use /notes for it, .*": "Give the attachment a name that does not end in .md.",
    r"(Redact that whole attachment first), with noteId (.*)": r"\1, with --note-id \2",
    r"Send a list as noteId, with (\S+) in it too, (.*)": r"Add --note-id \1, \2",
    r"Send ((?:an?|the) .*)": r"Give \1",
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
    return message, reworded(error.hint)


def reworded(hint: str) -> str:
    for pattern, wording in REWORDED.items():
        if found := re.fullmatch(pattern, hint):
            return found.expand(wording)
    return hint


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
