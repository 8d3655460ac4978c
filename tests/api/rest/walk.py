"""Requests for any route, made from its request model, so that a new route is tried without being listed.

They are aimed at a workspace with a folder `f`. Everything outside it has "hidden" in its words.
"""

import io
import json
import re
import zipfile
from contextlib import suppress
from itertools import combinations, product
from typing import NamedTuple, get_args
from urllib.parse import quote

import httpx2

from notestore.errors import InvalidRequest
from notestore.operations.batch import BatchStep
from tests.api.rest.imported import put_as_imported
from tests.support import ok

OPERATOR = "an-operator-key-for-tests"
PARAMETER = re.compile(r"\{(\w+)(?::\w+)?\}")
_PLAIN = {"string": "x", "integer": 1, "number": 1, "array": [], "object": {}}
_ALWAYS = ("reason", "baseRevision")


class Answer(NamedTuple):
    response: httpx2.Response
    text: str
    """The headers and the body, unpacked, and what any link in it leads to."""


def name_of(endpoint):
    return endpoint.operation.name


class World:
    def __init__(self, api, access):
        self.api, self.access = api, access
        self.limited = api.with_key("limited", folder="f")
        stranger = api.with_key("hidden-label")
        outside = {"reason": "hidden-reason", "run": "hidden-run"}
        text = "---\nhidden-field: 1\n---\ncommon hidden-text\n"

        own = api.write("f/own", "common\n")
        apart = stranger.write("hidden-folder/note", text, **outside)
        stranger.write("f-hidden/note", text, **outside)
        stranger.write("hidden-folder/gone", text, **outside)
        gone = stranger.remove("hidden-folder/gone", 1, **outside)
        came = stranger.write("hidden-origin", text, **outside)
        told = ok(
            stranger.post("/corrections", {"path": "hidden-origin", "text": "hidden-remark", **outside})
        )
        stranger.write("hidden-origin", "common\n", 1, **outside)
        left = api.write("f/left", "common\n")
        put_as_imported(access, {"f/own.png": b"own", "hidden-folder/note.png": b"hidden-bytes"})
        between = api.activity()[0]["createdAt"]
        crossing = [
            {"op": "move", "path": "hidden-origin", "to": "f/came", "baseRevision": 2},
            {"op": "move", "path": "f/left", "to": "hidden-target", "baseRevision": 1},
            {"op": "edit", "path": "hidden-target", "append": "hidden-later"},
            {"op": "edit", "path": "hidden-folder/note", "append": "hidden-more"},
            {"op": "edit", "path": "f/own", "append": "more"},
        ]
        mixed = ok(api.post("/batch", {"operations": crossing, "reason": "tidy", "run": "mixed"}))
        remark = ok(api.post("/corrections", {"path": "f/own", "text": "wrong"}))
        ok(api.patch("/settings", {"readOnlyPaths": ["hidden-rule"]}))
        entries = api.activity()
        self._newest = entries[0]["id"]

        self.secrets = [apart["id"], apart["changeId"], gone["id"], told["correctionId"], stranger.prefix]
        notes = [note["id"] for note in (own, came, left, apart, gone)]
        self._values = {
            "workspace": [api.workspace],
            "path": [
                *("f/own", "f/came", "f/left", "f/new", "f/own.png"),
                *("hidden-folder/note", "hidden-folder/gone", "hidden-folder/note.png"),
            ],
            "to": ["f/free", "hidden-target"],
            "folder": ["f", "", "hidden-folder"],
            "id": [*notes, told["correctionId"], remark["correctionId"], *(entry["id"] for entry in entries)],
            "noteId": notes,
            "changeId": [mixed["changeId"], apart["changeId"]],
            "prefix": [stranger.prefix, api.prefix],
            "run": ["mixed", "hidden-run"],
            "at": [between, "2020-01-01"],
            "seq": [1, 2],
            "fromSeq": [1],
            "after": [0],
            "q": ["common", "hidden"],
            "append": ["x"],
            "reason": ["walk"],
            "baseRevision": [1],
        }
        self._values["operations"] = [
            [self.based(step)]
            for model in get_args(get_args(BatchStep)[0])
            for step in self._combinations(model, model.model_validate, (), 0)
        ]

    def requests(self, endpoint, extra):
        """The least that the route takes, with every choice of up to `extra` more fields."""
        operation = endpoint.operation
        # A handler may add fields of its own before it parses.
        check = (lambda fields: None) if endpoint.accepts else operation.parse
        return self._combinations(operation.request, check, PARAMETER.findall(endpoint.path), extra)

    def send(self, endpoint, key, fields, headers=None):
        """`fields` go as they are, but for a baseRevision of 1, which stands for the current one."""
        fields = (
            {"workspace": self.api.workspace} | fields if "{workspace}" in endpoint.path else dict(fields)
        )
        fields = self.based(fields)
        if isinstance(steps := fields.get("operations"), list):
            fields["operations"] = [self.based(step) if isinstance(step, dict) else step for step in steps]
        url = PARAMETER.sub(lambda found: _quoted(fields.pop(found[1])), endpoint.path)
        content = json.dumps(fields)
        if endpoint.method in ("GET", "DELETE") or endpoint.accepts:
            url += "?" + "&".join(f"{name}={_quoted(value)}" for name, value in fields.items())
            content = b"bytes" if endpoint.accepts else None
        headers = {"Authorization": f"Bearer {key}"} | (headers or {})
        with self.api.client.stream(endpoint.method, url, content=content, headers=headers) as response:
            return Answer(response, f"{response.headers.items()}\n{self._body(response)}")

    def take_back(self):
        """Undo what has been written since the last call, and return its entries."""
        if self.access.read(lambda view: view.index.state.entry) == self._newest:
            return []
        entries = [entry for entry in self.api.activity() if entry["id"] > self._newest]
        self.api.rollback(changeId=[entry["changeId"] for entry in entries], force=True)
        self._newest = self.access.read(lambda view: view.index.state.entry)
        return entries

    def _combinations(self, model, check, in_path, extra):
        schema = model.model_json_schema()
        needed = [name for name in schema["properties"] if name in (*schema.get("required", ()), *in_path)]
        values = {
            name: self._candidates(name, field, name in needed)
            for name, field in schema["properties"].items()
        }
        if "id" in values and "id" not in in_path:
            values["id"] = values["noteId"] if "noteId" in values else self._values["noteId"]
        needed += [name for name in _ALWAYS if name in values and name not in needed]
        optional = [name for name in values if values[name] and name not in needed]
        found, least = [], len(optional)
        for size in range(len(optional) + 1):
            if size > least + extra:
                break
            for more in combinations(optional, size):
                names = [*needed, *more]
                for chosen in product(*(values[name] for name in names)):
                    fields = dict(zip(names, chosen, strict=True))
                    if "folder" in fields:
                        fields.pop("baseRevision", None)
                    with suppress(InvalidRequest, ValueError):
                        check(fields)
                        found.append(fields)
                        least = min(least, size)
        assert found, f"No request fits {model.__name__}. Give its fields some values in World."
        return found

    def _candidates(self, name, field, needed):
        if name in self._values:
            return self._values[name]
        field = field.get("anyOf", [field])[0] | {"default": field.get("default")}
        choices = [field["const"]] if "const" in field else field.get("enum", [])
        if field.get("type") == "boolean":
            choices = [True, False]
        if choices:
            return [choice for choice in choices if choice != field["default"]]
        return [_PLAIN[field.get("type", "string")]] if needed else []

    def based(self, fields):
        def head(view):
            path = str(fields.get("path", "")).encode(errors="replace").decode()
            found = view.index.at_file(path if path.endswith(".png") else f"{path}.md")
            return found or view.index.head(ascii(fields.get("id")).strip("'"))

        if fields.get("baseRevision") != 1:
            return fields
        if found := self.access.read(head):
            return fields | {"baseRevision": found.seq}
        return fields | {"baseRevision": 0} if "content" in fields else fields

    def _body(self, response):
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            last = self.api.edit("f/own", append="last")["changeId"]
            lines = response.iter_lines()
            heard = [next(lines)]
            while last not in heard[-1]:
                heard.append(next(lines))
            return "\n".join(heard)
        body = response.read()
        if body.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                return str({name: archive.read(name) for name in archive.namelist()})
        links = re.findall(rf'"url":"({re.escape(str(self.api.client.base_url))}[^"]*)"', response.text)
        return "\n".join([response.text, *(self.api.client.get(link).text for link in links)])


def _quoted(value):
    return quote(value if isinstance(value, str) else json.dumps(value), errors="surrogatepass")
