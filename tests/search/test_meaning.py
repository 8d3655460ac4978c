"""With the real model, which the first run downloads."""

import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from huggingface_hub import hf_hub_download

from notestore.errors import InvalidRequest
from notestore.operations.search import search
from notestore.search.indexing import keep_embedded
from notestore.search.meaning.vectors import embed_batch, embedding_model
from notestore.settings import Settings
from tests.support import ok

MODEL = "Xenova/all-MiniLM-L6-v2"
NOTES = {
    "home/pets": "# Home\n\n## Garden\n\nThe roses bloom in June.\n\n## Rex\n\nOur puppy barks at night.\n",
    "home/money": "The invoice was paid by bank transfer.",
    "work/car": "The automobile needs new tyres before winter.",
}

pytestmark = pytest.mark.settings(embedding_model=MODEL)


@pytest.fixture
def notes(api, access):
    for path, text in NOTES.items():
        api.write(path, text)
    embed(access)


@pytest.fixture
def file(data):
    return data / "index" / "default.vectors.sqlite"


def embed(access):
    while not embed_batch(access):
        pass


def found(api, q, **query):
    return [item["path"] for item in ok(api.get("/search", q=q, **query))["items"]]


def vectors(file):
    with closing(sqlite3.connect(file)) as connection:
        return {vector for (vector,) in connection.execute("SELECT vector FROM vectors")}


def while_embedding(access, act):
    """Run a batch, and `act` at the moment when the model is first called."""

    def trace(frame, event, argument):
        if frame.f_code.co_name == "stored":
            sys.settrace(None)
            acted.append(act())

    acted = []
    sys.settrace(trace)
    try:
        embed_batch(access)
    finally:
        sys.settrace(None)
    return acted


def test_a_note_that_shares_no_word_with_the_question_is_found_with_its_nearest_passage(api, notes):
    reply = ok(api.get("/search", q="Is the dog noisy?"))
    (item,) = reply["items"]
    assert (item["section"], item["snippet"]) == ("Home > Rex", "Our puppy barks at night.")
    assert (item["complete"], reply["meaningPending"]) == (False, False)
    assert found(api, "quantum chromodynamics") == []


def test_phrases_filters_and_a_keys_folder_bound_meaning_too(api, notes):
    assert found(api, "vehicle wheels") == ["work/car"]
    assert found(api, "vehicle wheels", match="all") == found(api, '"vehicle wheels"') == []
    assert found(api, "vehicle wheels", tag="none") == []
    assert found(api.with_key("reader", role="read", folder="home"), "vehicle wheels") == []


def test_a_search_says_when_vectors_are_missing_and_never_uses_those_of_replaced_text(api, access, notes):
    assert found(api, "vehicle wheels") == ["work/car"]
    api.write("work/car", "Our kitten purrs.", 1)
    assert ok(api.get("/search", q="kitten"))["meaningPending"]
    assert (found(api, "kitten")[0], found(api, "vehicle wheels")) == ("work/car", [])
    assert not ok(api.get("/search", q="kitten", folder="home"))["meaningPending"]
    embed(access)
    assert found(api, "a small cat")[0] == "work/car"
    assert not ok(api.get("/search", q="kitten"))["meaningPending"]


def test_neither_a_write_nor_a_search_waits_for_the_model(api, access):
    api.write("a", "word")
    assert while_embedding(access, lambda: (api.write("b", "word")["path"], found(api, "word"))) == [
        ("b", ["b", "a"])
    ]


def test_an_edit_embeds_only_the_passage_that_changed_and_a_move_nothing(api, access, notes, file):
    before = vectors(file)
    api.move("work/car", "car", 1)
    assert while_embedding(access, lambda: "embedded") == []
    api.write("home/pets", NOTES["home/pets"].replace("June", "July"), 1)
    embed(access)
    assert len(vectors(file) - before) == 1
    assert found(api, "vehicle wheels") == ["car"]


def test_a_note_with_more_passages_than_a_batch_is_finished(api, access):
    api.write("long", "".join(f"# {number}\n\nx\n\n" for number in range(40)) + NOTES["home/pets"])
    embed(access)
    assert search(access, q="Is the dog noisy?").items[0].section == "Home > Rex"


def test_a_redaction_erases_the_vectors_of_the_secrets_passages_and_keeps_the_others(
    api, access, notes, file
):
    others = vectors(file)
    api.write("keys", "The password is zebra9secret.")
    embed(access)
    (secret,) = vectors(file) - others
    ok(api.post("/redact", {"text": "zebra9secret", "reason": "test"}))
    assert vectors(file) == others
    assert not any(secret in each.read_bytes() for each in file.parent.iterdir())
    embed(access)
    assert found(api, "vehicle wheels") == ["work/car"]


def test_a_vector_that_was_being_computed_during_a_redaction_is_not_stored(api, access, file):
    api.write("keys", "The password is zebra9secret.")
    assert while_embedding(
        access, lambda: ok(api.post("/redact", {"text": "zebra9secret", "reason": "test"}))
    )
    assert vectors(file) == set()


def test_a_damaged_file_leaves_search_to_words_until_the_background_loop_has_filled_it(
    api, store, notes, file
):
    file.write_bytes(b"x" * 9000)
    assert ok(api.get("/search", q="invoice"))["meaningPending"]
    loop = threading.Thread(target=keep_embedded, args=(store, stop := threading.Event()))
    loop.start()
    try:
        deadline = time.monotonic() + 60
        while found(api, "vehicle wheels") != ["work/car"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    finally:
        stop.set()
        loop.join()


def test_a_model_is_read_from_a_folder_and_one_that_cannot_be_is_a_clear_error(tmp_path, settings):
    def load(folder):
        return embedding_model(Settings(embedding_model=str(folder)))

    with pytest.raises(InvalidRequest, match="no such folder"):
        load(tmp_path / "missing")
    with pytest.raises(InvalidRequest, match=r"lacks onnx/model\.onnx"):
        load(tmp_path)
    identity = embedding_model(settings).identity
    (tmp_path / "tokenizer.json").symlink_to(hf_hub_download(MODEL, "tokenizer.json"))
    (tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(InvalidRequest, match="cannot be loaded"):
        load(tmp_path)
    (tmp_path / "model_quantized.onnx").symlink_to(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    assert load(tmp_path).identity == identity


def test_with_no_model_nothing_heavy_is_imported_and_no_connection_is_made(tmp_path):
    script = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
import notestore, notestore_api.app
with notestore.open(sys.argv[1], "a") as notes:
    notes.write("a", "word", reason="test")
    assert notes.search("word").items
print({"numpy", "onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
