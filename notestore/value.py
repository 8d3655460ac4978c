"""Small records that are made several times for each write."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def value(cls: type[T]) -> type[T]:
    """A dataclass that only the type checker keeps frozen. A frozen one takes four times as long to make."""
    return dataclass(slots=True, unsafe_hash=True)(cls)
