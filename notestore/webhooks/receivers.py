"""Adding, listing and removing webhooks. No route leads here: only the operator names an address."""

import base64

import httpx2

from notestore.control.webhooks import WebhookRecord, Webhooks
from notestore.errors import Exists, InvalidRequest, NotFound
from notestore.model import Model
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action
from notestore.store import Access
from notestore.times import format_time

_URL_CHARS = 4096


class AddWebhook(Model):
    url: str
    folder: str | None = None
    """Only the events that a key limited to this folder would see."""


class Webhook(Model):
    id: str
    url: str
    """Without its user and password."""
    folder: str | None
    created_at: Time
    position: int
    """The entry that delivery has come to."""
    delivered_at: Time | None
    failures: int
    """In a row."""
    error: str | None
    retry_at: Time | None


class NewWebhook(Webhook):
    secret: str
    """What the receiver verifies signatures with. It is shown only now."""


class WebhookList(Model):
    items: list[Webhook]


class OneWebhook(Model):
    id: str


@action("addWebhook", "master")
def add_webhook(request: AddWebhook, access: Access) -> NewWebhook:
    """Send every later event to an address."""
    url, store = _checked(request.url), access.store
    folder, state = access.read(lambda view: (view.scope(request.folder), view.index.state))
    position = max(state.entry, access.record.entry_floor)
    added = Webhooks(store.control).add(access.record.id, url, folder, position, state.tip, store.clock())
    if added is None:
        raise Exists(
            "That address already gets these events.", hint="For a new secret, remove its webhook first."
        )
    return NewWebhook(**dict(_shown(added)), secret="whsec_" + base64.b64encode(added.secret).decode())


@action("listWebhooks", "master")
def list_webhooks(request: Nothing, access: Access) -> WebhookList:
    """List the webhooks, and how each is doing."""
    return WebhookList(items=[_shown(hook) for hook in Webhooks(access.store.control).of(access.record.id)])


@action("removeWebhook", "master")
def remove_webhook(request: OneWebhook, access: Access) -> Webhook:
    """Stop sending to a webhook, and forget its secret."""
    hook = _named(request, access)
    Webhooks(access.store.control).remove(hook.id)
    return _shown(hook)


@action("retryWebhook", "master")
def retry_webhook(request: OneWebhook, access: Access) -> Webhook:
    """End a failing webhook's wait."""
    Webhooks(access.store.control).hasten(_named(request, access).id)
    return _shown(_named(request, access))


def _named(request: OneWebhook, access: Access) -> WebhookRecord:
    hook = Webhooks(access.store.control).get(request.id)
    if hook is None or hook.workspace != access.record.id:
        message = f"The workspace {access.record.name} has no webhook with that id."
        raise NotFound(message, hint="notestore webhook list shows the ids.")
    return hook


def _checked(typed: str) -> str:
    """The message does not repeat the address, which may hold a secret."""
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


def _shown(hook: WebhookRecord) -> Webhook:
    url = httpx2.URL(hook.url)
    return Webhook(
        id=hook.id,
        url=str(url.copy_with(userinfo=b"***") if url.userinfo else url),
        folder=hook.folder or None,
        created_at=format_time(hook.created),
        position=hook.position,
        delivered_at=None if hook.delivered is None else format_time(hook.delivered),
        failures=hook.failures,
        error=hook.error,
        retry_at=None if hook.retry is None else format_time(hook.retry),
    )
