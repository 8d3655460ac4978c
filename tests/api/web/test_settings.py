import io
import zipfile

from notestore.jobs.maintenance import maintain
from notestore.operations.workspaces import create_workspace
from tests.api.web.visitor import Visitor
from tests.support import Api, ok, refused


def test_a_key_is_made_shown_once_and_revoked(api, owner, client):
    made = owner.open("/settings").submit(
        "/settings/keys", label="agent", folder="a", expires_at="2026-02-01T09:30"
    )
    secret = next(code for code in made.inside("code") if len(code) == len(api.key))
    assert ok(api.get("/keys"))["items"][1]["expiresAt"] == "2026-02-01T09:30:00.000Z"
    assert ok(Api(client, secret).get("/"))["key"]["folder"] == "a"
    settings = owner.open("/settings")
    assert secret not in settings.html
    settings.submit("/settings/keys/revoke", {"prefix": secret[:12]})
    refused(Api(client, secret).get("/"), 401, "unauthorized")
    again = settings.submit("/settings/keys", label="typed", role="master", folder="a", status=400)
    assert again.form("/settings/keys")[1]["label"] == "typed"


def test_a_view_link_is_made_from_a_note_and_revoked(api, owner, stranger):
    api.write("a", "text")
    url = owner.note("a").follow("Share by a view link").submit("/settings/links").inside("code")[-1]
    assert stranger.open(url).inside("article") == ["text"]
    owner.open("/settings").submit("/settings/links/revoke")
    stranger.open(url, 404)


def test_read_only_rules_are_one_a_line(api, owner):
    page = owner.open("/settings").submit(
        "/settings/rules", read_only_paths="a\n\nb/c\n", read_only_fields="x"
    )
    settings = ok(api.get("/"))["settings"]
    assert (settings["readOnlyPaths"], settings["readOnlyFields"]) == (["a", "b/c"], ["x"])
    assert page.form("/settings/rules")[1]["read_only_paths"] == "a\nb/c"


def test_any_key_is_told_how_to_connect_and_can_export_but_manages_nothing(api, client):
    api.write("a", "text")
    writer = Visitor(client).sign_in(api.with_key("writer").key)
    page = writer.open("/settings")
    assert "git clone http://127.0.0.1/git/default.git" in page.text
    assert "http://127.0.0.1/mcp" in page.text
    assert api.prefix not in page.html
    exported = writer.client.get(page.link("Notes and attachments, as a zip")).content
    assert zipfile.ZipFile(io.BytesIO(exported)).read("a.md") == b"text"
    fields = {"csrf": page.form("/sign-out")[1]["csrf"], "label": "more", "role": "master"}
    assert writer.client.post("/settings/keys", data=fields).status_code == 403


def test_pages_keep_a_workspace_alive_view_links_do_not_and_a_master_reactivates(
    store, client, clock, stranger
):
    api = Api(client, create_workspace(store, workspace="trial", plan="free").key, "trial")
    api.write("a", "text")
    url = ok(api.post("/links", {"path": "a"}))["url"]

    def pass_days(days):
        for _ in range(days):
            clock.advance(days=1)
            maintain(store, store.workspaces.named("trial"), trust_clock=True)
            stranger.client.get(url)

    owner = Visitor(client).sign_in(api.key)
    pass_days(20)
    owner.open("/")
    pass_days(80)
    stranger.open(url)
    pass_days(12)
    stranger.open(url, 404)
    page = Visitor(client).sign_in(api.key).open("/")
    assert "read-only, because it was idle" in page.text
    assert "New note" not in page.text
    assert "because it was idle" not in page.submit("/settings/reactivate").text
    stranger.open(url)


def test_links_to_what_was_moved_or_deleted_are_listed_as_not_working(api, owner, stranger):
    for path in ("stays", "moves", "goes", "f/a", "g/a"):
        api.write(path, "text")
    places = [{"path": "stays"}, {"path": "moves"}, {"path": "goes"}, {"folder": "f"}, {"folder": "g"}]
    urls = [ok(api.post("/links", place), 201)["url"] for place in places]
    api.move("moves", "moved", 1)
    api.remove("goes", 1)
    ok(api.post("/move", {"folder": "f", "to": "h", "reason": "tidy"}))
    api.remove("g/a", 1)
    states = [link["state"] for link in ok(api.get("/links"))["items"]]
    assert states == ["active", "moved", "deleted", "moved", "deleted"]
    assert [stranger.client.get(url).status_code for url in urls] == [200, 404, 404, 404, 404]
    assert owner.open("/settings").text.count("does not work") == 4


def test_an_expiry_is_shown_with_its_time_and_zone(api, owner):
    ok(api.post("/keys", {"label": "k", "expiresAt": "2026-02-01T23:30:00-05:00"}), 201)
    assert "until 2 Feb 2026, 04:30 UTC" in owner.open("/settings").text


def test_the_mcp_line_is_offered_only_under_a_name_that_mcp_answers_to(owner):
    for address in ("/", "/settings"):
        page = owner.open(address)
        assert "claude mcp add --scope user " in page.text
        assert "export KEY=" in page.text
        elsewhere = owner.checked(owner.client.get(address, headers={"Host": "nas.example:8470"}), 200)
        assert "claude mcp add" not in elsewhere.text
        assert "NOTESTORE_PUBLIC_URL=http://nas.example:8470" in elsewhere.text


def test_rules_from_a_tab_that_was_opened_before_another_save_are_a_conflict(api, owner):
    api.write("Plugins/a", "")
    stale = owner.open("/settings")
    owner.open("/settings").submit("/settings/rules", read_only_paths="Plugins")
    # Another refusal in between must not make the form look fresh.
    stale = stale.submit("/settings/rules", read_only_paths=".git", status=400)
    page = stale.submit("/settings/rules", read_only_paths="mine", status=409)
    assert ok(api.get("/"))["settings"]["readOnlyPaths"] == ["Plugins"]
    assert page.form("/settings/rules")[1]["read_only_paths"] == "Plugins"
    assert "You had sent: mine" in page.text
    page.submit("/settings/rules", read_only_paths="Plugins\nmine")
    assert ok(api.get("/"))["settings"]["readOnlyPaths"] == ["Plugins", "mine"]


def test_a_name_that_matches_nothing_is_refused_or_pointed_out(api, owner):
    api.write("Plugins/a", "")
    page = owner.open("/settings")
    assert "Plugins" in page.submit("/settings/rules", read_only_paths="plugins", status=400).text
    assert "Plugins" in page.submit("/settings/keys", label="k", folder="plugins", status=400).text
    assert (
        "nothing is protected there yet: later"
        in page.submit("/settings/rules", read_only_paths="later").text
    )
    assert "There is no folder later." in page.submit("/settings/keys", label="k", folder="later").text
    assert "only later there is no such folder" in owner.open("/settings").text


def test_reloading_the_page_of_a_new_key_or_link_shows_the_same_secret(api, owner):
    api.write("a", "")
    page = owner.open("/settings")
    for action, typed in (("/settings/keys", {"label": "agent"}), ("/settings/links", {"place": "a"})):
        first, again = (page.submit(action, **typed).inside("code") for _ in range(2))
        assert first == again
    assert [len(ok(api.get(each))["items"]) for each in ("/keys", "/links")] == [2, 1]


def test_the_language_is_chosen_and_search_follows_it(api, owner):
    api.write("a", "Die Zeitungen sind da.")
    assert ok(api.get("/search", q="Zeitung"))["items"] == []
    page = owner.open("/settings").submit("/settings/language", language="german")
    assert [each["value"] for _, each in page.tags if "selected" in each] == ["german"]
    assert [each["path"] for each in ok(api.get("/search", q="Zeitung"))["items"]] == ["a"]
    page.submit("/settings/language", language="klingon", status=400)
