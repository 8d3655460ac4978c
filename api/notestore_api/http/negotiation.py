"""Choosing a reply's media type."""

import re
from functools import lru_cache

from starlette.requests import Request

from notestore_api.http.headers import header

JSON = "application/json"
TEXT = "text/plain"
MARKDOWN = "text/markdown"

NO_SNIFF = {"X-Content-Type-Options": "nosniff"}

_QUALITY = re.compile(r";\s*q=([01](?:\.\d{0,3})?)")


def preferred(request: Request, *offered: str) -> str:
    """The type that Accept names with the highest quality, and first; else the first that is offered."""
    return _preferred((header(request, b"accept") or "")[:512], offered)


@lru_cache(maxsize=64)
def _preferred(accept: str, offered: tuple[str, ...]) -> str:
    best, best_quality = offered[0], 0.0
    for item in accept.lower().split(","):
        name = item.partition(";")[0].strip()
        quality = float(found[1]) if (found := _QUALITY.search(item)) else 1.0
        if name == "*/*":
            # Less than a type of the same quality that is named outright.
            name, quality = offered[0], quality - 0.0001
        if name in offered and quality > best_quality:
            best, best_quality = name, quality
    return best
