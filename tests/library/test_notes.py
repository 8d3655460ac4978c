import inspect
import io
import random
import re
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pytest

import notestore
from notestore.operations.batch import BatchWrite
from notestore.operations.reading import Note


def test_open_makes_the_folder_and_the_workspace_and_finds_them_again(tmp_path):
    with notestore.open(tmp_path / "new", "journal") as notes:
        notes.write("monday", "Rain.\n", reason="first entry")
    with notestore.open(str(tmp_path / "new"), "journal") as notes:
        assert notes.read("monday").content == "Rain.\n"


def test_an_empty_name_is_not_the_current_folder():
    with pytest.raises(notestore.InvalidRequest):
        notestore.open("")


def test_replies_and_errors_are_equal_either_way(settings, url, key):
    with notestore.open(settings) as here, notestore.connect(url, key) as there:
        here.write("plan", "---\ndue: 2026-01-01\n---\nOne\n", reason="test")
        there.edit("plan", append="Two", reason="test")
        assert type(there.read("plan")) is Note
        for view in ("list", "revision", "diff", "blame"):
            assert here.history("plan", view=view) == there.history("plan", view=view)
        for ask in ("list", "activity"):
            assert getattr(here, ask)() == getattr(there, ask)()
        assert here.read("plan") == there.read("plan")
        failures = []
        for notes in (here, there):
            with pytest.raises(notestore.Conflict) as raised:
                notes.write("plan", "Three\n", base_revision=1, reason="test")
            failures.append((raised.value.message, str(raised.value.hint), raised.value.details))
        assert failures[0] == failures[1]


def test_a_misspelt_argument_is_a_type_error(notes):
    with pytest.raises(TypeError, match=r"read\(\).*max_cars"):
        notes.read("plan", max_cars=5)
    assert list(inspect.signature(notes.write).parameters)[:2] == ["path", "content"]


@pytest.mark.parametrize("path", ["a b/100% #1 & more", "日記/é", "a%2Fb", "a+b;c=d", "x.md.md"])
def test_a_path_arrives_as_it_was_given(notes, path):
    notes.write(path, "text", reason="a & b=c")
    assert [each.path for each in notes.iter_list()] == [path]
    notes.delete(path, base_revision=1, reason="a & b=c")
    assert notes.history(path).revisions[0].reason == "a & b=c"


@pytest.mark.parametrize("path", ["a/../plan", "./plan", "..", "", "a//b", "/plan"])
def test_a_bad_path_reaches_no_other_note(notes, path):
    notes.write("plan", "text", reason="test")
    with pytest.raises(notestore.InvalidPath):
        notes.delete(path, base_revision=1, reason="test")


def test_lists_iterate_across_pages(notes):
    paths = [f"days/{number:02}" for number in range(7)]
    steps = [{"op": "write", "path": path, "content": "rain"} for path in paths[1:]]
    notes.batch([BatchWrite(op="write", path=paths[0], content="rain"), *steps], reason="test")
    notes.batch([{"op": "write", "path": paths[0], "content": "rain!", "base_revision": 1}], reason="test")
    assert [each.path for each in notes.iter_list("days", limit=2)] == paths
    assert [each.id for each in notes.iter_activity(limit=3)] == list(range(8, 0, -1))
    assert [each.id for each in notes.iter_activity(after=2, limit=2)] == list(range(3, 9))
    assert [each.seq for each in notes.iter_history(paths[0], limit=1)] == [2, 1]


def test_iterating_a_folder_that_never_held_anything_warns(notes):
    with pytest.warns(UserWarning, match="nowhere"):
        assert list(notes.iter_trash(folder="nowhere")) == []


def test_links_are_followed_from_a_note(notes):
    notes.write("a/plan", "text", reason="test")
    notes.write("a/index", "[it](plan.md)", reason="test")
    assert notes.resolve_link("./plan", from_="a/index").path == "a/plan"
    assert [link.path for link in notes.iter_backlinks("a/plan")] == ["a/index"]


def test_a_search_iterates_across_pages_with_every_filter(notes):
    for number in range(5):
        notes.write(f"n{number}", "rain #wet" + " #cold" * (number > 0), reason="test")
    found = notes.iter_search("rain", tag=["wet", "cold"], limit=3)
    assert sorted(match.path for match in found) == ["n1", "n2", "n3", "n4"]


def test_a_time_may_be_a_datetime(notes):
    notes.write("plan", "first", reason="test")
    assert notes.read("plan", at=datetime(2200, 1, 1, tzinfo=UTC)).content == "first"
    assert notes.list(at=datetime(2001, 1, 1, tzinfo=UTC)).items == []
    with pytest.raises(notestore.InvalidRequest, match="no offset"):
        notes.read("plan", at=datetime(2200, 1, 1))


def test_none_clears_a_setting_and_leaving_it_out_does_not(notes):
    notes.change_settings(retention_days=30)
    assert notes.change_settings(read_only_paths=["rules"]).retention_days == 30
    assert notes.change_settings(retention_days=None).retention_days is None


def test_attachments_go_both_ways(notes):
    large = random.Random(1).randbytes(3_000_000)
    first = notes.upload("a/b.png", b"small", reason="test")
    notes.upload("a/b.png", io.BytesIO(large), base_revision=1, reason="test")
    assert notes.download("a/b.png", seq=1) == (first.id, 1, b"small")
    assert notes.download_to(target := io.BytesIO(), "a/b.png") == (first.id, 2, len(large))
    assert target.getvalue() == large
    with pytest.raises(notestore.Exists):
        notes.upload("a/b.png", large, reason="test")
    notes.delete_file("a/b.png", base_revision=2, reason="test")
    with pytest.raises(notestore.NotFound):
        notes.download("a/b.png")


def test_events_start_at_the_call_or_after_an_entry(notes):
    notes.write("before", "text", reason="test")
    events = notes.events()
    notes.write("first", "text", reason="test")
    assert next(events).path == "first"
    notes.write("second", "text", reason="test")
    assert next(events).path == "second"
    assert [event.path for event in islice(notes.events(0), 2)] == ["before", "first"]
    with pytest.raises(notestore.Resync):
        next(notes.events(99))


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/library.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert (tmp_path / "my-notes/workspaces/journal.git").is_dir()
    assert {name for name in dir(notestore.Notes) if name[0] != "_" and f"`{name}" not in page} == set()
