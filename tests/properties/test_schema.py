"""Schemathesis sends what /openapi.json allows, and what it does not, to a real server."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from notestore.operations.operation import OperatorAction
from notestore_api.rest.routes import ENDPOINTS
from tests.api.rest.walk import PARAMETER, name_of
from tests.support import Command, Server, ok

OPERATOR = "an-operator-key-for-this-test"
CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
# An accepted stream of events never ends. tests/api/rest holds it to its description.
FINITE = [endpoint for endpoint in ENDPOINTS if "text/event-stream" not in endpoint.gives]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Server(
        Command(tmp_path_factory.mktemp("schema") / "data"), env={"NOTESTORE_OPERATOR_KEY": OPERATOR}
    )
    yield started
    started.kill()


@pytest.fixture(scope="module")
def schema(server):
    loaded = schemathesis.openapi.from_dict(ok(server.client.get("/openapi.json")))
    loaded.config.update(base_url=server.url)
    return loaded


def furnish(server, name):
    """A workspace with a past, and for the fields that must name something, values that do."""
    headers = {"Authorization": f"Bearer {OPERATOR}"}
    key = ok(server.client.post("/api/v0/workspaces", json={"workspace": name}, headers=headers))["key"]
    api = server.api(key, name)
    first = api.write("d/a", "---\nstatus: open\n---\none\n", run="job")
    api.edit("d/a", append="two\n")
    ok(api.put("/files/d/p.bin", content=b"\0\1", reason="test"))
    correction = ok(api.post("/corrections", {"path": "d/a", "text": "three"}))["correctionId"]
    return api, {
        "path": ["d/a", "d/p.bin"],
        "folder": ["d"],
        "to": ["e"],
        "id": [first["id"], correction, 1],
        "noteId": [first["id"]],
        "changeId": [first["changeId"]],
        "prefix": [api.with_key("other").prefix],
        "run": ["job"],
        "seq": [1],
        "baseRevision": [1, 2, 3],
        "reason": ["test"],
        "q": ["one"],
        "cursor": [None],
        **{name: ["2020-01-01", api.read("d/a")["at"]] for name in ("at", "since", "until")},
    }


@pytest.mark.parametrize("endpoint", FINITE, ids=name_of)
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(server, schema, endpoint, long):
    api, known = furnish(server, f"w{FINITE.index(endpoint)}")
    key = OPERATOR if isinstance(endpoint.operation, OperatorAction) else api.key
    operation = schema[PARAMETER.sub(r"{\1}", endpoint.path)][endpoint.method]
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(
        max_examples=150 if long else 6, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(cases, st.randoms(use_true_random=True))
    def check(case, random):
        # Random names alone would never get past not_found.
        for fields in (case.path_parameters, case.query, case.body):
            for name in sorted(fields.keys() & known.keys()) if isinstance(fields, dict) else []:
                if random.random() < 0.8:
                    fields[name] = random.choice(known[name])
        if "workspace" in (case.path_parameters or {}):
            case.path_parameters["workspace"] = api.workspace
        case.call_and_validate(headers={"Authorization": f"Bearer {key}"}, checks=CHECKS)

    check()
