import pytest


@pytest.mark.parametrize(
    ("address", "action", "typed", "status", "said"),
    [
        ("/new", "/edit", {"path": "a/plan"}, 409, "at revision 1. Choose another path, or edit that note."),
        ("/new", "/edit", {"path": "b", "reason": " "}, 400, "The reason is blank. Give a few words."),
        ("/move?folder=a", "/move", {}, 400, "into itself. Choose another path."),
        (
            "/settings",
            "/settings/keys",
            {"expires_at": "2001-01-01T10:00"},
            400,
            "The expiry has passed. Give",
        ),
        (
            "/settings",
            "/settings/keys",
            {"role": "master", "folder": "a"},
            400,
            "A master cannot have a folder",
        ),
        ("/settings", "/settings/retention", {"days": "999999"}, 400, "a whole number from 1 to 365,000."),
        ("/settings", "/settings/retention", {"days": "1e3"}, 400, "a whole number from 1 to 365,000."),
    ],
)
def test_a_refused_form_speaks_of_what_is_on_the_page(api, owner, address, action, typed, status, said):
    api.write("a/plan", "text")
    page = owner.open(address).submit(action, status=status, **{"reason": "why", "label": "k"} | typed)
    assert said in page.text
    assert " takes: " not in page.text


def test_editing_a_deleted_note_points_to_the_trash(api, owner):
    api.write("plan", "text")
    api.remove("plan", 1)
    assert "It can be restored from the trash." in owner.open("/edit/plan", 404).text
