"""Adding, listing and removing webhooks."""

import base64

from notestore.control.webhooks import WebhookRecord, Webhooks
from notestore.errors import Exists, Forbidden, NotFound, TooLarge
from notestore.model import Model
from notestore.operations.audit import audited
from notestore.operations.issuing import Issuing
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action
from notestore.store import Access
from notestore.times import format_time
from notestore.webhooks.addresses import is_listed, parse_url, without_login

_MOST_BY_KEYS = 20


class AddWebhook(Issuing):
    url: str
    """For a key, it must lie under an address that the operator lists."""
    folder: str | None = None
    """Only the events that a key limited to this folder would see."""


class Webhook(Model):
    id: str
    url: str
    """Without its user and password."""
    folder: str | None
    created_at: Time
    created_by: str | None
    """The prefix of the key that added it. Null for the operator."""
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
    notice: str | None
    """Says so if the folder has never held anything."""


class WebhookList(Model):
    items: list[Webhook]


class OneWebhook(Model):
    id: str


@action("addWebhook", "master")
def add_webhook(request: AddWebhook, access: Access) -> NewWebhook:
    """Send every later event to an address."""
    url, store = parse_url(request.url), access.store
    if maker := access.caller.key:
        _require_allowed(url, access)
    folder, state = access.read(lambda view: (view.scope(request.folder), view.index.state))
    notice = access.read(lambda view: view.unmatched(folder))
    position = max(state.entry, access.record.entry_floor)
    with audited(access) as record:
        added = Webhooks(store.control).add(
            access.record.id, url, folder, position, state.tip, store.clock(), maker
        )
        # Keys read the audit list, and do not see the operator's own webhooks.
        if added and maker:
            record("addWebhook", added.id, None)
    if added is None:
        raise Exists(
            "That address already gets these events.", hint="For a new secret, remove its webhook first."
        )
    return NewWebhook(
        **dict(_shown(added)), notice=notice, secret="whsec_" + base64.b64encode(added.secret).decode()
    )


@action("listWebhooks", "master")
def list_webhooks(request: Nothing, access: Access) -> WebhookList:
    """List the webhooks, and how each is doing."""
    return WebhookList(items=[_shown(hook) for hook in _visible(access)])


@action("removeWebhook", "master")
def remove_webhook(request: OneWebhook, access: Access) -> Webhook:
    """Stop sending to a webhook, and forget its secret."""
    hook = _named(request, access)
    with audited(access) as record:
        Webhooks(access.store.control).remove(hook.id)
        if hook.maker:
            record("removeWebhook", hook.id, None)
    return _shown(hook)


@action("retryWebhook", "master")
def retry_webhook(request: OneWebhook, access: Access) -> Webhook:
    """End a failing webhook's wait."""
    Webhooks(access.store.control).hasten(_named(request, access).id)
    return _shown(_named(request, access))


def _named(request: OneWebhook, access: Access) -> WebhookRecord:
    if (hook := next((each for each in _visible(access) if each.id == request.id), None)) is None:
        message = f"The workspace {access.record.name} has no webhook with that id."
        raise NotFound(message, hint="List the webhooks to find it.")
    return hook


def _visible(access: Access) -> list[WebhookRecord]:
    """A key does not see the operator's own webhooks, whose addresses may be secret."""
    hooks = Webhooks(access.store.control).of(access.record.id)
    return [hook for hook in hooks if hook.maker or not access.caller.key]


def _require_allowed(url: str, access: Access) -> None:
    settings = access.store.settings
    if not is_listed(url, settings):
        raise Forbidden(
            "A key cannot add a webhook for that address.",
            hint="Use one under those that the operator lists in NOTESTORE_WEBHOOK_URLS.",
        )
    if len(_visible(access)) >= _MOST_BY_KEYS:
        message = f"Keys have added {_MOST_BY_KEYS} webhooks to this workspace, which is the limit."
        raise TooLarge(message, hint="Remove one first.", limit=_MOST_BY_KEYS)


def _shown(hook: WebhookRecord) -> Webhook:
    return Webhook(
        id=hook.id,
        url=without_login(hook.url),
        folder=hook.folder or None,
        created_at=format_time(hook.created),
        created_by=hook.maker,
        position=hook.position,
        delivered_at=None if hook.delivered is None else format_time(hook.delivered),
        failures=hook.failures,
        error=hook.error,
        retry_at=None if hook.retry is None else format_time(hook.retry),
    )
