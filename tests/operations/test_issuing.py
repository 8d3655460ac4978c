"""A request for a new secret can be sent again."""

import pytest

from notestore.errors import Conflict
from notestore.operations.keys import create_key
from notestore.store import Store
from tests.support import holders, ok, refused

ONCE = {"Idempotency-Key": "1"}
OPERATOR = "the operator's own key"


@pytest.mark.parametrize(
    ("route", "body", "secret"), [("/keys", {"label": "k"}, "key"), ("/links", {"path": "a"}, "url")]
)
def test_a_repeat_gets_the_first_secret_and_the_data_folder_does_not_hold_it(api, data, route, body, secret):
    api.write("a", "text")
    before = len(ok(api.get(route))["items"])
    first, again = api.post(route, body, headers=ONCE), api.post(route, body, headers=ONCE)
    assert ok(first, 201) == ok(again, 201)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert len(ok(api.get(route))["items"]) == before + 1
    assert holders(data, first.json()[secret][-40:]) == []
    refused(api.post(route, body | {"expiresAt": "2099-01-01"}, headers=ONCE), 409, "idempotency_mismatch")


def test_another_key_with_the_same_idempotency_key_gets_a_secret_of_its_own(api):
    made = [
        ok(each.post("/keys", {"label": "k"}, headers=ONCE))
        for each in (api, api.with_key("m", role="master"))
    ]
    assert made[0]["key"] != made[1]["key"]


@pytest.mark.settings(operator_key=OPERATOR)
def test_the_operator_gets_a_new_workspaces_key_again(client):
    headers = ONCE | {"Authorization": f"Bearer {OPERATOR}"}
    first, again = (
        client.post("/api/v0/workspaces", json={"workspace": "w"}, headers=headers) for _ in range(2)
    )
    assert ok(first, 201) == ok(again, 201)


def test_whoever_has_only_the_data_folder_cannot_replay_it(api, store, settings):
    ok(api.post("/keys", {"label": "k"}, headers=ONCE))
    with Store(settings, store.clock) as other, pytest.raises(Conflict):
        create_key(other.admit(other.keys.by_prefix(api.prefix)), label="k", idempotency_key="1")
