"""The Messages API. No other module imports the SDK, which takes seconds."""

import time
from typing import Any

import anthropic

from reviewbot.ai.failures import NoAnswer, Unavailable
from reviewbot.masking import masked
from reviewbot.prose import code

_TRIES = 3
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 10  # a firewall that drops packets must not cost all of `ai.max-seconds`
_CAUSES = {
    401: "Anthropic refused the key",
    402: "the Anthropic account has no credit",
    403: "the key may not use this model",
    404: "Anthropic does not know the model",
    429: "Anthropic's rate limit was reached",
    529: "Anthropic's API is overloaded",
}


class Api:
    def __init__(self) -> None:
        try:
            # The SDK's own retries wait for as long as a reply tells them to.
            self._client = client = anthropic.Anthropic(max_retries=0)
        except anthropic.AnthropicError as error:
            raise Unavailable(f"Anthropic's credentials are unusable: {_said(error)}") from None
        if not (client.api_key or client.auth_token or client.credentials):
            raise Unavailable("ANTHROPIC_API_KEY is not set")
        if not (client.api_key or client.auth_token or "").isprintable():
            raise Unavailable(
                "Anthropic's key holds a character that cannot be sent, like a newline"
            )

    def close(self) -> None:
        self._client.close()

    def send(self, request: dict[str, Any], deadline: float) -> object:
        """The reply's JSON. `deadline` is by the monotonic clock."""
        tries = 0
        while True:
            tries += 1
            try:
                left = max(deadline - time.monotonic(), 0.01)
                timeout = anthropic.Timeout(left, connect=min(left, _CONNECT_SECONDS))
                reply = self._client.messages.with_raw_response.create(**request, timeout=timeout)
                return reply.http_response.json()
            except ValueError:
                raise Unavailable("the API's answer is not JSON") from None
            except anthropic.AnthropicError as error:
                pause = _pause(error, tries)
                if pause is None or tries == _TRIES or time.monotonic() + pause >= deadline:
                    raise _failure(error, is_late=time.monotonic() >= deadline) from None
            time.sleep(pause)


def _pause(error: anthropic.AnthropicError, tries: int) -> float | None:
    """None where another try is of no use, or too far off."""
    pause = 0.5 * tries**2
    if not isinstance(error, anthropic.APIStatusError):
        return pause if isinstance(error, anthropic.APIConnectionError) else None
    if (asked := error.response.headers.get("retry-after", "")).isdecimal():
        pause = int(asked)
    is_passing = error.status_code in (408, 409, 429) or error.status_code >= 500
    return pause if is_passing and pause <= _LONGEST_PAUSE else None


def _failure(error: anthropic.AnthropicError, *, is_late: bool) -> NoAnswer:
    if isinstance(error, anthropic.APITimeoutError) and is_late:
        return Unavailable("Anthropic's API did not answer within `ai.max-seconds`")
    if isinstance(error, anthropic.APIConnectionError):
        return Unavailable("Anthropic's API could not be reached")
    if not isinstance(error, anthropic.APIStatusError):
        return Unavailable(f"the request to Anthropic failed: {_said(error)}")
    status = error.status_code
    if status in (400, 413, 422):  # these are about the one request
        return NoAnswer(f"Anthropic refused the request ({status}: {_said(error)})")
    cause = _CAUSES.get(status, "Anthropic's API failed")
    return Unavailable(f"{cause} ({status}: {_said(error)})")


def _said(error: anthropic.AnthropicError) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(message)}}:
            return code(masked(message), limit=200)
    return code(masked(str(error)), limit=200)
