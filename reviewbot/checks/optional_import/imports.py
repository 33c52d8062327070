"""What a file imports as it loads, and what it can do without, judged by its text.

Hundreds of files lie behind one import, and parsing them would take seconds.
"""

import re
import sys
from bisect import bisect_right
from functools import lru_cache

from reviewbot.lang.python.guarded_imports import CATCHES_IMPORT, SAFE_IMPORT

# Manifests often list these in an extra only, since torch, transformers or datasets brings them.
_BROUGHT_ALONG = (
    "torch numpy packaging setuptools pkg_resources typing_extensions yaml requests tqdm jinja2 "
    "filelock fsspec regex safetensors tokenizers huggingface_hub sympy networkx psutil pandas "
    "pyarrow aiohttp httpx dill PIL"
)
_ALWAYS_THERE = sys.stdlib_module_names | set(_BROUGHT_ALONG.split())
_IMPORT = r"(?:from +([\w.]+) +import *(\([^)]*|(?:.*\\\n)*.*)|import +(.*))"
_AT_TOP = re.compile(rf"\n{_IMPORT}")
_INDENTED = re.compile(rf"\n[ \t]+{_IMPORT}")
_TRY = re.compile(r"\n([ \t]*+)try:.*((?:\n\1[ \t].*+|\n(?=\n))++)\n\1except([^:]*):")
_ASKS = re.compile(rf"""(?:{SAFE_IMPORT.pattern}|find_spec)\(\s*["'](\w[\w.]*)""")


@lru_cache(maxsize=2048)  # both sides ask about mostly the same texts
def unguarded(text: str) -> dict[str, int]:
    """The dotted names of the unindented imports, each with its line."""
    found: dict[str, int] = {}
    text, position, line, quotes = f"\n{text}", 0, 1, 0
    for match in _AT_TOP.finditer(text):
        passed, position = text[position : match.start()], match.start()
        line += passed.count("\n")
        quotes += passed.count('"""') + passed.count("'''")
        if quotes % 2 == 0:
            for dotted in _dotted(*match.groups()):
                found.setdefault(dotted, line)
    return found


def guarded(text: str) -> dict[str, int]:
    """Likewise for those whose failure is caught, or that are asked for first."""
    text = f"\n{text}"
    starts = {each[1]: each.start() for each in _ASKS.finditer(text)}
    for attempt in _TRY.finditer(text):
        if not attempt[3].strip() or CATCHES_IMPORT.search(attempt[3]):
            for match in _INDENTED.finditer(attempt[2]):
                starts |= dict.fromkeys(_dotted(*match.groups()), attempt.start())
    breaks = [each.start() for each in re.finditer("\n", text)] if starts else []
    return {dotted: bisect_right(breaks, start) for dotted, start in starts.items()}


def _dotted(source: str | None, names: str | None, modules: str | None) -> list[str]:
    parts = re.sub(r"#.*|;.*|\bas +\w+", "", names or modules or "").split(",")
    words = [word for part in parts for word in re.findall(r"[\w.*]+", part)[:1]]
    prefix = source if not source or source.endswith(".") else f"{source}."
    every = (f"{prefix or ''}{word}" for word in words)
    return [each for each in every if each.partition(".")[0] not in _ALWAYS_THERE]
