"""Refusing requests that a foreign web page sent, or that came under a name which is not ours."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers

from notestore.errors import Forbidden
from notestore.settings import LOOPBACK, Settings


def require_known_hosts(headers: Headers, settings: Settings) -> None:
    """Names are compared without their ports, which a proxy or a container may change."""
    named = (*LOOPBACK, settings.host, settings.public_url or "", *settings.allowed_hosts.split(","))
    known = {_name(each.strip()) for each in named} - {None}
    sent = {"Host": headers.getlist("host") or [""], "Origin": headers.getlist("origin")}
    for header, values in sent.items():
        for value in values:
            if _name(value) not in known:
                raise Forbidden(
                    f"This server does not answer MCP requests with the {header} {value[:255]!r}.",
                    hint="If the name is yours, add it to NOTESTORE_ALLOWED_HOSTS and restart the server.",
                )


def _name(address: str) -> str | None:
    """The host in a URL, in a host with a port, or in a bare IPv6 address."""
    if "//" not in address:
        bare_ipv6 = address.count(":") > 1 and "[" not in address
        address = f"//[{address}]" if bare_ipv6 else f"//{address}"
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None
