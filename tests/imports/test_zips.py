import io
import stat
import struct
import zlib
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from notestore.errors import InvalidRequest, TooLarge
from notestore.imports import zip_source
from tests.imports.repositories import fill
from tests.support import ok


@pytest.fixture
def zipped(tmp_path):
    def make(files):
        with ZipFile(path := tmp_path / "notes.zip", "w", ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path

    return make


def member(name, **attributes):
    info = ZipInfo(name)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info


def with_raw_name(zipped, raw, **attributes):
    """zipfile itself marks every name that is not ASCII as UTF-8."""
    path = zipped({member("@" * len(raw), **attributes): "text"})
    path.write_bytes(path.read_bytes().replace(b"@" * len(raw), raw))
    return path


def test_a_zip_from_macos_goes_in_without_its_extras(bring, api, zipped):
    link = member("v/link.md", external_attr=(stat.S_IFLNK | 0o777) << 16)
    files = {"v/": "", "./v/a.md": "a", "v/.DS_Store": "", "__MACOSX/v/._a.md": "", link: "a.md"}
    report = bring(zipped(files))
    assert (api.notes(), report.attachments, report.notices) == ({"v/a": "a"}, 0, [])
    assert (report.left_out.dot_files, report.left_out.dot_folders, report.left_out.links) == (1, 1, 1)


def test_a_name_that_leads_out_of_the_zip_is_refused(bring, api, zipped):
    report = bring(
        zipped({"../up.md": "x", "/root.md": "x", "a/../../b.md": "x", "ok.md": "ok"}), folder="in"
    )
    assert [problem.cause for problem in report.problems] == ["The name leads out of the source."] * 3
    assert api.paths() == ["in/ok"]


@pytest.mark.parametrize(
    ("raw", "encoding", "path"),
    [
        ("cafe\u0301.md".encode(), None, "café"),
        ("café.md".encode("cp437"), None, "café"),
        ("øl.md".encode("cp850"), "windows-1252", "øl"),
        ("表計算.md".encode("cp932"), "shift_jis", "表計算"),
        (b"folder\\a.md", None, "folder/a"),
    ],
)
def test_names_are_read_as_the_zip_s_maker_wrote_them(bring, api, zipped, raw, encoding, path):
    bring(with_raw_name(zipped, raw, create_system=0), encoding=encoding)
    assert api.paths() == [path]


def test_a_unicode_name_beside_the_legacy_one_is_preferred(bring, api, zipped):
    raw, name = "план.md".encode("cp866"), "план.md".encode()
    extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(raw)) + name
    bring(with_raw_name(zipped, raw, extra=extra))
    assert api.paths() == ["план"]


def test_members_that_cannot_be_read_safely_are_named(bring, api, zipped):
    path = zipped(
        {member("bad.md"): "original", member("bz.md", compress_type=ZIP_BZIP2): "x", "ok.md": "ok"}
    )
    path.write_bytes(path.read_bytes().replace(b"original", b"tampered"))
    assert [problem.path for problem in bring(path).problems] == ["bad.md", "bz.md"]
    assert api.paths() == ["ok"]


def test_a_member_that_understates_its_size_is_damaged(bring, api, zipped):
    path = zipped({"a.md": "x" * 1_000_003})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 1_000_003), struct.pack("<I", 5)))
    assert bring(path).problems[0].cause.startswith("It is damaged")
    assert api.paths() == []


def test_a_zip_bomb_is_refused_before_anything_is_written(bring, api, zipped):
    path = zipped({f"{number}.bin": "x" * 1003 for number in range(4)} | {"a.md": "a"})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 1003), struct.pack("<I", 99_000_000)))
    with pytest.raises(TooLarge, match="396,000,001 bytes"):
        bring(path)
    assert api.activity() == []


def test_a_zip_that_is_cut_short_is_refused(bring, zipped):
    path = zipped({"a.md": "a"})
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InvalidRequest, match="cannot be read as a zip"):
        bring(path)


def test_a_document_that_happens_to_be_a_zip_is_an_attachment(bring, api, zipped):
    path = zipped({"word/document.xml": "<w/>"})
    bring(path.rename(path.with_name("letter.docx")))
    assert api.paths(kind="attachment") == ["letter.docx"]


def zip_of(files):
    with ZipFile(held := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return held.getvalue()


@pytest.mark.parametrize("unpacked_once", [False, True])
def test_a_zip_of_zips_as_notion_exports_brings_the_notes_inside(bring, api, zipped, vault, unpacked_once):
    page = "# Trip\n\n[Day 1](Trip%201a2b/Day%201%203c4d.md)\n![map](Trip%201a2b/map.png)\n"
    parts = {
        "Export-7-Part-1.zip": zip_of({"Trip 1a2b.md": page}),
        "Export-7-Part-2.zip": zip_of({"Trip 1a2b/Day 1 3c4d.md": "day", "Trip 1a2b/map.png": "map"}),
        ".DS_Store": "",
    }
    report = bring(fill(vault, parts) if unpacked_once else zipped(parts))
    assert (report.notes, report.attachments, report.problems) == (2, 1, [])
    assert api.notes() == {"Trip 1a2b": page, "Trip 1a2b/Day 1 3c4d": "day"}
    links = ok(api.get("/outlinks", path="Trip 1a2b"))["items"]
    assert [link["to"] for link in links] == ["Trip 1a2b/Day 1 3c4d", "Trip 1a2b/map.png"]


@pytest.mark.parametrize(
    "files", [{"a.zip": zip_of({"a.png": "a"})}, {"a.zip": zip_of({"a.md": "a"}), "b.md": "b"}]
)
def test_a_zip_beside_notes_or_without_any_stays_an_attachment(bring, api, zipped, files):
    bring(zipped(files))
    assert api.get("/files/a.zip").content == files["a.zip"]


def test_inner_zips_share_one_limit_on_what_they_unpack_to(bring, api, zipped, monkeypatch):
    monkeypatch.setattr(zip_source, "_HARMLESS_BYTES", 3_000_000)
    parts = {f"{number}.zip": zip_of({f"{number}.md": "x" * 1_000_000}) for number in range(4)}
    with pytest.raises(TooLarge):
        bring(zipped(parts))
    assert api.paths() == []


def test_a_damaged_inner_zip_is_named(bring, zipped):
    with pytest.raises(InvalidRequest, match=r"Part-1\.zip cannot be read"):
        bring(zipped({"Part-1.zip": "cut short"}))
