"""Change any one value of any reply, and its text must change, unless that field is left out on purpose."""

import types
import typing
from itertools import count

import pytest
from pydantic import BaseModel

from notestore_api.mcp.brief import brief
from notestore_api.mcp.tools import TOOLS
from notestore_api.rest.routes import ENDPOINTS
from notestore_api.text_form.forms import lines
from notestore_api.text_form.left_out import LEFT_OUT

OPERATIONS = [each.operation for each in ENDPOINTS if not each.handler] + [
    each.operation for tool in TOOLS.values() for each in (tool, *tool.variants)
]
REPLIES = sorted(
    {reply for each in OPERATIONS for reply in typing.get_args(each.reply) or [each.reply]},
    key=lambda model: (model.__name__, model.__module__),
)


def examples(kind, numbers):
    """A value with every part filled in, and then (the fields that lead to one change, the changed value)."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Annotated:
        return examples(arguments[0], numbers)
    if origin in (typing.Union, types.UnionType):
        return examples(next(each for each in arguments if each is not type(None)), numbers)
    if origin is typing.Literal:
        return arguments[0], [((), each) for each in arguments[1:]]
    if origin in (list, tuple):
        value, changes = examples(arguments[0], numbers)
        return origin([value]), [(where, origin([each])) for where, each in changes]
    if origin is dict:
        value, changes = examples(arguments[1], numbers)
        return {"name": value}, [(where, {"name": each}) for where, each in changes]
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {name: examples(field.annotation, numbers) for name, field in kind.model_fields.items()}
        value = kind.model_construct(**{name: each[0] for name, each in fields.items()})
        return value, [
            (((kind, name), *where), value.model_copy(update={name: changed}))
            for name, (_, changes) in fields.items()
            for where, changed in changes
        ]
    if kind is bool:
        return False, [((), True)]
    first, second = (next(numbers) if kind in (int, float) else f"text{next(numbers)}" for _ in range(2))
    return first, [((), second)]


def dropped(reply, form=lines):
    reply.model_rebuild()
    value, changes = examples(reply, count(1))
    text = list(form(value))
    return [where for where, changed in changes if list(form(changed)) == text]


def is_left_out(model, name):
    return any(name in LEFT_OUT.get(each, ()) for each in model.__mro__)


def unexplained(reply):
    return [
        ".".join(name for _, name in where)
        for where in dropped(reply)
        if not any(is_left_out(*step) for step in where)
    ]


@pytest.mark.parametrize("reply", REPLIES, ids=lambda reply: reply.__name__)
def test_every_field_is_printed_or_named_as_left_out(reply):
    assert unexplained(reply) == []


def test_a_form_that_drops_a_field_is_found_out():
    class Item(BaseModel):
        shown: int
        hidden: bool

    class Reply(BaseModel):
        items: list[Item] | None

    lines.register(Reply, lambda reply: [f"item {reply.items[0].shown}"])
    assert unexplained(Reply) == ["items.hidden"]


def test_what_is_named_as_left_out_is_a_field():
    assert [model for model, names in LEFT_OUT.items() if names - model.model_fields.keys()] == []


def test_the_brief_forms_leave_out_only_this():
    found = {
        ".".join([reply.__name__, *(name for _, name in where)])
        for reply in REPLIES
        for where in set(dropped(reply, brief)) - set(dropped(reply))
    }
    assert found == {
        *(f"Listing.items.{name}" for name in ("id", "revision", "size", "at")),
        *(f"Entries.items.{name}" for name in ("revision", "lines.added", "lines.removed")),
    }
