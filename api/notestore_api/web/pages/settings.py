"""How to connect, for anyone; and for a master, the workspace's members, keys, links and rules."""

from collections.abc import Callable
from functools import partial

import Stemmer
from starlette.responses import Response
from starlette.routing import Route

from notestore.errors import InvalidRequest, NotestoreError
from notestore.operations.audit import audit
from notestore.operations.browsing import exists
from notestore.operations.keys import Key, create_key, disconnect, list_connections, list_keys, revoke_key
from notestore.operations.members import Member, add_member, change_member, list_members, remove_member
from notestore.operations.retention import reactivate, retention
from notestore.operations.revocation import would_remain
from notestore.operations.rights import unmatched_fields
from notestore.operations.settings import change_settings, describe
from notestore.operations.view_links import create_link, list_links, revoke_link
from notestore.times import format_time
from notestore_api.rest.export import serve_export
from notestore_api.web.visit import Visit, page


def _settings(visit: Visit, error: NotestoreError | None = None, section: str = "") -> Response:
    access, master = visit.access, visit.access.caller.may("master")
    about, keys = describe(access), list_keys(access).items if master else []
    rules, members = about.settings.read_only_paths, list_members(access).items if master else []
    limited: list[Key | Member] = [*keys, *members]
    folders = {each.folder for each in limited if each.folder}
    paths = {path for each in limited for path in each.write_paths or ()}
    return visit.page(
        "settings",
        error,
        section=section,
        about=about,
        unmatched=access.read(lambda view: [rule for rule in rules if not exists(view, rule)]),
        unmatched_fields=unmatched_fields(access, about.settings.read_only_fields) if master else [],
        retention=retention(access),
        languages=Stemmer.algorithms(),
        keys=keys,
        members=members,
        connections=list_connections(access).items,
        missing_paths=access.read(lambda view: {path for path in paths if not exists(view, path)}),
        empty_folders=access.read(lambda view: {each for each in folders if not view.index.has_folder(each)}),
        links=list_links(access).items if master else [],
        now=format_time(access.store.clock()),
    )


def _add_key(visit: Visit) -> Response:
    key = create_key(
        visit.access,
        **visit.given("label", "role", "folder", "owner", "idempotency_key") | visit.times("expires_at"),
        write_paths=visit.lines("write_paths") or None,
    )
    return visit.page("secret", key=key, link=None)


def _revoke_key(visit: Visit) -> Response:
    if question := _ask_about_cascade(visit, visit["prefix"]):
        return question
    revoke_key(visit.access, prefix=visit["prefix"], **visit.given("cascade"))
    return visit.redirect("/settings#keys", "keys")


def _ask_about_cascade(visit: Visit, prefix: str) -> Response | None:
    if visit["cascade"] or not (found := would_remain(visit.access, prefix)):
        return None
    return visit.page("revoke", key=found[0], made=found[1])


def _rights(visit: Visit) -> dict[str, object]:
    return {
        "role": visit["role"],
        "folder": visit["folder"] or None,
        "write_paths": visit.lines("write_paths") or None,
    }


def _add_member(visit: Visit) -> Response:
    add_member(visit.access, email=visit["email"], **_rights(visit))
    return visit.redirect("/settings#members", "members")


def _change_member(visit: Visit) -> Response:
    change_member(visit.access, id=visit["id"], **_rights(visit))
    return visit.redirect("/settings#members", "members")


def _remove_member(visit: Visit) -> Response:
    if question := _ask_about_cascade(visit, visit["id"]):
        return question
    remove_member(visit.access, id=visit["id"], **visit.given("cascade"))
    return visit.redirect("/settings#members", "members")


def _disconnect(visit: Visit) -> Response:
    disconnect(visit.access, prefix=visit["prefix"])
    return visit.redirect("/settings#connect", "connect")


def _audit(visit: Visit) -> Response:
    return visit.page("audit", audit=audit(visit.access, **visit.given("cursor")))


def _add_link(visit: Visit) -> Response:
    place = {"folder" if visit["shows"] == "folder" else "path": visit["place"]}
    link = create_link(visit.access, **place, **visit.times("expires_at"), **visit.given("idempotency_key"))
    return visit.page("secret", key=None, link=link.served_from(visit.origin))


def _revoke_link(visit: Visit) -> Response:
    revoke_link(visit.access, id=visit["id"])
    return visit.redirect("/settings#links", "links")


def _set_rules(visit: Visit) -> Response:
    rules = {name: visit.lines(name) for name in ("read_only_paths", "read_only_fields")}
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
    page("/settings/audit", _audit, role="master"),
    page("/settings/disconnect", post=_disconnect),
    _form("members", _add_member),
    _form("members/change", _change_member),
    _form("members/remove", _remove_member),
    _form("keys", _add_key),
    _form("keys/revoke", _revoke_key),
    _form("links", _add_link),
    _form("links/revoke", _revoke_link),
    _form("rules", _set_rules),
    _form("language", _set_language),
    _form("retention", _set_retention),
    page("/settings/reactivate", post=_reactivate, role="master"),
]
