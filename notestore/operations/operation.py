"""An operation is a request model, a reply model and one function. Every way in is derived from these."""

import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints

from pydantic import SecretStr, TypeAdapter, ValidationError

from notestore.control.keys import Role
from notestore.errors import InvalidRequest
from notestore.model import Model
from notestore.operations.freshness import Fresh, sync_sources
from notestore.operations.issuing import Issuing, issue_once
from notestore.operations.models import Repeatable
from notestore.store import Access, Store
from notestore.text.json_parts import json_parts
from notestore.text.work_budget import spent
from notestore.workspace.draft import Draft
from notestore.workspace.view import NotQuick, View

Door = TypeVar("Door")
Request = TypeVar("Request", bound=Model)
Change = TypeVar("Change", bound=Repeatable)
Reply = TypeVar("Reply")

_PROBLEMS_SHOWN = 5
_SORTING = json.JSONEncoder(sort_keys=True)
_PROPOSABLE = frozenset({"write", "edit", "move", "delete", "deleteFolder", "batch"})
"""The mutations that a key with the role propose may send. They then change no note."""


class Outcome(NamedTuple, Generic[Reply]):
    reply: Reply
    replayed: bool = False
    effort: int = 0
    """What a query spent of its work budget."""


class Operation(Generic[Door, Request, Reply]):
    """Call it with Python's field names to get its reply, or `run` a request that `parse` made."""

    def __init__(self, function: Callable[[Request, Any], Reply], name: str, role: Role) -> None:
        self.name = name
        self.role: Role = "propose" if name in _PROPOSABLE else role
        self.function = function
        self.description = inspect.getdoc(function) or ""
        hints = get_type_hints(function)
        self.request: type[Request] = hints["request"]
        self.reply: Any = hints["return"]

    def __call__(self, door: Door, /, **fields: object) -> Reply:
        return self.run(door, self.parse(fields, python_names=True)).reply

    @abstractmethod
    def run(self, door: Door, request: Request) -> Outcome[Reply]: ...

    def parse(self, fields: Mapping[str, object], *, python_names: bool = False) -> Request:
        try:
            return self.request.model_validate(fields, by_name=python_names)
        except ValidationError as error:
            raise self._invalid(error) from None

    @cached_property
    def replies(self) -> TypeAdapter[Reply]:
        return TypeAdapter(self.reply)

    def payload(self, request: Request) -> bytes:
        # Defaults are left out, so that a field added later does not change what an old request was.
        sent = request.model_dump(mode="json", exclude_defaults=True, exclude={"idempotency_key"})
        return b"".join(
            json_parts([self.name, sent], lambda part: _SORTING.encode(part).encode(), b" ", sort=True)
        )

    def _once(
        self, request: Request, door: Door, store: Store, asker: str, credential: SecretStr
    ) -> Outcome[Reply]:
        """Run it, unless it is the repeat of a request that was given a secret."""
        if not isinstance(request, Issuing) or (key := request.idempotency_key) is None:
            return Outcome(self.function(request, door))
        reply, replayed = issue_once(
            store,
            asker,
            credential.get_secret_value(),
            key,
            self.payload(request),
            lambda: self.replies.dump_json(self.function(request, door)),
        )
        return Outcome(self.replies.validate_json(reply), replayed)

    def _invalid(self, error: ValidationError) -> InvalidRequest:
        found = error.errors(include_url=False, include_input=False, include_context=False)[:_PROBLEMS_SHOWN]
        problems = [
            {
                "field": ".".join(map(str, problem["loc"]))[:200],
                "problem": "unknown field"
                if problem["type"] == "extra_forbidden"
                else problem["msg"].removeprefix("Value error, ")[:300],
            }
            for problem in found
        ]
        where = found[0]["loc"]
        names = [field.alias or name for name, field in self.request.model_fields.items()]
        return InvalidRequest(
            "; ".join(f"{each['field'] or 'request'}: {each['problem']}" for each in problems),
            hint=f"{self.name} takes: {', '.join(names) or 'no fields'}.",
            problems=problems,
            **({"index": where[1]} if where[:1] == ("operations",) and len(where) > 1 else {}),
        )


class Query(Operation[Access, Request, Reply]):
    """Answered from a view, without the lock."""

    def run(self, door: Access, request: Request) -> Outcome[Reply]:
        door.caller.require(self.role)
        if isinstance(request, Fresh) and request.fresh:
            sync_sources(door, request)
        if self._sees_proposals(door):
            # That package is made of operations, so it cannot be imported before them.
            from notestore.operations.proposals.proposing import read_own

            return Outcome(door.read(partial(read_own, door, self.function, request)))
        before = spent()
        return Outcome(door.read(partial(self.function, request)), effort=spent() - before)

    def _sees_proposals(self, door: Access) -> bool:
        """Not in the pages, which show a note with its real history and do not propose."""
        return door.caller.role == "propose" and self.name == "read" and door.caller.actor.kind != "user"


class QuickQuery(Query[Request, Reply]):
    """Does next to nothing besides reading content, so an event loop may try it before it takes a thread."""

    def glance(self, door: Access, request: Request) -> Outcome[Reply]:
        door.caller.require(self.role)
        if self._sees_proposals(door):
            raise NotQuick
        return Outcome(door.glance(partial(self.function, request)))


class Mutation(Operation[Access, Change, Reply]):
    """Makes at most one change, through the write path."""

    def run(self, door: Access, request: Change) -> Outcome[Reply]:
        return door.workspace.wait(self.submit(door, request))

    def writes(self, request: Change) -> bool:
        """False where the request must go to `run`, not to `submit`."""
        return True

    def submit(self, door: Access, request: Change) -> Future[Outcome[Reply]]:
        door.caller.require(self.role)
        if door.caller.role == "propose":
            from notestore.operations.proposals.proposing import propose

            return propose(door, self, request)
        return door.submit(partial(self.plan, request))

    def plan(self, request: Change, draft: Draft) -> Outcome[Reply]:
        if (key := request.idempotency_key) is None:
            return Outcome(self.checked(request, draft))
        if (first := draft.recall(key, self.payload(request))) is not None:
            return Outcome(self.replies.validate_json(first), replayed=True)
        reply = self.checked(request, draft)
        draft.remember(self.replies.dump_json(reply))
        return Outcome(reply)

    def checked(self, request: Change, draft: Draft) -> Reply:
        if condition := draft.caller.precondition:
            condition.check(draft.index.at_file(draft.file(condition.path, condition.kind)))
        return self.function(request, draft)


class Action(Operation[Access, Request, Reply]):
    """Given the caller's access itself: for the control database, and for work of several steps."""

    def run(self, door: Access, request: Request) -> Outcome[Reply]:
        door.caller.require(self.role)
        asker = f"{door.record.id} {door.caller.actor.prefix}"
        return self._once(request, door, door.store, asker, door.caller.credential or door.store.credential)


class OperatorAction(Operation[Store, Request, Reply]):
    """Concerns the whole data folder. The way in checks that the caller is the operator."""

    def run(self, door: Store, request: Request) -> Outcome[Reply]:
        return self._once(request, door, door, "operator", door.credential)


def query(
    name: str, role: Role = "read"
) -> Callable[[Callable[[Request, View], Reply]], Query[Request, Reply]]:
    return lambda function: Query(function, name, role)


def quick_query(name: str) -> Callable[[Callable[[Request, View], Reply]], QuickQuery[Request, Reply]]:
    return lambda function: QuickQuery(function, name, "read")


def mutation(name: str) -> Callable[[Callable[[Change, Draft], Reply]], Mutation[Change, Reply]]:
    return lambda function: Mutation(function, name, "write")


def action(name: str, role: Role) -> Callable[[Callable[[Request, Access], Reply]], Action[Request, Reply]]:
    return lambda function: Action(function, name, role)


def operator_action(
    name: str,
) -> Callable[[Callable[[Request, Store], Reply]], OperatorAction[Request, Reply]]:
    return lambda function: OperatorAction(function, name, "master")
