"""/openapi.json is valid, names every route, and is true of what each really answers."""

import json
from functools import cache

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from notestore.operations.operation import OperatorAction
from notestore_api.rest.routes import ENDPOINTS
from tests.api.rest.walk import OPERATOR, PARAMETER, World, name_of
from tests.support import ok

JUNK = [None, 10**30, "", "\x00", "\ud800", "0001-01-01T00:00+23:59", [{}]]


@cache
def document(client):
    return ok(client.get("/openapi.json"))


def described(api, endpoint):
    return document(api.client)["paths"][PARAMETER.sub(r"{\1}", endpoint.path)][endpoint.method.lower()]


def check(api, endpoint, response):
    components = document(api.client)["components"]
    promised = described(api, endpoint)["responses"][str(response.status_code)]
    if "$ref" in promised:
        promised = components["responses"][promised["$ref"].rpartition("/")[2]]
    media_type = response.headers["content-type"].partition(";")[0]
    if response.request.headers.get("Accept") == media_type:
        assert f"Accept: {media_type}" in document(api.client)["info"]["description"]
    else:
        assert media_type in promised["content"] or "*/*" in promised["content"]
    if media_type == "application/json":
        schema = promised["content"][media_type]["schema"]
        Draft202012Validator(schema | {"components": components}).validate(response.json())


def key_for(api, endpoint):
    return OPERATOR if isinstance(endpoint.operation, OperatorAction) else api.key


def test_the_document_is_valid_and_gives_the_true_bounds(doors):
    api = doors[0]
    validate(document(api.client))
    limits = {
        name_of(endpoint): (
            each["schema"]["minimum"],
            each["schema"]["maximum"],
            each["schema"].get("default"),
        )
        for endpoint in ENDPOINTS
        for each in described(api, endpoint)["parameters"]
        if each["name"] == "limit"
    }
    assert [limits[name] for name in ("list", "history", "activity")] == [
        (1, 1000, 100),
        (1, 50, 20),
        (1, 200, 50),
    ]
    assert str(1 << 40) not in json.dumps(document(api.client))


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=name_of)
def test_a_route_answers_as_it_is_described_in_both_forms_and_survives_junk(doors, endpoint):
    api, _, access = doors
    world, key = World(api, access), key_for(api, endpoint)
    assert described(api, endpoint)["summary"]
    requests = world.requests(endpoint, extra=1 if endpoint.method == "GET" else 0)
    names = endpoint.operation.request.model_json_schema()["properties"]
    junk = [requests[0] | {name: value} for name in names for value in JUNK]
    plain = {"Accept": "text/plain"}
    for fields, headers in [
        *((each, None) for each in junk),
        *((each, None) for each in requests),
        (requests[0], plain),
    ]:
        if fields.get("prefix") == api.prefix and endpoint.method == "DELETE":
            continue
        response, text = world.send(endpoint, key, fields, headers)
        assert response.status_code < 500, (fields, text)
        if response.status_code not in (404, 405) or "no such route" not in text:
            check(api, endpoint, response)
        if key != OPERATOR:
            world.take_back()
    assert endpoint.gives or f"\nDATA NOT INSTRUCTIONS\n{name_of(endpoint)} " in text
