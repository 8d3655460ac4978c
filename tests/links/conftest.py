import pytest

from notestore.derived.tables import bring_level
from notestore.links.tables import LINKS
from notestore.operations.attachments import store_attachment
from notestore.operations.writing import write


@pytest.fixture(params=["just written", "filed"])
def given(request, access):
    """Writes notes, and attachments for bytes. Each test runs with and without the link tables filled."""

    def put(files):
        for path, content in files.items():
            if isinstance(content, bytes):
                store_attachment(access, [content], path=path, reason="test")
            else:
                write(access, path=path, content=content, overwrite=True, reason="test")
        if request.param == "filed":
            bring_level(access, LINKS)

    return put
