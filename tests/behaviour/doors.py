"""One interface to every way in: call an operation with its JSON fields, and get its JSON reply.

The text form leaves some fields out, so tests look only at those that all of them give.
"""

import inspect
import json
import re

from pydantic.alias_generators import to_snake

from notestore.errors import NotestoreError
from notestore.library.binding import Method
from notestore.library.methods import Methods

_METHODS = {each.operation.name: name for name, each in vars(Methods).items() if type(each) is Method}


class Refused(Exception):
    def __init__(self, code, hint, details):
        super().__init__(code, hint, details)
        self.code, self.hint, self.details = code, hint, details


class Library:
    """Through the methods of `Notes`, whether they were opened or connected."""

    def __init__(self, notes):
        self.notes = notes

    def call(self, name, fields):
        method = getattr(self.notes, _METHODS[name])
        arguments = {to_snake(field): value for field, value in fields.items()}
        try:
            inspect.signature(method).bind(**arguments)
        except TypeError as error:
            raise Refused("invalid_request", str(error), {}) from None
        try:
            reply = method(**arguments)
        except NotestoreError as error:
            raise Refused(error.code, error.hint, error.details) from None
        return json.loads(reply.model_dump_json())


class Rest:
    ROUTES = (
        ("list", "GET", "/notes"),
        ("read", "GET", "/notes/{path}"),
        ("search", "GET", "/search"),
        ("write", "PUT", "/notes/{path}"),
        ("edit", "PATCH", "/notes/{path}"),
        ("move", "POST", "/move"),
        ("delete", "DELETE", "/notes/{path}"),
        ("deleteFolder", "DELETE", "/folders/{folder}"),
        ("history", "GET", "/history"),
        ("restore", "POST", "/restore"),
        ("correct", "POST", "/corrections"),
        ("resolve", "POST", "/corrections/{id}/resolve"),
        ("activity", "GET", "/activity"),
        ("rollback", "POST", "/rollback"),
    )

    def __init__(self, api):
        self.api = api

    def call(self, name, fields):
        method, template = next(route[1:] for route in self.ROUTES if route[0] == name)
        route = re.sub(r"{(\w+)}", lambda found: fields.pop(found[1]), template)
        if method in ("GET", "DELETE"):
            response = self.api.request(method, route, **fields)
        else:
            response = self.api.request(method, route, fields)
        reply = response.json()
        if response.is_error:
            raise Refused(reply["code"], reply["hint"], reply["details"])
        return reply


_QUOTED = r'"(?:[^"\\]|\\.)*"|null'
_ROWS = (
    ("items", r"item (?P<id>\S+) rev (?P<revision>\d+)(?: size (?P<size>\S+) at \S+)? path (?P<path>.*)"),
    ("revisions", r"rev (?P<seq>\d+) by (?P<label>.*?) \((?P<prefix>\S+)\) at (?P<at>\S+) (?P<reason>.*)"),
    ("spans", r"lines (?P<start>\d+)-\d+ rev (?P<seq>\d+) by (?P<label>.*?) at \S+ (?P<reason>.*)"),
    (
        "corrections",
        r"correction (?P<id>\S+) of rev (?P<revision>\d+) by (?P<label>.*?) \(\S+\) at \S+ (?P<text>.*)",
    ),
    (
        "items",
        rf"entry \d+ (?P<op>\S+) (?P<path>{_QUOTED}) rev (?P<revision>\S+) by .*?"
        rf" change (?P<changeId>\S+) run (?P<run>{_QUOTED}) (?P<reason>.*)",
    ),
    ("notes", r"(?:note|tombstone) (?P<id>nt_\S+) rev (?P<revision>\d+) path (?P<path>.*)"),
    ("notes", r"(?P<action>restore|merge|recreate|delete|move) (?P<id>\S+) path (?P<path>.*)"),
    ("conflicts", r"conflict (?P<id>\S+) (?P<reason>\S+) path (?P<path>.*)"),
)


def _value(text):
    return json.loads(text) if re.fullmatch(rf"{_QUOTED}|true|false|\d{{1,16}}", text) else text


def _from_lines(lines):
    fields = {name: [] for name, _ in _ROWS} | dict.fromkeys(("cursor", "nextBefore", "nextOffset"))
    for line in lines:
        for name, pattern in _ROWS:
            if row := re.fullmatch(pattern, line):
                fields[name].append({key: _value(text) for key, text in row.groupdict("null").items()})
                break
        else:
            name, _, text = line.partition(" ")
            outer, _, inner = name.rpartition(".")
            if name == "snippet":
                fields["items"][-1][name] = text
            else:
                (fields.setdefault(outer, {}) if outer else fields)[inner] = _value(text)
    return fields


class Mcp:
    def __init__(self, agent):
        self.agent = agent

    def call(self, name, fields):
        if name == "resolve":
            fields["resolve"] = fields.pop("id")
        if name in ("list", "activity", "rollback"):
            fields["details"] = True
        reply = self.agent.call({"deleteFolder": "delete", "resolve": "correct"}.get(name, name), **fields)
        found = _from_lines(reply.lines)
        for item in found["items"]:
            # No other door generates a run.
            if re.fullmatch(r"run_\d{8}T\d{6}_\w+", item.get("run") or ""):
                item["run"] = None
        if reply.status.endswith(" error"):
            raise Refused(found["code"], found["hint"], found)
        return found | {"content": reply.body, "diff": reply.body, "plan": found}


class Notes:
    """One key at one door."""

    def __init__(self, door, prefix):
        self.door, self.prefix = door, prefix

    def __call__(self, operation, /, **fields):
        if operation not in ("list", "read", "search", "history", "activity"):
            fields.setdefault("reason", "test")
        return self.door.call(operation, {name: value for name, value in fields.items() if value is not None})

    def refused(self, code, operation, /, **fields):
        """The details of the refusal."""
        try:
            reply = self(operation, **fields)
        except Refused as refusal:
            error = refusal
        else:
            raise AssertionError(f"{operation} was accepted: {reply}")
        assert error.code == code, error
        assert error.hint
        return error.details

    def write(self, path, content, base=None, **fields):
        return self("write", path=path, content=content, baseRevision=base, **fields)

    def text(self, path, **fields):
        return self("read", path=path, **fields)["content"]

    def paths(self, operation="list", **fields):
        return [item["path"] for item in self(operation, **fields)["items"]]

    def everything(self):
        return {path: self.text(path) for path in self.paths()}
