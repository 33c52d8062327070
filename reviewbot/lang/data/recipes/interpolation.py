"""OmegaConf's `${key}` and `${resolver:arguments}`."""

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from reviewbot.lang.arithmetic import ExpressionError, calculate
from reviewbot.lang.data.recipes.setting import UNKNOWN, scalar

MAX_TEXT = 20_000  # each reference can double a string
_RESOLVER = re.compile(r"\s*([\w.-]+)\s*:(.*)", re.DOTALL)
_REFERENCE = re.compile(r"(?<![\\$])\$\{\s*([\w.\[\]-]+)\s*\}")
_RESOLVERS: dict[str, Callable[[Any, Any], Any]] = {
    "add": partial(calculate, ast.Add()),
    "sub": partial(calculate, ast.Sub()),
    "mul": partial(calculate, ast.Mult()),
    "div": partial(calculate, ast.Div()),
    "max": max,
    "min": min,
}


def interpolate(text: str, lookup: Callable[[str], Any]) -> Any:
    """The value of the text, or UNKNOWN. `lookup` gets each key as written, dots and all."""
    if "\\${" in text or len(text) > MAX_TEXT:
        return UNKNOWN
    parts: list[Any] = []
    while (start := text.find("${")) >= 0:
        end = _outside_braces(text, "}", start + 2)
        if end is None:
            return UNKNOWN
        parts += [text[:start]] * bool(start)
        parts.append(_expression(text[start + 2 : end], lookup))
        text = text[end + 1 :]
    parts += [text] * bool(text)
    if len(parts) == 1:
        return parts[0]
    if any(part is UNKNOWN or isinstance(part, list | dict) for part in parts):
        return UNKNOWN
    joined = "".join(map(str, parts))
    return joined if len(joined) <= MAX_TEXT else UNKNOWN


def references(text: str) -> list[str]:
    """The keys that it names outright, in a resolver's arguments too."""
    return _REFERENCE.findall(text) if len(text) <= MAX_TEXT else []


def _expression(text: str, lookup: Callable[[str], Any]) -> Any:
    call = _RESOLVER.fullmatch(text)
    if call is None:
        key = interpolate(text.strip(), lookup)
        return lookup(key) if isinstance(key, str) else UNKNOWN
    comma = _outside_braces(call[2], ",", 0)
    if call[1] not in _RESOLVERS or comma is None:
        return UNKNOWN
    words = (call[2][:comma].strip(), call[2][comma + 1 :].strip())
    operands = [interpolate(word, lookup) if "${" in word else scalar(word) for word in words]
    if not all(isinstance(operand, int | float) for operand in operands):
        return UNKNOWN
    try:
        return _RESOLVERS[call[1]](*operands)
    except ExpressionError:
        return UNKNOWN


def _outside_braces(text: str, wanted: str, start: int) -> int | None:
    depth = 0
    for at in range(start, len(text)):
        if text[at] == wanted and not depth:
            return at
        depth += (text[at] == "{") - (text[at] == "}")
    return None
