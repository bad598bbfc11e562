"""A proxy that throttles, fails and cuts requests on their way to a local server."""

import socket
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DROP = "drop the connection before the server sees the request"
LOSE_REPLY = "let the server act, then drop the connection"
DELAY = "drop the connection, and let the server act only at `release`"
CUT = "drop the connection halfway through the reply"
SHORTEN = "send half of the reply as if it were whole"

_CODES = {
    403: "AccessDenied",
    409: "ConditionalRequestConflict",
    412: "PreconditionFailed",
    500: "InternalError",
    503: "SlowDown",
}


class Request(NamedTuple):
    number: int
    method: str
    path: str
    headers: dict

    def publishes(self, key):
        """Whether this is the request that makes new content visible under a name that ends in `key`."""
        path, _, query = self.path.partition("?")
        return self.method == "POST" and path.endswith(key) and ("uploadId" in query or "/rewriteTo/" in path)


class FaultProxy(ThreadingHTTPServer):
    """`rule(request)` returns None to pass a request on, a status to answer with, or one of the faults above."""

    request_queue_size = 128

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = upstream_port
        self.port = self.server_address[1]
        self.lock = threading.Lock()
        self.delayed = []
        self.reply_headers = {}  # which replace the server's
        self.follow()

    def follow(self, rule=lambda request: None):
        """Use another rule, and count requests from 0 again."""
        self.rule, self.requests = rule, []

    def release(self):
        delayed, self.delayed = self.delayed, []
        for forward in delayed[:1]:  # The others are its repeats.
            forward()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            request = Request(len(self.server.requests), self.command, self.path, dict(self.headers))
            self.server.requests.append(request)
        fault = self.server.rule(request)
        if isinstance(fault, int):
            # Like S3, it quotes the request's credentials back.
            text = f"<Error><Code>{_CODES.get(fault)}</Code><Message>{self.headers['Authorization']}</Message></Error>"
            return self._reply(fault, [], text.encode(), len(text))
        if fault == DELAY:
            self.server.delayed.append(lambda: self._forward(body))
        elif fault != DROP:
            status, headers, content, length = self._forward(body)
            if fault in (CUT, SHORTEN) and content:
                content = content[: (len(content) + 1) // 2]
            if fault != LOSE_REPLY:
                self._reply(status, headers, content, len(content) if fault == SHORTEN and content else length)
        if fault in (DROP, DELAY, LOSE_REPLY, CUT):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
        return None

    def _forward(self, body):
        connection = HTTPConnection("127.0.0.1", self.server.upstream_port)
        try:
            headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        length = response.getheader("Content-Length", 0) if self.command == "HEAD" else len(content)
        own = ("content-length", "transfer-encoding", "connection", *self.server.reply_headers)
        kept = [pair for pair in response.getheaders() if pair[0].lower() not in own]
        return response.status, [*kept, *self.server.reply_headers.items()], content, length

    def _reply(self, status, headers, content, length):
        self.send_response_only(status)
        for name, value in [*headers, ("Content-Length", str(length))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _handle
