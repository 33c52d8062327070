"""The parts of a model that cost FLOPs. `weights` are those that multiply each token."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attention:
    heads: int
    kv_heads: int
    head_size: int
    window: int | None = None

    def weights(self, hidden: int) -> int:
        return 2 * hidden * self.head_size * (self.heads + self.kv_heads)

    @property
    def score_width(self) -> int:
        """Multiply-adds for one pair of tokens: scores, then values."""
        return 2 * self.heads * self.head_size


@dataclass(frozen=True)
class LatentAttention:
    heads: int
    query_rank: int | None
    kv_rank: int
    plain_size: int  # the part of a head without rotary embedding
    rotary_size: int
    value_size: int
    window: None = None

    def weights(self, hidden: int) -> int:
        queries = self.heads * (self.plain_size + self.rotary_size)
        return (
            (self.query_rank * (hidden + queries) if self.query_rank else hidden * queries)
            + self.kv_rank * (hidden + self.heads * (self.plain_size + self.value_size))
            + hidden * self.rotary_size
            + hidden * self.heads * self.value_size
        )

    @property
    def score_width(self) -> int:
        return self.heads * (self.plain_size + self.rotary_size + self.value_size)

    @property
    def norm_weights(self) -> int:
        return (self.query_rank or 0) + self.kv_rank


@dataclass(frozen=True)
class Mlp:
    width: int
    gated: bool = True

    def weights(self, hidden: int) -> int:
        return (3 if self.gated else 2) * hidden * self.width


@dataclass(frozen=True)
class Experts:
    total: int
    active: int
    width: int
    shared_width: int = 0
    gated: bool = True
    shared_gate: bool = False  # one more row of the router, which scales the shared expert

    def weights(self, hidden: int) -> int:
        return Mlp(self.active * self.width + self.shared_width, self.gated).weights(hidden)

    def router_weights(self, hidden: int) -> int:
        return hidden * (self.total + self.shared_gate)


@dataclass(frozen=True)
class Mamba:
    heads: int
    groups: int
    state_size: int

    def weights(self, hidden: int) -> int:
        """As Megatron counts: the inner width is twice the hidden one, whatever the config says."""
        inner = 2 * hidden
        projections = hidden * (3 * inner + 2 * self.groups * self.state_size + self.heads)
        return projections + 7 * hidden * self.state_size  # the scan


Block = Attention | LatentAttention | Mlp | Experts | Mamba


@dataclass(frozen=True)
class Windows:
    """What Bridge's formula leaves out of a Qwen2.5 tower, whose MLP is also gated."""

    patch_inputs: int  # values in one patch
    side: int  # in patches
    full_blocks: int  # the blocks that attend over a whole frame


@dataclass(frozen=True)
class Tower:
    depth: int
    hidden: int
    mlp_width: int
    merge: int
    output: int
    mergers: int = 1
    windows: Windows | None = None


@dataclass(frozen=True)
class Model:
    name: str
    family: str  # the config's `model_type`
    hidden: int
    vocabulary: int
    blocks: tuple[Block, ...]  # a transformer layer is two of them
    dense_width: int | None  # `intermediate_size`, which an MoE model may never use
    other_parameters: int  # norms, biases and positions that each token touches
    tower: Tower | None = None

    @property
    def is_hybrid(self) -> bool:
        return self.family == "nemotron_h"
