"""Where a git repository is, kept apart from the credentials that open it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from notestore.change import one_line
from notestore.errors import InvalidRequest, NotFound
from notestore.imports.report import spelled

PROTOCOLS = ("https", "http", "ssh", "git", "file")

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:(?P<who>[^/]*)@)?(?P<host>[^/@]*)(?P<path>/.*)?")
_HOST = re.compile(r"(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?")
_SCP = re.compile(r"(\w[\w.-]*@)?\w[\w.-]*:(?![:-])[^@]+")
_FORMS = "Give a path, or a git URL such as https://host/notes.git or git@host:notes.git."


@dataclass(frozen=True)
class Address:
    url: str
    """An absolute path, or a URL with no credentials."""
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def is_path(self) -> bool:
        return self.url.startswith("/")

    @property
    def shown(self) -> str:
        # A source that an earlier version stored may have a token in its query.
        return spelled(self.url if self.is_path else self.url.partition("?")[0])


def parse_address(text: str) -> Address:
    """A refusal quotes no text that could hold a password."""
    if os.path.exists(text):
        return Address(str(Path(text).resolve()))
    if url := _URL.fullmatch(text):
        return require_no_query(_parse_url(url))
    if _SCP.fullmatch(text) and one_line(text) == text:
        return Address(text)
    named = "that name" if ":" in text else f"the name {spelled(text)!r}"
    raise NotFound(f"There is no file or folder with {named}, and it is not a git URL.", hint=_FORMS)


def require_no_query(address: Address) -> Address:
    """Git puts the URL on its helpers' command lines, where every user of the machine can read it."""
    if address.url.startswith("http") and "?" in address.url:
        raise InvalidRequest(
            f"The URL of {address.shown} has a query, which git would show in the list of processes.",
            hint="Give a token to a credential helper, or as the password: https://user:TOKEN@host/notes.git.",
        )
    return address


def _parse_url(url: re.Match[str]) -> Address:
    scheme, who, host, path = url["scheme"].lower(), url["who"], url["host"], url["path"] or ""
    if scheme not in PROTOCOLS:
        raise InvalidRequest(f"A git URL cannot start with {scheme}://.", hint=_FORMS)
    plain = unquote(url[0])
    if not (_HOST.fullmatch(host) or scheme == "file") or one_line(spelled(plain)) != plain:
        raise InvalidRequest(
            "The URL is malformed.", hint="Check its host and port. In a password, write / as %2F."
        )
    if who is None:
        return Address(f"{scheme}://{host}{path}")
    user, colon, password = who.partition(":")
    if scheme in ("https", "http"):
        return Address(f"{scheme}://{host}{path}", unquote(user), unquote(password) if colon else None)
    if colon or unquote(user).startswith("-"):
        raise InvalidRequest(f"A {scheme} URL takes a plain user name, and no password.", hint=_FORMS)
    return Address(f"{scheme}://{user}@{host}{path}")
