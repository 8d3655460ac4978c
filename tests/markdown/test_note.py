import random
import unicodedata
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.gfm import gfm_plugin

from notestore.markdown.note import ParsedNote
from notestore.text.work_budget import spent
from notestore_api.web.prose.markdown import convert
from notestore_api.web.prose.tables import tables_plugin

ROOT = Path(__file__).parents[2]
PARSER = MarkdownIt("commonmark").use(gfm_plugin).use(tables_plugin)


def names(text):
    return [link.name for link in ParsedNote(text).links]


def shown(text):
    """The links and tags of the rendered page."""
    gaps = [gap for gap in convert(text, coloured=False).gaps if gap.name and not gap.external]
    links = {(gap.name, gap.anchor, gap.wiki) for gap in gaps if gap.kind in ("link", "image", "embed")}
    return links, {gap.name.lower().strip("/") for gap in gaps if gap.kind == "tag"}


def counted(text):
    note = ParsedNote(text)
    return {(link.name, link.anchor, link.wiki) for link in note.links}, set(note.tags)


def headings(text):
    tokens = PARSER.parse(text)
    return [
        (int(each.tag[1]), each.map[0] + 1)
        for each in tokens
        if each.type == "heading_open" and not each.level
    ]


def assert_read_alike(text):
    assert counted(text) == shown(text), text
    assert [(each.level, each.line) for each in ParsedNote(text).sections] == headings(text), text


def test_the_projects_own_pages_are_read_as_they_are_rendered():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        assert_read_alike(page.read_text())


STARTS = ["", "", "", "", "- ", "1. ", "> ", "  ", "    ", "\t", "## ", "> - ", "- > ", "  - ", "\t- "]
LINES = ["", "", "", "```", "~~~", "---", "===", "<div>", "<!-- -->", "| h | h |\n|---|---|", "text"]
WORDS = [
    *("[[n@]]", "![[n@#a#b|t]]", "[[n@\\|t]]", "[t](n@.md)", "![](<n @.png>)", '[t](n@%20(x).md#h "t")'),
    *("`[[n@]]`", "`` ` [t](n@) ``", "\\[[n@]]", "[a [t](n@) b](outer)", "[![i](n@.png)](o@)", "[[1]](n@)"),
    *("#t@", "x#t@", "#12", "**#t@**", "`#t@`", '<img src="n@.png">', "[t](https://x.example/n@)"),
    *("<!-- [[n@]] -->", "`", "|", "[", "]", "[a #t@](n@)", "https://x.example/#t@"),
]


def test_any_mix_of_blocks_is_read_as_it_is_rendered(long):
    choose = random.Random(1)
    for _ in range(20_000 if long else 600):
        lines = ["start\n"]
        for number in range(choose.randint(1, 8)):
            words = " ".join(choose.choices(WORDS, k=choose.randint(1, 3))).replace("@", str(number))
            lines.append(choose.choice(STARTS) + (words if choose.random() < 0.6 else choose.choice(LINES)))
        assert_read_alike("\n".join(lines))


@pytest.mark.parametrize(
    "line", ["> - [[a\\|b]]\n> ---\n> [[c|d]]", "## [[a\\|b]]\n---\n[[c|d]]", "[[a\\|b]]\n---\n[[c|d]]"]
)
def test_a_rule_under_a_line_with_a_bar_makes_no_table(line):
    assert names(line) == ["a", "c"]
    assert_read_alike(line)


def test_a_tag_in_the_text_of_a_link_is_no_tag():
    text = '[x #a](n) [[n|x #b]] <a href="n">x #c</a> #d [x #e][r]\n\n[r]: n'
    assert ParsedNote(text).tags == ["d"]
    assert_read_alike(text)


@pytest.mark.parametrize("matter", ["Tags: [a, b]", "date: {{date}}\ntags:\n  - a\n  - b\ntitle: Fwd: x"])
def test_tags_count_in_any_case_of_the_field_and_beside_a_faulty_line(matter):
    assert ParsedNote(f"---\n{matter}\n---\n").tags == ["a", "b"]


def test_a_link_knows_the_exact_span_of_its_name():
    text = "[[ a b #c|d]] ![x](<../e f.png> 't') [y](g%20h.md?q#i) <a href='j&amp;k'>l</a>\n\n[r]: /m\\(n"
    links = ParsedNote(text).links
    assert [text[link.start : link.end] for link in links] == [
        "a b",
        "../e f.png",
        "g%20h.md",
        "j&amp;k",
        "/m\\(n",
    ]
    assert [link.name for link in links] == ["a b", "../e f.png", "g h.md", "j&k", "/m(n"]
    assert [link.anchor for link in links] == ["c", "", "i", "", ""]


def test_links_count_in_front_matter_values_but_not_in_its_keys_or_comments():
    matter = """é😀: "[[a\\"b]]" # [[no]]\n"[[key]]": 1\nup: [[c]]\nlist:\n  - '[[it''s]]'\nsize: [[1, 2]]"""
    assert names(f"---\n{matter}\n---\n") == ['a"b', "c", "it's"]


def test_a_fault_in_the_front_matter_does_not_hide_its_links():
    assert names('---\ntitle: Fwd: hints\nup: "[[a]]"\n---\n[[b]]') == ["a", "b"]


@pytest.mark.parametrize("field", ["[Db, '#a/b']", "Db, a/b", "Db a/b", "\n  - Db\n  - a/b"])
def test_tags_come_from_the_field_in_any_of_its_forms_and_from_the_text(field):
    text = f"---\ntags: {field}\n---\n# Title\n#DB #日本語。 #2026 #y2026, `#code` a#b [x](#c)\n"
    assert ParsedNote(text).tags == ["db", "a/b", "日本語", "y2026"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
@pytest.mark.parametrize("matter", ["", '---\nup: "[[a]]"\n---\n'])
def test_a_note_reads_the_same_however_it_was_saved(saved, matter):
    def reading(text):
        note = ParsedNote(text)
        outline = [(each.level, each.line) for each in note.sections]
        return names(text), note.tags, outline, list(note.block_ids), note.anchored("Café") is None

    text = f"{matter}# Café\n\n[[b]] #café ^id\n\nNext\n---\n```\n[[c]]\n```\n\n[r]: d.md\n"
    assert reading(saved(text)) == reading(text)


def test_anchors_find_headings_by_text_slug_and_trail_and_blocks_by_id():
    text = "# A\n## Notes\none ^p\n# B, too\n## Notes\n- x\n- y\n\n^list\n"
    note = ParsedNote(text)
    anchors = ("notes", "B, too#Notes", "notes-1", "^p", "^list")
    second = "## Notes\n- x\n- y\n\n^list\n"
    found = [text[slice(*note.anchored(each))] for each in anchors]
    assert found == ["## Notes\none ^p\n", second, second, "one ^p\n", "- x\n- y\n\n^list\n"]
    assert note.anchored("b-too") == (text.index("# B"), len(text))
    assert note.anchored("A#Missing") is None


def test_plain_text_has_the_words_without_the_signs():
    quote = "> [!info] **c** [d](e) [[f|g]] <b>h</b> &amp; snake_case 2 * 3\n> `*i*` ^id\n"
    text = f"---\na: 1\n---\n# A *b*\n{quote}"
    assert ParsedNote(text).plain() == "A b\nc d g h & snake_case 2 * 3 *i*"


HOSTILE = [
    "[",
    "[[a",
    "[a](",
    "[a](b(",
    '[a](b "',
    "` ``",
    "<!--",
    "- ^a\n",
    '<a b="',
    "> ",
    "- ",
    "#a",
    "![",
    "*a ",
    "|\n",
]


@pytest.mark.parametrize("piece", HOSTILE)
def test_a_long_run_of_any_sign_is_read_in_one_pass(piece):
    """A second pass for each sign would not end within the test run's time."""
    before = spent()
    note = ParsedNote("[[x]] #y\n\n[r]: z\n\n" + piece * 20_000)
    assert (note.links[0].name, note.tags[0], note.plain()[:4]) == ("x", "y", "x #y")
    assert note.anchored("^none") is None
    assert spent() - before < 30 * len(note.text)
