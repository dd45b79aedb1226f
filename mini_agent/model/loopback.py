"""A small JSON server on this computer, for whoever stands in for an outside service."""

import email.policy
import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes

    def form(self) -> dict[str, Any]:
        """The fields of a multipart body. A file is its name and its bytes."""
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form: Any = email.message_from_bytes(head + self.body, policy=email.policy.HTTP)
        fields = {}
        for part in form.iter_parts():
            field = part.get_param("name", header="Content-Disposition")
            name, data = part.get_filename(), part.get_payload(decode=True)
            fields[field] = (name, data) if name else data.decode()
        return fields


class Stream(NamedTuple):
    """A body that is sent a piece at a time, and ends when the connection does."""

    pieces: Iterable[bytes]
    kind: str = "application/json"


Respond = Callable[[Request], tuple[int, Any]]  # the status, and bytes, a Stream or any JSON


class Server(ThreadingHTTPServer):
    """Starts at once on a free port, and serves until `close` or the end of the process."""

    request_queue_size = 256

    def __init__(self, respond: Respond, port: int = 0, keep_alive: bool = False) -> None:
        super().__init__(("127.0.0.1", port), _KeepingHandler if keep_alive else _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def answer(self) -> None:
        with suppress(ConnectionError):  # a cancelled client hangs up
            length = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(length)) < length:
                return
            status, reply = self.server.respond(
                Request(self.command, self.path, self.headers, body)
            )
            self.send_response(status)
            if isinstance(reply, Stream):
                self.send_header("Connection", "close")
            else:
                data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_header("Content-Length", str(len(data)))
                reply = Stream([data])
            self.send_header("Content-Type", reply.kind)
            self.end_headers()
            for piece in reply.pieces:
                self.wfile.write(piece)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the terminal belongs to the agent."""


class _KeepingHandler(_Handler):
    protocol_version = "HTTP/1.1"
