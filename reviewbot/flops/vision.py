"""Qwen's vision towers, and their FLOPs."""

from collections.abc import Mapping, Sequence
from typing import Any

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.attention import chunked_pairs
from reviewbot.flops.batch import Grid
from reviewbot.flops.keys import Keys
from reviewbot.flops.shape import Model, Tower
from reviewbot.prose import code

# The keys that each tower reads, with transformers' defaults.
_PATCHES = {"in_channels": 3, "patch_size": 14, "temporal_patch_size": 2, "spatial_merge_size": 2}
_QWEN2 = _PATCHES | {"depth": 32, "embed_dim": 1280, "mlp_ratio": 4, "hidden_size": 3584}
_QWEN2_5 = {
    **_PATCHES,
    **{"depth": 32, "hidden_size": 3584, "intermediate_size": 3420, "out_hidden_size": 3584},
    **{"window_size": 112, "fullatt_block_indexes": [7, 15, 23, 31]},
}
_QWEN3_5 = {
    **_PATCHES,
    **{"depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "out_hidden_size": 3584},
    "patch_size": 16,
}
_QWEN3 = {**_QWEN3_5, "deepstack_visual_indexes": [8, 16, 24]}
_TOWERS: Mapping[str, Mapping[str, Any]] = {
    "qwen2_vl": _QWEN2,
    **dict.fromkeys(["qwen2_5_vl", "qwen2_5_omni", "qwen2_5_omni_thinker"], _QWEN2_5),
    **dict.fromkeys(
        ["qwen3_vl", "qwen3_vl_moe", "qwen3_omni_moe", "qwen3_omni_moe_thinker"], _QWEN3
    ),
    **dict.fromkeys(["qwen3_5", "qwen3_5_moe"], _QWEN3_5),
}


def read_tower(name: str, model_type: str, config: Mapping[str, Any]) -> Tower | None:
    if model_type not in _TOWERS:
        return None
    keys = Keys(name, config, _TOWERS[model_type])
    depth, merge, patch = map(keys.size, ("depth", "spatial_merge_size", "patch_size"))
    if "embed_dim" in keys:
        hidden, output = keys.size("embed_dim"), keys.size("hidden_size")
        mlp_width = hidden * keys.size("mlp_ratio")
    else:
        hidden, output = keys.size("hidden_size"), keys.size("out_hidden_size")
        mlp_width = keys.size("intermediate_size")

    def blocks(key: str) -> int:
        return sum(type(index) is int and index < depth for index in keys.items(key))

    window = keys.number("window_size") // merge // patch * merge
    return Tower(
        depth,
        hidden,
        mlp_width,
        gated="window_size" in keys,
        patch_inputs=keys.size("in_channels") * keys.size("temporal_patch_size") * patch**2,
        merge=merge,
        output=output,
        mergers=1 + blocks("deepstack_visual_indexes"),
        window=window,
        windowed_blocks=depth - blocks("fullatt_block_indexes") if window else 0,
    )


def vision_parts(model: Model, grids: Sequence[Grid]) -> dict[str, int]:
    """Attention stays within a frame."""
    if (tower := model.tower) is None:
        if model.is_multimodal:
            raise NotSupported(f"the vision tower of a {code(model.model_type)} model")
        raise NotSupported(f"{model.name} has no vision tower to give the grids to")
    for grid in grids:
        if min(grid) < 1 or grid[1] % tower.merge or grid[2] % tower.merge:
            raise ReviewError(
                f"the grid {grid} must be positive, with a height and width that divide by the "
                f"merge size {tower.merge}"
            )
    patches = pairs = 0
    for frames, height, width in grids:
        patches += frames * height * width
        pairs += (tower.depth - tower.windowed_blocks) * frames * (height * width) ** 2
        if tower.windowed_blocks:
            windowed = chunked_pairs(height, tower.window) * chunked_pairs(width, tower.window)
            pairs += tower.windowed_blocks * frames * windowed
    weights = tower.depth * tower.hidden * (4 * tower.hidden + (2 + tower.gated) * tower.mlp_width)
    merged = tower.merge**2 * tower.hidden
    merger = tower.mergers * merged * (merged + tower.output)
    return {
        # Pixels need no gradient, so this layer's backward pass is half the usual.
        "patch embedding": 4 * patches * tower.patch_inputs * tower.hidden,
        "vision tower": 6 * weights * patches + 12 * tower.hidden * pairs,
        "vision merger": 6 * merger * (patches // tower.merge**2),
    }
