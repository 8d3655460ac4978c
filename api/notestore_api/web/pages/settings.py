"""How to connect, for any key; and for a master key, the workspace's keys, links and rules."""

from collections.abc import Callable
from functools import partial

import Stemmer
from starlette.responses import Response
from starlette.routing import Route

from notestore.errors import InvalidRequest, NotestoreError
from notestore.operations.browsing import exists
from notestore.operations.keys import create_key, list_keys, revoke_key
from notestore.operations.retention import reactivate, retention
from notestore.operations.settings import change_settings, describe
from notestore.operations.view_links import create_link, list_links, revoke_link
from notestore.times import format_time
from notestore_api.rest.export import serve_export
from notestore_api.web.visit import Visit, page


def _settings(visit: Visit, error: NotestoreError | None = None, section: str = "") -> Response:
    access, master = visit.access, visit.access.caller.may("master")
    about, keys = describe(access), list_keys(access).items if master else []
    rules, folders = about.settings.read_only_paths, {key.folder for key in keys if key.folder}
    return visit.page(
        "settings",
        error,
        section=section,
        about=about,
        unmatched=access.read(lambda view: [rule for rule in rules if not exists(view, rule)]),
        retention=retention(access),
        languages=Stemmer.algorithms(),
        keys=keys,
        empty_folders=access.read(lambda view: {each for each in folders if not view.index.has_folder(each)}),
        links=list_links(access).items if master else [],
        now=format_time(access.store.clock()),
    )


def _add_key(visit: Visit) -> Response:
    key = create_key(
        visit.access,
        **visit.given("label", "role", "folder", "owner", "idempotency_key") | visit.times("expires_at"),
    )
    return visit.page("secret", key=key, link=None)


def _revoke_key(visit: Visit) -> Response:
    revoke_key(visit.access, prefix=visit["prefix"])
    return visit.redirect("/settings#keys", "keys")


def _add_link(visit: Visit) -> Response:
    place = {"folder" if visit["shows"] == "folder" else "path": visit["place"]}
    link = create_link(visit.access, **place, **visit.times("expires_at"), **visit.given("idempotency_key"))
    return visit.page("secret", key=None, link=link.served_from(visit.origin))


def _revoke_link(visit: Visit) -> Response:
    revoke_link(visit.access, id=visit["id"])
    return visit.redirect("/settings#links", "links")


def _set_rules(visit: Visit) -> Response:
    rules = {
        name: [line.strip() for line in visit[name].split("\n") if line.strip()]
        for name in ("read_only_paths", "read_only_fields")
    }
    change_settings(visit.access, **rules, **visit.given("expected_revision"))
    return visit.redirect("/settings#rules", "rules")


def _set_language(visit: Visit) -> Response:
    change_settings(visit.access, language=visit["language"])
    return visit.redirect("/settings#language", "language")


def _set_retention(visit: Visit) -> Response:
    """A shorter time is confirmed even if it removes nothing today, and again if by then it removes more."""
    access, now = visit.access, retention(visit.access)
    try:
        tried = change_settings(access, retention_days=visit["days"].strip() or None, dry_run=True)
    except InvalidRequest:
        hint = "Write it in digits, such as 90, or leave the field empty."
        raise InvalidRequest(
            "The days to keep must be a whole number from 1 to 365,000.", hint=hint
        ) from None
    days = tried.retention_days or now.org_days or now.env_days
    shorter = days is not None and (now.effective_days is None or days < now.effective_days)
    if shorter and visit.number("confirmed", -1) < tried.total:
        return visit.page("shorten", days=days, removal=tried)
    change_settings(access, retention_days=tried.retention_days)
    return visit.redirect("/settings#retention", "retention")


def _reactivate(visit: Visit) -> Response:
    reactivate(visit.access)
    return visit.redirect("/settings", "reactivated")


async def _export(visit: Visit) -> Response:
    return await serve_export(visit.request, visit.access, visit.given("format", "folder"))


def _submit(section: str, act: Callable[[Visit], Response], visit: Visit) -> Response:
    try:
        return act(visit)
    except NotestoreError as error:
        return _settings(visit, error, section)


def _form(path: str, act: Callable[[Visit], Response]) -> Route:
    """A refusal is shown in the section that the path starts with."""
    return page(f"/settings/{path}", _settings, partial(_submit, path.partition("/")[0], act), role="master")


ROUTES = [
    page("/settings", _settings),
    page("/export", _export),
    _form("keys", _add_key),
    _form("keys/revoke", _revoke_key),
    _form("links", _add_link),
    _form("links/revoke", _revoke_link),
    _form("rules", _set_rules),
    _form("language", _set_language),
    _form("retention", _set_retention),
    page("/settings/reactivate", post=_reactivate, role="master"),
]
