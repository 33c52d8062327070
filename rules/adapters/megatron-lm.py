"""Adapter for a `flops` job: Megatron-LM's num_floating_point_operations, and its GPTModel.

Importing the function's module takes the whole GPU stack, so only that function is loaded from the
source, with the helpers and constants that it turns out to use.
"""

# mypy: disable-error-code="import-not-found"
import __future__

import ast
import functools
import importlib.util
from argparse import Namespace
from pathlib import Path
from typing import Any

_FAMILIES = ("llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "deepseek_v3", "gpt_oss")


class _Arguments(Namespace):
    def __getattr__(self, name: str) -> None:
        """Every feature that the config does not mention is off."""
        if name.startswith("__"):
            raise AttributeError(name)


class _Module(dict[str, Any]):
    """The globals of a module, each worked out when it is first looked up."""

    def __init__(self, name: str) -> None:
        super().__init__(__name__=name)
        stem = Path(*name.split("."))
        self.file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        self.body = ast.parse(self.file.read_bytes()).body

    def __missing__(self, name: str) -> Any:
        for statement in reversed(self.body):
            if name not in _bound_by(statement):
                continue
            if isinstance(statement, ast.ImportFrom):
                relative = "." * statement.level + (statement.module or "")
                origin = importlib.util.resolve_name(relative, ".".join(self.file.parent.parts))
                if origin.startswith("megatron."):
                    [original] = (a.name for a in statement.names if name == (a.asname or a.name))
                    return self.setdefault(name, _Module(origin)[original])
            flags = __future__.annotations.compiler_flag
            exec(compile(ast.Module([statement], []), self.file, "exec", flags), self)
            return self[name]
        raise KeyError(name)  # Python then tries the builtins


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
        return [node.id for node in names if isinstance(node.ctx, ast.Store)]
    return []


def flops(config: dict[str, Any], seq_lens: list[int]) -> float:
    if config["model_type"] not in _FAMILIES:
        raise NotImplementedError
    count = _Module("megatron.training.training")["num_floating_point_operations"]
    # One sequence at a time, which every version of the function accepts.
    return float(sum(count(_arguments(config, n), seq_lens.count(n)) for n in set(seq_lens)))


def train_step(config: dict[str, Any], seq_len: int) -> None:
    if config["model_type"] not in _FAMILIES:
        raise NotImplementedError(f"the adapter builds no {config['model_type']} model")
    arguments = _arguments(config, seq_len)
    # Building thousands of experts, only to stop at the first router, would take most of the job.
    if arguments.num_experts:
        raise NotImplementedError("the number of tokens for each expert depends on the data")
    if arguments.multi_latent_attention:
        raise NotImplementedError("latent attention needs Transformer Engine")

    import torch

    _start_one_rank()
    model = _model(config, arguments).cuda()
    tokens = torch.zeros((1, seq_len), dtype=torch.long, device="cuda")
    model(tokens, position_ids=tokens, attention_mask=None).sum().backward()


@functools.cache
def _start_one_rank() -> None:
    from megatron.core import parallel_state
    from megatron.core.tensor_parallel.random import initialize_rng_tracker
    from torch import distributed
    from torch.testing._internal.distributed.fake_pg import FakeStore

    distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    parallel_state.initialize_model_parallel(create_gloo_process_groups=False)
    initialize_rng_tracker(inference_rng_tracker=True)  # the one for training reads its states


def _model(config: dict[str, Any], arguments: _Arguments) -> Any:
    """From the arguments that the formula gets, and with torch's layers, which torch can count."""
    from megatron.core.models.gpt import GPTModel
    from megatron.core.models.gpt.gpt_layer_specs import get_gpt_layer_local_spec
    from megatron.core.transformer import TransformerConfig
    from torch.nn.functional import silu

    settings = TransformerConfig(
        num_layers=arguments.num_layers,
        hidden_size=arguments.hidden_size,
        ffn_hidden_size=arguments.ffn_hidden_size,
        num_attention_heads=arguments.num_attention_heads,
        num_query_groups=arguments.num_query_groups,
        kv_channels=arguments.kv_channels,
        gated_linear_unit=arguments.swiglu,
        activation_func=silu,
        normalization="RMSNorm",
        qk_layernorm=config["model_type"] == "qwen3",
        add_bias_linear=False,
        add_qkv_bias=config["model_type"] == "qwen2",
        attention_dropout=0.0,
        hidden_dropout=0.0,
        perform_initialization=False,
    )
    return GPTModel(
        settings,
        get_gpt_layer_local_spec(qk_layernorm=settings.qk_layernorm, normalization="RMSNorm"),
        vocab_size=arguments.padded_vocab_size,
        max_sequence_length=arguments.seq_length,
        position_embedding_type="rope",
        share_embeddings_and_output_weights=config.get("tie_word_embeddings", False),
    )


def _arguments(config: dict[str, Any], length: int) -> _Arguments:
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    experts = next(
        filter(None, map(config.get, ("num_experts", "num_local_experts", "n_routed_experts"))),
        None,
    )
    expert_width = config.get("moe_intermediate_size", config["intermediate_size"])
    dense_layers = config.get("first_k_dense_replace", 0)
    return _Arguments(
        seq_length=length,
        num_layers=layers,
        hidden_size=config["hidden_size"],
        ffn_hidden_size=config["intermediate_size"],
        padded_vocab_size=config["vocab_size"],
        swiglu=True,
        num_attention_heads=heads,
        group_query_attention=config["num_key_value_heads"] != heads,
        num_query_groups=config["num_key_value_heads"],
        kv_channels=config.get("head_dim") or config["hidden_size"] // heads,
        num_experts=experts,
        moe_router_topk=config.get("num_experts_per_tok"),
        moe_layer_freq=[int(layer >= dense_layers) for layer in range(layers)],
        moe_ffn_hidden_size=expert_width,
        moe_shared_expert_intermediate_size=config.get("n_shared_experts", 0) * expert_width
        or None,
        multi_latent_attention="kv_lora_rank" in config,
        q_lora_rank=config.get("q_lora_rank"),
        kv_lora_rank=config.get("kv_lora_rank"),
        qk_head_dim=config.get("qk_nope_head_dim"),
        qk_pos_emb_head_dim=config.get("qk_rope_head_dim"),
        v_head_dim=config.get("v_head_dim"),
    )
