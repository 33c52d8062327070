"""The ways to count attention between tokens.

A count of pairs is doubled for a causal mask: full attention over s tokens has s² of them.
"""

from collections.abc import Callable
from fractions import Fraction

from reviewbot.flops.batch import Batch
from reviewbot.flops.shape import Indexer, LatentAttention

Pairs = Callable[[Batch, int | None], int]  # given the window
# The FLOPs of the attention scores, and of one indexer, given the hidden size.
Sparse = Callable[[Batch, LatentAttention, Indexer, int], tuple[int, int]]


def all_pairs(batch: Batch, _: int | None) -> int:
    return batch.squares


def by_sequence(batch: Batch, window: int | None) -> int:
    return batch.total(lambda s: _window(s, window) if window and s > window else s * s)


def by_mean_length(batch: Batch, window: int | None) -> int:
    if window and batch.tokens > window * batch.sequences:
        return 2 * batch.tokens * window - batch.sequences * window * (window - 1)
    return batch.squares


def clipped(batch: Batch, window: int | None) -> int:
    return batch.total(lambda s: s * min(s, window or s))


def with_the_diagonal(batch: Batch, window: int | None) -> int:
    return batch.total(lambda s: _window(s, window or s))


def chunked_pairs(length: int, chunk: int) -> int:
    whole, rest = divmod(length, chunk)
    return whole * chunk**2 + rest**2


def _window(length: int, window: int) -> int:
    return 2 * length * window - window * (window - 1)


def picked(batch: Batch, block: LatentAttention, indexer: Indexer, hidden: int) -> tuple[int, int]:
    """The indexer runs only forward, since its picks pass no gradient."""
    projections = 2 * batch.tokens * indexer.weights(hidden, block.query_rank)
    scores = 3 * block.score_width * by_sequence(batch, indexer.top_k)
    return scores, projections + indexer.score_width * batch.squares


def masked(batch: Batch, block: LatentAttention, indexer: Indexer, hidden: int) -> tuple[int, int]:
    """Every pair is multiplied, and the picks are only a mask."""
    projections = 2 * batch.tokens * indexer.weights(hidden, block.query_rank)
    scores = 6 * block.score_width * batch.squares
    return scores, projections + 2 * indexer.score_width * batch.squares


def absorbed(
    batch: Batch, block: LatentAttention, indexer: Indexer, hidden: int, *, trained: bool = True
) -> tuple[int, int]:
    """Bridge's: attention works on the latent vectors, and the indexer has a loss of its own."""
    length, top_k = Fraction(batch.squares, batch.tokens), indexer.top_k
    every = batch.squares + batch.tokens
    some = every if length <= top_k else batch.tokens * (2 * top_k - top_k * (top_k - 1) / length)
    key_width = block.heads * (block.kv_rank + block.rotary_size)
    projections = 2 * batch.tokens * indexer.weights(hidden, block.query_rank)
    training = projections + some * (2 * indexer.score_width + key_width)
    scores = 3 * some * (key_width + block.heads * block.kv_rank)
    return round(scores), round(projections + every * indexer.score_width + training * trained)


def always_top_k(
    batch: Batch, block: LatentAttention, indexer: Indexer, hidden: int
) -> tuple[int, int]:
    """Automodel's: each token has all its picks, however few tokens precede it."""
    projections = batch.tokens * indexer.weights(hidden, block.query_rank)
    scores = 6 * block.score_width * batch.tokens * indexer.top_k
    return scores, 6 * (projections + indexer.heads * indexer.size * batch.squares)
