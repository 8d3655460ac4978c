"""Where a table starts, as on GitHub. markdown-it would also make one of `- a \\| b` above a rule."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table

_QUOTE_ITEM_OR_HEADING = re.compile(r">|(?:[-+*]|[0-9]{1,9}[.)]|#{1,6})[ \t]")


def tables_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start + 2 > end:
        return False
    head, below = (
        state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]] for at in (start, start + 1)
    )
    return "|" in below and not _QUOTE_ITEM_OR_HEADING.match(head) and table(state, start, end, silent)
