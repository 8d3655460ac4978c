import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notestore.control.fingerprints import Fingerprints, Recogniser, text_fingerprint
from tests.support import git, ok

SECRET = "clé secrète\nsecond line"


@pytest.fixture
def recogniser(store):
    return lambda: Fingerprints(store.control).of(store.workspaces.named("default"))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_redacted_text_is_recognised_in_any_spelling_and_cleaned_alike(api, recogniser, form, line_end):
    text = unicodedata.normalize(form, f"\ufeffbefore {SECRET} after").replace("\n", line_end)
    api.write("a", text)
    ok(api.post("/redact", {"text": SECRET, "dryRun": True}))
    assert not recogniser()
    ok(api.post("/redact", {"text": SECRET, "reason": "leaked"}))
    assert recogniser().clean(text.encode()).decode() == api.text("a") == "\ufeffbefore [redacted] after"
    assert not recogniser().is_in(text.replace("line", "lime").encode())


def test_a_removed_note_is_recognised_by_its_content(api, repository, recogniser):
    note = api.write("a", "not ours")["id"]
    api.write("b", "ours")
    removed, kept = git(repository, "rev-parse", "main:a.md", "main:b.md").split()
    ok(api.post("/redact", {"noteId": note, "reason": "test"}))
    assert (recogniser().is_removed_blob(removed), recogniser().is_removed_blob(kept)) == (True, False)


@given(
    st.text("ab", min_size=1, max_size=20), st.text("ab", max_size=60), st.binary(min_size=32, max_size=32)
)
def test_a_fingerprint_finds_just_what_a_search_for_the_text_would(text, data, secret):
    found = Recogniser(secret, [text_fingerprint(secret, text.encode())]).is_in(data.encode())
    assert found == (text in data)
