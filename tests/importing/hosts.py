"""Git hosts on loopback: one that asks for a password, and one that never answers."""

import base64
import socket
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def guarded_host(upstream, user, password):
    """Serves the repository as plain files, and gives its host and port."""
    expected = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=upstream.path)

        def do_GET(self):
            if self.headers["Authorization"] == expected:
                if "info/refs" in self.path:
                    upstream.git("update-server-info")
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="notes"')
            return self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def silent_host():
    """Gives the listening socket, and a URL on it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}/notes.git"


def wait_for_hang_up(connection):
    connection.settimeout(60)
    while connection.recv(4096):
        pass
