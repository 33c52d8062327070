"""The parts of a model that cost FLOPs. `weights` are those that multiply each token."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Attention:
    heads: int
    kv_heads: int  # none, where an earlier layer's keys and values are used again
    head_size: int
    value_size: int
    window: int | None = None
    chunk: int | None = None  # a token sees only its own chunk of the sequence
    gated: bool = False
    keys_are_values: bool = False

    def weights(self, hidden: int) -> int:
        values = 0 if self.keys_are_values else self.value_size
        own = self.head_size * (1 + self.gated) + self.value_size
        return hidden * (self.heads * own + self.kv_heads * (self.head_size + values))

    @property
    def score_width(self) -> int:
        """Multiply-adds for one pair of tokens: scores, then values."""
        return self.heads * (self.head_size + self.value_size)


@dataclass(frozen=True)
class Indexer:
    """Scores every pair of tokens cheaply, and picks the `top_k` that each token attends to."""

    top_k: int
    heads: int
    size: int
    shared: bool  # the picks are those of an earlier layer

    def weights(self, hidden: int, query_rank: int | None) -> int:
        return (query_rank or hidden) * self.heads * self.size + hidden * (self.size + self.heads)

    @property
    def score_width(self) -> int:
        return self.heads * (self.size + 1)


@dataclass(frozen=True)
class LatentAttention:
    heads: int
    query_rank: int | None
    kv_rank: int
    plain_size: int  # the part of a head without rotary embedding
    rotary_size: int
    value_size: int
    indexer: Indexer | None = None
    scored_size: int = 0  # of a key and a value together, where a formula has its own
    window: None = None
    chunk: None = None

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
        size = self.plain_size + self.rotary_size + self.value_size
        return self.heads * (self.scored_size or size)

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
    latent: int = 0  # the routed experts read and write a projection of this width

    def weights(self, hidden: int) -> int:
        routed = Mlp(self.active * self.width, self.gated).weights(self.latent or hidden)
        shared = Mlp(self.shared_width, self.gated).weights(hidden)
        return routed + 2 * hidden * self.latent + shared

    def router_weights(self, hidden: int) -> int:
        return hidden * (self.total + self.shared_gate)


@dataclass(frozen=True)
class Mamba:
    inner: int
    heads: int
    groups: int
    state_size: int

    def weights(self, hidden: int) -> int:
        return hidden * (3 * self.inner + 2 * self.groups * self.state_size + self.heads)


@dataclass(frozen=True)
class DeltaNet:
    key_width: int  # of all heads
    value_heads: int
    value_size: int
    state_size: int  # kept for each value, and as wide as a key
    kernel: int

    def weights(self, hidden: int) -> int:
        return hidden * (2 * self.key_width + self.value_heads * (3 * self.value_size + 2))

    @property
    def convolution(self) -> int:
        return self.kernel * (2 * self.key_width + self.value_heads * self.value_size)

    @property
    def state(self) -> int:
        return self.value_heads * self.value_size * self.state_size


@dataclass(frozen=True)
class Projection:
    """Any other matrix between the hidden state and a vector of this width."""

    width: int

    def weights(self, hidden: int) -> int:
        return hidden * self.width


@dataclass(frozen=True)
class Vectors:
    """Norms, biases and positions: parameters that each token touches, in no matmul."""

    size: int

    def weights(self, _hidden: int) -> int:
        return self.size


Block = Attention | LatentAttention | Mlp | Experts | Mamba | DeltaNet | Projection | Vectors


def own_indexer(block: Block) -> Block:
    if isinstance(block, LatentAttention) and block.indexer:
        return replace(block, indexer=replace(block.indexer, shared=False))
    return block


@dataclass(frozen=True)
class Tower:
    depth: int
    hidden: int
    mlp_width: int
    gated: bool
    patch_inputs: int  # values in one patch
    merge: int
    output: int
    mergers: int
    window: int  # its side, in patches
    windowed_blocks: int  # the others attend over a whole frame


@dataclass(frozen=True)
class Model:
    name: str
    model_type: str  # as the config gives it, which may be that of a multimodal model
    family: str  # of the language model
    hidden: int
    vocabulary: int
    blocks: tuple[Block, ...]
    mtp_layer: tuple[Block, ...]  # of each depth of multi-token prediction, if that is known
    dense_width: int  # `intermediate_size`, which an MoE model may never use
    is_multimodal: bool = False
    tower: Tower | None = None
    assumed: tuple[tuple[str, int], ...] = ()  # the sizes that its config leaves to their defaults

    def has(self, *kinds: type[Block]) -> bool:
        return any(isinstance(block, kinds) for block in self.blocks)

    @property
    def is_sparse(self) -> bool:
        return any(isinstance(block, LatentAttention) and block.indexer for block in self.blocks)
