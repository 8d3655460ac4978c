"""A destination in S3, or in any store that speaks its protocol. It is set up by the AWS_* variables."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from notestore.errors import Busy, InvalidRequest
from notestore.settings import MIB
from notestore.storage.blobs import Stored
from notestore.storage.encryption import Encryption

_PART = 8 * MIB
_RETRY_SECONDS = 60
_MOST_PARTS = 9000
_ADDRESS = re.compile(r"s3://([A-Za-z0-9][A-Za-z0-9._-]*)(?:/(.*?))?/*", re.IGNORECASE)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\])(?::(?P<port>\d{1,5}))?(/[\w./-]*)?"
)
_VALUES = dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), r"[\w-]+")
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
_HINT = "Check that the bucket exists, and the credentials, AWS_REGION and AWS_ENDPOINT_URL."


def check_environment(environment: Mapping[str, str]) -> None:
    """Left alone, the library would try the cloud's metadata address, which nobody has named."""
    if not any(all(environment.get(name) for name in names) for names in _CREDENTIALS):
        raise InvalidRequest(
            "There are no S3 credentials in the environment.",
            hint="Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. docs/backup.md has the other ways.",
        )
    # On a value that cannot go into a header or an address, the library panics.
    for name, value in environment.items():
        if name.startswith("AWS_") and not re.fullmatch(_VALUES.get(name, "[ -~]*"), value, re.ASCII):
            raise InvalidRequest(
                f"{name} is empty, or holds a character that it cannot.",
                hint="Look for quotes, spaces and Windows line ends where it is set.",
            )
    for name in filter(environment.__contains__, _ENDPOINTS):
        found = _URL.fullmatch(environment[name])
        if not found or int(found["port"] or 0) > 65535:
            raise InvalidRequest(f"{name} is not a URL.", hint="Write it as https://HOST, or unset it.")
        allowed = environment.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        if (
            found["scheme"] == "http"
            and found["host"] not in ("localhost", "127.0.0.1", "[::1]")
            and not allowed
        ):
            raise InvalidRequest(
                f"{name} would carry every note and secret over the network unencrypted.",
                hint="Use https://, or on a network that you trust set AWS_ALLOW_HTTP=true.",
            )


class Bucket:
    def __init__(self, address: str, encryption: Encryption | None = None) -> None:
        self.encryption = encryption or Encryption()
        if not (found := _ADDRESS.fullmatch(address)):
            raise InvalidRequest(f"{address!r} does not name a bucket.", hint="Write s3://BUCKET/PREFIX.")
        check_environment(os.environ)
        self._address = address.rstrip("/")
        plain = any(os.environ.get(name, "").startswith("http://") for name in _ENDPOINTS)
        try:
            self._store = S3Store(
                found[1],
                prefix=found[2] or None,
                client_options={"allow_http": plain, "timeout": "300s"},
                # Not every store has the bulk call.
                disable_bulk_delete=True,
                retry_config={
                    "max_retries": 100,
                    "retry_timeout": timedelta(seconds=_RETRY_SECONDS),
                    "backoff": {"init_backoff": timedelta(seconds=0.2), "max_backoff": timedelta(seconds=5)},
                },
            )
        except (BaseError, ValueError) as error:
            raise InvalidRequest(f"{self} cannot be used: {_cause(error)}", hint=_HINT) from error

    def __str__(self) -> str:
        return self._address

    def top(self) -> list[str]:
        with self._reaching():
            found = self._store.list_with_delimiter()
        return sorted(filter(None, [*found["common_prefixes"], *(each["path"] for each in found["objects"])]))

    def files(self, folder: str) -> list[Stored]:
        with self._reaching():
            found = self._store.list(folder).collect()
        return sorted(Stored(each["path"], each["size"], each["last_modified"].timestamp()) for each in found)

    def read(self, name: str) -> Iterator[bytes]:
        """In ranges, so that the time limit and the retries are for each part and not for a whole bundle."""
        with self._reaching():
            size = self._store.head(name)["size"]
            for start in range(0, size, _PART):
                yield bytes(self._store.get_range(name, start=start, end=min(size, start + _PART)))

    def write(self, name: str, chunks: Iterable[bytes], size: int) -> None:
        with self._reaching():
            if size <= _PART:
                self._store.put(name, b"".join(chunks), use_multipart=False)
            else:
                part = max(_PART, size // _MOST_PARTS)
                self._store.put(name, iter(chunks), chunk_size=part, max_concurrency=4)

    def remove(self, names: Iterable[str]) -> None:
        def remove_one(name: str) -> None:
            # Some stores answer 404 for what is gone already.
            with self._reaching(), suppress(FileNotFoundError):
                self._store.delete(name)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(remove_one, names))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            raise Busy(f"{self} could not be read or written: {_cause(error)}", hint=_HINT) from error


def _cause(error: Exception) -> str:
    """The library follows its sentence with a dump of its own structures."""
    return " ".join(str(error).partition("\n\nDebug source")[0].split())[:600]
