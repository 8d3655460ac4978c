"""Which addresses a webhook may have."""

import re

import httpx2

from notestore.errors import InvalidRequest
from notestore.settings import Settings

_URL_CHARS = 4096
# What some receivers' servers take for a step up, or for a separator that hides one.
_ESCAPES = re.compile(r"(^|/)\.\.(/|;|$)|[\\%]")


def parse_url(typed: str) -> str:
    """The address in its normal form. A refusal does not repeat it, since it may hold a secret."""
    try:
        url = httpx2.URL(typed)
        usable = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65536)
        url.raw_host.decode().encode("idna")
    except (httpx2.InvalidURL, UnicodeError):
        usable = False
    if not usable or len(typed) > _URL_CHARS or len(typed.split()) > 1:
        raise InvalidRequest(
            "That is not an address that events can be sent to.",
            hint=f"Give a URL such as https://example.com/hook, of at most {_URL_CHARS:,} characters.",
        )
    return str(url.copy_with(fragment=None))


def without_login(address: str) -> str:
    url = httpx2.URL(address)
    return str(url.copy_with(userinfo=b"***") if url.userinfo else url)


def listed_urls(settings: Settings) -> list[str]:
    return [parse_url(each.strip()) for each in settings.webhook_urls.split(",") if each.strip()]


def is_listed(address: str, settings: Settings) -> bool:
    """Whether an address is one that the operator lists for keys, or lies under one."""
    return any(_is_under(httpx2.URL(address), httpx2.URL(each)) for each in listed_urls(settings))


def _is_under(url: httpx2.URL, top: httpx2.URL) -> bool:
    if (url.scheme, url.raw_host, url.port) != (top.scheme, top.raw_host, top.port):
        return False
    if top.query:
        return url.raw_path == top.raw_path
    path, folder = (each.raw_path.partition(b"?")[0].rstrip(b"/") + b"/" for each in (url, top))
    return path.startswith(folder) and (folder == b"/" or not _ESCAPES.search(url.path))
