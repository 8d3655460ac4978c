"""Each parser of ours gives a value or its own refusal, whatever it reads, and agrees with its writer."""

import io
import unicodedata
import zipfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta, timezone
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notestore.change import Actor, Blob, Change, Header, Receipt, Remark, Revision, one_line
from notestore.errors import InvalidPatch, InvalidPath, InvalidRequest, NotestoreError
from notestore.git.commits import commit_body, format_commit, parse_commit
from notestore.git.trailers import format_message, parse_message
from notestore.imports.zip_source import Zips
from notestore.markdown import front_matter
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.paths import parse_file, parse_name, printed
from notestore.push.pack_limits import measure_pack
from notestore.settings import Settings
from notestore.text.diff import unified_diff
from notestore.text.edit import AnchorMismatch
from notestore.text.patch import apply_patch
from notestore.times import format_time, parse_time
from notestore_api.git.packets import DATA, FLUSH, as_text, banded, packet, read_section
from tests.api.git.clones import pack_of
from tests.support import git

SETTINGS = Settings()
NO_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@pytest.fixture
def fuzz(long):
    """Runs a function on values from these strategies."""

    def run(*strategies, examples=200):
        effort = settings(
            max_examples=examples * (25 if long else 1), suppress_health_check=list(HealthCheck)
        )
        return lambda check: effort(given(st.tuples(*strategies))(lambda values: check(*values)))()

    return run


def made_of(*pieces, most=10):
    """Text that is mostly of the pieces that mean something to a parser."""
    some = st.lists(st.sampled_from(pieces), max_size=(most + 1) // 2).map("".join)
    return st.tuples(some, st.text(max_size=1), some).map("".join)


@st.composite
def damaged(draw, sound, insertions=None):
    whole = draw(sound)
    for _ in range(draw(st.integers(1, 3))):
        at, cut = draw(st.integers(0, len(whole))), draw(st.sampled_from([0, 1, 1, 4, 1000]))
        put = draw(
            st.binary(min_size=cut % 1000, max_size=cut % 1000 or 2) if insertions is None else insertions
        )
        whole = whole[:at] + put + whole[at + cut :]
    return whole


def accepted(name):
    with suppress(InvalidPath):
        return parse_name(name, SETTINGS)
    return None


NAMES = made_of(
    *[
        ".",
        "git",
        "GIT",
        "Git",
        "gitmod",
        "gitatt",
        "modules",
        "gi7eba",
        "gi7d29",
        "gi",
        "~",
        "~1",
        "~4",
        "1",
        "0",
    ],
    *[" ", ":", "::$INDEX_ALLOCATION", "\\", "/", ".md", "\u200c", "\ufeff", "\u206f", "\u2024", "e\u0301"],
    most=5,
)


def test_a_path_that_is_accepted_is_one_that_git_finds_no_fault_with(fuzz, tmp_path):
    segments = set()

    @fuzz(st.lists(NAMES, min_size=10, max_size=10))
    def collect(names):
        for name in filter(None, map(accepted, names)):
            assert accepted(name) == name == unicodedata.normalize("NFC", name)
            segments.update(name.split("/"))

    short = [f"{stem[:cut]}~{'1234567'[: 7 - cut]}" for stem in ("gi7eba", "gi7d29") for cut in range(7)]
    known = ["git~1", "gitmod~1", "gitmod~5", "gitatt~4", "git~2", "\u200c.git", ".g\u200cit", *short]
    endings = ["", " ", ".", " .", ":x", ".md", "x", "0", " :"]
    segments.update(filter(None, (accepted(name + end) for name in known for end in endings)))
    git(tmp_path, "init", "--bare")
    # As folders, since git minds a .gitmodules or a .gitattributes most where it is not a file.
    rows = "".join(f"040000 tree {NO_TREE}\t{segment}\0" for segment in segments)
    git(tmp_path, "mktree", "-z", stdin=rows.encode())
    git(tmp_path, "fsck", "--strict", "--no-dangling")
    assert len(segments) > 100


def test_the_path_that_a_reply_prints_names_the_same_note(fuzz):
    @fuzz(made_of("a", ".md", ".MD", "md", ".", "/", " ", "\u0307", most=5))
    def check(path):
        with suppress(InvalidPath):
            file = parse_file(path, "note", SETTINGS)
            assert accepted(file) == file
            assert parse_file(printed(file), "note", SETTINGS) == file


TEXTS = made_of(
    "a\n", "b\n", "\n", "a", "\r\n", "\r", "-- a\n", "++ b\n", "@@\n", "\\ x\n", "```\n", "\x0c", "\0"
)


def diff_of(old, new):
    return unified_diff(old, new, old_file="a.md", new_file="a.md", max_cells=10**6)


def test_a_diff_of_ours_turns_the_old_text_into_the_new(fuzz):
    @fuzz(TEXTS, TEXTS, examples=400)
    def check(old, new):
        assert old == new or apply_patch(old, diff_of(old, new), rebasing=False) == new


def test_any_patch_applies_or_is_refused(fuzz):
    pieces = made_of(
        "@@", "@@ -1,2 +1 @@", "@@ -0,0 +٣ @@", "\n", " a", "-a", "+b", "\\ ", "\\", "--- ", "+++ ", "\r"
    )
    texts = st.shared(TEXTS)
    patches = pieces | damaged(st.builds(diff_of, texts, TEXTS), pieces)

    @fuzz(texts, patches, st.booleans(), examples=400)
    def check(text, patch, rebasing):
        with suppress(InvalidPatch, AnchorMismatch):
            apply_patch(text, patch, rebasing=rebasing)


LINES = (
    made_of("Revision: ", ": ", "<", ">", "\n", " ", '"', "\\", "\u2028", "\x85", "\0")
    .map(one_line)
    .filter(bool)
)
TIMES = st.integers(0, 253_402_300_799_999)
BLOBS = st.none() | st.just(Blob(NO_TREE, 3))
FILES = LINES.map(lambda line: accepted(f"a{line}.md") or "a.md")
CHANGES = st.builds(
    Change,
    st.builds(
        Header,
        st.just("c0ffee"),
        TIMES,
        st.builds(Actor, st.just("mcp"), LINES, LINES, st.none() | LINES, st.none()),
        LINES,
        st.none() | LINES,
    ),
    st.lists(
        st.builds(
            Revision,
            st.just(1),
            st.just("move"),
            st.just("nt_1"),
            st.just(2),
            FILES,
            BLOBS,
            st.none() | FILES,
        )
        | st.builds(Remark, st.just(1), st.just("correct"), file=st.none() | FILES, blob=BLOBS),
        max_size=2,
    ).map(tuple),
    st.none() | st.just(Receipt("key", "payload", "reply")),
)


def test_a_change_is_read_back_from_its_commit_and_git_accepts_the_commit(fuzz):
    commits = []

    @fuzz(CHANGES, examples=100)
    def check(change):
        commits.append(format_commit(NO_TREE, [], commit_body(change)))
        assert parse_message(parse_commit(commits[-1]).message) == change

    with TemporaryDirectory() as folder:
        git(folder, "init", "--bare")
        pack = pack_of((2, b"", b""), *((1, b"", commit) for commit in set(commits)))
        git(folder, "index-pack", "--stdin", "--strict", stdin=pack)


def test_a_damaged_commit_message_is_read_or_refused(fuzz):
    pieces = made_of("\n", ": ", "Revision: ", "Remark: ", "[]", "null", '"', "{", "[" * 5000, " ", most=3)

    @fuzz(damaged(CHANGES.map(format_message), pieces), examples=100)
    def check(message):
        with suppress(ValueError):
            parse_message(message)


def test_a_trailer_of_endless_brackets_is_refused():
    with pytest.raises(ValueError, match="malformed"):
        parse_message(f"subject\n\nRevision: {'[' * 100_000}\n")


def test_a_cursor_gives_back_its_position_and_any_other_text_is_refused(fuzz):
    cursors = st.text(min_size=1).map(make_cursor)

    @fuzz(st.text(min_size=1), damaged(cursors, made_of("=", "v1.", "_", "\n", "é", most=2)))
    def check(position, other):
        assert read_cursor(make_cursor(position), "(?s)(.+)") == (position,)
        with suppress(InvalidRequest):
            assert read_cursor(other, r"(\d{1,16})")[0].isascii()


def test_a_time_in_any_offset_is_the_same_instant(fuzz):
    @fuzz(st.integers(86_400_000, 253_402_000_000_000), st.integers(-1439, 1439))
    def check(at, minutes):
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=at)
        assert parse_time(moment.astimezone(timezone(timedelta(minutes=minutes))).isoformat()) == at
        assert parse_time(format_time(at)) == at


def test_any_text_is_a_time_that_can_be_printed_or_is_refused(fuzz):
    sound = st.sampled_from(
        ["0001-01-01T00:00+23:59", "9999-12-31T23:59:59.9999-00:01", "2026-W53-7", "2026-09-09"]
    )

    @fuzz(damaged(sound, made_of("0", "9", "-", "+", ":", "T", "Z", ",", "ß", "٣", "\ud800", most=3)))
    def check(text):
        try:
            at = parse_time(text)
        except ValueError:
            return
        assert parse_time(format_time(at)) == at


def test_any_front_matter_gives_json_and_loses_no_text(fuzz):
    pieces = [
        "a: ",
        "\n",
        "- ",
        "  ",
        "[",
        "]",
        "{",
        "}",
        ",",
        "&x ",
        "*x",
        "!!int ",
        "? ",
        "|",
        '"',
        "\\ud800",
        "1",
    ]

    @fuzz(made_of(*pieces, "---", "%YAML 1.1", "\\U00110000", "\\0", most=12))
    def check(source):
        text = f"---\n{source}\n---\nbody"
        repr(front_matter.fields(text)).encode()
        assert "".join(front_matter.split(text)) == text


def test_packets_are_read_back_and_damaged_ones_are_refused(fuzz):
    sections = st.lists(st.binary(min_size=1).map(lambda line: line + b"."), max_size=4)

    def framed(lines):
        return b"".join(map(packet, lines)) + FLUSH

    @fuzz(sections, damaged(sections.map(framed)))
    def check(lines, other):
        assert list(read_section(io.BytesIO(framed(lines)))) == lines
        with suppress(InvalidRequest):
            list(read_section(io.BytesIO(other)))


@pytest.mark.parametrize("size", [0, 1, 65514, 65515, 65516, 200_000])
def test_a_band_carries_any_length_in_packets_that_git_allows(size):
    packets = list(read_section(io.BytesIO(banded(DATA, b"x" * size) + FLUSH)))
    assert all(len(each) + 4 <= 65520 for each in packets)
    assert b"".join(each.removeprefix(DATA) for each in packets) == b"x" * size


def test_what_git_shows_a_terminal_is_one_printable_line(fuzz):
    @fuzz(made_of("\x1b", "\r", "\n", "\x9b", "\udc80", "\ud800", "\u202e"))
    def check(line):
        assert as_text([line]).decode().removesuffix("\n").isprintable()


def test_a_damaged_pack_is_weighed_or_refused(fuzz):
    delta = b"\x05\x05\x90\x05"
    pack = pack_of((3, b"", b"hello"), (6, b"\x0e", delta), (7, bytes(20), delta))

    @fuzz(damaged(st.just(pack)), examples=400)
    def check(other):
        with suppress(NotestoreError):
            measure_pack(io.BytesIO(other), SETTINGS)


def test_a_damaged_zip_is_read_or_refused(fuzz, tmp_path, store):
    with zipfile.ZipFile(file := tmp_path / "notes.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("é.md"), "text " * 9, zipfile.ZIP_DEFLATED)
        with archive.open("b.md", "w", force_zip64=True) as member:
            member.write(b"more")

    @fuzz(damaged(st.just(file.read_bytes())), st.sampled_from([None, "shift_jis"]), examples=400)
    def check(other, encoding):
        file.write_bytes(other)
        with suppress(NotestoreError), ExitStack() as held:
            for entry in Zips(store, encoding, held).entries(file):
                with suppress(NotestoreError):
                    assert entry.form != "file" or entry.read(1000) in (b"text " * 9, b"more", b"")
