"""Count `train_step(config, seq_len)` of adapter.py on each of steps.json, on fake tensors."""

from __future__ import annotations

import json
import os
import runpy
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

Step = Callable[[dict[str, Any], int], object]
# torch has no formula for these matmuls, and would count them as nothing.
_UNCOUNTED = (
    *("_grouped_mm", "_scaled_grouped_mm", "_int_mm", "addbmm", "addmm_", "baddbmm_"),
    "_scaled_dot_product_flash_attention_for_cpu",
)


def main() -> None:
    here = Path(__file__).parent
    step = runpy.run_path(str(here / "adapter.py")).get("train_step")
    cases = json.loads((here / "steps.json").read_text("utf-8"))
    counts = _count_all(step, cases) if step else []
    Path(os.environ["REVIEWBOT_OUTPUT"], "counts.json").write_text(json.dumps(counts))


def _count_all(step: Step, cases: list[tuple[dict[str, Any], int]]) -> list[int | str]:
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.utils.swap_tensors = _overwrite
    # One mode for all, since a repository may keep a buffer from one model to the next.
    with FakeTensorMode(allow_non_fake_inputs=True), sdpa_kernel(SDPBackend.MATH):
        return [_count(step, config, length) for config, length in cases]


def _count(step: Step, config: dict[str, Any], length: int) -> int | str:
    """The FLOPs, or why there are none."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode, flop_registry

    known = {name: getattr(torch.ops.aten, name, None) for name in _UNCOUNTED}
    refusals = {
        op: partial(_refuse, name) for name, op in known.items() if op and op not in flop_registry
    }
    try:
        with FlopCounterMode(display=False, custom_mapping=refusals) as counter:
            step(config, length)
    except Exception as error:  # one model's trouble must not cost the others' counts
        return _cause(error)
    return int(counter.get_total_flops())


def _overwrite(old: Any, new: Any) -> None:
    """`Module.to` swaps each fake weight, which torch refuses while its mode refers to that."""
    old.data, old.fake_device = new.data, new.device


def _refuse(name: str, *_: object, **__: object) -> NoReturn:
    raise NotImplementedError(f"torch cannot count aten.{name}")


def _cause(error: Exception) -> str:
    kind, message = type(error).__name__, str(error).strip().partition("\n")[0]
    if isinstance(error, NotImplementedError):
        return message or kind
    if kind in ("DataDependentOutputException", "DynamicOutputShapeException"):
        message = f"it needs a tensor's values, for {message}"
    else:
        message = f"{kind}: {message}"
    root = Path.cwd()
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (file := Path(frame.filename).resolve()).is_relative_to(root) and file.is_file():
            return f"{file.relative_to(root)}:{frame.lineno}: {message}"
    return message


if __name__ == "__main__":
    main()
