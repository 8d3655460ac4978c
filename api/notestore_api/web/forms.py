"""Reading a form, and telling ours from one that another site made."""

import hmac
from contextlib import ExitStack
from itertools import count
from typing import BinaryIO, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.requests import Request

from notestore.errors import Forbidden, InvalidRequest, storage_failure
from notestore.settings import MIB
from notestore.threads import in_thread
from notestore_api.http.bodies import read_body
from notestore_api.http.callers import store_of
from notestore_api.http.inputs import Body

MAX_FILES = 100
# A proposal has a checkbox for each of up to 1,000 notes.
_MAX_FIELDS = 1032
_FIELDS_BYTES = MIB
"""For all of a form's fields together, apart from a note's text."""
_FILE_BYTES_IN_MEMORY = 16 * 1024


def form_token(cookie: str) -> str:
    """The CSRF token of a sign-in, derived from its cookie."""
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


def require_token(cookie: str, sent: str) -> None:
    if not hmac.compare_digest(form_token(cookie).encode(), sent.encode()):
        raise Forbidden("This form belongs to another sign-in.", hint="Load its page again, and repeat it.")


def require_same_origin(request: Request) -> None:
    """Refuse a form that another site sent. It is the only guard of the sign-in form."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        public = urlsplit(store_of(request).settings.public_url or "").netloc
        hosts = {headers.get("host"), public} - {""}
        ours = "origin" not in headers or headers["origin"].partition("://")[2] in hosts
    if not ours:
        raise Forbidden("This form was sent from another site.", hint="Open the page here, and use its form.")


class Upload(NamedTuple):
    name: str
    file: BinaryIO


class PostedForm:
    """The fields and files of a POST. Close it once its uploads are stored."""

    def __init__(self) -> None:
        self.fields: dict[str, str] = {}
        self.uploads: list[Upload] = []
        self._resources = ExitStack()
        self._complete = False

    async def read(self, request: Request, *, files: bool) -> None:
        """A note's text must come as multipart, which is not escaped. Files are refused unless asked for."""
        kind, options = parse_options_header(request.headers.get("content-type"))
        try:
            if kind.lower() != b"multipart/form-data":
                body = (await read_body(request, _FIELDS_BYTES)).decode()
                self.fields = dict(parse_qsl(body, True, errors="strict", max_num_fields=_MAX_FIELDS))
                return
            await (self._read_files if files else self._read_text)(request, options.get(b"boundary"))
            if not self._complete:
                raise ValueError("It was cut short.")
        except OSError as error:
            raise storage_failure(error) from error
        except ValueError as error:
            message = f"The form cannot be read: {error}"
            raise InvalidRequest(message, hint="Go back, and send it again.") from None

    async def aclose(self) -> None:
        await in_thread(self._resources.close)

    async def _read_text(self, request: Request, boundary: bytes | None) -> None:
        # A browser sends each line feed as two bytes.
        body = await read_body(request, _FIELDS_BYTES + 2 * store_of(request).settings.max_note_bytes)
        await in_thread(self._parser(boundary, max_files=0, max_text=len(body)).write, body)

    async def _read_files(self, request: Request, boundary: bytes | None) -> None:
        """Stream uploads to the scratch folder. They take little memory, so they do not queue."""
        store = store_of(request)
        scratch = await in_thread(lambda: self._resources.enter_context(store.scratch()))
        parser = self._parser(boundary, max_files=MAX_FILES, max_text=_FIELDS_BYTES)
        parser.config.update({"UPLOAD_DIR": str(scratch), "MAX_MEMORY_FILE_SIZE": _FILE_BYTES_IN_MEMORY})
        async for chunk in Body(request, _FIELDS_BYTES + store.settings.max_attachment_bytes):
            await in_thread(parser.write, chunk)

    def _parser(self, boundary: bytes | None, *, max_files: int, max_text: int) -> FormParser:
        files = count(1)

        def on_field(field: Field) -> None:
            self.fields[(field.field_name or b"").decode()] = (field.value or b"").decode()
            if sum(map(len, self.fields.values())) > max_text:
                raise ValueError(f"Its fields hold over {max_text:,} characters.")

        def on_file(file: File) -> None:
            self._resources.callback(file.close)
            if not max_files:
                raise ValueError("It takes no files.")
            if next(files) > max_files:
                hint = "Send them in several uploads, or use notestore import."
                raise InvalidRequest(
                    f"An upload takes at most {max_files} files, so none was stored.",
                    hint=hint,
                    limit=max_files,
                )
            # A field with no file chosen is sent without a name, and a quotation mark as %22.
            if name := (file.file_name or b"").decode().replace("%22", '"'):
                self.uploads.append(Upload(name, file.file_object))

        def on_end() -> None:
            self._complete = True

        # Without a limit in memory, no file that is sent unasked reaches the system's temporary folder.
        limits = {"MAX_FIELDS": _MAX_FIELDS, "MAX_FIELD_SIZE": max_text, "MAX_MEMORY_FILE_SIZE": None}
        return FormParser("multipart/form-data", on_field, on_file, on_end, boundary, config=limits)
