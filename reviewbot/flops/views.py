"""The model that each framework's formula takes a config to describe."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reviewbot.errors import NotSupported
from reviewbot.flops.shape import (
    Attention,
    Block,
    DeltaNet,
    Experts,
    LatentAttention,
    Mamba,
    Mlp,
    Model,
    Projection,
    own_indexer,
)
from reviewbot.prose import code

_NEMO_RL = ("llama", "qwen2", "qwen3", "qwen3_moe", "deepseek_v3")
_VERL = (
    *("llama", "mistral", "deepseek_v3", "gpt_oss", "gemma3_text", "seed_oss", "mimo", "glm4v"),
    *("qwen2", "qwen3", "qwen2_moe", "qwen3_moe", "qwen3_5", "qwen3_5_moe"),
    *("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe"),
)
_AUTOMODEL_GETS_RIGHT = (
    *("gpt2", "gpt_oss", "minimax_m2", "glm4", "glm4_moe", "glm4_moe_lite"),
    *("kimi_k2", "kimi_k25", "qwen2", "qwen3", "qwen3_moe", "qwen3_vl", "qwen3_vl_moe"),
    *("qwen3_5", "qwen3_5_moe", "qwen3_next"),
)


def as_it_is(model: Model) -> Model:
    return model


def megatron(model: Model) -> Model:
    """Megatron-LM continues its pattern of linear layers into MTP, and knows no indexer."""
    model = _changed(bridge(model), lambda block: _with(block, LatentAttention, indexer=None))
    if linear := next((block for block in model.blocks if isinstance(block, DeltaNet)), None):
        return replace(model, mtp_layer=(linear, *model.mtp_layer[1:]))
    return model


def bridge(model: Model) -> Model:
    def seen(block: Block) -> Block:
        if isinstance(block, DeltaNet):
            return replace(block, state_size=block.value_size)
        return _with(block, Mamba, inner=2 * model.hidden)

    tower = model.tower and replace(model.tower, gated=False, windowed_blocks=0, patch_inputs=0)
    return replace(_changed(model, seen), tower=tower)


def torchtitan(model: Model) -> Model:
    if model.has(Mamba) or model.is_sparse:
        raise NotSupported("Mamba layers" if model.has(Mamba) else "sparse attention")
    return model


def nemo_rl(model: Model) -> Model:
    """Its tracker reads only some of the config, and assumes the rest."""
    _only(model, _NEMO_RL)
    if model.family == "deepseek_v3":
        return _all_experts(model, one_shared=True)
    if model.family == "qwen2":
        model = _changed(model, _without_groups)
    if model.has(Experts):
        if not model.dense_width:
            raise NotSupported("an MoE config without `intermediate_size`")
        dense = Mlp(model.dense_width)
        model = _changed(model, lambda block: dense if isinstance(block, Experts) else block)
    return model if model.family.startswith("qwen3") else _narrow_heads(model)


def former_nemo_rl(model: Model) -> Model:
    return _narrow_heads(nemo_rl(model))


def verl(model: Model) -> Model:
    _only(model, _VERL)
    if model.model_type in ("qwen2_vl", "qwen2_5_vl", "qwen3_vl"):
        model = _narrow_heads(model)
    if model.model_type in ("qwen2_moe", "qwen3_moe", "qwen3_vl_moe"):
        model = _all_experts(model, one_shared=False)
    if model.family in ("gpt_oss", "gemma3_text"):
        return model
    return _changed(model, lambda block: _with(block, Attention, window=None))


def former_verl(model: Model) -> Model:
    """Its scores took latent attention's values to be as wide as the keys."""

    def seen(block: Block) -> Block:
        if isinstance(block, LatentAttention):
            return replace(block, scored_size=2 * (block.plain_size + block.rotary_size))
        return block

    if model.has(DeltaNet):
        _only(model, ())
    return _changed(verl(model), seen)


def automodel(model: Model) -> Model:
    """It has a formula for each class of config, and a plain one for all others."""
    kind = model.model_type
    if kind in _AUTOMODEL_GETS_RIGHT:
        return bridge(model)
    if kind in ("llama", "mixtral", "nemotron"):
        return _narrow_heads(model)
    if kind == "deepseek_v3":
        return _all_experts(model, one_shared=True)
    if kind == "glm_moe_dsa":
        return _changed(model, own_indexer)
    if kind == "nemotron_h":
        model = replace(model, blocks=_routed(model.blocks), mtp_layer=_routed(model.mtp_layer))
        return _changed(_narrow_heads(model), lambda block: _with(block, Mlp, gated=True))
    if model.is_multimodal or model.has(Mamba, DeltaNet) or not model.dense_width:
        _only(model, ())
    return _plain(model)


def _plain(model: Model) -> Model:
    """Ordinary attention and ungated MLPs, with any experts in every second layer."""
    layers = [each for each in model.blocks if isinstance(each, Attention | LatentAttention)]
    active = next((each.active for each in model.blocks if isinstance(each, Experts)), 1)
    heads, size = layers[0].heads, model.hidden // layers[0].heads
    kv_heads = layers[0].kv_heads if isinstance(layers[0], Attention) else heads
    mlps = (Mlp(model.dense_width * active ** (n % 2), gated=False) for n in range(len(layers)))
    blocks: tuple[Block, ...] = (*[Attention(heads, kv_heads, size, size)] * len(layers), *mlps)
    return replace(model, blocks=blocks, mtp_layer=())


def _only(model: Model, model_types: tuple[str, ...]) -> None:
    if model.model_type not in model_types:
        raise NotSupported(f"the architecture {code(model.model_type)}")


def _changed(model: Model, change: Callable[[Block], Block]) -> Model:
    seen = {block: change(block) for block in {*model.blocks, *model.mtp_layer}}
    blocks, mtp_layer = (tuple(map(seen.__getitem__, b)) for b in (model.blocks, model.mtp_layer))
    return replace(model, blocks=blocks, mtp_layer=mtp_layer)


def _with(block: Block, kind: type[Block], **changes: Any) -> Block:
    return replace(block, **changes) if isinstance(block, kind) else block


def _routed(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    return (*blocks, *(Projection(each.total) for each in blocks if isinstance(each, Experts)))


def _without_groups(block: Block) -> Block:
    return replace(block, kv_heads=block.heads) if isinstance(block, Attention) else block


def _narrow_heads(model: Model) -> Model:
    """The head size is the hidden size over the heads, whatever the config says."""

    def seen(block: Block) -> Block:
        size = model.hidden // block.heads if isinstance(block, Attention) else 0
        return _with(block, Attention, head_size=size, value_size=size)

    return _changed(model, seen)


def _all_experts(model: Model, *, one_shared: bool) -> Model:
    """No layer is dense."""
    if not (experts := next((b for b in model.blocks if isinstance(b, Experts)), None)):
        return model
    seen = replace(experts, shared_width=experts.width * one_shared, shared_gate=False)
    return _changed(model, lambda block: seen if isinstance(block, Mlp | Experts) else block)
