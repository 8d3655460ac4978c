"""A tool's arguments, from its request models, in the plain JSON Schema that every client takes."""

from typing import Any

from notestore.model import Model
from notestore_api.mcp.tools import WITHHELD, Tool

Schema = dict[str, Any]

_OWN: dict[str, Schema] = {
    "offset": {"type": "integer"},
    "maxChars": {"type": "integer"},
    "details": {"type": "boolean"},
}
# Spelling out each kind of step would repeat five tools.
_STEP: Schema = {
    "type": "object",
    "properties": {"op": {"type": "string", "enum": ["write", "edit", "move", "delete", "restore"]}},
    "required": ["op"],
    "additionalProperties": True,
}
_NO_REAL_BOUND = 1 << 31


def input_schema(tool: Tool) -> Schema:
    properties, required = _arguments(tool.operation.request)
    for variant in tool.variants:
        others, also_required = _arguments(variant.operation.request)
        others[variant.argument] = others.pop(variant.field)
        properties |= {
            name: field
            for name, field in others.items()
            if name not in properties or name == variant.argument
        }
        required = [name for name in required if name in also_required]
    properties |= {name: _OWN[name] for name in tool.own_arguments}
    for name, description in tool.about.items():
        properties[name] = properties[name] | {"description": description}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _arguments(model: type[Model]) -> tuple[dict[str, Schema], list[str]]:
    schema = model.model_json_schema()
    required = schema.get("required", [])
    names = sorted(schema["properties"], key=lambda name: name not in required)
    return {name: _plain(schema["properties"][name]) for name in names if name != WITHHELD}, required


def _plain(field: Schema) -> Schema:
    """Only what a model needs in order to choose a value. The operation checks the rest.

    A default of false or 0 goes without saying. Any other would be sent, by a client that fills in
    defaults, to a variant that does not take it.
    """
    if "oneOf" in field:
        return _STEP
    if choices := [_plain(each) for each in field.get("anyOf", []) if each != {"type": "null"}]:
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    plain: Schema = {key: field[key] for key in ("type", "enum") if key in field}
    if "items" in field:
        plain["items"] = _plain(field["items"])
    if field.get("maximum", _NO_REAL_BOUND) < _NO_REAL_BOUND:
        plain["maximum"] = field["maximum"]
    return plain
