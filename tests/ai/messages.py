"""A scripted Messages API on loopback, for the real SDK to talk to.

    with Messages() as api:  # give the client `api.environment`
        api.script(use(("read", {...})), answer(findings=[...]), stands())

A step is a reply, a `Stream`, a `Failure`, or a function from the request to one of those. It
refuses requests that the real API is documented to refuse, and those that do not ask for a stream.
A refused or unscripted request fails the test on the way out.
"""

import itertools
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "key-for-tests"
_ids = itertools.count(1)
_UNENFORCED = {"minimum", "maximum", "minLength", "maxLength", "maxItems", "multipleOf", "oneOf"}


@dataclass
class Failure:
    status: int | None  # None hangs up
    headers: dict = field(default_factory=dict)
    body: bytes | None = None


@dataclass
class Stream:
    events: object  # sent one by one, and then it hangs up


def events(message):
    """As the API sends a message: each block empty, and then its content in pieces."""
    ending = {key: message.get(key) for key in ("stop_reason", "stop_sequence", "stop_details")}
    opening = {"content": [], "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | dict.fromkeys(ending) | opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _in_pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": message["usage"]["output_tokens"]}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _in_pieces(block):
    def halves(kind, key, text):
        middle = len(text) // 2
        return [{"type": f"{kind}_delta", key: each} for each in (text[:middle], text[middle:])]

    if (kind := block["type"]) == "tool_use":
        return {"input": {}}, halves("input_json", "partial_json", json.dumps(block["input"]))
    if kind == "text":
        return {"text": ""}, halves(kind, kind, block[kind])
    signed = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*halves(kind, kind, block[kind]), signed]


def reply(*content, stop_reason="end_turn", usage=None, **fields):
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": list(content),
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100} | (usage or {}),
        **fields,
    }


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


def answer(**fields):
    return reply(text(fields))


def stands(truth=95, **fields):
    """What a challenge says of a finding."""
    usual = {"reason": "It holds.", "worth": 90, "mended_summary": None, "mended_steps": []}
    return answer(truth=truth, **usual | fields)


def reading_stands(confidence=95):
    return answer(reason="It holds.", verdict="stands", confidence=confidence)


def use(*calls, **fields):
    """Each call is a tool's name and its arguments."""
    thought = {"type": "thinking", "thinking": "Let me look.", "signature": f"sig{next(_ids)}"}
    blocks = (
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": arguments}
        for name, arguments in calls
    )
    return reply(thought, *blocks, **{"stop_reason": "tool_use", **fields})


def results(request):
    """The tool results that end a request, without their tags, each with whether it is an error."""
    blocks = (each for each in request["messages"][-1]["content"] if each["type"] == "tool_result")
    return [("\n".join(each["content"].split("\n")[1:-1]), each["is_error"]) for each in blocks]


def _require_valid(request):
    messages = request["messages"]
    assert not {"temperature", "top_p", "top_k"} & request.keys()
    assert json.dumps(request).count('"cache_control": {') <= 4
    assert messages[0]["role"] == "user"
    assert "tool_choice" not in request or request.get("tools")
    for before, after in itertools.pairwise(messages):
        asked = [each["id"] for each in before["content"] if each["type"] == "tool_use"]
        assert [each.get("tool_use_id") for each in after["content"][: len(asked)]] == asked
    for tool in request.get("tools", ()):
        _require_strict(tool["input_schema"])
    _require_strict(request["output_config"]["format"]["schema"])


def _require_strict(schema):
    assert not _UNENFORCED & schema.keys()
    assert "$ref" not in schema or len(schema) == 1
    assert schema.get("type") != "object" or schema["additionalProperties"] is False
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for each in (*inner, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        _require_strict(each)


class Messages:
    def __init__(self):
        self.requests, self._steps, self._problems = [], [], []
        self.otherwise = None  # the step for every request past the script
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                step = api._step(self.path, self.headers, body)
                with suppress(ConnectionError):
                    if not isinstance(step, Failure):
                        self.stream(step.events if isinstance(step, Stream) else events(step))
                    elif step.status:
                        self.send(step)

            def stream(self, events):
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                for each in events:
                    self.wfile.write(
                        f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode()
                    )

            def send(self, step):
                error = {"type": "error", "error": {"type": "api_error", "message": "Scripted."}}
                body = json.dumps(error).encode() if step.body is None else step.body
                self.send_response(step.status)
                usual = {"content-type": "application/json", "content-length": len(body)}
                for name, value in (usual | step.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._problems:
            raise self._problems[0]

    def script(self, *steps):
        self._steps += steps

    def _step(self, path, headers, body):
        try:
            self.requests.append(request := json.loads(body))
            assert request.pop("stream") is True
            assert (path, headers["authorization"]) == ("/v1/messages", f"Bearer {KEY}")
            _require_valid(request)
            step = self._steps.pop(0) if self._steps else self.otherwise
            assert step, f"request {len(self.requests)} is not in the script"
            return step(request) if callable(step) else step
        except Exception as error:
            self._problems.append(error)
            return Failure(400)
