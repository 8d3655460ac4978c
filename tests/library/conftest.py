import pytest

import notestore
from tests.library.serving import Network, serving


@pytest.fixture
def url(store):
    with serving(store) as address:
        yield address


@pytest.fixture
def network(url):
    with Network(url) as relay:
        yield relay


@pytest.fixture(params=["open", "connect"])
def notes(request, settings, key):
    if request.param == "open":
        opened = notestore.open(settings)
    else:
        opened = notestore.connect(request.getfixturevalue("url"), key)
    with opened:
        yield opened
