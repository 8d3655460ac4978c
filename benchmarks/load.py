"""A small HTTP/1.1 client that costs far less than the servers that it measures."""

import asyncio
import statistics
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import httptools
import uvloop
from pydantic_core import to_json


@dataclass
class Timing:
    seconds: list[float]
    elapsed: float
    cpu: float = 0
    """The CPU seconds of the server and its children, where they were measured."""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p99(self) -> float:
        return sorted(self.seconds)[int(len(self.seconds) * 0.99)]

    @property
    def rate(self) -> float:
        return len(self.seconds) / self.elapsed

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.seconds + other.seconds, self.elapsed + other.elapsed, self.cpu + other.cpu)

    def __str__(self) -> str:
        times = f"median {self.median * 1000:7.2f} ms  p99 {self.p99 * 1000:7.2f} ms  {self.rate:8,.0f}/s"
        return times + (f"  {self.cpu / len(self.seconds) * 1e6:6,.0f} us of CPU each" if self.cpu else "")


def request(method: str, path: str, body: object = None, key: str | None = None) -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: benchmark\r\n"
    if key:
        head += f"Authorization: Bearer {key}\r\n"
    if body is None:
        return f"{head}\r\n".encode()
    content = to_json(body)
    return (
        f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )


class _Client(asyncio.Protocol):
    """Sends its next request as soon as the last is answered. Any answer but a 2xx ends the run."""

    def __init__(self, requests: Iterator[bytes], seconds: list[float], deadline: float) -> None:
        self.done = asyncio.get_running_loop().create_future()
        self._requests, self._seconds, self._deadline = requests, seconds, deadline
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._send()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(error or ConnectionError("the server hung up"))

    def data_received(self, data: bytes) -> None:
        self._last = data
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self._seconds.append(time.perf_counter() - self._sent)
        if self._parser.get_status_code() >= 300:
            self.done.set_exception(RuntimeError(f"refused: {self._last[:600]!r}"))
        else:
            self._send()

    def _send(self) -> None:
        if time.perf_counter() > self._deadline or (data := next(self._requests, None)) is None:
            self.done.set_result(None)
            self._transport.close()
            return
        self._sent = time.perf_counter()
        self._transport.write(data)


def drive(port: int, requests: Iterable[bytes], *, clients: int = 1, seconds: float = 3600) -> Timing:
    """Send the requests to loopback over that many connections, until they or the time run out."""

    async def run() -> Timing:
        loop, taken, waiting = asyncio.get_running_loop(), [], iter(requests)
        started = time.perf_counter()
        connected = [
            await loop.create_connection(
                lambda: _Client(waiting, taken, started + seconds), "127.0.0.1", port
            )
            for _ in range(clients)
        ]
        await asyncio.gather(*(client.done for _, client in connected))
        return Timing(taken, time.perf_counter() - started)

    return uvloop.run(run())
