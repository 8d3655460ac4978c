import pytest

from tests.api.web.visitor import Visitor


@pytest.fixture
def stranger(client):
    return Visitor(client)


@pytest.fixture
def owner(client, key):
    """Signed in with the master key."""
    return Visitor(client).sign_in(key)


@pytest.fixture
def attach(api):
    def put(path, content, base=None):
        response = api.put(f"/files/{path}", content=content, reason="test", baseRevision=base)
        assert response.is_success, response.text
        return response.json()

    return put
