# ruff: noqa: F401, F811
import base64

from playwright.sync_api import expect

from tests.api.web.test_browser import api, browser, command, page, press, server
from tests.api.web.test_editor import PLAN

PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


def send_file(page, event, name):
    script = """(text, [kind, name, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], name));
        const options = {clipboardData: data, dataTransfer: data, cancelable: true};
        text.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, options));
    }"""
    page.get_by_label("Text").evaluate(script, [event, name, list(PICTURE)])


def test_text_survives_a_network_failure_after_a_merge(page, api):
    api.write("plan", PLAN.format("Monday", "coat", 1))
    page.goto("/edit/plan")
    page.get_by_label("Text").fill(PLAN.format("Friday", "coat", 2))
    page.get_by_label("Reason").fill("mine")
    api.with_key("agent").write("plan", PLAN.format("Sunday", "hat", 1), 1, reason="the forecast")
    press(page, "Save")
    page.get_by_role("radio", name="Yours").check()
    press(page, "Merge their edits in")
    page.context.set_offline(True)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Your text is still here")
    expect(page.get_by_label("Text")).to_have_value(PLAN.format("Friday", "hat", 2))
    page.context.set_offline(False)
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    assert api.text("plan") == PLAN.format("Friday", "hat", 2)


def test_pictures_are_pasted_and_dropped_and_show_in_the_note(page, api):
    page.goto("/new?folder=trip")
    page.keyboard.type("day")
    send_file(page, "paste", "notes.txt")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt is not a picture")
    send_file(page, "paste", "image.png")
    send_file(page, "drop", "our [boat] (1).PNG")
    page.get_by_label("Reason").fill("photos")
    press(page, "Save")
    expect(page.locator(".prose img")).to_have_count(2)
    for picture in page.locator(".prose img").all():
        expect(picture).to_have_js_property("naturalWidth", 1)
    assert api.paths() == ["trip/day"]


def test_a_link_is_completed_from_the_keyboard(page, api):
    for path in ("plan", "trips/planets", "other"):
        api.write(path, "text")
    page.goto("/edit/other")
    page.get_by_label("Text").fill("See ")
    page.keyboard.type("[[pla")
    expect(page.get_by_role("option")).to_have_text(["plan", "trips/planets"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type(" now")
    expect(page.get_by_label("Text")).to_have_value("See [[planets]] now")
