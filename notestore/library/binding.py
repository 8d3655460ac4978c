"""Turning an operation into a method, whose parameters are the fields of its request."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from functools import cached_property
from types import MethodType
from typing import Any

from notestore.library.client import Client
from notestore.operations.operation import Operation
from notestore.store import Access


class Method:
    """`positional` names the fields that may also be given by position."""

    def __init__(self, operation: Operation[Access, Any, Any], *positional: str) -> None:
        self.operation = operation
        self.positional = positional
        self.__doc__ = operation.description

    def __set_name__(self, owner: type, name: str) -> None:
        self.__name__ = name

    def __get__(self, notes: object, owner: type) -> Callable[..., Any]:
        return self if notes is None else MethodType(self, notes)

    def __call__(self, notes: Any, /, *arguments: object, **keywords: object) -> Any:
        try:
            given = self.__signature__.bind(notes, *arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{self.__name__}(): {error}") from None
        del given["self"]
        return self._run(notes.client, with_times_as_text(given))

    def _run(self, client: Client, fields: dict[str, object]) -> Any:
        return client(self.operation, **fields)

    @cached_property
    def __signature__(self) -> inspect.Signature:
        fields, kinds = self.operation.request.model_fields, inspect.Parameter
        parameters = [
            inspect.Parameter(
                name,
                kinds.POSITIONAL_OR_KEYWORD if name in self.positional else kinds.KEYWORD_ONLY,
                default=kinds.empty
                if fields[name].is_required()
                else fields[name].get_default(call_default_factory=True),
            )
            for name in (*self.positional, *(name for name in fields if name not in self.positional))
        ]
        return inspect.Signature([inspect.Parameter("self", kinds.POSITIONAL_ONLY), *parameters])


class Paging(Method):
    """Yields the `items` of every page of a list. `fixed` are fields that the method always sends."""

    def __init__(self, method: Method, items: str = "items", **fixed: object) -> None:
        super().__init__(method.operation, *method.positional)
        self.items = items
        self.fixed = fixed
        self.__doc__ = f"The {items} of all pages of `{method.operation.name}`. `limit` is a page's size."

    def _run(self, client: Client, fields: dict[str, object]) -> Iterator[Any]:
        fields |= self.fixed
        while True:
            page = client(self.operation, **fields)
            if notice := getattr(page, "notice", None):
                warnings.warn(notice, stacklevel=2)
            yield from getattr(page, self.items)
            if not (following := _next_page(page, fields)):
                return
            fields |= following


def _next_page(page: Any, fields: Mapping[str, Any]) -> dict[str, object]:
    """The fields that ask for the page after this one. Empty after the last."""
    if cursor := getattr(page, "cursor", None):
        return {"cursor": cursor}
    if before := getattr(page, "next_before", None):
        return {"before": before}
    if not getattr(page, "more", False):
        return {}
    if fields.get("after") is not None:
        return {"after": page.next_after}
    return {"offset": fields.get("offset", 0) + len(page.items)}


def with_times_as_text(fields: Mapping[str, object]) -> dict[str, object]:
    """Requests take times as ISO 8601. A datetime without a zone is then refused, as such text is."""
    return {
        name: value.isoformat() if isinstance(value, datetime | date) else value
        for name, value in fields.items()
    }
