"""Encoding JSON in parts. No other thread runs during one call of an encoder, however large the value."""

from collections.abc import Callable, Iterator

_PART_CHARS = 128 * 1024


def json_parts(
    value: object, encode: Callable[[object], bytes], space: bytes = b"", *, sort: bool = False
) -> Iterator[bytes]:
    """Together they are `encode(value)`. Say what that puts after each comma and colon, and if it sorts."""
    if not _may_be_large(value):
        yield encode(value)
    elif isinstance(value, str):
        yield b'"'
        for start in range(0, len(value), _PART_CHARS):
            yield encode(value[start : start + _PART_CHARS])[1:-1]
        yield b'"'
    elif isinstance(value, dict):
        for place, (name, each) in enumerate(sorted(value.items()) if sort else value.items()):
            yield (b"," + space if place else b"{") + encode(name) + b":" + space
            yield from json_parts(each, encode, space, sort=sort)
        yield b"}"
    elif isinstance(value, list):
        for place, each in enumerate(value):
            yield b"," + space if place else b"["
            yield from json_parts(each, encode, space, sort=sort)
        yield b"]"


def _may_be_large(value: object) -> bool:
    if isinstance(value, str):
        return len(value) > _PART_CHARS
    if isinstance(value, dict):
        return any(map(_may_be_large, value.values()))
    return isinstance(value, list) and bool(value)
