"""An import at the storage cap, on an expired workspace, and beside or after a rewrite."""

import random

import pytest

from notestore.control.idleness import Idleness
from notestore.errors import StorageFull, WorkspaceExpired
from notestore.jobs.maintenance import maintain
from notestore.verify.data_folder import verify
from tests.imports.repositories import fill, long_text
from tests.support import holders, ok


@pytest.mark.parametrize(
    ("obstacle", "refusal", "gone_in"),
    [
        ({"storage_cap": 100_000}, StorageFull, {"a": "1"}),
        ({"plan": "free", "idleness": Idleness(0, "expired")}, WorkspaceExpired, {}),
    ],
)
def test_a_refused_import_leaves_no_gap_and_is_finished_later(
    api, store, bring, upstream, obstacle, refusal, gone_in
):
    upstream.commit({"a.md": "1"})
    upstream.commit({"large.bin": random.Random(1).randbytes(200_000)})
    upstream.commit({"a.md": "2"})
    store.workspaces.save((free := store.workspaces.named("default"))._replace(**obstacle))
    with pytest.raises(refusal):
        bring(upstream.url)
    assert api.notes() == gone_in
    store.workspaces.save(free)
    bring(upstream.url)
    assert [entry["path"] for entry in api.activity()] == ["a", "large.bin", "a"]


def test_a_redaction_in_the_middle_of_an_import_loses_none_of_it(api, store, bring, upstream):
    api.write("leak", "hunter2")
    for number in range(4):
        upstream.commit({"a.md": str(number), "b.bin": random.Random(number).randbytes(1_100_000)})

    def redact_half_way(task, done, total):
        if (task, done) == ("Replaying commits", 2):
            assert ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))["applied"]

    assert bring(upstream.url, progress=redact_half_way).commits == 4
    assert api.notes() == {"a": "3", "leak": "[redacted]"}
    assert verify(store) == []


@pytest.mark.settings(retention_days=1)
def test_running_it_again_brings_back_nothing_that_was_removed(api, access, store, bring, upstream, data):
    upstream.commit({"a.md": "purged-text", "b.md": "key hunter2", "c.md": "whole-secret"})
    upstream.commit({"a.md": "second"})
    bring(upstream.url)
    assert maintain(store, access.record, trust_clock=True).removed == 1
    ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
    ok(api.post("/redact", {"noteId": api.read("c")["id"], "reason": "test"}))
    upstream.commit({"a.md": "third"})
    assert [problem.path for problem in bring(upstream.url, force=True).problems] == ["c.md"]
    assert api.notes() == {"a": "third", "b": "key [redacted]"}
    assert [holders(data, text) for text in ("purged-text", "hunter2", "whole-secret")] == [[], [], []]


@pytest.mark.parametrize("as_history", [True, False])
def test_redacted_text_stays_out_whatever_the_source_does_with_it(api, bring, upstream, data, as_history):
    upstream.commit({"a.md": "key hunter2\n", "whole.md": "whole-secret"})
    bring(upstream.url)
    ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
    ok(api.post("/redact", {"noteId": api.read("whole")["id"], "reason": "test"}))
    files = {"b.md": "edited, key hunter2\n", "other.md": "whole-secret", "hunter2.md": "x"}
    files |= {"small.txt": "hunter2", "large.bin": bytes(1_100_000) + b"hunter2"}
    upstream.commit(files | {"a.md": None, "whole.md": None}, "rename hunter2", author="hunter2")
    report = bring(upstream.url if as_history else fill(data.with_name("plain"), files))
    assert api.text("b") == "edited, key [redacted]\n"
    assert "b.md" in [notice.path for notice in report.notices]
    assert [problem.path for problem in report.problems] == [
        "[redacted].md",
        "large.bin",
        "other.md",
        "small.txt",
    ]
    assert [holders(data, text) for text in ("hunter2", "whole-secret")] == [[], []]


def test_a_note_redacted_whole_stays_out_through_renames_and_edits(api, bring, upstream, data):
    text = long_text("private")
    upstream.commit({"a.md": text, "open.md": "1"})
    bring(upstream.url)
    ok(api.post("/redact", {"noteId": api.read("a")["id"], "reason": "test"}))
    for files in (
        {"a.md": None, "b.md": text + "more\n", "open.md": "2"},
        {"b.md": text + "still more\n", "open.md": "3"},
        {"b.md": None, "c.md": text + "other\n", "open.md": "4"},
    ):
        upstream.commit(files)
        report = bring(upstream.url)
        assert api.notes() == {"open": files["open.md"]}
    assert [(each.path, "redacted" in each.cause) for each in report.kept] == [("c.md", True)]
    assert holders(data, "private line") == []
    upstream.commit({"b.md": "unrelated"})
    bring(upstream.url)
    assert api.notes() == {"open": "4", "b": "unrelated"}


@pytest.mark.parametrize("stored", ["café\nprivate\n", "\ufeffcafe\u0301\r\nprivate"])
def test_a_note_redacted_whole_is_known_however_it_is_saved(api, bring, vault, stored):
    ok(api.post("/redact", {"noteId": api.write("a", stored)["id"], "reason": "test"}))
    files = {
        "crlf.md": "café\r\nprivate\r\n",
        "nfd.md": "cafe\u0301\nprivate",
        "more.md": "café\nprivate\n\n",
    }
    report = bring(fill(vault, files | {"other.md": "café\npublic\n"}))
    assert [problem.path for problem in report.problems] == sorted(files)
    assert list(api.notes()) == ["other"]


def test_a_large_file_stays_out_if_its_text_is_redacted_after_it_was_read(api, bring, data):
    files = {"a.bin": bytes(1_100_000) + b"hunter2", "b.bin": bytes(1_100_000), "c.md": "last"}

    def redact_before_the_last(task, done, total):
        if (task, done) == ("Reading files", 2):
            ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))

    report = bring(fill(data.with_name("plain"), files), progress=redact_before_the_last)
    assert ([problem.path for problem in report.problems], holders(data, "hunter2")) == (["a.bin"], [])
