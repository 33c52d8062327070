"""One conversation: the model uses tools until it gives a structured answer, or must."""

from typing import Any, TypeVar

from pydantic import ValidationError

from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.prompting import quoted, sendable
from reviewbot.ai.replies import Reply
from reviewbot.ai.schemas import Shape, schema_of
from reviewbot.ai.session import Session, most_tokens
from reviewbot.ai.tools import RESULT_CHARACTERS, Tools
from reviewbot.prose import code

_Answer = TypeVar("_Answer", bound=Shape)
_REPLY_TOKENS = 16_000  # thinking included
_CALLS_IN_A_TURN = 8
_CACHED = {"cache_control": {"type": "ephemeral"}}
_LAST_TURN = "No more tool calls are possible. Answer now, with only what you have established."
_ENDINGS = {
    "max_tokens": "the model's reply was cut off",
    "model_context_window_exceeded": "the conversation outgrew the model's context",
    "schema_enforcement_failed": "the model's reply did not keep to the schema",
}


def converse(
    session: Session,
    system: str,
    brief: str,
    answer: type[_Answer],
    *,
    tools: Tools | None = None,
    allowance: int | None = None,
) -> _Answer:
    """Raises `NoAnswer`. The model is told to finish before it has spent `allowance` tokens."""
    settings, opening = session.settings, [{"type": "text", "text": sendable(brief)}]
    messages: list[dict[str, Any]] = [{"role": "user", "content": opening}]
    request = _request(session, system, answer, tools) | {"messages": messages}
    floor = session.tokens_left - (session.tokens_left if allowance is None else allowance)
    for turn in range(1, settings.max_turns + 1):
        # After this turn there must be room for another, which also holds its tools' results.
        two_turns = (
            2 * most_tokens(request) + _REPLY_TOKENS + _CALLS_IN_A_TURN * RESULT_CHARACTERS // 3
        )
        is_last = turn == settings.max_turns or session.tokens_left - two_turns < floor
        if is_last and tools:
            request["tool_choice"] = {"type": "none"}
            if messages[-1]["role"] == "user":
                messages[-1]["content"].append({"type": "text", "text": _LAST_TURN})
        reply = session.ask(request)
        if reply.stop_reason not in ("tool_use", "pause_turn"):
            return _answer_in(reply, answer)
        if is_last:
            break
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "tool_use":
            messages.append({"role": "user", "content": _results(reply, tools)})
    cap = "max-turns" if turn == settings.max_turns else "max-tokens"
    raise NoAnswer(f"the model gave no answer within `ai.{cap}`")


def _request(
    session: Session, system: str, answer: type[Shape], tools: Tools | None
) -> dict[str, Any]:
    settings = session.settings
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": schema_of(answer)}}
    return {
        "model": settings.model,
        "max_tokens": _REPLY_TOKENS,
        # One breakpoint for what all parts share, and one that moves with the conversation.
        "system": [{"type": "text", "text": sendable(system), **_CACHED}],
        **_CACHED,
        **({"thinking": {"type": "adaptive"}} if settings.thinking else {}),
        **({"tools": tools.definitions()} if tools else {}),
        "output_config": output | ({"effort": settings.effort} if settings.effort else {}),
    }


def _results(reply: Reply, tools: Tools | None) -> list[dict[str, Any]]:
    if not (calls := reply.blocks("tool_use")) or tools is None:
        raise NoAnswer("the model stopped to use a tool, but named none that it has")
    results = []
    for number, call in enumerate(calls):
        text, is_error = f"At most {_CALLS_IN_A_TURN} calls are answered in a turn.", True
        if number < _CALLS_IN_A_TURN:
            text, is_error = tools.call(str(call.get("name")), call.get("input"))
        result = {"tool_use_id": call.get("id"), "content": quoted("result", text)}
        results.append({"type": "tool_result", **result, "is_error": is_error})
    return results


def _answer_in(reply: Reply, answer: type[_Answer]) -> _Answer:
    reason = reply.stop_reason
    if reason == "refusal":
        category = (reply.stop_details or {}).get("category")
        raise NoAnswer("the model refused" + (f" (category {code(category)})" if category else ""))
    if reason != "end_turn":
        raise NoAnswer(_ENDINGS.get(reason or "", f"the model stopped with {code(reason)}"))
    texts = [str(block.get("text")) for block in reply.blocks("text")]
    try:
        return answer.model_validate_json(texts[-1] if texts else "")
    except ValidationError:
        raise NoAnswer("the model's answer did not keep to the schema") from None
