"""Printing. Stored text reaches a terminal only through `visible`."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import BaseModel

    from notestore.markdown.front_matter import FieldsError
    from notestore.operations.models import Changed, Written

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]

_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}
_CONTROLS = {
    code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
    if chr(code) not in "\n\t"
}
_IN_CELL = {ord("\t"): "\\t", ord("\n"): "\\n"}
_SHORT_CHANGE = 8
_IN_JSON = {code: f"\\u{code:04x}" for code in _CONTROLS}


def visible(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def styled(text: str, style: Style | None) -> str:
    """Text made visible, and coloured if it is going to a terminal that wants colour."""
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_CODES[style]}m{visible(text)}\x1b[0m"
    return visible(text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_change(change: str) -> str:
    return change[:_SHORT_CHANGE] if sys.stdout.isatty() else change


def print_json(reply: "BaseModel") -> None:
    print(reply.model_dump_json().translate(_IN_JSON))


def print_text(text: str) -> None:
    """A note's text: exact in a pipe."""
    if sys.stdout.isatty() and text:
        text = visible(text.replace("\r\n", "\n")).removesuffix("\n") + "\n"
    sys.stdout.write(text)


def print_diff(diff: str) -> None:
    """Exact in a pipe, so that `git apply` takes it."""
    if not sys.stdout.isatty():
        sys.stdout.write(diff)
        return
    heading, lines = True, []
    for line in diff.split("\n")[:-1]:
        # A removed line may start with --- too, but only after the first @@ of its file.
        heading = line.startswith("diff ") or (heading and not line.startswith("@@"))
        lines.append(styled(line, "bold" if heading else _DIFF_STYLES.get(line[:1])) + "\n")
    sys.stdout.write("".join(lines))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, heading: bool = True) -> None:
    """A table on a terminal; in a pipe, tab-separated rows with no heading.

    Columns that do not fit go on to an indented line, so that no path or id is cut or broken in two.
    """
    cells = [["" if cell is None else visible(str(cell)).translate(_IN_CELL) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.write("".join("\t".join(row) + "\n" for row in cells))
        return
    if not cells:
        return
    widths = [max(map(_width, column)) for column in zip(columns, *cells, strict=True)]
    used = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    layout = _layout(used, widths, shutil.get_terminal_size().columns)

    def lines(row: Sequence[str]) -> str:
        padded = [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        parts = ["  ".join(padded[index] for index in line).rstrip() for line in layout]
        return "\n  ".join(part for part in parts if part)

    if heading:
        print(styled(lines(columns), "bold"))
    sys.stdout.write("".join(lines(row) + "\n" for row in cells))


def _layout(used: Sequence[int], widths: Sequence[int], room: int) -> list[list[int]]:
    layout: list[list[int]] = [[]]
    end = -2
    for index in used:
        if layout[-1] and end + 2 + widths[index] > room:
            layout.append([])
            end = 0
        layout[-1].append(index)
        end += 2 + widths[index]
    return layout


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_notice(text: str) -> None:
    """For the person, and kept out of what a pipe carries."""
    sys.stdout.flush()
    print(visible(text), file=sys.stderr)


def print_done(reply: "Written | Changed", text: str) -> None:
    """Say what a change did. One that was only proposed has done nothing yet, and says that instead."""
    if reply.proposal_id:
        text = f"{reply.notice} It is {reply.proposal_id}."
    print(visible(text))


def print_fields_error(path: str, error: "FieldsError | None") -> None:
    if error:
        print_notice(f"The front matter of {path} does not parse, at line {error.line}: {error.cause}")


def print_problem(message: str, hint: str | None = None) -> None:
    print(visible(f"notestore: {message}" + (f"\n{hint}" if hint else "")), file=sys.stderr)
