"""A scripted server on loopback that answers at the paths of Bedrock, Vertex and a gateway."""

import base64
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.ai.messages import Failure, events


def frame(payload, kind="event", name="chunk"):
    """A message of AWS's event stream."""
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack("!BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack("!II", len(headers) + len(body) + 16, len(headers))
    message += struct.pack("!I", zlib.crc32(message)) + headers + body
    return message + struct.pack("!I", zlib.crc32(message))


def _chunk(event):
    return frame({"bytes": base64.b64encode(json.dumps(event).encode()).decode()})


def _server_sent(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body)
        )
        step = self.server.steps.pop(0) if self.server.steps else Failure(400)
        if not isinstance(step, Failure):
            encode, kind = _server_sent, "text/event-stream"
            if self.path.endswith("/invoke-with-response-stream"):
                encode, kind = _chunk, "application/vnd.amazon.eventstream"
            step = Failure(200, {"content-type": kind}, b"".join(map(encode, events(step))))
        self.send_response(step.status)
        for name, value in ({"content-type": "application/json"} | step.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(step.body or b"")

    def log_message(self, *_):
        pass


class Cloud(ThreadingHTTPServer):
    """Each of `steps` is a reply or a `Failure`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.steps, self.requests = f"http://127.0.0.1:{self.server_port}", [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
