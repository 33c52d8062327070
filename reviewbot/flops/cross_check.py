"""Count the matmuls of the real transformers model, with no weights and no remote code."""

import copy
from collections.abc import Mapping
from typing import Any

from reviewbot.errors import NotSupported, ReviewError, missing_extra
from reviewbot.flops.batch import Batch
from reviewbot.flops.counting import count_flops
from reviewbot.flops.hf_config import read_config
from reviewbot.prose import code

# These would make transformers load code or kernels from elsewhere.
_LOADS_CODE = ("auto_map", "quantization_config", "architectures", "custom_pipelines")


def inert_config(name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The config of a text model for training, less whatever could name code to load."""
    shape = read_config(name, config)
    if shape.tower or shape.is_hybrid:
        raise NotSupported("building a vision or hybrid model")
    values = {
        key: copy.deepcopy(value)
        for key, value in config.items()
        if key not in _LOADS_CODE and not key.startswith("_") and "implementation" not in key
    }
    return values | {"use_cache": False}


def _build_model(name: str, config: Mapping[str, Any], **options: object) -> Any:
    """The installed transformers' own class for the config, on the current default device."""
    values = inert_config(name, config)
    try:
        from transformers import CONFIG_MAPPING, AutoModelForCausalLM
    except ImportError as error:
        raise missing_extra("torch", error) from None
    if (family := values.pop("model_type")) not in CONFIG_MAPPING:
        raise NotSupported(f"{code(family)} is not built into the installed transformers")
    try:
        settings = CONFIG_MAPPING[family](**values)
        return AutoModelForCausalLM.from_config(settings, trust_remote_code=False, **options)
    except Exception as error:  # transformers raises many kinds for a config that it dislikes
        raise ReviewError(f"transformers cannot build {name}: {error}") from None


def counted_flops(name: str, config: Mapping[str, Any], batch: Batch) -> int:
    """What torch's FlopCounterMode sees in one step. It equals the `executed` convention."""
    try:
        import torch
        from torch.utils.flop_counter import FlopCounterMode
    except ImportError as error:
        raise missing_extra("torch", error) from None

    # Fused attention and grouped experts would silently count as nothing.
    with torch.device("meta"):
        model = _build_model(
            name, config, attn_implementation="eager", experts_implementation="batched_mm"
        )
    total = 0
    for length, count in batch.counts.items():
        tokens = torch.zeros((1, length), dtype=torch.long, device="meta")
        # Without a ready mask, transformers reads a value, which the meta device does not have.
        mask = torch.zeros((1, 1, length, length), dtype=model.dtype, device="meta")
        with FlopCounterMode(display=False) as counter:
            model(input_ids=tokens, attention_mask=mask).logits.sum().backward()
        total += count * counter.get_total_flops()
    return total


def in_convention(counted: int, config: Mapping[str, Any], batch: Batch, convention: str) -> int:
    """Torch's count, less what the convention leaves out, such as the masked half of attention."""
    executed = count_flops(config, batch, convention="executed").flops
    return counted - executed + count_flops(config, batch, convention=convention).flops
