from tests.operations.test_syncing import apply
from tests.support import ok


def test_notes_exchange_their_names_all_or_none(api):
    ids = {path: api.write(path, path)["id"] for path in ("a", "b", "rules")}
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))

    def exchange(one, other):
        pairs = ((one, other), (other, one))
        steps = ({"path": to, "id": ids[path], "baseRevision": 1} for path, to in pairs)
        return [each["code"] for each in apply(api.with_key("laptop"), *steps)["refused"]]

    assert (exchange("a", "rules"), exchange("a", "b")) == (["read_only"] * 2, [])
    assert api.notes() == {"a": "b", "b": "a", "rules": "rules"}


def test_a_redacted_text_is_refused_only_where_it_is_new_and_the_key_knows_of_the_redaction(api):
    api.write("keys", "hunter2-secret")
    ok(api.post("/redact", {"text": "hunter2-secret", "reason": "leak"}))
    note = api.write("again", "hunter2-secret")["id"]
    edit = {"path": "again", "id": note, "baseRevision": 1, "text": "hunter2-secret and more"}
    steps = (edit, {"path": "new", "text": "hunter2-secret"}, {"path": "hunter2-secret", "text": "x"})
    assert [each["index"] for each in apply(api, *steps)["refused"]] == [1, 2]
    guess = {"path": "f/guess", "text": "hunter2-secret"}
    assert apply(api.with_key("limited", folder="f"), guess)["refused"] == []
