"""Read a model's shape from a Hugging Face config, which may hold more than a language model."""

import re
from collections.abc import Mapping
from typing import Any

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.families import Family, families
from reviewbot.flops.keys import text_keys
from reviewbot.flops.layers import read_layers
from reviewbot.flops.shape import Model
from reviewbot.flops.vision import read_tower
from reviewbot.prose import code

_SECTIONS = ("thinker_config", "text_config", "llm_config", "language_config")
_MAX_NESTING = 3
_CHANGES_THE_TEXT_MODEL = re.compile(r"cross_att|llm_lora")
_HAS_NO_LOGITS = re.compile(r"For(Sequence|Token)Classification|RewardModel")


def read_config(name: str, values: object) -> Model:
    configs = nested_configs(name, values)
    outer, text = configs[0], configs[-1]
    family = _family(name, configs)
    for key, value in (item for config in configs[:-1] for item in config.items()):
        if value and _CHANGES_THE_TEXT_MODEL.search(str(key)):
            raise NotSupported(f"{name} has {code(key)}, which changes its language model")
    is_causal = text.get("use_bidirectional_attention") is False
    if outer["model_type"] == "paligemma" and not is_causal:
        raise NotSupported("PaliGemma, whose prefix attends in both directions")
    if _HAS_NO_LOGITS.search(str(outer.get("architectures"))):
        raise NotSupported(f"by its `architectures`, {name} is a classifier with no logits")
    keys = text_keys(name, text, family, is_nested=text is not outer)
    blocks, mtp_layer = read_layers(keys, family)
    vision = next((each["vision_config"] for each in configs if each.get("vision_config")), None)
    return Model(
        name,
        outer["model_type"],
        family.name,
        keys.size("hidden_size"),
        keys.size("vocab_size"),
        blocks,
        mtp_layer,
        dense_width=keys.number("intermediate_size") if "intermediate_size" in text else 0,
        is_multimodal=text is not outer or outer["model_type"] in family.wrappers,
        tower=vision and read_tower(name, outer["model_type"], _section(name, vision)),
        assumed=tuple(keys.assumed.items()),
    )


def nested_configs(name: str, values: object) -> list[Mapping[str, Any]]:
    """From the whole config in to that of its language model."""
    configs = [_section(name, values)]
    if "peft_type" in configs[0]:
        raise NotSupported(
            f"{name} is a PEFT adapter, and the cost of frozen weights is not modelled"
        )
    if not isinstance(configs[0].get("model_type"), str):
        raise ReviewError(f"{name} has no `model_type`, so it is not a Hugging Face config.json")
    for _ in range(_MAX_NESTING):
        if inner := next(filter(None, map(configs[-1].get, _SECTIONS)), None):
            configs.append(_section(name, inner))
    return configs


def _section(name: str, values: object) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        raise ReviewError(f"{name} is not a model config: {code(values, 40)} is no JSON object")
    return values


def _family(name: str, configs: list[Mapping[str, Any]]) -> Family:
    kind = next(str(each["model_type"]) for each in reversed(configs) if "model_type" in each)
    if family := families().get(kind):
        return family
    if "model_type" not in configs[-1]:
        raise NotSupported(f"the architecture {code(kind)}, whose language model has no type")
    known = sorted({family.name for family in families().values()})
    raise NotSupported(f"the architecture {code(kind)}. Known: {', '.join(known)}")
