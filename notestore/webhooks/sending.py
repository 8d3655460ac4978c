"""One attempt to hand one message to a receiver, signed as standardwebhooks.com describes."""

import asyncio
import base64
import hmac
import os
import socket
import ssl
from contextlib import aclosing, suppress
from functools import cache

import httpx2

from notestore.control.webhooks import WebhookRecord
from notestore.webhooks.messages import Message

PATIENCE_SECONDS = 15

_DRAINED_BYTES = 65536
_DRAINING_SECONDS = 1


class Undelivered(Exception):
    """A failed delivery. Its message quotes neither the address nor the reply, which may hold secrets."""

    def __init__(self, cause: str, wait_seconds: int = 0) -> None:
        super().__init__(cause)
        self.wait_seconds = wait_seconds


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def connection() -> httpx2.AsyncHTTPTransport:
    """Not a client, which would also keep cookies and log every address."""
    return httpx2.AsyncHTTPTransport(verify=_trust())


async def send(over: httpx2.AsyncHTTPTransport, hook: WebhookRecord, message: Message, now: int) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            response = await over.handle_async_request(_request(hook, message, now // 1000))
    except TimeoutError:
        raise Undelivered(f"The receiver did not answer within {PATIENCE_SECONDS} seconds.") from None
    except (httpx2.TransportError, OSError) as error:
        raise Undelivered(_cause(error)) from None
    await _drain(response)
    if 300 <= response.status_code < 400:
        raise Undelivered(f"The receiver answered {response.status_code}, and redirects are not followed.")
    if not response.is_success:
        asked = response.headers.get("retry-after", "")[:9]
        raise Undelivered(
            f"The receiver answered {response.status_code}.", int(asked) if asked.isdecimal() else 0
        )


def _request(hook: WebhookRecord, message: Message, seconds: int) -> httpx2.Request:
    body, url = message.payload.model_dump_json().encode(), httpx2.URL(hook.url)
    signature = hmac.digest(hook.secret, f"{message.id}.{seconds}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "notestore",
        "webhook-id": message.id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    request = httpx2.Request("POST", url, headers=headers, content=body)
    return next(httpx2.BasicAuth(url.username, url.password).auth_flow(request)) if url.userinfo else request


async def _drain(response: httpx2.Response) -> None:
    """Only the status counts. A short body is read so that the connection can be used again."""
    with suppress(TimeoutError, httpx2.TransportError, OSError):
        async with aclosing(response), asyncio.timeout(_DRAINING_SECONDS):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > _DRAINED_BYTES:
                    return


def _cause(error: BaseException) -> str:
    link: BaseException | None = error
    while link:
        if isinstance(link, ssl.SSLCertVerificationError):
            return "The receiver's certificate is not trusted, or is for another name."
        if isinstance(link, ssl.SSLError):
            return "No TLS connection could be made."
        if isinstance(link, socket.gaierror):
            return "The receiver's name could not be resolved."
        if isinstance(link, OSError) and link.errno:
            return f"The connection failed: {os.strerror(link.errno)}."
        link = link.exceptions[0] if isinstance(link, ExceptionGroup) else link.__cause__ or link.__context__
    return "The receiver closed the connection, or did not answer in HTTP."
