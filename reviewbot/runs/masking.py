"""Take secrets and scratch paths out of a task's output, since any of it may be quoted."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from xml.sax.saxutils import escape

from reviewbot.runs.plan import Result

_SHORTEST_SECRET = 8


def secrets_in(variables: Iterable[str]) -> dict[str, str]:
    """Each spelling of their values, with the name to show instead."""
    names: dict[str, str] = {}
    for variable in variables:
        value = os.environ.get(variable, "")
        # Replacing a seed or a rate would spoil the metrics that hold the same digits.
        if not re.fullmatch(r"[\d.eE+-]*", value):
            for line in map(str.strip, value.splitlines()):
                if len(line) >= _SHORTEST_SECRET:
                    spellings = (line, json.dumps(line)[1:-1], escape(line, {'"': "&quot;"}))
                    names |= dict.fromkeys(spellings, f"${variable}")
    return names


def is_binary(data: bytes) -> bool:
    return b"\0" in data


def masked(result: Result, names: Mapping[str, str]) -> Result:
    """Binary files are left whole, since they may hold lengths and checksums."""
    encoded = {os.fsencode(text): name.encode() for text, name in names.items()}
    pattern = re.compile(b"|".join(map(re.escape, sorted(encoded, key=len, reverse=True))))

    def mask(data: bytes) -> bytes:
        return pattern.sub(lambda match: encoded[match[0]], data)

    def mask_text(text: str) -> str:
        return mask(os.fsencode(text)).decode(errors="backslashreplace")

    files = {
        mask_text(name): data if is_binary(data) else mask(data)
        for name, data in result.files.items()
    }
    printed = {"stdout": mask(result.stdout), "stderr": mask(result.stderr)}
    update = {**printed, "log_tail": mask_text(result.log_tail), "files": files}
    return result.model_copy(update=update)
