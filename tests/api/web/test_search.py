from notestore.operations.batch import batch
from tests.api.web.visitor import Visitor


def test_a_result_marks_forms_of_the_words_and_leads_to_its_section(api, owner):
    api.write("a/tides", "# Tides\n\n## The quay\n\nThe `<b>` harbours are deep.")
    page = owner.open("/search?q=Where is the harbour?")
    assert page.inside("mark") == ["harbours"]
    assert "The <b> harbours" in page.text
    assert page.link("a/tides") == "/notes/a/tides"
    path, _, anchor = page.link("Tides > The quay").partition("#")
    assert anchor in [attributes.get("id") for _, attributes in owner.open(path).tags]
    assert "has no words" in owner.open('/search?q="(*').text


def test_more_results_continue_a_search_or_a_list_with_its_filters(access, owner):
    steps = [
        {"op": "write", "path": f"n{at}", "content": f"word #{'a' if at < 35 else 'b'}"} for at in range(45)
    ]
    batch(access, operations=steps, reason="test")
    for address in ("/search?q=word&tag=a", "/search?tag=a"):
        first = owner.open(address)
        second = first.follow("More results")
        links = [each for page in (first, second) for each in page.values("a", "href") if "/notes/n" in each]
        assert sorted(links) == sorted(f"/notes/n{at}" for at in range(35))
        assert "More results" not in second.text


def test_the_empty_page_offers_the_tags_and_fields_choose_notes(api, owner):
    api.write("a", "---\nstatus: open\ntitle: x, y\n---\n#boats")
    api.write("b", "---\nstatus: open\n---\n")
    assert owner.open("/search").follow("#boats 1").link("a") == "/notes/a"
    page = owner.open('/search?where=status=open, title="x, y"')
    assert "status: open" in page.text
    assert "/notes/b" not in page.values("a", "href")
    assert page.link("a") == "/notes/a"


def test_a_malformed_condition_is_explained_under_the_form_as_it_was_filled_in(owner):
    page = owner.open("/search?q=word&where=status:open", 400)
    assert "status=open" in page.text
    assert "status:open" in page.values("input", "value")


def test_removed_text_is_one_step_from_its_undo_for_those_who_may_write(api, owner, client):
    api.write("lake", "The boathouse needs paint.\n\nThe jetty is sound.\n")
    api.write("lake", "The jetty is sound.\n", 1, reason="tidy up")
    page = owner.open("/search?q=boathouse").follow("Removed text")
    assert "tidy up" in page.text
    assert "boathouse" in page.follow("lake").text
    reader = Visitor(client).sign_in(api.with_key("reader", role="read").key)
    assert "Undo…" not in reader.open("/search?q=boathouse&removed=true").text
    page.follow("Undo…").submit("/undo", reason="back")
    assert "boathouse" in api.text("lake")
