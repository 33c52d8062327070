"""Count the matmuls of the real transformers model, with no weights and no remote code."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from reviewbot.errors import NotSupported, ReviewError, missing_extra
from reviewbot.flops.batch import Batch
from reviewbot.flops.counting import count_flops
from reviewbot.flops.hf_config import nested_configs, read_config
from reviewbot.flops.shape import DeltaNet, Mamba, Model
from reviewbot.prose import code

# These would make transformers load code or kernels from elsewhere.
_LOADS_CODE = ("auto_map", "quantization_config", "architectures", "custom_pipelines")
_LINEAR = ("mm", "addmm")


def inert_config(name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The config of a text model that transformers trains with no work beyond our count."""
    model = read_config(name, config)
    if model.is_multimodal or _needs_kernels(model) or model.family == "llama4_text":
        raise NotSupported("building a multimodal model, or one that needs kernels of its own")
    return _inert(config)


def _inert(config: Mapping[str, Any]) -> dict[str, Any]:
    values = {
        key: copy.deepcopy(value)
        for key, value in config.items()
        if key not in _LOADS_CODE and not key.startswith("_") and "implementation" not in key
    }
    return values | {"use_cache": False}


def _needs_kernels(model: Model) -> bool:
    return model.has(Mamba, DeltaNet) or model.is_sparse


def build_model(name: str, config: Mapping[str, Any]) -> Any:
    """The installed transformers' own class for the language model, on the meta device."""
    family, values = read_config(name, config).family, _inert(nested_configs(name, config)[-1])
    values = {k: v for k, v in values.items() if k not in ("model_type", "vision_config")}
    try:
        import torch
        import transformers
    except ImportError as error:
        raise missing_extra("torch", error) from None
    if family not in transformers.CONFIG_MAPPING:
        raise NotSupported(f"{code(family)} is not built into the installed transformers")
    kind = transformers.CONFIG_MAPPING[family]
    has_logits = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not has_logits and kind not in transformers.MODEL_MAPPING:
        raise NotSupported(f"transformers has no model for a {code(family)} alone")
    maker: Any = transformers.AutoModelForCausalLM if has_logits else transformers.AutoModel
    try:
        with torch.device("meta"):
            model = maker.from_config(
                kind(**values),
                trust_remote_code=False,
                # Fused attention and grouped experts would silently count as nothing.
                attn_implementation="eager",
                experts_implementation="batched_mm",
            )
            if not has_logits:
                sizes = model.config.hidden_size, model.config.vocab_size
                model.lm_head = torch.nn.Linear(*sizes, bias=False, dtype=model.dtype)
    except Exception as error:  # transformers raises many kinds for a config that it dislikes
        raise ReviewError(f"transformers cannot build {name}: {code(error)}") from None
    return model


def counted_flops(name: str, config: Mapping[str, Any], batch: Batch) -> int:
    """What torch's FlopCounterMode sees in one step. It equals the `executed` convention."""
    model, is_sparse = build_model(name, config), read_config(name, config).is_sparse
    import torch

    def step(length: int) -> int:
        tokens = torch.zeros((1, length), dtype=torch.long, device="meta")
        # Without a ready mask, transformers reads a value, which the meta device does not have.
        mask = torch.zeros((1, 1, length, length), dtype=model.dtype, device="meta")

        def forward() -> Any:
            output = model(input_ids=tokens, attention_mask=None if is_sparse else mask)
            return output.logits if "logits" in output else model.lm_head(output.last_hidden_state)

        return sum(_by_operator(forward).values()) - _of_stand_ins(model, length)

    try:
        return batch.total(step)
    except (RuntimeError, ValueError) as error:
        raise ReviewError(f"transformers cannot run {name}: {code(error)}") from None


def _by_operator(forward: Callable[[], Any]) -> dict[str, int]:
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        forward().sum().backward()
    return {op.__name__: flops for op, flops in counter.get_flop_counts()["Global"].items()}


def _of_stand_ins(model: Any, length: int) -> int:
    """Work that transformers does for want of a kernel, and that no trainer does in that way."""
    import torch

    def alone(module: Any, *shape: int) -> dict[str, int]:
        states = torch.zeros(*shape, model.config.hidden_size, dtype=model.dtype, device="meta")
        return _by_operator(lambda: module(states.requires_grad_().clone()))

    total = 0
    for module in model.modules():
        if hasattr(module, "A_log"):  # a scan and a convolution, between linear layers
            total += sum(n for op, n in alone(module, 1, length).items() if op not in _LINEAR)
        elif type(module).__name__ == "Llama4TextExperts":  # every expert takes every token
            experts, active = model.config.num_local_experts, model.config.num_experts_per_tok
            total += sum(alone(module, experts * length).values()) // experts * (experts - active)
    return total


def in_convention(counted: int, config: Mapping[str, Any], batch: Batch, convention: str) -> int:
    """Torch's count, less what the convention leaves out, such as the masked half of attention."""
    model = read_config("the config", config)
    if _needs_kernels(model):
        raise NotSupported("torch's count of a scan or of sparse attention depends on its kernel")
    executed = count_flops(model, batch, convention="executed").flops
    return counted - executed + count_flops(model, batch, convention=convention).flops
