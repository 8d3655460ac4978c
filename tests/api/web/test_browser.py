"""The pages in real Chromium, against one real server. Each test has a workspace of its own."""

import os
import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Command, Server, ok

OPERATOR = "an-operator-key-for-tests"
SCRIPT = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"

# Only ever reached by a failing test, or on a very busy machine.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        reason = "There is no Chromium on PATH, so the pages are not tried in a browser."
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def server(browser, command):
    started = Server(command, env={"NOTESTORE_OPERATOR_KEY": OPERATOR})
    yield started
    started.kill()


@pytest.fixture
def api(server):
    name, operator = uuid.uuid4().hex, {"Authorization": f"Bearer {OPERATOR}"}
    made = ok(server.client.post("/api/v0/workspaces", json={"workspace": name}, headers=operator))
    return server.api(made["key"], name)


@pytest.fixture
def page(browser, server, api):
    """Signed in. A script's error fails the test."""
    with browser.new_context(base_url=server.url, timezone_id="Asia/Tokyo") as context:
        errors = []
        context.on("weberror", lambda each: errors.append(each.error))
        opened = context.new_page()
        opened.goto("/")
        opened.get_by_label("Key", exact=True).fill(api.key)
        opened.keyboard.press("Enter")
        expect(opened.get_by_text("There are no notes here yet")).to_be_visible()
        yield opened
        assert errors == []


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def test_an_edit_is_previewed_meets_a_conflict_and_is_merged_with_every_byte_kept(page, api):
    api.write("plan", "\n# Plan\r\nodd\x00\rline\nend")
    page.goto("/notes/plan")
    press(page, "Edit")
    page.get_by_label("Text").press("Control+End")
    page.keyboard.type(" **mine**")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".pane strong")).to_have_text("mine")
    page.get_by_role("button", name="Changes").click()
    expect(page.locator(".pane ins")).to_have_text(" **mine**")
    api.edit("plan", 1, expect="Plan", replace="Their plan")
    page.get_by_label("Reason").fill("my part")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    expect(page.get_by_label("Text")).to_have_value("\n# Plan\nodd\ufffd\nline\nend **mine**")
    press(page, "Merge their edits in")
    page.get_by_label("Text").press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    assert api.text("plan") == "\n# Their plan\r\nodd\x00\rline\nend **mine**"
    assert api.activity()[0]["actor"]["kind"] == "user"


def test_text_that_the_browser_brings_back_is_not_saved_over_a_later_edit(page, api):
    api.write("plan", "one\ntwo\n")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/edit/plan")
    page.get_by_label("Text").press("Control+End")
    page.keyboard.type("mine")
    press(page, "Activity")
    api.edit("plan", 1, expect="one", replace="theirs")
    page.go_back()
    expect(page.get_by_label("Text")).to_have_value("one\ntwo\nmine")
    page.get_by_label("Reason").fill("my part")
    press(page, "Save")
    assert api.text("plan") == "theirs\ntwo\n"
    press(page, "Merge their edits in")
    press(page, "Save")
    assert api.text("plan") == "theirs\ntwo\nmine"


def test_revisions_are_compared_and_one_is_restored(page, api):
    for base, day in enumerate(("Monday", "Tuesday", "Friday")):
        note = api.write("plan", f"We sail on {day} at dawn.\n", base)
    page.goto(f"/history/{note['id']}")
    page.get_by_role("spinbutton", name="Revision").fill("1")
    press(page, "Compare")
    press(page, "Side by side")
    expect(page.locator("del, ins")).to_have_text(["Monday", "Friday"])
    press(page, "Restore revision 1")
    assert api.text("plan") == "We sail on Monday at dawn.\n"


def test_a_run_arrives_live_and_is_undone_and_the_feed_ends_with_its_key(page, api):
    api.write("plan", "good\n")
    agent = api.with_key("agent")
    page.goto("/activity")
    expect(page.get_by_role("status")).to_have_text("Live")
    agent.write("plan", "bad\n", 1, run="night", reason="first mistake")
    expect(page.get_by_text("first mistake")).to_be_visible()
    agent.write("junk", "x", run="night", reason="second mistake")
    expect(page.locator(".run").first.locator(".change")).to_have_count(2)
    press(page, "Undo this run")
    press(page, "Apply this plan")
    assert api.notes() == {"plan": "good\n"}
    expect(page.locator(".live")).to_have_text("Live")
    ok(api.delete(f"/keys/{api.prefix}"))
    expect(page.locator(".live")).not_to_have_text("Live")


def test_awkward_names_are_each_reached_by_pages_and_by_links(page, api):
    """Not through the test client, which decodes a path twice."""
    names = ["50%", "a%20b", "a b", "a+b", "C#", "\U0001f4a1 idea"]
    for name in names:
        api.write(f"f/{name}", f"I am {name}")
    shared = ok(api.post("/links", {"folder": "f"}))["url"]
    for top in ("/folders/f", shared):
        page.goto(top)
        for name in names:
            page.get_by_label("Folders").get_by_role("link", name=name, exact=True).click()
            expect(page.locator("article")).to_have_text(f"I am {name}")
    for name in names:
        assert f"I am {name}" in page.request.get(ok(api.post("/links", {"path": f"f/{name}"}))["url"]).text()


def test_a_picture_is_uploaded_and_seen_through_a_link_to_its_note(page, api):
    picture = b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
    files = {"café; 1.svg": picture, "n.md": "![[café; 1.svg]]\r\n".encode()}
    page.goto("/upload")
    page.get_by_label("Files", exact=True).set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
    )
    page.get_by_label("Reason").fill("add")
    press(page, "Upload")
    assert api.notes() == {"n": "![[café; 1.svg]]\r\n"}
    page.context.clear_cookies()
    page.goto(ok(api.post("/links", {"path": "n"}))["url"])
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 7)


def test_a_black_drawing_can_be_seen_in_dark_mode(page, api):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">'
    svg += '<circle r="9" fill="currentColor"/></svg>'
    ok(api.put("/files/dot.svg", content=svg, reason="test"))
    ok(api.put("/files/none.svg", content=svg.replace('r="9"', 'r="0"'), reason="test"))
    api.write("n", "![[dot.svg]]\n\n![[none.svg]]")
    page.emulate_media(color_scheme="dark")
    page.goto("/notes/n")
    shots = []
    for image in page.locator("article img").all():
        expect(image).to_have_js_property("naturalWidth", 40)
        shots.append(list(image.screenshot()))
    greatest_difference = """async (shots) => {
        const [a, b] = await Promise.all(shots.map(async (bytes) => {
            const canvas = new OffscreenCanvas(40, 40).getContext("2d");
            canvas.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
            return canvas.getImageData(3, 3, 20, 20).data;
        }));
        return Math.max(...a.map((value, at) => Math.abs(value - b[at])));
    }"""
    assert page.evaluate(greatest_difference, shots) > 200


def test_the_notice_after_saving_a_setting_is_on_the_screen(page):
    page.set_viewport_size({"width": 360, "height": 600})
    for button in ("Save the rules", "Set the language", "Set retention"):
        page.goto("/")
        page.goto("/settings")
        press(page, button)
        expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)


def test_typing_continues_after_a_prefilled_path(page, api):
    note = api.write("f/a", "")
    for address, label, typed in (
        ("/new?folder=f", "Path", "f/x"),
        (f"/move?id={note['id']}", "New path", "f/ax"),
    ):
        page.goto(address)
        expect(page.get_by_label(label)).to_be_focused()
        page.keyboard.type("x")
        expect(page.get_by_label(label)).to_have_value(typed)


def test_times_are_typed_and_shown_in_the_readers_zone(page):
    page.goto("/activity")
    page.get_by_label("From").fill("2026-01-01T09:00")
    press(page, "Filter")
    assert "since=2026-01-01T00%3A00%3A00.000Z" in page.url
    expect(page.get_by_label("From")).to_have_value("2026-01-01T09:00")


def test_no_script_runs_from_a_note_label_reason_path_or_attachment(page, api, server, command, tmp_path):
    # Only an import can make such a path; a request may not create it.
    path = "<img src=x onerror=window.ran=1>"
    (tmp_path / f"{path}.md").write_text("first")
    command("import", tmp_path, "-w", api.workspace)
    hostile = api.with_key(SCRIPT)
    text = (
        f"---\n'{SCRIPT}': '{SCRIPT}'\n---\n{SCRIPT}\n\n![](x.svg) <a href='javascript:window.ran=1'>go</a>"
    )
    note = hostile.write(path, text, 1, reason=SCRIPT, run=SCRIPT)
    ok(hostile.post("/corrections", {"path": path, "text": SCRIPT}))
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>'
    for name, content in (("x.svg", svg), ("x.html", SCRIPT.encode()), ("x.txt", SCRIPT.encode())):
        ok(hostile.put(f"/files/{name}", content=content, reason="test"))
    addresses = [f"/{route}/{note['id']}" for route in ("history", "compare", "blame", "raw")]
    addresses += ["/", f"/notes/{path}", f"/edit/{path}", "/activity", "/settings", "/search?q=onerror"]
    addresses += ["/files/x.txt", f"/undo?change_id={note['changeId']}", f"/move?id={note['id']}"]
    addresses.append(ok(api.post("/links", {"path": path}))["url"])
    # Without the policy's protection, so that it is the escaping that is tried.
    state = page.context.storage_state()
    browser = page.context.browser
    with browser.new_context(base_url=server.url, storage_state=state, bypass_csp=True) as context:
        bare = context.new_page()
        for address in addresses:
            assert bare.goto(address).ok
            assert bare.evaluate("[window.ran, document.querySelector('[onerror]')]") == [None, None], address
            assert "onerror" in bare.content(), address
    for name in ("x.svg", "x.html"):
        with page.expect_download():
            page.evaluate(f"location = '/files/{name}'")
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))")
    assert page.evaluate("window.ran") is None


def test_pages_fit_a_phone_and_fetch_only_from_the_server(page, api, server):
    long = "long" * 40
    api.write(f"{long}/{long}", "old")
    text = f"![](https://example.invalid/x.png)\n\n{long}\n\n```\n{long}\n```\n"
    note = api.with_key(long[:64]).write(f"{long}/{long}", text, 1, reason=long, run=long)
    page.set_viewport_size({"width": 360, "height": 700})
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    addresses = [f"/{route}/{note['id']}?view=split" for route in ("history", "compare", "blame")]
    for address in (*addresses, "/", f"/notes/{long}/{long}", "/activity", "/settings", f"/undo?run={long}"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    assert all(url.startswith(server.url) for url in fetched)
