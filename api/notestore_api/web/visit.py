"""One request for a page: who asks, what they sent, and how they are answered."""

import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from notestore.control.keys import Role
from notestore.control.sign_ins import SignIns
from notestore.errors import Corrupt, Forbidden, InvalidRequest, NotestoreError, Unauthorized
from notestore.operations.browsing import file_of, is_read_only
from notestore.operations.corrections import may_resolve
from notestore.operations.proposals.showing import count_open
from notestore.operations.retention import Idle
from notestore.paths import Kind
from notestore.store import Access
from notestore.threads import Threads
from notestore_api.http import inputs
from notestore_api.http.callers import context_of, metered, store_of
from notestore_api.http.errors import STATUS, as_refusal, error_headers
from notestore_api.mcp.hosts import require_known_hosts
from notestore_api.rest.view_links import origin_of
from notestore_api.running import by_cost
from notestore_api.web.addresses import Addresses, address, name_of
from notestore_api.web.forms import PostedForm, Upload, form_token, require_same_origin, require_token
from notestore_api.web.hints import for_page
from notestore_api.web.prose.document import Document, document
from notestore_api.web.templating import HEADERS, html

COOKIE = "notestore"

_DONE_COOKIE = "notestore_done"
_DONE = re.compile(r"([a-z]+)\.([0-9a-f]*)")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+")

# Their own, so that however slow pages are, the API has all of its threads.
_THREADS = Threads(8)

log = logging.getLogger(__name__)


@dataclass
class Visit:
    request: Request
    fields: dict[str, str] = field(default_factory=dict)
    """From the path, the query and the form."""
    uploads: list[Upload] = field(default_factory=list)
    admitted: Access | None = None
    to: Addresses = field(default_factory=Addresses)
    shared: bool = False
    """Whether the request came by a view link."""

    @property
    def access(self) -> Access:
        assert self.admitted
        return self.admitted

    @property
    def cookie(self) -> str:
        return self.request.cookies.get(COOKIE, "")

    @property
    def writer(self) -> bool:
        return bool(self.admitted and self.admitted.caller.may("write") and not self.admitted.record.expired)

    def open_proposals(self) -> int:
        """For the navigation, which an error page must be able to show too."""
        with suppress(NotestoreError):
            return count_open(self.access)
        return 0

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def given(self, *names: str) -> dict[str, object]:
        """Those of the fields that are not empty, for an operation to parse."""
        return {name: self[name] for name in names if self[name]}

    def times(self, *names: str) -> dict[str, object]:
        """Like `given`, for time fields. Without JavaScript they send no offset, and mean UTC."""
        return {
            name: self[name] + ("Z" if _LOCAL_TIME.fullmatch(self[name]) else "")
            for name in self.given(*names)
        }

    def number(self, name: str, default: int) -> int:
        if not re.fullmatch("[0-9]{0,15}", self[name]):
            raise InvalidRequest(f"{name} is not a number.", hint="Check the address.")
        return int(self[name] or default)

    def here(self, **changes: object) -> str:
        """This page's address, with some fields of its query changed."""
        return address(self.request.scope["path"], **{**self.request.query_params, **changes})

    def read_only(self, path: str, kind: Kind | Literal["folder"] = "note") -> bool:
        """Whether a rule or a source keeps this visitor from changing a file, or adding to a folder."""
        record = self.access.record
        if not (record.settings.read_only_paths or record.synced or self.access.caller.write_paths):
            return False
        file = f"{path}/" if kind == "folder" else file_of(path, kind)
        return self.access.read(lambda view: is_read_only(view, file))

    def read_only_for_others(self, path: str, kind: Kind | Literal["folder"] = "note") -> bool:
        """Whether a key with the role write would find it read-only. No rule holds for a master."""
        access = replace(self.access, caller=self.access.caller._replace(role="write", write_paths=None))
        return replace(self, admitted=access).read_only(path, kind)

    @property
    def origin(self) -> str:
        return origin_of(self.request)

    @property
    def mcp_answers(self) -> bool:
        """Whether /mcp accepts the host name of `origin`."""
        try:
            require_known_hosts(Headers({"host": self.origin}), self.access.store.settings)
        except Forbidden:
            return False
        return True

    @property
    def has_provider(self) -> bool:
        return store_of(self.request).settings.oidc_issuer is not None

    def may_resolve(self, path: str, maker: str) -> bool:
        """Whether a page should offer to resolve a correction that the key `maker` made."""
        return self.writer and self.access.read(lambda view: may_resolve(view, view.file(path), maker))

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self[name].split("\n") if line.strip()]

    def may_change(self, path: str, kind: Kind | Literal["folder"] = "note") -> bool:
        """Whether a page should offer to change a file, or to add to a folder."""
        return self.writer and not self.read_only(path, kind)

    def document(self, text: str, path: str) -> Document:
        remote = self["images"] == "remote"
        return document(text, path, self.access, self.to, part=self.number("part", 1), remote=remote)

    def page(self, template: str, /, error: NotestoreError | None = None, **values: Any) -> Response:
        caller = None if self.shared or not self.admitted else self.admitted.caller
        done = _DONE.fullmatch(self.request.cookies.get(_DONE_COOKIE, "")) if caller else None
        response = html(
            template,
            STATUS[error.code] if error else 200,
            remote=self["images"] == "remote",
            visit=self,
            to=self.to,
            top=name_of(self.to.top) or (self.admitted and self.admitted.record.name),
            me=caller,
            writer=self.writer,
            csrf=form_token(self.cookie),
            done=done and done.groups(),
            error=error and for_page(error),
            idle=Idle.of(self.access.record) if caller else None,
            **values,
        )
        if error and not isinstance(error, Unauthorized):
            response.headers.update(error_headers(error))
        if done:
            response.delete_cookie(_DONE_COOKIE)
        return response

    def redirect(self, target: str, done: str | None = None, change: str | None = None) -> Response:
        """Redirect to a page that shows the notice named `done`, with a link to undo `change`."""
        response = RedirectResponse(target, 303, {"Cache-Control": "no-store"})
        if done and not self.shared:
            response.set_cookie(_DONE_COOKIE, f"{done}.{change or ''}", max_age=30, httponly=True)
        return response

    def signed_in(self) -> Access:
        """Asks the control database each time, so that a sign-in ends when its key does."""
        store = store_of(self.request)
        prefix = SignIns(store.control).prefix_of(self.cookie, store.clock())
        key = store.keys.by_prefix(prefix) if prefix else None
        access = store.admit(key, None, context_of(self.request), credential=self.cookie)
        caller = access.caller._replace(actor=access.caller.actor._replace(kind="user"))
        return replace(access, caller=caller)


Handler = Callable[[Visit], Response | Awaitable[Response]]
"""Answers a visit. Unless it is async, it runs in a thread."""
Admit = Callable[[Visit], None]
"""Sets a visit's access from its cookie or view link, or leaves it anonymous."""


def by_cookie(visit: Visit) -> None:
    with suppress(Unauthorized):
        visit.admitted = visit.signed_in()
        visit.to = Addresses(visit.admitted.caller.folder)


def page(
    path: str,
    get: Handler | None = None,
    post: Handler | None = None,
    *,
    role: Role | None = "read",
    admit: Admit = by_cookie,
    files: bool = False,
    popup: bool = False,
) -> Route:
    """The route of one page. With no `role`, it needs no sign-in and its form no token.

    A `popup` page may be shown in a window that an assistant opened, and leaves the two in touch.
    """

    async def receive(visit: Visit, sent: PostedForm) -> None:
        require_same_origin(visit.request)
        # A text form is read even when signed out, so that the error page can return what was typed.
        if files and role:
            if not visit.admitted:
                raise _signed_out()
            visit.access.caller.require(role)
        await sent.read(visit.request, files=files)
        visit.fields, visit.uploads = visit.fields | sent.fields, sent.uploads
        if role:
            # Sending a form can take long, and the key may have been revoked meanwhile.
            visit.admitted = None
            await _THREADS.run(admit, visit)
            if not visit.admitted:
                raise _signed_out()
            require_token(visit.cookie, visit["csrf"])

    async def serve(visit: Visit) -> Response:
        request, posted = visit.request, visit.request.method == "POST"
        given = inputs.query_fields(request) | inputs.path_fields(request)
        visit.fields = {name: str(value) for name, value in given.items()}
        await _THREADS.run(admit, visit)
        async with AsyncExitStack() as held:
            if posted:
                await receive(visit, await held.enter_async_context(aclosing(PostedForm())))
            if role:
                if not visit.admitted:
                    return _ask_to_sign_in(visit)
                (await metered(visit.access)).caller.require(role)
            handler = post if posted else get
            assert handler
            return await _call(handler, visit, may_repeat=not posted)

    async def respond(request: Request) -> Response:
        visit = Visit(request)
        try:
            response = await serve(visit)
        except Exception as cause:
            error = as_refusal(cause)
            if isinstance(error, Corrupt) and error is not cause:
                log.exception("A page failed")
            if visit.shared and isinstance(error, Corrupt):
                # It names the workspace and its files.
                error = Corrupt("The server cannot show this now.", hint="Tell whoever sent you the link.")
            response = await _call(lambda visit: visit.page("error", error), visit)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if popup:
            response.headers["Cross-Origin-Opener-Policy"] = "unsafe-none"
        return response

    return Route(path, respond, methods=[name for name, each in (("GET", get), ("POST", post)) if each])


async def _call(handler: Handler, visit: Visit, *, may_repeat: bool = False) -> Response:
    """Call a handler in a thread. An async one returns its coroutine, which is awaited here."""
    call, seconds = partial(handler, visit), store_of(visit.request).settings.busy_seconds
    answer = await (by_cost(call, _THREADS, seconds) if may_repeat else _THREADS.run(call))
    return answer if isinstance(answer, Response) else await answer


def _signed_out() -> Unauthorized:
    return Unauthorized("You are not signed in any more, so nothing was changed.", hint="Sign in again.")


def _ask_to_sign_in(visit: Visit) -> Response:
    wanted = visit.here()
    return visit.redirect(address("/sign-in", next=None if wanted == "/" else wanted))
