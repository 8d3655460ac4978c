"""Printing. Stored text reaches a terminal only through `visible`."""

import sys
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

_CONTROLS = {
    code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
    if chr(code) not in "\n\t"
}
_IN_JSON = {code: f"\\u{code:04x}" for code in _CONTROLS}


def visible(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def print_json(reply: BaseModel) -> None:
    print(reply.model_dump_json().translate(_IN_JSON))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table on a terminal; in a pipe, tab-separated rows with no heading."""
    cells = [["" if cell is None else visible(str(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(row) + "\n" for row in cells)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_problem(message: str, hint: str | None = None) -> None:
    print(visible(f"notestore: {message}" + (f"\n{hint}" if hint else "")), file=sys.stderr)
