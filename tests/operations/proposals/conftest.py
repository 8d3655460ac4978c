import pytest

from tests.operations.proposals.notes import POLICY


@pytest.fixture
def agent(api):
    """A key that may only propose, in a workspace that has the note `policy`."""
    api.write("policy", POLICY)
    return api.with_key("agent", role="propose")
