"""Why a push is refused, and the commands that put the clone right.

Beside the message and the hint, a refusal's details may hold `problems` and `commands`, lists of lines.
"""

import shlex
import string
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from notestore.errors import Conflict, InvalidRequest, NotestoreError, TooLarge

LISTED = 20
"""How many files one refusal or one notice names."""

PULL_AND_PUSH = ["git pull --rebase", "git push"]

_PLAIN = f"{string.ascii_letters}{string.digits}./_".encode()


class Violation(NamedTuple):
    file: str
    """As the clone spells it. Bytes that are not UTF-8 are lone surrogates."""
    cause: str
    hint: str


def bad_files(
    problems: Sequence[Violation], lasting: Sequence[Violation], base: str, pushed: str | None
) -> NotestoreError:
    """`lasting` are those that the last commit still has. Folding the commits into one cures the others.

    The folded commit takes the message of `pushed`, if that is given.
    """
    lines = [f"{file}: {cause} {hint}" for file, cause, hint in problems[:LISTED]]
    if len(problems) > LISTED:
        lines.append("There are more; these are the first.")
    message = f"--reuse-message={pushed}" if pushed else "--message='Changes from a clone'"
    commands = [f"git reset --soft {base}", f"git commit --allow-empty {message}", "git push"]
    if lasting:
        commands.insert(
            1, "git reset --quiet -- " + " ".join(_pathspec(each.file) for each in lasting[:LISTED])
        )
    return InvalidRequest(
        f"The workspace cannot take {problems[0].file}{' and other files' if len(problems) > 1 else ''}.",
        hint="Every pushed commit is checked, so mending a file in a later one is not enough."
        " These commands fold your commits into one, without what is still at fault. Your files stay:",
        problems=lines,
        commands=commands,
    )


def _pathspec(file: str) -> str:
    """A word that a shell and then git read back as exactly this file."""
    if file.startswith(":") or set(file) & set("*?[\\"):
        file = f":(literal){file}"
    if file.isprintable():
        return shlex.quote(file)
    name = file.encode(errors="surrogateescape")
    spelled = "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in name)
    return f"\"$(printf '{spelled}')\""


def too_large(message: str, limit: int) -> NotestoreError:
    return TooLarge(
        message,
        hint="Push less at a time, with git push origin COMMIT:main and git pull --rebase in turn."
        " A whole history goes in with notestore import.",
        limit=limit,
    )


def malformed(cause: str) -> NotestoreError:
    return InvalidRequest(
        f"The pushed objects are not sound: {cause}",
        hint="Run git fsck --strict in the clone, make the commits that it names again, and push.",
    )


def forced() -> NotestoreError:
    return Conflict(
        "A forced push is refused: the history of main only grows.",
        hint="To take a change back, use git revert or notestore rollback. To send your work:",
        commands=PULL_AND_PUSH,
    )


def changed_meanwhile() -> NotestoreError:
    return Conflict(
        "main changed while this push was on its way.",
        hint="Nothing is lost. Bring that change in and push again:",
        commands=PULL_AND_PUSH,
    )


def conflicts(causes: Mapping[str, str]) -> NotestoreError:
    """`causes` has, for each file that does not merge, what happened to it in the workspace."""
    return Conflict(
        f"{next(iter(causes))}{' and other files conflict' if len(causes) > 1 else ' conflicts'}"
        " with a later change in the workspace.",
        hint="Nothing was written. Pull, settle the conflict that git then shows, and push again:",
        problems=shortened([f"{file}: {cause}" for file, cause in causes.items()]),
        commands=PULL_AND_PUSH,
    )


def shortened(lines: list[str]) -> list[str]:
    more = len(lines) - LISTED
    return lines[:LISTED] + ([f"And {more:,} more like these."] if more > 0 else [])
