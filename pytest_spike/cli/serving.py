"""What the commands that serve pages on loopback share."""

import contextlib
import signal
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pytest_spike.core.errors import Refusal

SANDBOX = "sandbox allow-scripts allow-modals allow-forms allow-pointer-lock"
# A browser that knows the allowlist opens no other connection, even for a game that tries to leave its page.
_ALWAYS = {"x-content-type-options": "nosniff", "connection-allowlist": "(response-origin)"}


class Server(ThreadingHTTPServer):
    """Listens on loopback alone."""

    def __init__(self, port: int, handler: Callable[..., BaseHTTPRequestHandler]) -> None:
        try:
            super().__init__(("127.0.0.1", port), handler)
        except (OSError, OverflowError) as error:
            raise Refusal(f"Cannot listen on port {port} ({error}). Leave --port out to take a free one.") from None
        self.address = f"http://127.0.0.1:{self.server_address[1]}"

    def serve_until_stopped(self, greeting: str) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with self, contextlib.suppress(KeyboardInterrupt):
            print(greeting)
            self.serve_forever()


class Handler(BaseHTTPRequestHandler):
    """Answers quietly."""

    def log_message(self, format: str, *args: Any) -> None:
        pass

    @property
    def names_another_host(self) -> bool:
        """As a request does after DNS rebinding."""
        return self.headers.get("host", "").partition(":")[0] not in ("127.0.0.1", "localhost")

    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"content-length": str(len(body)), **_ALWAYS, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)
