"""HTTP on loopback."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.fake_github.routing import Request


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 stalls several workers

    def shutdown(self):
        """The loop has no timeout, which would cost more than the requests do."""
        threading.Thread(target=super().shutdown).start()
        while self.loop.is_alive():
            with suppress(OSError):
                socket.create_connection(self.server_address).close()
            self.loop.join(0.01)


def serve(answer, now, tls=None):
    """`answer` turns a request into a reply, or into None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def respond(self):
            address = urlsplit(self.path)
            headers = {name.lower(): value for name, value in self.headers.items()}
            query = dict(parse_qsl(address.query))
            with suppress(ConnectionError):  # the client may have had enough, or been killed
                body = self.read_body(headers)
                if response := answer(Request(self.command, address.path, query, headers, body)):
                    self.send(response)

        def read_body(self, headers):
            if headers.get("transfer-encoding") != "chunked":
                return self.read(int(headers.get("content-length", 0)))
            body = b""
            while size := int(self.rfile.readline() or b"0", 16):
                body += self.read(size + 2)[:size]
            self.read(2)
            return body

        def read(self, size):
            if len(data := self.rfile.read(size)) < size:
                raise ConnectionError
            return data

        def send(self, response):
            body, headers = b"" if response.body is None else response.body, {}
            if not isinstance(body, bytes):
                body = json.dumps(body).encode()
                headers["Content-Type"] = "application/json; charset=utf-8"
            self.send_response(response.status)
            for name, value in {"Content-Length": len(body), **headers, **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def date_time_string(self, timestamp=None):
            return super().date_time_string(now())

        def log_message(self, *_):
            pass

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    server = _Server(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.loop = threading.Thread(target=server.serve_forever, args=[None], daemon=True)
    server.loop.start()
    return server
