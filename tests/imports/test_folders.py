import codecs
import os

import pytest

from notestore.errors import InvalidPath, InvalidRequest, NotFound
from tests.imports.repositories import fill
from tests.support import fsck

PLAN = "---\nstatus: café\n---\r\nbody\n"


def test_a_vault_goes_in_byte_for_byte_as_one_change(bring, api, vault, repository):
    picture = bytes(range(256))
    report = bring(fill(vault, {"a.md": PLAN, "deep/b.md": "", "deep/c.png": picture}), folder="in/")
    assert (report.notes, report.attachments, report.added, report.problems) == (2, 1, 3, [])
    assert api.notes() == {"in/a": PLAN, "in/deep/b": ""}
    assert api.get("/files/in/deep/c.png").content == picture
    assert len({entry["changeId"] for entry in api.activity()}) == 1
    assert (api.activity()[0]["reason"], api.activity()[0]["actor"]["kind"]) == ("import vault", "user")
    fsck(repository)


def test_dot_files_links_and_pipes_are_left_out_and_counted(bring, api, vault, tmp_path):
    hidden = {".obsidian/a.json": "{}", ".obsidian/b.json": "{}", ".trash/old.md": "x", ".env": "KEY=1"}
    fill(vault, {"a.md": "a", "sub/.draft.md": "d", **hidden})
    (vault / "link.md").symlink_to(fill(tmp_path / "outside", {"x.md": "x"}) / "x.md")
    (vault / "loop").symlink_to(vault)
    os.mkfifo(vault / "pipe.md")
    report = bring(vault)
    assert api.paths() == ["a"]
    assert dict(report.left_out) == {
        "ignored": 0,
        "dot_files": 2,
        "dot_folders": 2,
        "links": 2,
        "submodules": 0,
        "special_files": 1,
    }
    assert [notice.path for notice in report.notices] == ["sub/.draft.md"]
    assert report.problems == []


@pytest.mark.parametrize(
    "raw",
    [
        codecs.BOM_UTF8 + PLAN.encode(),
        codecs.BOM_UTF16_LE + PLAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + PLAN.encode("utf-16-be"),
    ],
)
def test_a_byte_order_mark_decides_the_encoding_and_is_dropped(bring, api, vault, raw):
    bring(fill(vault, {"a.md": raw}), encoding="windows-1252")
    assert (api.text("a"), api.read("a")["fields"]) == (PLAN, {"status": "café"})


def test_naming_an_encoding_afterwards_adds_the_odd_file_and_spoils_no_other(bring, api, vault):
    fill(vault, {"new.md": "naïve", "old.md": "café".encode("cp1252")})
    [problem] = bring(vault).problems
    assert (problem.path, problem.cause) == ("old.md", "It is not UTF-8 text, at byte 3.")
    report = bring(vault, encoding="latin1")
    assert api.notes() == {"new": "naïve", "old": "café"}
    assert (report.notes, report.kept, report.problems) == (2, [], [])


@pytest.mark.parametrize("label", ["klingon", "", "iso-2022-kr", "\udcff"])
def test_an_unknown_encoding_is_refused(bring, vault, label):
    with pytest.raises(InvalidRequest, match="not an encoding"):
        bring(fill(vault, {"a.md": "a"}), encoding=label)


def test_names_from_a_real_disk_go_in_are_listed_and_stay_editable(bring, api, vault):
    names = ["why?", "a:b", "aux", "dots./x", "Todo", "todo", "Plans/q1", "plans/q2"]
    report = bring(fill(vault, {f"{name}.md": name for name in names} | {"LOUD.MD": "x", "fine.md": "x"}))
    assert {notice.path for notice in report.notices} == {
        *(f"{name}.md" for name in names[:6]),
        *("Plans/", "plans/", "LOUD.MD"),
    }
    assert [api.write(name, "edited", base=1)["revision"] for name in names] == [2] * len(names)


def test_names_that_no_workspace_can_hold_are_named_and_the_rest_goes_in(bring, api, vault, repository):
    bad = ["back\\slash.md", "line\nbreak.md", "git~1/x.md", "caf\udce9.md", "cafe\u0301.md"]
    report = bring(fill(vault, dict.fromkeys(bad, "bad") | {"caf\u00e9.md": "good", "u\u0308.md": "u"}))
    assert {problem.path for problem in report.problems} == {*bad[:3], "caf\\xe9.md", bad[4]}
    assert api.notes() == {"caf\u00e9": "good", "\u00fc": "u"}
    assert "caf\\\\xe9.md" in report.model_dump_json()
    fsck(repository)


@pytest.mark.settings(max_note_bytes=10, max_attachment_bytes=20)
def test_a_file_over_its_limit_is_named(bring, api, vault):
    wide = ("x" * 10).encode("utf-16")
    report = bring(
        fill(vault, {"big.md": "x" * 11, "huge.md": "x" * 99, "big.png": "x" * 21, "wide.md": wide})
    )
    assert [(problem.path, problem.cause[-9:]) for problem in report.problems] == [
        ("big.md", "10 bytes."),
        ("big.png", "20 bytes."),
        ("huge.md", "10 bytes."),
    ]
    assert api.notes() == {"wide": "x" * 10}


def test_a_file_whose_place_is_taken_is_named_and_the_rest_goes_in(bring, api, vault):
    api.write("a", "here")
    api.write("b/inside", "here")
    report = bring(fill(vault, {"a.md/c.md": "c", "b": "b", "d.md": "d"}))
    assert [problem.path for problem in report.problems] == ["a.md/c.md", "b"]
    assert api.paths() == ["a", "b/inside", "d"]


def test_running_it_again_adds_only_what_is_missing(bring, api, vault):
    bring(fill(vault, {"a.md": "a", "b.md": "b"}))
    assert bring(vault).run is None
    report = bring(fill(vault, {"a.md": "changed", "b.md": None, "c.md": "c"}))
    assert api.notes() == {"a": "a", "b": "b", "c": "c"}
    assert (report.added, [notice.path for notice in report.kept]) == (1, ["a.md"])


def test_force_replaces_what_differs_as_a_reload(bring, api, vault):
    api.write("a", "mine")
    api.write("same", "same")
    report = bring(fill(vault, {"a.md": "theirs", "same.md": "same"}), force=True)
    assert [revision["op"] for revision in api.history("a")["revisions"]] == ["reload", "add"]
    assert (api.text("a"), api.read("same")["revision"], report.updated) == ("theirs", 1, 1)


def test_what_was_deleted_or_moved_here_comes_back_only_with_force(bring, api, vault):
    bring(fill(vault, {"a.md": "a", "b.md": "b"}))
    deleted = api.remove("a", 1)
    api.move("b", "elsewhere", 1)
    assert [notice.cause for notice in bring(vault).kept] == ["It was deleted here.", "It was moved here."]
    bring(vault, update=True)
    assert api.paths() == ["elsewhere"]
    bring(vault, force=True)
    assert (api.paths(), api.read("a")["id"]) == (["a", "b", "elsewhere"], deleted["id"])


def test_the_tombstone_of_an_unrelated_note_keeps_nothing_out(bring, api, vault):
    earlier = api.write("a", "earlier")
    api.remove("a", 1)
    bring(fill(vault, {"a.md": "a"}))
    assert (api.text("a"), api.read("a")["revision"]) == ("a", 3)
    assert api.read("a")["id"] != earlier["id"]


@pytest.mark.settings(max_change_bytes=100)
def test_a_large_import_is_several_changes_that_one_rollback_undoes(bring, api, vault):
    api.write("mine", "mine")
    report = bring(fill(vault, {f"{number}.md": f"{number}" * 60 for number in range(5)}))
    assert len({entry["changeId"] for entry in api.activity(run=report.run)}) == 5
    api.rollback(run=report.run)
    assert api.paths() == ["mine"]


def test_the_data_folder_is_never_imported(bring, api, tmp_path, data):
    report = bring(fill(tmp_path, {"a.md": "a"}))
    assert (api.paths(), api.paths(kind="attachment")) == (["a"], [])
    assert [notice.path for notice in report.notices] == ["data"]
    with pytest.raises(InvalidRequest, match="data folder"):
        bring(data)


def test_one_file_goes_in_under_the_name_that_was_given(bring, api, vault):
    fill(vault, {"a.md": "a", ".hidden.md": "h"})
    (vault / "link.md").symlink_to("a.md")
    bring(vault / "a.md", folder="in")
    bring(vault / "link.md")
    assert api.notes() == {"in/a": "a", "link": "a"}
    with pytest.raises(InvalidPath, match="starts with a dot"):
        bring(vault / ".hidden.md")


def test_a_source_that_is_missing_or_a_pipe_is_refused(bring, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InvalidRequest, match="pipe"):
        bring(tmp_path / "pipe")
    with pytest.raises(NotFound, match="nowhere"):
        bring(tmp_path / "nowhere")


def test_update_never_replaces_what_was_written_here(bring, api, vault):
    bring(fill(vault, dict.fromkeys(["stale.md", "both.md", "theirs.md", "undone.md"], "1\n")))
    agent = api.with_key("agent")
    for path in ("stale", "both", "undone"):
        agent.edit(path, append="agent\n")
    api.restore("undone", 1, 2)
    agent.write("own", "agent\n")
    report = bring(
        fill(vault, dict.fromkeys(["both.md", "theirs.md", "undone.md", "own.md"], "2\n")), update=True
    )
    edited = "1\nagent\n"
    assert api.notes() == {
        "stale": edited,
        "both": edited,
        "own": "agent\n",
        "theirs": "2\n",
        "undone": "2\n",
    }
    assert {notice.path: notice.cause for notice in report.kept} == {
        "stale.md": "The source has an older revision of it.",
        "both.md": "It was written here, by agent.",
        "own.md": "It was written here, by agent.",
    }


def test_update_follows_a_source_back_but_not_an_older_copy_of_it(bring, api, vault, tmp_path):
    for text in ("1", "2", "1", "3"):
        bring(fill(vault, {"a.md": text}), update=True)
        assert api.text("a") == text
    assert bring(fill(tmp_path / "old copy", {"a.md": "2"}), update=True).run is None


def test_markdown_with_another_ending_becomes_a_note_and_the_report_says_so(bring, api, vault):
    report = bring(fill(vault, {"A.MD": "a", "b.markdown": "b", "c.Markdown": "loses", "c.md": "c"}))
    assert api.notes() == {"A": "a", "b": "b", "c": "c"}
    assert {notice.path: notice.cause for notice in report.notices} == {
        "A.MD": "It is the note A.",
        "b.markdown": "It is the note b.",
    }
    assert [problem.path for problem in report.problems] == ["c.Markdown"]
    assert bring(vault).run is None


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_is_misread_is_refused_and_not_stored_full_of_nuls(bring, api, vault, encoding):
    [problem] = bring(fill(vault, {"a.md": "plain\nлиния\n".encode(encoding)})).problems
    assert "NUL" in problem.cause
    assert api.paths() == []
    bring(fill(vault, {"a.md": "a\0b"}), encoding="utf-8")
    bring(fill(vault, {"log.md": "a stray \0 byte\n"}))
    assert api.notes() == {"a": "a\0b", "log": "a stray \0 byte\n"}
