"""People sign in at a real provider, and are members of workspaces."""

import re

import pytest
from pydantic import ValidationError

from notestore.operations.workspaces import create_workspace
from notestore.settings import Settings
from tests.api.web.visitor import Visitor
from tests.support import Api, holders, ok, refused

EMAIL = "editor@example.com"


@pytest.fixture
def settings(settings, provider):
    return Settings(**dict(settings) | provider.settings_for("http://127.0.0.1"))


@pytest.fixture
def sign_in(client, provider):
    def go(subject, email=EMAIL, *, status=200, wanted="/", **claims):
        visitor = Visitor(client)
        return visitor.open(
            provider.answer(visitor, provider.account(subject, email, **claims), wanted), status
        )

    return go


def add(api, email=EMAIL, **fields):
    return ok(api.post("/members", {"email": email, **fields}), 201)


def test_a_member_signs_in_arrives_where_they_were_going_and_is_named_in_history(api, sign_in):
    api.write("plan", "one\n")
    member = add(api, " Editor@Example.com")
    page = sign_in("editor", "EDITOR@example.com", name="The\nEditor", wanted="/notes/plan")
    assert page.path == "/notes/plan"
    page.follow("Edit").submit("/edit", content="two\n", reason="mine")
    actor = api.activity()[0]["actor"]
    assert (actor["kind"], actor["id"], actor["name"]) == ("user", member["id"], "The Editor")
    assert member["id"].startswith("usr_")
    assert [(each["email"], each["joined"]) for each in ok(api.get("/members"))["items"]] == [(EMAIL, True)]


def test_only_a_verified_address_that_was_added_gets_in(api, sign_in):
    add(api, "keeper@example.com")
    assert "not a member" in sign_in("stranger", status=403).text
    assert "not a member" in sign_in("alike", "\u212aeeper@example.com", status=403).text
    for verified in (False, "false", None):
        page = sign_in("unsure", "keeper@example.com", email_verified=verified, status=403)
        assert "no verified address" in page.text
        assert page.visitor.open("/").path == "/sign-in"


def test_the_first_sign_in_binds_the_account_and_the_address_then_plays_no_part(api, sign_in):
    add(api)
    sign_in("editor")
    sign_in("successor", status=403)
    assert sign_in("editor", "renamed@example.com").path == "/"


def test_an_answer_counts_once_and_only_in_the_browser_and_attempt_that_asked(client, api, provider):
    add(api)
    subject, visitor, other = provider.account("editor", EMAIL), Visitor(client), Visitor(client)
    answer = provider.answer(visitor, subject)
    other.open(answer, 401)
    provider.answer(other, subject)
    other.open(answer, 401)
    other.open(provider.answer(other, subject, change=lambda to: to.replace("nonce=", "nonce=x")), 401)
    other.open(re.sub("code=", "code=x", provider.answer(other, subject)), 401)
    visitor.open(answer)
    visitor.open(answer, 401)


def test_a_sign_in_leads_to_no_other_site(api, sign_in):
    add(api)
    assert str(sign_in("editor", wanted="//other.example/").response.url) == "http://127.0.0.1/"


def test_one_person_chooses_among_their_workspaces_and_a_form_stays_with_its_own(client, store, api, sign_in):
    second, third = (
        Api(client, create_workspace(store, workspace=name).key, name) for name in ("two", "three")
    )
    for each in (api, second):
        each.write("plan", f"in {each.workspace}")
    _, there, foreign = add(api), add(second, role="read"), add(third, "other@example.com")
    choice = sign_in("editor", wanted="/notes/plan")
    assert choice.path == "/workspaces"
    choice.submit("/workspaces", id=foreign["id"], status=404)
    form = choice.visitor.note("plan").follow("Edit")
    assert "in two" in choice.submit("/workspaces", {"id": there["id"]}).text
    form.submit("/edit", content="astray", reason="r", status=403)
    ok(second.delete(f"/members/{there['id']}"))
    assert choice.visitor.open("/").path == "/sign-in"
    assert "in default" in sign_in("editor", wanted="/notes/plan").text


def test_a_removed_member_is_out_at_once_and_can_be_added_anew(api, sign_in):
    member = add(api)
    assert refused(api.post("/members", {"email": EMAIL}), 409, "exists")["details"] == {"id": member["id"]}
    visitor = sign_in("editor").visitor
    ok(api.delete(f"/members/{member['id']}"))
    assert visitor.open("/").path == "/sign-in"
    sign_in("editor", status=403)
    assert add(api)["id"] != member["id"]
    assert visitor.open("/").path == "/sign-in"
    sign_in("editor")


def test_members_are_added_changed_and_removed_in_the_settings(api, owner):
    api.write("team/a", "x")
    page = owner.open("/settings")
    assert (
        "but there is 'team'"
        in page.submit("/settings/members", email=EMAIL, role="read", folder="Team", status=400).text
    )
    page = page.submit("/settings/members", email=EMAIL, role="read", folder="team")
    page = page.submit("/settings/members/change", role="write", write_paths="team/a\n")
    [member] = ok(api.get("/members"))["items"]
    assert (member["role"], member["folder"], member["writePaths"]) == ("write", "team", ["team/a"])
    page.submit("/settings/members/remove")
    assert ok(api.get("/members"))["items"] == []
    assert "master removed the member usr_" in owner.open("/settings/audit").text


@pytest.mark.parametrize("email", ["", "editor", "a b@example.com", "a@example.com,b@example.com", "a\0@b"])
def test_what_is_no_address_is_refused(api, email):
    refused(api.post("/members", {"email": email}), 400, "invalid_request")


@pytest.mark.parametrize(
    "fields",
    [
        {"oidc_issuer": "https://id.example"},
        {"oidc_client_id": "id", "oidc_client_secret": "secret"},
        {"oidc_issuer": "http://id.example", "oidc_client_id": "id", "oidc_client_secret": "secret"},
    ],
)
def test_half_a_provider_or_one_in_the_clear_is_refused(fields):
    with pytest.raises(ValidationError):
        Settings(**fields)


@pytest.mark.parametrize(
    ("email", "name"),
    [(EMAIL, None), (EMAIL, EMAIL.upper()), (f"{EMAIL}.{'long' * 55}.org", None)],
    ids=range(3),
)
def test_the_address_of_a_removed_member_is_forgotten_also_where_it_was_their_name(
    api, sign_in, data, email, name
):
    member = add(api, email)
    if name:
        sign_in("editor", name=name)
    ok(api.delete(f"/members/{member['id']}"))
    audit = api.get("/audit")
    assert (ok(audit)["items"][0]["targetLabel"], EMAIL in audit.text.lower()) == (member["id"], False)
    ok(api.post("/redact", {"text": name or EMAIL, "reason": "asked to be forgotten"}))
    assert holders(data, name or EMAIL) == []
