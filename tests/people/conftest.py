from contextlib import closing

import pytest

from tests.api.web.visitor import Visitor
from tests.people.assistants import Assistant
from tests.people.provider import Provider


@pytest.fixture(scope="session")
def provider():
    with closing(Provider()) as started:
        yield started


@pytest.fixture
def owner(client, key):
    return Visitor(client).sign_in(key)


@pytest.fixture
def assistant(client, key):
    return Assistant(client)
