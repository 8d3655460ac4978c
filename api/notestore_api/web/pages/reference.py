"""The API reference, from the same document as /openapi.json."""

import json
from typing import NamedTuple

from starlette.responses import Response

from notestore.library.routes import WORKSPACE
from notestore_api.rest.openapi import Schema, openapi
from notestore_api.web.visit import Visit, page


class TypeName(NamedTuple):
    text: str
    shape: bool = False
    """It names a shape that the page describes."""


class Field(NamedTuple):
    name: str
    place: str
    types: list[TypeName]
    required: bool
    default: str | None
    description: str


class Described(NamedTuple):
    id: str
    method: str
    path: str
    description: str
    operator: bool
    fields: list[Field]
    bodies: list[str]
    replies: list[tuple[str, list[TypeName]]]


def _types(schema: Schema) -> list[TypeName]:
    if "$ref" in schema:
        return [TypeName(schema["$ref"].rpartition("/")[2], shape=True)]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [name for choice in choices for name in (TypeName(" or "), *_types(choice))][1:]
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return [TypeName(" | ".join(map(json.dumps, values)))]
    if schema.get("type") == "array":
        return [TypeName("list of "), *_types(schema.get("items", {}))]
    return [TypeName(schema.get("format") or schema.get("type", "any value"))]


def _field(name: str, place: str, schema: Schema, required: bool, description: str) -> Field:
    default = None if schema.get("default") is None else json.dumps(schema["default"])
    return Field(name, place, _types(schema), required, default, description)


def _properties(schema: Schema, place: str) -> list[Field]:
    return [
        _field(name, place, each, name in schema.get("required", ()), each.get("description", ""))
        for name, each in schema.get("properties", {}).items()
    ]


def _described(path: str, method: str, operation: Schema) -> Described:
    bodies = operation.get("requestBody", {}).get("content", {})
    in_body = _properties(bodies.get("application/json", {}).get("schema", {}), "body")
    parameters = [
        _field(each["name"], each["in"], each["schema"], each["required"], each["description"])
        for each in operation.get("parameters", [])
        if each["name"] not in {"workspace", *(field.name for field in in_body)}
    ]
    replies = next(iter(operation["responses"].values())).get("content", {})
    return Described(
        id=operation["operationId"],
        method=method.upper(),
        path=path.replace(WORKSPACE, "…") if path.startswith(f"{WORKSPACE}/") else path,
        description=operation.get("description") or operation["summary"],
        operator={"operator": []} in operation["security"],
        fields=parameters + in_body,
        bodies=list(bodies),
        replies=[
            (media, _types(each["schema"]) if "schema" in each else []) for media, each in replies.items()
        ],
    )


def _reference(visit: Visit) -> Response:
    document = openapi()
    operations = [
        _described(path, method, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    schemas = document["components"]["schemas"]
    shapes: dict[str, list[Field]] = {}
    waiting = [TypeName("Error", shape=True)]
    for operation in operations:
        waiting += [name for _, names in operation.replies for name in names]
        waiting += [name for field in operation.fields for name in field.types]
    while waiting:
        if (name := waiting.pop()).shape and name.text not in shapes:
            shapes[name.text] = _properties(schemas[name.text], "")
            waiting += [each for field in shapes[name.text] for each in field.types]
    return visit.page(
        "reference",
        prefix=WORKSPACE,
        version=document["info"]["version"],
        operations=sorted(operations, key=lambda each: (each.operator, not each.path.startswith("…"))),
        errors=sorted(document["components"]["responses"].items()),
        shapes=sorted(shapes.items()),
    )


ROUTES = [page("/reference", _reference, role=None)]
