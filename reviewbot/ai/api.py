"""The Messages API. No other module imports the SDK, which takes seconds."""

import asyncio
import importlib
import os
import time
from collections.abc import Callable
from typing import Any

import anthropic

from reviewbot.ai import providers
from reviewbot.ai.failures import NoAnswer, Unavailable
from reviewbot.ai.providers import ANTHROPIC, BEDROCK, VERTEX, Provider
from reviewbot.errors import missing_extra
from reviewbot.lang.credentials import MASK, masked
from reviewbot.prose import code

_Client = (
    anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
)
_TRIES = 3
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 10  # a firewall that drops packets must not cost all of `ai.max-seconds`
_SILENT_SECONDS = 600
_CAUSES = {
    401: "{} refused the key",
    402: "the {} account has no credit",
    403: "the key may not use this model at {}",
    404: "{} does not know the model",
    429: "{}'s rate limit was reached",
    529: "{}'s API is overloaded",
}
# An error in the middle of a stream comes under the status 200, with only its type.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    "validationException": 400,  # these two are Bedrock's
    "throttlingException": 429,
}
# By a word of the refusal, since these causes have no code.
_UNSTRUCTURED = "choose a model that has structured output and strict tools there"
_REMEDIES = {
    "retention": (
        "turn retention on for the key's workspace, or set `ai.model` to one that needs none"
    ),
    "output_config.format: Extra inputs": _UNSTRUCTURED,
    "strict: Extra inputs": _UNSTRUCTURED,
}


class _BrokeOff(anthropic.AnthropicError):
    """The stream ended before its message did."""


class Api:
    """On the asynchronous client, since only a cancel can stop a stream that keeps on pinging."""

    def __init__(self, key: str | None = None) -> None:
        """`key` comes before any credentials that the environment has."""
        self._provider = provider = providers.chosen()
        self._secrets = [*providers.secrets(), *(key or "").split()]
        try:
            self._client = _client(provider, key)
        except Unavailable:
            raise
        except Exception as error:  # a bad address raises the HTTP library's own
            said = _said(error, self._secrets)
            raise Unavailable(
                f"{provider.name}'s address or credentials are unusable: {said}"
            ) from None
        self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)  # for any one thread
        self._loop.get_loop()

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._client.close())

    def abort(self) -> None:
        """From any thread. The `send` that is under way raises `Unavailable`."""
        loop = self._loop.get_loop()
        if loop.is_running():
            loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks(loop)])

    def send(self, request: dict[str, Any], deadline: float, on_loss: Callable[[], None]) -> object:
        """The reply's JSON. `deadline` is by the monotonic clock.

        `on_loss` is called for a reply that began and broke off, which may have been paid for.
        """
        if self._provider is not ANTHROPIC:
            request = _with_cache_mark_on_a_block(request)
        tries = 0
        while True:
            tries += 1
            try:
                return self._loop.run(self._stream(request, deadline, on_loss))
            except asyncio.CancelledError:
                raise Unavailable("the review was stopped") from None
            except TimeoutError:
                raise Unavailable(
                    f"{self._provider.name}'s API did not answer within `ai.max-seconds`"
                ) from None
            except anthropic.AnthropicError as error:
                pause = _pause(error, tries)
                if pause is None or tries == _TRIES or time.monotonic() + pause >= deadline:
                    raise _failure(error, self._provider, self._secrets) from None
            time.sleep(pause)

    async def _stream(
        self, request: dict[str, Any], deadline: float, on_loss: Callable[[], None]
    ) -> object:
        """Streamed, since a network may drop a connection that is idle while the model thinks."""
        timeout = anthropic.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
        seen, is_answered = set(), False
        try:
            async with (
                asyncio.timeout(deadline - time.monotonic()),
                self._client.messages.stream(**request, timeout=timeout) as stream,
            ):
                is_answered = True
                async for event in stream:
                    seen.add(event.type)
            if "message_start" not in seen:
                raise ValueError
            if "message_stop" not in seen:
                raise _BrokeOff
            return stream.current_message_snapshot.to_dict(warnings=False)
        except anthropic.AnthropicError:
            if "message_start" in seen:
                on_loss()
            raise
        except TimeoutError:
            raise
        except Exception as error:  # the SDK passes on those of boto3, google-auth and its assembly
            if is_answered:
                raise Unavailable("the API's answer is not a message") from None
            said = _said(error, self._secrets)
            raise Unavailable(f"nothing could be sent to {self._provider.name}: {said}") from None


def _client(provider: Provider, key: str | None) -> _Client:
    """Without the SDK's own retries, which wait for as long as a reply tells them to."""
    client: _Client
    if provider is BEDROCK:
        _require("boto3", "bedrock")  # even with a key, to decode the stream
        client = anthropic.AsyncAnthropicBedrock(api_key=key, max_retries=0)
        client.api_key = key = client.api_key or None  # an empty one would be sent as it is
    elif provider is VERTEX:
        if not (key := key or os.environ.get(providers.VERTEX_TOKEN) or None):
            _require("google.auth", "vertex")
        client = anthropic.AsyncAnthropicVertex(access_token=key, max_retries=0)
    else:
        client = anthropic.AsyncAnthropic(api_key=key, max_retries=0)
        if not ((key := client.api_key or client.auth_token) or client.credentials):
            raise Unavailable("ANTHROPIC_API_KEY is not set")
    if not (key or "").isprintable():
        raise Unavailable(
            f"{provider.name}'s key holds a character that cannot be sent, like a newline"
        )
    return client


def _require(module: str, extra: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise Unavailable(str(missing_extra(extra, error))) from None


def _with_cache_mark_on_a_block(request: dict[str, Any]) -> dict[str, Any]:
    """A mark on the request stands for one on its last block. The clouds may refuse that form."""
    request = dict(request)
    if mark := request.pop("cache_control", None):
        *earlier, last = request["messages"]
        blocks = list(last["content"])
        if fit := [i for i, block in enumerate(blocks) if "thinking" not in block["type"]]:
            blocks[fit[-1]] = blocks[fit[-1]] | {"cache_control": mark}
        request["messages"] = [*earlier, last | {"content": blocks}]
    return request


def _status(error: anthropic.APIStatusError) -> int:
    return (
        _STATUS_OF_TYPE.get(str(error.type), 500) if error.status_code == 200 else error.status_code
    )


def _pause(error: anthropic.AnthropicError, tries: int) -> float | None:
    """None where another try is of no use, or too far off."""
    pause = _FIRST_PAUSE * tries**2
    if not isinstance(error, anthropic.APIStatusError):
        return pause if isinstance(error, anthropic.APIConnectionError | _BrokeOff) else None
    if (asked := error.response.headers.get("retry-after", "")).isdecimal():
        pause = int(asked)
    is_passing = _status(error) in (408, 409, 429) or _status(error) >= 500
    return pause if is_passing and pause <= _LONGEST_PAUSE else None


def _failure(error: anthropic.AnthropicError, provider: Provider, secrets: list[str]) -> NoAnswer:
    name, said = provider.name, _said(error, secrets)
    if isinstance(error, _BrokeOff):
        return Unavailable(f"{name}'s reply broke off")
    if isinstance(error, anthropic.APIConnectionError):
        which = f" ({said})" * (provider is not ANTHROPIC)  # it may be the host that gives tokens
        return Unavailable(f"{name}'s API could not be reached, or hung up{which}")
    if not isinstance(error, anthropic.APIStatusError):
        return Unavailable(f"the request to {name} failed: {said}")
    if (status := _status(error)) in (400, 413, 422):  # these are about the one request
        remedy = next((f"; {text}" for word, text in _REMEDIES.items() if word in said), "")
        return NoAnswer(f"{name} refused the request ({status}: {said}){remedy}")
    cause = _CAUSES.get(status, "{}'s API failed").format(name)
    return Unavailable(f"{cause} ({status}: {said})")


def _said(error: Exception, secrets: list[str]) -> str:
    """Fit to be posted on a pull request."""
    match getattr(error, "body", None):
        case {"error": {"message": str(text)}} | [{"error": {"message": str(text)}}]:
            pass
        case {"message": str(text)} | {"Message": str(text)}:  # Bedrock's
            pass
        case _:
            text = str(error)
    for secret in secrets:
        text = text.replace(secret, MASK)
    return code(masked(text), limit=200)
