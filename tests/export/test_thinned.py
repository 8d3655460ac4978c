import io
import zipfile
from contextlib import closing

import pytest

from notestore.errors import Busy
from notestore.forgetting.maintenance import maintain
from notestore.transfer.export.archive import Archive
from notestore.transfer.export.contents import Export
from tests.support import ok, refused

pytestmark = pytest.mark.settings(retention_days=30)


@pytest.fixture
def then(api, access, store, clock):
    """A time whose `own/kept` is still there, and whose `lost` and `lost.png` are not."""
    api.write("own/kept", "kept")
    api.write("lost", "first")
    ok(api.put("/files/lost.png", content=b"first", reason="test"))
    marked = clock.mark()
    api.write("lost", "second", 1)
    ok(api.put("/files/lost.png", content=b"second", baseRevision=1, reason="test"))
    clock.advance(days=31)
    assert maintain(store, access.record).removed == 2
    return marked


def test_a_thinned_revision_refuses_the_export_by_name(api, then):
    for form in ("zip", "bundle"):
        error = refused(api.get("/export", at=then, format=form), 410, "thinned")
        assert error["details"] == {"count": 2, "paths": ["lost", "lost.png"]}
    refused(api.get("/files/lost.png", at=then), 410, "thinned")
    refused(api.get("/files/lost.png", seq=1), 410, "thinned")
    assert api.with_key("limited", folder="own").get("/export", at=then).headers["export-thinned"] == "0"


def test_the_rest_can_be_asked_for_and_says_what_it_lacks(api, command, then, tmp_path):
    response = api.get("/export", at=then, skipThinned=True)
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        assert (archive.namelist(), response.headers["export-thinned"]) == (["own/kept.md"], "2")
    done = command("export", tmp_path / "out", "--at", then, "--skip-thinned")
    assert done.stderr.splitlines()[1:] == ["lost", "lost.png"]


def test_an_export_that_a_redaction_overtakes_fails(api, access):
    made = ok(api.put("/files/a.bin", content=b"secret" * 200_000, reason="test"))
    with closing(Archive(access, Export())) as archive:
        ok(api.post("/redact", {"noteId": made["id"], "reason": "test"}))
        with pytest.raises(Busy, match="rewritten"):
            list(archive)
