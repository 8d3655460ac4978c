"""From what a model sends to the fields of an operation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import ValidationError

from notestore.errors import InvalidRequest
from notestore.model import Model
from notestore.operations.activity import Activity, OneEntry
from notestore.operations.history import History
from notestore.operations.links import ReadLink
from notestore.operations.listing import list_tags
from notestore.operations.proposals.showing import OneProposal
from notestore.operations.reading import Read
from notestore.operations.rollback.models import Rollback
from notestore_api.mcp.doors import AnyOperation
from notestore_api.mcp.paging import Window
from notestore_api.mcp.tools import WITHHELD, Tool
from notestore_api.times import instant

BRIEF_ENTRIES = 20

_TIMES = ("at", "since", "until")
_LISTS = ("tag", "where", "unset")


class _Detail(Model):
    details: bool = False


@dataclass(frozen=True)
class Asked:
    operation: AnyOperation
    fields: dict[str, object]
    request: Model
    window: Window | None
    """For a reply that can be asked for again in pages, unless its operation cuts its own text."""
    details: bool
    times: dict[str, str]
    """What the times that were sent as spans came to."""


def understand(tool: Tool, arguments: Mapping[str, object], now: int) -> Asked:
    fields = _without_nulls(arguments)
    operation = tool.operation
    if variant := next((each for each in tool.variants if each.argument in fields), None):
        operation = variant.operation
        fields[variant.field] = fields.pop(variant.argument)
    details = _take_details(fields) if tool.brief else True
    window = _take_window(fields) if tool.paged else Window()
    times = _spans_as_times(operation, fields, now)
    if times and "idempotencyKey" in fields:
        name, time = next(iter(times.items()))
        raise InvalidRequest(
            f"With idempotencyKey, {name} must be a fixed time: a repeat would mean a later one.",
            hint=f"Send {name} {time}.",
        )
    for name in _LISTS:
        if isinstance(fields.get(name), str):
            fields[name] = [fields[name]]
    if isinstance(steps := fields.get("operations"), list):
        fields["operations"] = steps = [_step(each) for each in steps]
    for each in (fields, *(steps if isinstance(steps, list) else ())):
        if isinstance(each, dict) and WITHHELD in each:
            raise InvalidRequest(
                f"{WITHHELD}: unknown field", hint="To replace a note, read it and send its baseRevision."
            )
    try:
        request = operation.parse(fields)
    except InvalidRequest as error:
        # The operation's own hint would name fields that the model was never offered.
        names = [name for name in field_names(operation) if not variant or name != variant.field]
        others = [] if variant else [each.argument for each in tool.variants]
        names += [name for name in (*others, *tool.own_arguments) if name not in names]
        takes = f"With {variant.argument}, {tool.name} takes only" if variant else f"{tool.name} takes"
        error.hint = f"{takes}: {', '.join(names)}."
        raise
    if isinstance(request, Activity) and not details:
        fields.setdefault("limit", BRIEF_ENTRIES)
    kept = window if operation is list_tags else _place(window, request, fields)
    return Asked(operation, fields, request, kept, details, times)


@cache
def field_names(operation: AnyOperation) -> list[str]:
    fields = operation.request.model_fields.items()
    return [field.alias or name for name, field in fields if name != WITHHELD]


def _without_nulls(arguments: Mapping[str, object]) -> dict[str, object]:
    """Models send null for what they mean to leave out."""
    return {name: value for name, value in arguments.items() if value is not None}


def _step(step: object) -> object:
    """A batch's operation, which may be spelt as the tool of its name is."""
    if not isinstance(step, dict):
        return step
    fields = _without_nulls(step)
    if isinstance(fields.get("unset"), str):
        fields["unset"] = [fields["unset"]]
    return fields | {"op": "deleteFolder"} if fields.get("op") == "delete" and "folder" in fields else fields


def _spans_as_times(operation: AnyOperation, fields: dict[str, object], now: int) -> dict[str, str]:
    times = {
        name: time
        for name in _TIMES
        if name in field_names(operation)
        and isinstance(typed := fields.get(name), str)
        and (time := instant(typed, now))
        and time != typed
    }
    fields |= times
    return times


def _take_details(fields: dict[str, object]) -> bool:
    try:
        return _Detail.model_validate({"details": fields.pop("details", False)}).details
    except ValidationError:
        raise InvalidRequest("details is true or false.", hint="Send true, or leave it out.") from None


def _take_window(fields: dict[str, object]) -> Window:
    try:
        return Window.model_validate(
            {name: fields.pop(name) for name in fields.keys() & {"offset", "maxChars"}}
        )
    except ValidationError:
        raise InvalidRequest(
            "offset is a whole number from 0, and maxChars one from 1.",
            hint="Leave them out, or send the nextOffset of the reply before as offset.",
        ) from None


def _place(window: Window, request: Model, fields: dict[str, object]) -> Window | None:
    """Give the window to an operation that cuts its own text, or keep it for cutting the reply."""
    match request:
        case Read(outline=False) | ReadLink(outline=False) | History(view="revision"):
            fields |= window.model_dump()
            return None
        case Read() | ReadLink() | OneEntry() | OneProposal():
            return window
        case History(view="diff" | "blame") | Rollback(dry_run=True):
            return window
    if window.offset:
        raise InvalidRequest(
            "offset goes with a note's text, a diff, a blame, one entry or a dry run.",
            hint="Leave it out. A list goes on by its cursor or nextBefore.",
        )
    return None
