"""Members, assistants and review together, in real Chromium, against a real server and a real provider."""

import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.api.mcp.agents import Agents
from tests.api.web.test_browser import browser as browser
from tests.api.web.test_browser import press
from tests.people.assistants import Assistant, connect_by_sdk

NOTES = {
    f"handbook/{name}": f"# {name.title()}\n\nFirst rule.\n\nLast rule.\n"
    for name in ("leave", "travel", "pay")
}


@pytest.fixture
def on_cluster():
    return False


@pytest.fixture
def server(serve, provider, key):
    """The provider must know the server's address before the server can know its client id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = provider.settings_for(f"http://127.0.0.1:{port}")
    return serve("--port", port, env={f"NOTESTORE_{name.upper()}": value for name, value in settings.items()})


@pytest.fixture
def site():
    """The assistant's own site, to which the browser comes back."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>The assistant</h1>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as listening:
        Thread(target=listening.serve_forever).start()
        yield f"http://127.0.0.1:{listening.server_port}"
        listening.shutdown()


@pytest.fixture
def open_page(browser, server):
    contexts = []

    def start():
        contexts.append(context := browser.new_context(base_url=server.url))
        # The provider's page asks another site for its style sheet.
        context.route(re.compile(r"^https://"), lambda route: route.abort())
        return context.new_page()

    yield start
    for context in contexts:
        context.close()


def look(page, name):
    """The page fits a phone. With SCREENSHOTS set to a folder, it is also saved there."""
    for size, width, scheme in (("phone", 375, "dark"), ("desk", 1100, "light")):
        page.set_viewport_size({"width": width, "height": 760})
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size}.png"), full_page=True)
        assert page.locator("html").evaluate("top => top.scrollWidth") <= width, name


def sign_in(page, key):
    page.goto("/")
    page.get_by_label("Key", exact=True).fill(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page


def test_a_members_assistant_proposes_the_member_accepts_some_and_removal_ends_it(
    server, provider, site, open_page, key
):
    api = server.api(key)
    for path, text in (NOTES | {"board/minutes": "Not for assistants.\n"}).items():
        api.write(path, text)

    owner = sign_in(open_page(), key)
    owner.goto("/settings")
    owner.get_by_label("Email").fill("editor@example.com")
    press(owner, "Add a member")
    expect(owner.get_by_text("has not signed in yet")).to_be_visible()

    member, asked, answered = open_page(), Queue(), Queue()

    def browse(address):
        asked.put(address)
        return answered.get(timeout=120)

    with Agents() as agents, ThreadPoolExecutor(1) as beside:
        connecting = beside.submit(connect_by_sdk, agents, server.url, browse, name="Drafter", site=site)
        member.goto(asked.get(timeout=120))
        look(member, "sign-in")
        press(member, "Sign in with your account")
        member.get_by_placeholder("sub").fill(
            provider.account("editor", "editor@example.com", name="The Editor")
        )
        member.keyboard.press("Enter")
        member.get_by_label("Propose").check()
        member.get_by_label("Only the folder").fill("handbook")
        look(member, "consent")
        member.get_by_role("button", name="Connect").click()
        expect(member.get_by_role("heading", name="The assistant")).to_be_visible()
        answered.put(member.url)
        agent, auth = connecting.result()

        agent.refused("forbidden", "read", path="board/minutes")
        for path in NOTES:
            reply = agent.call("edit", path=path, append="\nA new rule.\n", reason="Add the new rule")
            assert reply["proposalId"]
        assert {path: api.text(path) for path in NOTES} == NOTES
        owner.goto("/notes/handbook/leave")
        press(owner, "Edit")
        edited = NOTES["handbook/leave"].replace("First", "Foremost")
        owner.get_by_label("Text").fill(edited)
        owner.get_by_label("Reason").fill("Reword")
        press(owner, "Save")

        member.goto("/")
        press(member, "Review")
        press(member, "Add the new rule")
        member.get_by_label("handbook/pay").uncheck()
        look(member, "review")
        press(member, "Accept the ticked notes")
        assert [api.text(path) for path in NOTES] == [
            edited + "\nA new rule.\n",
            NOTES["handbook/travel"] + "\nA new rule.\n",
            NOTES["handbook/pay"],
        ]
        member.goto(f"/history/{api.read('handbook/leave')['id']}")
        for words in ("Drafter", "for The Editor", "approved by The Editor"):
            expect(member.get_by_role("main")).to_contain_text(words)
        look(member, "history")
        member.goto("/settings")
        look(member, "connect")

        owner.goto("/settings")
        owner.get_by_text("Change rights").click()
        look(owner, "settings")
        token = {"Authorization": f"Bearer {agent.portal.call(auth.get_access_token)}"}
        assert server.client.post("/mcp", headers=token, json={}).status_code != 401
        owner.once("dialog", lambda question: question.accept())
        press(owner, "Remove")
        assert server.client.post("/mcp", headers=token, json={}).status_code == 401

    member.reload()
    expect(member.get_by_role("heading", name="Sign in")).to_be_visible()
    press(owner, "See the audit list")
    expect(owner.get_by_role("main")).to_contain_text("removed the member The Editor")
    look(owner, "audit")


def test_the_consent_page_does_not_show_in_a_frame(server, site, open_page, key):
    page, address = sign_in(open_page(), key), server.url + Assistant(server.client).address(resource=None)
    page.goto(address)
    expect(page.get_by_role("button", name="Connect")).to_be_visible()
    page.goto(site)
    page.set_content(f'<iframe src="{address}"></iframe>')
    [frame] = page.main_frame.child_frames
    assert frame.url.startswith("chrome-error:")
    expect(frame.get_by_role("button", name="Connect")).to_have_count(0)
