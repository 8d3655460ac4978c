import pytest

from notestore.forgetting.maintenance import maintain
from notestore.transfer.verify import verify


@pytest.fixture
def run_jobs(store):
    """One run of the periodic jobs on `default`, which must leave it sound."""

    def run(**options):
        done = maintain(store, store.workspaces.named("default"), **options)
        assert done.error is None
        return done

    yield run
    assert verify(store) == []
