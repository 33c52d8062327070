"""The names of models in a piece of text, each taken whole."""

import re
from collections.abc import Collection

from reviewbot.flops.models import built_in_name

_SIZE = r"(?:\d{1,3}x|A)?\d{1,4}(?:\.\d{1,2})?[BM](?:-?A\d{1,3}B)?"
MODEL_NAME = re.compile(
    rf"""
    (?<![\w.-])(?:
        (?:[a-z][\w.]{{0,20}}-){{0,3}}
        (?:llama|qwen|deepseek|dsv(?=\d)|gpt|mistral|mixtral|nemotron|gemma|glm|kimi|moonlight
          |olmo|phi(?=-?\d)|bert|t5|flux)
        (?:[ ]v?\d(?:\.\d)?(?![\w%\u00d7]|[.,]\d))?(?:[\w-]|\.(?=\w)){{0,60}}
        (?:[ ](?:{_SIZE}(?![ ]tok)|[vr]\d(?:\.\d)?|xl|small|medium|large|lite|mini|nano|super|ultra
                |vl|omni|moe(?=[ ]\d)|oss|h|next|coder|distill|flash|exp)\b
           (?:[\w-]|\.(?=\w)){{0,40}}){{0,4}}
      # Any other model is told by its size.
      | (?:[a-z][\w.-]{{0,30}}[-_])?\d{{1,4}}(?:\.\d{{1,2}})?(?-i:B|(?<=\d)b)\b
        (?![ -](?:tok|sample|active))
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def model_name(spelling: str) -> str:
    return built_in_name(spelling) or spelling.rstrip("-_")


def only_model(names: Collection[str]) -> str | None:
    """The one model that is meant, where the other names are short for it: "Qwen3", "8B"."""
    longest = max(sorted(names), key=lambda name: len(_letters(name)))
    whole = _letters(longest)
    shortened = (
        whole.startswith(_letters(name)) or whole.endswith(_letters(name)) for name in names
    )
    return longest if all(shortened) else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
