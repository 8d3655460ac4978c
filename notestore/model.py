"""The base of every request, reply and stored setting."""

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("send a whole number")
    return value


NOT_BOOLEAN = BeforeValidator(_not_boolean)
"""It comes last: a bound that follows it would be missing from the JSON schema."""
OMITTED_IF_NONE = Field(exclude_if=lambda value: value is None)


class Model(BaseModel):
    """snake_case in Python, camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        # Any bound makes pydantic read each string as UTF-8, which is what refuses a lone surrogate.
        str_max_length=1 << 40,
        json_schema_serialization_defaults_required=True,
        # A command uses few of the models, and should not wait for the rest to be compiled.
        defer_build=True,
    )


# Set afterwards, or this file's source would be looked up and parsed for fields that it does not have.
Model.model_config["use_attribute_docstrings"] = True
