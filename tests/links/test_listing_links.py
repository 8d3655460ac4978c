import pytest

from notestore.derived.tables import bring_level
from notestore.errors import Forbidden, InvalidRequest, NotFound
from notestore.links.tables import LINKS
from notestore.operations.link_targets import targets
from notestore.operations.links import backlinks, outlinks, read_link, resolve
from notestore.operations.moving import delete
from notestore.operations.writing import write
from notestore.rewrite.redaction import redact


def rows(reply, *names):
    return [tuple(getattr(item, name) for name in names) for item in reply.items]


def test_backlinks_are_the_lines_whose_links_lead_to_the_note(access, given):
    given({"a/plan": "---\naliases: Scheme\n---\n", "b/plan": "", "b/n": "[[plan]]\r\n[x](../a/plan.md)\r\n"})
    given(
        {"n": "`[[plan]]`\n\n- [[PLAN]] and [[a/plan#x]]\n- [[scheme]]", "p.png": b"png", "m": "![](p.png)"}
    )
    assert rows(backlinks(access, path="a/plan"), "path", "line", "text") == [
        ("b/n", 2, "[x](../a/plan.md)"),
        ("n", 3, "- [[PLAN]] and [[a/plan#x]]"),
        ("n", 4, "- [[scheme]]"),
    ]
    assert rows(backlinks(access, path="b/plan"), "path", "line") == [("b/n", 1)]
    assert rows(backlinks(access, path="p.png"), "path") == [("m",)]
    with pytest.raises(NotFound):
        backlinks(access, path="nothing")


def test_backlinks_follow_edits_and_deletes_at_once(access, given):
    given({"a": "", "edited": "[[a]]", "deleted": "[[a]]", "late": ""})
    write(access, path="edited", content="none", base_revision=1, reason="test")
    write(access, path="late", content="x" * 900 + " [[a]] " + "y" * 900, base_revision=1, reason="test")
    delete(access, path="deleted", base_revision=1, reason="test")
    [item] = backlinks(access, path="a").items
    assert (item.path, item.revision, "[[a]]" in item.text, len(item.text)) == ("late", 2, True, 300)


@pytest.mark.parametrize(("listing", "fields"), [(backlinks, {"path": "t"}), (outlinks, {})])
def test_pages_hold_each_link_once(access, given, listing, fields):
    given({"t": "", **dict.fromkeys(["a", "a b", "a/b", "a-b"], "[[t]]\n[x](/t.md)\n[[t]]")})
    found, cursor = [], None
    while cursor or not found:
        page = listing(access, **fields, limit=2, cursor=cursor)
        found, cursor = found + page.items, page.cursor
    assert found == listing(access, **fields).items
    assert len(found) == 12


def test_outlinks_give_each_target_as_written_and_where_it_leads(access, given):
    given(
        {
            "f/a": "[[b#H|t]] [w](https://example.com) [[#here]]\n[x](no%20such.md) [u](../../up)",
            "b": "[[gone]]",
        }
    )
    broken = [("f/a", 2, "no%20such.md", None), ("f/a", 2, "../../up", None)]
    names = ("path", "line", "target", "to")
    assert rows(outlinks(access, path="f/a"), *names) == [("f/a", 1, "b#H", "b"), *broken]
    assert rows(outlinks(access, folder="f", broken=True), *names) == broken
    assert outlinks(access, folder="elsewhere").notice


def test_a_name_is_tried_in_its_folder_at_the_top_anywhere_and_then_among_aliases(access, given):
    alias = "---\naliases: [x, y, z, Café]\n---\n"
    given({"f/x": "", "x": "", "y": "", "g/y": "", "g/h/z": "", "k/z": "", "a": alias})
    found = [
        resolve(access, link=link, from_="f/n").path for link in ("x", "[[y]]", "![[z|t]]", "cafe\u0301")
    ]
    assert found == ["f/x", "y", "k/z", "a"]
    mentions = [{"name": "café", "wiki": True}, {"name": "z", "wiki": False}]
    assert rows(targets(access, folder="f", mentions=mentions), "kind") == [("note",), ("missing",)]


def test_a_link_is_followed_to_its_section_or_block(access, given):
    given({"a": "# A\n## Notes\none ^p\n# B\n## Notes\ntwo\n"})
    assert resolve(access, link="[[a#B#Notes]]").section == "B > Notes"
    assert read_link(access, link="[x](a.md#notes-1)").content == "## Notes\ntwo\n"
    assert read_link(access, link="[[#^p]]", from_="a").content == "one ^p\n"
    assert resolve(access, link="a#Missing").section is None
    with pytest.raises(InvalidRequest, match="no heading Missing"):
        read_link(access, link="a#Missing")


def test_a_folder_key_finds_nothing_outside_its_folder(api, store, given):
    secret = "---\naliases: [pay]\n---\n[[pub/a]]"
    given({"pub/a": "[[secret]] [[pay]] [x](../hr/secret.md)", "hr/secret": secret, "zz": secret})
    limited = store.authenticate(api.with_key("agent", role="read", folder="pub").key)
    assert backlinks(limited, path="pub/a").items == []
    assert rows(outlinks(limited), "path", "to") == [("pub/a", None)] * 3
    for link in ("secret", "pay", "/hr/secret"):
        with pytest.raises(NotFound):
            resolve(limited, link=link)
    with pytest.raises(Forbidden):
        backlinks(limited, path="hr/secret")


def test_redaction_erases_the_link_tables(access, data):
    write(access, path="a", content="---\naliases: [hunter2]\n---\n[[hunter2]] [[b]]", reason="test")
    bring_level(access, LINKS)
    assert b"hunter2" in (data / "index/default.links.sqlite").read_bytes()
    redact(access, text="hunter2", reason="test")
    assert not any(b"hunter2" in file.read_bytes() for file in (data / "index").iterdir())
    assert ("b",) in rows(outlinks(access, path="a"), "target")
