"""FLOPs of a vision tower and its merger."""

from collections.abc import Sequence

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.batch import Grid
from reviewbot.flops.shape import Model, Tower


def vision_parts(model: Model, grids: Sequence[Grid], *, as_executed: bool) -> dict[str, int]:
    """Bridge's formula, or what the real tower multiplies. Attention stays within a frame."""
    if (tower := model.tower) is None:
        raise NotSupported(f"{model.name} has no vision tower to give the grids to")
    for grid in grids:
        if min(grid) < 1 or grid[1] % tower.merge or grid[2] % tower.merge:
            raise ReviewError(
                f"the grid {grid} must be positive, with a height and width that divide by the "
                f"merge size {tower.merge}"
            )
    patches = sum(frames * height * width for frames, height, width in grids)
    pairs = sum(frames * (height * width) ** 2 for frames, height, width in grids)
    merged = tower.merge**2 * tower.hidden
    merger = 6 * tower.mergers * (patches // tower.merge**2) * merged * (merged + tower.output)
    if as_executed:
        return _executed(tower, grids, patches, pairs) | {"vision merger": merger}
    return {
        "vision tower": _blocks(tower, patches, tower.depth * pairs, 2),
        "vision merger": merger,
    }


def _blocks(tower: Tower, patches: int, pairs: int, mlp_matrices: int) -> int:
    weights = tower.depth * tower.hidden * (4 * tower.hidden + mlp_matrices * tower.mlp_width)
    return 6 * weights * patches + 12 * tower.hidden * pairs


def _executed(tower: Tower, grids: Sequence[Grid], patches: int, pairs: int) -> dict[str, int]:
    if (windows := tower.windows) is None:
        raise NotSupported("the executed matmuls of this vision tower")

    def along(extent: int) -> int:
        whole, rest = divmod(extent, windows.side)
        return whole * windows.side**2 + rest**2

    windowed = sum(frames * along(height) * along(width) for frames, height, width in grids)
    all_pairs = windows.full_blocks * pairs + (tower.depth - windows.full_blocks) * windowed
    return {
        # Pixels need no gradient, so this layer's backward pass is half the usual.
        "patch embedding": 4 * patches * windows.patch_inputs * tower.hidden,
        "vision tower": _blocks(tower, patches, all_pairs, 3),
    }
