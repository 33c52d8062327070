"""One conversation: the model uses tools until it gives a structured answer, or must."""

import json
from typing import Any, NamedTuple, TypeVar

from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.prompting import quoted, sendable
from reviewbot.ai.replies import Reply
from reviewbot.ai.schemas import Shape, schema_of
from reviewbot.ai.session import Session, most_tokens
from reviewbot.ai.tools import Tools
from reviewbot.prose import code

_Answer = TypeVar("_Answer", bound=Shape)
CALLS_IN_A_TURN = 12
_ASSURED_TURNS = 2  # with tools, whatever the allowance
_RESULT_TOKENS = 32_000  # that are kept for the results of a turn
_SLACK = 4000  # for refusals of calls, and the words that end a conversation
_NO_ROOM = "No tokens are left for this result."
_CACHED = {"cache_control": {"type": "ephemeral"}}
_LAST_TURN = "No more tool calls are possible. Answer now, with only what you have established."
_ENDINGS = {
    "max_tokens": "the model's reply was cut off at `ai.max-reply-tokens`",
    "model_context_window_exceeded": "the conversation outgrew the model's context",
    "schema_enforcement_failed": "the model's reply did not keep to the schema",
}


class Budget(NamedTuple):
    """How much of its session's tokens a conversation with tools may take."""

    allowance: int  # the model is told to finish before it has spent these
    followers: int = 0  # conversations like this one, which must still be able to answer
    must_look: bool = True  # an answer without a tool would mean little


def converse(
    session: Session,
    system: str,
    brief: str,
    answer: type[_Answer],
    *,
    tools: Tools | None = None,
    budget: Budget | None = None,
    shared: str = "",
) -> _Answer:
    """Raises `NoAnswer`.

    `shared` goes ahead of the brief, and is cached for other conversations that start with it.
    """
    opening = [_text(shared) | _CACHED] * bool(shared) + [_text(brief)]
    messages: list[dict[str, Any]] = [{"role": "user", "content": opening}]
    request = _request(session, system, answer, tools) | {"messages": messages}
    budget = budget or Budget(session.tokens_left)
    last_turn, cap = session.settings.max_turns, None
    # By how much `most_tokens` overstates the text that the API has counted.
    excess = session.overstated.get(shared, 0)

    def cost() -> int:
        return most_tokens(request) - excess

    kept = budget.followers * cost()
    floor = session.tokens_left - budget.allowance - kept
    for turn in range(1, last_turn + 1):
        if tools:
            # After this turn and the next, which also holds this reply and its results.
            added = session.settings.max_reply_tokens + _RESULT_TOKENS
            spare = session.tokens_left - kept - 2 * cost() - added
            if spare < 0 and turn == 1 < last_turn and budget.must_look:
                raise session.out_of_tokens()
            # Words come first, since a new `tool_choice` has the whole conversation read again.
            if cap or spare < 0 or turn == last_turn:
                request["tool_choice"] = {"type": "none"}
                del request["cache_control"]
            if not cap and (cap := _cap_reached(turn, last_turn, spare, floor)):
                session.tally.ended_early[cap] += 1
                if messages[-1]["role"] == "user":
                    messages[-1]["content"].append(_text(_LAST_TURN))
        reply = session.ask(request, answer, cost())
        excess = len(json.dumps(request)) - reply.usage.total
        # Its tokens are among those of this request.
        session.overstated.setdefault(shared, max(len(json.dumps(shared)) - reply.usage.total, 0))
        if reply.stop_reason not in ("tool_use", "pause_turn"):
            return _answer_in(reply, answer)
        if "tool_choice" in request:
            break
        if not cap:
            messages.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason == "tool_use":
                room = session.tokens_left - kept - cost() - _SLACK
                messages.append({"role": "user", "content": _results(reply, tools, room)})
    raise NoAnswer(f"the model gave no answer within `ai.{cap or 'max-turns'}`")


def _cap_reached(turn: int, last_turn: int, spare: int, floor: int) -> str | None:
    if turn == last_turn or 1 < turn == last_turn - 1:
        return "max-turns"
    return "max-tokens" if spare < 0 or (spare < floor and turn > _ASSURED_TURNS) else None


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": sendable(text)}


def _request(
    session: Session, system: str, answer: type[Shape], tools: Tools | None
) -> dict[str, Any]:
    settings = session.settings
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": schema_of(answer)}}
    return {
        "model": settings.model,
        "max_tokens": settings.max_reply_tokens,
        # One breakpoint for what all parts share, and one that moves with the conversation.
        "system": [_text(system) | _CACHED],
        **({"thinking": {"type": "adaptive"}} if settings.thinking else {}),
        **({"tools": tools.definitions(), **_CACHED} if tools else {}),
        "output_config": output | ({"effort": settings.effort} if settings.effort else {}),
    }


def _results(reply: Reply, tools: Tools | None, room: int) -> list[dict[str, Any]]:
    if not (calls := reply.blocks("tool_use")) or tools is None:
        raise NoAnswer("the model stopped to use a tool, but named none that it has")
    results = []
    for number, call in enumerate(calls):
        text, is_error = f"At most {CALLS_IN_A_TURN} calls are answered in a turn.", True
        if number < CALLS_IN_A_TURN:
            text, is_error = tools.call(str(call.get("name")), call.get("input"))
            if (size := len(json.dumps(text))) > room:
                text, is_error, size = _NO_ROOM, True, 0
            room -= size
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
    if (given := reply.answer(answer)) is None:
        raise NoAnswer("the model's answer did not keep to the schema")
    return given
