"""A master key manages webhooks, but only for addresses that the operator lists."""

import time

import pytest

from notestore.control.webhooks import Webhooks
from notestore.settings import Settings
from notestore.webhooks.addresses import is_listed, parse_url
from notestore.webhooks.receivers import add_webhook, list_webhooks
from tests.support import ok, refused


@pytest.fixture
def allow(store, monkeypatch):
    def set_urls(urls):
        monkeypatch.setattr(store, "settings", store.settings.model_copy(update={"webhook_urls": urls}))

    return set_urls


def test_a_master_adds_lists_retries_and_removes_one(api, allow, receiver, delivering):
    allow(receiver.url)
    added = ok(api.post("/webhooks", {"url": f"{receiver.url}/team"}), 201)
    assert added["secret"].startswith("whsec_")
    with delivering():
        api.write("a", "a")
        [call] = receiver.take(1)
    assert (call.path, call.payload["type"]) == ("/hook/team", "note.add")
    [listed] = ok(api.get("/webhooks"))["items"]
    assert (listed["id"], listed["createdBy"], "secret" in listed) == (added["id"], api.prefix, False)
    refused(api.with_key("agent").get("/webhooks"), 403, "forbidden")
    ok(api.post(f"/webhooks/{added['id']}/retry"))
    ok(api.delete(f"/webhooks/{added['id']}"))
    assert ok(api.get("/webhooks"))["items"] == []


def test_with_nothing_listed_no_key_can_add_one(api, receiver):
    refused(api.post("/webhooks", {"url": receiver.url}), 403, "forbidden")


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://hooks.example/team", True),
        ("https://me:pw@HOOKS.example:443/team/a%20b?x=1", True),
        ("https://any.example/x/y", True),
        ("https://one.example/in?to=us", True),
        ("https://one.example/in?to=them", False),
        ("http://hooks.example/team", False),
        ("https://hooks.example:8443/team", False),
        ("https://hooks.example.other.example/team", False),
        ("https://hooks.example@other.example/team", False),
        ("https://hooks.example/teams", False),
        ("https://hooks.example/team/../admin", False),
        ("https://hooks.example/team/%2e%2e/admin", False),
        ("https://hooks.example/team/..%2Fadmin", False),
        ("https://hooks.example/team/%252e%252e/admin", False),
        ("https://hooks.example/team/..;/admin", False),
        ("https://hooks.example/team/..%5Cadmin", False),
    ],
)
def test_an_address_is_under_a_listed_one_by_its_parts_and_not_its_letters(url, listed):
    urls = "https://hooks.example/team/, https://any.example,https://one.example/in?to=us"
    assert is_listed(parse_url(url), Settings(webhook_urls=urls)) == listed


def test_a_key_neither_sees_nor_removes_the_operators_own(api, store, allow, receiver):
    allow(receiver.url)
    own = add_webhook(store.access("default"), url=receiver.url)
    assert ok(api.get("/webhooks"))["items"] == []
    refused(api.delete(f"/webhooks/{own.id}"), 404, "not_found")


def test_keys_add_only_so_many(api, allow, receiver):
    allow(receiver.url)
    statuses = [api.post("/webhooks", {"url": f"{receiver.url}/{n}"}).status_code for n in range(21)]
    assert statuses == [201] * 20 + [413]


def test_one_whose_address_is_no_longer_listed_gets_nothing_and_counts_as_failing(
    api, store, allow, receiver, delivering
):
    allow(receiver.url)
    ok(api.post("/webhooks", {"url": receiver.url}))
    allow("")
    assert Webhooks(store.control).count_failing() == 0
    with delivering():
        api.write("a", "a")
        deadline = time.monotonic() + 60
        while Webhooks(store.control).count_failing() != 1:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert "no longer lists" in list_webhooks(store.access("default")).items[0].error
    assert receiver.calls.empty()
