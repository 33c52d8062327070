"""The Messages API. No other module imports the SDK, which takes seconds."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import anthropic

from reviewbot.ai.failures import NoAnswer, Unavailable
from reviewbot.lang.credentials import masked
from reviewbot.prose import code

_TRIES = 3
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 10  # a firewall that drops packets must not cost all of `ai.max-seconds`
_SILENT_SECONDS = 600
_CAUSES = {
    401: "Anthropic refused the key",
    402: "the Anthropic account has no credit",
    403: "the key may not use this model",
    404: "Anthropic does not know the model",
    429: "Anthropic's rate limit was reached",
    529: "Anthropic's API is overloaded",
}
# An error in the middle of a stream comes under the status 200, with only its type.
_STATUS_OF_TYPE = {"invalid_request_error": 400, "rate_limit_error": 429, "overloaded_error": 529}
_RETENTION = "; turn retention on for the key's workspace, or set `ai.model` to one that needs none"


class _BrokeOff(anthropic.AnthropicError):
    """The stream ended before its message did."""


class Api:
    """On the asynchronous client, since only a cancel can stop a stream that keeps on pinging."""

    def __init__(self) -> None:
        try:
            # The SDK's own retries wait for as long as a reply tells them to.
            self._client = client = anthropic.AsyncAnthropic(max_retries=0)
        except anthropic.AnthropicError as error:
            raise Unavailable(f"Anthropic's credentials are unusable: {_said(error)}") from None
        if not (client.api_key or client.auth_token or client.credentials):
            raise Unavailable("ANTHROPIC_API_KEY is not set")
        if not (client.api_key or client.auth_token or "").isprintable():
            raise Unavailable(
                "Anthropic's key holds a character that cannot be sent, like a newline"
            )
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
        tries = 0
        while True:
            tries += 1
            try:
                return self._loop.run(self._stream(request, deadline, on_loss))
            except asyncio.CancelledError:
                raise Unavailable("the review was stopped") from None
            except TimeoutError:
                raise Unavailable(
                    "Anthropic's API did not answer within `ai.max-seconds`"
                ) from None
            except (ValueError, LookupError, AttributeError, TypeError):  # from the SDK's assembly
                raise Unavailable("the API's answer is not a message") from None
            except anthropic.AnthropicError as error:
                pause = _pause(error, tries)
                if pause is None or tries == _TRIES or time.monotonic() + pause >= deadline:
                    raise _failure(error) from None
            time.sleep(pause)

    async def _stream(
        self, request: dict[str, Any], deadline: float, on_loss: Callable[[], None]
    ) -> object:
        """Streamed, since a network may drop a connection that is idle while the model thinks."""
        timeout = anthropic.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
        seen = set()
        try:
            async with (
                asyncio.timeout(deadline - time.monotonic()),
                self._client.messages.stream(**request, timeout=timeout) as stream,
            ):
                async for event in stream:
                    seen.add(event.type)
            if "message_start" not in seen:
                raise ValueError
            if "message_stop" not in seen:
                raise _BrokeOff
        except anthropic.AnthropicError:
            if "message_start" in seen:
                on_loss()
            raise
        return stream.current_message_snapshot.to_dict(warnings=False)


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


def _failure(error: anthropic.AnthropicError) -> NoAnswer:
    if isinstance(error, _BrokeOff):
        return Unavailable("Anthropic's reply broke off")
    if isinstance(error, anthropic.APIConnectionError):
        return Unavailable("Anthropic's API could not be reached, or hung up")
    if not isinstance(error, anthropic.APIStatusError):
        return Unavailable(f"the request to Anthropic failed: {_said(error)}")
    status, said = _status(error), _said(error)
    if status in (400, 413, 422):  # these are about the one request
        remedy = _RETENTION * ("retention" in said)  # the API gives that cause no code
        return NoAnswer(f"Anthropic refused the request ({status}: {said}){remedy}")
    cause = _CAUSES.get(status, "Anthropic's API failed")
    return Unavailable(f"{cause} ({status}: {said})")


def _said(error: anthropic.AnthropicError) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(message)}}:
            return code(masked(message), limit=200)
    return code(masked(str(error)), limit=200)
