import pytest

from notestore.errors import Exists, Forbidden, InvalidPath, InvalidRequest, NotFound
from notestore.operations.workspaces import create_workspace
from notestore.webhooks.receivers import add_webhook, list_webhooks, remove_webhook


def test_a_webhook_is_added_listed_without_its_secret_and_removed(command, receiver):
    secret = command("webhook", "add", receiver.url, "--folder", "sites/").stdout.split()[-1]
    assert secret.startswith("whsec_")
    id_, *rest = command("webhook", "list").stdout.rstrip("\n").split("\t")
    assert rest == [receiver.url, "sites", "0", "", "", ""]
    assert "secret" not in command.json("webhook", "retry", id_)
    assert command("webhook", "remove", id_).stdout == f"Removed {id_}.\n"
    assert "has no webhook" in command("webhook", "remove", id_, status=1).stderr


def test_an_address_that_cannot_be_called_is_refused(access, receiver):
    good, host = receiver.url, "http://127.0.0.1"
    for url in (
        *("", good.removeprefix("http://"), good.replace("http", "ftp"), "http://", "http:///hook"),
        *(f"{host}:0", f"{host}:65536", f"{host}:x", "http://[::1", "http://a..invalid"),
        *(f"{good}/a b", f"{good}/\r\nX: y", f"{good}/\udcff", f"{good}/{'a' * 5000}"),
    ):
        with pytest.raises(InvalidRequest):
            add_webhook(access, url=url)
    with pytest.raises(InvalidPath):
        add_webhook(access, url=good, folder="../a")
    assert list_webhooks(access).items == []


def test_one_address_never_gets_the_same_events_twice(access, receiver):
    add_webhook(access, url=receiver.url)
    with pytest.raises(Exists):
        add_webhook(access, url=receiver.url)


def test_a_webhook_belongs_to_its_workspace(access, store, receiver):
    added = add_webhook(access, url=receiver.url)
    create_workspace(store, workspace="other")
    assert list_webhooks(store.access("other")).items == []
    with pytest.raises(NotFound):
        remove_webhook(store.access("other"), id=added.id)
    store.delete_workspace(access.record)
    create_workspace(store, workspace="default")
    assert list_webhooks(store.access("default")).items == []


def test_a_key_that_is_no_master_cannot_name_an_address(api, store, receiver):
    with pytest.raises(Forbidden):
        add_webhook(store.authenticate(api.with_key("writer").key), url=receiver.url)
