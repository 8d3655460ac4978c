"""Templates, and the headers that every page is sent with."""

import json
import re
import secrets
import zlib
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from notestore.times import format_time, parse_time
from notestore_api.web.addresses import address, name_of, parent_of
from notestore_api.web.forms import MAX_FILES

STATIC = Path(__file__).with_name("static")

HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow, noarchive",
    # With no-referrer, a browser would hide the Origin of our own forms too.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'{images};"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HUES = 8


def _when(at: str, exact: bool = False) -> Markup:
    """A time, which the script shows in the reader's zone: as "2 hours ago" unless it is `exact`."""
    moment = datetime.fromisoformat(at := format_time(parse_time(at)))
    flag = " data-exact" if exact else ""
    return Markup(f'<time datetime="{at}"{flag}>{moment.day} {moment:%b %Y, %H:%M} UTC</time>')


def _day(at: str) -> str:
    moment = datetime.fromisoformat(at)
    return f"{moment.day} {moment:%b %Y}"


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if abs(count) < 1024:
            return f"{count:,.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:,.1f} GiB"


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _initial(label: str) -> str:
    return found[0].upper() if (found := re.search(r"\w", label)) else "?"


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "when": _when,
    "exactly": lambda at: _when(at, exact=True),
    "day": _day,
    "size": _size,
    "counted": _counted,
    "value": _value,
    "initial": _initial,
    "hue": lambda label: zlib.crc32(label.encode()) % _HUES,
    "name": name_of,
    "parent": parent_of,
}
_environment.globals |= {
    "address": address,
    # Makes a form idempotent, so that reloading its answer repeats nothing.
    "new_idempotency_key": lambda: secrets.token_hex(16),
    "max_files": MAX_FILES,
    # Changes with the files, so that a browser never pairs a new page with an old stylesheet.
    "static_version": zlib.crc32(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))),
}


def html(template: str, status: int, /, *, remote: bool = False, **values: object) -> Response:
    """`remote` lets the page load images from other sites."""
    body = _environment.get_template(f"{template}.html").render(values, remote=remote)
    policy = _POLICY.format(images=" https: http:" if remote else "")
    headers = HEADERS | {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
    return HTMLResponse(body.encode(errors="replace"), status, headers)
