"""Git's subjects and author names as reasons and labels, which are cut rather than refused."""

from notestore.change import one_line


def fitted(text: str, limit: int) -> str:
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"
