"""/openapi.json, generated from the routes and their models."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core.core_schema import StringSchema

from notestore.control.workspaces import NAME
from notestore.model import Model
from notestore.operations.operation import Mutation, OperatorAction
from notestore_api.http.downloads import BYTES
from notestore_api.http.errors import STATUS, Error
from notestore_api.http.negotiation import JSON
from notestore_api.rest.endpoint import Endpoint
from notestore_api.rest.routes import ENDPOINTS

Schema = dict[str, Any]

_STRING = {"type": "string"}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_ANY_FILE = "*/*"
# Generators type a reply as the union of its media types, so only JSON is listed.
_OTHER_FORMS = (
    "With Accept: text/plain, any reply comes as lines of text. A note's bare text is read with"
    " Accept: text/markdown, and written with Content-Type: text/markdown and the other fields in the query."
)
_PARAMETER = re.compile(r"\{(\w+)(?::\w+)?\}")


class _Schemas(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> Schema:
        """Without the bound that every model sets, which is no limit and overflows client generators."""
        described = super().str_schema(schema)
        if described.get("maxLength") == Model.model_config["str_max_length"]:
            del described["maxLength"]
        return described


@cache
def openapi() -> Schema:
    models: list[tuple[Any, JsonSchemaMode, TypeAdapter[Any]]] = [
        ("error", "serialization", TypeAdapter(Error))
    ]
    for endpoint in ENDPOINTS:
        models.append((endpoint.operation, "validation", TypeAdapter(endpoint.operation.request)))
        models.append((endpoint.operation, "serialization", endpoint.operation.replies))
    schemas, shared = TypeAdapter.json_schemas(
        models, ref_template="#/components/schemas/{model}", schema_generator=_Schemas
    )
    paths: dict[str, Schema] = {
        "/healthz": _public("health", "Answers while the server runs and can reach its data."),
        "/openapi.json": _public("openapi", "This document."),
    }
    for endpoint in ENDPOINTS:
        request = shared["$defs"][schemas[endpoint.operation, "validation"]["$ref"].rpartition("/")[2]]
        described = _operation(endpoint, request, schemas[endpoint.operation, "serialization"])
        paths.setdefault(_PARAMETER.sub(r"{\1}", endpoint.path), {})[endpoint.method.lower()] = described
    error = {JSON: {"schema": schemas["error", "serialization"]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "notestore", "version": version("notestore"), "description": _OTHER_FORMS},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {
                str(status): {
                    "description": ", ".join(code for code in STATUS if STATUS[code] == status),
                    "content": error,
                }
                for status in STATUS.values()
            },
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer", "description": "A key of the workspace."},
                "operator": {"type": "http", "scheme": "bearer", "description": "NOTESTORE_OPERATOR_KEY."},
            },
        },
    }


def _public(name: str, summary: str) -> Schema:
    ok = {"description": "Done.", "content": {JSON: {"schema": {"type": "object"}}}}
    return {"get": {"operationId": name, "summary": summary, "security": [], "responses": {"200": ok}}}


def _operation(endpoint: Endpoint, request: Schema, reply: Schema) -> Schema:
    operation = endpoint.operation
    in_path = _PARAMETER.findall(endpoint.path)
    fields = {name: field for name, field in request["properties"].items() if name not in in_path}
    required = [name for name in request.get("required", []) if name in fields]
    path_fields = {"workspace": _STRING | {"pattern": f"^(-|{NAME})$"}} | request["properties"]
    parameters = [_parameter(name, "path", path_fields[name], required=True) for name in in_path]
    for_operator = isinstance(operation, OperatorAction)
    described: Schema = {
        "operationId": operation.name,
        "summary": operation.description.partition("\n")[0],
        "description": operation.description
        + ("" if for_operator or endpoint.signed else f"\n\nNeeds a key with the role {operation.role}."),
        "security": [] if endpoint.signed else [{"operator" if for_operator else "key": []}],
        "parameters": parameters,
        "responses": _responses(endpoint, reply),
    }
    if endpoint.method in ("GET", "DELETE") or endpoint.accepts:
        parameters += [
            _parameter(name, "query", field, required=name in required) for name, field in fields.items()
        ]
        if endpoint.accepts:
            described["requestBody"] = {"required": True, "content": {BYTES: _FILE}}
    else:
        body = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
        described["requestBody"] = {"required": bool(required), "content": {JSON: {"schema": body}}}
    if "idempotencyKey" in fields:
        parameters.append(_parameter("Idempotency-Key", "header", fields["idempotencyKey"]))
    if _has_etag(endpoint):
        parameters.append(_parameter("If-None-Match", "header", _STRING))
    elif endpoint.tagged:
        parameters += [_parameter(name, "header", _STRING) for name in ("If-Match", "If-None-Match")]
    if _ANY_FILE in endpoint.gives:
        parameters += [_parameter(name, "header", _STRING) for name in ("Range", "If-Range")]
    if "text/event-stream" in endpoint.gives:
        parameters.append(_parameter("Last-Event-ID", "header", fields["after"]))
    return described


def _has_etag(endpoint: Endpoint) -> bool:
    return endpoint.method == "GET" and (endpoint.markdown or _ANY_FILE in endpoint.gives)


def _parameter(name: str, place: str, field: Schema, *, required: bool = False) -> Schema:
    """Outside a JSON body, null is said by leaving the field out."""
    schema = {
        key: value
        for key, value in field.items()
        if key not in ("description", "title") and value is not None
    }
    if len(choices := [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]) == 1:
        del schema["anyOf"]
        schema |= choices[0]
    return {
        "name": name,
        "in": place,
        "required": required,
        "description": field.get("description", ""),
        "schema": schema,
    }


def _responses(endpoint: Endpoint, reply: Schema) -> Schema:
    content: Schema = dict.fromkeys(endpoint.gives, _FILE)
    if _ANY_FILE in content:
        # Generators look for this one.
        content = {BYTES: _FILE} | content
    done: Schema = {
        "description": "Done.",
        "content": content or {JSON: {"schema": reply}},
    }
    responses = {"200": done}
    if "idempotency_key" in endpoint.operation.request.model_fields:
        replayed = {"description": "true when this is the first reply, given again.", "schema": _STRING}
        done["headers"] = {"Idempotent-Replayed": replayed}
    if endpoint.creates:
        responses["201"] = done | {"description": "Created."}
    if isinstance(endpoint.operation, Mutation) and endpoint.operation.role == "propose":
        responses["202"] = done | {"description": "Proposed. No note changes until someone accepts it."}
    if _has_etag(endpoint):
        done["headers"] = {"ETag": {"schema": _STRING}}
        responses["304"] = {"description": "Unchanged since that ETag."}
    elif endpoint.tagged:
        responses["412"] = {"$ref": "#/components/responses/409"}
    if _ANY_FILE in endpoint.gives:
        responses["206"] = done | {"description": "The range that was asked for."}
        responses["416"] = {"$ref": "#/components/responses/400"}
    return responses | {
        str(status): {"$ref": f"#/components/responses/{status}"} for status in STATUS.values()
    }
