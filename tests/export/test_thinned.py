import io
import zipfile
from contextlib import closing

import pytest

from notestore.export.archive import Archive
from notestore.export.contents import Export
from notestore.jobs.maintenance import maintain
from tests.support import holders, ok, refused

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
    assert maintain(store, access.record, trust_clock=True).removed == 2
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


def unzipped(archive):
    with zipfile.ZipFile(io.BytesIO(b"".join(archive))) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def test_an_export_that_redactions_overtake_is_whole_and_leaves_nothing(api, access, data):
    made = ok(api.put("/files/a.bin", content=b"secret" * 200_000, reason="test"))
    api.write("plan", "hunter2")
    with closing(Archive(access, Export())) as archive:
        ok(api.post("/redact", {"noteId": made["id"], "reason": "test"}))
        ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
        assert unzipped(archive) == {"a.bin": b"secret" * 200_000, "plan.md": b"hunter2"}
    assert holders(data, "hunter2") == holders(data, "secretsecret") == []


def test_an_export_of_the_past_outlasts_its_thinning(api, access, store, clock):
    api.write("plan", "first")
    request = Export(at=clock.mark())
    api.write("plan", "second", 1)
    clock.advance(days=31)
    with closing(Archive(access, request)) as archive:
        assert maintain(store, access.record, trust_clock=True).removed == 1
        assert unzipped(archive) == {"plan.md": b"first"}
