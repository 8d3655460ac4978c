"""View links: addresses that show a note's or a folder's current text to anyone who has them."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import model_validator

from notestore.change import Actor, new_id
from notestore.control.view_links import LinkRecord, Links
from notestore.errors import InvalidRequest, NotFound
from notestore.hints import Advice
from notestore.model import Model
from notestore.operations.audit import audited
from notestore.operations.issuing import Issuing
from notestore.operations.models import Instant, Nothing, Time
from notestore.operations.old_paths import moved_folder
from notestore.operations.operation import action
from notestore.paths import is_inside, printed
from notestore.store import Access, Store
from notestore.times import format_time
from notestore.workspace.caller import Caller
from notestore.workspace.view import View

VIEW_LINKS = "/view"

State = Literal["active", "revoked", "expired", "moved", "deleted"]


class Link(Model):
    id: str
    """Names the link, to revoke it. It is not secret."""
    path: str | None
    folder: str | None
    label: str
    """Who made it."""
    created_at: Time
    expires_at: Time | None
    revoked_at: Time | None

    @classmethod
    def of(cls, record: LinkRecord, **more: object) -> Self:
        path, folder = (printed(record.place), None) if record.note else (None, record.place)
        times = {"created_at": record.created, "expires_at": record.expires, "revoked_at": record.revoked}
        return cls.model_validate(
            {"id": record.id, "path": path, "folder": folder, "label": record.label}
            | {name: None if at is None else format_time(at) for name, at in times.items()}
            | more
        )


class NewLink(Link):
    url: str
    """The secret address. It is shown only now."""

    def served_from(self, origin: str) -> Self:
        """This link with the server's address in front of `url`, which the operation does not know."""
        return self.model_copy(update={"url": origin + self.url})


class ListedLink(Link):
    state: State
    """Only an active link works. A moved or deleted one works again if its note or folder returns."""


class ViewLinks(Model):
    items: list[ListedLink]


class CreateLink(Issuing):
    path: str | None = None
    """The note to show, for as long as it is at this path, with the pictures it embeds from its folder."""
    folder: str | None = None
    """The folder to show, with its attachments and whatever is put in it later."""
    expires_at: Instant | None = None

    @model_validator(mode="after")
    def _a_note_or_a_folder(self) -> Self:
        if (self.path is None) == (self.folder is None):
            raise ValueError("send either path or folder")
        return self


@action("createLink", "master")
def create_link(request: CreateLink, access: Access) -> NewLink:
    """Make an address that shows a note or a folder as it is now, with no sign-in and no history."""
    now = access.store.clock()
    if request.expires_at is not None and request.expires_at <= now:
        raise InvalidRequest("expiresAt has passed.", hint="Give a time in the future.", field="expiresAt")
    place, note = access.read(partial(_target, request))
    label, maker = access.caller.actor.label, access.caller.key
    link = LinkRecord(
        new_id("lk"), access.record.id, place, note, label, now, request.expires_at, maker=maker
    )
    with audited(access) as record:
        token = Links(access.store.control).add(link)
        record("createLink", link.id, None)
    return NewLink.of(link, url=f"{VIEW_LINKS}/{token}")


def _target(request: CreateLink, view: View) -> tuple[str, str | None]:
    if request.path is not None:
        head = view.find_live(view.file(request.path))
        return head.file, head.note
    folder = view.scope(view.folder(request.folder or ""))
    if not view.index.has_folder(folder):
        raise NotFound(f"There is nothing in the folder {folder}.", hint=Advice.FIND(what="name"))
    return folder, None


@action("listLinks", "master")
def list_links(request: Nothing, access: Access) -> ViewLinks:
    """List the workspace's view links, revoked ones too, oldest first."""
    records, now = Links(access.store.control).of(access.record.id), access.store.clock()
    return access.read(
        lambda view: ViewLinks(items=[ListedLink.of(each, state=_state(each, view, now)) for each in records])
    )


def _state(link: LinkRecord, view: View, now: int) -> State:
    if not link.is_valid(now):
        return "expired" if link.revoked is None else "revoked"
    if not link.note:
        if view.index.has_folder(link.place):
            return "active"
        return "moved" if moved_folder(view, link.place) else "deleted"
    head = view.index.head(link.note)
    if head is None or head.tombstone:
        return "deleted"
    return "active" if head.file == link.place else "moved"


class RevokeLink(Model):
    id: str


@action("revokeLink", "master")
def revoke_link(request: RevokeLink, access: Access) -> Link:
    """Stop a view link from working, at once and in every process."""
    with audited(access) as record:
        now = access.store.clock()
        if link := Links(access.store.control).revoke(access.record.id, request.id, now):
            if link.revoked == now:
                record("revokeLink", link.id, None)
            return Link.of(link)
    raise NotFound("This workspace has no link with that id.", hint="List the links to find it.")


def open_link(store: Store, token: str) -> tuple[LinkRecord, Access]:
    """A visitor's access is that of a read key for the link's folder, or for the note's own file as one.

    It is not admitted as a key is, since a visit must not count as use of the workspace.
    """
    link = Links(store.control).by_token(token)
    if link and link.is_valid(store.clock()):
        with suppress(NotFound):
            record = store.workspaces.get(link.workspace)
            if not record.expired:
                caller = Caller(Actor("user", "view link", link.id), "read", link.place)
                return link, Access(store, record, caller)
    raise dead_link()


def linked_text(link: LinkRecord, view: View) -> str:
    """The text behind a link to one note. Another note that takes its path is not shown."""
    head = view.index.at_file(link.place)
    if head is None or head.note != link.note or head.tombstone:
        raise dead_link()
    return view.text(head)


def for_pictures(access: Access) -> Access:
    """Finds a linked note's pictures as its writers find them. `shows_picture` says which may be sent."""
    return replace(access, caller=access.caller._replace(folder=""))


def shows_picture(note_file: str, picture: str) -> bool:
    """Whether a link to one note may show a picture: only if it is in or below the note's folder.

    Otherwise a key for that folder could get any picture by embedding it, and then opening the link.
    """
    return is_inside(picture, note_file.rpartition("/")[0])


def dead_link() -> NotFound:
    """The error for any link that does not work. It is one text, so that it reveals no cause."""
    return NotFound("This link does not work, or no longer does.", hint="Ask whoever sent it for a new one.")
