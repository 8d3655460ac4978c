import pytest

from tests.support import ok, refused


@pytest.mark.parametrize("mount_point", [False, True])
def test_a_server_without_its_workspaces_is_not_healthy(command, serve, data, mount_point):
    command("workspace", "create", "notes")
    (data / "workspaces").rename(data / "elsewhere")
    if mount_point:
        (data / "workspaces").mkdir()
    server = serve()
    refused(server.client.get("/healthz"), 503, "busy")
    (data / "elsewhere").replace(data / "workspaces")
    assert ok(server.client.get("/healthz")) == {"status": "ok"}
