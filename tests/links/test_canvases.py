import json

import pytest

from notestore.workspace.rules import Step
from tests.links.test_relinking import move_folder
from tests.support import ok

WARNING = "The canvas {} still points at {}, and does not follow the move."


def canvas(*nodes):
    return json.dumps({"nodes": nodes, "edges": []}).encode()


def card(file):
    return {"type": "file", "file": file}


def test_a_move_names_the_canvases_that_still_point_at_the_old_path(api, given):
    given(
        {
            "vault/inbox/idea": "text",
            "top.canvas": canvas(card("vault/inbox/idea.md")),
            "vault/boards/card.canvas": canvas(card("inbox/idea.md")),
            "vault/by path.canvas": canvas({"type": "text", "text": "See [[inbox/idea]]."}),
            "vault/by name.canvas": canvas({"type": "text", "text": "See [[idea]]."}),
            "vault/other.canvas": canvas(card("inbox/other.md")),
        }
    )
    assert api.move("vault/inbox/idea", "vault/done/idea", 1)["warnings"] == [
        WARNING.format(each, "vault/inbox/idea.md")
        for each in ("top.canvas", "vault/boards/card.canvas", "vault/by path.canvas")
    ]


def test_a_vault_that_moves_whole_keeps_its_canvases_right(api, given):
    given({"vault/a/pic.png": b"png", "vault/b.canvas": canvas({"type": "group", "background": "a/pic.png"})})
    assert ok(move_folder(api, "vault", "old/vault"))["warnings"] == []
    moved = ok(move_folder(api, "old/vault/a", "old/vault/c"))
    assert moved["warnings"] == [WARNING.format("old/vault/b.canvas", "old/vault/a/pic.png")]


def test_a_canvas_outside_the_folder_of_the_key_is_not_named(api, given):
    given({"team/idea": "text", "private/board.canvas": canvas(card("team/idea.md"))})
    moved = api.with_key("limited", folder="team").move("team/idea", "team/plan", 1)
    assert moved["warnings"] == ["Links outside team were not checked."]


@pytest.mark.parametrize(
    "content",
    [b"\xff", b"[1]", b'{"nodes": 1}', b"[" * 100_000, canvas(1, card(2)), canvas({"text": "[[\ud800]]"})],
    ids=range(6),
)
def test_a_file_that_is_no_canvas_does_not_hinder_a_move(api, given, content):
    given({"idea": "text", "odd.canvas": content})
    assert api.move("idea", "plan", 1)["warnings"] == []


def test_a_move_says_when_canvases_were_too_large_to_check(api, given):
    given({"idea": "text", "huge.canvas": b" " * 5_000_000})
    assert "to check 1 of them" in api.move("idea", "plan", 1)["warnings"][0]


def test_a_move_opens_only_so_many_canvases_however_small(api, access):
    def plan(draft):
        draft.begin("test")
        blob = draft.stage(canvas(), "attachment")
        draft.revise_all(Step(None, f"{number}.canvas", blob) for number in range(1030))

    access.workspace.wait(access.submit(plan))
    api.write("idea", "text")
    assert "to check 6 of them" in api.move("idea", "plan", 1)["warnings"][0]


@pytest.mark.parametrize("link", ["[[CAFÉ IDEA]]", "[[cafe\u0301 idea]]", "[x](caf%C3%A9%20idea.md)"])
def test_a_link_in_a_card_is_found_however_it_is_spelled(api, given, link):
    given({"café idea": "text", "board.canvas": canvas({"text": link})})
    assert api.move("café idea", "plan", 1)["warnings"] == [WARNING.format("board.canvas", "café idea.md")]
