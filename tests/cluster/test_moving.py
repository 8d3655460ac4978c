"""Backup and recover move a store from one machine to a cluster, and back."""

import pytest
from starlette.testclient import TestClient

from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.errors import Exists
from notestore.operations.workspaces import create_workspace, delete_workspace
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from notestore.store import Store
from notestore.verify.data_folder import verify
from notestore_api.app import create_app
from tests.backup.scenarios import live_a_little
from tests.support import Api, ok


def replies(api):
    routes = {"/keys": {}, "/links": {}, "/notes": {}, "/activity": {"limit": 200}, "/trash": {}}
    found = {route: ok(api.get(route, **query)) for route, query in routes.items()}
    return found, [(api.read(path), api.history(path)) for path in api.paths()]


def test_a_store_goes_to_a_cluster_and_back_with_the_same_replies(settings, clock, tmp_path):
    single = Store(Settings(data=tmp_path / "single"), clock)
    key = create_workspace(single, workspace="default").key
    with TestClient(create_app(single)) as client:
        live_a_little(api := Api(client, key))
        expected = replies(api)
        back_up(single, there := open_destination(str(tmp_path / "there")))

    recover(there, settings, clock=clock)
    node = Store(settings.model_copy(update={"data": tmp_path / "node"}), clock)
    with TestClient(create_app(node)) as client:
        api = Api(client, key)
        assert replies(api) == expected
        api.write("on the cluster", "text")
        expected = replies(api)
        assert verify(node) == []
        back_up(node, back := open_destination(str(tmp_path / "back")))
        with pytest.raises(Exists):
            recover(there, settings, clock=clock)

    recover(back, again := Settings(data=tmp_path / "again"), clock=clock)
    with TestClient(create_app(store := Store(again, clock))) as client:
        assert replies(Api(client, key)) == expected
        assert verify(store) == []


def test_one_workspace_comes_back_into_a_cluster_in_use(api, store, settings, clock, tmp_path):
    other = Api(api.client, create_workspace(store, workspace="other").key, "other")
    api.write("plan", "saved")
    back_up(store, backup := open_destination(str(tmp_path / "backup")))
    api.write("plan", "not saved", 1)
    other.write("theirs", "text")
    with pytest.raises(Exists):
        recover(backup, settings, workspace="default", clock=clock)
    delete_workspace(store, workspace="default")
    recover(backup, settings, workspace="default", clock=clock)
    assert [(api.notes(), other.notes()) for _ in range(3)] == [({"plan": "saved"}, {"theirs": "text"})] * 3
