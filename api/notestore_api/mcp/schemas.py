"""A tool's arguments, from its request model, in the plain JSON Schema that every client takes."""

from typing import Any

from notestore.model import Model
from notestore_api.mcp.paging import Window
from notestore_api.mcp.tools import Tool

Schema = dict[str, Any]

_NO_REAL_BOUND = 1 << 31

# For the fields that a route explains by its address, and a tool cannot.
_DESCRIPTIONS = {
    "path": "The note, such as plans/launch. The .md is optional.",
    "limit": "The most rows to return.",
}


def input_schema(tool: Tool) -> Schema:
    properties, required = _arguments(tool.operation.request)
    if variant := tool.variant:
        others, also_required = _arguments(variant.operation.request)
        properties[variant.argument] = others[variant.field] | {"description": variant.description}
        required = [name for name in required if name in also_required]
        # A client that fills in defaults must not give one operation those of the other.
        for name, field in properties.items():
            if field.get("default") != others.get(name, {}).get("default"):
                field.pop("default", None)
    if tool.paged:
        paging = _arguments(Window)[0]
        properties = {name: field for name, field in properties.items() if name not in paging} | paging
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _arguments(model: type[Model]) -> tuple[dict[str, Schema], list[str]]:
    schema = model.model_json_schema()
    required = schema.get("required", [])
    names = sorted(schema["properties"], key=lambda name: name not in required)
    return {name: _described(name, _plain(schema["properties"][name])) for name in names}, required


def _plain(field: Schema) -> Schema:
    """Without the null that stands for "left out", and without what would only cost the model tokens."""
    plain = {
        key: value for key, value in field.items() if key not in ("title", "anyOf") and value is not None
    }
    choices = [_plain(choice) for choice in field.get("anyOf", []) if choice != {"type": "null"}]
    if choices:
        plain |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    if "items" in plain:
        plain["items"] = _plain(plain["items"])
    for bound in ("maximum", "maxLength"):
        if plain.get(bound, 0) >= _NO_REAL_BOUND:
            del plain[bound]
    return plain


def _described(name: str, field: Schema) -> Schema:
    description = field.get("description") or _DESCRIPTIONS.get(name, "")
    if examples := field.pop("examples", None):
        description += f" Such as {' or '.join(examples)}."
    return field | {"description": description.strip()} if description else field
