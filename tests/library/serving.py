"""A real HTTP server for a test's own store, and a network that can fail on the way to it."""

import socket
import threading
from contextlib import contextmanager, suppress

import uvicorn

from notestore_api.app import create_app


@contextmanager
def serving(store):
    """Gives its URL. It runs in a thread, which starts far sooner than a process and shares the clock."""
    config = uvicorn.Config(create_app(store), lifespan="off", log_config=None, timeout_graceful_shutdown=0)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Network:
    """Relays TCP to a server. `on_request` and `on_reply` see each piece; if true, they cut the line."""

    def __init__(self, url):
        self._target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._lines = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.on_request = self.on_reply = lambda piece: False
        self._accepting = threading.Thread(target=self._accept)
        self._accepting.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self._listener.close()
        self.cut()
        for end in self._lines:
            end.close()

    def cut(self, ends=None):
        for end in ends or list(self._lines):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._lines.append(near := self._listener.accept()[0])
                self._lines.append(far := socket.create_connection(self._target))
                for way in ((near, far, "on_request"), (far, near, "on_reply")):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=way, daemon=True).start()

    def _relay(self, source, target, hook):
        with suppress(OSError):
            while (piece := source.recv(1 << 16)) and not getattr(self, hook)(piece):
                target.sendall(piece)
        self.cut([source, target])


def once(condition):
    """A hook that cuts the line the first time that a piece meets the condition."""

    def hook(piece):
        if hook.fired or not condition(piece):
            return False
        hook.fired = True
        return True

    hook.fired = False
    return hook
